//! Recognition by a plurality vote among several methods.

use super::distances::Distances;
use super::protocol::Protocol;
use crate::eval::metrics::{Separation, Tally, nearest};

/// The rank-1 of the vote, in which a tie goes to the earliest voter, and the separation of its
/// scores. A person's score is the number of voters who chose them, negated.
pub fn vote(protocol: &Protocol, voters: &[&Distances]) -> (Tally, Separation) {
    let mut rank1 = Tally::default();
    let mut genuine = Vec::new();
    let mut impostor = Vec::new();
    for gallery in &protocol.galleries {
        for (probe, person) in protocol.people.probes(gallery) {
            let choices: Vec<usize> = voters
                .iter()
                .map(|distances| nearest(gallery.iter().map(|&photo| distances[(probe, photo)])))
                .collect();
            let winner = choices[nearest(choices.iter().map(|&choice| score(choice, &choices)))];
            rank1.add(winner == person);
            genuine.push(score(person, &choices));
            let others = (0..gallery.len()).filter(|&other| other != person);
            impostor.extend(others.map(|other| score(other, &choices)));
        }
    }
    (rank1, Separation::new(genuine, impostor))
}

fn score(candidate: usize, choices: &[usize]) -> f32 {
    let votes = choices
        .iter()
        .filter(|&&choice| choice == candidate)
        .count();
    -(votes as f32)
}

//! A group of probes that has been compared with a gallery, and the scores that follow from that.

use ndarray::{Array2, Array3, Axis, s};

use crate::eval::metrics::{Separation, Tally, nearest};
use crate::regional::grid::Grid;
use crate::regional::votes::cast;

/// By subject and region.
pub type RegionThresholds = Array2<f32>;

/// By probe and subject; less is more alike.
pub type SubjectScores = Array2<f32>;

pub struct ComparedProbes {
    /// Whose each probe is.
    pub people: Vec<usize>,
    /// By probe, subject and region: the distance to the subject's nearest gallery photo.
    pub distances: Array3<f32>,
}

impl ComparedProbes {
    /// The regions' votes, negated so that less is more alike.
    pub fn vote_scores(&self, grid: &Grid, thresholds: &RegionThresholds) -> SubjectScores {
        let shape = (self.people.len(), thresholds.nrows());
        SubjectScores::from_shape_fn(shape, |(probe, subject)| {
            let distances = self.distances.slice(s![probe, subject, ..]);
            let votes = cast(distances, thresholds.row(subject));
            -(grid.tally(votes) as f32)
        })
    }

    /// The sum of the regions' distances.
    pub fn distance_scores(&self) -> SubjectScores {
        self.distances.sum_axis(Axis(2))
    }

    pub fn separation(&self, scores: &SubjectScores) -> Separation {
        let mut genuine = Vec::new();
        let mut impostor = Vec::new();
        for ((probe, subject), &score) in scores.indexed_iter() {
            if self.people[probe] == subject {
                genuine.push(score);
            } else {
                impostor.push(score);
            }
        }
        Separation::new(genuine, impostor)
    }

    pub fn rank1(&self, scores: &SubjectScores) -> Tally {
        scores
            .outer_iter()
            .zip(&self.people)
            .map(|(by_subject, &person)| nearest(by_subject.iter().copied()) == person)
            .collect()
    }
}

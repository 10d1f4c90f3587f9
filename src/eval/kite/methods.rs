//! Every representation with every measure (Tables 15 and 16), and the closer look at the main ones.

use std::f32::consts::FRAC_PI_2;

use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::distances::*;
use super::{Protocol, Study};
use crate::algebra::{centre, principal_axes, stack};
use crate::dfm::bstring::{BITS, BString};
use crate::dfm::encoding::{Encoding, JET_LENGTH};
use crate::eval::metrics::{Separation, Tally, nearest, rpi};
use crate::eval::report::{Plot, Section, roc_points};
use crate::eval::table::{Table, decimal, percent};
use crate::model::Model;

/// A name, what it is, and its distances.
type Method = (&'static str, &'static str, fn(&Study) -> Distances);

fn half(values: &ndarray::Array2<f32>) -> Vec<BString> {
    winners(values, BITS, BITS / 2)
}

const METHODS: [Method; 25] = [
    ("cos-am", "cosine on amplitudes (EBGM)", |s| {
        cosine(&s.amplitudes)
    }),
    ("cos-ms", "cosine on deviations", |s| cosine(&s.deviations)),
    ("cos-msn", "the same, unit jets", |s| {
        cosine(&unit(&s.deviations, JET_LENGTH))
    }),
    ("cos-msna", "the same, absolute", |s| {
        cosine(&unit(&s.deviations, JET_LENGTH).abs())
    }),
    ("cos-z", "cosine on z-scores", |s| cosine(&s.z_scores)),
    ("cos-zn", "the same, unit jets", |s| {
        cosine(&unit(&s.z_scores, JET_LENGTH))
    }),
    ("cos-zna", "the same, absolute", |s| {
        cosine(&unit(&s.z_scores, JET_LENGTH).abs())
    }),
    ("dfm-ba", "Hamming, top 960 amplitudes", |s| {
        hamming(&half(&s.amplitudes))
    }),
    ("dfm-bm", "Hamming, top 960 deviations", |s| {
        hamming(&half(&s.deviations))
    }),
    ("dfm-bz", "Hamming, top 960 z-scores", |s| {
        hamming(&half(&s.z_scores))
    }),
    ("dfm-zgt", "Hamming, z > 0.5", |s| {
        hamming(&passing(&s.z_scores, |z| z > 0.5))
    }),
    ("dfm-ba-k", "Hamming, top 20 amplitudes per landmark", |s| {
        hamming(&winners(&s.amplitudes, JET_LENGTH, JET_LENGTH / 2))
    }),
    ("dfm-bm-k", "Hamming, top 20 deviations per landmark", |s| {
        hamming(&winners(&s.deviations, JET_LENGTH, JET_LENGTH / 2))
    }),
    ("dfm-bz-k", "Hamming, top 20 z-scores per landmark", |s| {
        hamming(&winners(&s.z_scores, JET_LENGTH, JET_LENGTH / 2))
    }),
    ("mi-ba", "mutual information, top 960 amplitudes", |s| {
        information_of_bits(&half(&s.amplitudes), BITS)
    }),
    ("mi-bm", "mutual information, top 960 deviations", |s| {
        information_of_bits(&half(&s.deviations), BITS)
    }),
    ("mi-bz", "mutual information, top 960 z-scores", |s| {
        information_of_bits(&half(&s.z_scores), BITS)
    }),
    ("mi-zgt", "mutual information, z > 0.5", |s| {
        information_of_bits(&passing(&s.z_scores, |z| z > 0.5), BITS)
    }),
    ("mi-am", "mutual information on amplitudes", |s| {
        information_of_floats(&s.amplitudes)
    }),
    ("mi-z", "mutual information on z-scores", |s| {
        information_of_floats(&s.z_scores)
    }),
    ("phase-1bit", "Hamming, the half-plane of each phase", |s| {
        phase_code(s, &[|quadrant| quadrant >= 2])
    }),
    ("phase-2bit", "Hamming, the quadrant in binary", |s| {
        phase_code(s, &[|quadrant| quadrant >= 2, |quadrant| quadrant % 2 == 1])
    }),
    ("phase-gray", "Hamming, the quadrant in Gray code", |s| {
        phase_code(s, &[|quadrant| quadrant >= 2, |quadrant| quadrant % 3 != 0])
    }),
    (
        "eigenfaces",
        "Euclidean on the crops' first 100 components",
        eigenfaces,
    ),
    ("dfm-whitened", "Hamming, the service's default", whitened),
];

/// Rows 2 to 13 of Table 15. A tied vote goes to the first.
const VOTERS: [&str; 12] = [
    "dfm-bz", "dfm-bm", "dfm-zgt", "mi-bm", "mi-bz", "mi-zgt", "cos-am", "cos-z", "cos-zn",
    "cos-zna", "mi-am", "mi-z",
];
const MAIN: [&str; 4] = ["cos-am", "cos-zn", "dfm-bz", "dfm-whitened"];

/// 0 to 3, counter-clockwise from a phase of 0.
pub fn quadrant(phase: f32) -> i32 {
    ((phase / FRAC_PI_2).floor() as i32).rem_euclid(4)
}

fn phase_code(study: &Study, bits: &[fn(i32) -> bool]) -> Distances {
    let phases = stack(&Vec::from_iter(study.photos.iter().map(|photo| {
        Vec::from_iter(photo.graph.jets.iter().flat_map(|jet| jet.phases()))
    })));
    bits.iter()
        .map(|bit| hamming(&passing(&phases, |phase| bit(quadrant(phase)))))
        .reduce(|a, b| a + b)
        .expect("a code has bits")
}

fn eigenfaces(study: &Study) -> Distances {
    let crops =
        stack(&Vec::from_iter(study.photos.iter().map(|photo| {
            Vec::from_iter(photo.crop.iter().copied().map(f32::from))
        })));
    let mut crops = unit(&crops, crops.ncols());
    centre(&mut crops);
    euclidean(&crops.dot(&principal_axes(&crops, (crops.nrows() - 1).min(100)).t()))
}

fn whitened(study: &Study) -> Distances {
    let model = Model::gabor();
    let norm = model.freeze(
        &crate::dfm::statistics::Statistics::of(&study.features),
        study.protocol.people.0.len(),
    );
    let encoder = model.encoder(Encoding::default(), norm);
    hamming(&Vec::from_iter(
        study.features.iter().map(|face| encoder.encode(face)),
    ))
}

/// The plurality vote. For its ROC, a person's score is the number of voters who chose them.
fn voting(protocol: &Protocol, voters: &[&Distances]) -> (Tally, Separation) {
    let (mut right, mut same, mut different) = (Tally::default(), Vec::new(), Vec::new());
    for enrolled in &protocol.draws {
        for (probe, person) in protocol
            .people
            .photos()
            .filter(|&(photo, person)| photo != enrolled[person])
        {
            let choices: Vec<usize> = voters
                .iter()
                .map(|distances| nearest(enrolled.iter().map(|&photo| distances[(probe, photo)])))
                .collect();
            let lack_of_votes = |candidate: usize| {
                -(choices
                    .iter()
                    .filter(|&&choice| choice == candidate)
                    .count() as f32)
            };
            right.add(
                choices[nearest(choices.iter().map(|&choice| lack_of_votes(choice)))] == person,
            );
            same.push(lack_of_votes(person));
            different.extend(
                (0..enrolled.len())
                    .filter(|&other| other != person)
                    .map(lack_of_votes),
            );
        }
    }
    (right, Separation::new(same, different))
}

pub fn compare(study: &Study, json: &mut Map<String, Value>) -> Vec<Section> {
    let measure = |&(name, what, distances): &Method| {
        let distances = distances(study);
        let result = (
            name,
            what,
            study.protocol.rank1(&distances).rate(),
            study.protocol.separation(&distances),
        );
        (result, VOTERS.contains(&name).then_some((name, distances)))
    };
    let (mut results, voters): (Vec<_>, Vec<_>) = METHODS.par_iter().map(measure).unzip();
    let voters = VOTERS.map(|name| {
        &voters
            .iter()
            .flatten()
            .find(|voter| voter.0 == name)
            .expect("every voter is a method")
            .1
    });
    let (right, separation) = voting(&study.protocol, &voters);
    results.push((
        "voting",
        "the plurality of Table 15's twelve",
        right.rate(),
        separation,
    ));

    let (baseline, mut methods, mut rows) = (results[0].2, Map::new(), Vec::new());
    for (name, what, rank1, separation) in &results {
        let (rpi, auc, eer) = (rpi(*rank1, baseline), separation.auc(), separation.eer());
        methods.insert(
            name.to_string(),
            json!({"rank1": rank1, "rpi": rpi, "auc": auc, "eer": eer}),
        );
        rows.push(vec![
            format!("{name}: {what}"),
            percent(*rank1),
            percent(rpi),
            decimal(auc),
        ]);
    }
    json.insert("methods".into(), methods.into());

    let main: Vec<_> = results
        .iter()
        .filter(|result| MAIN.contains(&result.0))
        .map(|(name, _, _, separation)| (*name, separation))
        .collect();
    let heading = [
        "Method",
        "Same, accepted",
        "Same, rejected",
        "Different, accepted",
        "Different, rejected",
    ];
    let mut sections = vec![
        Section::Table(Table::new(
            "Recognition",
            &["Method", "Rank-1", "RPI", "AUC"],
            rows,
        )),
        Section::Table(Table::new(
            "Confusion over all pairs, at 1% false accepts",
            &heading,
            main.iter().map(confusion),
        )),
        Section::Plot(Plot::roc(
            "ROC".into(),
            main.iter()
                .map(|(name, separation)| (name.to_string(), roc_points(separation)))
                .collect(),
        )),
    ];
    sections.extend(main.iter().map(histograms).map(Section::Plot));
    sections
}

fn confusion(&(name, separation): &(&str, &Separation)) -> Vec<String> {
    let split = |distances: &[f32]| {
        let accepted = distances.partition_point(|&distance| distance < separation.limit(0.01));
        [accepted, distances.len() - accepted].map(|count| count.to_string())
    };
    [
        &[name.to_owned()][..],
        &split(&separation.same),
        &split(&separation.different),
    ]
    .concat()
}

fn histograms(&(name, separation): &(&str, &Separation)) -> Plot {
    const BINS: u8 = 48;
    let width = separation
        .same
        .last()
        .into_iter()
        .chain(separation.different.last())
        .fold(0f32, |a, &b| a.max(b))
        / f32::from(BINS);
    let shares = |distances: &[f32]| {
        let below = |bin: u8| {
            distances.partition_point(|&distance| distance < f32::from(bin) * width) as f64
                / distances.len() as f64
        };
        (0..=BINS)
            .map(|bin| {
                (
                    f64::from((f32::from(bin) + 0.5) * width),
                    below(bin + 1) - below(bin),
                )
            })
            .collect()
    };
    let series = vec![
        ("same person".into(), shares(&separation.same)),
        ("different people".into(), shares(&separation.different)),
    ];
    Plot {
        title: format!("Distances of {name}"),
        axes: ["distance", "share of pairs"],
        series,
    }
}

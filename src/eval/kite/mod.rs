//! The experiments of Kite's dissertation (2009).
//!
//! One photo of each person is enrolled and the others are probes, over seeded draws. As in the
//! dissertation, the norm is that of the whole set.

mod distances;
mod methods;
mod pictures;
mod selection;
mod studies;

use ndarray::Array2;
use serde_json::{Map, json};

use self::distances::Distances;
use super::metrics::{Separation, Tally, rank1};
use super::report::Report;
use super::{People, rng};
use crate::algebra::stack;
use crate::dfm::features::Features;
use crate::dfm::norm::Norm;
use crate::dfm::statistics::Statistics;
use crate::model::EngineKind;
use crate::vision::gabor::bunch::ModelGraph;

/// Every method compares all photos with all.
pub const MOST_PHOTOS: usize = 6000;

pub struct GraphedPhoto {
    pub name: String,
    pub graph: ModelGraph,
    pub crop: Vec<u8>,
}

/// People, and the photos that are enrolled in each draw.
struct Protocol {
    people: People,
    draws: Vec<Vec<usize>>,
}

impl Protocol {
    fn new(people: People) -> Self {
        let count = (40_000 / people.photos().count()).clamp(5, 100);
        Self {
            draws: (0..count).map(|draw| people.draw(&mut rng(draw))).collect(),
            people,
        }
    }

    fn rank1(&self, distances: &Distances) -> Tally {
        self.draws
            .iter()
            .map(|enrolled| rank1(&self.people, enrolled, |a, b| distances[(a, b)]))
            .sum()
    }

    fn separation(&self, distances: &Distances) -> Separation {
        Separation::of_all_pairs(&self.people, |a, b| distances[(a, b)])
    }
}

/// The photos in each of the dissertation's floating-point forms, a row each.
struct Study<'a> {
    photos: &'a [GraphedPhoto],
    protocol: Protocol,
    features: Vec<Features>,
    norm: Norm,
    amplitudes: Array2<f32>,
    deviations: Array2<f32>,
    z_scores: Array2<f32>,
}

pub fn run(photos: &[GraphedPhoto], people: People) -> Report {
    let features: Vec<Features> = photos
        .iter()
        .map(|photo| EngineKind::Gabor.features(photo.graph.amplitudes()))
        .collect();
    let norm = Norm::of(&Statistics::of(&features));
    let rows =
        |row: &dyn Fn(&Features) -> Vec<f32>| stack(&Vec::from_iter(features.iter().map(row)));
    let (amplitudes, deviations) = (
        rows(&|face| face.values().collect()),
        rows(&|face| norm.deviations(face)),
    );
    let z_scores = rows(&|face| norm.z_scores(face));
    let title = format!(
        "Kite's DFM on {} photos of {} people",
        photos.len(),
        people.0.len()
    );
    let study = Study {
        photos,
        protocol: Protocol::new(people),
        features,
        norm,
        amplitudes,
        deviations,
        z_scores,
    };

    let (mut sections, mut json) = (Vec::new(), Map::new());
    for part in [
        methods::compare,
        studies::sweeps,
        studies::entropy,
        selection::relevance,
        studies::badly_placed,
        pictures::reconstructions,
    ] {
        sections.extend(part(&study, &mut json));
    }
    Report {
        title,
        sections,
        json: json!(json),
    }
}

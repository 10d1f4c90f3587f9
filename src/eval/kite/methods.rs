//! Every representation with every measure (Tables 15 and 16).

use super::distances::{
    Distances, cosine, hamming, information_of_bits, information_of_floats, squared_euclidean,
};
use super::representations::{
    bits_by_graph, bits_by_landmark, bits_where, quadrant, unit_jets, unit_rows,
};
use super::study::{Study, matrix_of};
use crate::algebra::{centre, principal_axes};
use crate::dfm::bstring::{BITS, BString};
use crate::dfm::encoding::Encoding;
use crate::dfm::statistics::Statistics;
use crate::model::gabor_model;

/// Kite's BZGT sets a bit for each z-score above this.
const BZGT_THRESHOLD: f32 = 0.5;
const MOST_EIGENFACES: usize = 100;

pub struct RecognitionMethod {
    pub name: &'static str,
    pub description: &'static str,
    pub distances: fn(&Study) -> Distances,
}

/// The first is the baseline.
pub const RECOGNITION_METHODS: [RecognitionMethod; 25] = [
    RecognitionMethod {
        name: "cos-am",
        description: "cosine on amplitudes (EBGM)",
        distances: |study| cosine(&study.amplitudes),
    },
    RecognitionMethod {
        name: "cos-ms",
        description: "cosine on deviations",
        distances: |study| cosine(&study.deviations),
    },
    RecognitionMethod {
        name: "cos-msn",
        description: "the same, unit jets",
        distances: |study| cosine(&unit_jets(&study.deviations)),
    },
    RecognitionMethod {
        name: "cos-msna",
        description: "the same, absolute",
        distances: |study| cosine(&unit_jets(&study.deviations).abs()),
    },
    RecognitionMethod {
        name: "cos-z",
        description: "cosine on z-scores",
        distances: |study| cosine(&study.z_scores),
    },
    RecognitionMethod {
        name: "cos-zn",
        description: "the same, unit jets",
        distances: |study| cosine(&unit_jets(&study.z_scores)),
    },
    RecognitionMethod {
        name: "cos-zna",
        description: "the same, absolute",
        distances: |study| cosine(&unit_jets(&study.z_scores).abs()),
    },
    RecognitionMethod {
        name: "dfm-ba",
        description: "Hamming, top 960 amplitudes",
        distances: |study| hamming(&bits_by_graph(&study.amplitudes)),
    },
    RecognitionMethod {
        name: "dfm-bm",
        description: "Hamming, top 960 deviations",
        distances: |study| hamming(&bits_by_graph(&study.deviations)),
    },
    RecognitionMethod {
        name: "dfm-bz",
        description: "Hamming, top 960 z-scores",
        distances: |study| hamming(&bits_by_graph(&study.z_scores)),
    },
    RecognitionMethod {
        name: "dfm-zgt",
        description: "Hamming, z > 0.5",
        distances: |study| hamming(&high_z_bits(study)),
    },
    RecognitionMethod {
        name: "dfm-ba-k",
        description: "Hamming, top 20 amplitudes per landmark",
        distances: |study| hamming(&bits_by_landmark(&study.amplitudes)),
    },
    RecognitionMethod {
        name: "dfm-bm-k",
        description: "Hamming, top 20 deviations per landmark",
        distances: |study| hamming(&bits_by_landmark(&study.deviations)),
    },
    RecognitionMethod {
        name: "dfm-bz-k",
        description: "Hamming, top 20 z-scores per landmark",
        distances: |study| hamming(&bits_by_landmark(&study.z_scores)),
    },
    RecognitionMethod {
        name: "mi-ba",
        description: "mutual information, top 960 amplitudes",
        distances: |study| information_of_bits(&bits_by_graph(&study.amplitudes), BITS),
    },
    RecognitionMethod {
        name: "mi-bm",
        description: "mutual information, top 960 deviations",
        distances: |study| information_of_bits(&bits_by_graph(&study.deviations), BITS),
    },
    RecognitionMethod {
        name: "mi-bz",
        description: "mutual information, top 960 z-scores",
        distances: |study| information_of_bits(&bits_by_graph(&study.z_scores), BITS),
    },
    RecognitionMethod {
        name: "mi-zgt",
        description: "mutual information, z > 0.5",
        distances: |study| information_of_bits(&high_z_bits(study), BITS),
    },
    RecognitionMethod {
        name: "mi-am",
        description: "mutual information on amplitudes",
        distances: |study| information_of_floats(&study.amplitudes),
    },
    RecognitionMethod {
        name: "mi-z",
        description: "mutual information on z-scores",
        distances: |study| information_of_floats(&study.z_scores),
    },
    RecognitionMethod {
        name: "phase-1bit",
        description: "Hamming, the half-plane of each phase",
        distances: |study| phase_code(study, &[is_in_lower_half]),
    },
    RecognitionMethod {
        name: "phase-2bit",
        description: "Hamming, the quadrant in binary",
        distances: |study| phase_code(study, &[is_in_lower_half, is_in_odd_quadrant]),
    },
    RecognitionMethod {
        name: "phase-gray",
        description: "Hamming, the quadrant in Gray code",
        distances: |study| phase_code(study, &[is_in_lower_half, is_in_left_half]),
    },
    RecognitionMethod {
        name: "eigenfaces",
        description: "Euclidean on the crops' first 100 components",
        distances: eigenfaces,
    },
    RecognitionMethod {
        name: "dfm-whitened",
        description: "Hamming, the service's default",
        distances: whitened,
    },
];

fn high_z_bits(study: &Study) -> Vec<BString> {
    bits_where(&study.z_scores, |z| z > BZGT_THRESHOLD)
}

fn is_in_lower_half(phase: f32) -> bool {
    matches!(quadrant(phase), 2 | 3)
}

fn is_in_odd_quadrant(phase: f32) -> bool {
    matches!(quadrant(phase), 1 | 3)
}

fn is_in_left_half(phase: f32) -> bool {
    matches!(quadrant(phase), 1 | 2)
}

/// The Hamming distance between codes that have these bits for every phase.
fn phase_code(study: &Study, bits: &[fn(f32) -> bool]) -> Distances {
    let phases = matrix_of(study.photos, |photo| {
        let jets = photo.graph.jets.iter();
        jets.flat_map(|jet| jet.phases()).collect()
    });
    bits.iter()
        .map(|bit| hamming(&bits_where(&phases, bit)))
        .reduce(|a, b| a + b)
        .expect("a code has bits")
}

fn eigenfaces(study: &Study) -> Distances {
    let pixels = matrix_of(study.photos, |photo| {
        photo.crop.iter().copied().map(f32::from).collect()
    });
    let mut crops = unit_rows(&pixels);
    centre(&mut crops);
    let count = (crops.nrows() - 1).min(MOST_EIGENFACES);
    let eigenfaces = principal_axes(&crops, count);
    squared_euclidean(&crops.dot(&eigenfaces.t()))
}

fn whitened(study: &Study) -> Distances {
    let model = gabor_model();
    let subjects = study.protocol.people.0.len();
    let norm = model.freeze(&Statistics::of(&study.features), subjects);
    let encoder = model.encoder(Encoding::default(), norm);
    let faces = study.features.iter();
    let strings: Vec<BString> = faces.map(|face| encoder.encode(face)).collect();
    hamming(&strings)
}

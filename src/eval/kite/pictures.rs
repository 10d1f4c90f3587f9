//! The average face, and one face rebuilt in the eight combinations of Table 13.

use std::array::from_fn;

use glam::Vec2;
use image::{DynamicImage, Rgb, RgbImage, imageops};

use super::representations::generic_phase;
use super::study::Study;
use crate::dfm::bstring::BITS;
use crate::dfm::competition::compete;
use crate::dfm::encoding::JET_LENGTH;
use crate::eval::report::{Figure, Section};
use crate::vision::gabor::bunch::{LANDMARKS, Shape};
use crate::vision::gabor::jet::Jet;
use crate::vision::gabor::reconstruct::{mean_phases, reconstruct};

/// Table 13's codes, which `COMBINATION_KEY` explains.
const COMBINATIONS: [&str; 8] = [
    "ASPSNS", "ASPSNM", "AMPSNS", "AMPSNM", "AMPGNS", "AMPGNM", "ASPGNS", "ASPGNM",
];
const COMBINATION_KEY: &str =
    "Amplitudes, Phases and Nodes are the Subject's, the Mean, or Generic (the quadrant only)";

/// Relevance is drawn on a face that is enlarged from 128 pixels. The rings' sizes are in pixels.
const ZOOM: f32 = 2.5;
const ZOOMED_SIDE: u32 = 320;
const LEAST_RING_RADIUS: f32 = 3.0;
const RANKS_PER_PIXEL_OF_RADIUS: f32 = 6.0;
const RING_HALF_WIDTH: f32 = 1.1;
const GREEN: Rgb<u8> = Rgb([0, 170, 90]);
const MAGENTA: Rgb<u8> = Rgb([215, 40, 170]);

pub fn report(study: &Study) -> Vec<Section> {
    let average = Figure {
        caption: String::new(),
        image: mean_face(study),
    };
    let bits = compete(&study.z_scores.row(0).to_vec(), BITS, BITS / 2);
    let from_all = COMBINATIONS.map(|code| rebuilt_first_photo(study, code, |_| true));
    let from_marked =
        COMBINATIONS.map(|code| rebuilt_first_photo(study, code, |feature| bits.bit(feature)));
    vec![
        Section::Figures {
            title: "The average face".into(),
            figures: vec![average],
        },
        Section::Figures {
            title: format!("{} rebuilt. {COMBINATION_KEY}", study.photos[0].name),
            figures: from_all.into(),
        },
        Section::Figures {
            title: "The same from only the coefficients that its b-string marks".into(),
            figures: from_marked.into(),
        },
    ]
}

/// A ring at each landmark, which grows with its rank by relevance.
pub fn relevance_on_mean_face(study: &Study, relevance: &[f64]) -> DynamicImage {
    let mut face = mean_face(study)
        .resize(ZOOMED_SIDE, ZOOMED_SIDE, imageops::FilterType::CatmullRom)
        .into_rgb8();
    for (node, own) in mean_nodes(study).iter().zip(relevance) {
        let rank = relevance.iter().filter(|&other| other < own).count();
        let radius = LEAST_RING_RADIUS + rank as f32 / RANKS_PER_PIXEL_OF_RADIUS;
        let is_among_best = rank >= LANDMARKS / 2;
        let colour = if is_among_best { GREEN } else { MAGENTA };
        draw_ring(&mut face, node * ZOOM, radius, colour);
    }
    face.into()
}

fn draw_ring(image: &mut RgbImage, centre: Vec2, radius: f32, colour: Rgb<u8>) {
    for (x, y, pixel) in image.enumerate_pixels_mut() {
        let distance = Vec2::new(x as f32, y as f32).distance(centre);
        if (distance - radius).abs() < RING_HALF_WIDTH {
            *pixel = colour;
        }
    }
}

fn mean_nodes(study: &Study) -> Shape {
    from_fn(|node| {
        let positions = study.photos.iter().map(|photo| photo.graph.nodes[node]);
        positions.sum::<Vec2>() / study.photos.len() as f32
    })
}

fn mean_face(study: &Study) -> DynamicImage {
    let mut jets = Vec::new();
    for (node, amplitudes) in study.norm.mean.chunks(JET_LENGTH).enumerate() {
        let graphs = study.photos.iter().map(|photo| &photo.graph);
        let phases = mean_phases(graphs.map(|graph| graph.jets[node].phases()));
        jets.push(Jet::from_polar(amplitudes, &phases));
    }
    reconstruct(&mean_nodes(study), &jets).into()
}

/// In the combination with this code, and with no amplitude for the features that are not kept.
fn rebuilt_first_photo(study: &Study, code: &str, is_kept: impl Fn(usize) -> bool) -> Figure {
    let has_own_amplitudes = code.contains("AS");
    let has_own_phases = code.contains("PS");
    let has_own_nodes = code.contains("NS");
    let graph = &study.photos[0].graph;

    let mut jets = Vec::new();
    for (node, own) in graph.jets.iter().enumerate() {
        let own_amplitudes = own.amplitudes();
        let amplitudes: [f32; JET_LENGTH] = from_fn(|kernel| {
            let feature = node * JET_LENGTH + kernel;
            if !is_kept(feature) {
                0.0
            } else if has_own_amplitudes {
                own_amplitudes[kernel]
            } else {
                study.norm.mean[feature]
            }
        });
        let phases = if has_own_phases {
            own.phases()
        } else {
            own.phases().map(generic_phase)
        };
        jets.push(Jet::from_polar(&amplitudes, &phases));
    }
    let nodes = if has_own_nodes {
        graph.nodes
    } else {
        mean_nodes(study)
    };
    Figure {
        caption: code.into(),
        image: reconstruct(&nodes, &jets).into(),
    }
}

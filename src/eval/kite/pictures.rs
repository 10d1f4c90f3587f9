//! The average face, and one face rebuilt in the eight combinations of Table 13.

use std::array::from_fn;
use std::f32::consts::FRAC_PI_2;

use glam::Vec2;
use image::{DynamicImage, Rgb, imageops};
use serde_json::{Map, Value};

use super::Study;
use super::methods::quadrant;
use crate::dfm::bstring::BITS;
use crate::dfm::competition::compete;
use crate::dfm::encoding::JET_LENGTH;
use crate::eval::report::Section;
use crate::vision::gabor::bunch::{LANDMARKS, Shape};
use crate::vision::gabor::jet::Jet;
use crate::vision::gabor::reconstruct::{mean_phases, picture};

fn mean_nodes(study: &Study) -> Shape {
    from_fn(|node| {
        study
            .photos
            .iter()
            .map(|photo| photo.graph.nodes[node])
            .sum::<Vec2>()
            / study.photos.len() as f32
    })
}

fn mean_face(study: &Study) -> DynamicImage {
    let phases = |node: usize| {
        mean_phases(
            study
                .photos
                .iter()
                .map(|photo| photo.graph.jets[node].phases()),
        )
    };
    let jets: Vec<Jet> = study
        .norm
        .mean
        .chunks(JET_LENGTH)
        .enumerate()
        .map(|(node, amplitudes)| Jet::from_polar(amplitudes, &phases(node)))
        .collect();
    picture(&mean_nodes(study), &jets).into()
}

pub fn relevance_on_mean_face(study: &Study, relevance: &[f64]) -> DynamicImage {
    const ZOOM: f32 = 2.5;
    let mut face = mean_face(study)
        .resize(320, 320, imageops::FilterType::CatmullRom)
        .into_rgb8();
    for (node, own) in mean_nodes(study).iter().zip(relevance) {
        let rank = relevance.iter().filter(|&other| other < own).count();
        let (radius, colour) = (
            3.0 + rank as f32 / 6.0,
            if rank >= LANDMARKS / 2 {
                [0, 170, 90]
            } else {
                [215, 40, 170]
            },
        );
        let is_on_ring = |x: u32, y: u32| {
            (Vec2::new(x as f32, y as f32).distance(node * ZOOM) - radius).abs() < 1.1
        };
        face.enumerate_pixels_mut()
            .filter(|&(x, y, _)| is_on_ring(x, y))
            .for_each(|(.., pixel)| *pixel = Rgb(colour));
    }
    face.into()
}

pub fn reconstructions(study: &Study, _: &mut Map<String, Value>) -> Vec<Section> {
    let (graph, mean_nodes) = (&study.photos[0].graph, mean_nodes(study));
    let bits = compete(&study.z_scores.row(0).to_vec(), BITS, BITS / 2);
    let rebuilt = |is_masked: bool, code: &str| {
        let jet = |node: usize| {
            let own = graph.jets[node];
            let amplitude = |j: usize| match (
                is_masked && !bits.bit(node * JET_LENGTH + j),
                code.contains("AS"),
            ) {
                (true, _) => 0.0,
                (_, true) => own.amplitudes()[j],
                (_, false) => study.norm.mean[node * JET_LENGTH + j],
            };
            let phases = own.phases().map(|phase| {
                if code.contains("PS") {
                    phase
                } else {
                    (quadrant(phase) as f32 + 0.5) * FRAC_PI_2
                }
            });
            Jet::from_polar(&from_fn::<_, JET_LENGTH, _>(amplitude), &phases)
        };
        let nodes = if code.contains("NS") {
            &graph.nodes
        } else {
            &mean_nodes
        };
        (
            code.to_owned(),
            picture(nodes, &Vec::from_iter((0..LANDMARKS).map(jet))).into(),
        )
    };
    let codes = [
        "ASPSNS", "ASPSNM", "AMPSNS", "AMPSNM", "AMPGNS", "AMPGNM", "ASPGNS", "ASPGNM",
    ];
    let key =
        "Amplitudes, Phases and Nodes are the Subject's, the Mean, or Generic (the quadrant only)";
    vec![
        Section::Pictures(
            "The average face".into(),
            vec![(String::new(), mean_face(study))],
        ),
        Section::Pictures(
            format!("{} rebuilt. {key}", study.photos[0].name),
            codes.map(|code| rebuilt(false, code)).into(),
        ),
        Section::Pictures(
            "The same from only the coefficients that its b-string marks".into(),
            codes.map(|code| rebuilt(true, code)).into(),
        ),
    ]
}

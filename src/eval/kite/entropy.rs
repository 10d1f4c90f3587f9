//! How much information each representation holds.

use ndarray::{Array1, Array2, ArrayView1, Axis};
use serde_json::{Map, Value, json};

use super::representations::{bits_by_graph, bits_by_landmark, unit_jets};
use super::study::Study;
use crate::dfm::bstring::{BITS, BString};
use crate::eval::information::{binary_entropy, entropy};
use crate::eval::report::Section;
use crate::eval::table::{Table, decimal};

/// A floating-point feature is rounded to 8 bits.
const FLOAT_LEVELS: usize = 256;

/// In bits. NaN where there is nothing to measure.
struct RepresentationEntropy {
    name: String,
    /// Of the bits within one b-string, as the mean over the photos.
    pattern: f64,
    /// Of each feature across the photos.
    features: Array1<f64>,
}

impl RepresentationEntropy {
    fn of_bits(name: String, strings: &[BString]) -> Self {
        let bits = Array2::from_shape_fn((strings.len(), BITS), |(photo, bit)| {
            f64::from(strings[photo].bit(bit))
        });
        let entropies_along = |axis| {
            let active_shares = bits.mean_axis(axis).expect("there are photos");
            active_shares.mapv(binary_entropy)
        };
        Self {
            name,
            pattern: mean(&entropies_along(Axis(1))),
            features: entropies_along(Axis(0)),
        }
    }

    fn of_floats(name: String, values: &Array2<f32>) -> Self {
        Self {
            name,
            pattern: f64::NAN,
            features: values.map_axis(Axis(0), float_entropy),
        }
    }
}

pub fn report(study: &Study, json: &mut Map<String, Value>) -> Section {
    let mut by_name = Map::new();
    let mut rows = Vec::new();
    for entropy in entropies(study) {
        let feature_mean = mean(&entropy.features);
        let feature_sd = entropy.features.std(0.0);
        let figures = json!({
            "pattern": entropy.pattern,
            "feature": feature_mean,
            "feature_sd": feature_sd,
        });
        by_name.insert(entropy.name.clone(), figures);
        rows.push(vec![
            entropy.name,
            decimal(entropy.pattern),
            decimal(feature_mean),
            decimal(feature_sd),
        ]);
    }
    json.insert("entropy".into(), by_name.into());
    let heading = [
        "Representation",
        "Pattern",
        "Feature, mean",
        "Feature, s.d.",
    ];
    Section::Table(Table::new("Entropy, in bits", &heading, rows))
}

fn entropies(study: &Study) -> Vec<RepresentationEntropy> {
    let mut entropies = Vec::new();
    for (form, values) in [
        ("amplitudes", &study.amplitudes),
        ("deviations", &study.deviations),
        ("z-scores", &study.z_scores),
    ] {
        for (competition, strings) in [
            ("k = 20", bits_by_landmark(values)),
            ("m = 960", bits_by_graph(values)),
        ] {
            let name = format!("bits of {form}, {competition}");
            entropies.push(RepresentationEntropy::of_bits(name, &strings));
        }
    }
    for (form, values) in [
        ("amplitudes", &study.amplitudes),
        ("z-scores", &study.z_scores),
        ("z-scores, unit jets", &unit_jets(&study.z_scores)),
    ] {
        let name = format!("{form}, in 8 bits");
        entropies.push(RepresentationEntropy::of_floats(name, values));
    }
    entropies
}

/// Of a feature that is rounded to evenly spaced levels between its extremes.
fn float_entropy(feature: ArrayView1<f32>) -> f64 {
    let least = feature.fold(f32::MAX, |least, &value| least.min(value));
    let most = feature.fold(f32::MIN, |most, &value| most.max(value));
    let mut counts = [0u32; FLOAT_LEVELS];
    for value in feature {
        let level = (value - least) / (most - least) * (FLOAT_LEVELS - 1) as f32;
        counts[level.round() as usize] += 1;
    }
    entropy(counts.map(|count| f64::from(count) / feature.len() as f64))
}

fn mean(values: &Array1<f64>) -> f64 {
    values.mean().unwrap_or(f64::NAN)
}

//! Makes the built-in models from photos. The same photos give the same bytes.

mod boosting;
mod bunch;
mod cast;
mod cohort;
pub mod corpus;
mod features;
mod fidelity;
mod finder;
mod judge;
mod lamp;
mod mining;
mod prior;
mod projection;
mod random;
mod rehearsal;
mod sample;
mod source;
mod spoil;
mod teacher;
pub mod thresholds;
mod variation;

use self::projection::TaughtFace;
pub use self::sample::Sample;
use self::sample::mean_shape;
pub use self::source::Source;
use self::source::by_camera;
pub use self::teacher::Lesson;
use crate::dfm::features::Features;
use crate::model::FeaturesAndBits;
use crate::vision::gabor::Gabor;
use crate::vision::gabor::bunch::BunchGraph;

/// From photos whose landmarks are known.
pub fn bunch_graph(samples: &[Sample]) -> BunchGraph {
    bunch::train(samples, &mean_shape(samples))
}

/// The finder and the judge.
pub fn around_graph(bunch: BunchGraph, samples: &[Sample]) -> Gabor {
    let finder = finder::train(samples, &bunch.mean_shape);
    let judge = judge::train(samples, &finder, &bunch);
    Gabor {
        finder,
        bunch,
        judge,
    }
}

/// `samples` are in order of camera and person.
pub fn for_graphs(gabor: Gabor, samples: &[Sample]) -> FeaturesAndBits<Gabor> {
    let originals = features::of_originals(samples, &gabor.bunch);
    let variations = features::of_variations(samples, &gabor.bunch, &originals);
    let sources = samples.iter().map(|sample| sample.source);
    let faces: Vec<_> = sources.zip(originals).collect();
    let taught = samples
        .iter()
        .zip(&faces)
        .filter_map(|(sample, (_, features))| {
            let embedding = sample.embedding.as_ref()?;
            Some(TaughtFace {
                features,
                embedding,
            })
        });
    prior::for_graphs(
        gabor,
        &by_camera(&faces),
        &variations,
        &Vec::from_iter(taught),
    )
}

/// The prior for an engine that someone else has trained.
pub fn for_embeddings(faces: Vec<(Source, Features)>) -> FeaturesAndBits<()> {
    prior::for_embeddings(&by_camera(&faces))
}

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
mod random;
mod rehearsal;
mod sample;
mod source;
mod spoil;
pub mod thresholds;
mod variation;

pub use self::sample::Sample;
use self::sample::mean_shape;
pub use self::source::Source;
use self::source::by_camera;
use crate::dfm::features::Features;
use crate::model::FeaturesAndBits;
use crate::vision::gabor::Gabor;

/// `samples` are in order of camera and person. `report` is told as each of the four parts starts.
pub fn gabor(samples: &[Sample], report: impl Fn(&'static str)) -> FeaturesAndBits<Gabor> {
    let mean_shape = mean_shape(samples);
    report("the face finder");
    let finder = finder::train(samples, &mean_shape);
    report("the bunch graph");
    let bunch = bunch::train(samples, &mean_shape);
    report("the judge of graphs");
    let judge = judge::train(samples, &finder, &bunch);
    report("the prior");
    let originals = features::of_originals(samples, &bunch);
    let variations = features::of_variations(samples, &bunch, &originals);
    let sources = samples.iter().map(|sample| sample.source);
    let faces: Vec<_> = sources.zip(originals).collect();
    prior::for_graphs(
        Gabor {
            finder,
            bunch,
            judge,
        },
        &by_camera(&faces),
        &variations,
    )
}

/// The prior for an engine that someone else has trained.
pub fn for_embeddings(faces: Vec<(Source, Features)>) -> FeaturesAndBits<()> {
    prior::for_embeddings(&by_camera(&faces))
}

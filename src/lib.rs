//! Likeness, a self-hosted face recognition service. `docs/architecture.md` is the map.

pub mod algebra;
pub mod cli;
pub mod collection;
pub mod dfm;
pub mod digest;
pub mod download;
pub mod eval;
pub mod gallery;
pub mod http;
pub mod linear;
pub mod model;
pub mod postgres;
pub mod regional;
pub mod service;
pub mod shares;
pub mod store;
pub mod train;
pub mod vision;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1920);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}

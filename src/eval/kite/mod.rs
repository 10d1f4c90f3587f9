//! The experiments of Kite's dissertation (2009).
//!
//! One photo of each person is enrolled and the others are probes, over seeded draws. As in the
//! dissertation, the norm is that of the whole set.

mod comparison;
mod distances;
mod entropy;
mod methods;
mod photo;
mod pictures;
mod placement;
mod plurality;
mod protocol;
mod representations;
mod selection;
mod study;
mod sweeps;

use serde_json::Map;

pub use self::photo::GraphedPhoto;
use self::study::Study;
use super::people::People;
use super::report::Report;

/// Every method compares all photos with all.
pub const MOST_PHOTOS_FOR_KITE: usize = 6000;

pub fn run(photos: &[GraphedPhoto], people: People) -> Report {
    let title = format!(
        "Kite's DFM on {} photos of {} people",
        photos.len(),
        people.0.len()
    );
    let study = Study::new(photos, people);
    let mut json = Map::new();
    let mut sections = comparison::report(&study, &mut json);
    sections.extend(sweeps::report(&study, &mut json));
    sections.push(entropy::report(&study, &mut json));
    sections.extend(selection::report(&study, &mut json));
    sections.push(placement::report(&study, &mut json));
    sections.extend(pictures::report(&study));
    Report {
        title,
        sections,
        json: json.into(),
    }
}

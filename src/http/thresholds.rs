//! How replies show a collection's thresholds, or explain that it has none.

use serde::Serialize;
use utoipa::ToSchema;

use crate::collection::Collection;
use crate::dfm::bstring::fraction;
use crate::dfm::calibration::{Basis, LEAST_SUBJECTS_WITHOUT_PRIOR};

/// The largest distances that match, and what they rest on. Null while no one can be accepted.
#[derive(Serialize, ToSchema)]
#[schema(as = Thresholds)]
pub struct ThresholdsJson {
    /// For compare, and for verifying a subject with one face. More faces make it stricter.
    verify: Option<f64>,
    /// At the gallery's present size.
    identify: Option<f64>,
    /// `shipped`, `blended`, `collection` or `none`.
    basis: &'static str,
    explanation: String,
    /// How many subjects were compared with each other.
    subjects_compared: usize,
    /// The median distance between strangers that the thresholds assume.
    stranger_median: Option<f64>,
}

impl From<&Collection> for ThresholdsJson {
    fn from(collection: &Collection) -> Self {
        let calibration = collection.calibration;
        let basis = calibration.map(|calibration| calibration.basis);
        Self {
            verify: collection.threshold(1).map(fraction),
            identify: collection.identify_threshold().map(fraction),
            basis: basis.map_or("none", basis_name),
            explanation: basis.map_or_else(why_no_one_is_accepted, explain_basis),
            subjects_compared: calibration.map_or(0, |calibration| calibration.subjects),
            stranger_median: calibration.map(|calibration| calibration.impostors.median),
        }
    }
}

fn basis_name(basis: Basis) -> &'static str {
    match basis {
        Basis::Shipped => "shipped",
        Basis::Blended => "blended",
        Basis::Collection => "collection",
    }
}

fn explain_basis(basis: Basis) -> String {
    let explanation = match basis {
        Basis::Shipped => {
            "the strictest conditions that the model knows: strangers before one camera"
        }
        Basis::Blended => {
            "between the model's strict start and the distances between these subjects"
        }
        Basis::Collection => "the distances between this collection's subjects",
    };
    explanation.to_owned()
}

/// For a collection that has no thresholds.
pub fn why_no_one_is_accepted() -> String {
    format!(
        "no one is accepted until {LEAST_SUBJECTS_WITHOUT_PRIOR} subjects are enrolled by graph or \
         features: the thresholds come from their distances"
    )
}

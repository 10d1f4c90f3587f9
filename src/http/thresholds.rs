//! How replies show a collection's thresholds, or explain that it has none.

use serde::Serialize;
use utoipa::ToSchema;

use crate::collection::Collection;
use crate::dfm::bstring::fraction;
use crate::dfm::calibration::Calibration;
use crate::dfm::evidence::LEAST_PEOPLE_WITHOUT_COHORT;

/// From this many people, a face's neighbours say as much as they will.
const PEOPLE_FOR_OWN_BASIS: usize = 54;

/// The largest distances that match for two good photos that are typical of the collection. Each
/// pair has its own. Null while no one can be accepted.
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
    /// Why the collection's own subjects are not used as evidence. Null if nothing is wrong.
    unusable_evidence: Option<String>,
    /// How many subjects were compared with each other. One person under several names counts once.
    subjects_compared: usize,
    /// The median distance between strangers that the thresholds assume.
    stranger_median: Option<f64>,
}

impl From<&Collection> for ThresholdsJson {
    fn from(collection: &Collection) -> Self {
        let calibration = collection.calibration;
        let evidence = calibration.and_then(|calibration| calibration.evidence);
        let rivals = calibration.and_then(|calibration| calibration.typical_rivals);
        let scale = collection.scale();
        let (basis, explanation) = basis(calibration);
        Self {
            verify: collection.typical_threshold(1).map(fraction),
            identify: collection
                .typical_threshold(collection.lifecycle.faces)
                .map(fraction),
            basis,
            explanation,
            unusable_evidence: collection.unusable_evidence().map(|why| why.to_string()),
            subjects_compared: evidence.map_or(0, |evidence| evidence.people),
            stranger_median: rivals.map(|rivals| fraction(scale.differing(rivals.median()))),
        }
    }
}

/// Its name, and what that means.
fn basis(calibration: Option<Calibration>) -> (&'static str, String) {
    let Some(calibration) = calibration else {
        return (
            "none",
            "the thresholds have yet to be measured again".into(),
        );
    };
    let people = calibration.evidence.map(|evidence| evidence.people);
    let (name, explanation) = match (calibration.has_cohort, people) {
        (false, None) => return ("none", why_no_one_is_accepted()),
        (false, _) => ("collection", "the distances between these subjects"),
        (_, None) => (
            "shipped",
            "what the model knows of each face's kind, and of cameras",
        ),
        (_, Some(..PEOPLE_FOR_OWN_BASIS)) => (
            "blended",
            "what the model knows, and the distances between these few subjects",
        ),
        _ => (
            "collection",
            "each face's neighbours among these subjects, and what the model knows",
        ),
    };
    (name, explanation.into())
}

/// For a collection that has no thresholds.
pub fn why_no_one_is_accepted() -> String {
    format!(
        "no one is accepted until {LEAST_PEOPLE_WITHOUT_COHORT} subjects, all different people, \
         are enrolled other than by template: the thresholds come from their distances"
    )
}

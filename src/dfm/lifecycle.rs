//! The norm's life: when a new one is frozen, and when the thresholds are measured again.
//!
//! The service and `likeness eval` both report what happens to a [`Lifecycle`], and ask it what is
//! due.

use super::norm::LEAST_SUBJECTS;

/// The counts that decide what is due.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Lifecycle {
    pub subjects: usize,
    /// Only these say anything about faces.
    pub subjects_with_faces: usize,
    pub faces: usize,
    /// No other norm can encode these.
    pub faces_without_features: usize,
    /// Faces that were enrolled, moved or deleted since the last calibration.
    pub changes_since_calibration: usize,
    /// Subjects who got their first face after the latest norm was frozen.
    pub subjects_since_freeze: usize,
    pub faces_since_freeze: usize,
}

/// Some faces that come or go.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FaceCount {
    pub all: usize,
    pub without_features: usize,
}

/// How fast faces are changing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    /// One call at a time.
    Single,
    /// In the middle of an import, whose last write is a single one.
    Bulk,
}

impl Pace {
    /// The thresholds are measured again once more than one face in this many has changed.
    fn faces_per_change(self) -> usize {
        match self {
            Self::Single => 16,
            Self::Bulk => 2,
        }
    }
}

/// Why a collection keeps its norm.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum RenormObstacle {
    #[error("the collection has no faces to take a norm from")]
    NoFaces,
    #[error(
        "{0} faces are stored without features and cannot be re-encoded, so the collection keeps \
         its norm"
    )]
    FacesWithoutFeatures(usize),
}

impl Lifecycle {
    pub fn add_subjects(&mut self, count: usize) {
        self.subjects += count;
    }

    pub fn remove_subjects(&mut self, count: usize) {
        self.subjects -= count;
    }

    /// Of some subjects whose faces have changed, so many had any before, and so many have now.
    pub fn recount_subjects_with_faces(&mut self, before: usize, after: usize) {
        self.subjects_with_faces = self.subjects_with_faces + after - before;
        self.subjects_since_freeze += after.saturating_sub(before);
    }

    pub fn add_faces(&mut self, count: FaceCount) {
        self.faces += count.all;
        self.faces_since_freeze += count.all;
        self.faces_without_features += count.without_features;
        self.changes_since_calibration += count.all;
    }

    pub fn remove_faces(&mut self, count: FaceCount) {
        self.faces -= count.all;
        self.faces_without_features -= count.without_features;
        self.changes_since_calibration += count.all;
    }

    /// From one subject to another.
    pub fn move_faces(&mut self, count: usize) {
        self.changes_since_calibration += count;
    }

    pub fn renorm_obstacle(&self) -> Option<RenormObstacle> {
        if self.faces_without_features > 0 {
            Some(RenormObstacle::FacesWithoutFeatures(
                self.faces_without_features,
            ))
        } else if self.faces == 0 {
            Some(RenormObstacle::NoFaces)
        } else {
            None
        }
    }

    /// A norm is replaced once half of the subjects or half of the faces are newer than it, or half
    /// of its own subjects are gone.
    pub fn is_renorm_due(&self, subjects_in_norm: usize) -> bool {
        let is_half_new = |new: usize, all: usize| new >= LEAST_SUBJECTS && 2 * new >= all;
        let is_outdated = is_half_new(self.subjects_since_freeze, self.subjects_with_faces)
            || is_half_new(self.faces_since_freeze, self.faces)
            || 2 * self.subjects_with_faces <= subjects_in_norm;
        is_outdated
            && self.subjects_with_faces >= LEAST_SUBJECTS
            && self.renorm_obstacle().is_none()
    }

    /// Notes that a norm is frozen, and returns how many subjects it stands for.
    pub fn freeze(&mut self) -> usize {
        self.subjects_since_freeze = 0;
        self.faces_since_freeze = 0;
        self.subjects_with_faces
    }

    pub fn is_calibration_due(&self, pace: Pace) -> bool {
        self.changes_since_calibration * pace.faces_per_change() > self.faces
    }

    pub fn mark_calibrated(&mut self) {
        self.changes_since_calibration = 0;
    }

    /// Notes that the collection is an export's copy, with that export's norm and thresholds.
    pub fn mark_restored(&mut self, subjects_in_norm: usize) {
        self.subjects_since_freeze = self.subjects_with_faces.saturating_sub(subjects_in_norm);
        self.faces_since_freeze = self.subjects_since_freeze;
        self.mark_calibrated();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ONE_FACE: FaceCount = FaceCount {
        all: 1,
        without_features: 0,
    };

    /// The numbers of subjects at which a norm is frozen while so many more are enrolled.
    fn freezes_while_enrolling(lifecycle: &mut Lifecycle, subjects: usize) -> Vec<usize> {
        let mut freezes = Vec::new();
        for _ in 0..subjects {
            lifecycle.recount_subjects_with_faces(0, 1);
            lifecycle.add_faces(ONE_FACE);
            if lifecycle.is_renorm_due(0) {
                freezes.push(lifecycle.freeze());
            }
        }
        freezes
    }

    #[test]
    fn the_norm_is_frozen_whenever_the_subjects_with_faces_double() {
        let mut lifecycle = Lifecycle::default();
        lifecycle.add_subjects(10_000);
        assert_eq!(
            freezes_while_enrolling(&mut lifecycle, 100),
            [8, 16, 32, 64]
        );
    }

    #[test]
    fn a_face_without_features_holds_the_norm_until_it_is_deleted() {
        let template = FaceCount {
            all: 1,
            without_features: 1,
        };
        let mut lifecycle = Lifecycle::default();
        lifecycle.recount_subjects_with_faces(0, 20);
        lifecycle.add_faces(FaceCount {
            all: 19,
            without_features: 0,
        });
        lifecycle.add_faces(template);
        assert!(!lifecycle.is_renorm_due(0));
        lifecycle.remove_faces(template);
        assert!(lifecycle.is_renorm_due(0));
    }

    #[test]
    fn an_import_calibrates_more_seldom_than_single_calls() {
        let mut lifecycle = Lifecycle::default();
        lifecycle.add_faces(FaceCount {
            all: 100,
            without_features: 0,
        });
        lifecycle.mark_calibrated();
        lifecycle.move_faces(7);
        assert!(lifecycle.is_calibration_due(Pace::Single));
        assert!(!lifecycle.is_calibration_due(Pace::Bulk));
    }
}

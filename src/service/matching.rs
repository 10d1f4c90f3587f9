//! The calls that compare faces and change nothing.

use super::input::{MAX_FACES, Observation};
use super::{Code, Fault, Input, Name, Result, Service, Template, promptly};
use crate::dfm::bstring::{BString, fraction};
use crate::gallery::Probe;
use crate::store::{Collection, Winner};
use crate::vision::Face;

/// A distance against a threshold, both in bits. Without a threshold nothing matches.
#[derive(Clone, Copy, Debug)]
pub struct Decision {
    pub differing: u32,
    pub threshold: Option<u32>,
}

impl Decision {
    pub fn is_match(&self) -> bool {
        self.threshold
            .is_some_and(|threshold| self.differing <= threshold)
    }

    pub fn distance(&self) -> f64 {
        fraction(self.differing)
    }
}

pub struct Identified {
    pub face: Option<Face>,
    pub threshold: Option<u32>,
    /// Distinct subjects, nearest first.
    pub candidates: Vec<Winner>,
}

impl Identified {
    pub fn decision(&self, candidate: &Winner) -> Decision {
        Decision {
            differing: candidate.differing.cast_unsigned(),
            threshold: self.threshold,
        }
    }

    pub fn matched(&self) -> Option<&Winner> {
        self.candidates
            .first()
            .filter(|first| self.decision(first).is_match())
    }
}

/// The faces of two inputs, the most prominent first. Each of `b`'s is compared with the first of `a`'s.
pub struct Compared {
    pub a: Vec<Option<Face>>,
    pub b: Vec<(Option<Face>, Decision)>,
}

pub struct Encoded {
    pub face: Option<Face>,
    pub template: Template,
}

impl Collection {
    /// The threshold for a call that gives a stranger this many faces to resemble.
    pub fn threshold(&self, comparisons: i64) -> Option<u32> {
        self.calibration.map(|calibration| {
            calibration.threshold(self.settings.false_accept_rate, comparisons.cast_unsigned())
        })
    }

    pub(super) fn probe(&self, bits: BString, limit: usize) -> Probe {
        Probe {
            bits,
            limit,
            threshold: self.threshold(self.contents.faces).unwrap_or(0),
            matches_only: false,
        }
    }
}

impl Service {
    pub async fn verify(
        &self,
        collection: &Name,
        subject: &Name,
        input: Input,
    ) -> Result<(Decision, Option<Face>)> {
        let found = promptly(self.store.collection_and_bits(collection, subject)).await?;
        let (collection, enrolled) = found.ok_or_else(|| Fault::no_collection(collection))?;
        let enrolled = enrolled.ok_or_else(|| Fault::no_subject(subject))?;
        let (seen, bits) = self
            .encode_some(
                &self.codec(&collection).await?,
                collection.contents.dimensions,
                input,
                1,
            )
            .await?
            .swap_remove(0);
        let no_faces = || {
            Code::NotFound.because(format!(
                "the subject `{}` has no faces; enroll one",
                &**subject
            ))
        };
        let differing = enrolled
            .iter()
            .map(|face| face.differing(&bits))
            .min()
            .ok_or_else(no_faces)?;
        Ok((
            Decision {
                differing,
                threshold: collection.threshold(enrolled.len() as i64),
            },
            seen.face,
        ))
    }

    pub async fn identify(
        &self,
        collection: &Name,
        input: Input,
        limit: usize,
    ) -> Result<Vec<Identified>> {
        let view = self.view(&self.collection(collection).await?).await?;
        let collection = &view.collection;
        let faces = self
            .encode_input(
                &self.codec(collection).await?,
                collection.contents.dimensions,
                input,
                MAX_FACES,
            )
            .await?;
        let nearest = self
            .nearest(
                &view,
                faces
                    .iter()
                    .map(|&(_, bits)| collection.probe(bits, limit))
                    .collect(),
            )
            .await?;
        let mut identified = Vec::new();
        for ((seen, bits), subjects) in faces.into_iter().zip(nearest) {
            let candidates = self.store.winners(collection, bits, &subjects).await?;
            identified.push(Identified {
                face: seen.face,
                threshold: collection.threshold(collection.contents.faces),
                candidates,
            });
        }
        Ok(identified)
    }

    /// Takes at least one face and up to `most` from each input.
    pub async fn compare(
        &self,
        collection: &Name,
        a: Input,
        b: Input,
        most: usize,
    ) -> Result<Compared> {
        let collection = self.collection(collection).await?;
        let codec = self.codec(&collection).await?;
        let a = self
            .encode_some(&codec, collection.contents.dimensions, a, most.min(2))
            .await
            .map_err(|fault| fault.in_field("a"))?;
        let (main, main_bits) = &a[0];
        let dimensions = collection
            .contents
            .dimensions
            .or(main.signature.features().map(|features| features.0.len()));
        let b = self
            .encode_some(&codec, dimensions, b, most)
            .await
            .map_err(|fault| fault.in_field("b"))?;
        // Poor pictures of strangers look alike, so one of the two must be good enough to enroll.
        if b.iter().any(|(seen, _)| seen.fit_to_enroll().is_err()) {
            main.fit_to_enroll().map_err(|fault| fault.in_field("a"))?;
        }
        let decision = |bits: BString| Decision {
            differing: main_bits.differing(&bits),
            threshold: collection.threshold(1),
        };
        let b = b
            .into_iter()
            .map(|(seen, bits)| (seen.face, decision(bits)))
            .collect();
        Ok(Compared {
            a: a.into_iter().map(|(seen, _)| seen.face).collect(),
            b,
        })
    }

    pub async fn encode(&self, collection: &Name, input: Input) -> Result<Vec<Encoded>> {
        let collection = self.collection(collection).await?;
        let codec = self.codec(&collection).await?;
        let faces = self
            .encode_input(&codec, collection.contents.dimensions, input, MAX_FACES)
            .await?;
        Ok(faces
            .into_iter()
            .map(|(Observation { face, .. }, bits)| Encoded {
                face,
                template: Template::under(&codec.norm, bits),
            })
            .collect())
    }
}

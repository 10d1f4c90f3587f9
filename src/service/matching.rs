//! The calls that compare faces and change nothing.

use std::sync::Arc;

use super::codecs::{Codec, Codecs};
use super::decision::{Candidate, Decision, candidates};
use super::extract::{Extracted, Extractor, MAX_FACES};
use super::fault::{Code, Fault, Result};
use super::galleries::Galleries;
use super::input::{Input, Template};
use super::lookup::{find_collection, promptly};
use super::names::Name;
use super::search::Searcher;
use crate::dfm::bstring::BString;
use crate::store::Store;
use crate::vision::Face;

/// The decision on one face of the input.
pub struct Verification {
    /// Only for a face in a photo.
    pub face: Option<Face>,
    pub decision: Decision,
}

pub struct Identification {
    pub face: Option<Face>,
    pub threshold: Option<u32>,
    /// Distinct subjects, nearest first.
    pub candidates: Vec<Candidate>,
}

impl Identification {
    pub fn matched(&self) -> Option<&Candidate> {
        self.candidates
            .first()
            .filter(|nearest| nearest.decision.is_match())
    }
}

/// The faces of two inputs, the most prominent first.
pub struct Comparison {
    pub a: Vec<Option<Face>>,
    /// Each against the first of `a`.
    pub b: Vec<Verification>,
}

pub struct Encoded {
    pub face: Option<Face>,
    pub template: Template,
}

/// A face of the input, with its b-string.
struct ProbeFace {
    extracted: Extracted,
    bits: BString,
}

pub struct Matcher {
    pub(super) store: Store,
    pub(super) extractor: Extractor,
    pub(super) codecs: Arc<Codecs>,
    pub(super) galleries: Arc<Galleries>,
    pub(super) searcher: Searcher,
}

impl Matcher {
    pub async fn verify(
        &self,
        collection: &Name,
        subject: &Name,
        input: Input,
    ) -> Result<Verification> {
        let found = promptly(self.store.collection_and_bits(collection, subject)).await?;
        let (collection, enrolled) = found.ok_or_else(|| Fault::no_collection(collection))?;
        let enrolled = enrolled.ok_or_else(|| Fault::no_subject(subject))?;
        let codec = self.codecs.of(&collection).await?;
        let mut faces = self
            .some_faces(&codec, collection.dimensions, input, 1)
            .await?;
        let probe = faces.swap_remove(0);

        let nearest = enrolled
            .iter()
            .map(|bits| bits.differing(&probe.bits))
            .min();
        let differing = nearest.ok_or_else(|| {
            Code::NotFound.because(format!("the subject `{subject}` has no faces; enroll one"))
        })?;
        let decision = Decision {
            differing,
            threshold: collection.threshold(enrolled.len()),
        };
        Ok(Verification {
            face: probe.extracted.face,
            decision,
        })
    }

    pub async fn identify(
        &self,
        collection: &Name,
        input: Input,
        limit: usize,
    ) -> Result<Vec<Identification>> {
        let row = find_collection(&self.store, collection).await?;
        let view = self.galleries.view(&row).await?;
        let collection = &view.collection;
        let codec = self.codecs.of(collection).await?;
        let faces = self
            .faces(&codec, collection.dimensions, input, MAX_FACES)
            .await?;

        let probes = faces
            .iter()
            .map(|face| collection.probe(face.bits, limit))
            .collect();
        let nearest = self.searcher.nearest(&view, probes).await?;
        let mut owners = self
            .store
            .owners(collection.id, &nearest.concat())
            .await?
            .into_iter();
        let threshold = collection.identify_threshold();
        let identify = |(face, neighbours): (ProbeFace, Vec<_>)| Identification {
            face: face.extracted.face,
            threshold,
            candidates: candidates(&neighbours, &mut owners, threshold),
        };
        Ok(faces.into_iter().zip(nearest).map(identify).collect())
    }

    /// Takes at least one face and up to `most` from each input.
    pub async fn compare(
        &self,
        collection: &Name,
        a: Input,
        b: Input,
        most: usize,
    ) -> Result<Comparison> {
        let in_a = |fault: Fault| fault.in_field("a");
        let in_b = |fault: Fault| fault.in_field("b");
        let collection = find_collection(&self.store, collection).await?;
        let codec = self.codecs.of(&collection).await?;
        // Of `a`, a second face only shows that there are several.
        let a = self
            .some_faces(&codec, collection.dimensions, a, most.min(2))
            .await
            .map_err(in_a)?;
        let reference = &a[0];
        let dimensions = collection
            .dimensions
            .or(reference.extracted.descriptor.dimensions());
        let b = self
            .some_faces(&codec, dimensions, b, most)
            .await
            .map_err(in_b)?;

        // Poor pictures of different people look alike, so one of the two must be fit to enroll.
        if b.iter()
            .any(|face| face.extracted.check_fit_to_enroll().is_err())
        {
            reference.extracted.check_fit_to_enroll().map_err(in_a)?;
        }
        let threshold = collection.threshold(1);
        let verify = |probe: ProbeFace| Verification {
            face: probe.extracted.face,
            decision: Decision {
                differing: reference.bits.differing(&probe.bits),
                threshold,
            },
        };
        let b = b.into_iter().map(verify).collect();
        Ok(Comparison {
            a: a.into_iter().map(|face| face.extracted.face).collect(),
            b,
        })
    }

    pub async fn encode(&self, collection: &Name, input: Input) -> Result<Vec<Encoded>> {
        let collection = find_collection(&self.store, collection).await?;
        let codec = self.codecs.of(&collection).await?;
        let faces = self
            .faces(&codec, collection.dimensions, input, MAX_FACES)
            .await?;
        let encoded = |face: ProbeFace| Encoded {
            face: face.extracted.face,
            template: Template::under(&codec.norm, face.bits),
        };
        Ok(faces.into_iter().map(encoded).collect())
    }

    /// Extracts and encodes, on the pool unless there is nothing to compute.
    async fn faces(
        &self,
        codec: &Arc<Codec>,
        dimensions: Option<usize>,
        input: Input,
        most: usize,
    ) -> Result<Vec<ProbeFace>> {
        let is_template = matches!(input, Input::Template(_));
        let extractor = self.extractor.clone();
        let codec = codec.clone();
        let job = move || {
            let encode = |extracted: Extracted| {
                let bits = codec.bits(&extracted.descriptor, dimensions)?;
                Ok(ProbeFace { extracted, bits })
            };
            extractor
                .faces(&codec.model, input, most)?
                .into_iter()
                .map(encode)
                .collect()
        };
        if is_template {
            job()
        } else {
            self.extractor.pool.run(job).await?
        }
    }

    /// The same, where there must be a face.
    async fn some_faces(
        &self,
        codec: &Arc<Codec>,
        dimensions: Option<usize>,
        input: Input,
        most: usize,
    ) -> Result<Vec<ProbeFace>> {
        let faces = self.faces(codec, dimensions, input, most).await?;
        if faces.is_empty() {
            Err(Fault::no_face())
        } else {
            Ok(faces)
        }
    }
}

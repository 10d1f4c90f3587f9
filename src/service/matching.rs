//! The calls that compare faces and change nothing.

use std::sync::Arc;

use super::codecs::{Codec, Codecs};
use super::courts::Courts;
use super::decision::{Candidate, found_faces};
use super::extract::{Extracted, Extractor, MAX_FACES};
use super::fault::{Code, Fault, Result};
use super::input::{Descriptor, Input, Template};
use super::lookup::find_collection;
use super::names::Name;
use super::pool::Lane;
use super::rate::CallRate;
use super::search::Searcher;
use crate::collection::Collection;
use crate::dfm::decision::Decision;
use crate::dfm::imprint::{Description, Imprint};
use crate::dfm::rivals::Stakes;
use crate::gallery::Neighbour;
use crate::store::Store;
use crate::vision::{Face, Wanted};

/// Judging this many faces takes less time than handing them to a worker.
const MOST_FACES_JUDGED_INLINE: usize = 16;

/// The decision on one face of the input.
pub struct Verification {
    /// Only for a face in a photo.
    pub face: Option<Face>,
    pub decision: Decision,
}

pub struct Identification {
    pub face: Option<Face>,
    /// The nearest candidate's, or the typical one if there is none.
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

/// What an identification asks for.
#[derive(Clone, Copy)]
pub struct Inquiry {
    pub wanted: Wanted,
    /// How many for each face, or `None` if only its decision is wanted.
    pub candidates: Option<usize>,
    pub rate: CallRate,
}

/// The faces of two inputs, the most prominent first.
pub struct Comparison {
    pub a: Vec<Option<Face>>,
    /// Each against the first of `a`.
    pub b: Vec<Verification>,
}

pub struct Encoded {
    /// With what the engine made of it.
    pub face: Option<(Face, Description)>,
    pub template: Template,
}

/// A face of the input, with its b-string.
struct ProbeFace {
    extracted: Extracted,
    imprint: Imprint,
}

pub struct Matcher {
    pub(super) store: Store,
    pub(super) extractor: Extractor,
    pub(super) codecs: Arc<Codecs>,
    pub(super) courts: Courts,
    pub(super) searcher: Searcher,
}

impl Matcher {
    pub async fn verify(
        &self,
        collection: &Name,
        subject: &Name,
        input: Input,
        rate: CallRate,
    ) -> Result<Verification> {
        let (court, enrolled) = self.courts.with_faces(collection, subject).await?;
        let collection = &court.view.collection;
        let stakes = Stakes {
            false_accept_rate: rate.under(&collection.settings)?,
            faces: enrolled.len(),
        };
        let mut faces = self
            .faces(
                collection,
                &court.codec,
                collection.dimensions,
                input,
                Wanted::faces(1),
            )
            .await
            .and_then(at_least_one)?;
        let probe = faces.swap_remove(0);

        let distance = |face: &&Imprint| face.bits.differing(&probe.imprint.bits);
        let nearest = enrolled.iter().min_by_key(distance).ok_or_else(|| {
            Code::NotFound.because(format!("the subject `{subject}` has no faces; enroll one"))
        })?;
        let decider = court.decider();
        let profiles = [probe.imprint, *nearest].map(|face| decider.profile(face));
        Ok(Verification {
            face: probe.extracted.face,
            decision: decider.decide(&profiles[0], &profiles[1], stakes),
        })
    }

    /// Runs a job that judges so many faces.
    async fn judge<T: Send + 'static>(
        &self,
        lane: Lane,
        faces: usize,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        if faces <= MOST_FACES_JUDGED_INLINE {
            Ok(job())
        } else {
            self.extractor.pool.run(lane, job).await
        }
    }

    pub async fn identify(
        &self,
        collection: &Name,
        input: Input,
        inquiry: Inquiry,
    ) -> Result<Vec<Identification>> {
        let lane = Lane::single(collection);
        let court = self.courts.of(collection).await?;
        let collection = &court.view.collection;
        let rate = inquiry.rate.under(&collection.settings)?;
        let faces = self
            .faces(
                collection,
                &court.codec,
                collection.dimensions,
                input,
                inquiry.wanted,
            )
            .await?;

        let probe = |face: &ProbeFace| match inquiry.candidates {
            Some(limit) => collection.probe(face.imprint.bits, limit, rate),
            None => collection.probe_for_match(face.imprint.bits, rate),
        };
        let nearest = self
            .searcher
            .nearest(&court.view, faces.iter().map(probe).collect())
            .await?;
        let entries = |found: &Vec<Neighbour>| Vec::from_iter(found.iter().map(Neighbour::entry));
        let nearest = Vec::from_iter(nearest.iter().map(entries));
        let mut owners = self
            .store
            .owners(collection, &nearest.concat())
            .await?
            .into_iter();

        let stakes = collection.search_stakes(rate);
        let typical_threshold = collection.typical_threshold(stakes.faces);
        let judged = owners.len();
        let identify = move |(face, entries): (ProbeFace, Vec<_>)| {
            let candidates =
                court.candidates(face.imprint, found_faces(&entries, &mut owners), stakes);
            let nearest = candidates.first();
            Identification {
                face: face.extracted.face,
                threshold: nearest.map_or(typical_threshold, |nearest| nearest.decision.threshold),
                candidates,
            }
        };
        self.judge(lane, judged, || {
            faces.into_iter().zip(nearest).map(identify).collect()
        })
        .await
    }

    /// Takes at least one face and up to `most` from each input.
    pub async fn compare(
        &self,
        collection: &Name,
        a: Input,
        b: Input,
        most: usize,
        rate: CallRate,
    ) -> Result<Comparison> {
        let in_a = |fault: Fault| fault.in_field("a");
        let in_b = |fault: Fault| fault.in_field("b");
        let lane = Lane::single(collection);
        let court = self.courts.of(collection).await?;
        let collection = &court.view.collection;
        let stakes = Stakes {
            false_accept_rate: rate.under(&collection.settings)?,
            faces: 1,
        };
        // Of `a`, a second face only shows that there are several.
        let a = self
            .faces(
                collection,
                &court.codec,
                collection.dimensions,
                a,
                Wanted::faces(most.min(2)),
            )
            .await
            .and_then(at_least_one)
            .map_err(in_a)?;
        let reference = &a[0];
        let dimensions = collection
            .dimensions
            .or(reference.extracted.descriptor.dimensions());
        let b = self
            .faces(collection, &court.codec, dimensions, b, Wanted::faces(most))
            .await
            .and_then(at_least_one)
            .map_err(in_b)?;

        // Poor pictures of different people look alike, so one of the two must be fit to enroll.
        if b.iter()
            .any(|face| face.extracted.check_fit_to_enroll().is_err())
        {
            reference.extracted.check_fit_to_enroll().map_err(in_a)?;
        }
        let reference = reference.imprint;
        let judged = b.len();
        let verify_all = move || {
            let decider = court.decider();
            let reference = decider.profile(reference);
            let verify = |probe: ProbeFace| Verification {
                face: probe.extracted.face,
                decision: decider.decide(&decider.profile(probe.imprint), &reference, stakes),
            };
            b.into_iter().map(verify).collect()
        };
        let b = self.judge(lane, judged, verify_all).await?;
        Ok(Comparison {
            a: a.into_iter().map(|face| face.extracted.face).collect(),
            b,
        })
    }

    pub async fn encode(&self, collection: &Name, input: Input) -> Result<Vec<Encoded>> {
        let collection = find_collection(&self.store, collection).await?;
        let codec = self.codecs.of(&collection).await?;
        let faces = self
            .faces(
                &collection,
                &codec,
                collection.dimensions,
                input,
                Wanted::faces(MAX_FACES),
            )
            .await?;
        let encoded = |ProbeFace { extracted, imprint }| Encoded {
            face: match extracted.descriptor {
                Descriptor::Features(description) => extracted.face.zip(Some(description)),
                Descriptor::Template(_) => None,
            },
            template: Template::under(&codec.norm, imprint),
        };
        Ok(faces.into_iter().map(encoded).collect())
    }

    /// Extracts and encodes. `dimensions` is the length that features must have, if that is fixed.
    async fn faces(
        &self,
        collection: &Collection,
        codec: &Arc<Codec>,
        dimensions: Option<usize>,
        input: Input,
        wanted: Wanted,
    ) -> Result<Vec<ProbeFace>> {
        let model = codec.model.clone();
        let codec = codec.clone();
        let encode = move |extracted: Extracted| {
            let imprint = codec.imprint(&extracted.descriptor, dimensions)?;
            Ok(ProbeFace { extracted, imprint })
        };
        let encode_all = |faces: Vec<_>| faces.into_iter().map(encode).collect();
        self.extractor
            .extract(&collection.name, model, input, wanted, encode_all)
            .await
    }
}

fn at_least_one(faces: Vec<ProbeFace>) -> Result<Vec<ProbeFace>> {
    if faces.is_empty() {
        Err(Fault::no_face())
    } else {
        Ok(faces)
    }
}

//! One batch of an import's lines: checked in short jobs, then stored in one write.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use uuid::Uuid;

use super::extract::{CheckedInput, Extractor};
use super::fault::{Fault, Result};
use super::input::Input;
use super::metadata::Metadata;
use super::names::Name;
use super::only_face::wanted_to_enroll;
use super::pending::{self, PendingFace};
use super::pool::Lane;
use super::roster::{NamedSubject, ensure_subjects};
use super::write::Write;
use crate::collection::Collection;
use crate::dfm::lifecycle::Pace;
use crate::model::Model;
use crate::store::PixelBox;

/// `I` is the form that its face has reached.
pub struct ImportLine<I = Input> {
    pub subject: Name,
    pub metadata: Option<Metadata>,
    /// `None` for a subject without faces.
    pub input: Option<I>,
    pub id: Option<Uuid>,
    pub bounds: Option<PixelBox>,
    pub crop: Option<Vec<u8>>,
    pub portrait: Option<Vec<u8>>,
}

/// What became of a batch.
#[derive(Default)]
pub struct Imported {
    /// How many of its lines, from the first, are stored.
    pub lines: usize,
    pub new_faces: usize,
    pub known_faces: usize,
    /// What is wrong with the next line.
    pub refusal: Option<Fault>,
}

/// A line that names a subject and has no face.
struct FacelessLine {
    subject: Name,
    metadata: Option<Metadata>,
}

#[expect(clippy::large_enum_variant, reason = "most lines have a face")]
enum AdmittedLine {
    Face(PendingFace),
    Faceless(FacelessLine),
}

/// A batch's lines before the first that fails a check which needs no lock.
#[derive(Default)]
pub struct AdmittedLines {
    faces: Vec<PendingFace>,
    /// Each with the number of faces that came before it.
    faceless: Vec<(FacelessLine, usize)>,
    refusal: Option<Fault>,
}

impl AdmittedLines {
    pub async fn of(
        extractor: &Extractor,
        collection: &Collection,
        model: &Arc<Model>,
        lines: Vec<ImportLine>,
    ) -> Result<Self> {
        let check_all = {
            let extractor = extractor.clone();
            let model = model.clone();
            move || {
                Vec::from_iter(
                    lines
                        .into_iter()
                        .map(|line| check(&extractor, &model, line)),
                )
            }
        };
        let lines = extractor
            .pool
            .run(Lane::bulk(&collection.name), check_all)
            .await?;
        let mut outcomes = stream::iter(lines)
            .map(|line| admit(extractor, collection, model, line))
            .buffered(extractor.pool.size())
            .boxed();

        let mut admitted = Self::default();
        while let Some(outcome) = outcomes.next().await {
            match outcome {
                Ok(AdmittedLine::Face(face)) => admitted.faces.push(face),
                Ok(AdmittedLine::Faceless(line)) => {
                    admitted.faceless.push((line, admitted.faces.len()));
                }
                Err(fault) => {
                    admitted.refusal = Some(fault);
                    break;
                }
            }
        }
        Ok(admitted)
    }

    pub async fn store(mut self, mut write: Write, model: &Model) -> Result<Imported> {
        let ready = pending::encode(&mut write, model, self.faces).await?;
        self.faceless
            .retain(|&(_, faces_before)| faces_before <= ready.faces.len());
        let enrolled = pending::store(&mut write, ready.faces).await?;
        let subjects = self.faceless.iter().map(|(line, _)| NamedSubject {
            name: &line.subject,
            metadata: line.metadata.as_ref(),
        });
        ensure_subjects(&mut write, &Vec::from_iter(subjects)).await?;
        write.commit_at(Pace::Bulk).await?;

        let new_faces = enrolled.iter().filter(|face| face.is_new).count();
        Ok(Imported {
            lines: enrolled.len() + self.faceless.len(),
            new_faces,
            known_faces: enrolled.len() - new_faces,
            refusal: ready.refusal.or(self.refusal),
        })
    }
}

fn check(
    extractor: &Extractor,
    model: &Model,
    line: ImportLine,
) -> Result<ImportLine<CheckedInput>> {
    let input = line.input.map(|input| extractor.check(model, input));
    Ok(ImportLine {
        subject: line.subject,
        metadata: line.metadata,
        input: input.transpose()?,
        id: line.id,
        bounds: line.bounds,
        crop: line.crop,
        portrait: line.portrait,
    })
}

/// Each photo is a job of its own.
async fn admit(
    extractor: &Extractor,
    collection: &Collection,
    model: &Arc<Model>,
    line: Result<ImportLine<CheckedInput>>,
) -> Result<AdmittedLine> {
    let line = line?;
    let faces = match line.input {
        None => {
            return Ok(AdmittedLine::Faceless(FacelessLine {
                subject: line.subject,
                metadata: line.metadata,
            }));
        }
        Some(CheckedInput::Described(descriptor)) => vec![descriptor.into()],
        Some(photo) => {
            let lane = Lane::bulk(&collection.name);
            extractor
                .extract_checked(
                    lane,
                    model.clone(),
                    photo,
                    wanted_to_enroll(&collection.settings, false),
                    Ok,
                )
                .await?
        }
    };
    let face = PendingFace::new(model, line.subject, line.metadata, faces)?;
    Ok(AdmittedLine::Face(PendingFace {
        id: line.id,
        bounds: face.bounds.or(line.bounds),
        crop: face.crop.or(line.crop),
        portrait: face.portrait.or(line.portrait),
        ..face
    }))
}

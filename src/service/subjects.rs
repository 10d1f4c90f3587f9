//! Reading, renaming and deleting subjects and their faces.

use std::sync::Arc;

use uuid::Uuid;

use super::directories::Directories;
use super::directory::NameSearch;
use super::fault::{Code, Fault, Result};
use super::input::Template;
use super::lookup::find_collection;
use super::metadata::{Metadata, merged_metadata};
use super::names::Name;
use super::roster::{NamedSubject, ensure_subjects};
use super::target::Target;
use super::write::{SUBJECTS_AT_A_TIME, Write};
use super::writes::Writes;
use crate::collection::Collection;
use crate::dfm::imprint::Imprint;
use crate::store::{Store, StoredFace, Subject};

/// Keeps each query short while all names are read.
const NAMES_PER_QUERY: usize = 10_000;

#[derive(Default)]
pub struct SubjectChange {
    pub name: Option<Name>,
    /// Allows `name` to be that of another subject, which then gets this one's faces.
    pub merge: bool,
    pub metadata: Option<Metadata>,
}

pub struct Subjects {
    pub(super) store: Store,
    pub(super) directories: Arc<Directories>,
    pub(super) writes: Arc<Writes>,
}

impl Subjects {
    pub async fn get(&self, collection: &Name, subject: &Name) -> Result<Subject> {
        let collection = find_collection(&self.store, collection).await?;
        self.find(&collection, subject).await
    }

    async fn find(&self, collection: &Collection, name: &Name) -> Result<Subject> {
        self.store
            .subject(collection, name)
            .await?
            .ok_or_else(|| Fault::no_subject(name))
    }

    /// In order of name, those that contain `search` in any case.
    pub async fn list(
        &self,
        collection: &Name,
        after: &str,
        search: &str,
        limit: usize,
    ) -> Result<Vec<Subject>> {
        let collection = find_collection(&self.store, collection).await?;
        if search.is_empty() {
            return Ok(self.store.subjects(&collection, after, limit).await?);
        }
        let search = NameSearch::new(search, after, limit);
        let found = self.directories.search(&collection, search).await?;
        Ok(self.store.subjects_with_ids(&collection, &found).await?)
    }

    /// All of them, in order.
    pub async fn names(&self, collection: &Name) -> Result<Vec<String>> {
        let collection = find_collection(&self.store, collection).await?;
        let mut names = Vec::new();
        loop {
            let after = names.last().map_or("", String::as_str);
            let page = self
                .store
                .names(&collection, after, NAMES_PER_QUERY)
                .await?;
            if page.is_empty() {
                return Ok(names);
            }
            names.extend(page);
        }
    }

    /// The subject's name as it is stored, for a caller who ignores case. Where two subjects have,
    /// or have had, the name in different cases, only the exact one will do.
    pub async fn name_in_any_case(&self, collection: &Name, name: Name) -> Result<Name> {
        let collection = find_collection(&self.store, collection).await?;
        match &self.store.namesakes(&collection, &name).await?[..] {
            [only] if !only.had_namesake => Name::new(&only.name),
            _ => Ok(name),
        }
    }

    /// Oldest first.
    pub async fn faces(
        &self,
        collection: &Name,
        subject: &Name,
        after: Uuid,
        limit: usize,
    ) -> Result<Vec<(StoredFace, Template)>> {
        let collection = find_collection(&self.store, collection).await?;
        let subject = self.find(&collection, subject).await?;
        let faces = self
            .store
            .faces(&collection, subject.id, after, limit)
            .await?;
        faces
            .into_iter()
            .map(|face| with_template(&collection, face))
            .collect()
    }

    /// With a subject, only a face of that subject.
    pub async fn face(
        &self,
        collection: &Name,
        subject: Option<&Name>,
        id: Uuid,
    ) -> Result<(StoredFace, Template)> {
        let collection = find_collection(&self.store, collection).await?;
        let face = self.store.face(&collection, id).await?;
        let is_the_subjects = |face: &StoredFace| subject.is_none_or(|name| **name == face.subject);
        with_template(
            &collection,
            face.filter(is_the_subjects)
                .ok_or_else(|| no_such_face(id))?,
        )
    }

    /// A JPEG file.
    pub async fn portrait(&self, collection: &Name, subject: &Name, id: Uuid) -> Result<Vec<u8>> {
        let collection = find_collection(&self.store, collection).await?;
        let face = self.store.face(&collection, id).await?;
        face.filter(|face| face.subject == **subject)
            .ok_or_else(|| no_such_face(id))?;
        self.store
            .portrait(collection.id, id)
            .await?
            .ok_or_else(|| {
                let why =
                    "this face has no portrait; enroll its photo while `keep_portraits` is on";
                Code::NotFound.because(why)
            })
    }

    /// A run of the collection's or a subject's faces by their place, and how many there are.
    pub async fn numbered_faces(
        &self,
        collection: &Name,
        subject: Option<&Name>,
        skip: usize,
        limit: usize,
    ) -> Result<(Vec<StoredFace>, usize)> {
        let collection = find_collection(&self.store, collection).await?;
        let name = subject.map(|name| &**name);
        let total = match name {
            Some(name) => {
                let subject = self.store.subject(&collection, name).await?;
                subject.map_or(0, |subject| subject.faces as usize)
            }
            None => collection.lifecycle.faces,
        };
        Ok((
            self.store
                .numbered_faces(&collection, name, skip, limit)
                .await?,
            total,
        ))
    }

    /// Makes a subject that has no faces yet.
    pub async fn create(&self, collection: &Target, name: Name) -> Result<()> {
        let create = async move |mut write: Write| {
            if write.db.subject(&name).await?.is_some() {
                let why = format!("there is a subject `{name}` already");
                return Err(Code::SubjectExists.because(why));
            }
            let subject = NamedSubject {
                name: &name,
                metadata: None,
            };
            ensure_subjects(&mut write, &[subject]).await?;
            write.commit().await?;
            Ok(())
        };
        self.writes.run(collection, create).await
    }

    pub async fn change(
        &self,
        collection: &Target,
        name: Name,
        change: SubjectChange,
    ) -> Result<Subject> {
        let apply = async move |mut write: Write| {
            let mut subject = locked_subject(&mut write, &name).await?;
            if let Some(new_name) = change.name.filter(|new_name| *new_name != name) {
                write.db.mark_namesakes(&name).await?;
                subject = renamed(&mut write, subject, &new_name, change.merge).await?;
            }
            if let Some(metadata) = change.metadata {
                subject.metadata = Some(metadata.as_json().to_owned());
            }
            write.db.save_subject(&subject).await?;
            write.commit().await?;
            Ok(subject)
        };
        self.writes.run(collection, apply).await
    }

    /// Returns how many faces went with it.
    pub async fn delete(&self, collection: &Target, name: Name) -> Result<usize> {
        let delete = async move |mut write: Write| {
            let subject = locked_subject(&mut write, &name).await?;
            write.db.mark_namesakes(&name).await?;
            let faces = write.delete_subjects(&[subject.id]).await?;
            write.commit().await?;
            Ok(faces)
        };
        self.writes.run(collection, delete).await
    }

    /// Returns how many there were.
    pub async fn delete_all(&self, collection: &Target) -> Result<usize> {
        let delete = async |mut write: Write| {
            let ids = write.db.all_subject_ids().await?;
            for ids in ids.chunks(SUBJECTS_AT_A_TIME) {
                write.delete_subjects(ids).await?;
            }
            write.commit().await?;
            Ok(ids.len())
        };
        self.writes.run(collection, delete).await
    }

    /// The subject stays, even with no faces left.
    pub async fn delete_face(&self, collection: &Target, name: Name, id: Uuid) -> Result<()> {
        let delete = async move |mut write: Write| {
            let subject = locked_subject(&mut write, &name).await?;
            if write.delete_faces(&[subject.id], Some(&[id])).await? == 0 {
                return Err(no_such_face(id));
            }
            write.commit().await?;
            Ok(())
        };
        self.writes.run(collection, delete).await
    }
}

fn no_such_face(id: Uuid) -> Fault {
    Code::NotFound.because(format!("there is no face {id} here"))
}

fn with_template(collection: &Collection, face: StoredFace) -> Result<(StoredFace, Template)> {
    let imprint = Imprint {
        bits: face.bits.ok_or_else(Fault::overtaken)?,
        fidelity: face.fidelity,
    };
    let template = Template::under(&collection.norm, imprint);
    Ok((face, template))
}

async fn locked_subject(write: &mut Write, name: &Name) -> Result<Subject> {
    write
        .db
        .subject(name)
        .await?
        .ok_or_else(|| Fault::no_subject(name))
}

/// The subject as it is to be saved under its new name.
async fn renamed(
    write: &mut Write,
    subject: Subject,
    name: &Name,
    may_merge: bool,
) -> Result<Subject> {
    match write.db.subject(name).await? {
        None => Ok(Subject {
            name: name.to_string(),
            ..subject
        }),
        Some(target) if may_merge => merged(write, subject, target).await,
        Some(_) => Err(Code::SubjectExists.because(format!(
            "there is a subject `{name}` already; send `\"merge\": true` to join the two"
        ))),
    }
}

/// The target's metadata wins, and so does its copy of a face that both have.
async fn merged(write: &mut Write, source: Subject, target: Subject) -> Result<Subject> {
    let metadata = merged_metadata(source.metadata.as_deref(), target.metadata.as_deref())?;
    let copies = write.db.faces_in_common(source.id, target.id).await?;
    write.delete_faces(&[source.id], Some(&copies)).await?;
    let moved = write.move_faces(source.id, target.id).await?;
    write.delete_subjects(&[source.id]).await?;
    Ok(Subject {
        faces: target.faces + moved as i64,
        metadata,
        ..target
    })
}

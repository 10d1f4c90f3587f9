//! Reading, renaming and deleting subjects and their faces.

use uuid::Uuid;

use super::write::Write;
use super::{Code, Fault, Metadata, Name, Result, Service, Template};
use crate::store::{Collection, Face, Subject};

#[derive(Default)]
pub struct SubjectChange {
    pub name: Option<Name>,
    /// Allows `name` to be that of another subject, which then gets this one's faces.
    pub merge: bool,
    pub metadata: Option<Metadata>,
}

fn no_such_face(id: Uuid) -> Fault {
    Code::NotFound.because(format!("there is no face {id} here"))
}

fn with_template(collection: &Collection, face: Face) -> Result<(Face, Template)> {
    let template = Template::under(&collection.norm, face.bits.ok_or_else(Fault::overtaken)?);
    Ok((face, template))
}

impl Write {
    async fn subject(&mut self, name: &str) -> Result<Subject> {
        self.db
            .subject(name)
            .await?
            .ok_or_else(|| Fault::no_subject(name))
    }

    async fn delete_faces(&mut self, subjects: &[i64], only: Option<Uuid>) -> Result<i64> {
        let recount = self.recount(subjects.to_vec()).await?;
        let deleted = self.db.delete_faces(subjects, only).await?;
        self.settle(recount).await?;
        Ok(deleted)
    }
}

impl Service {
    pub async fn subject(&self, collection: &Name, subject: &Name) -> Result<Subject> {
        self.store
            .subject(self.collection(collection).await?.id, subject)
            .await?
            .ok_or_else(|| Fault::no_subject(subject))
    }

    pub async fn subjects(
        &self,
        collection: &Name,
        after: &str,
        search: &str,
        limit: usize,
    ) -> Result<Vec<Subject>> {
        Ok(self
            .store
            .subjects(
                self.collection(collection).await?.id,
                after,
                search,
                limit as i64,
            )
            .await?)
    }

    pub async fn faces(
        &self,
        collection: &Name,
        subject: &Name,
        after: Uuid,
        limit: usize,
    ) -> Result<Vec<(Face, Template)>> {
        let collection = self.collection(collection).await?;
        let subject = self
            .store
            .subject(collection.id, subject)
            .await?
            .ok_or_else(|| Fault::no_subject(subject))?;
        let faces = self
            .store
            .faces(&collection, subject.id, after, limit as i64)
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
    ) -> Result<(Face, Template)> {
        let collection = self.collection(collection).await?;
        let face = self
            .store
            .face(&collection, id)
            .await?
            .filter(|face| subject.is_none_or(|subject| **subject == face.subject));
        with_template(&collection, face.ok_or_else(|| no_such_face(id))?)
    }

    /// A run of the collection's or a subject's faces by their place, and how many there are in all.
    pub async fn numbered_faces(
        &self,
        collection: &Name,
        subject: Option<&Name>,
        skip: usize,
        limit: usize,
    ) -> Result<(Vec<Face>, usize)> {
        let (collection, subject) = (
            self.collection(collection).await?,
            subject.map(|name| &**name),
        );
        let total = match subject {
            Some(name) => self
                .store
                .subject(collection.id, name)
                .await?
                .map_or(0, |subject| subject.faces),
            None => collection.contents.faces,
        };
        Ok((
            self.store
                .numbered_faces(&collection, subject, skip as i64, limit as i64)
                .await?,
            total as usize,
        ))
    }

    /// Makes a subject that has no faces yet.
    pub async fn create_subject(&self, collection: Name, subject: Name) -> Result<()> {
        self.detached(async move |this| {
            let mut write = this.write(&collection).await?;
            if write.db.subject(&subject).await?.is_some() {
                return Err(Code::SubjectExists
                    .because(format!("there is a subject `{}` already", &*subject)));
            }
            write.db.ensure_subjects(&[(&subject, None)]).await?;
            this.commit(write).await.map(drop)
        })
        .await
    }

    /// Returns how many there were.
    pub async fn delete_all_subjects(&self, collection: Name) -> Result<usize> {
        self.detached(async move |this| {
            let mut write = this.write(&collection).await?;
            let ids = write.db.subject_ids().await?;
            for ids in ids.chunks(2000) {
                write.delete_faces(ids, None).await?;
                write.db.delete_subjects(ids).await?;
            }
            this.commit(write).await.map(|_| ids.len())
        })
        .await
    }

    pub async fn change_subject(
        &self,
        collection: Name,
        subject: Name,
        change: SubjectChange,
    ) -> Result<Subject> {
        self.detached(async move |this| {
            let mut write = this.write(&collection).await?;
            let mut subject = write.subject(&subject).await?;
            if let Some(name) = change.name.filter(|name| **name != subject.name) {
                subject = match write.db.subject(&name).await? {
                    None => Subject { name: name.to_string(), ..subject },
                    Some(target) if change.merge => merge(&mut write, subject, target).await?,
                    Some(_) => {
                        let detail =
                            format!("there is a subject `{}` already; send `\"merge\": true` to join the two", &*name);
                        return Err(Code::SubjectExists.because(detail));
                    }
                };
            }
            subject.metadata = change.metadata.map(|metadata| metadata.0).or(subject.metadata);
            write.db.save_subject(&subject).await?;
            this.commit(write).await?;
            Ok(subject)
        })
        .await
    }

    /// Returns how many faces went with it.
    pub async fn delete_subject(&self, collection: Name, subject: Name) -> Result<i64> {
        self.detached(async move |this| {
            let mut write = this.write(&collection).await?;
            let id = write.subject(&subject).await?.id;
            let faces = write.delete_faces(&[id], None).await?;
            write.db.delete_subjects(&[id]).await?;
            this.commit(write).await?;
            Ok(faces)
        })
        .await
    }

    /// The subject stays, even with no faces left.
    pub async fn delete_face(&self, collection: Name, subject: Name, id: Uuid) -> Result<()> {
        self.detached(async move |this| {
            let mut write = this.write(&collection).await?;
            let subject = write.subject(&subject).await?.id;
            if write.delete_faces(&[subject], Some(id)).await? == 0 {
                return Err(no_such_face(id));
            }
            this.commit(write).await.map(drop)
        })
        .await
    }
}

/// The target keeps its metadata, if it has any.
async fn merge(write: &mut Write, source: Subject, target: Subject) -> Result<Subject> {
    let recount = write.recount(vec![source.id, target.id]).await?;
    write.db.move_faces(source.id, target.id).await?;
    write.settle(recount).await?;
    write.db.delete_subjects(&[source.id]).await?;
    let metadata = target
        .metadata
        .filter(|metadata| metadata.get() != "null")
        .or(source.metadata);
    Ok(Subject {
        faces: source.faces + target.faces,
        metadata,
        ..target
    })
}

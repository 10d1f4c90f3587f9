//! The subjects that a write names: found or made, with the metadata that came along.

use std::collections::HashMap;

use serde_json::value::RawValue;

use super::fault::Result;
use super::metadata::{Metadata, merged_metadata};
use super::write::Write;
use crate::store::KnownSubject;

/// A subject as a caller names it, whether or not it exists.
#[derive(Clone, Copy)]
pub struct NamedSubject<'a> {
    pub name: &'a str,
    /// It is merged into the subject's own.
    pub metadata: Option<&'a Metadata>,
}

/// The id of each subject, in order. Those that are not there yet are made, with the next ids.
pub async fn ensure_subjects(write: &mut Write, named: &[NamedSubject<'_>]) -> Result<Vec<i64>> {
    let names = Vec::from_iter(named.iter().map(|subject| subject.name));
    let mut subjects = write.db.known_subjects(&names).await?;
    let last_known = write.collection().last_subject;

    let mut ids = Vec::with_capacity(named.len());
    let mut new_names = Vec::new();
    let mut with_new_metadata = Vec::new();
    for &NamedSubject { name, metadata } in named {
        let subject = subjects.entry(name.to_owned()).or_insert_with(|| {
            new_names.push(name);
            KnownSubject {
                id: last_known + new_names.len() as i64,
                metadata: None,
            }
        });
        ids.push(subject.id);
        if let Some(metadata) = metadata {
            let own = subject.metadata.as_deref();
            subject.metadata = merged_metadata(own, Some(metadata.as_json()))?;
            with_new_metadata.extend((subject.id <= last_known).then_some(name));
        }
    }

    let metadata_of = |name: &str| subjects[name].metadata.as_deref().map(RawValue::get);
    if !new_names.is_empty() {
        let metadata = Vec::from_iter(new_names.iter().map(|name| metadata_of(name)));
        write.db.insert_subjects(&new_names, &metadata).await?;
        write.collection().lifecycle.add_subjects(new_names.len());
    }
    let changed: HashMap<i64, &str> = with_new_metadata
        .into_iter()
        .filter_map(|name| Some((subjects[name].id, metadata_of(name)?)))
        .collect();
    if !changed.is_empty() {
        write.db.replace_metadata(&changed).await?;
    }
    Ok(ids)
}

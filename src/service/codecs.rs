//! From features or a template to a b-string under a collection's norm.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use super::fault::{Code, Fault, Result};
use super::input::{Descriptor, Template};
use super::models::Models;
use crate::collection::{Coding, Collection, NormTag};
use crate::dfm::cohort::Cohort;
use crate::dfm::encoder::Encoder;
use crate::dfm::imprint::Imprint;
use crate::dfm::norm::Norm;
use crate::model::Model;
use crate::store::{self, Store};

/// The present norm's, and that of the one before or after it.
const CODECS_PER_COLLECTION: usize = 2;

/// All that it takes to make b-strings under one norm.
pub struct Codec {
    pub model: Arc<Model>,
    pub encoder: Arc<Encoder>,
    pub cohort: Option<Cohort>,
    pub norm: NormTag,
}

impl Codec {
    /// `dimensions` is the length of the collection's features, if that is fixed yet.
    pub fn imprint(&self, descriptor: &Descriptor, dimensions: Option<usize>) -> Result<Imprint> {
        match descriptor {
            Descriptor::Template(template) => {
                self.check_template(template)
                    .map_err(|fault| fault.in_field("template"))?;
                Ok(template.imprint)
            }
            Descriptor::Features(description) => {
                check_dimensions(description.features.dimensions(), dimensions)?;
                Ok(description.imprint(&self.encoder))
            }
        }
    }

    fn check_template(&self, template: &Template) -> Result<()> {
        let stale =
            |why: &str| Code::StaleTemplate.because(format!("{why}; encode the face again"));
        if template.norm != self.norm.number {
            return Err(stale(&format!(
                "it was made under norm {}, and the collection is at norm {}",
                template.norm, self.norm.number
            )));
        }
        if template
            .fingerprint
            .as_ref()
            .is_some_and(|theirs| *theirs != self.norm.fingerprint)
        {
            return Err(stale(
                "it was made by another model, encoding or collection's norm",
            ));
        }
        if !self.encoder.encoding.accepts(&template.imprint.bits) {
            let why = "this collection's encoding never sets that number of bits";
            return Err(Code::BadTemplate.because(why));
        }
        Ok(())
    }
}

fn check_dimensions(actual: usize, expected: Option<usize>) -> Result<()> {
    match expected {
        Some(expected) if expected != actual => Err(Code::BadFeatures.because(format!(
            "this collection's faces have {expected} values each, and this one has {actual}"
        ))),
        _ => Ok(()),
    }
}

/// Keeps each collection's latest codecs, so that a call need not read its norm.
pub struct Codecs {
    store: Store,
    pub models: Models,
    /// By the collection's id, the newest first.
    cache: Mutex<HashMap<i64, Vec<Arc<Codec>>>>,
}

impl Codecs {
    pub fn new(store: Store, models: Models) -> Self {
        Self {
            store,
            models,
            cache: Mutex::default(),
        }
    }

    /// For the collection's present norm.
    pub async fn of(&self, collection: &Collection) -> Result<Arc<Codec>> {
        let load = self.store.norm(collection.id, &collection.norm);
        self.under(collection.id, &collection.coding(), load).await
    }

    /// `load` is only run if the codec is not at hand.
    pub async fn under(
        &self,
        collection: i64,
        coding: &Coding,
        load: impl Future<Output = store::Result<Option<Norm>>>,
    ) -> Result<Arc<Codec>> {
        let tag = &coding.norm;
        if let Some(codec) = self.cached(collection, tag) {
            return Ok(codec);
        }
        let model = self.models.required(coding.engine, &coding.model)?;
        let norm = load.await?.ok_or_else(Fault::overtaken)?;

        let mut cache = self.cache.lock();
        // All new collections have the same norm, whose cohort is then encoded only once.
        let shared = cache
            .values()
            .flatten()
            .find(|codec| codec.norm == *tag)
            .cloned();
        let codec = shared.unwrap_or_else(|| {
            let encoder = Arc::new(model.encoder(coding.encoding, norm));
            Arc::new(Codec {
                cohort: model.cohort(&encoder),
                model,
                encoder,
                norm: tag.clone(),
            })
        });
        let own = cache.entry(collection).or_default();
        own.retain(|known| known.norm != *tag);
        own.insert(0, codec.clone());
        own.truncate(CODECS_PER_COLLECTION);
        Ok(codec)
    }

    fn cached(&self, collection: i64, tag: &NormTag) -> Option<Arc<Codec>> {
        let cache = self.cache.lock();
        cache
            .get(&collection)?
            .iter()
            .find(|codec| codec.norm == *tag)
            .cloned()
    }

    pub fn forget_all_but(&self, collections: &HashSet<i64>) {
        self.cache.lock().retain(|id, _| collections.contains(id));
    }
}

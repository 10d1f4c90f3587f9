//! From features or a template to a b-string under a collection's norm.

use std::sync::Arc;

use super::input::Signature;
use super::{Code, Fault, Result, Service, Template, locked};
use crate::dfm::bstring::BString;
use crate::dfm::encoding::Encoder;
use crate::dfm::norm::Norm;
use crate::model::Model;
use crate::store::{Collection, NormTag};

/// All that it takes to make b-strings under one norm.
pub struct Codec {
    pub model: Arc<Model>,
    pub encoder: Encoder,
    pub norm: NormTag,
}

impl Codec {
    /// `dimensions` is the length of the collection's features, if that is fixed yet.
    pub fn bits(&self, signature: &Signature, dimensions: Option<usize>) -> Result<BString> {
        match signature {
            Signature::Template(template) => self.checked(template),
            Signature::Features(features) => match dimensions {
                Some(length) if length != features.0.len() => {
                    Err(Code::BadFeatures.because(format!(
                        "this collection's faces have {length} values each, and this one has {}",
                        features.0.len()
                    )))
                }
                _ => Ok(self.encoder.encode(features)),
            },
        }
    }

    fn checked(&self, template: &Template) -> Result<BString> {
        let stale = |why: String| {
            Code::StaleTemplate
                .because(format!("{why}; encode the face again"))
                .in_field("template")
        };
        if template.norm != self.norm.number {
            return Err(stale(format!(
                "it was made under norm {}, and the collection is at norm {}",
                template.norm, self.norm.number
            )));
        }
        if template
            .fingerprint
            .as_ref()
            .is_some_and(|fingerprint| *fingerprint != self.norm.fingerprint)
        {
            return Err(stale(
                "it was made by another model, encoding or collection's norm".into(),
            ));
        }
        if !self.encoder.encoding.could_give(&template.bits) {
            return Err(Code::BadTemplate
                .because("this collection's encoding never sets that number of bits")
                .in_field("template"));
        }
        Ok(template.bits)
    }
}

impl Service {
    /// The model that made this collection's faces. No other may touch them.
    pub(super) fn model_of(&self, collection: &Collection) -> Result<Arc<Model>> {
        let model = self.model(collection.settings.engine)?;
        if model.id != collection.model {
            let detail = format!(
                "this collection was made with the model {}, and this replica has {}",
                collection.model, model.id
            );
            return Err(Code::EngineUnavailable.because(detail));
        }
        Ok(model)
    }

    pub(super) async fn codec(&self, collection: &Collection) -> Result<Arc<Codec>> {
        self.codec_under(
            collection,
            &collection.norm,
            self.store.norm(collection.id, &collection.norm),
        )
        .await
    }

    /// `load` is only run if the codec is not at hand.
    pub(super) async fn codec_under(
        &self,
        collection: &Collection,
        tag: &NormTag,
        load: impl Future<Output = crate::store::Result<Option<Norm>>>,
    ) -> Result<Arc<Codec>> {
        let mirror = self.mirror(&collection.name);
        if let Some(codec) = locked(&mirror.codecs)
            .iter()
            .find(|codec| codec.norm == *tag)
        {
            return Ok(codec.clone());
        }
        let model = self.model_of(collection)?;
        let norm = load.await?.ok_or_else(Fault::overtaken)?;
        let codec = Arc::new(Codec {
            encoder: model.encoder(collection.settings.encoding, norm),
            model,
            norm: tag.clone(),
        });
        let mut codecs = locked(&mirror.codecs);
        codecs.insert(0, codec.clone());
        codecs.truncate(2);
        Ok(codec)
    }
}

//! The registry, with the faults that a missing model means to a caller.

use std::sync::Arc;

use super::fault::{Code, Fault, Result};
use crate::collection::Collection;
use crate::model::{EngineKind, Model, Registry};

/// For those who have `gabor` without having chosen it.
pub const GABOR_NOTICE: &str = "It needs photos from the front, and misses most people in everyday \
    photos. For the far more accurate `neural`, run `likeness models pull` and restart. Do that \
    before you enroll, or set `keep_portraits` so that the collection can move to it later.";

#[derive(Clone)]
pub struct Models(Arc<Registry>);

impl Models {
    pub fn new(registry: Registry) -> Self {
        Self(Arc::new(registry))
    }

    pub fn best_engine(&self) -> EngineKind {
        self.0.best_engine()
    }

    /// The model for a collection that starts afresh.
    pub fn latest(&self, engine: EngineKind) -> Result<Arc<Model>> {
        self.0.latest(engine).ok_or_else(|| match engine {
            EngineKind::Own(name) => {
                let engines = Vec::from_iter(self.0.engines().iter().map(ToString::to_string));
                let why = format!("there is no engine `{name}`, only {}", engines.join(", "));
                Code::BadRequest.because(why).in_field("engine")
            }
            _ => lacks_neural(),
        })
    }

    pub fn successor(&self, model: &Arc<Model>) -> Arc<Model> {
        self.0.successor(model)
    }

    pub fn get(&self, id: &str) -> Option<Arc<Model>> {
        self.0.get(id)
    }

    /// The model that made this collection's faces. No other may touch them.
    pub fn of(&self, collection: &Collection) -> Result<Arc<Model>> {
        self.required(collection.settings.engine, &collection.model)
    }

    pub fn required(&self, engine: EngineKind, id: &str) -> Result<Arc<Model>> {
        self.get(id).ok_or_else(|| match self.0.latest(engine) {
            None if engine == EngineKind::Neural => lacks_neural(),
            latest => Code::EngineUnavailable.because(format!(
                "a collection needs the model {id}, and this replica has {}",
                latest
                    .as_ref()
                    .map_or("no manifest for its engine", |model| &model.id)
            )),
        })
    }

    /// Whether the model with this id made features that `model` can take.
    pub fn shares_features(&self, id: &str, model: &Model) -> bool {
        self.get(id)
            .is_some_and(|maker| maker.features_version == model.features_version)
    }
}

fn lacks_neural() -> Fault {
    Code::EngineUnavailable.because(
        "this replica lacks the `neural` engine's models; run `likeness models pull` or pass \
         `--models DIR`, then restart it",
    )
}

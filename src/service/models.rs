//! The registry, with the faults that a missing model means to a caller.

use std::sync::Arc;

use super::fault::{Code, Result};
use crate::collection::Collection;
use crate::model::{EngineKind, Model, Registry};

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
        self.0.latest(engine).ok_or_else(|| {
            Code::EngineUnavailable.because(
                "this replica lacks the `neural` engine's models; run `likeness models pull` or \
                 pass `--models DIR`, then restart it",
            )
        })
    }

    pub fn get(&self, id: &str) -> Option<Arc<Model>> {
        self.0.get(id)
    }

    /// The model that made this collection's faces. No other may touch them.
    pub fn of(&self, collection: &Collection) -> Result<Arc<Model>> {
        if let Some(model) = self.get(&collection.model) {
            return Ok(model);
        }
        let latest = self.latest(collection.settings.engine)?;
        Err(Code::EngineUnavailable.because(format!(
            "a collection was made with the model {}, and this replica has {}",
            collection.model, latest.id
        )))
    }

    /// Whether the model with this id made features that `model` can take.
    pub fn shares_features(&self, id: &str, model: &Model) -> bool {
        self.get(id)
            .is_some_and(|maker| maker.features_version == model.features_version)
    }
}

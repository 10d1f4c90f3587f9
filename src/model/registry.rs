//! The models that this process has.

use std::sync::Arc;

use super::engine_kind::EngineKind;
use super::file::{format_1_gabor_model, gabor_model};
use super::parts::Model;

/// Holds any number of models for each engine, the oldest first.
#[derive(Clone)]
pub struct Registry {
    models: Vec<Arc<Model>>,
}

impl Registry {
    /// With the models that need no other files.
    pub fn built_in() -> Self {
        Self {
            models: vec![
                Arc::new(format_1_gabor_model()),
                gabor_model(),
                Arc::new(Model::external()),
            ],
        }
    }

    /// It becomes its engine's latest.
    pub fn add(&mut self, model: Model) {
        self.models.push(Arc::new(model));
    }

    pub fn get(&self, id: &str) -> Option<Arc<Model>> {
        self.models.iter().rfind(|model| model.id == id).cloned()
    }

    /// The model that a new collection of this engine gets.
    pub fn latest(&self, kind: EngineKind) -> Option<Arc<Model>> {
        self.models
            .iter()
            .rfind(|model| model.kind == kind)
            .cloned()
    }

    /// The latest model that can take this one's features, which may be itself.
    pub fn successor(&self, model: &Arc<Model>) -> Arc<Model> {
        let shares_features = |later: &&Arc<Model>| {
            later.kind == model.kind && later.features_version == model.features_version
        };
        self.models
            .iter()
            .rfind(shares_features)
            .unwrap_or(model)
            .clone()
    }

    pub fn engines(&self) -> Vec<EngineKind> {
        let mut engines = Vec::from_iter(self.models.iter().map(|model| model.kind));
        engines.dedup();
        engines
    }

    /// The engine of new collections.
    pub fn best_engine(&self) -> EngineKind {
        self.latest(EngineKind::Neural)
            .map_or(EngineKind::Gabor, |model| model.kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_model_serves_new_collections_and_the_earlier_one_its_own() {
        let mut registry = Registry::built_in();
        registry.add(Model {
            id: "external-2".into(),
            ..Model::external()
        });
        assert_eq!(
            registry.latest(EngineKind::External).unwrap().id,
            "external-2"
        );
        assert_eq!(registry.get("external-1").unwrap().id, "external-1");
        assert!(registry.get("external-3").is_none());
    }
}

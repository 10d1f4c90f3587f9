//! The service's parts, and what each is given.

use std::sync::Arc;

use super::codecs::Codecs;
use super::collections::Collections;
use super::courts::Courts;
use super::directories::Directories;
use super::duplicates::Duplicates;
use super::enroll::Enroller;
use super::extract::Extractor;
use super::fault::Result;
use super::galleries::Galleries;
use super::keys::Keys;
use super::maintenance::Maintenance;
use super::matching::Matcher;
use super::models::Models;
use super::mover::Mover;
use super::pool::Pool;
use super::regional::RegionalVoting;
use super::search::Searcher;
use super::subjects::Subjects;
use super::transfer::Transfers;
use super::writes::Writes;
use crate::gallery::Kernel;
use crate::model::Registry;
use crate::store::Store;

pub struct ServiceOptions {
    pub workers: usize,
    pub queue: usize,
    pub kernel: Kernel,
    /// Valid beside the keys in the database.
    pub admin_key: String,
}

pub struct Service {
    pub keys: Keys,
    pub collections: Collections,
    pub subjects: Subjects,
    pub enroller: Enroller,
    pub matcher: Matcher,
    pub duplicates: Duplicates,
    pub regional: RegionalVoting,
    pub transfers: Transfers,
    pub maintenance: Maintenance,
    /// Also for the layer above, which has large requests to parse.
    pub pool: Arc<Pool>,
}

impl Service {
    /// Makes the `default` collection if need be. Galleries are loaded by [`Maintenance::run`].
    pub async fn start(store: Store, registry: Registry, options: ServiceOptions) -> Result<Self> {
        let pool = Arc::new(Pool::new(options.workers, options.queue));
        let models = Models::new(registry);
        let extractor = Extractor {
            pool: pool.clone(),
            models: models.clone(),
        };
        let codecs = Arc::new(Codecs::new(store.clone(), models.clone()));
        let galleries = Arc::new(Galleries::new(store.clone()));
        let directories = Arc::new(Directories::new(store.clone(), pool.clone()));
        let searcher = Searcher {
            store: store.clone(),
            pool: pool.clone(),
            kernel: options.kernel,
        };
        let writes = Arc::new(Writes::new(store.clone(), codecs.clone()));

        let mover = Mover {
            store: store.clone(),
            extractor: extractor.clone(),
            writes: writes.clone(),
        };

        let service = Self {
            keys: Keys::new(store.clone(), &options.admin_key),
            collections: Collections {
                store: store.clone(),
                pool: pool.clone(),
                codecs: codecs.clone(),
                writes: writes.clone(),
            },
            subjects: Subjects {
                store: store.clone(),
                directories: directories.clone(),
                writes: writes.clone(),
            },
            enroller: Enroller {
                store: store.clone(),
                extractor: extractor.clone(),
                galleries: galleries.clone(),
                searcher: searcher.clone(),
                writes: writes.clone(),
            },
            matcher: Matcher {
                store: store.clone(),
                extractor: extractor.clone(),
                codecs: codecs.clone(),
                courts: Courts::new(store.clone(), codecs.clone(), galleries.clone()),
                searcher: searcher.clone(),
            },
            duplicates: Duplicates {
                store: store.clone(),
                codecs: codecs.clone(),
                galleries: galleries.clone(),
                searcher,
            },
            regional: RegionalVoting {
                store: store.clone(),
                extractor: extractor.clone(),
                writes: writes.clone(),
            },
            transfers: Transfers::new(store.clone(), extractor, writes.clone()),
            maintenance: Maintenance::new(store, codecs, galleries, directories, writes, mover),
            pool,
        };
        service.collections.ensure_default().await?;
        service.maintenance.calibrate_outdated().await;
        Ok(service)
    }
}

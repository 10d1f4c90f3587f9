//! A semaphore for each key, so that those who wait under one key hold up no other.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub struct Shares<Key> {
    permits_each: usize,
    /// For as long as anyone holds or awaits a permit.
    semaphores: Mutex<HashMap<Key, Weak<Semaphore>>>,
}

impl<Key: Eq + Hash> Shares<Key> {
    pub fn new(permits_each: usize) -> Self {
        Self {
            permits_each,
            semaphores: Mutex::default(),
        }
    }

    pub async fn take(&self, key: Key) -> OwnedSemaphorePermit {
        permit_of(self.semaphore_of(key)).await
    }

    fn semaphore_of(&self, key: Key) -> Arc<Semaphore> {
        let mut semaphores = self.semaphores.lock();
        if let Some(semaphore) = semaphores.get(&key).and_then(Weak::upgrade) {
            return semaphore;
        }
        semaphores.retain(|_, semaphore| semaphore.strong_count() > 0);
        let semaphore = Arc::new(Semaphore::new(self.permits_each));
        semaphores.insert(key, Arc::downgrade(&semaphore));
        semaphore
    }
}

pub async fn permit_of(semaphore: Arc<Semaphore>) -> OwnedSemaphorePermit {
    let permit = semaphore.acquire_owned().await;
    permit.expect("no semaphore is ever closed")
}

//! A semaphore for each key, so that those who wait under one key hold up no other.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub struct Shares<Key> {
    permits_each: usize,
    semaphores: WhileInUse<Key, Semaphore>,
}

impl<Key: Eq + Hash> Shares<Key> {
    pub fn new(permits_each: usize) -> Self {
        Self {
            permits_each,
            semaphores: WhileInUse::default(),
        }
    }

    pub async fn take(&self, key: Key) -> OwnedSemaphorePermit {
        let new = || Semaphore::new(self.permits_each);
        permit_of(self.semaphores.get_or_make(key, new)).await
    }
}

/// A value for each key, which lasts for as long as anyone holds it.
pub struct WhileInUse<Key, Value>(Mutex<HashMap<Key, Weak<Value>>>);

impl<Key, Value> Default for WhileInUse<Key, Value> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Key: Eq + Hash, Value> WhileInUse<Key, Value> {
    pub fn get_or_make(&self, key: Key, make: impl FnOnce() -> Value) -> Arc<Value> {
        let mut values = self.0.lock();
        if let Some(value) = values.get(&key).and_then(Weak::upgrade) {
            return value;
        }
        values.retain(|_, value| value.strong_count() > 0);
        let value = Arc::new(make());
        values.insert(key, Arc::downgrade(&value));
        value
    }
}

pub async fn permit_of(semaphore: Arc<Semaphore>) -> OwnedSemaphorePermit {
    let permit = semaphore.acquire_owned().await;
    permit.expect("no semaphore is ever closed")
}

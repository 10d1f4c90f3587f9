//! Who may do what.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use futures_util::TryFutureExt;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use uuid::Uuid;

use super::fault::{Code, Fault, Result};
use super::names::Name;
use super::shared_reads::SharedReads;
use crate::store::{Key, Role, Store};

/// What a key allows.
#[derive(Clone, Debug)]
pub struct Grant {
    pub role: Role,
    pub collection: Option<String>,
    /// `None` for the admin key of the settings.
    pub key: Option<Uuid>,
}

impl Grant {
    /// `collection` is `None` for calls that concern the whole service.
    pub fn allows(&self, role: Role, collection: Option<&str>) -> Result<()> {
        if let Some(own) = &self.collection
            && Some(own.as_str()) != collection
        {
            let why = format!("this key is only for the collection `{own}`");
            return Err(Code::Forbidden.because(why));
        }
        if self.role < role {
            let why = format!("this call needs a key with the role `{role}`");
            return Err(Code::Forbidden.because(why));
        }
        Ok(())
    }
}

pub fn new_secret() -> String {
    format!(
        "lk_{}",
        BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
    )
}

/// Secrets are long and random, so a fast hash is enough.
fn hash(secret: &str) -> [u8; 32] {
    Sha256::digest(secret).into()
}

/// The key, and its secret, which is never known again.
pub async fn create_key(
    store: &Store,
    role: Role,
    collection: Option<&Name>,
    label: Option<&Name>,
) -> Result<(Key, String)> {
    let secret = new_secret();
    let collection = collection.map(|name| &**name);
    let label = label.map(|label| &**label);
    match store
        .create_key(&hash(&secret), role, collection, label)
        .await?
    {
        Some(key) => Ok((key, secret)),
        None => Err(Fault::no_collection(collection.unwrap_or_default())),
    }
}

pub async fn confirm_key(store: &Store, key: Option<Uuid>) -> Result<()> {
    match key {
        Some(key) if !store.has_key(key).await? => Err(Fault::unknown_key()),
        _ => Ok(()),
    }
}

pub struct Keys {
    store: Store,
    admin_hash: [u8; 32],
    by_hash: SharedReads<[u8; 32], Option<Key>>,
}

impl Keys {
    pub(super) fn new(store: Store, admin_key: &str) -> Self {
        Self {
            store,
            admin_hash: hash(admin_key),
            by_hash: SharedReads::default(),
        }
    }

    /// Asks the database every time, so that a revoked key stops at once on every replica.
    pub async fn authenticate(&self, secret: &str) -> Result<Grant> {
        let hash = hash(secret);
        if hash.ct_eq(&self.admin_hash).into() {
            return Ok(Grant {
                role: Role::Admin,
                collection: None,
                key: None,
            });
        }
        let read = |_| self.store.key(&hash).err_into();
        match self.by_hash.ask(hash, (), read).await? {
            Some(key) => Ok(Grant {
                role: key.role,
                collection: key.collection,
                key: Some(key.id),
            }),
            None => Err(Fault::unknown_key()),
        }
    }

    /// For a call that has taken long since it was authenticated.
    pub async fn confirm(&self, grant: &Grant) -> Result<()> {
        confirm_key(&self.store, grant.key).await
    }

    pub async fn create(
        &self,
        role: Role,
        collection: Option<&Name>,
        label: Option<&Name>,
    ) -> Result<(Key, String)> {
        create_key(&self.store, role, collection, label).await
    }

    /// Oldest first.
    pub async fn list(&self, after: Uuid, limit: usize) -> Result<Vec<Key>> {
        Ok(self.store.keys(after, limit).await?)
    }

    pub async fn revoke(&self, id: Uuid) -> Result<()> {
        if self.store.revoke_key(id).await? {
            Ok(())
        } else {
            Err(Code::NotFound.because(format!("there is no key {id}")))
        }
    }
}

//! Who may do what.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use uuid::Uuid;

use super::{Code, Fault, Name, Result, Service, promptly};
use crate::store::{Key, Role, Store};

/// What a key allows.
#[derive(Clone, Debug)]
pub struct Grant {
    pub role: Role,
    pub collection: Option<String>,
}

impl Grant {
    /// `collection` is `None` for calls that concern the whole service.
    pub fn allows(&self, role: Role, collection: Option<&str>) -> Result<()> {
        match &self.collection {
            Some(own) if Some(own.as_str()) != collection => {
                Err(Code::Forbidden.because(format!("this key is only for the collection `{own}`")))
            }
            _ if self.role < role => {
                Err(Code::Forbidden
                    .because(format!("this call needs a key with the role `{role}`")))
            }
            _ => Ok(()),
        }
    }
}

pub fn new_secret() -> String {
    format!(
        "lk_{}",
        BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
    )
}

/// Secrets are long and random, so a fast hash is enough.
pub(super) fn hash(secret: &str) -> [u8; 32] {
    Sha256::digest(secret).into()
}

/// The key, and its secret, which is never known again.
pub async fn create_key(
    store: &Store,
    role: Role,
    collection: Option<&Name>,
    label: Option<&Name>,
) -> Result<(Key, String)> {
    let (secret, collection) = (new_secret(), collection.map(|name| &**name));
    let key = store
        .create_key(
            &hash(&secret),
            role,
            collection,
            label.map(|label| &**label),
        )
        .await?;
    Ok((
        key.ok_or_else(|| Fault::no_collection(collection.unwrap_or_default()))?,
        secret,
    ))
}

impl Service {
    /// Asks the database every time, so that a revoked key stops at once on every replica.
    pub async fn authenticate(&self, secret: &str) -> Result<Grant> {
        let hash = hash(secret);
        if hash.ct_eq(&self.admin_hash).into() {
            return Ok(Grant {
                role: Role::Admin,
                collection: None,
            });
        }
        let key = promptly(self.store.key(&hash))
            .await?
            .ok_or_else(|| Code::Unauthorized.because("this key is unknown or revoked"))?;
        Ok(Grant {
            role: key.role,
            collection: key.collection,
        })
    }

    pub async fn create_key(
        &self,
        role: Role,
        collection: Option<&Name>,
        label: Option<&Name>,
    ) -> Result<(Key, String)> {
        create_key(&self.store, role, collection, label).await
    }

    pub async fn keys(&self) -> Result<Vec<Key>> {
        Ok(self.store.keys().await?)
    }

    pub async fn revoke_key(&self, id: Uuid) -> Result<()> {
        self.store
            .revoke_key(id)
            .await?
            .then_some(())
            .ok_or_else(|| Code::NotFound.because(format!("there is no key {id}")))
    }
}

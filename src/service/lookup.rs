//! The first query of a call.

use super::fault::{Fault, Result};
use crate::collection::Collection;
use crate::store::Store;

pub async fn find_collection(store: &Store, name: &str) -> Result<Collection> {
    let collection = store.collection(name).await?;
    collection.ok_or_else(|| Fault::no_collection(name))
}

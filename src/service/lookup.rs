//! The first query of a call.

use std::time::Duration;

use super::fault::{Code, Fault, Result};
use crate::collection::Collection;
use crate::store::{self, Store};

const LONGEST_FIRST_QUERY: Duration = Duration::from_secs(10);

/// Reports a database that hangs like one that is gone.
pub async fn promptly<T>(query: impl Future<Output = store::Result<T>>) -> Result<T> {
    match tokio::time::timeout(LONGEST_FIRST_QUERY, query).await {
        Ok(answer) => Ok(answer?),
        Err(_) => Err(Code::Unavailable.because("the database does not answer; try again shortly")),
    }
}

pub async fn find_collection(store: &Store, name: &str) -> Result<Collection> {
    promptly(store.collection(name))
        .await?
        .ok_or_else(|| Fault::no_collection(name))
}

//! Starting writes: each waits for its turn, and ends the same way whether or not its caller waits.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use super::codecs::Codecs;
use super::fault::{Code, Fault, Result};
use super::names::Name;
use super::target::Target;
use super::write::{Write, WriteContext};
use crate::collection::Settings;
use crate::shares::Shares;
use crate::store::Store;

const LONGEST_WAIT_FOR_TURN: Duration = Duration::from_secs(60);

/// What a write does if its collection is not there.
#[derive(Clone, Copy, PartialEq)]
pub enum IfMissing {
    Refuse,
    Create,
}

pub struct Writes {
    context: Arc<WriteContext>,
    /// A collection's writers queue here rather than on the row lock, where each would hold a
    /// connection.
    turns: Shares<Name>,
    under_way: TaskTracker,
}

impl Writes {
    pub fn new(store: Store, codecs: Arc<Codecs>) -> Self {
        Self {
            context: Arc::new(WriteContext {
                store,
                codecs,
                renorm_under_way: Notify::new(),
            }),
            turns: Shares::new(1),
            under_way: TaskTracker::new(),
        }
    }

    /// Locks the collection and hands it to `change`, which commits it or drops it.
    pub async fn run<T, F>(
        self: &Arc<Self>,
        collection: &Target,
        change: impl FnOnce(Write) -> F + Send + 'static,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send,
        T: Send + 'static,
    {
        self.run_or(IfMissing::Refuse, collection, change).await
    }

    pub async fn run_or<T, F>(
        self: &Arc<Self>,
        if_missing: IfMissing,
        collection: &Target,
        change: impl FnOnce(Write) -> F + Send + 'static,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send,
        T: Send + 'static,
    {
        let writes = self.clone();
        let collection = collection.clone();
        let task = async move { change(writes.lock(&collection, if_missing).await?).await };
        self.under_way.spawn(task.in_current_span()).await?
    }

    async fn lock(&self, collection: &Target, if_missing: IfMissing) -> Result<Write> {
        let turn = self.turns.take(Name::clone(collection));
        let turn = tokio::time::timeout(LONGEST_WAIT_FOR_TURN, turn)
            .await
            .map_err(|_| {
                Code::Overloaded
                    .because("other writes are holding this collection; try again shortly")
            })?;
        let defaults = Settings::defaults(self.context.codecs.models.best_engine());
        let settings_if_new = (if_missing == IfMissing::Create).then_some(defaults);
        let db = self
            .context
            .store
            .write(collection, settings_if_new)
            .await?;
        let mut db = db.ok_or_else(|| Fault::no_collection(collection))?;
        if let Some(key) = collection.key
            && !db.has_key(key).await?
        {
            return Err(Fault::unknown_key());
        }
        if !collection.is(db.collection.id) {
            return Err(Fault::collection_deleted());
        }
        Ok(Write::new(db, self.context.clone(), turn))
    }

    /// Ends once a write has left a renorm unfinished.
    pub async fn renorm_under_way(&self) {
        self.context.renorm_under_way.notified().await;
    }

    /// Waits for the writes that are under way.
    pub async fn finish(&self) {
        self.under_way.close();
        self.under_way.wait().await;
    }
}

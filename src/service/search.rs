//! Scans. Probes that are waiting for a worker share the next pass, and a lone one gets the idle
//! cores.

use std::sync::Arc;

use tokio::sync::oneshot;

use super::fault::{Fault, Result};
use super::galleries::{View, WaitingSearch};
use super::pool::{Lane, Pool, run_at_once};
use crate::collection::{Collection, Index};
use crate::gallery::{Gallery, Kernel, Neighbour, Probe, Search};
use crate::store::{Store, Writer};

/// Comparisons that take less time than handing them to a worker.
const INLINE_COMPARISONS: usize = 8192;
/// Comparisons that repay starting another thread.
const COMPARISONS_PER_THREAD: usize = 65_536;

#[derive(Clone)]
pub struct Searcher {
    pub store: Store,
    pub pool: Arc<Pool>,
    pub kernel: Kernel,
}

impl Searcher {
    /// For each probe its nearest subjects, nearest first.
    pub async fn nearest(
        &self,
        view: &Arc<View>,
        probes: Vec<Probe>,
    ) -> Result<Vec<Vec<Neighbour>>> {
        if view.collection.settings.index == Index::Postgres {
            let mut found = Vec::new();
            for probe in &probes {
                found.push(self.store.nearest(&view.collection, probe).await?);
            }
            return Ok(found);
        }
        if probes.len() * view.gallery.faces() <= INLINE_COMPARISONS {
            return Ok(self.scan(&view.collection, &view.gallery, &probes));
        }
        self.scan_with_others(view.clone(), probes).await
    }

    /// For a write, which searches through its own connection and waits for no worker.
    pub async fn nearest_under_lock(
        &self,
        writer: &mut Writer,
        view: &Arc<View>,
        probe: Probe,
    ) -> Result<Vec<Neighbour>> {
        if view.collection.settings.index == Index::Postgres {
            return Ok(writer.nearest(&probe).await?);
        }
        let searcher = self.clone();
        let view = view.clone();
        run_at_once(move || {
            searcher
                .scan(&view.collection, &view.gallery, &[probe])
                .concat()
        })
        .await
    }

    async fn scan_with_others(
        &self,
        view: Arc<View>,
        probes: Vec<Probe>,
    ) -> Result<Vec<Vec<Neighbour>>> {
        let (reply, mut answer) = oneshot::channel();
        view.waiting.lock().push(WaitingSearch { probes, reply });
        let lane = Lane::single(&view.collection.name);
        let searcher = self.clone();
        let serving = self
            .pool
            .admit_and_run(lane, move || searcher.serve_waiting(&view));
        tokio::select! {
            biased;
            // Another call's job may get to these probes first.
            found = &mut answer => return found.map_err(Fault::internal),
            served = serving => served?,
        }
        answer.await.map_err(Fault::internal)
    }

    fn serve_waiting(&self, view: &View) {
        let mut searches = std::mem::take(&mut *view.waiting.lock());
        searches.retain(|search| !search.reply.is_closed());
        let probes: Vec<Probe> = searches
            .iter()
            .flat_map(|search| &search.probes)
            .copied()
            .collect();
        let mut found = self
            .scan(&view.collection, &view.gallery, &probes)
            .into_iter();
        for search in searches {
            let own = found.by_ref().take(search.probes.len()).collect();
            // Fails only if the caller has left since.
            let _ = search.reply.send(own);
        }
    }

    /// Blocks, so a large one is called from a job of the pool.
    pub fn scan(
        &self,
        collection: &Collection,
        gallery: &Gallery,
        probes: &[Probe],
    ) -> Vec<Vec<Neighbour>> {
        let useful_threads = probes.len() * gallery.faces() / COMPARISONS_PER_THREAD;
        let helpers = self.pool.borrow_idle(useful_threads.saturating_sub(1));
        let search = Search {
            kernel: self.kernel,
            threads: 1 + helpers.as_ref().map_or(0, |helpers| helpers.num_permits()),
            is_rotated: collection.settings.encoding.is_rotated(),
        };
        search.nearest(gallery, probes)
    }
}

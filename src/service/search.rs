//! Scans. Probes that are waiting for a worker share the next pass, and a lone one gets the idle cores.

use std::sync::{Arc, Mutex};

use tokio::sync::oneshot;

use super::replica::View;
use super::{Fault, Result, Service, locked};
use crate::gallery::{Candidate, Gallery, Probe, Search};
use crate::store::{Collection, Index};

/// Comparisons that take less time than handing them to a worker.
const INLINE_COMPARISONS: usize = 8192;
/// Comparisons that repay starting another thread.
const COMPARISONS_PER_THREAD: usize = 65_536;

type Found = Vec<Vec<Candidate>>;

#[derive(Default)]
pub struct Waiting(Mutex<Vec<(Vec<Probe>, oneshot::Sender<Found>)>>);

impl Service {
    /// For each probe, the ids of the nearest subjects.
    pub(super) async fn nearest(
        &self,
        view: &Arc<View>,
        probes: Vec<Probe>,
    ) -> Result<Vec<Vec<i64>>> {
        if view.collection.settings.index == Index::Postgres {
            let mut found = Vec::new();
            for probe in probes {
                found.push(
                    self.store
                        .nearest(&view.collection, probe.bits, probe.limit)
                        .await?,
                );
            }
            return Ok(found);
        }
        let found = match probes.len() * view.gallery.faces() <= INLINE_COMPARISONS {
            true => self.scan(&view.collection, &view.gallery, &probes),
            false => self.scan_with_others(view.clone(), probes).await?,
        };
        Ok(found
            .iter()
            .map(|candidates| {
                candidates
                    .iter()
                    .map(|candidate| candidate.subject)
                    .collect()
            })
            .collect())
    }

    async fn scan_with_others(&self, view: Arc<View>, probes: Vec<Probe>) -> Result<Found> {
        let (this, (reply, mut answer)) = (self.clone(), oneshot::channel());
        locked(&view.waiting.0).push((probes, reply));
        tokio::select! {
            biased;
            found = &mut answer => return found.map_err(Fault::internal),
            served = self.pool.run(move || this.serve_waiting(&view)) => served?,
        }
        answer.await.map_err(Fault::internal)
    }

    fn serve_waiting(&self, view: &View) {
        let mut waiting = std::mem::take(&mut *locked(&view.waiting.0));
        waiting.retain(|(_, reply)| !reply.is_closed());
        let probes: Vec<Probe> = waiting
            .iter()
            .flat_map(|(probes, _)| probes)
            .copied()
            .collect();
        let mut found = self
            .scan(&view.collection, &view.gallery, &probes)
            .into_iter();
        for (probes, reply) in waiting {
            // Fails only if the caller has left since.
            let _ = reply.send(found.by_ref().take(probes.len()).collect());
        }
    }

    pub(super) fn scan(
        &self,
        collection: &Collection,
        gallery: &Gallery,
        probes: &[Probe],
    ) -> Found {
        let useful = probes.len() * gallery.faces() / COMPARISONS_PER_THREAD;
        let helpers = self.pool.borrow_idle(useful.saturating_sub(1));
        let threads = 1 + helpers.as_ref().map_or(0, |helpers| helpers.num_permits());
        gallery.nearest(
            probes,
            Search {
                kernel: self.kernel,
                threads,
                sampled: collection.settings.encoding.is_rotated(),
            },
        )
    }
}

//! Calls that want the same of the database share a query. It starts after all of them have asked,
//! so each sees every write that was acknowledged before it.

use std::hash::Hash;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::fault::Result;
use crate::shares::WhileInUse;

/// A query that is slow, or whose connection has gone silent, holds up the next for no longer.
const LONGEST_WAIT_FOR_TURN: Duration = Duration::from_millis(20);

/// Those who ask about one `Topic` get one `Answer`, which covers the `Detail` of each.
pub struct SharedReads<Topic, Answer, Detail = ()>(WhileInUse<Topic, Askers<Answer, Detail>>);

struct Askers<Answer, Detail> {
    waiting: Mutex<Vec<(Detail, oneshot::Sender<Result<Answer>>)>>,
    /// Held by the one who reads.
    turn: tokio::sync::Mutex<()>,
}

impl<Topic, Answer, Detail> Default for SharedReads<Topic, Answer, Detail> {
    fn default() -> Self {
        Self(WhileInUse::default())
    }
}

impl<Topic: Eq + Hash, Answer: Clone, Detail: Clone> SharedReads<Topic, Answer, Detail> {
    pub async fn ask<Reading: Future<Output = Result<Answer>>>(
        &self,
        topic: Topic,
        detail: Detail,
        read: impl Fn(Vec<Detail>) -> Reading,
    ) -> Result<Answer> {
        let askers = self.0.get_or_make(topic, || Askers {
            waiting: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
        });
        // Again only if the one who read for this call has hung up.
        loop {
            let (reply, mut answer) = oneshot::channel();
            askers.waiting.lock().push((detail.clone(), reply));
            let answer = tokio::select! {
                biased;
                answer = &mut answer => answer,
                turn = timeout(LONGEST_WAIT_FOR_TURN, askers.turn.lock()) => {
                    askers.serve(&read).await;
                    drop(turn);
                    answer.await
                }
            };
            if let Ok(answer) = answer {
                return answer;
            }
        }
    }
}

impl<Answer: Clone, Detail> Askers<Answer, Detail> {
    async fn serve<Reading: Future<Output = Result<Answer>>>(
        &self,
        read: impl Fn(Vec<Detail>) -> Reading,
    ) {
        let waiting = std::mem::take(&mut *self.waiting.lock());
        if waiting.is_empty() {
            return;
        }
        let (details, replies): (Vec<_>, Vec<_>) = waiting.into_iter().unzip();
        let answer = read(details).await;
        for reply in replies {
            // Fails only if the caller has left since.
            let _ = reply.send(answer.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use futures_util::future::join_all;

    use super::*;

    #[tokio::test]
    async fn no_one_gets_the_answer_of_a_query_that_began_before_they_asked() {
        let reads = SharedReads::<(), Vec<usize>, usize>::default();
        let queries = AtomicUsize::new(0);
        let read = async |details| {
            queries.fetch_add(1, Ordering::Relaxed);
            tokio::task::yield_now().await;
            Ok(details)
        };
        let answers = join_all((0..10).map(|asker| reads.ask((), asker, read))).await;
        for (asker, answer) in answers.into_iter().enumerate() {
            assert!(answer.unwrap().contains(&asker));
        }
        assert_eq!(queries.into_inner(), 2);
    }

    #[tokio::test]
    async fn a_reader_who_hangs_or_hangs_up_holds_up_no_one() {
        let reads = SharedReads::<(), u8>::default();
        let hang = |_| std::future::pending();
        let first = timeout(20 * LONGEST_WAIT_FOR_TURN, reads.ask((), (), hang));
        let second = timeout(10 * LONGEST_WAIT_FOR_TURN, reads.ask((), (), hang));
        let third = reads.ask((), (), async |_| Ok(7));
        let (_, _, answer) = tokio::join!(first, second, third);
        assert_eq!(answer.unwrap(), 7);
    }
}

//! An amount, such as memory, that collections share and none can use up.
//!
//! Each must leave free a quarter of what it holds: the dynamic threshold by which network switches
//! share a buffer (Choudhury and Hahne, 1998). A busy collection so gets most, and one that holds
//! little always finds room.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

const HELD_PER_LEFT_FREE: usize = 4;

pub struct Budget {
    ledger: Mutex<Ledger>,
    released: Notify,
}

struct Ledger {
    free: usize,
    /// By the collection's name.
    held: HashMap<String, usize>,
}

/// A part of a budget, which goes back when this is dropped.
pub struct Reservation {
    budget: Arc<Budget>,
    collection: String,
    amount: usize,
}

impl Budget {
    /// One in which a collection that is alone can hold `most`.
    pub fn new(most: usize) -> Arc<Self> {
        let ledger = Ledger {
            free: most + most.div_ceil(HELD_PER_LEFT_FREE),
            held: HashMap::new(),
        };
        Arc::new(Self {
            ledger: Mutex::new(ledger),
            released: Notify::new(),
        })
    }

    /// It holds nothing until it grows.
    pub fn reservation(self: &Arc<Self>, collection: &str) -> Reservation {
        Reservation {
            budget: self.clone(),
            collection: collection.to_owned(),
            amount: 0,
        }
    }
}

impl Reservation {
    pub fn collection(&self) -> &str {
        &self.collection
    }

    /// Whether there was room.
    #[must_use]
    pub fn try_grow(&mut self, amount: usize) -> bool {
        let mut ledger = self.budget.ledger.lock();
        let held = ledger.held.get(&self.collection).unwrap_or(&0) + amount;
        let has_room = ledger.free >= amount + held.div_ceil(HELD_PER_LEFT_FREE);
        if has_room && amount > 0 {
            ledger.free -= amount;
            ledger.held.insert(self.collection.clone(), held);
            self.amount += amount;
        }
        has_room
    }

    /// Waits for room. Whoever fits goes first, so no small amount waits behind a large one.
    pub async fn grow(&mut self, amount: usize) {
        let budget = self.budget.clone();
        loop {
            let released = budget.released.notified();
            if self.try_grow(amount) {
                return;
            }
            released.await;
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut ledger = self.budget.ledger.lock();
        ledger.free += self.amount;
        let held = ledger.held.remove(&self.collection).unwrap_or(0) - self.amount;
        if held > 0 {
            let collection = std::mem::take(&mut self.collection);
            ledger.held.insert(collection, held);
        }
        self.budget.released.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn one_collection_leaves_room_for_another_and_all_comes_back(
            amounts in prop::collection::vec(0..400usize, 0..30),
        ) {
            let budget = Budget::new(1000);
            let mut reservations = Vec::new();
            for amount in amounts {
                let held: usize = reservations.iter().map(|held: &Reservation| held.amount).sum();
                let mut reservation = budget.reservation("busy");
                prop_assert_eq!(reservation.try_grow(amount), held + amount <= 1000);
                reservations.push(reservation);
            }
            prop_assert!(budget.reservation("quiet").try_grow(200));
            drop(reservations);
            prop_assert!(budget.ledger.lock().held.is_empty());
            prop_assert!(budget.reservation("busy").try_grow(1000));
        }
    }
}

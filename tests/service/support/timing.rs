//! Things that happen in the background, or at the same time.

use std::thread;
use std::time::{Duration, Instant};

/// Waits for something that happens in the background.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_secs(120),
            "it never happened: {what}"
        );
        thread::sleep(Duration::from_millis(20));
    }
}

/// Runs `task` for each item, all on threads of their own. The results are in the items' order.
pub fn at_once<Item: Send, Output: Send>(
    items: impl IntoIterator<Item = Item>,
    task: impl Fn(Item) -> Output + Sync,
) -> Vec<Output> {
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for item in items {
            threads.push(scope.spawn(|| task(item)));
        }
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

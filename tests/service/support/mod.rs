pub mod database;
pub mod faces;
pub mod server;
pub mod wheels;

use std::time::{Duration, Instant};

pub use serde_json::{Value, json};

pub use self::database::Database;
pub use self::faces::{PEOPLE, photo};
pub use self::server::{Client, DEFAULT, Server};

/// Waits for something that happens in the background.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_secs(120),
            "it never happened: {what}"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// One field of each item of a JSON array.
pub fn column(items: &Value, field: &str) -> Value {
    items
        .as_array()
        .expect("an array")
        .iter()
        .map(|item| item[field].clone())
        .collect()
}

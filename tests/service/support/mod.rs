pub mod bodies;
pub mod client;
pub mod database;
pub mod faces;
pub mod hub;
pub mod pgbouncer;
pub mod pictures;
pub mod process;
pub mod raw;
pub mod relay;
pub mod reply;
pub mod server;
pub mod steps;
pub mod timing;
pub mod wheels;

pub use serde_json::{Value, json};

pub use self::client::Client;
pub use self::database::Database;
pub use self::faces::{PEOPLE, photo};
pub use self::process::{fails_naming, succeeds};
pub use self::reply::Reply;
pub use self::server::Server;
pub use self::timing::{at_once, eventually};

/// One field of each item of a JSON array.
pub fn column(items: &Value, field: &str) -> Value {
    items
        .as_array()
        .expect("an array")
        .iter()
        .map(|item| item[field].clone())
        .collect()
}

/// The number of items in a JSON array.
#[track_caller]
pub fn length(items: &Value) -> usize {
    items.as_array().expect("an array").len()
}

//! Steps that many tests take.

use std::ops::Range;

use serde_json::{Value, json};

use super::client::Client;
use super::faces::{embedding_lines, photo};
use super::reply::Reply;

/// Enrolls each person's first photo, with the person's number as the name.
#[track_caller]
pub fn enroll_people(collection: &Client, people: Range<usize>) {
    for person in people {
        collection.enroll(&person.to_string(), photo(person, 0));
    }
}

/// Makes a collection of the external engine that holds made-up people: `p0`, `p1` and so on.
#[track_caller]
pub fn make_with_embeddings(admin: &Client, name: &str, people: u64) -> Client {
    let collection = admin.make(name, json!({"engine": "external"}));
    import(&collection, &embedding_lines(0..people));
    collection
}

#[track_caller]
pub fn import(collection: &Client, lines: &str) -> Value {
    collection.post("import", lines).json(200)
}

#[track_caller]
pub fn patch(client: &Client, path: &str, changes: Value) -> Reply {
    client.call("PATCH", path, changes)
}

#[track_caller]
pub fn change_settings(collection: &Client, settings: Value) {
    patch(collection, "", settings).json(200);
}

/// Compares two images, sent as a form.
pub fn compare(collection: &Client, a: &[u8], b: &[u8]) -> Reply {
    collection.post_form("compare", &[], &[("a", a), ("b", b)])
}

/// Makes a key, and returns a client that holds it.
#[track_caller]
pub fn with_new_key(admin: &Client, request: Value) -> Client {
    let created = admin.post("/v1/keys", request).json(201);
    admin.with_key(created["key"].as_str().unwrap())
}

pub fn reports_metric(client: &Client, name: &str, value: usize) -> bool {
    let metrics = client.get("/metrics").text();
    metrics.contains(&format!("{name} {value}\n"))
}

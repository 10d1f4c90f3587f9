//! Request bodies that give a face in another form than a photo.

use serde_json::{Value, json};

use super::faces::{embedding, random_template};

/// A made-up person, by an embedding.
pub fn by_embedding(person: u64, shot: u64) -> Value {
    json!({"features": embedding(person, shot)})
}

/// No one, by a template under a collection's first norm.
pub fn by_random_template(seed: u64) -> Value {
    json!({"template": random_template(seed)})
}

/// No one, by a template under the given norm.
pub fn by_random_template_under(norm: &Value, seed: u64) -> Value {
    json!({"template": {"norm": norm, "bits": random_template(seed)["bits"]}})
}

/// An import line, without its line ending.
pub fn random_template_line(subject: &str, seed: u64) -> String {
    json!({"subject": subject, "template": random_template(seed)}).to_string()
}

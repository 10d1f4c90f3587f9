//! The HTTP interface: routes, wire types, keys and errors.
//!
//! The doc comments of handlers and wire types are the text of the OpenAPI document.

mod access;
mod app;
mod base64;
mod body;
mod collections;
mod compreface;
mod console;
mod disclosure;
mod export;
mod face_input;
mod face_json;
mod faces;
mod health;
mod import;
mod json;
mod jsonl;
mod keys;
mod limits;
mod linger;
mod matching;
mod openapi;
mod paging;
mod problem;
mod regional;
mod router;
mod server;
mod strict;
mod subjects;
mod thresholds;
mod wire;

pub use axum::Router;

pub use self::limits::MAX_BODY;
pub use self::router::router;
pub use self::server::serve;

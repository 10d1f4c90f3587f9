//! The console's files. It is a client of the public API like any other.

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::routing::get;

use super::App;

/// Trusted Types make the browser itself refuse to turn a string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob:; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

macro_rules! files {
    ($type:literal: $($name:literal),+) => {
        [$((concat!("/console/", $name), $type, include_str!($name))),+]
    };
}

pub fn routes() -> Router<App> {
    let scripts = files!("text/javascript": "api.js", "collection.js", "compare.js", "dom.js", "enroll.js", "keys.js", "main.js", "photo.js", "recognise.js", "subjects.js");
    let files = [("/", "text/html; charset=utf-8", include_str!("index.html"))]
        .into_iter()
        .chain(scripts);
    files
        .chain(files!("text/css": "style.css"))
        .chain(files!("image/svg+xml": "icon.svg"))
        .fold(Router::new(), |router, (path, kind, text)| {
            let headers = [
                (CONTENT_TYPE, kind),
                (CONTENT_SECURITY_POLICY, POLICY),
                (X_CONTENT_TYPE_OPTIONS, "nosniff"),
                (REFERRER_POLICY, "no-referrer"),
                (CACHE_CONTROL, "no-cache"),
            ];
            router.route(path, get((headers, text)))
        })
}

//! The console's files. It is a client of the public API like any other.

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::routing::get;

use super::app::App;

/// Trusted Types make the browser itself refuse to turn a string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
                      connect-src 'self'; img-src 'self' blob:; base-uri 'none'; \
                      form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'";

struct ConsoleFile {
    path: &'static str,
    media_type: &'static str,
    text: &'static str,
}

/// A file of this folder, served under `/console/`.
macro_rules! console_file {
    ($name:literal, $media_type:expr) => {
        ConsoleFile {
            path: concat!("/console/", $name),
            media_type: $media_type,
            text: include_str!($name),
        }
    };
}

const JAVASCRIPT: &str = "text/javascript";

const FILES: &[ConsoleFile] = &[
    ConsoleFile {
        path: "/",
        media_type: "text/html; charset=utf-8",
        text: include_str!("index.html"),
    },
    console_file!("api.js", JAVASCRIPT),
    console_file!("collection.js", JAVASCRIPT),
    console_file!("compare.js", JAVASCRIPT),
    console_file!("dom.js", JAVASCRIPT),
    console_file!("enroll.js", JAVASCRIPT),
    console_file!("keys.js", JAVASCRIPT),
    console_file!("main.js", JAVASCRIPT),
    console_file!("photo.js", JAVASCRIPT),
    console_file!("recognise.js", JAVASCRIPT),
    console_file!("subjects.js", JAVASCRIPT),
    console_file!("style.css", "text/css"),
    console_file!("icon.svg", "image/svg+xml"),
];

pub fn routes() -> Router<App> {
    let mut router = Router::new();
    for file in FILES {
        let headers = [
            (CONTENT_TYPE, file.media_type),
            (CONTENT_SECURITY_POLICY, POLICY),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (REFERRER_POLICY, "no-referrer"),
            (CACHE_CONTROL, "no-cache"),
        ];
        router = router.route(file.path, get((headers, file.text)));
    }
    router
}

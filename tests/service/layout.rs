//! The rules of `docs/architecture.md`.

use std::fs;
use std::path::Path;

/// A module may use only those after it.
const LAYERS: [&str; 16] = [
    "cli", "http", "service", "train", "eval", "postgres", "store", "model", "vision", "regional",
    "gallery", "dfm", "algebra", "linear", "download", "digest",
];

/// Each is named only in the modules beside it.
const CONFINED: [(&str, &[&str]); 6] = [
    ("axum", &["http"]),
    ("utoipa", &["http"]),
    ("sqlx", &["store"]),
    ("tokio", &["cli", "http", "service", "postgres", "store"]),
    ("std::fs", &["cli", "postgres"]),
    ("std::net", &["cli"]),
];

#[test]
fn imports_point_down_and_libraries_stay_in_their_layers() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut checked = 0;
    for file in walkdir::WalkDir::new(&source)
        .into_iter()
        .map(Result::unwrap)
        .filter(|file| file.file_type().is_file())
    {
        let module = file
            .path()
            .strip_prefix(&source)
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        if ["lib", "main"].contains(&module) {
            continue;
        }
        let layer = LAYERS
            .iter()
            .position(|&layer| layer == module)
            .unwrap_or_else(|| panic!("give `{module}` a layer"));
        let text = fs::read_to_string(file.path()).unwrap();
        let above = LAYERS[..layer]
            .iter()
            .map(|above| format!("crate::{above}"));
        let foreign = CONFINED
            .iter()
            .filter(|(_, homes)| !homes.contains(&module))
            .map(|(name, _)| name.to_string());
        for forbidden in above.chain(foreign).chain(["crate::{".into()]) {
            assert!(
                !text.contains(&forbidden),
                "{} names {forbidden}",
                file.path().display()
            );
        }
        checked += 1;
    }
    assert!(checked > LAYERS.len());
}

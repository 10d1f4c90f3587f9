//! The rules of `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// A module may use only those after it.
const LAYERS: [&str; 18] = [
    "cli",
    "http",
    "service",
    "train",
    "eval",
    "postgres",
    "store",
    "collection",
    "model",
    "vision",
    "regional",
    "gallery",
    "dfm",
    "algebra",
    "linear",
    "download",
    "digest",
    "shares",
];

/// Each is named only in the modules beside it.
const CONFINED: [(&str, &[&str]); 8] = [
    ("axum", &["http"]),
    ("utoipa", &["http"]),
    ("clap", &["cli"]),
    ("sqlx", &["store"]),
    ("ureq", &["cli", "download"]),
    (
        "tokio",
        &["cli", "http", "service", "postgres", "store", "shares"],
    ),
    ("std::fs", &["cli", "postgres"]),
    ("std::net", &["cli"]),
];

const MOST_COLUMNS: usize = 100;

/// From the crate's root: `["dfm", "norm"]` for `src/dfm/norm.rs`.
type ModulePath = Vec<String>;

/// The text of each Rust file under a folder of the project.
fn rust_files(folder: &str) -> BTreeMap<ModulePath, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let mut files = BTreeMap::new();
    for entry in walkdir::WalkDir::new(&root) {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let relative = path.strip_prefix(&root).unwrap().with_extension("");
            let names = relative
                .iter()
                .map(|name| name.to_str().unwrap().to_owned());
            let module = names.filter(|name| name != "mod").collect();
            files.insert(module, fs::read_to_string(&path).unwrap());
        }
    }
    assert!(!files.is_empty());
    files
}

/// The library's modules, without their unit tests.
fn modules() -> BTreeMap<ModulePath, String> {
    let mut modules = rust_files("src");
    modules.retain(|path, _| !["lib", "main", "tests"].contains(&path.last().unwrap().as_str()));
    for text in modules.values_mut() {
        text.truncate(text.find("#[cfg(test)]\nmod tests {").unwrap_or(text.len()));
    }
    modules
}

#[test]
fn imports_point_down_and_libraries_stay_in_their_layers() {
    for (path, text) in modules() {
        let top = path[0].as_str();
        let layer = LAYERS.iter().position(|&layer| layer == top);
        let layer = layer.unwrap_or_else(|| panic!("give `{top}` a layer"));
        let above = LAYERS[..layer]
            .iter()
            .map(|above| format!("crate::{above}::"));
        let foreign = CONFINED.iter().filter(|(_, homes)| !homes.contains(&top));
        let foreign = foreign.map(|(name, _)| format!("{name}::"));
        for forbidden in above.chain(foreign).chain(["crate::{".into()]) {
            assert!(!text.contains(&forbidden), "{path:?} names {forbidden}");
        }
    }
}

/// The paths in a `use` statement, with one level of braces spelt out.
fn paths_in(statement: &str) -> Vec<String> {
    let statement: String = statement.split_whitespace().collect();
    match statement.split_once('{') {
        Some((start, items)) => {
            let items = items
                .trim_end_matches('}')
                .split(',')
                .filter(|item| !item.is_empty());
            items.map(|item| format!("{start}{item}")).collect()
        }
        None => vec![statement],
    }
}

/// The file that a path in `from` leads into. `None` for other crates.
fn resolve(
    from: &ModulePath,
    path: &str,
    modules: &BTreeMap<ModulePath, String>,
) -> Option<ModulePath> {
    let mut names = path.split("::").peekable();
    let mut target = match *names.peek()? {
        "crate" => Vec::new(),
        "self" | "super" => from.clone(),
        _ => return None,
    };
    for name in names {
        match name {
            "crate" | "self" => {}
            "super" => drop(target.pop()),
            name => target.push(name.to_owned()),
        }
    }
    while !modules.contains_key(&target) {
        target.pop()?;
    }
    Some(target)
}

/// For each file, the files that it imports from, and its children.
fn dependencies() -> BTreeMap<ModulePath, BTreeSet<ModulePath>> {
    let modules = modules();
    let mut dependencies = BTreeMap::new();
    for (from, text) in &modules {
        let statements = text
            .split("\nuse ")
            .skip(1)
            .filter_map(|rest| rest.split(';').next());
        let imported = statements.flat_map(paths_in);
        let imported = imported.filter_map(|path| resolve(from, &path, &modules));
        let children = modules
            .keys()
            .filter(|path| path[..path.len() - 1] == from[..]);
        dependencies.insert(from.clone(), imported.chain(children.cloned()).collect());
    }
    dependencies
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut left = dependencies();
    // Files that need none of the others are taken away, until only circles could be left.
    while let Some(free) = left
        .iter()
        .find(|(_, needs)| needs.iter().all(|need| !left.contains_key(need)))
    {
        let free = free.0.clone();
        left.remove(&free);
    }
    assert!(left.is_empty(), "a circle is among {:?}", left.keys());
}

#[test]
fn no_name_means_two_types() {
    let mut homes = BTreeMap::new();
    for (path, text) in modules() {
        for line in text.lines() {
            let line = line
                .strip_prefix("pub ")
                .or(line.strip_prefix("pub(super) "))
                .unwrap_or(line);
            let keywords = ["struct ", "enum ", "trait ", "type "];
            let Some(rest) = keywords
                .iter()
                .find_map(|keyword| line.strip_prefix(keyword))
            else {
                continue;
            };
            let name: String = rest.chars().take_while(|c| c.is_alphanumeric()).collect();
            if let Some(other) = homes.insert(name.clone(), path.clone()) {
                assert_eq!(name, "Result", "it is in both {other:?} and {path:?}");
            }
        }
    }
    assert!(homes.len() > LAYERS.len());
}

/// rustfmt leaves comments, strings and macros as they are.
#[test]
fn no_line_is_wider_than_rustfmt_would_make_it() {
    for folder in ["src", "tests", "benches"] {
        for (path, text) in rust_files(folder) {
            for line in text.lines() {
                assert!(
                    line.chars().count() <= MOST_COLUMNS,
                    "in {folder} {path:?}: {line}"
                );
            }
        }
    }
}

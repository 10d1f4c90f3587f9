//! Import and export.

use std::fs;

use crate::support::bodies::random_template_line;
use crate::support::faces::{base64, blank, write_folder};
use crate::support::steps::{import, patch, with_new_key};
use crate::support::*;

#[test]
fn an_export_rebuilds_the_collection_elsewhere_with_the_same_answers() {
    let source = Server::start();
    let target = Server::start();
    let settings = json!({"engine": "gabor", "false_accept_rate": 0.01, "keep_crops": true});
    let staff = source.make("staff", settings);
    for person in 0..35 {
        let face = json!({"image": base64(&photo(person, 0)), "metadata": {"badge": person}});
        staff.enroll(&format!("p{person}"), face);
    }
    let template = staff.encode(photo(35, 0))["template"].take();
    staff.enroll("by template", json!({"template": template}));
    let only_face = staff.enroll("no faces", photo(0, 1));
    let id = only_face["face_id"].as_str().unwrap();
    staff
        .delete(&format!("subjects/no%20faces/faces/{id}"))
        .json(204);

    let file = source.folder.path().join("staff.jsonl");
    let file = file.to_str().unwrap();
    succeeds(&mut source.command(&["export", file, "--collection", "staff"]));
    let import_file = || succeeds(&mut target.command(&["import", file, "--collection", "staff"]));
    assert!(import_file().stdout.starts_with("Imported 36 faces; 0 "));
    assert!(import_file().stdout.starts_with("Imported 0 faces; 36 "));

    let copy = target.within("staff");
    assert_eq!(copy.collection(), staff.collection());
    assert!(copy.get("export").bytes == fs::read(file).unwrap());
    for person in 0..20 {
        let probe = photo(person, 1);
        assert_eq!(copy.identify(probe.clone()), staff.identify(probe));
    }
    target.database.assert_consistent("staff");
}

#[test]
fn an_export_joins_a_collection_under_another_norm_but_never_another_model() {
    let server = Server::start();
    for person in 0..9 {
        server.enroll(&format!("p{person}"), photo(person, 0));
    }
    let export = server.get("export").text();
    let other = server.make("other", json!({}));
    let writer = with_new_key(&other, json!({"role": "write"}));
    writer
        .post("import", export.as_str())
        .problem(403, "forbidden", "admin");

    other.enroll("Ann", photo(12, 0));
    let of_another_model = export.replacen("gabor-", "gabor-0", 1);
    other
        .post("import", of_another_model.as_str())
        .problem(409, "conflict", "made by the model");

    let (without_ending, _) = export.trim_end().rsplit_once('\n').unwrap();
    writer
        .post("import", without_ending)
        .problem(422, "bad_line", "cut short");
    let face = other.identify(photo(3, 0));
    assert_eq!(face["candidates"][0]["distance"], 0.0);
}

#[test]
fn a_write_key_cannot_set_thresholds_through_an_ending() {
    let server = Server::start();
    server.enroll("Ann", photo(0, 0));
    let export = server.get("export").text();
    let mut ending: Value = serde_json::from_str(export.lines().last().unwrap()).unwrap();
    ending["end"]["thresholds"]["typical_rivals"]["of_one_camera"]["mean"] = json!(-0.1);

    let before = server.collection();
    let writer = with_new_key(&server, json!({"role": "write"}));
    writer.post("import", ending).json(200);
    assert_eq!(server.collection(), before);
}

#[test]
fn a_face_whose_id_has_moved_to_another_subject_is_still_imported() {
    let server = Server::start();
    server.enroll("Ann", photo(0, 0));
    let export = server.get("export").text();
    patch(&server, "subjects/Ann", json!({"name": "Anne"})).json(200);

    assert_eq!(import(&server, &export)["imported"], 1);
    assert_eq!(import(&server, &export)["imported"], 0);
    assert_eq!(server.verify("Ann", photo(0, 0))["match"], true);
}

fn good_line(seed: u64) -> String {
    random_template_line(&format!("s{seed}"), seed)
}

/// Imports a file with the bad line near its end, and then the same file without that line.
#[track_caller]
fn assert_import_stops_at(collection: &Client, bad_line: &str, status: u16, code: &str) {
    // As Windows saves it, and long enough for two batches.
    let before = Vec::from_iter((0..7000).map(good_line)).join("\r\n");
    let after = good_line(7000);
    let file = format!("\u{feff}{before}\r\n\r\n{bad_line}\r\n{after}");

    let reply = collection.post("import", file.as_str());
    let problem = reply.problem(status, code, "line 7002");
    assert_eq!(problem["line"], 7002);
    assert_eq!(problem["imported"], 7000);
    assert_eq!(collection.collection()["faces"], 7000);

    let mended = file.replace(&format!("\n{bad_line}\r"), "");
    let summary = import(collection, &mended);
    assert_eq!(summary["imported"], 1);
    assert_eq!(summary["already_present"], 7000);
}

#[test]
fn a_bad_line_is_reported_by_number_with_all_before_it_stored_and_none_after() {
    let server = Server::start();
    let empty = |name: &str| server.make(name, json!({}));

    let unfinished = r#"{"subject":"#;
    assert_import_stops_at(&empty("c0"), unfinished, 422, "bad_line");
    let misspelt = r#"{"subject":"x","tempalte":{}}"#;
    assert_import_stops_at(&empty("c1"), misspelt, 422, "bad_line");
    let stale = good_line(1 << 20).replace(r#""norm":1"#, r#""norm":2"#);
    assert_import_stops_at(&empty("c2"), &stale, 409, "stale_template");

    let endless_line = vec![b'x'; 9 << 20];
    server
        .post("import", endless_line)
        .problem(413, "too_large", "8 MiB");
}

#[test]
fn a_line_past_the_limit_is_refused_wherever_it_stands() {
    let server = Server::start();
    let long_line = format!("{}{}", good_line(1), " ".repeat((8 << 20) + 10)).replacen('\n', "", 1);
    let lines = format!("{}\n{long_line}\n", good_line(0).trim());
    let problem = server
        .post("import", lines.as_str())
        .problem(413, "too_large", "8 MiB");
    assert_eq!(problem["line"], 2);
    assert_eq!(server.collection()["faces"], 1);
}

#[test]
fn a_folder_import_lists_refused_photos_and_can_be_run_again() {
    let server = Server::start();
    let folder = server.folder.path().join("photos");
    write_folder(&folder, 10, 2);
    fs::write(folder.join("p0/.DS_Store"), "x").unwrap();
    fs::write(folder.join("p1/Thumbs.db"), "x").unwrap();
    fs::write(folder.join("p2/wall.png"), blank()).unwrap();
    let arguments = ["import", "photos", "--collection", "guests"];

    let first = succeeds(&mut server.command(&arguments));
    assert_eq!(
        first.stdout,
        "Enrolled 20 photos; 0 were there already; 1 were refused\n"
    );
    let refusals = first.stderr;
    assert!(refusals.contains("wall.png: no face"), "{refusals}");
    assert!(!refusals.contains("Thumbs"), "{refusals}");

    let second = succeeds(&mut server.command(&arguments));
    assert!(second.stdout.starts_with("Enrolled 0 photos; 20 were"));
    let guests = server.within("guests");
    assert_eq!(guests.identify(photo(4, 1))["subject"], "p4");

    let mut with_wrong_key = server.command(&["import", "photos", "--key", "wrong"]);
    fails_naming(&mut with_wrong_key, "unknown or revoked");

    // The admin key of this machine's service is not sent to another address.
    let other_url = server.url.replace("127.0.0.1", "127.0.0.2");
    let mut elsewhere = server.command(&["export", "--url", &other_url]);
    elsewhere
        .env_remove("LIKENESS_KEY")
        .env("LIKENESS_ADMIN_KEY", &server.key);
    fails_naming(&mut elsewhere, "needs --key");
}

//! Import and export.

use std::fs;

use crate::commands::{fails_naming, succeeds};
use crate::support::faces::{base64, blank, random_template, write_folder};
use crate::support::*;

#[test]
fn an_export_rebuilds_the_collection_elsewhere_with_the_same_answers() {
    let (source, target) = (Server::start(), Server::start());
    let staff = source.make(
        "staff",
        json!({"false_accept_rate": 0.01, "keep_crops": true}),
    );
    for person in 0..35 {
        staff.enroll(
            &format!("p{person}"),
            json!({"image": base64(&photo(person, 0)), "metadata": {"badge": person}}),
        );
    }
    staff.enroll(
        "by template",
        json!({"template": staff.encode(photo(36, 0))["template"]}),
    );
    let emptied = staff.enroll("no faces", photo(35, 0));
    staff
        .delete(&format!(
            "subjects/no%20faces/faces/{}",
            emptied["face_id"].as_str().unwrap()
        ))
        .json(204);
    let file = source
        .folder
        .path()
        .join("staff.jsonl")
        .display()
        .to_string();
    succeeds(&mut source.command(&["export", &file, "--collection", "staff"]));

    let import = || succeeds(&mut target.command(&["import", &file, "--collection", "staff"])).0;
    assert!(import().starts_with("Imported 36 faces; 0 "));
    assert!(import().starts_with("Imported 0 faces; 36 "));
    let copy = target.within("staff");
    assert_eq!(copy.collection(), staff.collection());
    assert!(copy.get("export").bytes == fs::read(&file).unwrap());
    for person in 0..20 {
        assert_eq!(
            copy.identify(photo(person, 1)),
            staff.identify(photo(person, 1))
        );
    }
    target.database.assert_consistent("staff");
}

#[test]
fn an_export_joins_a_collection_under_another_norm_but_never_another_model() {
    let server = Server::start();
    (0..9).for_each(|person| drop(server.enroll(&format!("p{person}"), photo(person, 0))));
    let export = server.get("export").text();
    let other = server.make("other", json!({}));
    let writer = other.with_key(
        server.post("/v1/keys", json!({"role": "write"})).json(201)["key"]
            .as_str()
            .unwrap(),
    );
    writer
        .post("import", &*export)
        .problem(403, "forbidden", "admin");
    other.enroll("Ann", photo(12, 0));
    other
        .post("import", &*export.replacen("gabor-", "gabor-0", 1))
        .problem(409, "conflict", "made by the model");
    let cut_short = &export[..export.trim_end().rfind('\n').unwrap()];
    writer
        .post("import", cut_short)
        .problem(422, "bad_line", "cut short");
    assert_eq!(
        other.identify(photo(3, 0))["candidates"][0]["distance"],
        0.0
    );
}

#[test]
fn a_write_key_cannot_set_thresholds_through_an_ending() {
    let server = Server::start();
    server.enroll("Ann", photo(0, 0));
    let mut ending: Value =
        serde_json::from_str(server.get("export").text().lines().last().unwrap()).unwrap();
    ending["end"]["calibration"]["strangers"] = json!({"median": 0.5, "spread": 0.005});
    let (before, key) = (
        server.collection(),
        server.post("/v1/keys", json!({"role": "write"})).json(201),
    );
    server
        .with_key(key["key"].as_str().unwrap())
        .post("import", ending)
        .json(200);
    assert_eq!(server.collection(), before);
}

#[test]
fn a_face_whose_id_has_moved_to_another_subject_is_still_imported() {
    let server = Server::start();
    server.enroll("Ann", photo(0, 0));
    let export = server.get("export").text();
    server
        .call("PATCH", "subjects/Ann", json!({"name": "Anne"}))
        .json(200);
    assert_eq!(
        [(); 2].map(|()| server.post("import", &*export).json(200)["imported"].take()),
        [1, 0]
    );
    assert_eq!(server.verify("Ann", photo(0, 0))["match"], true);
}

#[test]
fn a_bad_line_is_reported_by_number_with_all_before_it_stored_and_none_after() {
    let server = Server::start();
    let line = |seed: u64| {
        json!({"subject": format!("s{seed}"), "template": random_template(seed)}).to_string()
    };
    let stale = line(1 << 20).replace("\"norm\":1", "\"norm\":2");
    let bad_lines = [
        ("{\"subject\":", 422, "bad_line"),
        ("{\"subject\":\"x\",\"tempalte\":{}}", 422, "bad_line"),
        (&stale, 409, "stale_template"),
    ];
    for (number, (bad, status, code)) in bad_lines.into_iter().enumerate() {
        let collection = server.make(&format!("c{number}"), json!({}));
        // As Windows saves it, and long enough for two batches.
        let file = format!(
            "\u{feff}{}\r\n\r\n{bad}\r\n{}",
            Vec::from_iter((0..7000).map(line)).join("\r\n"),
            line(7000)
        );
        let problem = collection
            .post("import", &*file)
            .problem(status, code, "line 7002");
        assert_eq!(
            [
                &problem["line"],
                &problem["imported"],
                &collection.collection()["faces"]
            ],
            [7002, 7000, 7000]
        );
        let mended = collection
            .post("import", &*file.replace(&format!("\n{bad}\r"), ""))
            .json(200);
        assert_eq!([&mended["imported"], &mended["already_present"]], [1, 7000]);
    }
    server
        .post("import", vec![b'x'; 9 << 20])
        .problem(413, "too_large", "8 MiB");
}

#[test]
fn a_folder_import_lists_refused_photos_and_can_be_run_again() {
    let server = Server::start();
    let folder = server.folder.path().join("photos");
    write_folder(&folder, 10, 2);
    fs::write(folder.join("p0/.DS_Store"), "x").unwrap();
    fs::write(folder.join("p1/Thumbs.db"), "x").unwrap();
    fs::write(folder.join("p2/wall.png"), blank()).unwrap();
    let import = || succeeds(&mut server.command(&["import", "photos", "--collection", "guests"]));
    let (summary, complaints) = import();
    assert_eq!(
        summary,
        "Enrolled 20 photos; 0 were there already; 1 were refused\n"
    );
    assert!(
        complaints.contains("wall.png: no face") && !complaints.contains("Thumbs"),
        "{complaints}"
    );
    assert!(import().0.starts_with("Enrolled 0 photos; 20 were"));
    assert_eq!(
        server.within("guests").identify(photo(4, 1))["subject"],
        "p4"
    );
    fails_naming(
        &mut server.command(&["import", "photos", "--key", "wrong"]),
        "unknown or revoked",
    );
    let mut elsewhere = server.command(&[
        "export",
        "--url",
        &server.url.replace("127.0.0.1", "127.0.0.2"),
    ]);
    fails_naming(
        elsewhere
            .env_remove("LIKENESS_KEY")
            .env("LIKENESS_ADMIN_KEY", &server.key),
        "needs --key",
    );
}

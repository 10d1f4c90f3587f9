//! Collections, subjects and faces as resources.

use crate::support::bodies::by_random_template;
use crate::support::client::subject;
use crate::support::steps::{change_settings, import, patch, with_new_key};
use crate::support::*;

#[track_caller]
fn names_listed(server: &Server, path: &str) -> Value {
    column(&server.get(path).json(200)["subjects"], "subject")
}

#[test]
fn any_printable_name_works_everywhere() {
    let server = Server::start();
    for name in [
        "[t]", "a/b", "a+b", "50%", "O'Neil", "李明", "Zoë", "<b>x</b>", "a?b#c", "x\\y",
    ] {
        assert_eq!(server.enroll(name, photo(0, 0))["subject"], name);
        let search = subject(name).replace("subjects/", "subjects?search=");
        assert_eq!(names_listed(&server, &search), json!([name]));
        assert_eq!(server.verify(name, photo(0, 0))["match"], true);
        server.delete(&subject(name)).json(204);
    }

    // Names are normalised and trimmed, and a search ignores case: it is for "OË".
    server.enroll("Zoe\u{308}", photo(0, 0));
    assert_eq!(server.get(&subject(" Zoë ")).json(200)["subject"], "Zoë");
    assert_eq!(
        names_listed(&server, "subjects?search=O%C3%8B"),
        json!(["Zoë"])
    );

    let enroll_as = |name: &str| server.post(&format!("{}/faces", subject(name)), photo(0, 0));
    enroll_as("a\0b").problem(422, "bad_name", "NUL");
    enroll_as("..").problem(422, "bad_name", "..");
    enroll_as("  ").problem(422, "bad_name", "blank");
    enroll_as(&"x".repeat(257)).problem(422, "bad_name", "256");
}

#[test]
fn a_search_of_names_follows_every_change_on_any_replica() {
    let server = Server::start();
    let replica = Server::on(&server.database, &[]);
    let found = || names_listed(&replica, "subjects?search=ANN");
    assert_eq!(found(), json!([]));

    let others = (0..5000).map(|number| json!({"subject": format!("p{number}")}).to_string());
    server.enroll("Joanna", photo(0, 0));
    import(&server, &Vec::from_iter(others).join("\n"));
    import(&server, r#"{"subject": "Ann"}"#);
    assert_eq!(found(), json!(["Ann", "Joanna"]));

    patch(&server, "subjects/p7", json!({"name": "Hannes"})).json(200);
    patch(&server, "subjects/Joanna", json!({"name": "Jo"})).json(200);
    assert_eq!(found(), json!(["Ann", "Hannes"]));

    server.delete("subjects/Ann").json(204);
    assert_eq!(
        names_listed(&replica, "subjects?search=ANN&limit=1"),
        json!(["Hannes"])
    );
}

/// All items of a list, fetched two to a page.
fn read_in_pages(server: &Server, path: &str, list: &str) -> Value {
    let mut items = Vec::new();
    let mut page = server.get(&format!("{path}?limit=2")).json(200);
    loop {
        items.extend_from_slice(page[list].as_array().unwrap());
        let Some(cursor) = page["next_cursor"].as_str() else {
            return Value::Array(items);
        };
        page = server
            .get(&format!("{path}?limit=2&cursor={cursor}"))
            .json(200);
    }
}

#[test]
fn lists_are_paged_by_cursor() {
    let server = Server::start();
    for seed in 0..5 {
        server.enroll(&format!("s{seed}"), by_random_template(seed));
        server.enroll("s0", by_random_template(100 + seed));
    }

    let subjects = read_in_pages(&server, "subjects", "subjects");
    assert_eq!(
        column(&subjects, "subject"),
        json!(["s0", "s1", "s2", "s3", "s4"])
    );
    let faces = read_in_pages(&server, "subjects/s0/faces", "faces");
    assert_eq!(faces, server.get("subjects/s0/faces").json(200)["faces"]);
    assert_eq!(server.get("subjects/s0").json(200)["faces"], 6);
}

#[test]
fn renaming_merges_only_when_asked() {
    let server = Server::start();
    let change = |name: &str, changes: Value| patch(&server, &subject(name), changes);
    server.enroll("Ann", photo(0, 0));
    server.enroll("Anne", photo(0, 1));
    change("Ann", json!({"metadata": {"badge": 7}})).json(200);
    change("Ann", json!({"name": "Annie"})).json(200);
    assert_eq!(server.identify(photo(0, 0))["subject"], "Annie");

    change("Annie", json!({"name": "Anne"})).problem(409, "subject_exists", "merge");
    let merged = change("Annie", json!({"name": "Anne", "merge": true})).json(200);
    assert_eq!(
        merged,
        json!({"subject": "Anne", "metadata": {"badge": 7}, "faces": 2})
    );
    let face = server.identify(photo(0, 0));
    assert_eq!(column(&face["candidates"], "subject"), json!(["Anne"]));

    let cleared = change("Anne", json!({"metadata": null})).json(200);
    assert_eq!(cleared["metadata"], Value::Null);
    server
        .get("subjects/Annie")
        .problem(404, "not_found", "Annie");
}

#[test]
fn a_face_is_read_and_deleted_only_through_its_own_subject() {
    let server = Server::start();
    let enrolled = server.enroll("Ann", photo(0, 0));
    server.enroll("Bo", photo(1, 0));
    let id = enrolled["face_id"].as_str().unwrap();
    let through_ann = format!("subjects/Ann/faces/{id}");
    let through_bo = format!("subjects/Bo/faces/{id}");

    let stored = server.get(&through_ann).json(200);
    assert_eq!(stored["template"], server.encode(photo(0, 0))["template"]);
    server.get(&through_bo).problem(404, "not_found", id);
    server.delete(&through_bo).problem(404, "not_found", id);

    server.delete(&through_ann).json(204);
    assert_eq!(server.identify(photo(0, 0))["match"], false);
    server
        .post("subjects/Ann/verify", photo(0, 0))
        .problem(404, "not_found", "no faces");
}

#[test]
fn deleting_leaves_nothing_in_any_table() {
    let server = Server::start();
    let empty = server.database.dump();
    let staff = server.make("staff", json!({"keep_crops": true}));
    with_new_key(&server, json!({"role": "match", "collection": "staff"}));
    let face = staff.enroll("Annabel", photo(0, 0));
    patch(&staff, "subjects/Annabel", json!({"metadata": "room 101"})).json(200);
    staff.enroll("Bo", photo(1, 0));

    staff.delete("subjects/Annabel").json(204);
    let dump = server.database.dump();
    for trace in ["Annabel", "room 101", face["face_id"].as_str().unwrap()] {
        assert!(!dump.contains(trace), "{trace} is left");
    }
    server.database.assert_consistent("staff");

    staff.delete("").json(204);
    assert_eq!(server.database.dump(), empty);
}

#[test]
fn no_crop_is_kept_unless_the_collection_says_so() {
    let server = Server::start();
    let database = &server.database;
    let crops = || database.column::<i64>("SELECT count(crop) FROM faces")[0];
    server.enroll("Ann", photo(0, 0));
    assert_eq!(crops(), 0);

    change_settings(&server, json!({"keep_crops": true}));
    server.enroll("Bo", photo(1, 0));
    assert_eq!(crops(), 1);

    change_settings(&server, json!({"keep_crops": false}));
    assert_eq!(crops(), 0);
}

#[test]
fn settings_are_checked_and_the_encoding_is_fixed_by_the_first_face() {
    let server = Server::start();
    let door = server.make("door", json!({"false_accept_rate": 0.0001}));
    let threshold = |client: &Client| client.collection()["thresholds"]["verify"].as_f64();
    assert!(threshold(&door) < threshold(&server));
    let put_again = door.call("PUT", "", json!({})).json(200);
    assert_eq!(put_again["false_accept_rate"], 0.0001);
    let listed = server.get("/v1/collections").json(200);
    assert_eq!(
        column(&listed["collections"], "name"),
        json!(["default", "door"])
    );

    let change = |settings: Value| patch(&door, "", settings);
    change(json!({"false_acept_rate": 0.1})).problem(400, "bad_request", "false_acept_rate");
    change(json!({"false_accept_rate": 0})).problem(400, "bad_request", "false_accept_rate");
    let too_few_bits = json!({"encoding": {"values": "z_scores", "active_bits": 3}});
    change(too_few_bits).problem(400, "bad_request", "active_bits");

    change(json!({"encoding": {"values": "z_scores"}})).json(200);
    door.enroll("Ann", photo(0, 0));
    change(json!({"encoding": {"values": "deviations"}})).problem(409, "conflict", "with faces");

    patch(&server.within("nowhere"), "", json!({})).problem(404, "not_found", "nowhere");
}

//! Collections, subjects and faces as resources.

use crate::support::faces::random_template;
use crate::support::server::subject;
use crate::support::*;

#[test]
fn any_printable_name_works_everywhere() {
    let server = Server::start();
    for name in [
        "[t]", "a/b", "a+b", "50%", "O'Neil", "李明", "Zoë", "<b>x</b>", "a?b#c", "x\\y",
    ] {
        assert_eq!(server.enroll(name, photo(0, 0))["subject"], name);
        let search = subject(name).replace("subjects/", "subjects?search=");
        assert_eq!(
            column(&server.get(&search).json(200)["subjects"], "subject"),
            json!([name])
        );
        assert_eq!(server.verify(name, photo(0, 0))["match"], true);
        server.delete(&subject(name)).json(204);
    }
    server.enroll("Zoe\u{308}", photo(0, 0));
    assert_eq!(server.get(&subject(" Zoë ")).json(200)["subject"], "Zoë");
    assert_eq!(
        column(
            &server.get("subjects?search=O%C3%8B").json(200)["subjects"],
            "subject"
        ),
        json!(["Zoë"])
    );
    for (name, cause) in [
        ("a\0b", "NUL"),
        ("..", ".."),
        ("  ", "blank"),
        (&"x".repeat(257), "256"),
    ] {
        server
            .post(&format!("{}/faces", subject(name)), photo(0, 0))
            .problem(422, "bad_name", cause);
    }
}

#[test]
fn lists_are_paged_by_cursor() {
    let server = Server::start();
    for seed in 0..5 {
        server.enroll(
            &format!("s{seed}"),
            json!({"template": random_template(seed)}),
        );
        server.enroll("s0", json!({"template": random_template(100 + seed)}));
    }
    let pages = |path: &str, list: &str| {
        let next = |page: &Value| {
            Some(
                server
                    .get(&format!(
                        "{path}?limit=2&cursor={}",
                        page["next_cursor"].as_str()?
                    ))
                    .json(200),
            )
        };
        let pages =
            std::iter::successors(Some(server.get(&format!("{path}?limit=2")).json(200)), next);
        Value::from_iter(pages.flat_map(|page| page[list].as_array().unwrap().clone()))
    };
    assert_eq!(
        column(&pages("subjects", "subjects"), "subject"),
        json!(["s0", "s1", "s2", "s3", "s4"])
    );
    assert_eq!(
        pages("subjects/s0/faces", "faces"),
        server.get("subjects/s0/faces").json(200)["faces"]
    );
    assert_eq!(server.get("subjects/s0").json(200)["faces"], 6);
}

#[test]
fn renaming_merges_only_when_asked() {
    let server = Server::start();
    server.enroll("Ann", photo(0, 0));
    server.enroll("Anne", photo(0, 1));
    server
        .call("PATCH", "subjects/Ann", json!({"metadata": {"badge": 7}}))
        .json(200);
    server
        .call("PATCH", "subjects/Ann", json!({"name": "Annie"}))
        .json(200);
    assert_eq!(server.identify(photo(0, 0))["subject"], "Annie");
    server
        .call("PATCH", "subjects/Annie", json!({"name": "Anne"}))
        .problem(409, "subject_exists", "merge");
    let merged = server
        .call(
            "PATCH",
            "subjects/Annie",
            json!({"name": "Anne", "merge": true}),
        )
        .json(200);
    assert_eq!(
        merged,
        json!({"subject": "Anne", "metadata": {"badge": 7}, "faces": 2})
    );
    assert_eq!(
        column(&server.identify(photo(0, 0))["candidates"], "subject"),
        json!(["Anne"])
    );
    assert_eq!(
        server
            .call("PATCH", "subjects/Anne", json!({"metadata": null}))
            .json(200)["metadata"],
        Value::Null
    );
    server
        .get("subjects/Annie")
        .problem(404, "not_found", "Annie");
}

#[test]
fn a_face_is_read_and_deleted_only_through_its_own_subject() {
    let server = Server::start();
    let id = server.enroll("Ann", photo(0, 0))["face_id"]
        .as_str()
        .unwrap()
        .to_owned();
    server.enroll("Bo", photo(1, 0));
    assert_eq!(
        server.get(&format!("subjects/Ann/faces/{id}")).json(200)["template"],
        server.encode(photo(0, 0))["template"]
    );
    server
        .get(&format!("subjects/Bo/faces/{id}"))
        .problem(404, "not_found", &id);
    server
        .delete(&format!("subjects/Bo/faces/{id}"))
        .problem(404, "not_found", &id);
    server.delete(&format!("subjects/Ann/faces/{id}")).json(204);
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
    server
        .post("/v1/keys", json!({"role": "match", "collection": "staff"}))
        .json(201);
    let face = staff.enroll("Annabel", photo(0, 0));
    staff
        .call("PATCH", "subjects/Annabel", json!({"metadata": "room 101"}))
        .json(200);
    staff.enroll("Bo", photo(1, 0));
    staff.delete("subjects/Annabel").json(204);
    let dump = server.database.dump();
    assert!(
        ["Annabel", "room 101", face["face_id"].as_str().unwrap()]
            .iter()
            .all(|trace| !dump.contains(trace))
    );
    server.database.assert_consistent("staff");
    staff.delete("").json(204);
    assert_eq!(server.database.dump(), empty);
}

#[test]
fn no_crop_is_kept_unless_the_collection_says_so() {
    let server = Server::start();
    let crops = || {
        server
            .database
            .column::<i64>("SELECT count(crop) FROM faces")[0]
    };
    server.enroll("Ann", photo(0, 0));
    assert_eq!(crops(), 0);
    server
        .call("PATCH", "", json!({"keep_crops": true}))
        .json(200);
    server.enroll("Bo", photo(1, 0));
    assert_eq!(crops(), 1);
    server
        .call("PATCH", "", json!({"keep_crops": false}))
        .json(200);
    assert_eq!(crops(), 0);
}

#[test]
fn settings_are_checked_and_the_encoding_is_fixed_by_the_first_face() {
    let server = Server::start();
    let door = server.make("door", json!({"false_accept_rate": 0.0001}));
    assert!(
        door.collection()["thresholds"]["verify"].as_f64()
            < server.collection()["thresholds"]["verify"].as_f64()
    );
    assert_eq!(
        door.call("PUT", "", json!({})).json(200)["false_accept_rate"],
        0.0001
    );
    assert_eq!(
        column(
            &server.get("/v1/collections").json(200)["collections"],
            "name"
        ),
        json!(["default", "door"])
    );
    door.call("PATCH", "", json!({"false_acept_rate": 0.1}))
        .problem(400, "bad_request", "false_acept_rate");
    door.call("PATCH", "", json!({"false_accept_rate": 0}))
        .problem(400, "bad_request", "false_accept_rate");
    door.call(
        "PATCH",
        "",
        json!({"encoding": {"values": "z_scores", "active_bits": 3}}),
    )
    .problem(400, "bad_request", "active_bits");
    door.call("PATCH", "", json!({"encoding": {"values": "z_scores"}}))
        .json(200);
    door.enroll("Ann", photo(0, 0));
    door.call("PATCH", "", json!({"encoding": {"values": "deviations"}}))
        .problem(409, "conflict", "no faces");
    server
        .within("nowhere")
        .call("PATCH", "", json!({}))
        .problem(404, "not_found", "nowhere");
}

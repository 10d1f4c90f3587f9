//! Portraits, moving a collection to another engine, and renaming or swapping one.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crate::support::faces::{base64, blank, colour_photo};
use crate::support::steps::{change_settings, enroll_people, import, patch, with_new_key};
use crate::support::wheels::models_folder;
use crate::support::*;

fn with_portraits(server: &Server, engine: &str) -> Client {
    server.make("c", json!({"engine": engine, "keep_portraits": true}))
}

fn portrait_of(collection: &Client, enrolled: &Value) -> Reply {
    let [subject, id] = ["subject", "face_id"].map(|field| enrolled[field].as_str().unwrap());
    collection.get(&format!("subjects/{subject}/faces/{id}/portrait"))
}

fn count_portraits(server: &Server) -> i64 {
    server.database.column("SELECT count(portrait) FROM faces")[0]
}

#[test]
fn a_portrait_is_kept_only_if_asked_and_is_exported_and_erased_with_its_face() {
    let server = Server::start();
    let early = server.enroll("Eileen", colour_photo());
    portrait_of(&server, &early).problem(404, "not_found", "keep_portraits");

    change_settings(&server, json!({"keep_portraits": true}));
    assert_eq!(server.enroll("Eileen", colour_photo())["new"], false);
    let reply = portrait_of(&server, &early);
    assert_eq!(reply.headers["content-type"], "image/jpeg");
    let picture = image::load_from_memory(&reply.bytes).unwrap().into_rgb8();
    let [red, _, blue] = picture[(picture.width() / 2, picture.height() / 2)].0;
    assert!(red > blue + 10 && picture.width() <= 256);
    assert_eq!(server.verify("Eileen", reply.bytes.clone())["match"], true);

    let copy = server.within("copy");
    import(&copy, &server.get("export").text());
    assert_eq!(portrait_of(&copy, &early).bytes, reply.bytes);
    let line = json!({"subject": "a", "image": base64(&photo(0, 0)), "portrait": base64(&blank())});
    copy.post("import", line).problem(422, "bad_line", "JPEG");

    server.delete("subjects/Eileen").json(204);
    assert_eq!(count_portraits(&server), 1);
    change_settings(&copy, json!({"keep_portraits": false}));
    assert_eq!(count_portraits(&server), 0);
}

/// Each subject's name, metadata and face ids.
fn roster(collection: &Client) -> Vec<Value> {
    let export = collection.get("export").text();
    let lines = export
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let faces = lines.filter(|line| line["subject"].is_string());
    let entry = |line: Value| json!([line["subject"], line["metadata"], line["face_id"]]);
    let mut roster = Vec::from_iter(faces.map(entry));
    roster.sort_by_key(Value::to_string);
    roster
}

#[test]
fn a_move_serves_throughout_survives_a_crash_and_keeps_everyone() {
    let server = Server::neural();
    let collection = with_portraits(&server, "gabor");
    at_once(0..13, |person| {
        for shot in 0..8 {
            let face = json!({"image": base64(&photo(person, shot)), "metadata": person});
            collection.enroll(&person.to_string(), face);
        }
    });
    let key = with_new_key(&collection, json!({"role": "match", "collection": "c"})).key;
    let before = roster(&collection);

    let moving = patch(&collection, "", json!({"engine": "neural"})).json(200);
    assert_eq!(
        [&moving["engine"], &moving["move"]["engine"]],
        ["gabor", "neural"]
    );
    collection
        .post("renorm", "")
        .problem(409, "conflict", "moving");
    eventually("a batch is done", || {
        collection.collection()["move"]["faces_done"] != 0
    });
    let database = server.database.clone();
    drop(server);
    let is_unfinished: Vec<bool> =
        database.column("SELECT engine_move IS NOT NULL FROM collections WHERE name = 'c'");
    assert_eq!(is_unfinished, [true], "the crash came too late");

    let server = Server::on(&database, &[("LIKENESS_MODELS", &models_folder())]);
    let collection = server.within("c");
    let door = collection.with_key(&key);
    collection.enroll("late", photo(13, 0));
    eventually("the move ends", || {
        assert_eq!(door.identify(photo(3, 0))["subject"], "3");
        collection.collection()["move"].is_null()
    });

    assert_eq!(collection.collection()["engine"], "neural");
    assert_eq!(roster(&collection)[..before.len()], before);
    assert_eq!(door.identify(photo(13, 1))["subject"], "late");
    let recognised = (0..13)
        .filter(|&person| door.identify(photo(person, 9))["subject"] == json!(person.to_string()));
    assert!(recognised.count() >= 12);
    assert_eq!(door.identify(photo(20, 0))["match"], false);
    database.assert_consistent("c");
}

#[test]
fn a_move_waits_rather_than_leave_a_subject_without_faces() {
    let server = Server::neural();
    let collection = with_portraits(&server, "neural");
    let enroll_without_portrait = |name, photo| {
        collection.enroll(
            name,
            json!({"features": collection.encode(photo)["features"]}),
        )
    };
    collection.enroll("Ann", photo(0, 0));
    enroll_without_portrait("Ann", photo(0, 1));
    enroll_without_portrait("Bo", photo(1, 0));
    enroll_without_portrait("Cy", photo(2, 0));
    let await_stranded = |count: u64| {
        eventually("it waits", || {
            collection.collection()["move"]["stranded_subjects"] == count
        });
    };
    let unusable = || {
        column(
            &collection.get("move/unusable").json(200)["faces"],
            "subject",
        )
    };

    change_settings(&collection, json!({"engine": "gabor"}));
    await_stranded(2);
    assert_eq!(unusable(), json!(["Ann", "Bo", "Cy"]));
    let called_off = patch(&collection, "", json!({"engine": "neural"})).json(200);
    assert_eq!(
        [&called_off["move"], &unusable()],
        [&Value::Null, &json!([])]
    );

    change_settings(&collection, json!({"engine": "gabor"}));
    collection.enroll("Bo", photo(1, 1));
    await_stranded(1);
    assert_eq!(collection.verify("Cy", photo(2, 0))["match"], true);
    change_settings(&collection, json!({"drop_unusable": true}));
    eventually("the move ends", || {
        collection.collection()["engine"] == "gabor"
    });

    let subjects = collection.get("subjects").json(200)["subjects"].take();
    assert_eq!(column(&subjects, "faces"), json!([1, 1, 0]));
    collection.delete("subjects/Cy").json(204);
    assert_eq!(unusable(), json!(["Ann", "Bo"]));
    server.database.assert_consistent("c");
}

#[test]
fn without_portraits_or_by_put_nothing_moves_and_the_way_is_named() {
    let server = Server::neural();
    server.enroll("Ann", photo(0, 0));
    let to_gabor = || json!({"engine": "gabor"});
    patch(&server, "", to_gabor()).problem(409, "conflict", "swap");

    let collection = with_portraits(&server, "neural");
    collection.enroll("Ann", photo(0, 0));
    collection
        .call("PUT", "", to_gabor())
        .problem(409, "conflict", "PATCH");
    patch(&collection, "", json!({"engine": "external"})).problem(409, "conflict", "reads photos");
}

#[test]
fn keys_follow_a_collection_that_is_renamed() {
    let server = Server::start();
    let old = server.make("old", json!({}));
    old.enroll("Ann", photo(0, 0));
    let tied = with_new_key(&old, json!({"role": "admin", "collection": "old"}));
    patch(&tied, "", json!({"name": "new"})).problem(403, "forbidden", "only for");
    patch(&old, "", json!({"name": "default"})).problem(409, "conflict", "swap");

    assert_eq!(
        patch(&old, "", json!({"name": "new"})).json(200)["name"],
        "new"
    );
    old.get("").problem(404, "not_found", "old");
    assert_eq!(tied.within("new").identify(photo(0, 0))["subject"], "Ann");
}

#[test]
fn a_swap_leaves_no_gap_and_the_doors_keep_their_keys() {
    let server = Server::neural();
    let doors = server.make("doors", json!({"engine": "gabor"}));
    let better = server.make("better", json!({"engine": "neural"}));
    for collection in [&doors, &better] {
        enroll_people(collection, 0..3);
    }
    let door = with_new_key(&doors, json!({"role": "write", "collection": "doors"}));

    let is_over = AtomicBool::new(false);
    let keep = |call: &(dyn Fn() + Sync)| {
        while !is_over.load(Ordering::Relaxed) {
            call();
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| keep(&|| assert_eq!(door.identify(photo(1, 0))["subject"], "1")));
        scope.spawn(|| keep(&|| drop(door.enroll("2", photo(2, 1)))));
        let swap = || {
            thread::sleep(Duration::from_millis(700));
            patch(&better, "", json!({"name": "doors", "swap": true})).status
        };
        let statuses = [swap(), swap(), swap()];
        is_over.store(true, Ordering::Relaxed);
        assert_eq!(statuses, [200; 3]);
    });

    assert_eq!(better.collection()["engine"], "gabor");
    better.delete("").json(204);
    assert_eq!(door.collection()["engine"], "neural");
}

//! A request is never taken for something other than what was meant.

use std::io::{Read, Write};
use std::thread;
use std::time::Duration;

use crate::support::bodies::{by_embedding, random_template_line};
use crate::support::faces::base64;
use crate::support::raw::{read_until_the_service_hangs_up, start_call};
use crate::support::steps::{make_with_embeddings, patch, with_new_key};
use crate::support::*;

fn enroll_with(server: &Server, name: &str, photo: &[u8], metadata: Value) -> Reply {
    let face = json!({"image": base64(photo), "metadata": metadata});
    server.post(&format!("subjects/{name}/faces"), face)
}

#[test]
fn metadata_is_merged_and_one_photo_under_two_names_becomes_one_face() {
    let server = Server::start();
    let first = json!({"badge": 7, "site": {"door": 1}, "team": "red"});
    enroll_with(&server, "Ann", &photo(0, 0), first).json(201);
    let second = json!({"site": {"desk": 2}, "team": "blue"});
    enroll_with(&server, "Ann", &photo(0, 1), second).json(201);
    let mut expected = json!({"badge": 7, "site": {"door": 1, "desk": 2}, "team": "blue"});
    assert_eq!(server.get("subjects/Ann").json(200)["metadata"], expected);

    enroll_with(
        &server,
        "Anne",
        &photo(0, 1),
        json!({"badge": 8, "phone": 5}),
    )
    .json(201);
    server.enroll("Anne", photo(0, 2));
    let merged = patch(
        &server,
        "subjects/Anne",
        json!({"name": "Ann", "merge": true}),
    )
    .json(200);
    expected["phone"] = json!(5);
    assert_eq!(
        merged,
        json!({"subject": "Ann", "metadata": expected, "faces": 3})
    );
    server.database.assert_consistent("default");

    let large = "x".repeat(9000);
    enroll_with(&server, "Ann", &photo(0, 3), json!({"a": large})).json(201);
    let too_large = enroll_with(&server, "Ann", &photo(0, 4), json!({"b": large}));
    too_large.problem(400, "bad_request", "16 KiB");
}

#[test]
fn a_safeguard_in_the_body_is_refused_rather_than_ignored() {
    let server = Server::start();
    let form: [(&str, &[u8]); 2] = [("image", &photo(0, 0)), ("unique", b"true")];
    let json = json!({"image": base64(&photo(0, 0)), "false_accept_rate": 1e-6});
    for reply in [
        server.post_form("subjects/Ann/faces", &[], &form),
        server.post("identify", json),
    ] {
        reply.problem(400, "bad_request", "query");
    }
}

#[test]
fn a_collection_can_be_made_only_if_it_is_new() {
    let server = Server::start();
    let create = |rate: f64| {
        let settings = json!({"false_accept_rate": rate});
        let reply = server.try_call(
            "PUT",
            "/v1/collections/c",
            &[("If-None-Match", "*")],
            settings,
        );
        reply.unwrap()
    };
    create(0.00001).json(201);
    create(0.001).problem(412, "collection_exists", "already");
    assert_eq!(
        server.within("c").collection()["false_accept_rate"],
        0.00001
    );
}

#[test]
fn an_export_does_not_change_an_engine_that_was_chosen() {
    let server = Server::start();
    server.enroll("Ann", photo(0, 0));
    let chosen = server.make("chosen", json!({"engine": "external"}));
    let imported = chosen.post("import", server.get("export").bytes);
    imported.problem(409, "conflict", "`gabor`");
    assert_eq!(chosen.collection()["engine"], "external");
}

#[test]
fn a_call_that_is_under_way_ends_with_its_key_or_its_collection() {
    let server = Server::start();
    let collection = server.make("c", json!({}));
    let tied = with_new_key(&collection, json!({"role": "write", "collection": "c"}));
    let line = random_template_line("Ann", 0).into_bytes();
    let calls = [
        (&tied, "import", &line, "401"),
        (&tied, "subjects/Ann/faces", &photo(0, 0), "401"),
        (&tied, "identify", &photo(0, 0), "401"),
        (&collection, "import", &line, "404"),
    ];
    let streams =
        calls.map(|(client, path, body, _)| start_call(client, "POST", path, body.len(), b""));
    thread::sleep(Duration::from_secs(2));

    collection.delete("").json(204);
    server.make("c", json!({}));
    for (mut stream, (_, path, body, status)) in streams.into_iter().zip(calls) {
        stream.write_all(body).unwrap();
        let answer = read_until_the_service_hangs_up(stream);
        assert!(
            answer.starts_with(&format!("HTTP/1.1 {status}")),
            "{path}: {answer}"
        );
    }
    assert_eq!(collection.collection()["subjects"], 0);
}

#[test]
fn an_export_ends_with_its_key() {
    let server = Server::start();
    let collection = make_with_embeddings(&server, "c", 1);
    // Far more than the sockets' buffers hold.
    let metadata = json!("x".repeat(16_000));
    patch(&collection, "subjects/p0", json!({"metadata": metadata})).json(200);
    let line = |shot| {
        format!(
            "{}\n",
            json!({"subject": "p0", "features": by_embedding(0, shot)["features"]})
        )
    };
    collection
        .post("import", String::from_iter((1..3000).map(line)).as_str())
        .json(200);
    let key = server.post("/v1/keys", json!({"role": "write"})).json(201);

    let holder = collection.with_key(key["key"].as_str().unwrap());
    let mut export = start_call(&holder, "GET", "export", 0, b"");
    export.read_exact(&mut [0; 100]).unwrap();
    server
        .delete(&format!("/v1/keys/{}", key["id"].as_str().unwrap()))
        .json(204);
    let rest = read_until_the_service_hangs_up(export);
    assert!(!rest.contains("{\"end\""));
}

#[test]
fn what_a_later_version_stored_is_kept_and_harms_only_its_own_collection() {
    let server = Server::start();
    let odd = server.make("odd", json!({}));
    server.database.execute(
        r#"UPDATE collections SET settings = settings || '{"later": 1}',
                                  contents = contents || '{"later": 2}' WHERE name = 'default';
           UPDATE collections SET settings = settings || '{"engine": "later"}' WHERE name = 'odd';
           INSERT INTO keys (id, hash, role) VALUES (gen_random_uuid(), '', 'later')"#,
    );
    let restarted = Server::on(&server.database, &[]);
    restarted.enroll("Ann", photo(0, 0));
    patch(&restarted, "", json!({"keep_crops": true})).json(200);
    let kept: Vec<String> = server.database.column(
        "SELECT concat(settings -> 'later', contents -> 'later') FROM collections
         WHERE name = 'default'",
    );
    assert_eq!(kept, ["12"]);

    let listed = restarted.get("/v1/collections").json(200);
    assert_eq!(column(&listed["collections"], "name"), json!(["default"]));
    restarted.get("/v1/keys").json(200);
    odd.get("")
        .problem(503, "engine_unavailable", "later version");
    assert!(restarted.get("/readyz").text().contains("later version: 1"));
}

#[test]
fn a_retried_compreface_call_never_lands_on_a_namesake() {
    let server = Server::start();
    let key = with_new_key(&server, json!({"role": "write", "collection": "default"})).key;
    let call = |method, path: &str, body: Value| {
        let path = format!("/api/v1/recognition/{path}");
        let reply = server.try_call(method, &path, &[("x-api-key", &key)], body);
        reply.unwrap().status
    };
    for (person, name) in ["Zoë", "ZOË", "Bo", "bo"].into_iter().enumerate() {
        server.enroll(name, photo(person, 0));
    }
    for status in [200, 404] {
        assert_eq!(call("DELETE", "subjects/ZO%C3%8B", json!({})), status);
        assert_eq!(
            call("PUT", "subjects/bo", json!({"subject": "Émile"})),
            status
        );
    }
    assert_eq!(call("DELETE", "subjects?subject=Bo", json!({})), 400);
    assert_eq!(call("DELETE", "subjects/", json!({})), 404);
    assert_eq!(call("DELETE", "subjects/%C3%A9MILE", json!({})), 200);
    let left = server.get("subjects").json(200);
    assert_eq!(column(&left["subjects"], "subject"), json!(["Bo", "Zoë"]));
}

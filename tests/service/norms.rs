//! Running statistics and the norm's life.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::support::faces::{embedding, embedding_lines, random_template};
use crate::support::*;

#[test]
fn the_running_statistics_equal_a_recomputation_after_any_mix_of_changes() {
    let server = Server::start();
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for step in 1..=200 {
        let [name, other] = [(); 2].map(|()| format!("s{}", rng.random_range(0..12)));
        let reply = match rng.random_range(0..10) {
            0 => server.delete(&format!("subjects/{name}")),
            1 => server.call(
                "PATCH",
                &format!("subjects/{name}"),
                json!({"name": other, "merge": true}),
            ),
            2 | 3 => {
                let faces: Value =
                    serde_json::from_slice(&server.get(&format!("subjects/{name}/faces")).bytes)
                        .unwrap();
                server.delete(&format!(
                    "subjects/{name}/faces/{}",
                    faces["faces"][rng.random_range(0..2)]["face_id"]
                        .as_str()
                        .unwrap_or("none")
                ))
            }
            _ => server.post(
                &format!("subjects/{name}/faces"),
                photo(rng.random_range(0..13), rng.random_range(0..10)),
            ),
        };
        assert!(
            [200, 201, 204, 404].contains(&reply.status),
            "{}",
            reply.text()
        );
        if step % 20 == 0 {
            server.database.assert_consistent("default");
        }
    }
}

#[test]
fn the_norm_moves_when_the_subjects_double_and_old_templates_go_stale() {
    let server = Server::start();
    let template = json!({"template": server.encode(photo(0, 0))["template"]});
    let norm_after = |person: usize| {
        (
            server.enroll(&person.to_string(), photo(person, 0)),
            server.collection()["norm"].as_u64().unwrap(),
        )
            .1
    };
    assert_eq!(
        Vec::from_iter((0..17).map(norm_after)),
        [vec![1; 7], vec![2; 8], vec![3; 2]].concat()
    );
    server
        .post("identify", template)
        .problem(409, "stale_template", "norm 3");
    assert_eq!(server.post("renorm", "").json(202)["norm"], 4);
    assert!(
        (0..17).all(|person| server.identify(photo(person, 0))["candidates"][0]["distance"] == 0.0)
    );
}

#[test]
fn one_subject_with_many_photos_does_not_become_the_average_face() {
    let server = Server::start();
    let bits_with = |shots: usize| {
        let collection = server.make(&format!("with{shots}"), json!({}));
        (0..shots).for_each(|shot| drop(collection.enroll("Ann", photo(0, shot))));
        collection.enroll("Bo", photo(1, 0));
        collection.post("renorm", "").json(202);
        collection.encode(photo(2, 0))["template"]["bits"].take()
    };
    assert_eq!(bits_with(10), bits_with(3));
}

#[test]
fn a_collection_with_faces_that_have_no_features_keeps_its_norm() {
    let server = Server::start();
    let bare = server.make("bare", json!({"keep_features": false}));
    server.enroll("by template", json!({"template": random_template(0)}));
    for collection in [&bare, &server] {
        (0..9).for_each(|person| drop(collection.enroll(&person.to_string(), photo(person, 0))));
        assert_eq!(collection.collection()["norm"], 1);
        collection
            .post("renorm", "")
            .problem(409, "conflict", "without features");
    }
    server.delete("subjects/by%20template").json(204);
    assert_eq!(server.post("renorm", "").json(202)["norm"], 2);
}

#[test]
fn a_long_renorm_serves_throughout_and_resumes_after_a_crash() {
    const PEOPLE: u64 = 20_000;
    let server = Server::start();
    server
        .make("many", json!({"engine": "external"}))
        .post("import", &*embedding_lines(0..PEOPLE))
        .json(200);
    let database = server.database.clone();
    drop(server);
    let left: Vec<bool> =
        database.column("SELECT renorm IS NOT NULL FROM collections WHERE name = 'many'");
    assert_eq!(
        left,
        [true],
        "the crash came too late to interrupt the renorm"
    );

    let server = Server::on(&database, &[]);
    let (many, mut newcomer) = (server.within("many"), PEOPLE);
    let is_found = |person| {
        many.identify(json!({"features": embedding(person, 0)}))["candidates"][0]["distance"] == 0.0
    };
    eventually("the renorm ends", || {
        many.enroll(
            &format!("p{newcomer}"),
            json!({"features": embedding(newcomer, 0)}),
        );
        assert!(is_found(newcomer) && is_found(newcomer - PEOPLE));
        newcomer += 1;
        many.collection()["renorm"].is_null()
    });
    assert_eq!(
        (
            many.collection()["norm"].as_u64(),
            many.collection()["faces"].as_u64()
        ),
        (Some(2), Some(newcomer))
    );
    assert!(
        (0..PEOPLE)
            .step_by(97)
            .chain(PEOPLE..newcomer)
            .all(is_found)
    );
    database.assert_consistent("many");
}

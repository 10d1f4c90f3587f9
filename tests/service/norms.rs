//! Running statistics and the norm's life.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::support::bodies::{by_embedding, by_random_template};
use crate::support::steps::{enroll_people, make_with_embeddings, patch};
use crate::support::*;

/// Deletes, merges or enrolls one of twelve subjects, who may not exist.
fn make_a_random_change(server: &Server, rng: &mut ChaCha8Rng) -> Reply {
    let subject = format!("subjects/s{}", rng.random_range(0..12));
    let other_name = format!("s{}", rng.random_range(0..12));
    let faces = format!("{subject}/faces");
    match rng.random_range(0..10) {
        0 => server.delete(&subject),
        1 => patch(server, &subject, json!({"name": other_name, "merge": true})),
        2 | 3 => {
            let listed: Value = serde_json::from_slice(&server.get(&faces).bytes).unwrap();
            let place: usize = rng.random_range(0..2);
            let id = listed["faces"][place]["face_id"].as_str().unwrap_or("none");
            server.delete(&format!("{faces}/{id}"))
        }
        _ => {
            let person = rng.random_range(0..13);
            let shot = rng.random_range(0..10);
            server.post(&faces, photo(person, shot))
        }
    }
}

#[test]
fn the_running_statistics_equal_a_recomputation_after_any_mix_of_changes() {
    let server = Server::start();
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for step in 1..=200 {
        let reply = make_a_random_change(&server, &mut rng);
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
    let old_template = json!({"template": server.encode(photo(0, 0))["template"]});

    let mut norms = Vec::new();
    for person in 0..17 {
        server.enroll(&person.to_string(), photo(person, 0));
        norms.push(server.collection()["norm"].as_u64().unwrap());
    }
    assert_eq!(norms, [vec![1; 7], vec![2; 8], vec![3; 2]].concat());
    server
        .post("identify", old_template)
        .problem(409, "stale_template", "norm 3");

    assert_eq!(server.post("renorm", "").json(202)["norm"], 4);
    for person in 0..17 {
        let face = server.identify(photo(person, 0));
        assert_eq!(face["candidates"][0]["distance"], 0.0, "person {person}");
    }
}

#[test]
fn one_subject_with_many_photos_does_not_become_the_average_face() {
    let server = Server::start();
    let probe_bits_with = |anns_photos: usize| {
        let collection = server.make(&format!("with{anns_photos}"), json!({}));
        for shot in 0..anns_photos {
            collection.enroll("Ann", photo(0, shot));
        }
        collection.enroll("Bo", photo(1, 0));
        collection.post("renorm", "").json(202);
        collection.encode(photo(2, 0))["template"]["bits"].take()
    };
    assert_eq!(probe_bits_with(10), probe_bits_with(3));
}

#[test]
fn a_collection_with_faces_that_have_no_features_keeps_its_norm() {
    let server = Server::start();
    let bare = server.make("bare", json!({"keep_features": false}));
    server.enroll("by template", by_random_template(0));
    for collection in [&bare, &server] {
        enroll_people(collection, 0..9);
        assert_eq!(collection.collection()["norm"], 1);
        collection
            .post("renorm", "")
            .problem(409, "conflict", "without features");
    }

    server.delete("subjects/by%20template").json(204);
    assert_eq!(server.post("renorm", "").json(202)["norm"], 2);
}

#[track_caller]
fn assert_found_exactly(collection: &Client, person: u64) {
    let face = collection.identify(by_embedding(person, 0));
    assert_eq!(face["candidates"][0]["distance"], 0.0, "p{person}");
}

#[test]
fn a_long_renorm_serves_throughout_and_resumes_after_a_crash() {
    const IMPORTED: u64 = 20_000;
    let server = Server::start();
    make_with_embeddings(&server, "many", IMPORTED);
    let database = server.database.clone();
    drop(server);
    let is_unfinished: Vec<bool> =
        database.column("SELECT renorm IS NOT NULL FROM collections WHERE name = 'many'");
    assert_eq!(
        is_unfinished,
        [true],
        "the crash came too late to interrupt the renorm"
    );

    let server = Server::on(&database, &[]);
    let many = server.within("many");
    let mut people = IMPORTED;
    eventually("the renorm ends", || {
        let newcomer = people;
        many.enroll(&format!("p{newcomer}"), by_embedding(newcomer, 0));
        people += 1;
        assert_found_exactly(&many, newcomer);
        assert_found_exactly(&many, newcomer - IMPORTED);
        many.collection()["renorm"].is_null()
    });

    assert_eq!(many.collection()["norm"], 2);
    assert_eq!(many.collection()["faces"], people);
    for person in (0..IMPORTED).step_by(97).chain(IMPORTED..people) {
        assert_found_exactly(&many, person);
    }
    database.assert_consistent("many");
}

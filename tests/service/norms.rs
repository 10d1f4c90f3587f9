//! Running statistics and the norm's life.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::support::bodies::{by_embedding, by_random_template};
use crate::support::faces::embedding;
use crate::support::steps::{enroll_people, import, make_with_embeddings, patch};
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
        for shot in 10 - anns_photos..10 {
            collection.enroll("Ann", photo(0, shot));
        }
        enroll_people(&collection, 1..9);
        collection.post("renorm", "").json(202);
        collection.encode(photo(9, 0))["template"]["bits"].take()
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

fn norm_number(collection: &Client) -> u64 {
    collection.collection()["norm"].as_u64().unwrap()
}

#[test]
fn subjects_without_faces_do_not_count() {
    let server = Server::start();
    let name = |number| format!("{}\n", json!({"subject": format!("{number}")}));
    import(&server, &String::from_iter((0..10_000).map(name)));
    let unnamed = server.make("unnamed", json!({}));
    for collection in [&server, &unnamed] {
        enroll_people(collection, 0..20);
    }
    assert_eq!(norm_number(&server), 3);
    assert_eq!(
        server.collection()["thresholds"],
        unnamed.collection()["thresholds"]
    );
    server.database.assert_consistent("default");
}

#[test]
fn the_norm_follows_who_is_there_now_and_their_later_photos() {
    let server = Server::start();
    let collection = make_with_embeddings(&server, "c", 100);
    let first = norm_number(&collection);
    for person in 0..100 {
        collection.delete(&format!("subjects/p{person}")).json(204);
    }
    let enroll_all = |shot| {
        for person in 100..116 {
            collection.enroll(&format!("p{person}"), by_embedding(person, shot));
        }
    };
    enroll_all(0);
    assert_eq!(norm_number(&collection), first + 2);
    enroll_all(1);
    assert_eq!(norm_number(&collection), first + 3);
}

fn at_unit_length(values: Vec<f32>) -> Vec<f32> {
    let length = values.iter().map(|value| value * value).sum::<f32>().sqrt();
    values.into_iter().map(|value| value / length).collect()
}

#[test]
fn an_export_does_not_give_back_someone_who_was_erased() {
    let server = Server::start();
    let collection = make_with_embeddings(&server, "c", 64);
    collection.delete("subjects/p0").json(204);
    let export = collection.get("export").text();
    let header: Value = serde_json::from_str(export.lines().next().unwrap()).unwrap();
    assert_eq!(header["collection"]["norm"]["subjects"], 64);

    let mean = header["collection"]["norm_values"]["mean"].clone();
    let mean: Vec<f32> = serde_json::from_value(mean).unwrap();
    let mut sum_less_others = Vec::from_iter(mean.iter().map(|mean| 64.0 * mean));
    for other in 1..64 {
        for (sum, value) in sum_less_others
            .iter_mut()
            .zip(at_unit_length(embedding(other, 0)))
        {
            *sum -= value;
        }
    }
    collection.enroll("p0", by_embedding(0, 0));
    let verified = collection.verify("p0", json!({"features": sum_less_others}));
    assert_eq!(verified["match"], false, "{verified}");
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

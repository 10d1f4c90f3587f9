//! The promised false accept rate.

use crate::support::*;

/// Of the pairs of an enrolled person and a stranger's photo, how many verify would accept.
fn false_accepts(collection: &Client, strangers: &[Value]) -> (usize, usize) {
    let threshold = collection.collection()["thresholds"]["verify"].as_f64();
    let distances = |graph: &Value| {
        column(
            &collection
                .post("identify?limit=100", graph.clone())
                .json(200)["faces"][0]["candidates"],
            "distance",
        )
    };
    let distances: Vec<Value> = strangers
        .iter()
        .flat_map(|graph| distances(graph).as_array().unwrap().clone())
        .collect();
    (
        distances
            .iter()
            .filter(|distance| distance.as_f64() <= threshold)
            .count(),
        distances.len(),
    )
}

#[test]
fn strangers_before_the_same_camera_stay_out_at_every_size_and_with_every_encoding() {
    let server = Server::start();
    let graph = |person, shot| json!({"graph": server.encode(photo(person, shot))["graph"]});
    let strangers: Vec<Value> = (0..7)
        .flat_map(|person| (0..10).map(move |shot| (person, shot)))
        .map(|(p, s)| graph(p, s))
        .collect();
    let encodings = [
        json!({"values": "whitened"}),
        json!({"values": "z_scores"}),
        json!({"values": "z_scores", "active_bits": 240}),
        json!({"values": "z_scores", "competition": "by_landmark", "active_bits": 10, "landmarks": 24}),
        json!({"values": "deviations", "competition": "by_landmark"}),
        json!({"values": "deviations", "landmarks": 24}),
    ];
    for (number, encoding) in encodings.into_iter().enumerate() {
        let collection = server.make(
            &format!("c{number}"),
            json!({"encoding": encoding, "false_accept_rate": 0.005}),
        );
        let (mut accepted, mut tried) = (0, 0);
        for (person, size) in (7..PEOPLE.len()).zip(1..) {
            collection.enroll(&person.to_string(), graph(person, 0));
            if [1, 5, 20, 30].contains(&size) {
                let (more_accepted, more_tried) = false_accepts(&collection, &strangers);
                (accepted, tried) = (accepted + more_accepted, tried + more_tried);
            }
        }
        assert!(
            tried > 3000 && accepted * 100 <= tried,
            "{accepted} of {tried} with {encoding}"
        );
        let genuine = (1..10)
            .filter(|&shot| collection.verify("7", graph(7, shot))["match"] == true)
            .count();
        assert!(genuine > 0, "no one is accepted with {encoding}");
    }
}

#[test]
fn thresholds_say_what_they_rest_on_and_tighten_with_every_face_to_resemble() {
    let server = Server::start();
    server.enroll("0", photo(0, 0));
    let alone = server.collection()["thresholds"].take();
    assert_eq!(
        (&alone["basis"], &alone["verify"]),
        (&json!("shipped"), &alone["identify"])
    );
    (1..6).for_each(|shot| drop(server.enroll("0", photo(0, shot))));
    assert!(server.verify("0", photo(0, 9))["threshold"].as_f64() < alone["verify"].as_f64());
    (1..30).for_each(|person| drop(server.enroll(&person.to_string(), photo(person, 0))));
    let full = server.collection()["thresholds"].take();
    assert_eq!(full["basis"], "blended");
    assert!(full["subjects_compared"].as_u64() >= Some(28));
    assert!(
        full["identify"].as_f64() < full["verify"].as_f64()
            && full["verify"].as_f64() > alone["verify"].as_f64(),
        "{full}"
    );
    assert_eq!(server.identify(photo(0, 9))["threshold"], full["identify"]);

    (0..3).for_each(|person| drop(server.enroll(&format!("{person} again"), photo(person, 1))));
    let moved = server.collection()["thresholds"]["verify"]
        .as_f64()
        .unwrap()
        - full["verify"].as_f64().unwrap();
    assert!(
        moved.abs() < 0.015,
        "people under two names moved the threshold by {moved}"
    );
}

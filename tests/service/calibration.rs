//! The promised false accept rate.

use crate::support::steps::enroll_people;
use crate::support::*;

/// Pairs of an enrolled person and an impostor's photo.
#[derive(Default)]
struct ImpostorTrials {
    tried: usize,
    /// Those that verify would accept.
    accepted: usize,
}

impl ImpostorTrials {
    /// Tries every probe against every subject of the collection.
    fn add(&mut self, collection: &Client, probes: &[Value]) {
        let threshold = collection.collection()["thresholds"]["verify"].as_f64();
        for probe in probes {
            let reply = collection
                .post("identify?limit=100", probe.clone())
                .json(200);
            for candidate in reply["faces"][0]["candidates"].as_array().unwrap() {
                self.tried += 1;
                if candidate["distance"].as_f64() <= threshold {
                    self.accepted += 1;
                }
            }
        }
    }
}

#[test]
fn strangers_before_the_same_camera_stay_out_at_every_size_and_with_every_encoding() {
    const IMPOSTORS: usize = 7;
    let server = Server::start();
    let graph = |person, shot| json!({"graph": server.encode(photo(person, shot))["graph"]});
    let mut impostor_probes = Vec::new();
    for person in 0..IMPOSTORS {
        for shot in 0..10 {
            impostor_probes.push(graph(person, shot));
        }
    }

    let encodings = [
        json!({"values": "whitened"}),
        json!({"values": "z_scores"}),
        json!({"values": "z_scores", "active_bits": 240}),
        json!({
            "values": "z_scores",
            "competition": "by_landmark",
            "active_bits": 10,
            "landmarks": 24,
        }),
        json!({"values": "deviations", "competition": "by_landmark"}),
        json!({"values": "deviations", "landmarks": 24}),
    ];
    for (number, encoding) in encodings.into_iter().enumerate() {
        let settings = json!({"encoding": encoding, "false_accept_rate": 0.005});
        let collection = server.make(&format!("c{number}"), settings);
        let mut trials = ImpostorTrials::default();
        for (person, gallery_size) in (IMPOSTORS..PEOPLE.len()).zip(1..) {
            collection.enroll(&person.to_string(), graph(person, 0));
            if [1, 5, 20, 30].contains(&gallery_size) {
                trials.add(&collection, &impostor_probes);
            }
        }
        let ImpostorTrials { tried, accepted } = trials;
        assert!(tried > 3000, "only {tried} trials with {encoding}");
        assert!(
            accepted * 100 <= tried,
            "{accepted} of {tried} with {encoding}"
        );

        let genuine_accepts = (1..10)
            .filter(|&shot| collection.verify("7", graph(7, shot))["match"] == true)
            .count();
        assert!(genuine_accepts > 0, "no one is accepted with {encoding}");
    }
}

#[test]
fn thresholds_say_what_they_rest_on_and_tighten_with_every_face_to_resemble() {
    let server = Server::start();
    let thresholds = || server.collection()["thresholds"].take();

    server.enroll("0", photo(0, 0));
    let alone = thresholds();
    assert_eq!(alone["basis"], "shipped");
    assert_eq!(alone["verify"], alone["identify"]);

    for shot in 1..6 {
        server.enroll("0", photo(0, shot));
    }
    let against_six_faces = server.verify("0", photo(0, 9));
    assert!(against_six_faces["threshold"].as_f64() < alone["verify"].as_f64());

    enroll_people(&server, 1..30);
    let full = thresholds();
    assert_eq!(full["basis"], "blended");
    assert!(full["subjects_compared"].as_u64() >= Some(28));
    assert!(
        full["identify"].as_f64() < full["verify"].as_f64(),
        "{full}"
    );
    assert!(full["verify"].as_f64() > alone["verify"].as_f64(), "{full}");
    assert_eq!(server.identify(photo(0, 9))["threshold"], full["identify"]);

    for person in 0..3 {
        server.enroll(&format!("{person} again"), photo(person, 1));
    }
    let moved = thresholds()["verify"].as_f64().unwrap() - full["verify"].as_f64().unwrap();
    assert!(
        moved.abs() < 0.015,
        "people under two names moved the threshold by {moved}"
    );
}

#[test]
fn thresholds_of_an_earlier_version_are_measured_again_and_the_faces_stay() {
    let server = Server::start();
    server.enroll("Ann", photo(0, 0));
    let before = server.collection();
    server.database.execute(
        r#"UPDATE collections SET calibration = calibration
           || '{"version": 0, "strangers": {"median": 0.5, "spread": 0.01}}'"#,
    );
    eventually("it is calibrated again", || server.collection() == before);
    assert_eq!(server.verify("Ann", photo(0, 0))["distance"], 0.0);
}

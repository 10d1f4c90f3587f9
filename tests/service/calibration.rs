//! The promised false accept rate.

use std::collections::HashSet;
use std::fs::{self, File};
use std::ops::Range;

use crate::support::bodies::random_template_line;
use crate::support::client::ADMIN_KEY;
use crate::support::process::{likeness, serve};
use crate::support::steps::{enroll_people, import, reports_metric};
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
    fn add(&mut self, collection: &Client, subjects: Range<usize>, probes: &[Value]) {
        for subject in subjects {
            for probe in probes {
                let verified = collection.verify(&subject.to_string(), probe.clone());
                self.tried += 1;
                self.accepted += usize::from(verified["match"] == true);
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
        for shot in 0..4 {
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
            if [1, 5, 20, 29].contains(&gallery_size) {
                trials.add(&collection, IMPOSTORS..person + 1, &impostor_probes);
            }
        }
        let ImpostorTrials { tried, accepted } = trials;
        assert!(tried > 1500, "only {tried} trials with {encoding}");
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

    let threshold = || {
        server.verify("0", photo(0, 0))["threshold"]
            .as_f64()
            .unwrap()
    };
    let against_one_face = threshold();
    for shot in 1..6 {
        server.enroll("0", photo(0, shot));
    }
    assert!(threshold() < against_one_face);

    enroll_people(&server, 1..30);
    let full = thresholds();
    assert_eq!(full["basis"], "blended");
    assert!(full["subjects_compared"].as_u64() >= Some(28));
    assert!(
        full["identify"].as_f64() < full["verify"].as_f64(),
        "{full}"
    );
    assert!(full["verify"].as_f64() > alone["verify"].as_f64(), "{full}");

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
    server
        .database
        .execute(r#"UPDATE collections SET calibration = calibration || '{"version": 1}'"#);
    eventually("it is calibrated again", || server.collection() == before);
    assert_eq!(server.verify("Ann", photo(0, 0))["distance"], 0.0);
}

#[test]
fn one_person_under_many_names_locks_no_one_out_and_is_listed() {
    const STAFF: Range<usize> = 1..31;
    const NAMES: usize = 55;
    let server = Server::neural();
    enroll_people(&server, STAFF);
    let identified = || {
        let is_identified = |&person: &usize| {
            let name = person.to_string();
            server.identify(photo(person, 1))["subject"] == name
        };
        STAFF.filter(is_identified).count()
    };
    let before = identified();
    assert!(before >= 27, "{before}");

    for name in 0..NAMES {
        server.enroll(&format!("alias {name}"), photo(0, name % 10));
    }
    assert!(identified() >= before);
    let compared = server.collection()["thresholds"]["subjects_compared"].take();
    assert!((31..35).contains(&compared.as_u64().unwrap()), "{compared}");

    let page = server.get("duplicates").json(200);
    let pairs = page["duplicates"].as_array().unwrap();
    let names = pairs.iter().flat_map(|pair| [&pair["a"], &pair["b"]]);
    let listed: HashSet<&str> = names.map(|name| name.as_str().unwrap()).collect();
    assert_eq!(listed.len(), NAMES);
    assert!(
        listed.iter().all(|name| name.starts_with("alias")),
        "{listed:?}"
    );
}

#[test]
fn unusable_evidence_gives_way_to_the_shipped_and_says_so() {
    let database = Database::new();
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    let mut command = likeness(folder.path());
    command
        .env("DATABASE_URL", database.url())
        .env("LIKENESS_ADMIN_KEY", ADMIN_KEY)
        .env("LIKENESS_LOG", "warn")
        .stderr(File::create(&log).unwrap());
    let (_process, server) = serve(&mut command);
    let shipped = server.collection()["thresholds"]["verify"].take();

    let padded = server.make("padded", json!({}));
    let lines = (0..300).map(|seed| random_template_line(&format!("r{seed}"), seed) + "\n");
    import(&padded, &String::from_iter(lines));
    let crowded = server.make("crowded", json!({}));
    for name in 0..12 {
        crowded.enroll(&name.to_string(), photo(0, 0));
    }

    for (collection, why) in [(&padded, "random bits"), (&crowded, "many names")] {
        let thresholds = collection.collection()["thresholds"].take();
        assert_eq!(thresholds["basis"], "shipped");
        assert_eq!(thresholds["verify"], shipped);
        assert!(
            thresholds["unusable_evidence"]
                .as_str()
                .unwrap()
                .contains(why)
        );
        assert!(fs::read_to_string(&log).unwrap().contains(why));
    }
    let metric = "likeness_collections_with_unusable_evidence";
    eventually("both are counted", || reports_metric(&server, metric, 2));

    enroll_people(&crowded, 12..24);
    assert_eq!(
        crowded.collection()["thresholds"]["unusable_evidence"],
        Value::Null
    );
    eventually("one is left", || reports_metric(&server, metric, 1));
}

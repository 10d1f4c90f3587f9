//! The neural and external engines.

use std::io::{self, Write};
use std::net::TcpListener;
use std::time::Duration;
use std::{fs, thread};

use image::ImageFormat;

use crate::support::bodies::by_embedding;
use crate::support::faces::{embedding, embedding_lines, saved, scene};
use crate::support::hub::{Hub, damaged_models};
use crate::support::server::likeness;
use crate::support::steps::{enroll_people, import};
use crate::support::wheels::{MODELS, models_folder};
use crate::support::*;

#[test]
fn neural_recognises_nearly_every_photo_and_no_stranger() {
    let server = Server::neural();
    assert_eq!(server.collection()["engine"], "neural");
    enroll_people(&server, 0..7);

    let mut recognised = 0;
    for person in 0..7 {
        let name = person.to_string();
        for shot in 1..10 {
            if server.identify(photo(person, shot))["subject"] == name {
                recognised += 1;
            }
        }
    }
    assert!(recognised >= 61, "{recognised} of 63");
    for impostor in 7..13 {
        for shot in 1..10 {
            let face = server.identify(photo(impostor, shot));
            assert_eq!(face["subject"], Value::Null, "photo {shot} of {impostor}");
        }
    }

    let encoded = server.encode(photo(0, 1));
    assert_eq!(length(&encoded["features"]), 128);
    assert_eq!(length(&encoded["landmarks"]), 5);
    assert_eq!(
        server.verify("0", encoded)["distance"],
        server.verify("0", photo(0, 1))["distance"]
    );

    let places = [(0, 10, 10, 0.7), (1, 700, 200, 9.0), (2, 2100, 1100, 2.0)];
    let group = saved(scene(2400, 1500, &places), ImageFormat::Jpeg);
    let faces = server.post("identify", group).json(200)["faces"].take();
    assert_eq!(column(&faces, "subject"), json!(["1", "2", "0"]));
}

#[test]
fn default_follows_the_models_only_while_it_is_empty_and_a_replica_without_them_says_so() {
    let plain = Server::start();
    assert_eq!(plain.collection()["engine"], "gabor");
    plain
        .within("new")
        .call("PUT", "", json!({"engine": "neural"}))
        .problem(503, "engine_unavailable", "models pull");

    let neural = Server::on(&plain.database, &[("LIKENESS_MODELS", &models_folder())]);
    assert_eq!(neural.collection()["engine"], "neural");
    let new = neural.make("new", json!({}));
    assert_eq!(new.collection()["engine"], "neural");
    neural.enroll("Ann", photo(0, 0));
    let classic = neural.make("classic", json!({"engine": "gabor"}));
    classic.enroll("Ann", photo(0, 0));

    let restarted = Server::ready_or_not(&plain.database, &[]);
    for replica in [&plain, &restarted] {
        let identified = replica.post("identify", photo(0, 0));
        identified.problem(503, "engine_unavailable", "models pull");
        let enrolled = replica.post("subjects/Bo/faces", photo(1, 0));
        enrolled.problem(503, "engine_unavailable", "models pull");
        let face = replica.within("classic").identify(photo(0, 0));
        assert_eq!(face["subject"], "Ann");
        eventually("it says what it lacks", || {
            let readiness = replica.get("/readyz");
            readiness.status == 503 && readiness.text().contains("`neural` engine's models")
        });
    }

    let neural_template = json!({"template": neural.encode(photo(0, 0))["template"]});
    classic.post("identify", neural_template).problem(
        409,
        "stale_template",
        "encode the face again",
    );

    plain
        .database
        .execute("UPDATE collections SET model = 'gabor-other' WHERE name = 'classic'");
    Server::ready_or_not(&plain.database, &[])
        .within("classic")
        .post("identify", photo(0, 0))
        .problem(503, "engine_unavailable", "gabor-other");
}

#[test]
fn pull_keeps_only_whole_files_with_the_right_hash_and_honours_a_proxy() {
    let folder = tempfile::tempdir().unwrap();
    let hub = Hub::serving(damaged_models());
    let proxy = Hub::serving(MODELS.clone());
    let pull = || {
        let mut command = likeness(folder.path());
        command
            .args(["models", "pull"])
            .env("HF_ENDPOINT", &hub.url);
        command
    };
    let files_kept = || fs::read_dir(folder.path().join("models")).unwrap().count();

    fails_naming(&mut pull(), "SHA-256");
    assert_eq!(files_kept(), 0);
    assert_eq!(hub.take_requests().len(), 1);

    succeeds(pull().env("HTTP_PROXY", &proxy.url));
    let requests = proxy.take_requests();
    let detector_url = format!("{}/opencv/face_detection_yunet/resolve/main/", hub.url);
    assert!(requests[0].contains(&detector_url), "{requests:?}");

    succeeds(&mut pull());
    assert_eq!(files_kept(), 2);
    assert_eq!(hub.take_requests().len(), 0);

    let data_dir = folder.path().display().to_string();
    let collection = Server::on(&Database::new(), &[("LIKENESS_DATA_DIR", &data_dir)]).collection();
    assert_eq!(collection["engine"], "neural");
    fails_naming(
        likeness(folder.path()).args(["--models", "/nowhere"]),
        "yunet",
    );
}

fn first_start(hub: &str, variables: &[(&str, &str)]) -> Server {
    let online = [("HF_HUB_OFFLINE", "0"), ("HF_ENDPOINT", hub)];
    Server::on(&Database::new(), &[&online, variables].concat())
}

#[test]
fn the_first_start_gets_the_neural_models_unless_it_is_told_not_to() {
    let hub = Hub::serving(MODELS.clone());
    for turned_off in [
        ("HF_HUB_OFFLINE", "1"),
        ("LIKENESS_DOWNLOAD_MODELS", "false"),
    ] {
        assert_eq!(
            first_start(&hub.url, &[turned_off]).collection()["engine"],
            "gabor"
        );
    }
    assert_eq!(hub.take_requests().len(), 0);

    let server = first_start(&hub.url, &[("HF_TOKEN", "hf_secret")]);
    let collection = server.collection();
    assert_eq!(collection["engine"], "neural");
    assert_eq!(collection["engine_notice"], Value::Null);
    let requests = hub.take_requests();
    assert_eq!(requests.len(), 2);
    assert!(
        requests
            .iter()
            .all(|head| head.contains("Bearer hf_secret"))
    );
}

/// It sends a reply's head, and then a byte of the body now and then.
fn trickling_hub() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || -> io::Result<()> {
        let (mut stream, _) = listener.accept()?;
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 232589\r\n\r\n")?;
        loop {
            stream.write_all(b"x")?;
            thread::sleep(Duration::from_millis(200));
        }
    });
    url
}

#[test]
fn without_a_working_hub_it_starts_on_gabor_and_says_what_that_costs() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let hubs = [
        format!("http://{}", silent.local_addr().unwrap()),
        trickling_hub(),
        Hub::serving(damaged_models()).url,
    ];
    for server in at_once(&hubs, |hub| first_start(hub, &[])) {
        let collection = server.collection();
        assert_eq!(collection["engine"], "gabor");
        assert!(
            collection["engine_notice"]
                .as_str()
                .unwrap()
                .contains("models pull")
        );
        server.enroll("Ann", photo(0, 0));
    }
}

#[test]
fn external_ranks_but_accepts_no_one_until_it_has_subjects_enough() {
    let server = Server::start();
    let external = server.make("arcface", json!({"engine": "external"}));
    for person in 0..19 {
        external.enroll(&format!("p{person}"), by_embedding(person, 0));
    }
    let early = external.identify(by_embedding(3, 1));
    assert_eq!(early["candidates"][0]["subject"], "p3");
    assert_eq!(early["match"], false);
    assert_eq!(early["threshold"], Value::Null);
    assert!(early["reason"].as_str().unwrap().contains("20 subjects"));
    assert_eq!(external.verify("p3", by_embedding(3, 0))["match"], false);

    let too_short = json!({"features": embedding(0, 0)[..64]});
    external
        .post("identify", too_short)
        .problem(422, "bad_features", "128 values");
    external
        .post("identify", photo(0, 0))
        .problem(400, "bad_request", "`features`");

    external.enroll("p19", by_embedding(19, 0));
    assert_eq!(external.identify(by_embedding(3, 1))["subject"], "p3");

    import(&external, &embedding_lines(20..200));
    for person in 0..200 {
        let face = external.identify(by_embedding(person, 1));
        assert_eq!(face["subject"], format!("p{person}"));
    }
    let false_accepts = (1000..1500)
        .filter(|&impostor| external.identify(by_embedding(impostor, 0))["match"] == true)
        .count();
    assert!(false_accepts <= 1, "{false_accepts} of 500");
}

#[test]
fn external_takes_model_graphs_of_any_shape() {
    let server = Server::start();
    let external = server.make("ebgm", json!({"engine": "external"}));
    let graph_of_30_jets = |person, shot| {
        let face = server.encode(photo(person, shot));
        json!({"graph": face["graph"].as_array().unwrap()[..30]})
    };
    for person in 0..32 {
        external.enroll(&person.to_string(), graph_of_30_jets(person, 0));
    }

    let mut ranked_first = 0;
    for person in 0..32 {
        let name = person.to_string();
        let face = external.identify(graph_of_30_jets(person, 1));
        if face["candidates"][0]["subject"] == name {
            ranked_first += 1;
        }
    }
    assert!(ranked_first >= 22, "{ranked_first} of 32");
}

//! The neural and external engines.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use image::ImageFormat;

use crate::commands::{fails_naming, succeeds};
use crate::support::faces::{embedding, embedding_lines, saved, scene};
use crate::support::server::likeness;
use crate::support::wheels::{MODELS, models_folder};
use crate::support::*;

#[test]
fn neural_recognises_nearly_every_photo_and_no_stranger() {
    let server = Server::neural();
    assert_eq!(server.collection()["engine"], "neural");
    (0..7).for_each(|person| drop(server.enroll(&person.to_string(), photo(person, 0))));
    let named = |person: usize| {
        Vec::from_iter((1..10).map(|shot| server.identify(photo(person, shot))["subject"].take()))
    };
    let right: usize = (0..7)
        .map(|person| {
            named(person)
                .iter()
                .filter(|&name| *name == json!(person.to_string()))
                .count()
        })
        .sum();
    assert!(right >= 61, "{right} of 63");
    assert!((7..13).flat_map(named).all(|name| name.is_null()));

    let encoded = server.encode(photo(0, 1));
    assert_eq!(
        (
            encoded["features"].as_array().unwrap().len(),
            encoded["landmarks"].as_array().unwrap().len()
        ),
        (128, 5)
    );
    assert_eq!(
        server.verify("0", encoded)["distance"],
        server.verify("0", photo(0, 1))["distance"]
    );
    let group = saved(
        scene(
            2400,
            1500,
            &[(0, 10, 10, 0.7), (1, 700, 200, 9.0), (2, 2100, 1100, 2.0)],
        ),
        ImageFormat::Jpeg,
    );
    assert_eq!(
        column(
            &server.post("identify", group).json(200)["faces"],
            "subject"
        ),
        json!(["1", "2", "0"])
    );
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
    assert_eq!(
        [
            &neural.collection()["engine"],
            &neural.make("new", json!({})).collection()["engine"]
        ],
        ["neural"; 2]
    );
    neural.enroll("Ann", photo(0, 0));
    neural
        .make("classic", json!({"engine": "gabor"}))
        .enroll("Ann", photo(0, 0));

    let restarted = Server::on(&plain.database, &[]);
    for replica in [&plain, &restarted] {
        replica
            .post("identify", photo(0, 0))
            .problem(503, "engine_unavailable", "models pull");
        replica.post("subjects/Bo/faces", photo(1, 0)).problem(
            503,
            "engine_unavailable",
            "models pull",
        );
        assert_eq!(
            replica.within("classic").identify(photo(0, 0))["subject"],
            "Ann"
        );
    }
    let template = json!({"template": neural.encode(photo(0, 0))["template"]});
    neural.within("classic").post("identify", template).problem(
        409,
        "stale_template",
        "encode the face again",
    );
    plain
        .database
        .execute("UPDATE collections SET model = 'gabor-other' WHERE name = 'classic'");
    Server::on(&plain.database, &[])
        .within("classic")
        .post("identify", photo(0, 0))
        .problem(503, "engine_unavailable", "gabor-other");
}

/// A stand-in for the hub, or a proxy to it, that serves the models (or `damaged` ones) and reports each request line.
fn hub(damaged: bool) -> (String, mpsc::Receiver<String>) {
    let (listener, (report, requests)) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let mut lines = BufReader::new(stream.try_clone().unwrap())
                .lines()
                .map_while(Result::ok);
            while let Some(request) =
                Vec::from_iter(lines.by_ref().take_while(|line| !line.is_empty())).first()
            {
                report.send(request.clone()).ok();
                let file = MODELS
                    .iter()
                    .find(|(name, _)| request.contains(name.as_str()))
                    .map(|(_, bytes)| &bytes[usize::from(damaged)..]);
                let file = file.expect("one of the two files is asked for");
                stream
                    .write_all(
                        &[
                            format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", file.len())
                                .as_bytes(),
                            file,
                        ]
                        .concat(),
                    )
                    .unwrap();
            }
        }
    });
    (url, requests)
}

#[test]
fn pull_keeps_only_whole_files_with_the_right_hash_and_honours_a_proxy() {
    let folder = tempfile::tempdir().unwrap();
    let pull = |hub: &str| {
        let mut command = likeness(folder.path());
        command.args(["models", "pull"]).env("HF_ENDPOINT", hub);
        command
    };
    let pulled = || fs::read_dir(folder.path().join("models")).unwrap().count();
    let ((bad, bad_requests), (good, requests)) = (hub(true), hub(false));
    fails_naming(&mut pull(&bad), "SHA-256");
    assert_eq!((pulled(), bad_requests.try_iter().count()), (0, 1));

    succeeds(pull(&bad).env("HTTP_PROXY", &good));
    let requests: Vec<String> = requests.try_iter().collect();
    assert!(
        requests[0].contains(&format!("{bad}/opencv/face_detection_yunet/resolve/main/")),
        "{requests:?}"
    );
    succeeds(&mut pull(&bad));
    assert_eq!((pulled(), bad_requests.try_iter().count()), (2, 0));

    let data_dir = folder.path().display().to_string();
    assert_eq!(
        Server::on(&Database::new(), &[("LIKENESS_DATA_DIR", &data_dir)]).collection()["engine"],
        "neural"
    );
    fails_naming(
        likeness(folder.path()).args(["--models", "/nowhere"]),
        "yunet",
    );
}

#[test]
fn external_ranks_but_accepts_no_one_until_it_has_subjects_enough() {
    let server = Server::start();
    let external = server.make("arcface", json!({"engine": "external"}));
    let face = |person, shot| json!({"features": embedding(person, shot)});
    (0..19).for_each(|person| drop(external.enroll(&format!("p{person}"), face(person, 0))));
    let early = external.identify(face(3, 1));
    assert_eq!(
        (
            &early["candidates"][0]["subject"],
            &early["match"],
            &early["threshold"]
        ),
        (&json!("p3"), &json!(false), &Value::Null)
    );
    assert!(
        early["reason"].as_str().unwrap().contains("20 subjects")
            && external.verify("p3", face(3, 0))["match"] == false
    );
    external
        .post("identify", json!({"features": embedding(0, 0)[..64]}))
        .problem(422, "bad_features", "128 values");
    external
        .post("identify", photo(0, 0))
        .problem(400, "bad_request", "`features`");

    external.enroll("p19", face(19, 0));
    assert_eq!(external.identify(face(3, 1))["subject"], "p3");
    external
        .post("import", &*embedding_lines(20..200))
        .json(200);
    assert!(
        (0..200)
            .all(|person| external.identify(face(person, 1))["subject"] == format!("p{person}"))
    );
    assert!(
        (1000..1500)
            .filter(|&stranger| external.identify(face(stranger, 0))["match"] == true)
            .count()
            <= 1
    );
}

#[test]
fn external_takes_model_graphs_of_any_shape() {
    let server = Server::start();
    let external = server.make("ebgm", json!({"engine": "external"}));
    let graph = |person, shot| json!({"graph": server.encode(photo(person, shot))["graph"].as_array().unwrap()[..30]});
    (0..32).for_each(|person| drop(external.enroll(&person.to_string(), graph(person, 0))));
    let nearest = (0..32)
        .filter(|&person| {
            external.identify(graph(person, 1))["candidates"][0]["subject"]
                == json!(person.to_string())
        })
        .count();
    assert!(nearest >= 22, "{nearest} of 32");
}

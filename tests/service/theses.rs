//! The two theses' experiments, and what of them is served.

use std::fs;

use crate::commands::{fails_naming, succeeds};
use crate::support::faces::{random_template, write_folder};
use crate::support::server::likeness;
use crate::support::*;

/// The suite's JSON, and its page.
fn suite(people: usize, arguments: &[&str]) -> (Value, String) {
    let folder = tempfile::tempdir().unwrap();
    write_folder(&folder.path().join("faces"), people, 10);
    fs::rename(
        folder.path().join("faces/p0"),
        folder.path().join("faces/<i>"),
    )
    .unwrap();
    let (json, _) = succeeds(
        likeness(folder.path())
            .current_dir(&folder)
            .args(["eval", "faces", "--json", "--report", "r.html"])
            .args(arguments),
    );
    (
        serde_json::from_str(&json).unwrap(),
        fs::read_to_string(folder.path().join("r.html")).unwrap(),
    )
}

#[test]
fn kites_main_findings_hold() {
    let (results, page) = suite(24, &["--suite", "dfm"]);
    let rank1 = |method: &str| results["methods"][method]["rank1"].as_f64().unwrap();
    assert!(
        rank1("dfm-whitened") > rank1("dfm-bz")
            && rank1("dfm-bz") > rank1("cos-am")
            && rank1("voting") > rank1("cos-am"),
        "{}",
        results["methods"]
    );
    assert!(
        rank1("cos-zn") > rank1("cos-zna")
            && rank1("phase-gray") > 0.5
            && rank1("eigenfaces") > 0.4
    );
    let at_half = |form: &str| results["sweeps"]["m"][form][5][1].as_f64().unwrap();
    assert!(
        at_half("z-scores") == rank1("dfm-bz")
            && at_half("absolute z-scores") < at_half("z-scores")
    );
    assert_eq!(
        results["entropy"]["bits of z-scores, m = 960"]["pattern"],
        1.0
    );
    assert!(results["best_landmarks"]["24 by channel capacity"]["cos-zn"].as_f64() > Some(0.7));
    assert_eq!(
        (page.matches("<svg").count(), page.matches("<img").count()),
        (10, 3 + 1 + 16)
    );
    assert!(page.contains("&lt;i&gt;") && !page.contains("<i>") && !page.contains("src=\"http"));
}

#[test]
fn mas_regions_beat_the_whole_image() {
    let (results, page) = suite(
        30,
        &["--suite", "regional", "--gallery", "2", "--splits", "6"],
    );
    let auc = |method: &str| results["methods"][method]["auc"].as_f64().unwrap();
    assert!(
        auc("pca-method1") > auc("pca-whole") && auc("pca-method2") > auc("pca-whole"),
        "{results}"
    );
    assert!(
        ["whole", "method1", "method2", "method3", "method4"]
            .iter()
            .all(|method| auc(&format!("slda-{method}")) > 0.8),
        "{results}"
    );
    assert_eq!(page.matches("<svg").count(), 2);

    let three_levels = [
        "--suite",
        "regional",
        "--aligned",
        "--grid",
        "3x3,2x2",
        "--splits",
        "2",
    ];
    let (results, _) = suite(6, &three_levels);
    assert!(
        results["by_gallery"]["8"]["pca-method1"]["auc"].as_f64() > Some(0.9),
        "{results}"
    );
    assert_eq!(results, suite(6, &three_levels).0);
    fails_naming(
        likeness("x".as_ref()).args(["eval", "x", "--suite", "regional", "--grid", "40x40"]),
        "1 to 30",
    );
}

#[test]
fn regional_voting_is_served_and_follows_enrollments_and_deletions() {
    let server = Server::start();
    server
        .call(
            "PATCH",
            "",
            json!({"keep_crops": true, "false_accept_rate": 0.01}),
        )
        .json(200);
    let vote = |client: &Client, name: usize, photo| {
        client.post(&format!("subjects/{name}/verify?method=regional"), photo)
    };
    server.enroll("7", photo(7, 0));
    vote(&server, 7, photo(7, 1)).problem(409, "conflict", "/regional/train");
    server
        .post("regional/train", "")
        .problem(409, "conflict", "20 subjects");
    (8..PEOPLE.len()).for_each(|person| drop(server.enroll(&person.to_string(), photo(person, 0))));

    let replica = Server::on(&server.database, &[]);
    for subspace in ["slda", "pca"] {
        assert_eq!(
            server
                .post("regional/train", json!({"subspace": subspace}))
                .json(200)["subjects"],
            30
        );
        let accepted = |pairs: &mut dyn Iterator<Item = (usize, Vec<u8>)>| {
            pairs
                .filter(|(name, photo)| {
                    vote(&replica, *name, photo.clone()).json(200)["match"] == true
                })
                .count()
        };
        assert!(
            accepted(
                &mut (0..7).flat_map(
                    |stranger| (7..37).map(move |name| (name, photo(stranger, name % 10)))
                )
            ) <= 4,
            "{subspace}"
        );
        assert!(
            accepted(
                &mut (7..13)
                    .flat_map(|person| (1..10).map(move |shot| (person, photo(person, shot))))
            ) >= 15,
            "{subspace}"
        );
    }

    server.enroll("0", photo(0, 0));
    let reply = vote(&replica, 0, photo(0, 0)).json(200);
    assert_eq!(
        (&reply["match"], &reply["votes"]["regions"]),
        (&json!(true), &json!(vec![[true; 10]; 10]))
    );
    let door = server.with_key(
        server.post("/v1/keys", json!({"role": "match"})).json(201)["key"]
            .as_str()
            .unwrap(),
    );
    assert_eq!(
        vote(&door, 0, photo(0, 0)).json(200),
        json!({"match": true, "box": reply["box"]})
    );
    server.delete("subjects/0").json(204);
    vote(&replica, 0, photo(0, 0)).problem(404, "not_found", "no subject");
    server.enroll("0", json!({"template": {"norm": server.collection()["norm"], "bits": random_template(0)["bits"]}}));
    vote(&replica, 0, photo(0, 0)).problem(409, "conflict", "no crop");
}

#[test]
fn the_mean_face_is_drawn_and_follows_the_norm() {
    let server = Server::start();
    let shipped = server.get("norm/image");
    assert_eq!(shipped.headers["content-type"], "image/png");
    assert_eq!(
        server.post("encode", shipped.bytes.clone()).json(200)["faces"]
            .as_array()
            .unwrap()
            .len(),
        1,
        "it does not look like a face"
    );
    (0..8).for_each(|person| drop(server.enroll(&person.to_string(), photo(person, 0))));
    assert!(server.get("norm/image").bytes != shipped.bytes);
    server
        .make("other", json!({"engine": "external"}))
        .get("norm/image")
        .problem(409, "conflict", "gabor");
}

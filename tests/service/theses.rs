//! The two theses' experiments, and what of them is served.

use std::fs;

use crate::support::bodies::by_random_template_under;
use crate::support::faces::write_folder;
use crate::support::server::likeness;
use crate::support::steps::{change_settings, enroll_people, with_new_key};
use crate::support::*;

/// What `likeness eval` gives: its JSON, and its HTML report.
struct Evaluation {
    results: Value,
    page: String,
}

/// Evaluates the first people. One is named `<i>`, which the page must escape.
fn evaluate(people: usize, arguments: &[&str]) -> Evaluation {
    let folder = tempfile::tempdir().unwrap();
    let faces = folder.path().join("faces");
    write_folder(&faces, people, 10);
    fs::rename(faces.join("p0"), faces.join("<i>")).unwrap();
    let printed = succeeds(
        likeness(folder.path())
            .current_dir(&folder)
            .args(["eval", "faces", "--json", "--report", "r.html"])
            .args(arguments),
    );
    Evaluation {
        results: serde_json::from_str(&printed.stdout).unwrap(),
        page: fs::read_to_string(folder.path().join("r.html")).unwrap(),
    }
}

#[test]
fn kites_main_findings_hold() {
    let Evaluation { results, page } = evaluate(24, &["--suite", "dfm"]);

    let methods = &results["methods"];
    let rank1 = |method: &str| methods[method]["rank1"].as_f64().unwrap();
    assert!(rank1("dfm-whitened") > rank1("dfm-bz"), "{methods}");
    assert!(rank1("dfm-bz") > rank1("cos-am"), "{methods}");
    assert!(rank1("voting") > rank1("cos-am"), "{methods}");
    assert!(rank1("cos-zn") > rank1("cos-zna"), "{methods}");
    assert!(rank1("phase-gray") > 0.5, "{methods}");
    assert!(rank1("eigenfaces") > 0.4, "{methods}");

    // The rank-1 rate with half of the bits active.
    let at_half = |form: &str| results["sweeps"]["m"][form][5][1].as_f64().unwrap();
    assert_eq!(at_half("z-scores"), rank1("dfm-bz"));
    assert!(at_half("absolute z-scores") < at_half("z-scores"));

    let entropy = &results["entropy"]["bits of z-scores, m = 960"];
    assert_eq!(entropy["pattern"], 1.0);
    let best_landmarks = &results["best_landmarks"]["24 by channel capacity"];
    assert!(best_landmarks["cos-zn"].as_f64() > Some(0.7));

    assert_eq!(page.matches("<svg").count(), 10);
    assert_eq!(page.matches("<img").count(), 3 + 1 + 16);
    assert!(page.contains("&lt;i&gt;"));
    assert!(!page.contains("<i>"));
    assert!(!page.contains("src=\"http"));
}

#[test]
fn mas_regions_beat_the_whole_image() {
    let two_levels = ["--suite", "regional", "--gallery", "2", "--splits", "6"];
    let Evaluation { results, page } = evaluate(30, &two_levels);
    let auc = |method: &str| results["methods"][method]["auc"].as_f64().unwrap();
    assert!(auc("pca-method1") > auc("pca-whole"), "{results}");
    assert!(auc("pca-method2") > auc("pca-whole"), "{results}");
    for method in ["whole", "method1", "method2", "method3", "method4"] {
        assert!(auc(&format!("slda-{method}")) > 0.8, "{method}: {results}");
    }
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
    let results = evaluate(6, &three_levels).results;
    let with_eight_photos = &results["by_gallery"]["8"]["pca-method1"];
    assert!(with_eight_photos["auc"].as_f64() > Some(0.9), "{results}");
    assert_eq!(results, evaluate(6, &three_levels).results);

    let too_fine = ["eval", "x", "--suite", "regional", "--grid", "40x40"];
    fails_naming(likeness("x".as_ref()).args(too_fine), "1 to 30");
}

/// Verifies by regional voting that the probe shows the claimed person.
fn vote(client: &Client, claimed: usize, probe: Vec<u8>) -> Reply {
    client.post(&format!("subjects/{claimed}/verify?method=regional"), probe)
}

fn is_accepted(client: &Client, claimed: usize, probe: Vec<u8>) -> bool {
    vote(client, claimed, probe).json(200)["match"] == true
}

/// Of 210 trials: seven impostors each claim to be each of the 30 subjects.
fn false_accepts(client: &Client) -> usize {
    let mut accepted = 0;
    for impostor in 0..7 {
        for claimed in 7..PEOPLE.len() {
            if is_accepted(client, claimed, photo(impostor, claimed % 10)) {
                accepted += 1;
            }
        }
    }
    accepted
}

/// Of 54 trials: six subjects each show their nine other photos.
fn genuine_accepts(client: &Client) -> usize {
    let mut accepted = 0;
    for person in 7..13 {
        for shot in 1..10 {
            if is_accepted(client, person, photo(person, shot)) {
                accepted += 1;
            }
        }
    }
    accepted
}

#[test]
fn regional_voting_is_served_and_follows_enrollments_and_deletions() {
    let server = Server::start();
    change_settings(
        &server,
        json!({"keep_crops": true, "false_accept_rate": 0.01}),
    );
    server.enroll("7", photo(7, 0));
    vote(&server, 7, photo(7, 1)).problem(409, "conflict", "/regional/train");
    server
        .post("regional/train", "")
        .problem(409, "conflict", "20 subjects");
    enroll_people(&server, 8..PEOPLE.len());

    let replica = Server::on(&server.database, &[]);
    for subspace in ["slda", "pca"] {
        let trained = server.post("regional/train", json!({"subspace": subspace}));
        assert_eq!(trained.json(200)["subjects"], 29);
        assert!(false_accepts(&replica) <= 4, "{subspace}");
        assert!(genuine_accepts(&replica) >= 15, "{subspace}");
    }

    server.enroll("0", photo(0, 0));
    let reply = vote(&replica, 0, photo(0, 0)).json(200);
    assert_eq!(reply["match"], true);
    assert_eq!(reply["votes"]["regions"], json!(vec![[true; 10]; 10]));
    let door = with_new_key(&server, json!({"role": "match"}));
    let decision = vote(&door, 0, photo(0, 0)).json(200);
    assert_eq!(decision, json!({"match": true, "box": reply["box"]}));

    server.delete("subjects/0").json(204);
    vote(&replica, 0, photo(0, 0)).problem(404, "not_found", "no subject");

    let norm = server.collection()["norm"].take();
    server.enroll("0", by_random_template_under(&norm, 0));
    vote(&replica, 0, photo(0, 0)).problem(409, "conflict", "no crop");
}

#[test]
fn the_mean_face_is_drawn_and_follows_the_norm() {
    let server = Server::start();
    let shipped = server.get("norm/image");
    assert_eq!(shipped.headers["content-type"], "image/png");
    let encoded = server.post("encode", shipped.bytes.clone()).json(200);
    assert_eq!(length(&encoded["faces"]), 1, "it does not look like a face");

    enroll_people(&server, 0..8);
    assert!(server.get("norm/image").bytes != shipped.bytes);

    let external = server.make("other", json!({"engine": "external"}));
    external.get("norm/image").problem(409, "conflict", "gabor");
}

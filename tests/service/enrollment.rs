//! What enrolling accepts and refuses.

use image::{ImageFormat, imageops};

use crate::support::faces::{base64, blank, grey, random_template, saved, scene};
use crate::support::*;

#[test]
fn bad_input_names_its_cause_and_changes_nothing() {
    let server = Server::start();
    let before = server.database.dump();
    let jet = vec![0.5; 40];
    let with_nan = json!({"graph": vec![&jet; 48]})
        .to_string()
        .replacen("0.5", "NaN", 1);
    let cases = [
        (Vec::new(), 422, "bad_image", "empty"),
        (
            b"<html>502</html>".to_vec(),
            422,
            "bad_image",
            "not an image",
        ),
        (photo(0, 0)[..5000].to_vec(), 422, "bad_image", "cut short"),
        (blank(), 422, "no_face", "no face"),
        (with_nan.into(), 422, "bad_graph", "`graph`"),
        (
            json!({"graph": vec![&jet; 47]}).to_string().into(),
            422,
            "bad_graph",
            "47 of 40",
        ),
        (
            json!({"graph": [jet, [0.5]]}).to_string().into(),
            422,
            "bad_graph",
            "jet 1",
        ),
        (
            json!({"graph": vec![vec![0.0; 40]; 48]}).to_string().into(),
            422,
            "bad_graph",
            "no face",
        ),
        (
            json!({"features": Vec::from_iter(0..128)})
                .to_string()
                .into(),
            422,
            "bad_features",
            "1920",
        ),
        (
            json!({"template": {"norm": 1, "bits": "AAAA"}})
                .to_string()
                .into(),
            422,
            "bad_template",
            "240 bytes",
        ),
        (
            json!({"template": {"norm": 7, "bits": random_template(0)["bits"]}})
                .to_string()
                .into(),
            409,
            "stale_template",
            "norm 7",
        ),
        (
            json!({"image": "https://example.com/ann.jpg"})
                .to_string()
                .into(),
            422,
            "bad_image",
            "fetches no URL",
        ),
        (
            json!({"image": "", "template": random_template(0)})
                .to_string()
                .into(),
            400,
            "bad_request",
            "exactly one",
        ),
        (
            json!({"photo": ""}).to_string().into(),
            400,
            "bad_request",
            "exactly one",
        ),
    ];
    for (body, status, code, cause) in cases {
        server
            .post("subjects/Ann/faces", body)
            .problem(status, code, cause);
    }
    server
        .post_form("subjects/Ann/faces", &[], &[("file", &photo(0, 0))])
        .problem(400, "bad_request", "`image`");
    server
        .post("subjects/Ann/faces?uniqe=true", photo(0, 0))
        .problem(400, "bad_request", "uniqe");
    assert_eq!(server.database.dump(), before);
}

#[test]
fn a_template_of_another_encoding_is_stale_though_its_norm_has_the_same_number() {
    let server = Server::start();
    let other = server.make(
        "other",
        json!({"encoding": {"values": "z_scores", "active_bits": 240}}),
    );
    let template = other.encode(photo(0, 0))["template"].take();
    server
        .post("identify", json!({"template": template}))
        .problem(409, "stale_template", "another model");
    other
        .post(
            "identify",
            json!({"template": {"norm": 1, "bits": base64(&[0; 240])}}),
        )
        .problem(422, "bad_template", "number of bits");
}

#[test]
fn a_face_too_poor_to_be_of_use_is_refused_with_the_reason() {
    let server = Server::start();
    let tiny = saved(scene(36, 44, &[(0, 0, 0, 0.4)]), ImageFormat::Png);
    let blurred = saved(imageops::blur(&grey(0, 0), 3.0), ImageFormat::Png);
    server
        .post("subjects/Ann/faces", tiny)
        .problem(422, "face_too_small", "pixels wide");
    server
        .post("subjects/Ann/faces", blurred.clone())
        .problem(422, "face_blurred", "sharper");
    server
        .post_form("compare", &[], &[("a", &blurred), ("b", &blurred)])
        .problem(422, "face_blurred", "sharper");
    assert_eq!(server.collection()["subjects"], 0);
}

#[test]
fn a_retry_enrolls_once_and_metadata_comes_back_on_a_match() {
    let server = Server::start();
    let metadata = json!({"badge": 7, "note": "a \u{0} in text"});
    let first = server.enroll(
        "Ann",
        json!({"image": base64(&photo(0, 0)), "metadata": metadata}),
    );
    let again = server.enroll("Ann", photo(0, 0));
    assert_eq!(
        (&again["face_id"], &first["new"], &again["new"]),
        (&first["face_id"], &json!(true), &json!(false))
    );
    assert_eq!(server.collection()["faces"], 1);
    assert_eq!(
        server.identify(photo(0, 0))["candidates"][0]["metadata"],
        metadata
    );
    server
        .post_form(
            "subjects/Bo/faces",
            &[],
            &[
                ("image", &photo(1, 0)),
                (
                    "metadata",
                    b"[0.10000000000000009,\n123456789012345678901234567890]",
                ),
            ],
        )
        .json(201);
    assert!(
        server
            .get("export")
            .text()
            .contains("[0.10000000000000009, 123456789012345678901234567890]")
    );
}

#[test]
fn unique_lets_one_of_many_simultaneous_sign_ups_through_across_replicas() {
    let database = Database::new();
    let replicas = [(); 2].map(|()| Server::on(&database, &[]));
    let sign_up = |n: usize| {
        replicas[n % 2].post(
            &format!("subjects/account{n}/faces?unique=true"),
            photo(0, 0),
        )
    };
    let replies: Vec<_> = std::thread::scope(|scope| {
        Vec::from_iter((0..12).map(|n| scope.spawn(move || sign_up(n))))
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    });
    let (won, lost): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 201);
    assert_eq!(won.len(), 1);
    let winner = won[0].json(201)["subject"].take();
    lost.iter().for_each(|reply| {
        assert_eq!(
            reply.problem(409, "already_enrolled", "matches")["subject"],
            winner
        )
    });
    replicas[0]
        .post(
            &format!("subjects/{}/faces?unique=true", winner.as_str().unwrap()),
            photo(0, 1),
        )
        .json(201);
    replicas[1]
        .post("subjects/someone-else/faces?unique=true", photo(1, 0))
        .json(201);
}

#[test]
fn duplicates_lists_each_pair_once() {
    let server = Server::start();
    (0..6).for_each(|person| drop(server.enroll(&person.to_string(), photo(person, 0))));
    server.enroll("2", photo(2, 1));
    server.enroll("2 again", saved(grey(2, 0), ImageFormat::Jpeg));
    let page = server.get("duplicates").json(200);
    assert_eq!(
        (
            column(&page["duplicates"], "a"),
            column(&page["duplicates"], "b")
        ),
        (json!(["2"]), json!(["2 again"]))
    );
    assert_eq!(
        (&page["next_cursor"], &page["progress"]),
        (&Value::Null, &json!(1.0))
    );
}

#[test]
fn duplicates_are_paged_in_a_large_collection() {
    let server = Server::start();
    let line = |subject: u64| {
        format!(
            "{}\n",
            json!({"subject": subject.to_string(), "template": random_template(subject % 20_000)})
        )
    };
    server
        .post(
            "import",
            &*String::from_iter((0..20_000).chain([20_001, 39_999]).map(line)),
        )
        .json(200);
    let first = server.get("duplicates").json(200);
    let second = server
        .get(&format!(
            "duplicates?cursor={}",
            first["next_cursor"].as_str().unwrap()
        ))
        .json(200);
    assert_eq!(
        [&first, &second].map(|page| column(&page["duplicates"], "b")),
        [json!(["20001"]), json!(["39999"])]
    );
    assert!(first["progress"].as_f64() < Some(1.0) && second["next_cursor"].is_null());
}

//! What enrolling accepts and refuses.

use image::{ImageFormat, imageops};

use crate::support::bodies::{by_random_template_under, random_template_line};
use crate::support::client::Payload;
use crate::support::faces::{base64, blank, grey, random_template, saved, scene};
use crate::support::steps::{compare, enroll_people, import};
use crate::support::*;

fn try_enroll(server: &Server, face: impl Into<Payload>) -> Reply {
    server.post("subjects/Ann/faces", face)
}

#[test]
fn bad_input_names_its_cause_and_changes_nothing() {
    let server = Server::start();
    let before = server.database.dump();

    try_enroll(&server, "").problem(422, "bad_image", "empty");
    try_enroll(&server, "<html>502</html>").problem(422, "bad_image", "not an image");
    try_enroll(&server, photo(0, 0)[..5000].to_vec()).problem(422, "bad_image", "cut short");
    try_enroll(&server, blank()).problem(422, "no_face", "no face");

    let jet = vec![0.5; 40];
    let whole_graph = json!({"graph": vec![&jet; 48]}).to_string();
    let with_nan = whole_graph.replacen("0.5", "NaN", 1);
    try_enroll(&server, with_nan.as_str()).problem(422, "bad_graph", "`graph`");
    let a_jet_missing = json!({"graph": vec![&jet; 47]});
    try_enroll(&server, a_jet_missing).problem(422, "bad_graph", "47 of 40");
    let uneven_jets = json!({"graph": [jet, [0.5]]});
    try_enroll(&server, uneven_jets).problem(422, "bad_graph", "jet 1");
    let all_zero = json!({"graph": vec![vec![0.0; 40]; 48]});
    try_enroll(&server, all_zero).problem(422, "bad_graph", "no face");

    let too_few_features = json!({"features": Vec::from_iter(0..128)});
    try_enroll(&server, too_few_features).problem(422, "bad_features", "1920");
    let too_few_bits = json!({"template": {"norm": 1, "bits": "AAAA"}});
    try_enroll(&server, too_few_bits).problem(422, "bad_template", "240 bytes");
    let another_norm = by_random_template_under(&json!(7), 0);
    try_enroll(&server, another_norm).problem(409, "stale_template", "norm 7");

    let link = json!({"image": "https://example.com/ann.jpg"});
    try_enroll(&server, link).problem(422, "bad_image", "fetches no URL");
    let two_forms = json!({"image": "", "template": random_template(0)});
    try_enroll(&server, two_forms).problem(400, "bad_request", "exactly one");
    let no_known_form = json!({"photo": ""});
    try_enroll(&server, no_known_form).problem(400, "bad_request", "exactly one");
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
    let settings = json!({"encoding": {"values": "z_scores", "active_bits": 240}});
    let other = server.make("other", settings);

    let foreign = json!({"template": other.encode(photo(0, 0))["template"]});
    server
        .post("identify", foreign)
        .problem(409, "stale_template", "another model");

    let no_active_bits = json!({"template": {"norm": 1, "bits": base64(&[0; 240])}});
    other
        .post("identify", no_active_bits)
        .problem(422, "bad_template", "number of bits");
}

#[test]
fn a_face_too_poor_to_be_of_use_is_refused_with_the_reason() {
    let server = Server::start();
    let tiny = saved(scene(36, 44, &[(0, 0, 0, 0.4)]), ImageFormat::Png);
    try_enroll(&server, tiny).problem(422, "face_too_small", "pixels wide");

    let blurred = saved(imageops::blur(&grey(0, 0), 3.0), ImageFormat::Png);
    try_enroll(&server, blurred.clone()).problem(422, "face_blurred", "sharper");
    compare(&server, &blurred, &blurred).problem(422, "face_blurred", "sharper");

    assert_eq!(server.collection()["subjects"], 0);
}

#[test]
fn a_retry_enrolls_once_and_metadata_comes_back_on_a_match() {
    let server = Server::start();
    let metadata = json!({"badge": 7, "note": "a \u{0} in text"});
    let with_metadata = json!({"image": base64(&photo(0, 0)), "metadata": metadata});
    let first = server.enroll("Ann", with_metadata);
    let again = server.enroll("Ann", photo(0, 0));
    assert_eq!(again["face_id"], first["face_id"]);
    assert_eq!(first["new"], true);
    assert_eq!(again["new"], false);
    assert_eq!(server.collection()["faces"], 1);
    let face = server.identify(photo(0, 0));
    assert_eq!(face["candidates"][0]["metadata"], metadata);

    let long_numbers = b"[0.10000000000000009,\n123456789012345678901234567890]";
    let form: [(&str, &[u8]); 2] = [("image", &photo(1, 0)), ("metadata", long_numbers)];
    server.post_form("subjects/Bo/faces", &[], &form).json(201);
    let export = server.get("export").text();
    assert!(export.contains("[0.10000000000000009, 123456789012345678901234567890]"));
}

fn enroll_unique(server: &Server, name: &str, photo: Vec<u8>) -> Reply {
    server.post(&format!("subjects/{name}/faces?unique=true"), photo)
}

#[test]
fn unique_lets_one_of_many_simultaneous_sign_ups_through_across_replicas() {
    let database = Database::new();
    let replicas = [Server::on(&database, &[]), Server::on(&database, &[])];
    let replies = at_once(0..12, |number: usize| {
        let name = format!("account{number}");
        enroll_unique(&replicas[number % 2], &name, photo(0, 0))
    });

    let (accepted, refused): (Vec<_>, Vec<_>) =
        replies.iter().partition(|reply| reply.status == 201);
    assert_eq!(accepted.len(), 1);
    let enrolled = accepted[0].json(201);
    let name = enrolled["subject"].as_str().unwrap();
    for reply in refused {
        let problem = reply.problem(409, "already_enrolled", "matches");
        assert_eq!(problem["subject"], name);
    }

    enroll_unique(&replicas[0], name, photo(0, 1)).json(201);
    enroll_unique(&replicas[1], "someone-else", photo(1, 0)).json(201);
}

#[test]
fn duplicates_lists_each_pair_once() {
    let server = Server::start();
    enroll_people(&server, 0..6);
    server.enroll("2", photo(2, 1));
    server.enroll("2 again", saved(grey(2, 0), ImageFormat::Jpeg));

    let page = server.get("duplicates").json(200);
    assert_eq!(column(&page["duplicates"], "a"), json!(["2"]));
    assert_eq!(column(&page["duplicates"], "b"), json!(["2 again"]));
    assert_eq!(page["next_cursor"], Value::Null);
    assert_eq!(page["progress"], json!(1.0));
}

#[test]
fn duplicates_are_paged_in_a_large_collection() {
    const TEMPLATES: u64 = 20_000;
    let server = Server::start();
    // The last two repeat a template near the start and one at the end.
    let mut lines = String::new();
    for subject in (0..TEMPLATES).chain([20_001, 39_999]) {
        lines += &random_template_line(&subject.to_string(), subject % TEMPLATES);
        lines.push('\n');
    }
    import(&server, &lines);

    let first = server.get("duplicates").json(200);
    assert_eq!(column(&first["duplicates"], "b"), json!(["20001"]));
    assert!(first["progress"].as_f64() < Some(1.0));

    let cursor = first["next_cursor"].as_str().unwrap();
    let second = server.get(&format!("duplicates?cursor={cursor}")).json(200);
    assert_eq!(column(&second["duplicates"], "b"), json!(["39999"]));
    assert_eq!(second["next_cursor"], Value::Null);
}

//! Verify, identify, compare and encode.

use image::ImageFormat;

use crate::support::bodies::{by_random_template, random_template_line};
use crate::support::faces::{base64, blank, saved, scene};
use crate::support::steps::{compare, enroll_people, import, with_new_key};
use crate::support::*;

#[test]
fn most_photos_are_nearest_to_their_own_person() {
    let server = Server::start();
    enroll_people(&server, 0..PEOPLE.len());

    let mut probes = 0;
    let mut ranked_first = 0;
    let mut matched = 0;
    for (person, photos) in PEOPLE.iter().enumerate() {
        let name = person.to_string();
        for probe in photos.iter().skip(1) {
            let face = server.identify(probe.clone());
            let nearest = &face["candidates"][0];
            probes += 1;
            if nearest["subject"] == name {
                ranked_first += 1;
            }
            if face["subject"] == name {
                matched += 1;
            } else {
                assert!(
                    face["subject"].is_null(),
                    "{name} was taken for another: {face}"
                );
            }
            let is_within_threshold = nearest["distance"].as_f64() <= face["threshold"].as_f64();
            assert_eq!(face["match"], is_within_threshold);
        }
    }
    assert!(
        ranked_first * 100 >= probes * 90,
        "{ranked_first} of {probes}"
    );
    assert!(matched * 100 >= probes * 40, "{matched} of {probes}");
}

#[test]
fn a_stranger_is_no_one_though_someone_is_nearest() {
    let server = Server::start();
    assert_eq!(server.identify(photo(2, 0))["candidates"], json!([]));
    server.enroll("Ann", photo(0, 0));
    server.enroll("Bo", photo(1, 0));

    let face = server.identify(photo(2, 0));
    assert_eq!(face["match"], false);
    assert_eq!(face["subject"], Value::Null);
    assert_eq!(length(&face["candidates"]), 2);
    assert_eq!(server.verify("Ann", photo(2, 0))["match"], false);
}

#[test]
fn candidates_are_distinct_subjects_each_with_its_nearest_face() {
    let server = Server::start();
    let mut anns_faces = Vec::new();
    for shot in 0..5 {
        anns_faces.push(server.enroll("Ann", photo(0, shot)));
    }
    let bos_face = server.enroll("Bo", photo(1, 0));

    let identified = server.post("identify?limit=2", photo(0, 3)).json(200);
    let candidates = &identified["faces"][0]["candidates"];
    assert_eq!(column(candidates, "subject"), json!(["Ann", "Bo"]));
    assert_eq!(
        column(candidates, "face_id"),
        json!([anns_faces[3]["face_id"], bos_face["face_id"]])
    );
    server
        .post("identify?limit=0", photo(0, 3))
        .problem(400, "bad_request", "limit");
}

#[test]
fn every_form_of_a_face_gives_the_same_answer() {
    let server = Server::start();
    let enrolled = photo(0, 0);
    let probe = photo(0, 1);
    server.enroll("Ann", enrolled.clone());
    let expected = server.verify("Ann", probe.clone())["distance"].take();

    let whole_reply = server.post("encode", probe.clone()).json(200);
    let encoded = whole_reply["faces"][0].clone();
    assert_eq!(length(&encoded["landmarks"]), 48);
    assert_eq!(length(&encoded["graph"]), 48);
    let forms = [
        json!({"image": base64(&probe)}),
        json!({"image": format!("data:image/x-portable-graymap;base64,{}", base64(&probe))}),
        json!({"graph": encoded["graph"]}),
        json!({"template": encoded["template"]}),
        json!({"template": {"norm": 1, "bits": encoded["template"]["bits"]}}),
        encoded,
        whole_reply,
    ];
    for form in forms {
        assert_eq!(server.verify("Ann", form)["distance"], expected);
    }

    let verified_as_form = server.post_form("subjects/Ann/verify", &[], &[("image", &probe)]);
    assert_eq!(verified_as_form.json(200)["distance"], expected);
    let compared_as_form = compare(&server, &enrolled, &probe);
    assert_eq!(compared_as_form.json(200)["distance"], expected);
    let pair = json!({"a": base64(&enrolled), "b": {"image": base64(&probe)}});
    assert_eq!(server.post("compare", pair).json(200)["distance"], expected);
}

#[test]
fn faces_are_found_anywhere_at_any_size_and_the_most_prominent_comes_first() {
    let server = Server::start();
    enroll_people(&server, 0..3);
    let places = [(0, 0, 0, 0.64), (1, 300, 150, 2.5), (2, 760, 440, 1.3)];
    let group = saved(scene(900, 600, &places), ImageFormat::Jpeg);

    let faces = server.post("identify", group.clone()).json(200)["faces"].take();
    assert_eq!(column(&faces, "subject"), json!(["1", "2", "0"]));
    let main_box = &faces[0]["box"];
    let x = main_box["x"].as_i64().unwrap();
    let width = main_box["width"].as_i64().unwrap();
    assert!((290..340).contains(&x), "{main_box}");
    assert!((160..240).contains(&width), "{main_box}");

    assert_eq!(server.verify("1", group.clone())["match"], true);
    assert_eq!(server.verify("2", group.clone())["match"], false);

    server
        .post("subjects/new/faces", group.clone())
        .problem(422, "several_faces", "face=main");
    let enrolled = server.post("subjects/new/faces?face=main", group).json(201);
    assert_eq!(enrolled["box"], *main_box);
}

#[test]
fn no_face_is_an_empty_list_or_names_the_image() {
    let server = Server::start();
    server.enroll("Ann", photo(0, 0));
    assert_eq!(
        server.post("identify", blank()).json(200),
        json!({"faces": []})
    );
    server
        .post("subjects/Ann/verify", blank())
        .problem(422, "no_face", "48 pixels");
    compare(&server, &photo(0, 0), &blank()).problem(422, "no_face", "`b`");
    compare(&server, b"text", &photo(0, 0)).problem(422, "bad_image", "`a`");
    server
        .post("subjects/Bo/verify", photo(0, 0))
        .problem(404, "not_found", "Bo");
    server
        .within("nowhere")
        .post("identify", photo(0, 0))
        .problem(404, "not_found", "nowhere");
}

#[test]
fn every_kernel_gives_the_same_answers_in_a_gallery_large_enough_to_skip() {
    const TEMPLATES: u64 = 20_000;
    let server = Server::start();
    let mut lines = String::new();
    for seed in 0..TEMPLATES {
        lines += &random_template_line(&format!("r{seed}"), seed);
        lines.push('\n');
    }
    import(&server, &lines);
    server.enroll("Ann", photo(0, 0));
    let expected = server.identify(photo(0, 0));
    assert_eq!(expected["subject"], "Ann");
    for kernel in likeness::gallery::Kernel::available() {
        let replica = Server::on(&server.database, &[("LIKENESS_KERNEL", kernel.name)]);
        assert_eq!(replica.identify(photo(0, 0)), expected, "{}", kernel.name);
        // Probes that share a pass each get their own answer.
        at_once((0..TEMPLATES).step_by(700), |seed| {
            let face = replica.identify(by_random_template(seed));
            assert_eq!(face["subject"], format!("r{seed}"));
        });
        // A door's search skips more.
        let door = with_new_key(&replica, json!({"role": "match"}));
        assert_eq!(door.identify(photo(0, 0))["subject"], "Ann");
        let stranger = door.identify(by_random_template(TEMPLATES));
        assert_eq!(
            stranger,
            json!({"box": null, "match": false, "subject": null})
        );
        // So do verifications that share a query.
        at_once((0..TEMPLATES).step_by(700), |seed| {
            let verified = replica.verify(&format!("r{seed}"), by_random_template(seed));
            assert_eq!(verified["distance"], 0.0);
        });
    }
}

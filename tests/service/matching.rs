//! Verify, identify, compare and encode.

use image::ImageFormat;

use crate::support::faces::{base64, blank, random_template, saved, scene};
use crate::support::*;

#[test]
fn most_photos_are_nearest_to_their_own_person() {
    let server = Server::start();
    (0..PEOPLE.len()).for_each(|person| drop(server.enroll(&person.to_string(), photo(person, 0))));
    let probes: Vec<_> = (0..PEOPLE.len())
        .flat_map(|person| (1..PEOPLE[person].len()).map(move |shot| (person, shot)))
        .collect();
    let answers = probes.iter().map(|&(person, shot)| {
        (
            json!(person.to_string()),
            server.identify(photo(person, shot)),
        )
    });
    let (mut nearest, mut matched) = (0, 0);
    for (name, face) in answers {
        nearest += usize::from(face["candidates"][0]["subject"] == name);
        matched += usize::from(face["subject"] == name);
        assert!(
            face["subject"].is_null() || face["subject"] == name,
            "{name} was taken for another: {face}"
        );
        assert_eq!(
            face["match"],
            face["candidates"][0]["distance"].as_f64() <= face["threshold"].as_f64()
        );
    }
    assert!(
        nearest * 100 >= probes.len() * 90 && matched * 100 >= probes.len() * 40,
        "{nearest} and {matched} of {}",
        probes.len()
    );
}

#[test]
fn a_stranger_is_no_one_though_someone_is_nearest() {
    let server = Server::start();
    assert_eq!(server.identify(photo(2, 0))["candidates"], json!([]));
    server.enroll("Ann", photo(0, 0));
    server.enroll("Bo", photo(1, 0));
    let face = server.identify(photo(2, 0));
    assert_eq!(
        (&face["match"], &face["subject"]),
        (&json!(false), &Value::Null)
    );
    assert_eq!(face["candidates"].as_array().unwrap().len(), 2);
    assert_eq!(server.verify("Ann", photo(2, 0))["match"], false);
}

#[test]
fn candidates_are_distinct_subjects_each_with_its_nearest_face() {
    let server = Server::start();
    let faces: Vec<Value> = (0..5)
        .map(|shot| server.enroll("Ann", photo(0, shot)))
        .collect();
    let other = server.enroll("Bo", photo(1, 0));
    let candidates =
        server.post("identify?limit=2", photo(0, 3)).json(200)["faces"][0]["candidates"].take();
    assert_eq!(column(&candidates, "subject"), json!(["Ann", "Bo"]));
    assert_eq!(
        column(&candidates, "face_id"),
        json!([faces[3]["face_id"], other["face_id"]])
    );
    server
        .post("identify?limit=0", photo(0, 3))
        .problem(400, "bad_request", "limit");
}

#[test]
fn every_form_of_a_face_gives_the_same_answer() {
    let server = Server::start();
    server.enroll("Ann", photo(0, 0));
    let (bytes, expected) = (
        photo(0, 1),
        server.verify("Ann", photo(0, 1))["distance"].take(),
    );
    let whole_reply = server.post("encode", bytes.clone()).json(200);
    let encoded = whole_reply["faces"][0].clone();
    assert_eq!(
        (
            encoded["landmarks"].as_array().unwrap().len(),
            encoded["graph"].as_array().unwrap().len()
        ),
        (48, 48)
    );
    let forms = [
        json!({"image": base64(&bytes)}),
        json!({"image": format!("data:image/x-portable-graymap;base64,{}", base64(&bytes))}),
        json!({"graph": encoded["graph"]}),
        json!({"template": encoded["template"]}),
        json!({"template": {"norm": 1, "bits": encoded["template"]["bits"]}}),
        encoded,
        whole_reply,
    ];
    for form in forms {
        assert_eq!(server.verify("Ann", form)["distance"], expected);
    }
    assert_eq!(
        server
            .post_form("subjects/Ann/verify", &[], &[("image", &bytes)])
            .json(200)["distance"],
        expected
    );
    assert_eq!(
        server
            .post_form("compare", &[], &[("a", &photo(0, 0)), ("b", &bytes)])
            .json(200)["distance"],
        expected
    );
    assert_eq!(
        server
            .post(
                "compare",
                json!({"a": base64(&photo(0, 0)), "b": {"image": base64(&bytes)}})
            )
            .json(200)["distance"],
        expected
    );
}

#[test]
fn faces_are_found_anywhere_at_any_size_and_the_most_prominent_comes_first() {
    let server = Server::start();
    (0..3).for_each(|person| drop(server.enroll(&person.to_string(), photo(person, 0))));
    let group = saved(
        scene(
            900,
            600,
            &[(0, 0, 0, 0.64), (1, 300, 150, 2.5), (2, 760, 440, 1.3)],
        ),
        ImageFormat::Jpeg,
    );
    let faces = server.post("identify", group.clone()).json(200)["faces"].take();
    assert_eq!(column(&faces, "subject"), json!(["1", "2", "0"]));
    let main = &faces[0]["box"];
    assert!(
        (290..340).contains(&main["x"].as_i64().unwrap())
            && (160..240).contains(&main["width"].as_i64().unwrap()),
        "{main}"
    );
    assert_eq!(server.verify("1", group.clone())["match"], true);
    assert_eq!(server.verify("2", group.clone())["match"], false);
    server
        .post("subjects/new/faces", group.clone())
        .problem(422, "several_faces", "face=main");
    assert_eq!(
        server.post("subjects/new/faces?face=main", group).json(201)["box"],
        *main
    );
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
    server
        .post_form("compare", &[], &[("a", &photo(0, 0)), ("b", &blank())])
        .problem(422, "no_face", "`b`");
    server
        .post_form("compare", &[], &[("a", b"text"), ("b", &photo(0, 0))])
        .problem(422, "bad_image", "`a`");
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
    let server = Server::start();
    let lines: String = (0..20_000)
        .map(|seed| {
            format!(
                "{}\n",
                json!({"subject": format!("r{seed}"), "template": random_template(seed)})
            )
        })
        .collect();
    server.post("import", &*lines).json(200);
    server.enroll("Ann", photo(0, 0));
    let expected = server.identify(photo(0, 0));
    assert_eq!(expected["subject"], "Ann");
    for kernel in likeness::gallery::Kernel::available() {
        let replica = Server::on(&server.database, &[("LIKENESS_KERNEL", kernel.name)]);
        assert_eq!(replica.identify(photo(0, 0)), expected, "{}", kernel.name);
        // Probes that share a pass each get their own answer.
        std::thread::scope(|scope| {
            for (seed, replica) in (0..20_000).step_by(700).map(|seed| (seed, &replica)) {
                scope.spawn(move || {
                    assert_eq!(
                        replica.identify(json!({"template": random_template(seed)}))["subject"],
                        format!("r{seed}")
                    )
                });
            }
        });
    }
}

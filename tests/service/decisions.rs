//! What a decision rests on: the pair's chance, the call's rate, and the photos' quality.

use image::{GrayImage, ImageFormat, Luma, imageops};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::support::faces::{grey, saved};
use crate::support::steps::{enroll_people, import, with_new_key};
use crate::support::*;

fn number(json: &Value) -> f64 {
    json.as_f64().expect("a number")
}

#[test]
fn a_pair_matches_when_its_stranger_chance_is_within_the_calls_rate() {
    let server = Server::start();
    enroll_people(&server, 0..13);
    let mut matches = Vec::new();
    for rate in [1e-9, 1e-6, 0.1] {
        let mut matched = 0;
        for (person, shot) in (0..6).flat_map(|person| (1..6).map(move |shot| (person, shot))) {
            let probe = photo(person, shot);
            let path = format!("subjects/{}/verify?false_accept_rate={rate}", person % 3);
            let verified = server.post(&path, probe.clone()).json(200);
            let is_within_rate = number(&verified["stranger_chance"]) <= rate;
            let is_within_threshold =
                number(&verified["distance"]) <= number(&verified["threshold"]);
            assert_eq!(verified["match"], is_within_rate, "{verified}");
            assert_eq!(verified["match"], is_within_threshold, "{verified}");
            matched += usize::from(is_within_rate);

            let identified = server.post(&format!("identify?false_accept_rate={rate}"), probe);
            let face = identified.json(200)["faces"][0].take();
            let chance = number(&face["candidates"][0]["stranger_chance"]);
            assert_eq!(face["match"], chance <= rate, "{face}");
        }
        matches.push(matched);
    }
    assert!(
        matches[0] < matches[1] && matches[1] < matches[2],
        "{matches:?}"
    );
}

#[test]
fn compare_and_unique_take_a_rate_and_a_match_key_may_only_tighten_it() {
    let server = Server::start();
    server.enroll("Ann", photo(0, 0));
    let is_between = |shot: &usize| {
        let chance = number(&server.verify("Ann", photo(0, *shot))["stranger_chance"]);
        (1e-9..0.1).contains(&chance)
    };
    let probe = photo(0, (1..10).find(is_between).unwrap());

    let pair: [(&str, &[u8]); 2] = [("a", &photo(0, 0)), ("b", &probe)];
    let compared =
        |rate| server.post_form(&format!("compare?false_accept_rate={rate}"), &[], &pair);
    assert_eq!(compared("0.1").json(200)["match"], true);
    assert_eq!(compared("1e-9").json(200)["match"], false);
    for rate in ["0", "0.5", "NaN", "often"] {
        compared(rate).problem(400, "bad_request", "false_accept_rate");
    }

    let door = with_new_key(&server, json!({"role": "match"}));
    let verified = |rate| {
        door.post(
            &format!("subjects/Ann/verify?false_accept_rate={rate}"),
            probe.clone(),
        )
    };
    let tightened = verified("1e-9").json(200);
    assert_eq!(tightened["match"], false);
    assert!(tightened.get("stranger_chance").is_none(), "{tightened}");
    verified("0.002").problem(403, "forbidden", "0.001");
    door.post("identify?false_accept_rate=0.1", probe.clone())
        .problem(403, "forbidden", "0.001");

    let signed_up = |rate| {
        server.post(
            &format!("subjects/Bo/faces?unique=true&false_accept_rate={rate}"),
            probe.clone(),
        )
    };
    signed_up("0.1").problem(409, "already_enrolled", "Ann");
    signed_up("1e-9").json(201);
}

#[test]
fn what_encode_returns_is_judged_as_its_photo_and_cautiously_without_its_quality() {
    for (server, values) in [(Server::start(), "graph"), (Server::neural(), "features")] {
        let [enrolled, probe] = [0, 1].map(|shot| server.encode(photo(0, shot)));
        server.enroll("photo", photo(0, 0));
        let mut expected = server.verify("photo", photo(0, 1));
        expected["box"] = Value::Null;
        for form in [values, "template"] {
            server.enroll(form, json!({form: enrolled[form]}));
            assert_eq!(
                server.verify(form, json!({form: probe[form]})),
                expected,
                "{form}"
            );
        }

        let bare =
            |face: &Value| json!({"template": {"norm": 1, "bits": face["template"]["bits"]}});
        server.enroll("bare", bare(&enrolled));
        let cautious = server.verify("bare", bare(&probe));
        assert_eq!(cautious["distance"], expected["distance"]);
        assert!(
            number(&cautious["threshold"]) < number(&expected["threshold"]),
            "{cautious}"
        );

        let copy = server.make("copy", json!({}));
        import(&copy, &server.get("export").text());
        for form in [values, "template"] {
            assert_eq!(
                copy.verify(form, json!({form: probe[form]})),
                expected,
                "{form}"
            );
        }

        let mut boastful = json!({"template": probe["template"]});
        boastful["template"]["quality"] = json!(7);
        server
            .post("identify", boastful)
            .problem(422, "bad_template", "quality");
    }
}

fn shaken(face: &GrayImage) -> GrayImage {
    const STEPS: u32 = 9;
    GrayImage::from_fn(face.width(), face.height(), |x, y| {
        let along =
            |step: u32| face[((x + step).min(face.width() - 1), y.saturating_sub(step))].0[0];
        Luma([((0..STEPS).map(along).map(u32::from).sum::<u32>() / STEPS) as u8])
    })
}

fn pixelated(face: &GrayImage) -> GrayImage {
    imageops::resize(
        &imageops::thumbnail(face, 18, 22),
        92,
        112,
        imageops::Nearest,
    )
}

fn grainy(face: &GrayImage) -> GrayImage {
    let mut rng = ChaCha8Rng::seed_from_u64(face.iter().copied().map(u64::from).sum());
    let mut noisy = face.clone();
    for grey in noisy.iter_mut() {
        *grey = grey.saturating_add_signed(rng.random_range(-60..60));
    }
    noisy
}

fn masked(face: &GrayImage) -> GrayImage {
    let mut covered = face.clone();
    imageops::overlay(
        &mut covered,
        &GrayImage::from_pixel(70, 45, Luma([215])),
        11,
        64,
    );
    covered
}

#[test]
fn a_spoilt_photo_is_refused_or_lets_in_no_stranger_who_is_spoilt_alike() {
    for server in [Server::start(), Server::neural()] {
        let mut refused_as_poor = 0;
        for (recipe, spoil) in [shaken, pixelated, grainy, masked].into_iter().enumerate() {
            let spoilt = |person| saved(spoil(&grey(person, 0)), ImageFormat::Png);
            let collection = server.make(&format!("c{recipe}"), json!({}));
            let strangers = Vec::from_iter((7..20).map(spoilt));
            for person in 0..7 {
                let enrolled = collection.post(&format!("subjects/{person}/faces"), spoilt(person));
                if enrolled.status != 201 {
                    refused_as_poor += usize::from(enrolled.json(422)["code"] == "face_poor");
                    continue;
                }
                for stranger in &strangers {
                    let reply =
                        collection.post(&format!("subjects/{person}/verify"), stranger.clone());
                    let is_accepted = reply.status != 422 && reply.json(200)["match"] == true;
                    assert!(!is_accepted, "recipe {recipe}, person {person}");
                }
            }
        }
        assert!(refused_as_poor > 0);
    }
}

#[test]
fn more_photos_of_a_subject_recognise_them_more_often_and_count_as_one_person() {
    let server = Server::start();
    enroll_people(&server, 0..30);
    let recognised = || {
        let probes = (0..13).flat_map(|person| (4..10).map(move |shot| (person, shot)));
        let is_verified = |&(person, shot): &(usize, usize)| {
            server.verify(&person.to_string(), photo(person, shot))["match"] == true
        };
        probes.filter(is_verified).count()
    };
    let with_one = recognised();
    for person in 0..13 {
        for shot in 1..4 {
            server.post(&format!("subjects/{person}/faces"), photo(person, shot));
        }
    }
    let with_four = recognised();
    assert!(with_four > with_one + 5, "{with_one}, then {with_four}");
    assert_eq!(server.collection()["thresholds"]["subjects_compared"], 30);
}

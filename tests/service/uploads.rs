//! Files as people really send them, with both engines. `tests/clients` has the formats that need
//! other encoders.

use image::ImageFormat::{Bmp, Gif, Jpeg, Png, Pnm, Tiff, WebP};
use image::{DynamicImage, GrayImage, Luma, Rgb, RgbImage, imageops};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::support::bodies::by_random_template;
use crate::support::faces::{base64, grey, saved, scene};
use crate::support::pictures::{cut_out_portrait, portrait, tagged, tilted_portrait};
use crate::support::steps::change_settings;
use crate::support::*;

/// A collection for each engine that reads photos, with Ann enrolled.
fn both_engines(server: &Server) -> [Client; 2] {
    let collections =
        ["gabor", "neural"].map(|engine| server.make(engine, json!({"engine": engine})));
    for collection in &collections {
        collection.enroll("Ann", photo(0, 0));
    }
    collections
}

struct Upload {
    name: String,
    bytes: Vec<u8>,
}

/// The JPEG `file` with the Exif block of `other` after its own.
fn with_second_exif(file: &[u8], other: &[u8]) -> Vec<u8> {
    let exif_block = |jpeg: &[u8]| {
        let start = jpeg.windows(4).position(|bytes| bytes == b"Exif").unwrap() - 4;
        start..start + 2 + usize::from(jpeg[start + 3])
    };
    let (head, rest) = file.split_at(exif_block(file).end);
    [head, &other[exif_block(other)], rest].concat()
}

/// The portrait in every format and orientation, and its JPEG file with bytes that do not belong.
fn portrait_uploads(jpeg: &[u8]) -> Vec<Upload> {
    let mut uploads = Vec::new();
    let mut add = |name: &str, bytes: Vec<u8>| {
        let name = name.to_owned();
        uploads.push(Upload { name, bytes });
    };
    for format in [Png, WebP, Gif, Tiff, Bmp, Pnm] {
        add(&format!("{format:?}"), saved(portrait(), format));
    }
    for tag in 1..=8 {
        add(&format!("EXIF {tag}"), tagged(portrait(), tag, Jpeg));
    }
    add("WebP with EXIF", tagged(portrait(), 6, WebP));
    add("16 bits", saved(portrait().into_rgb16(), Png));
    add("grey with alpha", saved(portrait().into_luma_alpha8(), Png));
    add("grey JPEG", saved(portrait().into_luma8(), Jpeg));
    add("cut out", saved(cut_out_portrait(), Png));
    add("a video after the end", [jpeg, &[7; 5000]].concat());
    let without_end_marker = &jpeg[..jpeg.len() - 2];
    add("no end marker", without_end_marker.to_vec());
    add(
        "a trailer and no end marker",
        [without_end_marker, b"\0\0\x01\x0aImage_UTC\xff\x9cSEFT"].concat(),
    );
    add(
        "two Exif blocks",
        with_second_exif(&tagged(portrait(), 6, Jpeg), &tagged(portrait(), 1, Jpeg)),
    );
    add(
        "stray bytes between segments",
        [&jpeg[..20], &[0; 6], &jpeg[20..]].concat(),
    );
    uploads
}

#[test]
fn every_format_and_orientation_verifies_with_its_box_in_upright_pixels() {
    let jpeg = saved(portrait(), Jpeg);
    let uploads = portrait_uploads(&jpeg);
    let wrong_type = [("Content-Type", "application/json")];

    let server = Server::neural();
    for collection in both_engines(&server) {
        let expected_box = collection.identify(jpeg.clone())["box"].take();
        for Upload { name, bytes } in &uploads {
            let reply = collection
                .try_call("POST", "identify", &wrong_type, bytes.clone())
                .unwrap();
            assert_eq!(reply.status, 200, "{name}: {}", reply.text());
            let faces = reply.json(200)["faces"].take();
            assert_eq!(column(&faces, "subject"), json!(["Ann"]), "{name}");
            for field in ["x", "y", "width", "height"] {
                let found = faces[0]["box"][field].as_i64().unwrap();
                let expected = expected_box[field].as_i64().unwrap();
                assert!(
                    found.abs_diff(expected) < 16,
                    "{name}: {faces} against {expected_box}"
                );
            }
        }
    }
}

#[test]
fn sideways_tilted_and_huge_photos_verify() {
    let from_a_phone = scene(3120, 4208, &[(0, 900, 1000, 12.0)]);
    let files = [
        saved(portrait().rotate90(), Jpeg),
        saved(portrait().rotate180(), Jpeg),
        saved(portrait().rotate270(), Jpeg),
        saved(tilted_portrait(15.0), Jpeg),
        saved(tilted_portrait(30.0), Jpeg),
        saved(tilted_portrait(45.0), Jpeg),
        saved(tilted_portrait(-45.0), Jpeg),
        tagged(from_a_phone.into(), 6, Jpeg),
    ];

    let server = Server::neural();
    for collection in both_engines(&server) {
        for (number, file) in files.iter().enumerate() {
            let verified = collection.verify("Ann", file.clone());
            assert_eq!(verified["match"], true, "{number}");
        }
    }
}

#[test]
fn a_sideways_or_tilted_face_is_found_beside_an_upright_one() {
    let server = Server::neural();
    for collection in both_engines(&server) {
        for turned in [portrait().rotate90().into_luma8(), tilted_portrait(45.0)] {
            let mut both = scene(700, 400, &[(1, 30, 60, 2.0)]);
            imageops::overlay(&mut both, &turned, 300, 0);
            let faces = collection.post("identify", saved(both, Jpeg)).json(200)["faces"].take();
            assert_eq!(length(&faces), 2, "{faces}");
            assert!(faces[0]["subject"] == "Ann" || faces[1]["subject"] == "Ann");
        }
    }
}

#[test]
fn a_door_can_ask_for_the_main_face_or_for_large_ones() {
    let people = [(0, 800, 300, 4.0), (1, 200, 200, 2.0), (2, 1600, 800, 0.7)];
    let frame = saved(scene(1920, 1080, &people), Jpeg);
    let server = Server::neural();
    for collection in both_engines(&server) {
        let identify = |query: &str| collection.post(&format!("identify?{query}"), frame.clone());
        for (query, count) in [
            ("", 3),
            ("min_face=100", 2),
            ("min_face=220", 1),
            ("face=main", 1),
        ] {
            let faces = identify(query).json(200)["faces"].take();
            assert_eq!(length(&faces), count, "{query}: {faces}");
            assert_eq!(faces[0]["subject"], "Ann");
        }
        assert_eq!(
            identify("min_face=4000000000").json(200)["faces"],
            json!([])
        );
        identify("min_face=0").problem(400, "bad_request", "min_face");
        identify("face=all").problem(400, "bad_request", "main");
    }
}

#[test]
fn a_small_face_in_a_sideways_frame_is_found_if_it_is_asked_for() {
    let sideways = |scale| {
        let frame = scene(1920, 1080, &[(0, 800, 300, scale)]);
        saved(imageops::rotate90(&frame), Jpeg)
    };
    let server = Server::neural();
    for collection in both_engines(&server) {
        assert_eq!(collection.identify(sideways(2.5))["subject"], "Ann");
        let small = collection.post("identify?min_face=48", sideways(0.8));
        assert_eq!(length(&small.json(200)["faces"]), 1);
    }
}

/// The first person's portrait, with a small and faint one of this person.
fn identity_card(faint_person: usize) -> Vec<u8> {
    let mut card = scene(700, 400, &[(0, 30, 60, 2.5), (faint_person, 500, 200, 1.1)]);
    for (x, _, Luma([tone])) in card.enumerate_pixels_mut() {
        if x > 400 {
            *tone = 140 + *tone / 3;
        }
    }
    saved(card, Jpeg)
}

#[test]
fn an_identity_card_has_one_face_unless_the_small_one_is_another_person() {
    let server = Server::neural();
    for collection in both_engines(&server) {
        let enrolled = collection.enroll("card", identity_card(0));
        assert!(enrolled["box"]["x"].as_i64().unwrap() < 400);
        let refusal = collection.post("subjects/card/faces", identity_card(1));
        refusal.problem(422, "several_faces", "several");
    }
}

#[test]
fn pictures_of_no_one_have_no_face() {
    let skin = RgbImage::from_fn(400, 400, |x, y| {
        let shade = ((x + 2 * y) / 24) as u8;
        Rgb([224 - shade, 172 - shade, 140 - shade])
    });
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let noise = GrayImage::from_fn(400, 400, |_, _| Luma([rng.random()]));
    let files = [
        saved(skin, Png),
        saved(noise, Png),
        saved(GrayImage::new(1, 1), Png),
        saved(GrayImage::new(65_535, 1), Png),
        saved(GrayImage::new(3, 500), Png),
        saved(GrayImage::new(200, 200), Png),
    ];

    let server = Server::neural();
    for collection in both_engines(&server) {
        for file in &files {
            let identified = collection.post("identify", file.clone()).json(200);
            assert_eq!(identified, json!({"faces": []}));
        }
    }
}

/// 144 faces, in twelve rows of twelve.
fn crowd() -> GrayImage {
    let mut places = Vec::new();
    for place in 0..144 {
        let person = place % 30;
        let x = (place as i64 % 12) * 92;
        let y = (place as i64 / 12) * 112;
        places.push((person, x, y, 1.0));
    }
    scene(1104, 1344, &places)
}

#[test]
fn input_past_a_limit_or_cut_short_is_refused_by_name() {
    let server = Server::start();
    let identify = |file: &[u8]| server.post("identify", file.to_vec());
    for format in [Jpeg, Png, WebP, Gif, Bmp] {
        let whole = saved(portrait(), format);
        identify(&whole[..whole.len() / 2]).problem(422, "bad_image", "cut short");
    }
    identify(b"P5 30000 30000 255 ").problem(413, "too_many_pixels", "120 megapixels");
    identify(b"P5 100000000 1 255 ").problem(413, "too_many_pixels", "a side");
    let nearly_whole = saved(portrait(), Jpeg);
    identify(&nearly_whole[..nearly_whole.len() - 40]).problem(422, "bad_image", "cut short");
    identify(b"P6 10950 10950 65535 ").problem(413, "too_many_pixels", "512 MiB");
    identify(b"\0\0\0\x0cjP  \r\n\x87\n").problem(422, "bad_image", "JPEG 2000");
    identify(b"%PDF-1.7").problem(422, "bad_image", "HEIC");
    let too_large = vec![0; 33 << 20];
    identify(&too_large).problem(413, "too_large", "limit");

    let too_deep = (0..17).fold(json!(1), |inner, _| json!([inner]));
    let too_long = json!("x".repeat(17_000));
    for metadata in [too_deep, too_long] {
        let face = json!({"image": base64(&photo(0, 0)), "metadata": metadata});
        server
            .post("subjects/Ann/faces", face)
            .problem(400, "bad_request", "16 KiB");
    }

    let identified = identify(&saved(crowd(), Png)).json(200);
    assert_eq!(length(&identified["faces"]), 128);
}

struct Request {
    path: &'static str,
    body: Vec<u8>,
}

/// A request with a photo in each format, and one with each kind of JSON body.
fn valid_requests(server: &Server) -> Vec<Request> {
    let mut requests = Vec::new();
    let mut add = |path, body| requests.push(Request { path, body });
    for format in [Jpeg, Png, WebP, Gif, Tiff, Bmp] {
        let picture = DynamicImage::from(grey(0, 0)).into_rgb8();
        add("identify", saved(picture, format));
    }
    add(
        "subjects/Bo/faces",
        server.post("encode", photo(0, 0)).bytes,
    );
    add("import", server.get("export").bytes);
    let pair = json!({"a": by_random_template(0), "b": base64(&photo(0, 0))});
    add("compare", pair.to_string().into_bytes());
    requests
}

/// Overwrites one to three bytes, mostly near the start, where the headers are.
fn mutate(bytes: &mut [u8], rng: &mut ChaCha8Rng) {
    for _ in 0..rng.random_range(1..4) {
        let reaches = [64, 400, bytes.len()];
        let reach = reaches[rng.random_range(0..3)].min(bytes.len());
        let values = [rng.random(), b'0', b'9', b'-', 0xff];
        let value = values[rng.random_range(0..5)];
        let place = rng.random_range(0..reach);
        bytes[place] = value;
    }
}

#[test]
fn mutated_requests_never_fail_the_service() {
    let server = Server::start();
    change_settings(&server, json!({"keep_crops": true}));
    server.enroll("Ann", photo(0, 0));
    let requests = valid_requests(&server);

    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for round in 0..900 {
        let request = &requests[round % requests.len()];
        let mut body = request.body.clone();
        mutate(&mut body, &mut rng);
        let collection = if request.path == "import" {
            server.within(&format!("c{round}"))
        } else {
            server.client.clone()
        };
        let reply = collection.post(request.path, body);
        assert!(reply.status < 500, "round {round}: {}", reply.text());
    }
}

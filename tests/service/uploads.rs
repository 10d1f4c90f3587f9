//! Files as people really send them, with both engines. `tests/clients` has the formats that need other encoders.

use image::codecs::jpeg::JpegEncoder;
use image::codecs::webp::WebPEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, GrayImage, ImageEncoder, ImageFormat, Luma, Rgba, RgbaImage};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::support::faces::{grey, saved, scene};
use crate::support::*;

fn both_engines() -> (Server, [Client; 2]) {
    let server = Server::neural();
    let collections =
        ["gabor", "neural"].map(|engine| server.make(engine, json!({"engine": engine})));
    collections
        .iter()
        .for_each(|collection| drop(collection.enroll("Ann", photo(0, 0))));
    (server, collections)
}

fn portrait() -> DynamicImage {
    DynamicImage::from(scene(300, 400, &[(0, 30, 60, 2.0)]))
        .into_rgb8()
        .into()
}

/// Stored so that applying the tag gives the picture.
fn tagged(mut picture: DynamicImage, tag: u8, format: ImageFormat) -> Vec<u8> {
    picture.apply_orientation(
        Orientation::from_exif([1, 2, 3, 4, 5, 8, 7, 6][usize::from(tag) - 1]).unwrap(),
    );
    let exif = [
        b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0".as_slice(),
        &[tag, 0, 0, 0, 0, 0, 0, 0],
    ]
    .concat();
    fn write(mut encoder: impl ImageEncoder, picture: &DynamicImage, exif: Vec<u8>) {
        encoder.set_exif_metadata(exif).unwrap();
        picture.write_with_encoder(encoder).unwrap();
    }
    let mut bytes = Vec::new();
    match format {
        ImageFormat::Jpeg => write(JpegEncoder::new(&mut bytes), &picture, exif),
        _ => write(WebPEncoder::new_lossless(&mut bytes), &picture, exif),
    }
    bytes
}

#[test]
fn every_format_and_orientation_verifies_with_its_box_in_upright_pixels() {
    let jpeg = saved(portrait(), ImageFormat::Jpeg);
    // Another person hides under the transparent part.
    let two = scene(300, 400, &[(1, 150, 280, 1.0), (0, 30, 60, 2.0)]);
    let cutout = RgbaImage::from_fn(300, 400, |x, y| {
        Rgba(
            [two[(x, y)].0[0]; 3]
                .into_iter()
                .chain([if y < 284 { 255 } else { 0 }])
                .collect::<Vec<_>>()
                .try_into()
                .unwrap(),
        )
    });
    let formats = [
        ImageFormat::Png,
        ImageFormat::WebP,
        ImageFormat::Gif,
        ImageFormat::Tiff,
        ImageFormat::Bmp,
        ImageFormat::Pnm,
    ];
    let mut files =
        Vec::from(formats.map(|format| (format!("{format:?}"), saved(portrait(), format))));
    files.extend((1..=8).map(|tag| {
        (
            format!("EXIF {tag}"),
            tagged(portrait(), tag, ImageFormat::Jpeg),
        )
    }));
    let others = [
        ("WebP with EXIF", tagged(portrait(), 6, ImageFormat::WebP)),
        ("16 bits", saved(portrait().into_rgb16(), ImageFormat::Png)),
        (
            "grey with alpha",
            saved(portrait().into_luma_alpha8(), ImageFormat::Png),
        ),
        (
            "grey JPEG",
            saved(portrait().into_luma8(), ImageFormat::Jpeg),
        ),
        ("cut out", saved(cutout, ImageFormat::Png)),
        ("a video after the end", [&jpeg[..], &[7; 5000]].concat()),
        (
            "stray bytes between segments",
            [&jpeg[..20], &[0; 6], &jpeg[20..]].concat(),
        ),
    ];
    files.extend(others.map(|(name, bytes)| (name.to_owned(), bytes)));

    let (_server, collections) = both_engines();
    for collection in &collections {
        let expected = collection.identify(jpeg.clone())["box"].take();
        for (name, bytes) in &files {
            let reply = collection
                .try_call(
                    "POST",
                    "identify",
                    &[("Content-Type", "application/json")],
                    bytes.clone(),
                )
                .unwrap();
            assert_eq!(reply.status, 200, "{name}: {}", reply.text());
            let faces = reply.json(200)["faces"].take();
            assert_eq!(column(&faces, "subject"), json!(["Ann"]), "{name}");
            let is_near = |side: &&str| {
                faces[0]["box"][side]
                    .as_i64()
                    .unwrap()
                    .abs_diff(expected[side].as_i64().unwrap())
                    < 16
            };
            assert!(
                ["x", "y", "width", "height"].iter().all(is_near),
                "{name}: {faces} against {expected}"
            );
        }
    }
}

#[test]
fn sideways_tilted_and_huge_photos_verify() {
    let (upright, (sin, cos)) = (portrait().into_luma8(), 15f32.to_radians().sin_cos());
    let tilted = GrayImage::from_fn(300, 400, |x, y| {
        let (x, y) = (x as f32 - 120.0, y as f32 - 170.0);
        image::imageops::interpolate_bilinear(
            &upright,
            120.0 + x * cos - y * sin,
            170.0 + x * sin + y * cos,
        )
        .unwrap_or(Luma([60]))
    });
    let turned = [
        portrait().rotate90(),
        portrait().rotate180(),
        portrait().rotate270(),
        tilted.into(),
    ]
    .map(|each| saved(each, ImageFormat::Jpeg));
    let phone = tagged(
        scene(3120, 4208, &[(0, 900, 1000, 12.0)]).into(),
        6,
        ImageFormat::Jpeg,
    );
    let (_server, collections) = both_engines();
    for collection in &collections {
        for (number, file) in turned.iter().chain([&phone]).enumerate() {
            assert_eq!(
                collection.verify("Ann", file.clone())["match"],
                true,
                "{number}"
            );
        }
    }
}

#[test]
fn pictures_of_no_one_have_no_face() {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let skin = image::RgbImage::from_fn(400, 400, |x, y| {
        image::Rgb([224, 172, 140].map(|tone: u8| tone - ((x + 2 * y) / 24) as u8))
    });
    let noise = GrayImage::from_fn(400, 400, |_, _| Luma([rng.random()]));
    let pictures: [DynamicImage; 6] = [
        skin.into(),
        noise.into(),
        GrayImage::new(1, 1).into(),
        GrayImage::new(9000, 2).into(),
        GrayImage::new(3, 500).into(),
        GrayImage::new(200, 200).into(),
    ];
    let (_server, collections) = both_engines();
    for (collection, picture) in collections
        .iter()
        .flat_map(|collection| pictures.iter().map(move |picture| (collection, picture)))
    {
        assert_eq!(
            collection
                .post("identify", saved(picture.clone(), ImageFormat::Png))
                .json(200),
            json!({"faces": []})
        );
    }
}

#[test]
fn input_past_a_limit_or_cut_short_is_refused_by_name() {
    let server = Server::start();
    for format in [
        ImageFormat::Jpeg,
        ImageFormat::Png,
        ImageFormat::WebP,
        ImageFormat::Gif,
        ImageFormat::Bmp,
    ] {
        let whole = saved(portrait(), format);
        server
            .post("identify", whole[..whole.len() / 2].to_vec())
            .problem(422, "bad_image", "cut short");
    }
    server.post("identify", "P5 30000 30000 255 ").problem(
        413,
        "too_many_pixels",
        "120 megapixels",
    );
    server
        .post("identify", "P5 100000000 1 255 ")
        .problem(413, "too_many_pixels", "a side");
    server
        .post("identify", "%PDF-1.7")
        .problem(422, "bad_image", "HEIC");
    server
        .post("identify", vec![0; 33 << 20])
        .problem(413, "too_large", "limit");
    let deep = (0..17).fold(json!(1), |inner, _| json!([inner]));
    for metadata in [deep, json!("x".repeat(17_000))] {
        server
            .post(
                "subjects/Ann/faces",
                json!({"image": faces::base64(&photo(0, 0)), "metadata": metadata}),
            )
            .problem(400, "bad_request", "16 KiB");
    }
    let crowd = Vec::from_iter((0..144).map(|place| {
        (
            place % 30,
            (place as i64 % 12) * 92,
            (place as i64 / 12) * 112,
            1.0,
        )
    }));
    let faces = server
        .post(
            "identify",
            saved(scene(1104, 1344, &crowd), ImageFormat::Png),
        )
        .json(200)["faces"]
        .take();
    assert_eq!(faces.as_array().unwrap().len(), 128);
}

#[test]
fn mutated_requests_never_fail_the_service() {
    let server = Server::start();
    server
        .call("PATCH", "", json!({"keep_crops": true}))
        .json(200);
    server.enroll("Ann", photo(0, 0));
    let formats = [
        ImageFormat::Jpeg,
        ImageFormat::Png,
        ImageFormat::WebP,
        ImageFormat::Gif,
        ImageFormat::Tiff,
        ImageFormat::Bmp,
    ];
    let mut seeds = Vec::from(formats.map(|format| {
        (
            "identify",
            saved(DynamicImage::from(grey(0, 0)).into_rgb8(), format),
        )
    }));
    seeds.extend([
        (
            "subjects/Bo/faces",
            server.post("encode", photo(0, 0)).bytes,
        ),
        ("import", server.get("export").bytes),
    ]);
    seeds.push((
        "compare",
        json!({"a": {"template": faces::random_template(0)}, "b": faces::base64(&photo(0, 0))})
            .to_string()
            .into(),
    ));
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for round in 0..900 {
        let (path, mut bytes) = seeds[round % seeds.len()].clone();
        for _ in 0..rng.random_range(1..4) {
            let reach = [64, 400, bytes.len()][rng.random_range(0..3)].min(bytes.len());
            bytes[rng.random_range(0..reach)] =
                [rng.random(), b'0', b'9', b'-', 0xff][rng.random_range(0..5)];
        }
        let target = if path == "import" {
            server.within(&format!("c{round}"))
        } else {
            server.client.clone()
        };
        let reply = target.post(path, bytes);
        assert!(reply.status < 500, "round {round}: {}", reply.text());
    }
}

//! Engines that a manifest makes of an ONNX file.

use std::fs;
use std::path::Path;

use prost::Message;
use tempfile::TempDir;
use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::type_proto::{Tensor, Value as TypeValue};
use tract_onnx::pb::{
    AttributeProto, GraphProto, ModelProto, NodeProto, OperatorSetIdProto, TypeProto,
    ValueInfoProto,
};

use crate::support::faces::{colour_photo, write_folder};
use crate::support::server::likeness;
use crate::support::steps::{change_settings, enroll_people};
use crate::support::wheels::MODELS;
use crate::support::*;

fn folder_with_neural_models() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in &*MODELS {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

fn write_manifest(folder: &Path, name: &str, fields: &str) {
    let manifest = format!("licence = 'Apache-2.0'\n{fields}");
    fs::write(folder.join(format!("{name}.engine.toml")), manifest).unwrap();
}

fn serve_with(database: &Database, folder: &TempDir) -> Server {
    Server::on(
        database,
        &[("LIKENESS_MODELS", folder.path().to_str().unwrap())],
    )
}

/// Of the person's embedding, at unit length.
fn direction(collection: &Client, person: usize) -> Vec<f64> {
    let features = collection.encode(photo(person, 0))["features"].take();
    let values: Vec<f64> = serde_json::from_value(features).unwrap();
    let length = values.iter().map(|value| value * value).sum::<f64>().sqrt();
    values.iter().map(|value| value / length).collect()
}

#[test]
fn sface_under_a_second_manifest_starts_as_external_does_until_it_is_trained() {
    let folder = folder_with_neural_models();
    let sface = &MODELS[1].0;
    let fields =
        format!("file = '{sface}'\ninput_size = 112\nchannel_order = 'rgb'\nmean = 0\nstd = 1");
    write_manifest(folder.path(), "twin", &fields);
    let server = serve_with(&Database::new(), &folder);
    let twin = server.make("twin", json!({"engine": "twin"}));
    // The twin runs in floats, and `neural` partly in 8 bits.
    for person in 0..PEOPLE.len() {
        let [floats, bytes] = [&twin, &*server].map(|engine| direction(engine, person));
        let cosine: f64 = floats.iter().zip(bytes).map(|(a, b)| a * b).sum();
        assert!(cosine > 0.995, "{cosine}");
    }

    enroll_people(&twin, 0..3);
    assert!(twin.identify(photo(0, 1))["reason"].is_string());
    let unknown = server.call("PUT", "/v1/collections/c", json!({"engine": "twn"}));
    unknown.problem(400, "bad_request", "twin");

    write_folder(&server.folder.path().join("faces"), 12, 1);
    let mut train = server.command(&["train", "faces", "--engine", "twin", "--models"]);
    succeeds(train.arg(folder.path()));
    let trained = serve_with(&server.database, &folder);
    let fresh = trained.make("fresh", json!({"engine": "twin"}));
    fresh.enroll("Ann", photo(12, 0));
    assert_eq!(fresh.collection()["thresholds"]["basis"], "shipped");
    assert_eq!(fresh.identify(photo(12, 1))["subject"], "Ann");
    let strangers =
        (13..PEOPLE.len()).filter(|&person| fresh.identify(photo(person, 0))["match"] == true);
    assert_eq!(strangers.count(), 0);

    let twin = trained.within("twin");
    assert_eq!(
        twin.post("renorm", "").json(202)["model"],
        fresh.collection()["model"]
    );
    assert_eq!(twin.identify(photo(0, 0))["subject"], "0");
}

/// One node, from a picture to the means of its 8x8 blocks, if the operator is `AveragePool`.
fn small_network(operator: &str) -> Vec<u8> {
    let eight_by_eight = |name: &str| AttributeProto {
        name: name.into(),
        r#type: AttributeType::Ints.into(),
        ints: vec![8, 8],
        ..AttributeProto::default()
    };
    let floats = |name: &str| ValueInfoProto {
        name: name.into(),
        r#type: Some(TypeProto {
            value: Some(TypeValue::TensorType(Tensor {
                elem_type: DataType::Float.into(),
                shape: None,
            })),
            ..TypeProto::default()
        }),
        ..ValueInfoProto::default()
    };
    let node = NodeProto {
        op_type: operator.into(),
        input: vec!["picture".into()],
        output: vec!["embedding".into()],
        attribute: vec![eight_by_eight("kernel_shape"), eight_by_eight("strides")],
        ..NodeProto::default()
    };
    let model = ModelProto {
        opset_import: vec![OperatorSetIdProto {
            domain: String::new(),
            version: 13,
        }],
        graph: Some(GraphProto {
            node: vec![node],
            input: vec![floats("picture")],
            output: vec![floats("embedding")],
            ..GraphProto::default()
        }),
        ..ModelProto::default()
    };
    model.encode_to_vec()
}

const SMALL: &str = "file = 'small.onnx'\ninput_size = 64\nstd = 127.5\n";

#[test]
fn a_small_network_gets_its_pixels_as_its_manifest_says() {
    let folder = folder_with_neural_models();
    fs::write(
        folder.path().join("small.onnx"),
        small_network("AveragePool"),
    )
    .unwrap();
    for (name, fields) in [
        ("rgb", "channel_order = 'rgb'\nmean = 0"),
        ("bgr", "channel_order = 'bgr'\nmean = [0, 300, 0]"),
    ] {
        write_manifest(folder.path(), name, &format!("{SMALL}{fields}"));
    }
    let server = serve_with(&Database::new(), &folder);
    let sums_by_channel = |engine: &str| {
        let collection = server.make(engine, json!({"engine": engine}));
        let features = collection.encode(colour_photo())["features"].take();
        let features: Vec<f64> = serde_json::from_value(features).unwrap();
        Vec::from_iter(
            features
                .chunks(64)
                .map(|channel| channel.iter().sum::<f64>()),
        )
    };
    let [red, green, blue] = sums_by_channel("rgb")[..] else {
        panic!("not 192 values")
    };
    assert!(red > green && green > blue && blue > 0.0);
    let [blue, green, red] = sums_by_channel("bgr")[..] else {
        panic!("not 192 values")
    };
    assert!(red > blue && green < 0.0);

    change_settings(&server, json!({"keep_portraits": true}));
    enroll_people(&server, 0..24);
    change_settings(&server, json!({"engine": "rgb"}));
    eventually("the move ends", || server.collection()["engine"] == "rgb");
    let copy = server.within("copy");
    copy.post("import", server.get("export").bytes).json(200);
    assert_eq!(copy.identify(photo(5, 0))["subject"], "5");
}

#[test]
fn a_file_that_cannot_run_or_a_bad_manifest_stops_the_start_and_is_named() {
    let folder = folder_with_neural_models();
    fs::write(
        folder.path().join("small.onnx"),
        small_network("Frobnicate"),
    )
    .unwrap();
    for (fields, cause) in [
        ("channel_order = 'rgb'\nmean = 0", "Frobnicate"),
        ("channel_order = 'rgb'", "mean"),
        ("channel_order = 'yuv'\nmean = 0", "yuv"),
    ] {
        write_manifest(folder.path(), "small", &format!("{SMALL}{fields}"));
        fails_naming(
            likeness(folder.path()).arg("--models").arg(folder.path()),
            cause,
        );
    }
}

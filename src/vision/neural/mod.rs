//! The neural engine: YuNet finds faces and five points on each, and SFace embeds them. tract runs
//! both.

mod dequantize;
mod locate;
mod network;
mod prelu;
mod sface;
mod yunet;

use std::sync::Arc;

use self::sface::SFace;
use self::yunet::YuNet;
use super::engine::{Engine, Pipeline};

/// From the two ONNX files.
pub fn engine(yunet: &[u8], sface: &[u8]) -> anyhow::Result<Engine> {
    let yunet = Arc::new(YuNet::load(yunet)?);
    let sface = Arc::new(SFace::load(sface)?);
    Ok(Engine::Colour(Pipeline {
        detector: yunet.clone(),
        aligner: yunet,
        embedder: sface,
    }))
}

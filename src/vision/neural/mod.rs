//! The engines made of networks: YuNet finds faces and five points on each, and SFace or a user's
//! own embeds them.

mod dequantize;
mod embedder;
mod fused;
mod locate;
mod network;
mod prelu;
mod yunet;

use std::sync::Arc;

pub use self::embedder::{ChannelOrder, InputFormat, NetworkEmbedder};
use self::yunet::YuNet;
use super::engine::{Engine, Pipeline};

/// From YuNet's ONNX file.
pub fn engine(yunet: &[u8], embedder: NetworkEmbedder) -> anyhow::Result<Engine> {
    let yunet = Arc::new(YuNet::load(yunet)?);
    Ok(Engine::Colour(Pipeline {
        detector: yunet.clone(),
        aligner: yunet,
        embedder: Arc::new(embedder),
    }))
}

//! A network that embeds an aligned face: SFace, or a user's own.

use anyhow::{Result, ensure};
use glam::{Affine2, Vec2};
use serde::{Deserialize, Serialize};

use super::fused::{FeatureMap, FusedNetwork};
use super::network::{self, Network};
use crate::vision::face::Embedding;
use crate::vision::stages::{AlignedFace, Embedder};
use crate::vision::template::{TEMPLATE_SIDE, pose_of};

/// How a network wants its square of pixels.
#[derive(Clone, Copy, Serialize)]
pub struct InputFormat {
    pub side: usize,
    pub channel_order: ChannelOrder,
    /// A channel from 0 to 255 goes in as `(value - mean) / std`. Both are in the network's order.
    pub mean: [f32; 3],
    pub std: [f32; 3],
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChannelOrder {
    #[serde(alias = "RGB")]
    Rgb,
    #[serde(alias = "BGR")]
    Bgr,
}

impl InputFormat {
    const SFACE: Self = Self {
        side: TEMPLATE_SIDE,
        channel_order: ChannelOrder::Rgb,
        mean: [0.0; 3],
        std: [1.0; 3],
    };

    fn of(&self, mut rgb: [f32; 3]) -> [f32; 3] {
        if self.channel_order == ChannelOrder::Bgr {
            rgb.reverse();
        }
        std::array::from_fn(|channel| (rgb[channel] - self.mean[channel]) / self.std[channel])
    }
}

enum Runtime {
    Fused(FusedNetwork),
    /// In floats, since nothing is known of how an unknown network bears rounding.
    General(Network),
}

pub struct NetworkEmbedder {
    runtime: Runtime,
    format: InputFormat,
}

impl NetworkEmbedder {
    pub fn sface(file: &[u8]) -> Result<Self> {
        Ok(Self {
            runtime: Runtime::Fused(FusedNetwork::of(&network::parse(file)?)?),
            format: InputFormat::SFACE,
        })
    }

    pub fn load(file: &[u8], format: InputFormat) -> Result<Self> {
        let network = Network::compile(&network::parse(file)?, format.side)?;
        let runtime = Runtime::General(network);
        Ok(Self { runtime, format })
    }

    /// Runs the network once, and returns the length of its embedding.
    pub fn try_out(&self) -> Result<usize> {
        let side = self.format.side;
        let gradient = |place: usize| [(place % side) as f32, (place / side) as f32, 128.0];
        let embedding = self.embedding((0..side * side).map(gradient).collect())?;
        ensure!(
            embedding.iter().all(|value| value.is_finite()),
            "its output is not all finite numbers"
        );
        Ok(embedding.len())
    }

    /// The network's first output, for the rows of an RGB square.
    fn embedding(&self, mut pixels: Vec<[f32; 3]>) -> Result<Vec<f32>> {
        for pixel in &mut pixels {
            *pixel = self.format.of(*pixel);
        }
        Ok(match &self.runtime {
            Runtime::Fused(network) => {
                let outputs = network.run(FeatureMap::of_pixels(self.format.side, &pixels));
                outputs[0].values().to_vec()
            }
            Runtime::General(network) => {
                let outputs = network.run(&pixels)?;
                outputs.into_iter().next().unwrap_or_default()
            }
        })
    }
}

impl Embedder<3> for NetworkEmbedder {
    fn embed(&self, face: &AlignedFace<3>) -> Embedding {
        let side = self.format.side;
        let to_template = Affine2::from_scale(Vec2::splat(TEMPLATE_SIDE as f32 / side as f32));
        let pose = pose_of(&face.alignment.five_points) * to_template;
        let embedding = self.embedding(face.excerpt.crop(pose, side));
        Embedding::Vector(embedding.expect("the network was tried out"))
    }
}

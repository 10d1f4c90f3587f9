//! A network that embeds an aligned face: SFace, or a user's own.

use anyhow::{Result, ensure};
use glam::{Affine2, Vec2};
use serde::{Deserialize, Serialize};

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
    pub const SFACE: Self = Self {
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

pub struct NetworkEmbedder {
    network: Network,
    format: InputFormat,
}

impl NetworkEmbedder {
    pub fn load(file: &[u8], format: InputFormat) -> Result<Self> {
        let network = Network::compile(&network::parse(file)?, format.side)?;
        Ok(Self { network, format })
    }

    /// Runs the network once, and returns the length of its embedding.
    pub fn try_out(&self) -> Result<usize> {
        let gradient = |x, y| self.format.of([x as f32, y as f32, 128.0]);
        let outputs = self.network.try_run(gradient)?;
        let embedding = outputs.first().map_or(&[][..], Vec::as_slice);
        ensure!(
            embedding.iter().all(|value| value.is_finite()),
            "its output is not all finite numbers"
        );
        Ok(embedding.len())
    }
}

impl Embedder<3> for NetworkEmbedder {
    fn embed(&self, face: &AlignedFace<3>) -> Embedding {
        let side = self.format.side;
        let to_template = Affine2::from_scale(Vec2::splat(TEMPLATE_SIDE as f32 / side as f32));
        let pose = pose_of(&face.alignment.five_points) * to_template;
        let pixels = face.excerpt.crop(pose, side);
        let mut outputs = self
            .network
            .run(|x, y| self.format.of(pixels[y * side + x]));
        Embedding::Vector(outputs.swap_remove(0))
    }
}

//! A copy of a face that effects are applied to. Lengths are in eye distances.

use glam::{IVec2, Vec2, Vec3};
use image::codecs::jpeg::JpegEncoder;
use image::{ImageFormat, RgbImage};

/// The detail that sharpening strengthens is what a blur of this spread takes away.
const SHARPENED_DETAIL: f32 = 0.04;

pub struct Canvas {
    pub side: usize,
    /// In pixels.
    pub eye_distance: f32,
    /// In pixels.
    pub between_eyes: Vec2,
    pub pixels: Vec<Vec3>,
}

impl Canvas {
    fn position(&self, index: usize) -> Vec2 {
        Vec2::new((index % self.side) as f32, (index / self.side) as f32) + 0.5
    }

    /// Beyond the edge, the nearest pixel's.
    fn colour_at(&self, position: Vec2) -> Vec3 {
        let last = IVec2::splat(self.side as i32 - 1);
        let pixel = position.as_ivec2().clamp(IVec2::ZERO, last).as_usizevec2();
        self.pixels[pixel.y * self.side + pixel.x]
    }

    fn redraw(&mut self, colour: impl Fn(&Self, Vec2) -> Vec3) {
        let positions = (0..self.pixels.len()).map(|index| self.position(index));
        self.pixels = positions.map(|position| colour(self, position)).collect();
    }

    /// `colour` is given each pixel's place from between the eyes, and its present colour.
    pub fn paint(&mut self, mut colour: impl FnMut(Vec2, Vec3) -> Vec3) {
        for index in 0..self.pixels.len() {
            let at = (self.position(index) - self.between_eyes) / self.eye_distance;
            let painted = colour(at, self.pixels[index]);
            self.pixels[index] = painted.clamp(Vec3::ZERO, Vec3::splat(255.0));
        }
    }

    /// Each tap is an offset in pixels and a weight.
    fn convolve(&mut self, taps: &[(Vec2, f32)]) {
        let total: f32 = taps.iter().map(|(_, weight)| weight).sum();
        self.redraw(|canvas, position| {
            let weighted = taps
                .iter()
                .map(|&(offset, weight)| canvas.colour_at(position + offset) * weight);
            weighted.sum::<Vec3>() / total
        });
    }

    pub fn blur(&mut self, spread: f32) {
        let spread = spread * self.eye_distance;
        let radius = (2.5 * spread).ceil() as i32;
        for axis in Vec2::AXES {
            let gaussian = |at: f32| (axis * at, (-0.5 * (at / spread).powi(2)).exp());
            self.convolve(&Vec::from_iter(
                (-radius..=radius).map(|at| gaussian(at as f32)),
            ));
        }
    }

    /// As a camera that moves by `stroke` does.
    pub fn smear(&mut self, stroke: Vec2) {
        let stroke = stroke * self.eye_distance;
        let steps = stroke.length().ceil() as i32;
        let tap = |step: i32| (stroke * (step as f32 / steps as f32 - 0.5), 1.0);
        self.convolve(&Vec::from_iter((0..=steps).map(tap)));
    }

    /// Enlarges the nose by this share, and the face less and less out to about `radius`.
    pub fn bulge(&mut self, share: f32, radius: f32) {
        let nose = self.between_eyes + Vec2::new(0.0, 0.4 * self.eye_distance);
        let last = Vec2::splat(self.side as f32 - 1.0);
        let moved = |place: usize| {
            let offset = Vec2::new((place % self.side) as f32, (place / self.side) as f32) - nose;
            let nearness = (-offset.length_squared() / (radius * self.eye_distance).powi(2)).exp();
            let from = (nose + offset * (1.0 - share * nearness))
                .round()
                .clamp(Vec2::ZERO, last);
            self.pixels[from.y as usize * self.side + from.x as usize]
        };
        self.pixels = (0..self.pixels.len()).map(moved).collect();
    }

    pub fn sharpen(&mut self, amount: f32) {
        let mut originals = self.pixels.clone().into_iter();
        self.blur(SHARPENED_DETAIL);
        self.paint(|_, blurred| {
            let original = originals.next().expect("one for each pixel");
            original + (original - blurred) * amount
        });
    }

    /// `phase` shifts the grid, by shares of a block.
    pub fn pixelate(&mut self, block: f32, phase: Vec2) {
        for axis in Vec2::AXES {
            self.smear(axis * block);
        }
        let block = block * self.eye_distance;
        self.redraw(|canvas, position| {
            let middle = (position / block + phase).floor() + 0.5 - phase;
            canvas.colour_at(middle * block)
        });
    }

    pub fn compress(&mut self, quality: u8) {
        let file = self.to_jpeg(quality);
        let image = image::load_from_memory_with_format(&file, ImageFormat::Jpeg);
        let image = image.expect("it was just written").into_rgb8();
        let colours = image
            .pixels()
            .map(|pixel| Vec3::from_array(pixel.0.map(f32::from)));
        self.pixels = colours.collect();
    }

    pub fn to_jpeg(&self, quality: u8) -> Vec<u8> {
        let bytes = self
            .pixels
            .iter()
            .flat_map(|pixel| pixel.round().as_u8vec3().to_array());
        let side = self.side as u32;
        let image = RgbImage::from_raw(side, side, bytes.collect()).expect("the canvas is square");
        let mut file = Vec::new();
        let mut encoder = JpegEncoder::new_with_quality(&mut file, quality);
        encoder.encode_image(&image).expect("writing to memory");
        file
    }
}

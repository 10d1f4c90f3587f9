//! The ways in which a camera or a setting spoils a photo. Lengths are in eye distances, positions
//! are from the point between the eyes, and grey values run from 0 to 255.

use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::canvas::Canvas;

const WHITE: f32 = 255.0;
/// The shares of red, green and blue that an infrared camera's picture resembles most.
const INFRARED: Vec3 = Vec3::new(0.8, 0.15, 0.05);

#[derive(Clone, Copy)]
pub enum Effect {
    Defocus {
        spread: f32,
    },
    Shake {
        stroke: Vec2,
    },
    Pixelate {
        block: f32,
    },
    Jpeg {
        quality: u8,
    },
    Grain {
        deviation: f32,
        is_coloured: bool,
    },
    /// Dark or burnt out, with a colour cast.
    Exposure {
        gain: Vec3,
        gamma: f32,
    },
    Haze {
        share: f32,
    },
    /// Grey, with the skin pale and smooth, the pupils lit, and the light falling off from the
    /// middle.
    Infrared {
        pupil_radius: f32,
        grain: f32,
        gamma: f32,
        falloff: f32,
    },
    SideLight {
        direction: Vec2,
        depth: f32,
    },
    Sharpen {
        amount: f32,
    },
    /// A cap, a scarf or a door frame: all that lies further than `from` in one direction.
    Edge {
        towards: Vec2,
        from: f32,
        colour: Vec3,
    },
    /// A plaster, a strap, a strand of hair or a crack in the glass.
    Mark {
        centre: Vec2,
        half_length: Vec2,
        half_width: f32,
        colour: Vec3,
    },
    /// A wide lens, from near by.
    Bulge {
        share: f32,
        radius: f32,
    },
    /// Blinds, a fence, or the bands of a flickering lamp.
    Grille {
        wave: Vec2,
        is_crossed: bool,
        depth: f32,
    },
    /// A mask, a hand or a hood.
    Cover {
        centre: Vec2,
        radii: Vec2,
        colour: Vec3,
    },
    /// `opening` is the share of each lens that is clear.
    Glasses {
        radii: Vec2,
        opening: f32,
        colour: Vec3,
    },
}

impl Effect {
    /// Any kind, from barely visible to far beyond use.
    pub fn draw(rng: &mut ChaCha8Rng) -> Self {
        let strength: f32 = rng.random();
        let between = |mild: f32, severe: f32| mild * (severe / mild).powf(strength);
        let direction = Vec2::from_angle(rng.random_range(0.0..TAU));
        let tint = Vec3::from_array(rng.random());
        let colour = WHITE * Vec3::splat(rng.random()).lerp(tint, 0.5);
        match rng.random_range(0..35) {
            0 | 1 => Self::Defocus {
                spread: between(0.02, 0.1),
            },
            2 | 3 => Self::Shake {
                stroke: direction * between(0.08, 0.5),
            },
            4 => Self::Pixelate {
                block: between(0.05, 0.25),
            },
            5 => Self::Jpeg {
                quality: between(30.0, 3.0) as u8,
            },
            6 | 7 => Self::Grain {
                deviation: between(5.0, 55.0),
                is_coloured: rng.random(),
            },
            8 => Self::Exposure {
                gain: (0.75 + 0.5 * tint) * between(0.6, 0.05),
                gamma: 1.2,
            },
            9 => Self::Exposure {
                gain: (0.75 + 0.5 * tint) * between(1.0, 2.6),
                gamma: 0.8,
            },
            10 => Self::Haze {
                share: between(0.3, 0.88),
            },
            11 | 12 | 18 => Self::Infrared {
                gamma: between(0.9, 0.15),
                falloff: rng.random_range(0.0..0.15),
                pupil_radius: rng.random_range(0.0..0.09),
                grain: rng.random_range(0.0..12.0),
            },
            13 => Self::SideLight {
                direction,
                depth: between(0.4, 0.97),
            },
            14 => Self::Sharpen {
                amount: between(0.7, 5.0),
            },
            15 | 16 => {
                let centre = Vec2::new(0.0, between(1.5, 0.95));
                Self::Cover {
                    centre,
                    radii: Vec2::new(rng.random_range(0.8..1.2), 0.7),
                    colour,
                }
            }
            17 => {
                let centre = Vec2::new(0.0, 0.5) + direction * between(3.0, 2.1);
                Self::Cover {
                    centre,
                    radii: Vec2::splat(2.0),
                    colour,
                }
            }
            19..=22 => {
                let (towards, from) = match rng.random_range(0..5) {
                    0 | 1 => (Vec2::NEG_Y, between(0.7, 0.15)),
                    2 | 3 => (Vec2::Y, between(1.45, 0.45)),
                    _ => (Vec2::X * direction.x.signum(), between(1.1, 0.5)),
                };
                let slant = Vec2::from_angle(rng.random_range(-0.15..0.15));
                Self::Edge {
                    towards: slant.rotate(towards),
                    from,
                    colour,
                }
            }
            23..=26 => Self::Mark {
                centre: Vec2::new(rng.random_range(-0.7..0.7), rng.random_range(-0.7..1.5)),
                half_length: direction * rng.random_range(0.2..1.5),
                half_width: between(0.015, 0.2),
                colour,
            },
            27..=29 => Self::Bulge {
                share: between(0.08, 0.4),
                radius: rng.random_range(0.8..2.0),
            },
            30 | 31 => Self::Grille {
                wave: direction / rng.random_range(0.15..0.7),
                is_crossed: rng.random(),
                depth: between(0.1, 0.7),
            },
            _ => {
                let radii = Vec2::new(rng.random_range(0.4..0.5), rng.random_range(0.22..0.4));
                let opening = if rng.random_bool(0.65) {
                    between(0.9, 0.65)
                } else {
                    0.0
                };
                Self::Glasses {
                    radii,
                    opening,
                    colour: colour * 0.25,
                }
            }
        }
    }

    pub fn apply(self, canvas: &mut Canvas, rng: &mut ChaCha8Rng) {
        match self {
            Self::Defocus { spread } => canvas.blur(spread),
            Self::Shake { stroke } => canvas.smear(stroke),
            Self::Pixelate { block } => canvas.pixelate(block, Vec2::from_array(rng.random())),
            Self::Jpeg { quality } => canvas.compress(quality),
            Self::Grain {
                deviation,
                is_coloured,
            } => canvas.paint(|_, pixel| {
                let noise = Vec3::from_array([(); 3].map(|()| standard_normal(rng)));
                pixel
                    + deviation
                        * if is_coloured {
                            noise
                        } else {
                            Vec3::splat(noise.x)
                        }
            }),
            Self::Exposure { gain, gamma } => {
                canvas.paint(|_, pixel| WHITE * (pixel / WHITE).powf(gamma) * gain);
            }
            Self::Haze { share } => canvas.paint(|_, pixel| pixel.lerp(Vec3::splat(190.0), share)),
            Self::Infrared {
                pupil_radius,
                grain,
                gamma,
                falloff,
            } => canvas.paint(|at, pixel| {
                let is_pupil = from_nearer_eye(at).length() < pupil_radius;
                let reflected = if is_pupil {
                    1.0
                } else {
                    (pixel.dot(INFRARED) / WHITE).powf(gamma)
                };
                let lit = WHITE * reflected / (1.0 + falloff * at.length_squared());
                Vec3::splat(lit + grain * standard_normal(rng))
            }),
            Self::Mark {
                centre,
                half_length,
                half_width,
                colour,
            } => canvas.paint(|at, pixel| {
                let along = (at - centre).project_onto(half_length);
                let is_on_mark = along.length() < half_length.length()
                    && (at - centre).distance(along) < half_width;
                if is_on_mark { colour } else { pixel }
            }),
            Self::SideLight { direction, depth } => canvas.paint(|at, pixel| {
                let into_shade = 0.5 + (3.0 * at.dot(direction)).atan() / PI;
                pixel * (1.0 - depth * into_shade)
            }),
            Self::Sharpen { amount } => canvas.sharpen(amount),
            Self::Bulge { share, radius } => canvas.bulge(share, radius),
            Self::Grille {
                wave,
                is_crossed,
                depth,
            } => canvas.paint(|at, pixel| {
                let is_on_bar = |wave: Vec2| at.dot(wave).rem_euclid(1.0) < 0.2;
                let is_shaded = is_on_bar(wave) || (is_crossed && is_on_bar(wave.perp()));
                if is_shaded {
                    pixel * (1.0 - depth)
                } else {
                    pixel
                }
            }),
            Self::Edge {
                towards,
                from,
                colour,
            } => canvas.paint(|at, pixel| {
                if at.dot(towards) > from {
                    colour
                } else {
                    pixel
                }
            }),
            Self::Cover {
                centre,
                radii,
                colour,
            } => canvas.paint(|at, pixel| {
                let is_covered = ((at - centre) / radii).length() < 1.0;
                if is_covered { colour } else { pixel }
            }),
            Self::Glasses {
                radii,
                opening,
                colour,
            } => canvas.paint(|at, pixel| {
                let from_eye = from_nearer_eye(at) / radii;
                // Between an ellipse and a rectangle.
                let radius = from_eye.powf(4.0).element_sum().powf(0.25);
                if (opening..1.0).contains(&radius) {
                    colour
                } else {
                    pixel
                }
            }),
        }
    }
}

fn from_nearer_eye(at: Vec2) -> Vec2 {
    Vec2::new(at.x.abs() - 0.5, at.y)
}

/// By the Box-Muller transform.
fn standard_normal(rng: &mut ChaCha8Rng) -> f32 {
    let radius = (-2.0 * (1.0 - rng.random::<f32>()).ln()).sqrt();
    radius * rng.random_range(0.0..TAU).cos()
}

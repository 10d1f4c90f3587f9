//! What a call takes from a photo. The less that is, the sooner it is done.

#[derive(Clone, Copy)]
pub struct Wanted {
    /// How many faces, the most prominent first.
    pub most: usize,
    pub sizes: FaceSizes,
    pub with_portraits: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FaceSizes {
    Any,
    /// Any that are upright, and large ones otherwise. Most of a camera's frames show no one, and
    /// would be searched closely at every turn.
    Usual,
    /// At least so many pixels wide.
    From(u32),
}

impl Wanted {
    pub fn faces(most: usize) -> Self {
        Self {
            most,
            sizes: FaceSizes::Any,
            with_portraits: false,
        }
    }
}

impl FaceSizes {
    pub fn least_width(self) -> f32 {
        match self {
            Self::From(width) => width as f32,
            Self::Any | Self::Usual => 0.0,
        }
    }
}

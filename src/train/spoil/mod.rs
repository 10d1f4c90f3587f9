//! Spoilt copies of photos, which teach the model what poor cameras do to faces.

mod canvas;
mod effect;
mod recipe;

pub use self::recipe::Recipe;

//! Where training photos come from.

use super::prior::Camera;
use crate::dfm::features::Features;

/// Which folder a photo is from, and of whom.
#[derive(Clone, Copy, PartialEq)]
pub struct Source {
    pub camera: usize,
    pub person: usize,
}

/// Groups faces that are in order of camera and person.
pub fn by_camera(faces: &[(Source, Features)]) -> Vec<Camera> {
    let mut cameras = Vec::new();
    for of_camera in faces.chunk_by(|(a, _), (b, _)| a.camera == b.camera) {
        let mut people = Vec::new();
        for of_person in of_camera.chunk_by(|(a, _), (b, _)| a.person == b.person) {
            let photos = of_person.iter().map(|(_, features)| features.clone());
            people.push(photos.collect());
        }
        cameras.push(people);
    }
    cameras
}

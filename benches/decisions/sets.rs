//! The faces that the trials use, none of which were trained on.

use std::collections::BTreeMap;

use likeness::eval::simulation::{Album, Sighting};
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;

/// For each person, their photos.
pub struct FaceSet {
    pub name: String,
    pub people: Vec<Vec<Sighting>>,
}

impl FaceSet {
    /// The people in random order, each with their photos in random order. The first photo of each
    /// is fit to enroll, and people without such a one are left out.
    pub fn draw(&self, rng: &mut ChaCha8Rng) -> Vec<Album<'_>> {
        let mut albums: Vec<Album> = self.people.iter().map(Vec::from_iter).collect();
        for album in &mut albums {
            album.shuffle(rng);
            album.sort_by_key(|photo| !photo.is_fit_to_enroll);
        }
        albums.retain(|album| album[0].is_fit_to_enroll);
        albums.shuffle(rng);
        albums
    }
}

pub struct Sets {
    pub lfw: FaceSet,
    /// `london`, `orl` and `yale`, each from one camera.
    pub studios: [FaceSet; 3],
    /// Each photo's face, if one was found, and its groups.
    pub fairface: Vec<(Option<Sighting>, Vec<String>)>,
    /// In each, different people are spoilt alike.
    pub spoilt: Vec<FaceSet>,
}

impl Sets {
    pub fn photos_by_group(&self) -> BTreeMap<String, Vec<Option<&Sighting>>> {
        let mut groups = BTreeMap::<String, Vec<_>>::new();
        for (face, names) in &self.fairface {
            for name in names {
                groups.entry(name.clone()).or_default().push(face.as_ref());
            }
        }
        groups
    }

    pub fn groups(&self) -> BTreeMap<String, Vec<&Sighting>> {
        let found = |(name, photos): (_, Vec<_>)| (name, photos.into_iter().flatten().collect());
        self.photos_by_group().into_iter().map(found).collect()
    }
}

/// Each person's first photo, to enroll.
pub fn firsts<'a>(people: &[Album<'a>]) -> Vec<Album<'a>> {
    people.iter().map(|album| album[..1].to_vec()).collect()
}

/// Each person's other photos, to probe with.
pub fn later<'a>(people: &[Album<'a>]) -> Vec<Album<'a>> {
    people.iter().map(|album| album[1..].to_vec()).collect()
}

//! What the thresholds are learnt from: one photo of each person, and copies that made-up cameras
//! have spoilt.

use glam::Vec2;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::random::RandomJob;
use super::spoil::Recipe;
use crate::dfm::encoder::Encoder;
use crate::dfm::estimator::Symptoms;
use crate::dfm::features::Features;
use crate::model::EngineKind;
use crate::vision::decode::{EncodedImage, PictureSource};
use crate::vision::{Engine, Face};

/// From this many people, a set is taken to hold photos from many cameras.
const LEAST_PEOPLE_IF_VARIED: usize = 500;
/// Of a varied set, one person in this many is held out of the cohort, to measure impostors on.
const PEOPLE_PER_HELD_OUT: usize = 3;
/// The made-up cameras for each set, and for each of its people if that is fewer.
const MOST_RECIPES: usize = 560;
const MOST_RECIPES_PER_PERSON: usize = 14;
/// The people whom each made-up camera takes.
const PEOPLE_PER_RECIPE: usize = 8;

pub struct Portrait {
    pub file: Vec<u8>,
    /// Such as a race and sex, and an age.
    pub groups: Vec<String>,
}

/// What an engine makes of a face.
#[derive(Clone)]
pub struct Observation {
    pub features: Features,
    pub quality_inputs: Vec<f32>,
    /// Whether it passes the guards that are not learnt.
    pub is_sound: bool,
}

impl Observation {
    /// `encoder` has the shipped norm.
    pub fn symptoms(&self, encoder: &Encoder) -> Symptoms {
        Symptoms::of(&self.quality_inputs, &self.features, encoder)
    }
}

pub struct ObservedPerson {
    pub photo: Observation,
    pub groups: Vec<String>,
    pub is_held_out: bool,
}

pub struct SpoiltCopy {
    /// The place of its person in the set.
    pub person: usize,
    pub photo: Observation,
}

/// The photos of one folder in which the engine finds a face.
pub struct ObservedSet {
    pub people: Vec<ObservedPerson>,
    /// For each made-up camera, the people whom it took.
    pub recipes: Vec<Vec<SpoiltCopy>>,
    /// If not, all its photos are from one camera.
    pub is_varied: bool,
}

impl ObservedSet {
    pub fn is_enough_to_learn_from(&self) -> bool {
        self.recipes
            .iter()
            .any(|copies| copies.len() == PEOPLE_PER_RECIPE)
    }
}

#[derive(Clone, Copy)]
pub struct Observer<'a> {
    pub kind: EngineKind,
    pub engine: &'a Engine,
}

/// A photo that copies are made from.
struct Original<'a> {
    person: usize,
    file: &'a [u8],
    five_points: [Vec2; 5],
}

impl Observer<'_> {
    /// `set` numbers the sets, so that each has its own made-up cameras.
    pub fn observe(self, set: usize, portraits: &[Portrait]) -> ObservedSet {
        let is_varied = portraits.len() >= LEAST_PEOPLE_IF_VARIED;
        let found: Vec<(&Portrait, Face)> = portraits
            .par_iter()
            .filter_map(|portrait| Some((portrait, self.main_face(&portrait.file)?)))
            .collect();

        let mut people = Vec::new();
        let mut originals = Vec::new();
        for (person, (portrait, face)) in found.into_iter().enumerate() {
            let photo = self.observation(&face);
            let is_held_out = is_varied && person % PEOPLE_PER_HELD_OUT == 0;
            if photo.is_sound && !is_held_out {
                let five_points = face.alignment.five_points;
                originals.push(Original {
                    person,
                    file: &portrait.file,
                    five_points,
                });
            }
            people.push(ObservedPerson {
                photo,
                groups: portrait.groups.clone(),
                is_held_out,
            });
        }
        let count = MOST_RECIPES.min(MOST_RECIPES_PER_PERSON * originals.len());
        let spoil = |recipe| self.spoilt_copies(&originals, set * MOST_RECIPES + recipe);
        let recipes = (0..count).into_par_iter().map(spoil).collect();
        ObservedSet {
            people,
            recipes,
            is_varied,
        }
    }

    fn spoilt_copies(self, originals: &[Original], seed: usize) -> Vec<SpoiltCopy> {
        let rng = &mut RandomJob::Spoiling.rng(seed);
        let recipe = Recipe::draw(rng);
        let chosen: Vec<&Original> = originals.sample(rng, PEOPLE_PER_RECIPE).collect();
        let spoil = |original: &Original| {
            let picture = EncodedImage::open(original.file).ok()?.decode().ok()?;
            let face = self.main_face(&recipe.spoil(&picture, &original.five_points, rng))?;
            Some(SpoiltCopy {
                person: original.person,
                photo: self.observation(&face),
            })
        };
        chosen.into_iter().filter_map(spoil).collect()
    }

    fn main_face(self, file: &[u8]) -> Option<Face> {
        self.engine
            .main_face(&EncodedImage::open(file).ok()?)
            .ok()?
    }

    pub fn observation(self, face: &Face) -> Observation {
        Observation {
            features: self.kind.features(face.embedding.values()),
            quality_inputs: face.quality_inputs(),
            is_sound: face.quality.defect.is_none(),
        }
    }
}

//! One seeded split of the photos, and each of Ma's methods on it.

use ndarray::Array3;
use rand::seq::SliceRandom;

use super::measures::MethodMeasures;
use super::probes::ComparedProbes;
use super::thresholds::{self, method1, method2, method3};
use crate::eval::random::rng;
use crate::regional::grid::Grid;
use crate::regional::subspace::Subspace;
use crate::regional::{Crop, Subspaces};

/// The whole face as one region, votes under each way to choose thresholds, and summed distances.
pub const METHOD_NAMES: [&str; 5] = ["whole", "method1", "method2", "method3", "method4"];

#[derive(Default)]
struct CropGroup<'a> {
    crops: Vec<&'a Crop>,
    /// Whose each crop is.
    people: Vec<usize>,
}

impl<'a> CropGroup<'a> {
    fn add(&mut self, person: usize, photos: &[usize], all_crops: &'a [Crop]) {
        for &photo in photos {
            self.crops.push(&all_crops[photo]);
            self.people.push(person);
        }
    }
}

pub struct PhotoSplit<'a> {
    /// Photos per person. One person's are adjacent in the gallery.
    gallery_size: usize,
    gallery: CropGroup<'a>,
    training: CropGroup<'a>,
    test: CropGroup<'a>,
}

impl<'a> PhotoSplit<'a> {
    /// `people` has each person's photos, as indices into `crops`.
    pub fn deal(crops: &'a [Crop], people: &[&[usize]], gallery_size: usize, seed: usize) -> Self {
        let mut rng = rng(seed);
        let mut split = Self {
            gallery_size,
            gallery: CropGroup::default(),
            training: CropGroup::default(),
            test: CropGroup::default(),
        };
        for (person, photos) in people.iter().enumerate() {
            let mut photos = photos.to_vec();
            photos.shuffle(&mut rng);
            let (gallery, probes) = photos.split_at(gallery_size);
            let (training, test) = probes.split_at(probes.len() - test_size(probes.len()));
            split.gallery.add(person, gallery, crops);
            split.training.add(person, training, crops);
            split.test.add(person, test, crops);
        }
        split
    }

    /// In the order of `METHOD_NAMES`.
    pub fn measure_methods(&self, kind: Subspace, grid: &Grid) -> [MethodMeasures; 5] {
        let whole_face = self.compare(&self.test, &self.train(kind, &Grid::square(1)));
        let subspaces = self.train(kind, grid);
        let training = self.compare(&self.training, &subspaces);
        let test = self.compare(&self.test, &subspaces);
        let choices = thresholds::choices(&training);
        let scores = [
            whole_face.distance_scores(),
            test.vote_scores(grid, &method1(&training, grid)),
            test.vote_scores(grid, &method2(&training, grid, &choices)),
            test.vote_scores(grid, &method3(&training, &choices)),
            test.distance_scores(),
        ];
        scores.map(|scores| MethodMeasures::of(&test, &scores))
    }

    fn train(&self, kind: Subspace, grid: &Grid) -> Subspaces {
        Subspaces::train(kind, grid, &self.gallery.crops, &self.gallery.people)
    }

    fn compare(&self, probes: &CropGroup, subspaces: &Subspaces) -> ComparedProbes {
        let by_photo = subspaces.distances(&probes.crops, &self.gallery.crops);
        let (probe_count, gallery_photos, regions) = by_photo.dim();
        let shape = (probe_count, gallery_photos / self.gallery_size, regions);
        let by_subject = Array3::from_shape_fn(shape, |(probe, subject, region)| {
            let first_photo = subject * self.gallery_size;
            (first_photo..first_photo + self.gallery_size)
                .map(|photo| by_photo[(probe, photo, region)])
                .fold(f32::MAX, f32::min)
        });
        ComparedProbes {
            people: probes.people.clone(),
            distances: by_subject,
        }
    }
}

/// Three eighths of a person's probes, rounded. That gives Ma's sizes: of the 8, 5 and 2 photos
/// that are left in ORL, 3, 2 and 1 are tested.
fn test_size(probes: usize) -> usize {
    (probes * 3 + 4) / 8
}

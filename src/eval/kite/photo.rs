//! What the experiments take from each photo.

use crate::vision::gabor::bunch::ModelGraph;

pub struct GraphedPhoto {
    pub name: String,
    pub graph: ModelGraph,
    /// The aligned grey face, for eigenfaces.
    pub crop: Vec<u8>,
}

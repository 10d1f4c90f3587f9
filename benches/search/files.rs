//! What `prepare` leaves for the other commands, and for the peers.

use std::fs;
use std::path::Path;

use likeness::dfm::bstring::{BString, BYTES};

pub struct Prepared {
    pub gallery: Vec<BString>,
    /// Real photos: of people in the gallery and of strangers, in turn.
    pub probes: Vec<BString>,
    /// For each of the gallery's first faces, another that the service would accept as it.
    pub matches: Vec<BString>,
    /// The one within which a pair is judged.
    pub threshold: u32,
}

impl Prepared {
    pub fn write(&self, folder: &Path) {
        let write = |name, faces: &[BString]| {
            let bytes = faces.iter().flat_map(BString::bytes).copied();
            fs::write(folder.join(name), Vec::from_iter(bytes)).unwrap();
        };
        fs::create_dir_all(folder).unwrap();
        fs::write(folder.join("threshold"), self.threshold.to_string()).unwrap();
        write("probes.bin", &self.probes);
        write("matches.bin", &self.matches);
        write("gallery.bin", &self.gallery);
    }

    pub fn read(folder: &Path) -> Self {
        let read = |name| {
            let bytes = fs::read(folder.join(name)).unwrap();
            Vec::from_iter(bytes.chunks(BYTES).filter_map(BString::from_bytes))
        };
        let threshold = fs::read_to_string(folder.join("threshold")).unwrap();
        Self {
            gallery: read("gallery.bin"),
            probes: read("probes.bin"),
            matches: read("matches.bin"),
            threshold: threshold.parse().unwrap(),
        }
    }
}

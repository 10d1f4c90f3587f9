//! Measures how often strangers and the right people are accepted, with the service's own code and
//! default settings. `docs/accuracy.md` says what it takes, and has the tables that it prints.

mod sets;
mod trials;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use clap::Parser;
use likeness::cli::folder::list_photos;
use likeness::cli::labels::{SamePeople, read_groups};
use likeness::eval::People;
use likeness::eval::simulation::Sighting;
use likeness::model::{Model, gabor_model};
use likeness::vision::decode::EncodedImage;
use rayon::prelude::*;

use self::sets::{FaceSet, Sets};
use self::trials::{Trials, simulator};

#[derive(Parser)]
struct Arguments {
    /// Holds `lfw-test`, `london`, `orl` and `yale`
    faces: PathBuf,
    /// A `groups.csv` that lists the FairFace photos to measure on
    fairface: PathBuf,
    /// What `benches/spoil.py` wrote
    spoilt: PathBuf,
    #[arg(long)]
    same_people: Option<PathBuf>,
    /// The files of YuNet and SFace, to measure `neural` rather than `gabor`
    #[arg(long, num_args = 2)]
    neural: Vec<PathBuf>,
    /// Cargo passes it
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let model = match &arguments.neural[..] {
        [yunet, sface] => Arc::new(Model::neural(&[fs::read(yunet)?, fs::read(sface)?])?),
        _ => gabor_model(),
    };
    let sets = read_sets(&model, &arguments)?;
    let trials = Trials {
        simulator: simulator(&model),
        sets: &sets,
    };
    for trial in [
        Trials::found,
        Trials::guards,
        Trials::sizes,
        Trials::several_photos,
        Trials::growth,
        Trials::groups,
        Trials::few_from_one_camera,
        Trials::second_camera,
        Trials::spoilt,
        Trials::many_names,
        Trials::external,
    ] {
        println!("{}", trial(&trials));
    }
    Ok(())
}

fn read_sets(model: &Model, arguments: &Arguments) -> Result<Sets> {
    let same = SamePeople::read(arguments.same_people.as_deref())?;
    let set = |name| read_set(model, &arguments.faces, name, &same);
    let mut london = set("london")?;
    // The others were trained on.
    london.people = london.people.into_iter().skip(1).step_by(2).collect();

    let folder = arguments.fairface.parent().unwrap_or(Path::new(""));
    let fairface = read_groups(&arguments.fairface)?
        .into_par_iter()
        .map(|photo| (sight(model, &folder.join(photo.path)), photo.groups))
        .collect();
    let spoilt = list_photos(&arguments.spoilt)?
        .chunk_by(|a, b| a.subject == b.subject)
        .map(|photos| FaceSet {
            name: photos[0].subject.clone(),
            people: photos
                .par_iter()
                .filter_map(|photo| Some(vec![sight(model, &photo.path)?]))
                .collect(),
        })
        .collect();
    Ok(Sets {
        lfw: set("lfw-test")?,
        studios: [london, set("orl")?, set("yale")?],
        fairface,
        spoilt,
    })
}

fn read_set(model: &Model, faces: &Path, name: &str, same: &SamePeople) -> Result<FaceSet> {
    let photos = list_photos(&faces.join(name))?;
    let (persons, sightings): (Vec<&str>, Vec<Sighting>) = photos
        .par_iter()
        .filter_map(|photo| Some((same.person(&photo.subject), sight(model, &photo.path)?)))
        .unzip();
    let own = |photos: &Vec<usize>| {
        photos
            .iter()
            .map(|&photo| sightings[photo].clone())
            .collect()
    };
    Ok(FaceSet {
        name: name.into(),
        people: People::of(&persons).0.iter().map(own).collect(),
    })
}

/// `None` if no face is found.
fn sight(model: &Model, path: &Path) -> Option<Sighting> {
    let file = fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let face = model
        .engine
        .as_ref()?
        .main_face(&EncodedImage::open(&file).ok()?)
        .ok()??;
    Some(Sighting::of(model, face))
}

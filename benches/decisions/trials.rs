//! Each trial gives a table of `docs/accuracy.md`.

use likeness::dfm::calibration::DEFAULT_FALSE_ACCEPT_RATE;
use likeness::dfm::encoding::Encoding;
use likeness::eval::decisions::Decisions;
use likeness::eval::metrics::Tally;
use likeness::eval::simulation::{Album, Sighting, Simulator};
use likeness::eval::table::{Table, percent};
use likeness::eval::{groups, rng};
use likeness::model::Model;
use rayon::prelude::*;

use crate::sets::{FaceSet, Sets, firsts, later};

/// The subjects from the web, among whom a few from one camera are enrolled.
const WEB_SUBJECTS: usize = 400;
const DRAWS: usize = 6;
const DECISION_HEADING: [&str; 5] = [
    "",
    "Right, verify",
    "Right, identify",
    "Strangers, verify",
    "Strangers, identify",
];

pub struct Trials<'a> {
    pub simulator: Simulator<'a>,
    pub sets: &'a Sets,
}

pub fn simulator(model: &Model) -> Simulator<'_> {
    Simulator::new(model, Encoding::default(), DEFAULT_FALSE_ACCEPT_RATE)
}

fn row(name: String, decisions: Decisions) -> Vec<String> {
    let counted = |tally: Tally| {
        if tally.of == 0 {
            "-".into()
        } else {
            tally.to_string()
        }
    };
    vec![
        name,
        percent(decisions.verify_right_person_accepted.rate()),
        percent(decisions.identify_right_person_accepted.rate()),
        counted(decisions.verify_strangers_accepted),
        counted(decisions.identify_strangers_accepted),
    ]
}

fn pooled(draws: usize, of_draw: impl Fn(usize) -> Decisions + Send + Sync) -> Decisions {
    (0..draws)
        .into_par_iter()
        .map(of_draw)
        .reduce(Decisions::default, Decisions::pooled)
}

fn sizes_row(simulator: &Simulator, set: &FaceSet, subjects: usize) -> Vec<String> {
    let draws = (800 / subjects).clamp(DRAWS, 24);
    let of_draw =
        |draw| Decisions::with_first_enrolled(simulator, subjects, set.draw(&mut rng(draw)));
    row(format!("{}, {subjects}", set.name), pooled(draws, of_draw))
}

impl Trials<'_> {
    pub fn found(&self) -> Table {
        let found = |(group, photos): (String, Vec<Option<&Sighting>>)| {
            let found: Tally = photos.iter().map(Option::is_some).collect();
            vec![group, found.to_string()]
        };
        let rows = self.sets.photos_by_group().into_iter().map(found);
        Table::new("Faces found in FairFace", &["", ""], rows)
    }

    pub fn guards(&self) -> Table {
        let taken = |set: &FaceSet| {
            let fit: Tally = set
                .people
                .iter()
                .flatten()
                .map(|photo| photo.is_fit_to_enroll)
                .collect();
            vec![set.name.clone(), fit.to_string()]
        };
        let sets = self.sets.studios.iter().chain([&self.sets.lfw]);
        Table::new("Faces that the guards take", &["", ""], sets.map(taken))
    }

    pub fn groups(&self) -> Table {
        groups::table(&groups::measure(&self.simulator, &self.sets.groups()))
    }

    fn sized_sets(&self) -> impl Iterator<Item = (&FaceSet, usize)> {
        let [london, orl, yale] = &self.sets.studios;
        let lfw = [5, 20, 100, 672].map(|size| (&self.sets.lfw, size));
        let studios = [
            (london, 5),
            (london, 20),
            (london, 40),
            (orl, 5),
            (orl, 20),
            (orl, 32),
            (yale, 12),
        ];
        lfw.into_iter().chain(studios)
    }

    pub fn sizes(&self) -> Table {
        let rows = self
            .sized_sets()
            .map(|(set, size)| sizes_row(&self.simulator, set, size));
        Table::new("In a collection from one set", &DECISION_HEADING, rows)
    }

    /// The same features, in a collection that knows nothing about them.
    pub fn external(&self) -> Table {
        let model = Model::external();
        let simulator = simulator(&model);
        let large_enough = self.sized_sets().filter(|&(_, size)| size >= 20);
        let rows = large_enough.map(|(set, size)| sizes_row(&simulator, set, size));
        Table::new("As `external`", &DECISION_HEADING, rows)
    }

    /// The probes are all from the studio, and strangers claim to be its subjects.
    pub fn few_from_one_camera(&self) -> Table {
        let mut rows = Vec::new();
        for studio in &self.sets.studios {
            for few in [1, 3, 20]
                .into_iter()
                .filter(|&few| few < studio.people.len())
            {
                for (order, is_first) in [("first", true), ("last", false)] {
                    let of_draw = |draw| self.few_among_web(studio, few, is_first, draw);
                    rows.push(row(
                        format!("{few} of {}, {order}", studio.name),
                        pooled(DRAWS, of_draw),
                    ));
                }
            }
        }
        Table::new(
            "A few from one camera among 400 from the web",
            &DECISION_HEADING,
            rows,
        )
    }

    fn few_among_web(
        &self,
        studio: &FaceSet,
        few: usize,
        is_first: bool,
        draw: usize,
    ) -> Decisions {
        let rng = &mut rng(draw);
        let people = studio.draw(rng);
        let (own, strangers) = people.split_at(few);
        let mut subjects = firsts(&self.sets.lfw.draw(rng)[..WEB_SUBJECTS]);
        let first = if is_first { 0 } else { WEB_SUBJECTS };
        subjects.splice(first..first, firsts(own));
        let collection = self.simulator.enroll(&subjects);
        let claimed = Vec::from_iter(first..first + few);
        let of_strangers = Decisions::of_strangers(&collection, &strangers.concat(), &claimed);
        of_strangers.pooled(Decisions::of_subjects(&collection, first, &later(own)))
    }

    /// No set has the same people before two cameras, so each subject is two people. That makes no
    /// difference to a stranger.
    pub fn second_camera(&self) -> Table {
        let [london, orl, yale] = &self.sets.studios;
        let pairs = [
            (&self.sets.lfw, london),
            (&self.sets.lfw, orl),
            (&self.sets.lfw, yale),
            (london, orl),
            (orl, london),
        ];
        let of_pair = |(first, second): (&FaceSet, &FaceSet)| {
            let decisions = pooled(2 * DRAWS, |draw| {
                let rng = &mut rng(draw);
                let people = second.draw(rng);
                let (own, strangers) = people.split_at(people.len() * 3 / 5);
                let both = first
                    .draw(rng)
                    .into_iter()
                    .zip(own)
                    .map(|(old, new)| vec![old[0], new[0]]);
                let subjects: Vec<Album> = both.collect();
                let collection = self.simulator.enroll(&subjects);
                let everyone = Vec::from_iter(0..subjects.len());
                let of_strangers =
                    Decisions::of_strangers(&collection, &strangers.concat(), &everyone);
                of_strangers.pooled(Decisions::of_subjects(&collection, 0, &later(own)))
            });
            row(format!("{}, then {}", first.name, second.name), decisions)
        };
        Table::new(
            "Each subject's later photo is from a second camera",
            &DECISION_HEADING,
            pairs.map(of_pair),
        )
    }

    /// Every spoilt photo that the guards take, against all that are spoilt alike.
    pub fn spoilt(&self) -> Table {
        let [london, orl, _] = &self.sets.studios;
        let backgrounds =
            [("empty", Vec::new())]
                .into_iter()
                .chain([&self.sets.lfw, london, orl].map(|set| {
                    let people = set.draw(&mut rng(0));
                    (
                        set.name.as_str(),
                        firsts(&people[..people.len().min(WEB_SUBJECTS)]),
                    )
                }));
        let mut rows = Vec::new();
        for (background, subjects) in backgrounds {
            let collection = self.simulator.enroll(&subjects);
            let of_recipe = |set: &FaceSet| {
                let photos = Vec::from_iter(set.people.iter().map(|photos| &photos[0]));
                let profiles = Vec::from_iter(photos.iter().map(|photo| collection.profile(photo)));
                let mut accepted = Tally::default();
                for enrolled in (0..photos.len()).filter(|&place| photos[place].is_fit_to_enroll) {
                    for probe in (0..photos.len()).filter(|&place| place != enrolled) {
                        accepted.add(
                            collection
                                .decide(&profiles[probe], &profiles[enrolled], 1)
                                .is_match(),
                        );
                    }
                }
                accepted
            };
            let tallies: Vec<Tally> = self.sets.spoilt.par_iter().map(of_recipe).collect();
            let named = self.sets.spoilt.iter().map(|set| &set.name).zip(&tallies);
            let over = named.filter(|(_, tally)| tally.rate() > 2.0 * DEFAULT_FALSE_ACCEPT_RATE);
            let over = over.map(|(name, tally)| format!("{name}: {} of {}", tally.count, tally.of));
            let all: Tally = tallies.iter().copied().sum();
            rows.push(vec![
                background.into(),
                all.to_string(),
                Vec::from_iter(over).join("; "),
            ]);
        }
        Table::new(
            "Strangers spoilt alike",
            &["Collection", "Accepted", "Recipes over 2 in 1,000"],
            rows,
        )
    }

    /// `lfw-test` among ever more of FairFace, and then at the thresholds for more faces than that.
    pub fn growth(&self) -> Table {
        let people = self.sets.lfw.draw(&mut rng(0));
        let (own, strangers) = people.split_at(people.len() * 4 / 5);
        let found = self.sets.fairface.iter().flat_map(|(face, _)| face);
        let fit = found.filter(|face| face.is_fit_to_enroll);
        let crowd: Vec<Album> = fit.map(|face| vec![face]).collect();
        let mut rows = Vec::new();
        for more in [0, 5000, crowd.len()] {
            let collection = self
                .simulator
                .enroll(&[&firsts(own), &crowd[..more.min(crowd.len())]].concat());
            let of_strangers = Decisions::of_strangers(
                &collection,
                &strangers.concat(),
                &Vec::from_iter(0..own.len()),
            );
            let decisions =
                of_strangers.pooled(Decisions::of_subjects(&collection, 0, &later(own)));
            rows.push(row(format!("lfw-test, {}", own.len() + more), decisions));
        }
        for set in [&self.sets.lfw, &self.sets.studios[0]] {
            rows.extend([100_000, 1_000_000].map(|faces| self.at_threshold_for(set, faces)));
        }
        Table::new("As the collection grows", &DECISION_HEADING, rows)
    }

    fn at_threshold_for(&self, set: &FaceSet, faces: usize) -> Vec<String> {
        let people = set.draw(&mut rng(0));
        let collection = self.simulator.enroll(&firsts(&people));
        let is_accepted = |enrolled: &Sighting, probe: &Sighting| {
            let [enrolled, probe] = [enrolled, probe].map(|photo| collection.profile(photo));
            collection.decide(&probe, &enrolled, faces).is_match()
        };
        let of_person = |album: &Album| {
            album[1..]
                .iter()
                .map(|probe| is_accepted(album[0], probe))
                .collect::<Tally>()
        };
        let decisions = Decisions {
            identify_right_person_accepted: people.iter().map(of_person).sum(),
            ..Decisions::default()
        };
        row(format!("{}, as if {faces}", set.name), decisions)
    }

    /// A person from `yale` is enrolled under 50 names, with each of their photos in turn.
    pub fn many_names(&self) -> Table {
        let photos = self.sets.studios[2].people[0]
            .iter()
            .filter(|photo| photo.is_fit_to_enroll);
        let aliases: Vec<Album> = photos.cycle().take(50).map(|photo| vec![photo]).collect();
        let mut rows = Vec::new();
        for set in [&self.sets.lfw, &self.sets.studios[1]] {
            for names in [0, aliases.len()] {
                let decisions = pooled(2 * DRAWS, |draw| {
                    let people = set.draw(&mut rng(draw));
                    let (staff, strangers) = people.split_at(30);
                    let collection = self
                        .simulator
                        .enroll(&[&firsts(staff), &aliases[..names]].concat());
                    let of_strangers = Decisions::of_strangers(
                        &collection,
                        &strangers.concat(),
                        &Vec::from_iter(0..staff.len()),
                    );
                    of_strangers.pooled(Decisions::of_subjects(&collection, 0, &later(staff)))
                });
                rows.push(row(format!("30 of {}, {names} names", set.name), decisions));
            }
        }
        Table::new(
            "With one other person under many names",
            &DECISION_HEADING,
            rows,
        )
    }

    pub fn several_photos(&self) -> Table {
        let orl = &self.sets.studios[1];
        let with_photos = |photos: usize| {
            let decisions = pooled(2 * DRAWS, |draw| {
                let people = orl.draw(&mut rng(draw));
                let (own, strangers) = people.split_at(32);
                let split = own
                    .iter()
                    .map(|album| (album[..photos].to_vec(), album[photos..].to_vec()));
                let (subjects, probes): (Vec<Album>, Vec<Album>) = split.unzip();
                let collection = self.simulator.enroll(&subjects);
                let of_strangers = Decisions::of_strangers(
                    &collection,
                    &strangers.concat(),
                    &Vec::from_iter(0..own.len()),
                );
                of_strangers.pooled(Decisions::of_subjects(&collection, 0, &probes))
            });
            row(format!("orl, 32, {photos} each"), decisions)
        };
        Table::new(
            "With several photos of each subject",
            &DECISION_HEADING,
            [1, 3, 5].map(with_photos),
        )
    }
}

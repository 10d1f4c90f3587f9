//! Several services on one database.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;

use base64::prelude::{BASE64_STANDARD, Engine};
use nix::sys::signal::Signal;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::support::bodies::{by_embedding, by_random_template_under};
use crate::support::pgbouncer::PgBouncer;
use crate::support::steps::{
    change_settings, enroll_people, import, make_with_embeddings, patch, reports_metric,
};
use crate::support::*;

fn holds_faces(replica: &Client, count: usize) -> bool {
    reports_metric(replica, "likeness_gallery_faces", count)
}

/// The subject that has this made-up person's very face, by a replica's gallery.
fn owner(replica: &Client, person: u64) -> Option<String> {
    let face = replica.identify(by_embedding(person, 0));
    let nearest = &face["candidates"][0];
    if nearest["distance"] != 0.0 {
        return None;
    }
    Some(nearest["subject"].as_str().unwrap().to_owned())
}

/// For each made-up person, the subject that should have their face: none once it is deleted.
type Owners = BTreeMap<u64, Option<String>>;

/// Changes subjects of its own at random, and checks each change on every replica that it uses.
struct Writer<'a> {
    number: u64,
    replicas: &'a [Client],
    rng: ChaCha8Rng,
    owners: Owners,
}

impl Writer<'_> {
    fn make_a_random_change(&mut self, step: u64) {
        let replica = &self.replicas[self.rng.random_range(0..self.replicas.len())];
        let name = self.random_name();
        let other_name = self.random_name();
        let path = format!("subjects/{name}");
        let people = self.people_under(&name);
        match self.rng.random_range(0..10) {
            0 => {
                replica.post("renorm", "").json(202);
            }
            1 | 2 if !people.is_empty() => {
                replica.delete(&path).json(204);
                self.check_and_record(&people, None);
            }
            3 | 4 if !people.is_empty() => {
                patch(replica, &path, json!({"name": other_name, "merge": true})).json(200);
                self.check_and_record(&people, Some(other_name));
            }
            _ => {
                let newcomer = self.number * 1000 + step;
                replica.enroll(&name, by_embedding(newcomer, 0));
                self.check_and_record(&[newcomer], Some(name));
            }
        }
    }

    fn random_name(&mut self) -> String {
        format!("w{}-{}", self.number, self.rng.random_range(0..6))
    }

    fn people_under(&self, name: &str) -> Vec<u64> {
        self.owners
            .iter()
            .filter(|(_, owner)| owner.as_deref() == Some(name))
            .map(|(&person, _)| person)
            .collect()
    }

    fn check_and_record(&mut self, people: &[u64], new_owner: Option<String>) {
        for &person in people {
            for replica in self.replicas {
                assert_eq!(owner(replica, person), new_owner);
            }
            self.owners.insert(person, new_owner.clone());
        }
    }
}

/// Three writers work at once on three replicas, of which one is killed halfway.
fn churn(database: &Database, variables: &[(&str, &str)]) {
    const IMPORTED: u64 = 700;
    let servers: [Server; 3] = std::array::from_fn(|_| Server::on(database, variables));
    make_with_embeddings(&servers[0], "c", IMPORTED);
    let replicas = servers.each_ref().map(|server| server.within("c"));
    let survivors = &replicas[..2];

    let owners_by_writer = at_once([1, 2, 3], |number| {
        // Only the first writer uses the third replica, so no call is under way when it kills it.
        let is_first = number == 1;
        let mut writer = Writer {
            number,
            replicas: if is_first { &replicas } else { survivors },
            rng: ChaCha8Rng::seed_from_u64(number),
            owners: Owners::new(),
        };
        for step in 0..60 {
            if is_first && step == 30 {
                replicas[2].post("renorm", "").json(202);
                servers[2].process.signal(Signal::SIGKILL);
                writer.replicas = survivors;
            }
            writer.make_a_random_change(step);
        }
        writer.owners
    });
    let owners: Owners = owners_by_writer.into_iter().flatten().collect();

    eventually("the last renorm ends", || {
        replicas[0].collection()["renorm"].is_null()
    });
    let faces = IMPORTED as usize + owners.values().flatten().count();
    assert_eq!(
        database.column::<i64>("SELECT count(*) FROM faces"),
        [faces as i64]
    );
    for replica in survivors {
        for (&person, name) in &owners {
            assert_eq!(owner(replica, person), *name);
        }
        for person in 0..IMPORTED {
            assert_eq!(owner(replica, person), Some(format!("p{person}")));
        }
        eventually("the gallery holds no more than that", || {
            holds_faces(replica, faces)
        });
    }
    database.assert_consistent("c");
}

#[test]
fn every_replica_sees_every_acknowledged_change() {
    churn(&Database::new(), &[]);
}

#[test]
#[ignore = "needs PgBouncer; .ci/run runs it"]
fn every_replica_sees_every_acknowledged_change_behind_pgbouncer() {
    // A server of its own, since PgBouncer does not run as root and could not reach the shared
    // one's socket.
    let folder = tempfile::Builder::new()
        .permissions(PermissionsExt::from_mode(0o755))
        .tempdir()
        .unwrap();
    let (_postgres, database) = Database::private(folder.path());
    let pgbouncer = PgBouncer::start(&database, folder.path());
    churn(&database, &[("DATABASE_URL", &pgbouncer.url)]);
}

#[test]
fn a_replica_that_fell_behind_the_pruned_log_reloads_and_forgets_what_is_deleted() {
    let server = Server::start();
    let sleeper = Server::on(&server.database, &[]);
    server.enroll("Ann", photo(0, 0));
    assert_eq!(sleeper.identify(photo(0, 0))["subject"], "Ann");

    sleeper.process.signal(Signal::SIGSTOP);
    server.enroll("Bo", photo(1, 0));
    server.delete("subjects/Ann").json(204);
    for count in 0..1030 {
        patch(&server, "subjects/Bo", json!({"metadata": count})).json(200);
    }
    let logged: Vec<i64> = server.database.column("SELECT count(*) FROM changes");
    assert_eq!(logged, [1024]);

    sleeper.process.signal(Signal::SIGCONT);
    eventually("it has woken", || sleeper.get("/readyz").status == 200);
    let identified = sleeper.post("identify?limit=1", photo(1, 0)).json(200);
    assert_eq!(identified["faces"][0]["subject"], "Bo");
    eventually("Ann is out of its memory", || holds_faces(&sleeper, 1));

    server.delete("").json(204);
    eventually("the collection is out of its memory", || {
        holds_faces(&sleeper, 0)
    });
}

/// Import lines for subject `0`: templates that each lie one bit further from the given one.
fn lines_near(template: &Value, norm: &Value, count: usize) -> String {
    let mut bits = BASE64_STANDARD
        .decode(template["bits"].as_str().unwrap())
        .unwrap();
    let mut lines = String::new();
    for byte in 0..count {
        bits[byte] ^= 1;
        let near = json!({"norm": norm, "bits": faces::base64(&bits)});
        lines += &format!("{}\n", json!({"subject": "0", "template": near}));
    }
    lines
}

#[test]
#[ignore = "needs pgvector; .ci/run runs it"]
fn searching_inside_postgresql_gives_the_same_answers_with_little_in_memory() {
    let server = Server::start();
    enroll_people(&server, 0..20);
    server.enroll("3 again", photo(3, 0));
    // One subject's faces fill the first rows of a scan.
    let norm = server.collection()["norm"].take();
    let template = server.encode(photo(0, 0))["template"].take();
    import(&server, &lines_near(&template, &norm, 100));

    let identify_all = || Vec::from_iter((0..25).map(|person| server.identify(photo(person, 1))));
    let identified_in_memory = identify_all();
    let duplicates_in_memory = server.get("duplicates").json(200);

    change_settings(&server, json!({"index": "postgres"}));
    assert_eq!(identify_all(), identified_in_memory);
    assert_eq!(server.get("duplicates").json(200), duplicates_in_memory);
    eventually("the gallery is dropped", || holds_faces(&server, 0));

    let enroll_unique = "subjects/new/faces?unique=true";
    server
        .post(enroll_unique, photo(5, 0))
        .problem(409, "already_enrolled", "`5`");
    server
        .post(enroll_unique, by_random_template_under(&norm, 0))
        .json(201);
    server.delete("subjects/5").json(204);
    assert_eq!(server.identify(photo(5, 0))["match"], false);
}

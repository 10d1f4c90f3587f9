//! Several services on one database.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::support::faces::{embedding, embedding_lines, random_template};
use crate::support::server::Process;
use crate::support::*;

fn holds_faces(replica: &Client, count: usize) -> bool {
    replica
        .get("/metrics")
        .text()
        .contains(&format!("likeness_gallery_faces {count}\n"))
}

/// Whose face this very face is, by a replica's gallery.
fn owner(replica: &Client, person: u64) -> Option<String> {
    let nearest =
        replica.identify(json!({"features": embedding(person, 0)}))["candidates"][0].take();
    (nearest["distance"] == 0.0).then(|| nearest["subject"].as_str().unwrap().to_owned())
}

/// Writers change their own subjects through any replica, and check every acknowledged change on all of them.
fn churn(database: &Database, variables: &[(&str, &str)]) {
    const BASE: u64 = 700;
    let servers = [(); 3].map(|()| Server::on(database, variables));
    servers[0]
        .make("c", json!({"engine": "external"}))
        .post("import", &*embedding_lines(0..BASE))
        .json(200);
    let (replicas, alive) = (
        servers.each_ref().map(|server| server.within("c")),
        AtomicUsize::new(3),
    );
    let write = |writer: u64| {
        let (mut rng, mut owners) = (
            ChaCha8Rng::seed_from_u64(writer),
            BTreeMap::<u64, Option<String>>::new(),
        );
        for step in 0..60 {
            // Only the first writer uses the third replica, so that it can kill it with no call of its own under way.
            if (writer, step) == (1, 30) {
                replicas[2].post("renorm", "").json(202);
                kill(
                    Pid::from_raw(servers[2].process.0.id() as i32),
                    Signal::SIGKILL,
                )
                .unwrap();
                alive.store(2, Ordering::Relaxed);
            }
            let usable = &replicas[..if writer == 1 {
                alive.load(Ordering::Relaxed)
            } else {
                2
            }];
            let (replica, person) = (
                &usable[rng.random_range(0..usable.len())],
                writer * 1000 + step,
            );
            let [name, other] = [(); 2].map(|()| format!("w{writer}-{}", rng.random_range(0..6)));
            let own: Vec<u64> = owners
                .iter()
                .filter(|(_, owner)| owner.as_ref() == Some(&name))
                .map(|(&person, _)| person)
                .collect();
            let (touched, new_owner) = match rng.random_range(0..10) {
                0 => (replica.post("renorm", "").json(202), (Vec::new(), None)).1,
                1 | 2 if !own.is_empty() => {
                    (
                        replica.delete(&format!("subjects/{name}")).json(204),
                        (own, None),
                    )
                        .1
                }
                3 | 4 if !own.is_empty() => {
                    replica
                        .call(
                            "PATCH",
                            &format!("subjects/{name}"),
                            json!({"name": other, "merge": true}),
                        )
                        .json(200);
                    (own, Some(other))
                }
                _ => {
                    (
                        replica.enroll(&name, json!({"features": embedding(person, 0)})),
                        (vec![person], Some(name)),
                    )
                        .1
                }
            };
            for person in touched {
                usable
                    .iter()
                    .for_each(|replica| assert_eq!(owner(replica, person), new_owner));
                owners.insert(person, new_owner.clone());
            }
        }
        owners
    };
    let owners: Vec<_> = thread::scope(|scope| {
        [1, 2, 3]
            .map(|writer| scope.spawn(move || write(writer)))
            .into_iter()
            .flat_map(|writer| writer.join().unwrap())
            .collect()
    });

    eventually("the last renorm ends", || {
        replicas[0].collection()["renorm"].is_null()
    });
    let faces = BASE as usize + owners.iter().filter(|(_, owner)| owner.is_some()).count();
    assert_eq!(
        database.column::<i64>("SELECT count(*) FROM faces"),
        [faces as i64]
    );
    for replica in &replicas[..2] {
        owners
            .iter()
            .for_each(|(person, name)| assert_eq!(owner(replica, *person), *name));
        (0..BASE).for_each(|person| assert_eq!(owner(replica, person), Some(format!("p{person}"))));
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
    // A server of its own with a port, since PgBouncer does not run as root and could not reach the shared one's socket.
    let folder = tempfile::Builder::new()
        .permissions(PermissionsExt::from_mode(0o755))
        .tempdir()
        .unwrap();
    let (_postgres, database) = Database::private(folder.path());
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let settings = format!(
        "[databases]\npostgres = host={} user=likeness\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
         auth_type = any\npool_mode = transaction\ndefault_pool_size = 6\nserver_round_robin = 1\n",
        database.socket_folder.display()
    );
    std::fs::write(folder.path().join("pgbouncer.ini"), settings).unwrap();
    let mut pgbouncer = Command::new("pgbouncer");
    pgbouncer
        .args(
            nix::unistd::geteuid()
                .is_root()
                .then_some("--user=postgres"),
        )
        .arg(folder.path().join("pgbouncer.ini"));
    let _pgbouncer = Process(
        pgbouncer
            .stderr(Stdio::null())
            .spawn()
            .expect("pgbouncer is on the PATH"),
    );
    eventually("PgBouncer listens", || {
        std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
    churn(
        &database,
        &[(
            "DATABASE_URL",
            &format!("postgres://likeness@127.0.0.1:{port}/postgres"),
        )],
    );
}

#[test]
fn a_replica_that_fell_behind_the_pruned_log_reloads_and_forgets_what_is_deleted() {
    let server = Server::start();
    let sleeper = Server::on(&server.database, &[]);
    let signal = |signal| kill(Pid::from_raw(sleeper.process.0.id() as i32), signal).unwrap();
    server.enroll("Ann", photo(0, 0));
    assert_eq!(sleeper.identify(photo(0, 0))["subject"], "Ann");
    signal(Signal::SIGSTOP);
    server.enroll("Bo", photo(1, 0));
    server.delete("subjects/Ann").json(204);
    (0..1030).for_each(|count| {
        drop(
            server
                .call("PATCH", "subjects/Bo", json!({"metadata": count}))
                .json(200),
        )
    });
    assert_eq!(
        server
            .database
            .column::<i64>("SELECT count(*) FROM changes"),
        [1024]
    );
    signal(Signal::SIGCONT);
    eventually("it has woken", || sleeper.get("/readyz").status == 200);
    assert_eq!(
        sleeper.post("identify?limit=1", photo(1, 0)).json(200)["faces"][0]["subject"],
        "Bo"
    );
    eventually("Ann is out of its memory", || holds_faces(&sleeper, 1));
    server.delete("").json(204);
    eventually("the collection is out of its memory", || {
        holds_faces(&sleeper, 0)
    });
}

#[test]
#[ignore = "needs pgvector; .ci/run runs it"]
fn searching_inside_postgresql_gives_the_same_answers_with_nothing_in_memory() {
    let server = Server::start();
    (0..20).for_each(|person| drop(server.enroll(&person.to_string(), photo(person, 0))));
    server.enroll("3 again", photo(3, 0));
    // One subject's faces fill the first rows of a scan.
    let norm = server.collection()["norm"].take();
    let mut bits = BASE64_STANDARD
        .decode(
            server.encode(photo(0, 0))["template"]["bits"]
                .as_str()
                .unwrap(),
        )
        .unwrap();
    let near = |byte: usize| {
        bits[byte] ^= 1;
        format!(
            "{}\n",
            json!({"subject": "0", "template": {"norm": norm, "bits": faces::base64(&bits)}})
        )
    };
    server
        .post("import", &*String::from_iter((0..100).map(near)))
        .json(200);
    let answers = || {
        (
            Vec::from_iter((0..25).map(|person| server.identify(photo(person, 1)))),
            server.get("duplicates").json(200),
        )
    };
    let in_memory = answers();

    server
        .call("PATCH", "", json!({"index": "postgres"}))
        .json(200);
    assert_eq!(answers(), in_memory);
    eventually("the gallery is dropped", || holds_faces(&server, 0));
    server
        .post("subjects/new/faces?unique=true", photo(5, 0))
        .problem(409, "already_enrolled", "`5`");
    server
        .post(
            "subjects/new/faces?unique=true",
            json!({"template": {"norm": norm, "bits": random_template(0)["bits"]}}),
        )
        .json(201);
    server.delete("subjects/5").json(204);
    assert_eq!(server.identify(photo(5, 0))["match"], false);
}

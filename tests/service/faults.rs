//! Crashes, outages and clients that misbehave.

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use image::ImageFormat;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::support::bodies::{by_embedding, by_random_template};
use crate::support::faces::{embedding_lines, saved, scene};
use crate::support::raw::{connect, read_until_the_service_hangs_up, start_call};
use crate::support::server::{ADMIN_KEY, likeness, serve};
use crate::support::steps::{make_with_embeddings, reports_metric};
use crate::support::*;

#[derive(Clone, Copy, PartialEq)]
enum Crash {
    Service,
    Postgres,
}

/// Kills every process of the PostgreSQL that the service runs in its data folder.
fn kill_postgres(data_dir: &Path) {
    let pid_file = std::fs::read_to_string(data_dir.join("postgres/postmaster.pid")).unwrap();
    let postmaster = pid_file.lines().next().unwrap().parse().unwrap();
    killpg(Pid::from_raw(postmaster), Signal::SIGKILL).unwrap();
}

/// Enrolls one made-up person after another, and returns those whom the service acknowledged.
fn enroll_until(
    is_over: &AtomicBool,
    collection: &Client,
    people: &mut impl Iterator<Item = u64>,
) -> Vec<u64> {
    let mut acknowledged = Vec::new();
    while !is_over.load(Ordering::Relaxed) {
        let person = people.next().unwrap();
        let path = format!("subjects/p{person}/faces");
        let reply = collection.try_call("POST", &path, &[], by_embedding(person, 0));
        if reply.is_ok_and(|reply| reply.status == 201) {
            acknowledged.push(person);
        }
    }
    acknowledged
}

#[test]
fn kill_9_of_the_service_or_of_postgresql_loses_nothing_acknowledged() {
    let folder = tempfile::tempdir().unwrap();
    let start = || serve(likeness(folder.path()).env("LIKENESS_ADMIN_KEY", ADMIN_KEY));
    let (mut process, mut client) = start();
    let mut collection = make_with_embeddings(&client, "c", 3000);
    let database = Database::at(folder.path().join("postgres"));
    let mut newcomers = (1 << 20)..;
    let mut acknowledged = Vec::new();

    let crashes = [
        Crash::Service,
        Crash::Postgres,
        Crash::Postgres,
        Crash::Service,
    ];
    for (round, crash) in (1..).zip(crashes) {
        // The crash comes during a renorm, an import and single enrollments.
        let faces_before = collection.collection()["faces"].as_u64().unwrap();
        collection.post("renorm", "").json(202);
        let is_over = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| {
                let lines = embedding_lines(round * 10_000..round * 10_000 + 4000);
                collection
                    .try_call("POST", "import", &[], lines.as_str())
                    .ok();
            });
            let enrolling = scope.spawn(|| enroll_until(&is_over, &collection, &mut newcomers));
            eventually("the import is under way", || {
                collection.collection()["faces"].as_u64() > Some(faces_before + 500)
            });
            match crash {
                Crash::Service => process.signal(Signal::SIGKILL),
                Crash::Postgres => kill_postgres(folder.path()),
            }
            is_over.store(true, Ordering::Relaxed);
            acknowledged.extend(enrolling.join().unwrap());
        });

        if crash == Crash::Service {
            drop(process);
            (process, client) = start();
            collection = client.within("c");
        }
        eventually("it recovers and ends the renorm", || {
            let has_no_renorm = collection.get("").text().contains("\"renorm\":null");
            has_no_renorm && client.get("/readyz").status == 200
        });
        database.assert_consistent("c");
    }

    assert!(!acknowledged.is_empty());
    let some_of_the_first = (0..3000).step_by(50);
    for person in acknowledged.into_iter().chain(some_of_the_first) {
        let name = format!("p{person}");
        let verified = collection.verify(&name, by_embedding(person, 0));
        assert_eq!(verified["distance"], 0.0, "{name}");
    }
}

#[test]
fn while_the_database_is_away_nothing_matches_and_afterwards_all_is_well() {
    let server = Server::on(&Database::plain(), &[]);
    server.enroll("Ann", photo(0, 0));
    assert_eq!(server.identify(photo(0, 0))["subject"], "Ann");

    server.database.set_reachable(false);
    for path in ["identify", "subjects/Ann/verify", "subjects/Bo/faces"] {
        let reply = server.post(path, photo(0, 0));
        reply.problem(503, "unavailable", "database");
        assert!(reply.headers.contains_key("retry-after"));
    }
    assert_eq!(server.get("/readyz").status, 503);
    assert_eq!(server.get("/healthz").status, 200);

    server.database.set_reachable(true);
    Server::on(&server.database, &[])
        .delete("subjects/Ann")
        .json(204);
    assert_eq!(server.identify(photo(0, 0))["candidates"], json!([]));
    assert!(reports_metric(&server, "likeness_gallery_loads_total", 1));
}

#[test]
fn a_database_restored_to_the_same_count_of_writes_is_noticed() {
    let server = Server::on(&Database::plain(), &[]);
    server.enroll("Ann", photo(0, 0));
    server.database.set_reachable(false);
    let backup = server.database.create(&server.database.name);
    server.database.set_reachable(true);
    server.enroll("Bo", photo(1, 0));
    assert_eq!(server.identify(photo(1, 0))["subject"], "Bo");
    // Cy gets the subject number and the count that Bo has in the live database.
    Server::on(&backup, &[]).enroll("Cy", photo(2, 0));

    server.database.replace_with(&backup);
    eventually("it reconnects", || server.get("/readyz").status == 200);
    let identified = server.post("identify?limit=1", photo(2, 0)).json(200);
    assert_eq!(identified["faces"][0]["subject"], "Cy");
    assert_eq!(server.identify(photo(1, 0))["match"], false);
    assert!(reports_metric(&server, "likeness_gallery_loads_total", 2));
}

#[test]
fn clients_that_hang_up_or_stall_cost_nothing() {
    let server = Server::start();
    let stalled_body = start_call(&server, "POST", "identify", 1000, b"abc");
    let mut stalled_head = connect(&server);
    stalled_head.write_all(b"POST /v1").unwrap();
    let idle_since = Instant::now();
    let mut idle = connect(&server);
    idle.write_all(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
        .unwrap();

    // Each client hangs up a little later than the last, and every fourth sends half a photo.
    for round in 0..120 {
        let face = photo(round % 13, round % 10);
        let sent = if round % 4 == 0 { &face[..5000] } else { &face };
        let path = format!("subjects/s{round}/faces");
        let stream = start_call(&server, "POST", &path, face.len(), sent);
        thread::sleep(Duration::from_micros(150 * round as u64));
        drop(stream);
    }
    server.enroll("Ann", photo(20, 0));

    let answer = read_until_the_service_hangs_up(stalled_body);
    assert!(answer.starts_with("HTTP/1.1 408"), "{answer:?}");
    // A load balancer keeps a connection for 60 s.
    thread::sleep(Duration::from_secs(61).saturating_sub(idle_since.elapsed()));
    idle.write_all(b"GET /healthz HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n")
        .unwrap();
    let answers = read_until_the_service_hangs_up(idle);
    assert_eq!(answers.matches("200 OK").count(), 2);
    read_until_the_service_hangs_up(stalled_head);

    server.database.assert_consistent("default");
    let faceless = "SELECT count(*) FROM subjects WHERE id NOT IN (SELECT subject FROM faces)";
    assert_eq!(server.database.column::<i64>(faceless), [0]);
}

#[test]
fn a_full_queue_answers_503_and_recovers() {
    let variables = [("LIKENESS_WORKERS", "1"), ("LIKENESS_QUEUE", "4")];
    let server = Server::on(&Database::new(), &variables);
    let large = saved(scene(1600, 1200, &[(0, 500, 300, 4.0)]), ImageFormat::Jpeg);
    let replies = at_once(0..256, |_| server.post("identify", large.clone()));

    let (served, refused): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 200);
    assert!(served.len() >= 5);
    assert!(!refused.is_empty());
    for reply in refused {
        assert_eq!(reply.json(503)["code"], "overloaded");
        assert!(reply.headers.contains_key("retry-after"));
    }
    server.enroll("Ann", large);
}

fn resident_kb(server: &Server) -> usize {
    let pid = server.process.0.id().to_string();
    let ps = Command::new("ps")
        .args(["-o", "rss=", "-p", &pid])
        .output()
        .unwrap();
    let printed = String::from_utf8(ps.stdout).unwrap();
    printed.trim().parse().unwrap()
}

#[test]
fn memory_stays_flat_over_many_requests_of_mixed_sizes() {
    let server = Server::start();
    server.enroll("Ann", photo(0, 0));
    let photos = [100, 240, 700].map(|side| {
        let picture = scene(side, side + 20, &[(0, 4, 4, side as f32 / 110.0)]);
        saved(picture, ImageFormat::Jpeg)
    });
    let template = by_random_template(0).to_string().into_bytes();
    // Of every 25 probes, three are the photos and the rest are the template.
    let identify_many = |requests: usize| {
        for number in 0..requests {
            let probe = photos.get(number % 25).unwrap_or(&template);
            server.post("identify", probe.clone()).json(200);
        }
    };

    identify_many(2000);
    let warm = resident_kb(&server);
    identify_many(8000);
    let later = resident_kb(&server);
    assert!(later < warm + 8000, "from {warm} kB to {later} kB");
}

//! Crashes, outages and clients that misbehave.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread;

use image::ImageFormat;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use crate::support::faces::{embedding, embedding_lines, saved, scene};
use crate::support::server::{ADMIN_KEY, likeness, serve};
use crate::support::*;

#[test]
fn kill_9_of_the_service_or_of_postgresql_loses_nothing_acknowledged() {
    let folder = tempfile::tempdir().unwrap();
    let start = || serve(likeness(folder.path()).env("LIKENESS_ADMIN_KEY", ADMIN_KEY));
    let (mut process, mut client) = start();
    client
        .make("c", json!({"engine": "external"}))
        .post("import", &*embedding_lines(0..3000))
        .json(200);
    let (database, acknowledged, next) = (
        Database::at(folder.path().join("postgres")),
        Mutex::new(Vec::new()),
        AtomicU64::new(1 << 20),
    );
    let collection_now = |client: &Client| client.within("c").collection();

    for (round, kills_postgresql) in (1..).zip([false, true, true, false]) {
        let (c, before) = (
            client.within("c"),
            collection_now(&client)["faces"].as_u64().unwrap(),
        );
        c.post("renorm", "").json(202);
        let is_over = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| {
                c.try_call(
                    "POST",
                    "import",
                    &[],
                    &*embedding_lines(round * 10_000..round * 10_000 + 4000),
                )
                .is_ok()
            });
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) {
                    let person = next.fetch_add(1, Ordering::Relaxed);
                    let reply = c.try_call(
                        "POST",
                        &format!("subjects/p{person}/faces"),
                        &[],
                        json!({"features": embedding(person, 0)}),
                    );
                    acknowledged.lock().unwrap().extend(
                        reply
                            .is_ok_and(|reply| reply.status == 201)
                            .then_some(person),
                    );
                }
            });
            eventually("the import is under way", || {
                collection_now(&client)["faces"].as_u64() > Some(before + 500)
            });
            if kills_postgresql {
                let postmaster =
                    std::fs::read_to_string(folder.path().join("postgres/postmaster.pid")).unwrap();
                killpg(
                    Pid::from_raw(postmaster.lines().next().unwrap().parse().unwrap()),
                    Signal::SIGKILL,
                )
                .unwrap();
            } else {
                kill(Pid::from_raw(process.0.id() as i32), Signal::SIGKILL).unwrap();
            }
            is_over.store(true, Ordering::Relaxed);
        });
        if !kills_postgresql {
            drop(process);
            (process, client) = start();
        }
        eventually("it recovers and ends the renorm", || {
            client
                .within("c")
                .get("")
                .text()
                .contains("\"renorm\":null")
                && client.get("/readyz").status == 200
        });
        database.assert_consistent("c");
    }
    let (c, acknowledged) = (client.within("c"), acknowledged.into_inner().unwrap());
    assert!(!acknowledged.is_empty());
    for person in acknowledged.into_iter().chain((0..3000).step_by(50)) {
        assert_eq!(
            c.verify(
                &format!("p{person}"),
                json!({"features": embedding(person, 0)})
            )["distance"],
            0.0,
            "p{person}"
        );
    }
}

#[test]
fn while_the_database_is_away_nothing_matches_and_afterwards_all_is_well() {
    let server = Server::start();
    server.enroll("Ann", photo(0, 0));
    assert_eq!(server.identify(photo(0, 0))["subject"], "Ann");
    server.database.set_reachable(false);
    for path in ["identify", "subjects/Ann/verify", "subjects/Bo/faces"] {
        let reply = server.post(path, photo(0, 0));
        reply.problem(503, "unavailable", "database");
        assert!(reply.headers.contains_key("retry-after"));
    }
    assert_eq!(
        (server.get("/readyz").status, server.get("/healthz").status),
        (503, 200)
    );
    server.database.set_reachable(true);
    Server::on(&server.database, &[])
        .delete("subjects/Ann")
        .json(204);
    assert_eq!(server.identify(photo(0, 0))["candidates"], json!([]));
    assert!(
        server
            .get("/metrics")
            .text()
            .contains("likeness_gallery_loads_total 1\n")
    );
}

#[test]
fn a_database_restored_to_the_same_count_of_writes_is_noticed() {
    let server = Server::start();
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
    assert_eq!(
        server.post("identify?limit=1", photo(2, 0)).json(200)["faces"][0]["subject"],
        "Cy"
    );
    assert_eq!(server.identify(photo(1, 0))["match"], false);
    assert!(
        server
            .get("/metrics")
            .text()
            .contains("likeness_gallery_loads_total 2\n")
    );
}

fn send(server: &Server, path: &str, declared: usize, body: &[u8]) -> TcpStream {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    write!(stream, "POST {DEFAULT}/{path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_KEY}\r\nContent-Length: {declared}\r\n\r\n").unwrap();
    stream.write_all(body).unwrap();
    stream
}

#[test]
fn clients_that_hang_up_or_stall_cost_nothing() {
    let server = Server::start();
    let stalled_body = send(&server, "identify", 1000, b"abc");
    let mut stalled_head = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    stalled_head.write_all(b"POST /v1").unwrap();
    for round in 0..120 {
        let (face, sent) = (
            photo(round % 13, round % 10),
            if round % 4 == 0 { 5000 } else { 10_318 },
        );
        let _hung_up_on = send(
            &server,
            &format!("subjects/s{round}/faces"),
            face.len(),
            &face[..sent],
        );
        thread::sleep(std::time::Duration::from_micros(150 * round as u64));
    }
    server.enroll("Ann", photo(20, 0));
    let answers = [stalled_body, stalled_head].map(|mut stream| {
        let mut answer = String::new();
        stream
            .set_read_timeout(Some(std::time::Duration::from_secs(90)))
            .unwrap();
        stream
            .read_to_string(&mut answer)
            .expect("the service hangs up");
        answer
    });
    assert!(answers[0].starts_with("HTTP/1.1 408"), "{answers:?}");
    server.database.assert_consistent("default");
    assert_eq!(
        server.database.column::<i64>(
            "SELECT count(*) FROM subjects WHERE id NOT IN (SELECT subject FROM faces)"
        ),
        [0]
    );
}

#[test]
fn a_full_queue_answers_503_and_recovers() {
    let server = Server::on(
        &Database::new(),
        &[("LIKENESS_WORKERS", "1"), ("LIKENESS_QUEUE", "4")],
    );
    let large = saved(scene(1600, 1200, &[(0, 500, 300, 4.0)]), ImageFormat::Jpeg);
    let replies: Vec<_> = thread::scope(|scope| {
        let calls = Vec::from_iter(
            (0..256).map(|_| scope.spawn(|| server.post("identify", large.clone()))),
        );
        calls.into_iter().map(|call| call.join().unwrap()).collect()
    });
    let (served, refused): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 200);
    assert!(served.len() >= 5 && !refused.is_empty());
    assert!(
        refused
            .iter()
            .all(|reply| reply.json(503)["code"] == "overloaded"
                && reply.headers.contains_key("retry-after"))
    );
    server.enroll("Ann", large);
}

#[test]
fn memory_stays_flat_over_many_requests_of_mixed_sizes() {
    let server = Server::start();
    server.enroll("Ann", photo(0, 0));
    let photos = [100, 240, 700].map(|side| {
        saved(
            scene(side, side + 20, &[(0, 4, 4, side as f32 / 110.0)]),
            ImageFormat::Jpeg,
        )
    });
    let template = json!({"template": faces::random_template(0)})
        .to_string()
        .into_bytes();
    let resident_kb_after = |requests: usize| {
        for number in 0..requests {
            server
                .post(
                    "identify",
                    photos.get(number % 25).unwrap_or(&template).clone(),
                )
                .json(200);
        }
        let ps = std::process::Command::new("ps")
            .args(["-o", "rss=", "-p", &server.process.0.id().to_string()])
            .output()
            .unwrap();
        String::from_utf8(ps.stdout)
            .unwrap()
            .trim()
            .parse::<usize>()
            .unwrap()
    };
    let (warm, later) = (resident_kb_after(2000), resident_kb_after(8000));
    assert!(later < warm + 8000, "from {warm} kB to {later} kB");
}

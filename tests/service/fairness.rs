//! No caller stalls the rest. These tests go by what ends first, and time nothing.

use std::thread;
use std::time::Duration;

use image::{GrayImage, ImageFormat};

use crate::support::bodies::{by_embedding, random_template_line};
use crate::support::faces::{base64, saved};
use crate::support::raw::start_call;
use crate::support::steps::{import, make_with_embeddings};
use crate::support::wheels::models_folder;
use crate::support::*;

/// The jobs that workers have started.
fn jobs(server: &Server) -> usize {
    let metrics = server.get("/metrics").text();
    let mut lines = metrics.lines();
    let count = lines.find_map(|line| line.strip_prefix("likeness_queue_seconds_count "));
    count.map_or(0, |count| count.parse().unwrap())
}

/// Checks that another collection answers several times while the only worker has `load`, which
/// is given the `neural` collection `default`.
#[track_caller]
fn assert_door_works_beside(load: impl Fn(&Client) + Sync) {
    let variables = [
        ("LIKENESS_WORKERS", "1"),
        ("LIKENESS_MODELS", &models_folder()),
    ];
    let server = Server::on(&Database::new(), &variables);
    let door = server.make("door", json!({"engine": "gabor"}));
    door.enroll("Ann", photo(0, 0));
    let jobs_before = jobs(&server);
    thread::scope(|scope| {
        let loading = scope.spawn(|| load(&server));
        eventually("the load has begun", || jobs(&server) >= jobs_before + 2);
        for _ in 0..3 {
            assert_eq!(door.verify("Ann", photo(0, 0))["match"], true);
        }
        assert!(!loading.is_finished());
        assert_eq!(server.collection()["faces"], 0);
    });
}

#[test]
fn huge_pictures_hold_up_no_other_collection() {
    let blank = saved(GrayImage::new(10_950, 10_950), ImageFormat::Png);
    assert_door_works_beside(|busy| {
        for reply in at_once(0..2, |_| busy.post("identify", blank.clone())) {
            assert_eq!(reply.json(200), json!({"faces": []}));
        }
    });
}

#[test]
fn imports_of_photos_hold_up_no_other_collection() {
    let line = |number: usize| {
        let image = base64(&photo(number % 13, number / 13));
        format!(
            "{}\n",
            json!({"subject": number.to_string(), "image": image})
        )
    };
    let lines = String::from_iter((0..65).map(line));
    assert_door_works_beside(|busy| {
        at_once(0..2, |_| import(busy, &lines));
    });
}

#[test]
fn a_full_queue_holds_up_no_other_collection() {
    assert_door_works_beside(|busy| {
        at_once(0..200, |_| busy.post("identify", photo(0, 0)));
    });
}

#[test]
fn a_page_of_duplicates_is_many_short_jobs() {
    let server = Server::start();
    let line = |seed| random_template_line(if seed < 25_000 { "Ann" } else { "Bo" }, seed) + "\n";
    import(&server, &String::from_iter((0..25_001).map(line)));
    let jobs_before = jobs(&server);
    server.get("duplicates").json(200);
    assert!(jobs(&server) > jobs_before + 100);
}

#[test]
fn idle_imports_hold_no_memory() {
    let server = Server::start();
    let idle = Vec::from_iter((0..8).map(|_| start_call(&server, "POST", "import", 1000, b"{")));
    thread::sleep(Duration::from_secs(1));
    import(&server, &random_template_line("Ann", 0));
    let largest = vec![0; 32 << 20];
    for reply in at_once(0..3, |_| server.post("identify", largest.clone())) {
        reply.problem(422, "bad_image", "not an image");
    }
    drop(idle);
}

#[test]
fn unique_enrollments_into_more_collections_than_connections_all_succeed() {
    let server = Server::start();
    let collections =
        Vec::from_iter((0..16).map(|name| make_with_embeddings(&server, &name.to_string(), 24)));
    let replies = at_once(0..128, |person: u64| {
        let path = format!("subjects/new{person}/faces?unique=true&false_accept_rate=1e-7");
        collections[person as usize % 16].post(&path, by_embedding(100 + person, 0))
    });
    for reply in replies {
        reply.json(201);
    }
}

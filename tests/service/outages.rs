//! A database that goes silent or runs out of room.

use nix::sys::signal::Signal;

use crate::support::relay::Relay;
use crate::support::*;

fn through_relay() -> (Server, Relay) {
    let database = Database::plain();
    let relay = Relay::to(&database);
    (
        Server::on(&database, &[("DATABASE_URL", &relay.url)]),
        relay,
    )
}

#[test]
fn service_resumes_after_a_connection_goes_silent_in_a_commit_or_a_refresh() {
    let (server, relay) = through_relay();
    relay.go_silent_at("COMMIT\0");
    let lost = server.post("subjects/Ann/faces", photo(0, 0));
    lost.problem(503, "unavailable", "database");
    // The server ends the silent transaction, which holds the collection's lock.
    server.enroll("Ann", photo(0, 0));

    assert_eq!(server.identify(photo(0, 0))["subject"], "Ann");
    relay.go_silent_at("REPEATABLE READ");
    server.enroll("Bo", photo(1, 0));
    eventually("a refresh hangs", || relay.has_gone_silent());
    assert_eq!(server.identify(photo(1, 0))["subject"], "Bo");
}

#[test]
fn a_silent_connection_does_not_keep_the_service_from_stopping() {
    let (mut server, relay) = through_relay();
    let client = server.client.clone();
    relay.go_silent_at("COMMIT\0");
    std::thread::spawn(move || client.try_call("POST", "subjects/Ann/faces", &[], photo(0, 0)));
    eventually("the commit hangs", || relay.has_gone_silent());
    server.process.signal(Signal::SIGTERM);
    eventually("it stops", || {
        server.process.0.try_wait().unwrap().is_some()
    });
}

#[test]
fn a_full_disk_is_named() {
    let server = Server::on(&Database::plain(), &[]);
    server.database.execute(
        "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN RAISE disk_full; END';
         CREATE TRIGGER fail BEFORE INSERT ON faces EXECUTE FUNCTION fail()",
    );
    let reply = server.post("subjects/Ann/faces", photo(0, 0));
    reply.problem(503, "unavailable", "disk is full");
}

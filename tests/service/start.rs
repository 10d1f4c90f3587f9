//! What the service needs of its surroundings, and what it starts in spite of.

use std::fs::{self, Permissions};
use std::io::Read;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use flate2::Compression;
use flate2::write::GzEncoder;
use likeness::digest::sha256;
use nix::sys::signal::Signal;

use crate::support::hub::Hub;
use crate::support::process::Process;
use crate::support::server::{ADMIN_KEY, likeness, serve};
use crate::support::*;

fn on_database(folder: &Path, url: &str) -> Command {
    let mut command = likeness(folder);
    command
        .env("DATABASE_URL", url)
        .args(["--listen", "127.0.0.1:0"]);
    command
}

#[test]
fn the_variables_that_kubernetes_sets_are_only_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = likeness(folder.path());
    command
        .env("DATABASE_URL", Database::plain().url())
        .env("LIKENESS_LOG", "warn")
        .env("LIKENESS_PORT", "tcp://10.0.0.1:8080")
        .env("LIKENESS_API_SERVICE_HOST", "10.0.0.2");
    let warning = succeeds(command.args(["keys", "list"])).stderr;
    assert!(warning.contains("LIKENESS_PORT"), "{warning}");
}

#[test]
fn a_port_that_says_nothing_is_reported_and_can_be_given_up_on() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://likeness@{}/x", silent.local_addr().unwrap());
    let folder = tempfile::tempdir().unwrap();
    let command = || on_database(folder.path(), &url);

    let mut process = Process(
        command()
            .env("LIKENESS_LOG", "info")
            .stderr(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let _connection = silent.accept().unwrap();
    process.signal(Signal::SIGINT);
    eventually("it stops", || process.0.try_wait().unwrap().is_some());
    assert!(process.0.wait().unwrap().success());
    let mut log = String::new();
    process
        .0
        .stderr
        .take()
        .unwrap()
        .read_to_string(&mut log)
        .unwrap();
    assert!(log.contains("connecting to the database"), "{log}");

    fails_naming(&mut command(), "does not answer");
}

#[test]
fn a_database_in_another_encoding_or_of_an_old_version_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::plain();
    for encoding in ["LATIN1", "SQL_ASCII"] {
        let other = database.create(&format!("template0 ENCODING '{encoding}'"));
        fails_naming(&mut on_database(folder.path(), &other.url()), encoding);
    }

    // It passes for version 13.
    database.execute(&format!(
        "CREATE FUNCTION current_setting(text) RETURNS text LANGUAGE sql AS $$
             SELECT CASE $1 WHEN 'server_version_num' THEN '130023'
                            ELSE pg_catalog.current_setting($1) END $$;
         ALTER DATABASE {} SET search_path = public, pg_catalog",
        database.name
    ));
    fails_naming(
        &mut on_database(folder.path(), &database.url()),
        "PostgreSQL 13",
    );
}

#[test]
#[ignore = "needs pgvector; .ci/run runs it"]
fn a_pgvector_without_the_hamming_distance_is_named() {
    let server = Server::start();
    server.make("early", json!({"index": "postgres"}));
    server.database.execute(
        "ALTER EXTENSION vector DROP OPERATOR <~> (bit, bit);
         ALTER OPERATOR <~> (bit, bit) SET SCHEMA information_schema",
    );
    let refusal = server.call("PATCH", "", json!({"index": "postgres"}));
    refusal.problem(409, "conflict", "pgvector 0.7");
    eventually("it is not ready", || {
        server.get("/readyz").text().contains("pgvector 0.7")
    });
}

#[test]
fn the_private_server_starts_despite_pg_variables_and_a_stale_lock() {
    let folder = tempfile::tempdir().unwrap();
    let start = || serve(likeness(folder.path()).env("PGSSLMODE", "require"));
    let (mut process, _) = start();
    let cluster = folder.path().join("postgres");
    let locks = ["postmaster.pid", ".s.PGSQL.5432.lock"].map(|name| cluster.join(name));
    let texts = locks
        .each_ref()
        .map(|lock| fs::read_to_string(lock).unwrap());
    process.signal(Signal::SIGTERM);
    process.0.wait().unwrap();

    let owner = fs::metadata(&cluster).unwrap().uid();
    let heir = Process(Command::new("sleep").arg("600").uid(owner).spawn().unwrap());
    for (lock, text) in locks.iter().zip(texts) {
        let (_, after_process_id) = text.split_once('\n').unwrap();
        fs::write(lock, format!("{}\n{after_process_id}", heir.0.id())).unwrap();
        std::os::unix::fs::chown(lock, Some(owner), None).unwrap();
    }
    start();
}

/// An archive like the published one, whose programs run the installed ones and say so.
fn stand_in_archive(name: &str, log: &Path) -> Vec<u8> {
    let installed: Vec<String> =
        Database::plain().column("SELECT setting FROM pg_config WHERE name = 'BINDIR'");
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for program in ["initdb", "postgres"] {
        let script = format!(
            "#!/bin/sh\necho {program} >> '{}'\nexec '{}/{program}' \"$@\"\n",
            log.display(),
            installed[0]
        );
        let mut header = tar::Header::new_gnu();
        header.set_size(script.len() as u64);
        header.set_mode(0o755);
        let path = PathBuf::from_iter([name, "bin", program]);
        archive
            .append_data(&mut header, path, script.as_bytes())
            .unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_first_start_downloads_one_version_of_postgresql_once_and_checks_it() {
    // The user that runs the server must reach both.
    let cache = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o755))
        .tempdir()
        .unwrap();
    let log = cache.path().join("log");
    fs::write(&log, "").unwrap();
    fs::set_permissions(&log, Permissions::from_mode(0o666)).unwrap();

    let name = format!(
        "postgresql-17.12.0-{}-unknown-linux-gnu",
        std::env::consts::ARCH
    );
    let archive = stand_in_archive(&name, &log);
    let mirror_with = |checksum: String| {
        Hub::serving(vec![
            (format!("/17.12.0/{name}.tar.gz"), archive.clone()),
            (format!("/17.12.0/{name}.tar.gz.sha256"), checksum.into()),
        ])
    };
    let command = |data_dir: &str, mirror: &Hub| {
        let mut command = likeness(&cache.path().join(data_dir));
        command
            .env("CACHE_DIRECTORY", cache.path())
            .env("LIKENESS_POSTGRES_MIRROR", &mirror.url)
            .env("LIKENESS_ADMIN_KEY", ADMIN_KEY);
        command
    };
    fails_naming(
        &mut command("first", &mirror_with(sha256(&[b"other"]))),
        "SHA-256",
    );

    let mirror = mirror_with(sha256(&[&archive]));
    for data_dir in ["first", "second"] {
        let (mut process, client) = serve(&mut command(data_dir, &mirror));
        client.enroll("Ann", photo(0, 0));
        process.signal(Signal::SIGTERM);
        process.0.wait().unwrap();
    }
    assert_eq!(mirror.take_requests().len(), 2);
    assert_eq!(
        fs::read_to_string(log).unwrap().matches("initdb").count(),
        2
    );
}

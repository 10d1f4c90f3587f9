//! The command line, and the service with nothing configured.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::faces::{blank, write_folder};
use crate::support::server::{likeness, serve};
use crate::support::*;

/// What it printed: to standard output, and to standard error.
#[track_caller]
pub fn succeeds(command: &mut Command) -> (String, String) {
    let output = command.output().unwrap();
    let [printed, complaints] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{printed}{complaints}");
    (printed, complaints)
}

#[track_caller]
pub fn fails_naming(command: &mut Command, cause: &str) {
    let output = command.output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(
        !output.status.success() && complaint.contains(cause),
        "{complaint}"
    );
}

#[test]
fn with_nothing_configured_it_runs_its_own_postgresql_and_loses_nothing_to_kill_9() {
    // Long and closed to other users: neither may keep PostgreSQL out.
    let home = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o700))
        .tempdir()
        .unwrap();
    let data_dir = home.path().join("a long folder name ".repeat(7));
    let (process, client) = serve(&mut likeness(&data_dir));
    assert_eq!(
        fs::metadata(data_dir.join("admin.key"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
    let key = fs::read_to_string(data_dir.join("admin.key")).unwrap();
    client.with_key(key.trim()).enroll("Ann", photo(0, 0));
    fails_naming(
        likeness(&data_dir).args(["--listen", "127.0.0.1:0"]),
        "another Likeness",
    );
    let (door_key, _) = succeeds(
        likeness(&data_dir).args(["keys", "create", "--role", "match", "--label", "door"]),
    );
    drop(process);

    let (mut process, client) = serve(&mut likeness(&data_dir));
    assert_eq!(
        client.with_key(door_key.trim()).identify(photo(0, 0))["subject"],
        "Ann"
    );
    assert_eq!(client.with_key(key.trim()).collection()["faces"], 1);
    kill(Pid::from_raw(process.0.id() as i32), Signal::SIGTERM).unwrap();
    assert!(process.0.wait().unwrap().success());
    assert!(!data_dir.join("postgres/postmaster.pid").exists());

    let (list, _) = succeeds(likeness(&data_dir).args(["keys", "list"]));
    assert!(list.ends_with("\tmatch\t*\tdoor\n"), "{list}");
    succeeds(likeness(&data_dir).args(["keys", "revoke", &list[..36]]));
    fails_naming(
        likeness(&data_dir).args(["keys", "revoke", &list[..36]]),
        "no key",
    );
}

#[test]
fn a_bad_setting_stops_the_start_and_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("settings.toml");
    fs::write(&file, "wrokers = 2").unwrap();
    fails_naming(
        likeness(folder.path()).arg("--config").arg(&file),
        "wrokers",
    );
    fails_naming(
        likeness(folder.path()).args(["--config", "missing.toml"]),
        "missing.toml",
    );
    let variables = [
        ("LIKENESS_QUEU", "2", "queu"),
        ("LIKENESS_QUEUE", "many", "QUEUE"),
        ("LIKENESS_ADMIN_KEY", "1234", "admin_key"),
    ];
    for (name, value, cause) in variables.into_iter().chain([
        ("LIKENESS_KERNEL", "mmx", "kernel"),
        ("DATABASE_URL", "nonsense", "DATABASE_URL"),
    ]) {
        fails_naming(likeness(folder.path()).env(name, value), cause);
    }
}

#[test]
fn eval_measures_a_folder_without_a_database() {
    let folder = tempfile::tempdir().unwrap();
    let (faces, pairs) = (folder.path().join("faces"), folder.path().join("pairs.txt"));
    write_folder(&faces, 13, 5);
    fs::write(faces.join("p0/blank.png"), blank()).unwrap();
    fs::write(faces.join("p0/.DS_Store"), "").unwrap();
    fs::write(
        &pairs,
        String::from_iter((0..12).map(|p| {
            format!(
                "p{p}\t1\t2\np{p}\t1\t3\np{p}\t1\tp{0}\t2\np{p}\t3\tp{0}\t1\n",
                p + 1
            )
        })),
    )
    .unwrap();
    let (json, complaints) = succeeds(
        likeness(folder.path())
            .arg("eval")
            .arg(&faces)
            .arg("--json")
            .arg("--pairs")
            .arg(&pairs),
    );
    let results: Value = serde_json::from_str(&json).unwrap();
    assert!(complaints.contains("blank.png: no face"), "{complaints}");
    assert_eq!(
        (&results["photos"], &results["faces_not_found"]),
        (&json!(66), &json!(1))
    );
    let measure = |name: &str| results[name].as_f64().unwrap();
    assert!(
        measure("rank1") > 0.9 && measure("rank1") > measure("rank1_cosine"),
        "{results}"
    );
    assert!(
        measure("auc") > 0.97 && measure("eer") < 0.08 && measure("pair_accuracy") > 0.85,
        "{results}"
    );
    assert!(
        succeeds(likeness(folder.path()).arg("eval").arg(&faces))
            .0
            .contains("Rank-1")
    );
    fails_naming(
        likeness(folder.path()).arg("eval").arg(faces.join("p0")),
        "<subject>/<image>",
    );
}

#[test]
fn train_gives_the_same_working_model_twice() {
    use likeness::dfm::encoding::Prior;
    use likeness::vision::Engine;
    use likeness::vision::decode::EncodedImage;

    let server = Server::start();
    let folder = server.folder.path();
    write_folder(&folder.join("faces"), 10, 3);
    let mut csv = format!(
        "image{}\n",
        String::from_iter((0..48).map(|node| format!(",x{node},y{node}")))
    );
    for (person, shot) in (0..10).flat_map(|person| (0..3).map(move |shot| (person, shot))) {
        let landmarks = server.encode(photo(person, shot))["landmarks"]
            .to_string()
            .replace(['[', ']'], "");
        csv += &format!("p{person}/p{person}_{:04}.pgm,{landmarks}\n", shot + 1);
    }
    fails_naming(&mut server.command(&["train", "faces"]), "landmarks.csv");
    fs::write(folder.join("faces/landmarks.csv"), csv).unwrap();
    let [first, second] = ["a.bin", "b.bin"].map(|file| {
        succeeds(&mut server.command(&["train", "faces", "--output", file]));
        fs::read(folder.join(file)).unwrap()
    });
    assert!(first == second);
    let engine = Engine::Gabor(postcard::from_bytes::<(_, Prior)>(&first).unwrap().0);
    let found = (0..10)
        .filter(|&person| {
            !engine
                .faces(&EncodedImage::open(&photo(person, 9)).unwrap(), 1)
                .unwrap()
                .is_empty()
        })
        .count();
    assert!(found >= 7, "{found} of 10 unseen photos");
}

//! The command line, and the service with nothing configured.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::Signal;

use crate::support::faces::{blank, write_folder};
use crate::support::server::{likeness, serve};
use crate::support::*;

#[test]
fn with_nothing_configured_it_runs_its_own_postgresql_and_loses_nothing_to_kill_9() {
    // Long and closed to other users: neither may keep PostgreSQL out.
    let home = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o700))
        .tempdir()
        .unwrap();
    let data_dir = home.path().join("a long folder name ".repeat(7));
    let command = || likeness(&data_dir);

    let (process, client) = serve(&mut command());
    let key_file = data_dir.join("admin.key");
    let mode = fs::metadata(&key_file).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    let admin_key = fs::read_to_string(&key_file).unwrap();
    client.with_key(admin_key.trim()).enroll("Ann", photo(0, 0));
    fails_naming(
        command().args(["--listen", "127.0.0.1:0"]),
        "another Likeness",
    );
    let create_key = ["keys", "create", "--role", "match", "--label", "door"];
    let door_key = succeeds(command().args(create_key)).stdout;
    drop(process);

    let (mut process, client) = serve(&mut command());
    let door = client.with_key(door_key.trim());
    assert_eq!(door.identify(photo(0, 0))["subject"], "Ann");
    assert_eq!(client.with_key(admin_key.trim()).collection()["faces"], 1);
    process.signal(Signal::SIGTERM);
    assert!(process.0.wait().unwrap().success());
    assert!(!data_dir.join("postgres/postmaster.pid").exists());

    let list = succeeds(command().args(["keys", "list"])).stdout;
    assert!(list.ends_with("\tmatch\t*\tdoor\n"), "{list}");
    let key_id = &list[..36];
    succeeds(command().args(["keys", "revoke", key_id]));
    fails_naming(command().args(["keys", "revoke", key_id]), "no key");
}

#[test]
fn a_bad_setting_stops_the_start_and_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let command = || likeness(folder.path());
    let file = folder.path().join("settings.toml");
    fs::write(&file, "wrokers = 2").unwrap();

    fails_naming(command().arg("--config").arg(&file), "wrokers");
    fails_naming(command().args(["--config", "missing.toml"]), "missing.toml");
    fails_naming(command().env("LIKENESS_QUEUE", "many"), "QUEUE");
    fails_naming(command().env("LIKENESS_ADMIN_KEY", "1234"), "admin_key");
    fails_naming(command().env("LIKENESS_KERNEL", "mmx"), "kernel");
    fails_naming(command().env("DATABASE_URL", "nonsense"), "DATABASE_URL");
}

/// For each person, two genuine pairs, and two impostor pairs with the next person.
fn pair_list(people: usize) -> String {
    let mut lines = String::new();
    for person in 0..people {
        let next = person + 1;
        lines += &format!("p{person}\t1\t2\n");
        lines += &format!("p{person}\t1\t3\n");
        lines += &format!("p{person}\t1\tp{next}\t2\n");
        lines += &format!("p{person}\t3\tp{next}\t1\n");
    }
    lines
}

#[test]
fn eval_measures_a_folder_without_a_database() {
    let folder = tempfile::tempdir().unwrap();
    let faces = folder.path().join("faces");
    write_folder(&faces, 13, 5);
    fs::write(faces.join("p0/blank.png"), blank()).unwrap();
    fs::write(faces.join("p0/.DS_Store"), "").unwrap();
    let pairs = folder.path().join("pairs.txt");
    fs::write(&pairs, pair_list(12)).unwrap();
    let eval = || {
        let mut command = likeness(folder.path());
        command.arg("eval");
        command
    };

    let printed = succeeds(eval().arg(&faces).args(["--json", "--pairs"]).arg(&pairs));
    assert!(
        printed.stderr.contains("blank.png: no face"),
        "{}",
        printed.stderr
    );
    let results: Value = serde_json::from_str(&printed.stdout).unwrap();
    assert_eq!(results["photos"], 66);
    assert_eq!(results["faces_not_found"], 1);
    let measure = |name: &str| results[name].as_f64().unwrap();
    assert!(measure("rank1") > 0.9, "{results}");
    assert!(measure("rank1") > measure("rank1_cosine"), "{results}");
    assert!(measure("auc") > 0.97, "{results}");
    assert!(measure("eer") < 0.08, "{results}");
    assert!(measure("pair_accuracy") > 0.85, "{results}");

    assert!(succeeds(eval().arg(&faces)).stdout.contains("Rank-1"));
    fails_naming(eval().arg(faces.join("p0")), "<subject>/<image>");
}

#[test]
fn eval_reports_by_group_and_leaves_out_subjects_who_are_one_person() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write_folder(&folder.path().join("faces"), 6, 2);
    fs::create_dir(folder.path().join("faces/twin")).unwrap();
    fs::write(folder.path().join("faces/twin/1.pgm"), photo(0, 0)).unwrap();
    write("same.csv", "\u{feff}p0, twin\r\n");
    let rows = (0..6).map(|person| format!("p{person}/p{person}_0001.pgm,{}\n", person / 4));
    write(
        "groups.csv",
        &format!("File,team\n{}", String::from_iter(rows)),
    );
    let eval = |options: &[&str]| {
        let mut command = likeness(folder.path());
        command.current_dir(&folder);
        command.args(["eval", "faces", "--json"]).args(options);
        command
    };
    let results = |options: &[&str]| -> Value {
        serde_json::from_str(&succeeds(&mut eval(options)).stdout).unwrap()
    };
    let accepted = |results: &Value| {
        results["decisions"][0]["verify_strangers_accepted"]["count"]
            .as_u64()
            .unwrap()
    };

    assert!(accepted(&results(&[])) > 0);
    let labelled = results(&["--same-people", "same.csv", "--groups", "groups.csv"]);
    assert_eq!(accepted(&labelled), 0);
    assert_eq!(labelled["subjects"], 6);
    assert_eq!(
        column(&labelled["groups"], "group"),
        json!(["team: 0", "team: 1"])
    );
    assert_eq!(
        labelled["groups"][0]["in_group_alone"],
        json!({"count": 0, "of": 4})
    );

    write("groups.csv", "file;team\np0/p0_0001.pgm;0\n");
    fails_naming(&mut eval(&["--groups", "groups.csv"]), "commas");
}

/// The landmarks that the server finds in the photos of `write_folder`, as `train` reads them.
fn landmarks_csv(server: &Server, people: usize, shots: usize) -> String {
    let mut csv = String::from("image");
    for node in 0..48 {
        csv += &format!(",x{node},y{node}");
    }
    csv.push('\n');
    for person in 0..people {
        for shot in 0..shots {
            let face = server.encode(photo(person, shot));
            let landmarks = face["landmarks"].to_string().replace(['[', ']'], "");
            csv += &format!("p{person}/p{person}_{:04}.pgm,{landmarks}\n", shot + 1);
        }
    }
    csv
}

#[test]
fn train_gives_the_same_working_model_twice() {
    use likeness::model::Model;
    use likeness::vision::decode::EncodedImage;

    let server = Server::start();
    let folder = server.folder.path();
    write_folder(&folder.join("faces"), 10, 3);
    let csv = landmarks_csv(&server, 10, 3);
    fails_naming(&mut server.command(&["train", "faces"]), "landmarks.csv");
    fs::write(folder.join("faces/landmarks.csv"), csv).unwrap();

    let train = |file: &str| {
        succeeds(&mut server.command(&["train", "faces", "--output", file]));
        fs::read(folder.join(file)).unwrap()
    };
    let first = train("a.bin");
    let second = train("b.bin");
    assert!(first == second);

    succeeds(&mut server.command(&[
        "train",
        "faces",
        "--from",
        "thresholds",
        "--output",
        "c.bin",
    ]));
    let with_new_thresholds = Model::gabor(&fs::read(folder.join("c.bin")).unwrap()).unwrap();
    assert_eq!(server.collection()["model"], with_new_thresholds.id);

    let engine = Model::gabor(&first).unwrap().engine.unwrap();
    let found = (0..10)
        .filter(|&person| {
            engine
                .main_face(&EncodedImage::open(photo(person, 9)).unwrap())
                .unwrap()
                .is_some()
        })
        .count();
    assert!(found >= 7, "{found} of 10 unseen photos");
}

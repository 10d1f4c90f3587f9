//! The binary as a process: a command that ends, or the service.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::client::Client;
use super::timing::eventually;

/// The binary, untouched by the settings of whoever runs the tests.
pub fn likeness(data_dir: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_likeness"));
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HF_HUB_OFFLINE", "1")
        .env("LIKENESS_LOG", "error")
        .env("LIKENESS_DATA_DIR", data_dir);
    command
}

/// What a command printed.
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

#[track_caller]
pub fn succeeds(command: &mut Command) -> Printed {
    let output = command.output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{stdout}{stderr}");
    Printed { stdout, stderr }
}

#[track_caller]
pub fn fails_naming(command: &mut Command, cause: &str) {
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success(), "{stderr}");
    assert!(stderr.contains(cause), "{stderr}");
}

/// Killed when dropped, as by `kill -9`.
pub struct Process(pub Child);

impl Process {
    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.0.id() as i32), signal).unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// Starts `likeness serve` on a free port, and waits until it is ready.
pub fn serve(command: &mut Command) -> (Process, Client) {
    let (process, client) = serve_ready_or_not(command);
    eventually("the service is ready", || {
        client.get("/readyz").status == 200
    });
    (process, client)
}

pub fn serve_ready_or_not(command: &mut Command) -> (Process, Client) {
    command
        .args(["--listen", "127.0.0.1:0"])
        .stdout(Stdio::piped());
    let mut process = Process(command.spawn().unwrap());

    let stdout = BufReader::new(process.0.stdout.as_mut().unwrap());
    let first_line = stdout.lines().next().expect("the service starts").unwrap();
    let url = first_line.split_whitespace().last().unwrap();
    (process, Client::new(url))
}

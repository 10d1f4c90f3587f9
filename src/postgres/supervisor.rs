//! Keeping the server running.

use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

const RESTART_PAUSE: Duration = Duration::from_millis(250);

/// Restarts the server whenever it ends. When dropped, it stops the server and waits for it.
pub struct Supervisor {
    state: Arc<Mutex<ServerState>>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct ServerState {
    is_stopping: bool,
    process: Option<Pid>,
}

impl Supervisor {
    pub fn start(server: Command) -> Self {
        let state = Arc::<Mutex<ServerState>>::default();
        let thread = thread::spawn({
            let state = state.clone();
            move || supervise(server, &state)
        });
        Self {
            state,
            thread: Some(thread),
        }
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        if let Ok(mut state) = self.state.lock() {
            state.is_stopping = true;
            if let Some(process) = state.process {
                // SIGINT asks PostgreSQL for a fast shutdown.
                let _ = kill(process, Signal::SIGINT);
            }
        }
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

fn supervise(mut server: Command, state: &Mutex<ServerState>) {
    let lock = || state.lock().expect("no holder panics");
    loop {
        // Under one lock, so that a stop either prevents the start or finds the process.
        let spawned = {
            let mut state = lock();
            if state.is_stopping {
                return;
            }
            let spawned = server.spawn();
            if let Ok(child) = &spawned {
                state.process = Some(Pid::from_raw(child.id().cast_signed()));
            }
            spawned
        };
        let end = spawned.and_then(|mut child| child.wait());
        lock().process = None;
        if !lock().is_stopping {
            tracing::warn!(?end, "the private PostgreSQL ended; starting it again");
            thread::sleep(RESTART_PAUSE);
        }
    }
}

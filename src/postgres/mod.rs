//! The private PostgreSQL: a child process in the data directory, reachable only by a socket inside it.

mod programs;

use std::fs::{self, File, TryLockError};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{self, Pid, User};

use crate::store::Address;

const SUPERUSER: &str = "likeness";

/// Stops when dropped, and on Linux also when this process dies.
pub struct PrivatePostgres {
    cluster: Cluster,
    state: Arc<Mutex<State>>,
    supervisor: Option<JoinHandle<()>>,
    _lock: File,
}

#[derive(Default)]
struct State {
    stopping: bool,
    running: Option<Pid>,
}

/// The folder of a database cluster, held open.
pub struct Cluster {
    path: PathBuf,
    handle: File,
}

impl Cluster {
    pub fn of(data_dir: &Path) -> Result<Self> {
        let path = std::path::absolute(data_dir.join("postgres"))?;
        let handle =
            File::open(&path).with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Self { path, handle })
    }

    /// Valid while `self` lives.
    pub fn address(&self) -> Address {
        // A socket's path may be only about 100 bytes long.
        let short = format!("/proc/self/fd/{}", self.handle.as_raw_fd());
        let folder = if cfg!(target_os = "linux") {
            Path::new(&short)
        } else {
            &self.path
        };
        Address::of_socket(folder, 5432, SUPERUSER)
    }
}

impl PrivatePostgres {
    /// Starts the data directory's server, making it first if need be. `None` if another process runs it.
    pub async fn start(data_dir: &Path) -> Result<Option<Self>> {
        let made = fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(data_dir);
        made.with_context(|| {
            format!(
                "cannot make {}; choose another --data-dir",
                data_dir.display()
            )
        })?;
        let lock = File::create(data_dir.join("lock"))
            .with_context(|| format!("cannot write in {}", data_dir.display()))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            other => other?,
        }
        let folder = std::path::absolute(data_dir.join("postgres"))?;
        let version = fs::read_to_string(folder.join("PG_VERSION")).ok();
        let launcher = Launcher {
            programs: programs::find(version.as_deref().map(str::trim))?,
            user: unprivileged_user()?,
        };
        if version.is_none() {
            launcher.initialise(&folder)?;
        }
        let log = data_dir.join("postgres.log");
        let server = launcher.server(&folder, File::create(&log)?)?;
        let state = Arc::<Mutex<State>>::default();
        let supervisor = thread::spawn({
            let state = state.clone();
            move || supervise(server, &state)
        });
        let this = Self {
            cluster: Cluster::of(data_dir)?,
            state,
            supervisor: Some(supervisor),
            _lock: lock,
        };
        this.wait_until_up()
            .await
            .with_context(|| format!("PostgreSQL did not start; see {}", log.display()))?;
        Ok(Some(this))
    }

    pub fn address(&self) -> Address {
        self.cluster.address()
    }

    async fn wait_until_up(&self) -> Result<()> {
        let started = Instant::now();
        loop {
            match self.address().try_connect().await {
                Ok(()) => return Ok(()),
                // A server that answers at all is recovering from a crash, which takes as long as it takes.
                Err(error) if error.is_starting_up() => {}
                Err(error) if started.elapsed() > Duration::from_secs(30) => {
                    return Err(error.into());
                }
                Err(_) => {}
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}

impl Drop for PrivatePostgres {
    fn drop(&mut self) {
        if let Ok(mut state) = self.state.lock() {
            state.stopping = true;
            state.running.map(|server| kill(server, Signal::SIGINT));
        }
        self.supervisor.take().map(JoinHandle::join);
    }
}

/// Restarts the server whenever it ends, until it is told to stop.
fn supervise(mut server: Command, state: &Mutex<State>) {
    let lock = || state.lock().expect("no holder panics");
    loop {
        let child = {
            let mut state = lock();
            if state.stopping {
                return;
            }
            server
                .spawn()
                .inspect(|child| state.running = Some(Pid::from_raw(child.id().cast_signed())))
        };
        let end = child.and_then(|mut child| child.wait());
        lock().running = None;
        if !lock().stopping {
            tracing::warn!(?end, "the private PostgreSQL ended; starting it again");
            thread::sleep(Duration::from_millis(250));
        }
    }
}

/// PostgreSQL refuses to run as root.
fn unprivileged_user() -> Result<Option<User>> {
    if !unistd::geteuid().is_root() {
        return Ok(None);
    }
    match User::from_name("postgres")?.or(User::from_name("nobody")?) {
        None => bail!(
            "PostgreSQL cannot run as root and there is no `postgres` or `nobody` user; run as another user"
        ),
        user => Ok(user),
    }
}

struct Launcher {
    programs: PathBuf,
    user: Option<User>,
}

impl Launcher {
    /// Works in a side folder, so that a first start that is cut short leaves no half-made cluster.
    fn initialise(&self, folder: &Path) -> Result<()> {
        let unfinished = tempfile::tempdir_in(
            folder
                .parent()
                .context("the folder is inside the data directory")?,
        )?;
        if let Some(user) = &self.user {
            chown(
                unfinished.path(),
                Some(user.uid.as_raw()),
                Some(user.gid.as_raw()),
            )?;
        }
        let mut initdb = self.command("initdb", unfinished.path())?;
        initdb.args([
            "--username",
            SUPERUSER,
            "--auth=trust",
            "--encoding=UTF8",
            "--locale=C",
        ]);
        let output = initdb.output().context("cannot run initdb")?;
        ensure!(
            output.status.success(),
            "initdb failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        fs::rename(unfinished.keep(), folder)
            .with_context(|| format!("cannot make {}", folder.display()))
    }

    fn server(&self, folder: &Path, log: File) -> Result<Command> {
        let settings = [
            "listen_addresses=",
            "port=5432",
            "unix_socket_directories=.",
            "fsync=on",
            "max_wal_size=4GB",
            "jit=off",
            // The details of a failed statement would put names into the log.
            "log_error_verbosity=terse",
        ];
        let mut server = self.command("postgres", folder)?;
        // In a group of its own, so that Ctrl-C reaches the service first and requests can finish.
        server
            .args(settings.iter().flat_map(|setting| ["-c", setting]))
            .stdout(Stdio::null())
            .stderr(log)
            .process_group(0);
        Ok(server)
    }

    fn command(&self, program: &str, folder: &Path) -> Result<Command> {
        let mut command = Command::new(self.programs.join(program));
        let (handle, user) = (
            File::open(folder)?,
            self.user.as_ref().map(|user| (user.uid, user.gid)),
        );
        // The other user may not be allowed to walk to the folder (into root's home, say), but can inherit it.
        let inherited = format!("/proc/self/fd/{}", handle.as_raw_fd());
        let inherits = user.is_some() && cfg!(target_os = "linux");
        command
            .arg("-D")
            .arg(if inherits {
                Path::new(&inherited)
            } else {
                folder
            })
            .current_dir("/")
            .stdin(Stdio::null());
        let prepare = move || {
            nix::fcntl::fcntl(&handle, nix::fcntl::F_SETFD(nix::fcntl::FdFlag::empty()))?;
            if let Some((uid, gid)) = user {
                #[cfg(target_os = "linux")]
                unistd::setgroups(&[])?;
                unistd::setgid(gid)?;
                unistd::setuid(uid)?;
            }
            #[cfg(target_os = "linux")]
            nix::sys::prctl::set_pdeathsig(Signal::SIGINT)?;
            Ok(())
        };
        // SAFETY: between fork and exec the closure makes only system calls, and allocates nothing.
        unsafe { command.pre_exec(prepare) };
        Ok(command)
    }
}

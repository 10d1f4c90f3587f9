//! Launching PostgreSQL's programs on a cluster's folder, as a user whom they accept.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use nix::fcntl::{F_SETFD, FdFlag, fcntl};
use nix::unistd::{self, User};

use super::cluster::{SOCKET_PORT, SUPERUSER, descriptor_path};

pub struct Launcher {
    /// The folder that holds `initdb` and `postgres`.
    programs: PathBuf,
    /// Whom they run as, if not as this process's user.
    user: Option<User>,
}

impl Launcher {
    pub fn new(programs: PathBuf) -> Result<Self> {
        Ok(Self {
            programs,
            user: unprivileged_user()?,
        })
    }

    /// Makes a cluster. It works in a side folder, so that a first start that is cut short leaves
    /// no half-made one.
    pub fn initialise(&self, folder: &Path) -> Result<()> {
        let data_dir = folder
            .parent()
            .context("the folder is inside the data directory")?;
        let unfinished = tempfile::tempdir_in(data_dir)?;
        if let Some(user) = &self.user {
            chown(
                unfinished.path(),
                Some(user.uid.as_raw()),
                Some(user.gid.as_raw()),
            )?;
        }
        let mut initdb = self.command("initdb", unfinished.path())?;
        initdb.args(["--username", SUPERUSER]);
        initdb.args(["--auth=trust", "--encoding=UTF8", "--locale=C"]);
        let output = initdb.output().context("cannot run initdb")?;
        ensure!(
            output.status.success(),
            "initdb failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        fs::rename(unfinished.keep(), folder)
            .with_context(|| format!("cannot make {}", folder.display()))
    }

    /// The command that runs the cluster's server.
    pub fn server(&self, folder: &Path, log: File) -> Result<Command> {
        let parameters = [
            "listen_addresses=",
            &format!("port={SOCKET_PORT}"),
            "unix_socket_directories=.",
            "fsync=on",
            "max_wal_size=4GB",
            "jit=off",
            // The details of a failed statement would put names into the log.
            "log_error_verbosity=terse",
        ];
        let mut server = self.command("postgres", folder)?;
        for parameter in parameters {
            server.args(["-c", parameter]);
        }
        server.stdout(Stdio::null()).stderr(log);
        // In a group of its own, so that Ctrl-C reaches the service first and requests can finish.
        server.process_group(0);
        Ok(server)
    }

    fn command(&self, program: &str, folder: &Path) -> Result<Command> {
        let handle = File::open(folder)?;
        // The other user may not be allowed to walk to the folder (into root's home, say), but can
        // inherit it.
        let reachable_folder = if self.user.is_some() && cfg!(target_os = "linux") {
            descriptor_path(&handle)
        } else {
            folder.to_owned()
        };
        let mut command = Command::new(self.programs.join(program));
        command
            .arg("-D")
            .arg(reachable_folder)
            .current_dir("/")
            .stdin(Stdio::null());
        let user = self.user.clone();
        // SAFETY: `prepare_child` makes only system calls, and allocates nothing.
        unsafe { command.pre_exec(move || prepare_child(&handle, user.as_ref())) };
        Ok(command)
    }
}

/// Runs between fork and exec, so it must not allocate or take a lock.
fn prepare_child(inherited_folder: &File, user: Option<&User>) -> io::Result<()> {
    // Clears close-on-exec.
    fcntl(inherited_folder, F_SETFD(FdFlag::empty()))?;
    if let Some(user) = user {
        #[cfg(target_os = "linux")]
        unistd::setgroups(&[])?;
        unistd::setgid(user.gid)?;
        unistd::setuid(user.uid)?;
    }
    // This comes last, since a change of user undoes it.
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_pdeathsig(nix::sys::signal::Signal::SIGINT)?;
    Ok(())
}

/// PostgreSQL refuses to run as root.
fn unprivileged_user() -> Result<Option<User>> {
    if !unistd::geteuid().is_root() {
        return Ok(None);
    }
    let user = User::from_name("postgres")?.or(User::from_name("nobody")?);
    ensure!(
        user.is_some(),
        "PostgreSQL cannot run as root and there is no `postgres` or `nobody` user; \
         run as another user"
    );
    Ok(user)
}

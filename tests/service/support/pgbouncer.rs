//! PgBouncer, pooling by transaction.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};

use super::database::Database;
use super::process::Process;
use super::timing::eventually;

pub struct PgBouncer {
    /// The database's URL through the pool.
    pub url: String,
    _process: Process,
}

impl PgBouncer {
    /// Writes its settings into `folder`, and waits until it listens.
    pub fn start(database: &Database, folder: &Path) -> Self {
        let port = free_port();
        let socket_folder = database.socket_folder.display();
        let settings = format!(
            "[databases]\n\
             postgres = host={socket_folder} user=likeness application_name=likeness\n\
             [pgbouncer]\n\
             listen_addr = 127.0.0.1\n\
             listen_port = {port}\n\
             unix_socket_dir =\n\
             auth_type = any\n\
             pool_mode = transaction\n\
             default_pool_size = 6\n\
             server_round_robin = 1\n"
        );
        let settings_file = folder.join("pgbouncer.ini");
        std::fs::write(&settings_file, settings).unwrap();

        let mut command = Command::new("pgbouncer");
        if nix::unistd::geteuid().is_root() {
            command.arg("--user=postgres");
        }
        command.arg(settings_file).stderr(Stdio::null());
        let process = Process(command.spawn().expect("pgbouncer is on the PATH"));
        eventually("PgBouncer listens", || {
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        Self {
            url: format!("postgres://likeness@127.0.0.1:{port}/postgres"),
            _process: process,
        }
    }
}

fn free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}

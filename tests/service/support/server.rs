//! A running service with its database, its folder and a client for it.

use std::process::Command;

use tempfile::TempDir;

pub use super::client::ADMIN_KEY;
use super::client::Client;
use super::database::Database;
use super::process::{Process, serve_ready_or_not};
pub use super::process::{likeness, serve};
use super::timing::eventually;
use super::wheels::models_folder;

pub struct Server {
    pub process: Process,
    pub client: Client,
    pub database: Database,
    pub folder: TempDir,
}

impl Server {
    pub fn start() -> Self {
        Self::on(&Database::new(), &[])
    }

    pub fn neural() -> Self {
        Self::on(&Database::new(), &[("LIKENESS_MODELS", &models_folder())])
    }

    pub fn on(database: &Database, variables: &[(&str, &str)]) -> Self {
        let server = Self::ready_or_not(database, variables);
        eventually("it is ready", || server.get("/readyz").status == 200);
        server
    }

    pub fn ready_or_not(database: &Database, variables: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = likeness(folder.path());
        command
            .env("DATABASE_URL", database.url())
            .env("LIKENESS_ADMIN_KEY", ADMIN_KEY)
            .env("LIKENESS_DATABASE_CONNECTIONS", "4")
            .envs(variables.iter().copied());
        let (process, client) = serve_ready_or_not(&mut command);
        Self {
            process,
            client,
            database: database.clone(),
            folder,
        }
    }

    /// A command that is aimed at this server.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = likeness(self.folder.path());
        command
            .env("LIKENESS_URL", &self.url)
            .env("LIKENESS_KEY", ADMIN_KEY)
            .env("DATABASE_URL", self.database.url())
            .current_dir(&self.folder)
            .args(arguments);
        command
    }
}

impl std::ops::Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

//! The admin key: the one in the settings, or else one that is kept in the data directory.

use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::config::{Config, MIN_ADMIN_KEY_LENGTH};
use super::unfinished::{READABLE_BY_OWNER, UnfinishedFile};
use crate::service::new_secret;

const KEY_FILE: &str = "admin.key";

pub struct AdminKey {
    pub secret: String,
    /// Tells its owner where to find it.
    pub whereabouts: String,
}

/// For the service, which makes the key at its first start.
pub fn read_or_make(config: &Config) -> Result<AdminKey> {
    if let Some(secret) = &config.admin_key {
        return Ok(AdminKey {
            secret: secret.clone(),
            whereabouts: "the one that you set".into(),
        });
    }
    let data_dir = std::path::absolute(config.data_dir()?)?;
    let file = data_dir.join(KEY_FILE);
    let cannot_keep = || {
        format!(
            "cannot keep the admin key in {}; set LIKENESS_ADMIN_KEY",
            file.display()
        )
    };
    if !file.exists() {
        make_key_file(&data_dir).with_context(cannot_keep)?;
    }
    let text = fs::read_to_string(&file).with_context(cannot_keep)?;
    let secret = text.trim();
    ensure!(
        secret.len() >= MIN_ADMIN_KEY_LENGTH,
        "the key in {} is too short; delete the file to get a new one",
        file.display()
    );
    Ok(AdminKey {
        secret: secret.to_owned(),
        whereabouts: format!("in {}", file.display()),
    })
}

fn make_key_file(data_dir: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(data_dir)?;
    let mut file = UnfinishedFile::new_in(data_dir, READABLE_BY_OWNER)?;
    writeln!(file, "{}", new_secret())?;
    file.finish(&data_dir.join(KEY_FILE))
}

/// For a command that calls the service on this machine.
pub fn read(config: &Config) -> Result<String> {
    if let Some(secret) = &config.admin_key {
        return Ok(secret.clone());
    }
    let file = config.data_dir()?.join(KEY_FILE);
    fs::read_to_string(&file).with_context(|| {
        format!(
            "cannot read {}; pass --key or set LIKENESS_KEY",
            file.display()
        )
    })
}

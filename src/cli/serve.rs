//! `likeness serve`: wiring and shutdown.

use std::fs;
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;

use anyhow::{Context, Result, ensure};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use super::settings::Settings;
use crate::http;
use crate::postgres::PrivatePostgres;
use crate::service::{Options, Service, new_secret};
use crate::store::{Address, Store};

pub const KEY_FILE: &str = "admin.key";

pub async fn run(settings: Settings) -> Result<()> {
    let (mut interrupt, mut terminate) = (
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    );
    let (kernel, workers, models) = (
        settings.kernel()?,
        settings.workers()?,
        super::models::load(&settings)?,
    );
    let engine = match models.neural {
        Some(_) => "neural, for new collections",
        None => {
            "gabor, for frontal photos; `likeness models pull` adds the more accurate neural engine"
        }
    };
    let (address, _private) = match &settings.database_url {
        Some(url) => (Address::parse(url)?, None),
        None => {
            let data_dir = settings.data_dir()?;
            let taken = || {
                format!(
                    "another Likeness is using the data directory {}; stop it, or pass another --data-dir",
                    data_dir.display()
                )
            };
            let private = PrivatePostgres::start(&data_dir)
                .await?
                .with_context(taken)?;
            (private.address(), Some(private))
        }
    };
    let listener = TcpListener::bind(settings.listen).await;
    let listener = listener.with_context(|| {
        format!(
            "cannot listen on {}; pass another --listen",
            settings.listen
        )
    })?;
    let (admin_key, key_place) = admin_key(&settings)?;
    let store = Store::open(address, settings.database_connections).await?;
    let service = Service::start(
        store,
        models,
        Options {
            workers,
            queue: settings.queue as usize,
            kernel,
            admin_key,
        },
    )
    .await?;
    let maintenance = tokio::spawn(service.clone().maintain());

    #[cfg(target_env = "gnu")]
    tokio::spawn(return_free_memory());

    let url = format!("http://{}", listener.local_addr()?);
    println!(
        "Console         {url}\nAPI docs        {url}/docs\nAdmin key       {key_place}\nEngine          {engine}"
    );
    tracing::info!(kernel = kernel.name, workers, "serving");
    let stop = async {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    };
    http::serve(
        listener,
        http::router(service.clone(), &settings.cors_origins)?,
        stop,
    )
    .await;
    maintenance.abort();
    service.stop().await;
    Ok(())
}

/// glibc would keep for good what an import or a burst of large photos once took.
#[cfg(target_env = "gnu")]
async fn return_free_memory() {
    loop {
        tokio::time::sleep(std::time::Duration::from_secs(10)).await;
        // SAFETY: it takes no pointer, and locks each heap that it trims.
        tokio::task::spawn_blocking(|| unsafe { nix::libc::malloc_trim(0) });
    }
}

/// The key, and where its owner finds it.
fn admin_key(settings: &Settings) -> Result<(String, String)> {
    if let Some(key) = &settings.admin_key {
        return Ok((key.clone(), "the one that you set".into()));
    }
    let folder = std::path::absolute(settings.data_dir()?)?;
    let file = folder.join(KEY_FILE);
    let read_or_make = || {
        if !file.exists() {
            fs::DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&folder)?;
            // Only its owner can read a temporary file, and it appears whole or not at all.
            let mut new = tempfile::NamedTempFile::new_in(&folder)?;
            writeln!(new, "{}", new_secret())?;
            new.as_file().sync_all()?;
            new.persist(&file)?;
        }
        fs::read_to_string(&file)
    };
    let key = read_or_make().with_context(|| {
        format!(
            "cannot keep the admin key in {}; set LIKENESS_ADMIN_KEY",
            file.display()
        )
    })?;
    ensure!(
        key.trim().len() >= 16,
        "the key in {} is too short; delete the file to get a new one",
        file.display()
    );
    Ok((key.trim().to_owned(), format!("in {}", file.display())))
}

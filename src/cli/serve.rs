//! `likeness serve`: wiring and shutdown.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};

use super::config::Config;
use super::{admin_key, models};
use crate::http::{self, Router};
use crate::model::{EngineKind, Registry};
use crate::postgres::PrivatePostgres;
use crate::service::{GABOR_NOTICE, Service, ServiceOptions};
use crate::store::{Address, Store};

/// How long a stop waits for work that cannot be interrupted, such as a download.
const LONGEST_WAIT_FOR_THREADS: Duration = Duration::from_secs(2);

/// A service that is ready to take connections.
struct Started {
    service: Arc<Service>,
    router: Router,
    listener: TcpListener,
    _postgres: Option<PrivatePostgres>,
}

pub fn run(config: Config) -> Result<()> {
    // Each job has one worker. Libraries would otherwise spread it over the others' cores.
    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build_global()?;
    let runtime = Runtime::new()?;
    let outcome = runtime.block_on(start_and_serve(config));
    runtime.shutdown_timeout(LONGEST_WAIT_FOR_THREADS);
    outcome
}

async fn start_and_serve(config: Config) -> Result<()> {
    let mut stop = pin!(stop_signal()?);
    // In a task of its own, since parts of it block.
    let starting = tokio::spawn(async move { start(&config).await });
    let started = tokio::select! {
        started = starting => started??,
        _ = &mut stop => return Ok(()),
    };
    let maintenance = tokio::spawn({
        let service = started.service.clone();
        async move { service.maintenance.run().await }
    });

    #[cfg(target_env = "gnu")]
    tokio::spawn(return_free_memory());

    http::serve(started.listener, started.router, stop).await;
    maintenance.abort();
    started.service.maintenance.stop().await;
    Ok(())
}

async fn start(config: &Config) -> Result<Started> {
    let kernel = config.kernel()?;
    let workers = config.workers()?;
    models::pull_if_missing(config);
    let models = models::load(config)?;
    let engine = describe_engine(&models);
    let (address, postgres) = match &config.database_url {
        Some(url) => (Address::parse(url)?, None),
        None => {
            let postgres = start_private_postgres(config).await?;
            (postgres.address(), Some(postgres))
        }
    };
    let listener = listen(config.listen).await?;
    let admin_key = admin_key::read_or_make(config)?;
    tracing::info!("connecting to the database");
    let store = Store::open(address, config.database_connections).await?;
    let options = ServiceOptions {
        workers,
        queue: config.queue as usize,
        kernel,
        admin_key: admin_key.secret,
    };
    let service = Arc::new(Service::start(store, models, options).await?);
    let router = http::router(service.clone(), &config.cors_origins)?;
    print_banner(listener.local_addr()?, &admin_key.whereabouts, &engine);
    tracing::info!(kernel = kernel.name, workers, "serving");
    Ok(Started {
        service,
        router,
        listener,
        _postgres: postgres,
    })
}

/// Ends at Ctrl-C or SIGTERM, also at one that comes before it is first awaited.
fn stop_signal() -> Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

async fn start_private_postgres(config: &Config) -> Result<PrivatePostgres> {
    let data_dir = config.data_dir()?;
    PrivatePostgres::start(&data_dir, config.postgres_mirror.as_deref())
        .await?
        .with_context(|| {
            format!(
                "another Likeness is using the data directory {}; \
             stop it, or pass another --data-dir",
                data_dir.display()
            )
        })
}

async fn listen(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; pass another --listen"))
}

fn describe_engine(models: &Registry) -> String {
    match models.best_engine() {
        EngineKind::Gabor => format!("gabor. {GABOR_NOTICE}"),
        best => format!("{best}, for new collections"),
    }
}

fn print_banner(address: SocketAddr, admin_key_whereabouts: &str, engine: &str) {
    println!(
        "Console         http://{address}\n\
         API docs        http://{address}/docs\n\
         Admin key       {admin_key_whereabouts}\n\
         Engine          {engine}"
    );
}

/// glibc would keep for good what an import or a burst of large photos once took.
#[cfg(target_env = "gnu")]
async fn return_free_memory() {
    const TRIM_INTERVAL: Duration = Duration::from_secs(10);
    loop {
        tokio::time::sleep(TRIM_INTERVAL).await;
        // SAFETY: it takes no pointer, and locks each heap that it trims.
        tokio::task::spawn_blocking(|| unsafe { nix::libc::malloc_trim(0) });
    }
}

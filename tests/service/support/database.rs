//! One PostgreSQL for all tests, started the way the service starts its own. With
//! `LIKENESS_TEST_CITUS_URL`, most tests get a schema on that Citus coordinator instead.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};

use likeness::dfm::features::Features;
use likeness::dfm::statistics::{COUNTED_FACES, Statistics};
use likeness::postgres::PrivatePostgres;
use likeness::store::{Address, Store};
use sqlx::{AssertSqlSafe, Connection, PgConnection, Postgres};
use tokio::runtime::Runtime;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// A static is never dropped: the server ends with this process, and the next run removes its
/// folder.
static SERVER: LazyLock<(PathBuf, PrivatePostgres)> = LazyLock::new(|| {
    let home = std::env::temp_dir().join(format!("likeness-tests-{}", nix::unistd::geteuid()));
    for earlier in std::fs::read_dir(&home).into_iter().flatten().flatten() {
        let process =
            nix::unistd::Pid::from_raw(earlier.file_name().to_string_lossy().parse().unwrap());
        if nix::sys::signal::kill(process, None).is_err() {
            std::fs::remove_dir_all(earlier.path()).ok();
        }
    }
    let data_dir = home.join(std::process::id().to_string());
    let server = RUNTIME
        .block_on(PrivatePostgres::start(&data_dir, None))
        .unwrap()
        .unwrap();
    (data_dir.join("postgres"), server)
});

#[derive(Clone)]
pub struct Database {
    pub socket_folder: PathBuf,
    pub name: String,
    url: String,
}

impl Database {
    pub fn new() -> Self {
        match std::env::var("LIKENESS_TEST_CITUS_URL") {
            Ok(coordinator) => Self::distributed(&coordinator),
            Err(_) => Self::plain(),
        }
    }

    /// Empty, and never on Citus: for tests that tamper with the server or the tables.
    pub fn plain() -> Self {
        Self::at(SERVER.0.clone()).create("template0")
    }

    fn distributed(coordinator: &str) -> Self {
        // Citus changes its metadata for one transaction at a time.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock();
        let name = format!("test_{}", uuid::Uuid::new_v4().simple());
        let separator = if coordinator.contains('?') { '&' } else { '?' };
        let database = Self {
            socket_folder: PathBuf::new(),
            url: format!("{coordinator}{separator}options[search_path]={name},public"),
            name,
        };
        database.execute(&format!("CREATE SCHEMA {}", database.name));
        RUNTIME.block_on(async {
            let address = Address::parse(&database.url).unwrap();
            Store::open(address, 1).await.unwrap().close().await;
        });
        database.execute(include_str!("../../../config/citus.sql"));
        database
    }

    /// The first database of the server in this folder.
    pub fn at(socket_folder: PathBuf) -> Self {
        Self::named("postgres".into(), socket_folder)
    }

    fn named(name: String, socket_folder: PathBuf) -> Self {
        let host = socket_folder.display();
        Self {
            url: format!("postgres://likeness@localhost:5432/{name}?host={host}"),
            socket_folder,
            name,
        }
    }

    /// On a server of its own.
    pub fn private(data_dir: &std::path::Path) -> (PrivatePostgres, Self) {
        (
            RUNTIME
                .block_on(PrivatePostgres::start(data_dir, None))
                .unwrap()
                .unwrap(),
            Self::at(data_dir.join("postgres")),
        )
    }

    /// Also ends every connection to it.
    pub fn set_reachable(&self, is_reachable: bool) {
        let server = Self::at(self.socket_folder.clone());
        let name = &self.name;
        server.execute(&format!(
            "ALTER DATABASE {name} ALLOW_CONNECTIONS {is_reachable}"
        ));
        server.execute(&format!(
            "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
             WHERE datname = '{name}' AND NOT {is_reachable}"
        ));
    }

    pub fn replace_with(&self, backup: &Self) {
        self.set_reachable(false);
        backup.set_reachable(false);
        Self::at(self.socket_folder.clone()).execute(&format!(
            "ALTER DATABASE {0} RENAME TO {0}_lost; ALTER DATABASE {1} RENAME TO {0}",
            self.name, backup.name
        ));
        self.set_reachable(true);
    }

    pub fn create(&self, template: &str) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("test_{}", COUNT.fetch_add(1, Ordering::Relaxed));
        Self::at(self.socket_folder.clone())
            .execute(&format!("CREATE DATABASE {name} TEMPLATE {template}"));
        Self::named(name, self.socket_folder.clone())
    }

    pub fn url(&self) -> String {
        self.url.clone()
    }

    pub fn execute(&self, sql: &str) {
        RUNTIME.block_on(async {
            let mut connection = PgConnection::connect(&self.url()).await.unwrap();
            sqlx::raw_sql(AssertSqlSafe(sql))
                .execute(&mut connection)
                .await
                .unwrap();
        });
    }

    pub fn column<T: for<'r> sqlx::Decode<'r, Postgres> + sqlx::Type<Postgres> + Send + Unpin>(
        &self,
        sql: &str,
    ) -> Vec<T> {
        RUNTIME.block_on(async {
            let mut connection = PgConnection::connect(&self.url()).await.unwrap();
            sqlx::query_scalar(AssertSqlSafe(sql))
                .fetch_all(&mut connection)
                .await
                .unwrap()
        })
    }

    /// Every row of every table, as text.
    pub fn dump(&self) -> String {
        let tables: Vec<String> = self
            .column("SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()");
        tables
            .iter()
            .flat_map(|table| {
                self.column::<String>(&format!("SELECT '{table}: ' || t::text FROM {table} t"))
            })
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Checks the collection's counts and running statistics against a recomputation.
    #[track_caller]
    pub fn assert_consistent(&self, collection: &str) {
        let own = format!("collection = (SELECT id FROM collections WHERE name = '{collection}')");
        let counted: Vec<Features> = self.column(&format!(
            "SELECT features FROM (
                 SELECT features, row_number() OVER (PARTITION BY subject ORDER BY id DESC)
                     AS place
                 FROM faces WHERE {own} AND features IS NOT NULL
             ) ranked WHERE place <= {COUNTED_FACES}"
        ));
        let sums: Vec<Vec<u8>> = self.column(&format!("SELECT sums FROM statistics WHERE {own}"));
        let running = sums.first().map(|sums| postcard::from_bytes(sums).unwrap());
        let running: Statistics = running.unwrap_or_default();
        assert!(
            running == Statistics::of(&counted),
            "the running statistics have drifted"
        );

        let faults: Vec<String> = self.column(&format!(
            "SELECT 'wrong counts' FROM collections WHERE name = '{collection}' AND (
                 (contents -> 'faces')::bigint <> (SELECT count(*) FROM faces WHERE {own}) OR
                 (contents -> 'subjects_with_faces')::bigint <>
                     (SELECT count(DISTINCT subject) FROM faces WHERE {own}) OR
                 (contents -> 'subjects')::bigint <> (SELECT count(*) FROM subjects WHERE {own})
             )
             UNION SELECT 'a face of no subject' FROM faces
             WHERE {own} AND subject NOT IN (SELECT id FROM subjects WHERE {own})"
        ));
        assert_eq!(faults, [""; 0]);
    }
}

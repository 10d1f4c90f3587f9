//! The service as a process, and a client for it.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tempfile::TempDir;
use ureq::http::{HeaderMap, Request};

use super::{Database, Value, eventually};

pub const DEFAULT: &str = "/v1/collections/default";
pub const ADMIN_KEY: &str = "the-admin-key-of-the-tests";

/// The binary, untouched by the settings of whoever runs the tests.
pub fn likeness(data_dir: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_likeness"));
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("LIKENESS_LOG", "error")
        .env("LIKENESS_DATA_DIR", data_dir);
    command
}

/// Killed when dropped, as by `kill -9`.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// Starts `likeness serve` on a free port, and waits until it is ready.
pub fn serve(command: &mut Command) -> (Process, Client) {
    let mut process = Process(
        command
            .args(["--listen", "127.0.0.1:0"])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let first_line = BufReader::new(process.0.stdout.as_mut().unwrap())
        .lines()
        .next()
        .expect("the service starts")
        .unwrap();
    let agent = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .proxy(None)
        .build()
        .into();
    let client = Client {
        agent,
        url: first_line.split_whitespace().last().unwrap().into(),
        key: ADMIN_KEY.into(),
        collection: DEFAULT.into(),
    };
    eventually("the service is ready", || {
        client.get("/readyz").status == 200
    });
    (process, client)
}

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
        Self::on(
            &Database::new(),
            &[("LIKENESS_MODELS", &super::wheels::models_folder())],
        )
    }

    pub fn on(database: &Database, variables: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let settings = [
            ("DATABASE_URL", &*database.url()),
            ("LIKENESS_ADMIN_KEY", ADMIN_KEY),
            ("LIKENESS_DATABASE_CONNECTIONS", "4"),
        ];
        let (process, client) = serve(
            likeness(folder.path())
                .envs(settings)
                .envs(variables.iter().copied()),
        );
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
        command.envs([
            ("LIKENESS_URL", &*self.url),
            ("LIKENESS_KEY", ADMIN_KEY),
            ("DATABASE_URL", &self.database.url()),
        ]);
        command.current_dir(&self.folder).args(arguments);
        command
    }
}

impl std::ops::Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

/// Paths that do not start with a slash are under `collection`.
#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    pub url: String,
    pub key: String,
    collection: String,
}

/// A request body.
pub struct Payload(Vec<u8>);

impl From<Vec<u8>> for Payload {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }
}

impl From<&str> for Payload {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<Value> for Payload {
    fn from(json: Value) -> Self {
        Self(json.to_string().into())
    }
}

pub fn subject(name: &str) -> String {
    format!("subjects/{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

impl Client {
    pub fn with_key(&self, key: &str) -> Self {
        Self {
            key: key.into(),
            ..self.clone()
        }
    }

    pub fn within(&self, collection: &str) -> Self {
        Self {
            collection: format!("/v1/collections/{collection}"),
            ..self.clone()
        }
    }

    /// Makes a collection, and returns a client for it.
    #[track_caller]
    pub fn make(&self, collection: &str, settings: Value) -> Self {
        self.within(collection).call("PUT", "", settings).json(201);
        self.within(collection)
    }

    pub fn try_call(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl Into<Payload>,
    ) -> Result<Reply, ureq::Error> {
        let path = if path.starts_with('/') {
            path.into()
        } else {
            format!("{}/{path}", self.collection)
                .trim_end_matches('/')
                .to_owned()
        };
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("Authorization", format!("Bearer {}", self.key));
        let request = headers.iter().fold(request, |request, &(name, value)| {
            request.header(name, value)
        });
        let (head, mut body) = self
            .agent
            .run(request.body(body.into().0).unwrap())?
            .into_parts();
        Ok(Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            bytes: body.with_config().limit(u64::MAX).read_to_vec()?,
        })
    }

    #[track_caller]
    pub fn call(&self, method: &str, path: &str, body: impl Into<Payload>) -> Reply {
        self.try_call(method, path, &[], body).unwrap()
    }

    pub fn get(&self, path: &str) -> Reply {
        self.call("GET", path, "")
    }

    pub fn post(&self, path: &str, body: impl Into<Payload>) -> Reply {
        self.call("POST", path, body)
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.call("DELETE", path, "")
    }

    pub fn post_form(
        &self,
        path: &str,
        headers: &[(&str, &str)],
        parts: &[(&str, &[u8])],
    ) -> Reply {
        let part = |&(name, bytes): &(&str, &[u8])| {
            [
                format!("--cut\r\nContent-Disposition: form-data; name=\"{name}\"; filename=\"x.jpg\"\r\n\r\n")
                    .as_bytes(),
                bytes,
                b"\r\n",
            ]
            .concat()
        };
        let body: Vec<u8> = parts.iter().flat_map(part).chain(*b"--cut--\r\n").collect();
        self.try_call(
            "POST",
            path,
            &[
                headers,
                &[("Content-Type", "multipart/form-data; boundary=cut")],
            ]
            .concat(),
            body,
        )
        .unwrap()
    }

    #[track_caller]
    pub fn enroll(&self, name: &str, face: impl Into<Payload>) -> Value {
        self.post(&format!("{}/faces", subject(name)), face)
            .json(201)
    }

    #[track_caller]
    pub fn verify(&self, name: &str, face: impl Into<Payload>) -> Value {
        self.post(&format!("{}/verify", subject(name)), face)
            .json(200)
    }

    /// The first face.
    #[track_caller]
    pub fn identify(&self, face: impl Into<Payload>) -> Value {
        self.post("identify", face).json(200)["faces"][0].take()
    }

    /// The first face.
    #[track_caller]
    pub fn encode(&self, face: impl Into<Payload>) -> Value {
        self.post("encode", face).json(200)["faces"][0].take()
    }

    #[track_caller]
    pub fn collection(&self) -> Value {
        self.get("").json(200)
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
}

impl Reply {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }

    /// Checks the status. An empty body is null.
    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        if self.bytes.is_empty() {
            Value::Null
        } else {
            serde_json::from_slice(&self.bytes).unwrap()
        }
    }

    /// Checks that this is a problem document whose detail names `cause`.
    #[track_caller]
    pub fn problem(&self, status: u16, code: &str, cause: &str) -> Value {
        let problem = self.json(status);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        assert_eq!(problem["code"], code, "{problem}");
        assert!(
            problem["detail"].as_str().unwrap().contains(cause),
            "{problem}"
        );
        problem
    }
}

//! A client for the service's API.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use ureq::http::Request;

use super::reply::Reply;

const DEFAULT: &str = "/v1/collections/default";
pub const ADMIN_KEY: &str = "the-admin-key-of-the-tests";

/// Paths that do not start with a slash are under `collection`.
#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    pub url: String,
    pub key: String,
    pub(super) collection: String,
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

/// The path of a subject, within its collection.
pub fn subject(name: &str) -> String {
    format!("subjects/{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

impl Client {
    /// Holds the admin key, and works in the default collection.
    pub(super) fn new(url: &str) -> Self {
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .build();
        Self {
            agent: config.into(),
            url: url.into(),
            key: ADMIN_KEY.into(),
            collection: DEFAULT.into(),
        }
    }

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
        let client = self.within(collection);
        client.call("PUT", "", settings).json(201);
        client
    }

    fn url_of(&self, path: &str) -> String {
        if path.starts_with('/') {
            return format!("{}{path}", self.url);
        }
        let path = format!("{}/{path}", self.collection);
        format!("{}{}", self.url, path.trim_end_matches('/'))
    }

    pub fn try_call(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl Into<Payload>,
    ) -> Result<Reply, ureq::Error> {
        let mut request = Request::builder()
            .method(method)
            .uri(self.url_of(path))
            .header("Authorization", format!("Bearer {}", self.key));
        for &(name, value) in headers {
            request = request.header(name, value);
        }
        let request = request.body(body.into().0).unwrap();
        let (head, mut body) = self.agent.run(request)?.into_parts();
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
        let mut body = Vec::new();
        for (name, bytes) in parts {
            let disposition = format!("form-data; name=\"{name}\"; filename=\"x.jpg\"");
            body.extend(format!("--cut\r\nContent-Disposition: {disposition}\r\n\r\n").bytes());
            body.extend_from_slice(bytes);
            body.extend(b"\r\n");
        }
        body.extend(b"--cut--\r\n");

        let mut headers = headers.to_vec();
        headers.push(("Content-Type", "multipart/form-data; boundary=cut"));
        self.try_call("POST", path, &headers, body).unwrap()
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

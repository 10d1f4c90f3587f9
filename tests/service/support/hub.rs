//! A stand-in for the model hub, a mirror, or a proxy to one.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver, Sender};

use super::wheels::MODELS;

/// By the end of their URL.
pub type Files = Vec<(String, Vec<u8>)>;

/// Each lacks its first byte.
pub fn damaged_models() -> Files {
    let damaged = |(name, bytes): &(String, Vec<u8>)| (name.clone(), bytes[1..].to_vec());
    MODELS.iter().map(damaged).collect()
}

pub struct Hub {
    pub url: String,
    requests: Receiver<String>,
}

impl Hub {
    pub fn serving(files: Files) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (log, requests) = mpsc::channel();
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                answer(stream.unwrap(), &files, &log);
            }
        });
        Self { url, requests }
    }

    /// The heads of the requests that have arrived since the last call.
    pub fn take_requests(&self) -> Vec<String> {
        self.requests.try_iter().collect()
    }
}

/// Answers the requests of one connection, until it is closed.
fn answer(mut stream: TcpStream, files: &Files, log: &Sender<String>) {
    let reader = BufReader::new(stream.try_clone().unwrap());
    let mut lines = reader.lines().map_while(Result::ok);
    loop {
        let head: Vec<String> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
        let Some(request) = head.first() else {
            return;
        };
        log.send(head.join("\n")).ok();

        let (_, body) = files
            .iter()
            .find(|(name, _)| request.contains(&format!("{name} HTTP")))
            .expect("one of the files is asked for");
        let reply_head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len());
        stream
            .write_all(&[reply_head.as_bytes(), body].concat())
            .unwrap();
    }
}

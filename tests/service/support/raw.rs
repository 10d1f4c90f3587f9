//! Requests that are sent and read piece by piece.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use super::client::Client;

pub fn connect(client: &Client) -> TcpStream {
    let stream = TcpStream::connect(client.url.trim_start_matches("http://")).unwrap();
    stream
        .set_read_timeout(Some(Duration::from_secs(90)))
        .unwrap();
    stream
}

/// Sends a request whose body may be shorter than it declares, and reads no answer.
pub fn start_call(
    client: &Client,
    method: &str,
    path: &str,
    declared_length: usize,
    body: &[u8],
) -> TcpStream {
    let mut stream = connect(client);
    write!(
        stream,
        "{method} {}/{path} HTTP/1.1\r\n\
         Host: x\r\n\
         Connection: close\r\n\
         Authorization: Bearer {}\r\n\
         Content-Length: {declared_length}\r\n\r\n",
        client.collection, client.key
    )
    .unwrap();
    stream.write_all(body).unwrap();
    stream
}

#[track_caller]
pub fn read_until_the_service_hangs_up(mut stream: TcpStream) -> String {
    let mut answer = String::new();
    stream
        .read_to_string(&mut answer)
        .expect("the service hangs up");
    answer
}

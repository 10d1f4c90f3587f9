//! A way to the database on which connections can go silent, as behind a firewall that forgets
//! them.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::{io, thread};

use super::database::Database;

type Trigger = Arc<Mutex<Option<&'static str>>>;

pub struct Relay {
    /// The database's URL through the relay.
    pub url: String,
    trigger: Trigger,
}

impl Relay {
    pub fn to(database: &Database) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let socket = database.socket_folder.join(".s.PGSQL.5432");
        let relay = Self {
            url: format!("postgres://likeness@{address}/{}", database.name),
            trigger: Trigger::default(),
        };
        let trigger = relay.trigger.clone();
        thread::spawn(move || {
            for client in listener.incoming() {
                let server = UnixStream::connect(&socket).unwrap();
                let trigger = trigger.clone();
                thread::spawn(move || pass_on(client.unwrap(), server, &trigger));
            }
        });
        relay
    }

    /// The next connection on which this text is sent passes on nothing more, and is never closed.
    pub fn go_silent_at(&self, text: &'static str) {
        *self.trigger.lock().unwrap() = Some(text);
    }

    pub fn has_gone_silent(&self) -> bool {
        self.trigger.lock().unwrap().is_none()
    }
}

fn pass_on(mut client: TcpStream, mut server: UnixStream, trigger: &Trigger) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut from_server = server.try_clone()?;
    let mut to_client = client.try_clone()?;
    thread::spawn(move || io::copy(&mut from_server, &mut to_client));
    let mut buffer = [0; 8192];
    loop {
        let length = client.read(&mut buffer)?;
        let sent = String::from_utf8_lossy(&buffer[..length]);
        if length == 0 {
            return server.shutdown(Shutdown::Both);
        }
        if trigger
            .lock()
            .unwrap()
            .take_if(|text| sent.contains(*text))
            .is_some()
        {
            // The other thread's handles keep both sides open.
            return Ok(());
        }
        server.write_all(&buffer[..length])?;
    }
}

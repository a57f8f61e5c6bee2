use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

/// A loopback relay whose connections can go silent without closing, as behind a lost NAT entry.
pub struct Proxy {
    port: u16,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    opened: AtomicUsize,
    /// Connections numbered below this deliver no replies.
    silent_below: AtomicUsize,
    /// The next command with this in it silences its connection.
    trigger: Mutex<Option<&'static str>>,
    /// While set, each command gets this reply and goes no further.
    error: Mutex<Option<&'static str>>,
    closed: AtomicBool,
}

impl Proxy {
    pub fn to(target: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            port: listener.local_addr().unwrap().port(),
            state: Arc::default(),
        };
        let state = proxy.state.clone();
        thread::spawn(move || {
            for client in listener
                .incoming()
                .flatten()
                .take_while(|_| !state.closed.load(SeqCst))
            {
                let number = state.opened.fetch_add(1, SeqCst);
                let Ok(server) = TcpStream::connect(("127.0.0.1", target)) else {
                    continue;
                };
                let answers = client.try_clone().unwrap();
                let [state, asked] = [state.clone(), state.clone()];
                relay(
                    client.try_clone().unwrap(),
                    server.try_clone().unwrap(),
                    move |command| {
                        let is_in =
                            |text: &mut &str| String::from_utf8_lossy(command).contains(*text);
                        if asked.trigger.lock().unwrap().take_if(is_in).is_some() {
                            asked.silent_below.store(number + 1, SeqCst);
                        }
                        let error = *asked.error.lock().unwrap();
                        error.is_some_and(|error| answer_each(command, error, &answers))
                    },
                );
                relay(server, client, move |_| {
                    number < state.silent_below.load(SeqCst)
                });
            }
        });
        proxy
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// Commands on the open connections still arrive, but their replies are lost.
    pub fn lose_replies(&self) {
        self.state.silent_below.store(self.connections(), SeqCst);
    }

    /// The same, from the next command that contains the text.
    pub fn lose_replies_once_asked(&self, text: &'static str) {
        *self.state.trigger.lock().unwrap() = Some(text);
    }

    /// Answers in place of the server, as a proxy does that has lost it, or stops doing so.
    pub fn answer_with(&self, error: Option<&'static str>) {
        *self.state.error.lock().unwrap() = error;
    }

    /// How many connections have been opened so far.
    pub fn connections(&self) -> usize {
        self.state.opened.load(SeqCst)
    }
}

/// Commands are taken to arrive whole, and none here has a line that starts with `*` inside it.
fn answer_each(commands: &[u8], error: &str, mut client: &TcpStream) -> bool {
    let count = commands
        .split(|&byte| byte == b'\n')
        .filter(|line| line.starts_with(b"*"))
        .count();
    let _ = client.write_all(format!("-{error}\r\n").repeat(count).as_bytes());
    true
}

fn relay(mut from: TcpStream, mut to: TcpStream, silent: impl Fn(&[u8]) -> bool + Send + 'static) {
    thread::spawn(move || {
        let mut buffer = [0; 16_384];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            if !silent(&buffer[..count]) && to.write_all(&buffer[..count]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    });
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.state.closed.store(true, SeqCst);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

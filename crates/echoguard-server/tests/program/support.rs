use std::net::TcpStream;
use std::process::{Command, Output};
use std::time::Duration;

use echoguard_testkit::Node;
use serde_json::{Value, json};
use tungstenite::WebSocket;
use tungstenite::client::IntoClientRequest;
use ureq::http::{HeaderMap, Request};

pub fn program() -> Command {
    Command::new(env!("CARGO_BIN_EXE_echoguard"))
}

pub fn serve(flags: &[&str]) -> Node {
    Node::start(program(), flags)
}

/// With a deadline that a busy test machine does not take for an outage.
pub fn serve_on(redis: &str, flags: &[&str]) -> Node {
    serve(&[&["--redis", redis, "--redis-deadline", "2s"], flags].concat())
}

/// The one line that a failed command prints.
#[track_caller]
pub fn error_line(output: Output) -> String {
    let text = String::from_utf8(output.stderr).unwrap();
    assert!(
        !output.status.success() && text.lines().count() == 1,
        "{text}"
    );
    text
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    pub json: Value,
}

/// Sends these headers with every request.
#[derive(Clone)]
pub struct Client {
    pub address: String,
    headers: Vec<(&'static str, String)>,
}

impl Client {
    pub fn of(address: &str) -> Self {
        Self {
            address: address.into(),
            headers: Vec::new(),
        }
    }

    pub fn with(&self, name: &'static str, value: &str) -> Self {
        Self {
            headers: [&self.headers[..], &[(name, value.into())]].concat(),
            ..self.clone()
        }
    }

    /// The same visitor at another node.
    pub fn at(&self, node: &Node) -> Self {
        Self {
            address: node.chat.clone(),
            ..self.clone()
        }
    }

    pub fn request(&self, method: &str, path: &str, body: &[u8]) -> Reply {
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(Some(Duration::from_secs(30)));
        let request = Request::builder()
            .method(method)
            .uri(format!("http://{}{path}", self.address));
        let request = self.headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, value)
        });
        let (head, mut body) = config
            .build()
            .new_agent()
            .run(request.body(body).unwrap())
            .unwrap()
            .into_parts();
        let text = body.read_to_string().unwrap();
        Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            json: serde_json::from_str(&text).unwrap_or_default(),
            text,
        }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.request("GET", path, b"")
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.request("POST", path, body.to_string().as_bytes())
    }

    pub fn check(&self, nick: &str, message: &str) -> Value {
        self.post("/v1/check", json!({"nick": nick, "message": message}))
            .json
    }

    pub fn try_join(&self, nick: &str) -> Reply {
        self.post("/chat/join", json!({"nick": nick}))
    }

    #[track_caller]
    pub fn join(&self, nick: &str) -> Self {
        self.with_cookie_of(&self.try_join(nick))
    }

    #[track_caller]
    pub fn with_cookie_of(&self, reply: &Reply) -> Self {
        assert_eq!(reply.status, 200, "{reply:?}");
        Self::of(&self.address).with(
            "cookie",
            reply.headers["set-cookie"]
                .to_str()
                .unwrap()
                .split(';')
                .next()
                .unwrap(),
        )
    }

    pub fn say(&self, message: &str) -> Reply {
        self.post("/chat/rooms/lobby/messages", json!({"message": message}))
    }

    pub fn history(&self, query: &str) -> Vec<String> {
        texts(&self.get(&format!("/chat/rooms/lobby/messages{query}")).json)
    }

    /// Fails with the status of a refused handshake.
    pub fn watch(&self, query: &str) -> Result<Viewer, u16> {
        let mut request = format!("ws://{}/chat/rooms/lobby/live{query}", self.address)
            .into_client_request()
            .unwrap();
        request.headers_mut().extend(
            self.headers
                .iter()
                .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
                .collect::<HeaderMap>(),
        );
        let stream = TcpStream::connect(&self.address).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(20)))
            .unwrap();
        match tungstenite::client(request, stream) {
            Ok((socket, _)) => Ok(Viewer(socket)),
            Err(tungstenite::HandshakeError::Failure(tungstenite::Error::Http(response))) => {
                Err(response.status().as_u16())
            }
            Err(error) => panic!("{error}"),
        }
    }

    #[track_caller]
    pub fn metric(&self, name: &str) -> f64 {
        let text = self.get("/metrics").text;
        text.lines()
            .find_map(|line| line.strip_prefix(name)?.trim().parse().ok())
            .unwrap_or_else(|| panic!("no {name} in {text}"))
    }
}

pub fn texts(list: &Value) -> Vec<String> {
    list["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| message["message"].as_str().unwrap().into())
        .collect()
}

pub struct Viewer(WebSocket<TcpStream>);

impl Viewer {
    /// `None` once the server has closed.
    pub fn frame(&mut self) -> Option<Value> {
        match self.0.read() {
            Ok(tungstenite::Message::Text(text)) => Some(serde_json::from_str(&text).unwrap()),
            Ok(tungstenite::Message::Pong(_)) => self.frame(),
            Err(tungstenite::Error::Io(error))
                if error.kind() == std::io::ErrorKind::WouldBlock =>
            {
                panic!("no frame comes")
            }
            _ => None,
        }
    }

    pub fn ping(&mut self) {
        let _ = self.0.send(tungstenite::Message::Ping(Vec::new().into()));
    }

    pub fn take(&mut self, count: usize) -> Vec<String> {
        let mut seen = Vec::new();
        while seen.len() < count {
            seen.extend(texts(&self.frame().expect("the connection stays open")));
        }
        seen
    }
}

/// Starts a node on one store with further flags.
pub type Start<'a> = &'a dyn Fn(&[&str]) -> Node;

/// Declares tests that run each named function on the embedded store, on Redis and on a Cluster.
macro_rules! on_every_store {
    ($($test:ident),* $(,)?) => {
        mod embedded {
            $(#[test] fn $test() { super::$test(&crate::support::serve) })*
        }
        mod redis {
            $(#[test] #[ignore = "needs redis-server"] fn $test() {
                let redis = echoguard_testkit::Redis::start();
                super::$test(&|flags| crate::support::serve_on(&redis.url(), flags))
            })*
        }
        #[test]
        #[ignore = "needs redis-server"]
        fn all_on_a_cluster() {
            let cluster = echoguard_testkit::Cluster::start();
            $($test(&|flags| {
                let flags = [&["--key-prefix", stringify!($test)], flags].concat();
                crate::support::serve_on(&cluster.url(), &flags)
            });)*
        }
    };
}
pub(crate) use on_every_store;

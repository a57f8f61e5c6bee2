//! Just enough of an HTTP client to make load cheaply.

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

pub struct Connection(BufReader<TcpStream>);

pub struct Reply {
    pub head: String,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

impl Connection {
    pub async fn open(address: &str) -> Self {
        let stream = TcpStream::connect(address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    /// Panics unless the status is a success.
    pub async fn post(&mut self, path: &str, cookie: &str, body: &serde_json::Value) -> Reply {
        let body = body.to_string();
        let request = format!(
            "POST {path} HTTP/1.1\r\nhost: localhost\r\n\
             cookie: {cookie}\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        self.0.write_all(request.as_bytes()).await.unwrap();
        let mut reply = Reply {
            head: String::new(),
            body: Vec::new(),
        };
        while self.0.read_line(&mut reply.head).await.unwrap() > "\r\n".len() {}
        reply.body.resize(
            reply
                .header("content-length")
                .map_or(0, |length| length.parse().unwrap()),
            0,
        );
        self.0.read_exact(&mut reply.body).await.unwrap();
        assert!(
            reply.head.starts_with("HTTP/1.1 2"),
            "{}{}",
            reply.head,
            String::from_utf8_lossy(&reply.body)
        );
        reply
    }
}

use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use redis::{FromRedisValue, RedisResult};
use tempfile::TempDir;

use crate::{free_port, signal, wait_until};

/// One server, killed when dropped.
pub struct Redis {
    pub port: u16,
    dir: TempDir,
    sentinel: bool,
    process: Option<Child>,
}

impl Redis {
    pub fn start() -> Self {
        Self::with("")
    }

    /// Starts with further lines of configuration.
    pub fn with(config: &str) -> Self {
        Self::launch(
            &format!("save \"\"\nrepl-diskless-sync-delay 0\nunixsocket redis.sock\n{config}"),
            false,
        )
    }

    pub(crate) fn launch(config: &str, sentinel: bool) -> Self {
        // Another test may take the port between our look and the server's bind.
        for _ in 0..5 {
            let mut server = Self {
                port: free_port(),
                dir: TempDir::new().unwrap(),
                sentinel,
                process: None,
            };
            let config = format!(
                "port {}\nbind 127.0.0.1\nlogfile log\n{config}\n",
                server.port
            );
            std::fs::write(server.dir.path().join("conf"), config).unwrap();
            if server.spawn() {
                return server;
            }
            eprintln!(
                "{}",
                std::fs::read_to_string(server.dir.path().join("log")).unwrap_or_default()
            );
        }
        panic!("the server does not start with:\n{config}");
    }

    fn spawn(&mut self) -> bool {
        let binary = std::env::var_os("REDIS_SERVER").map_or("redis-server".into(), PathBuf::from);
        let mut process = Command::new(&binary)
            .arg(self.dir.path().join("conf"))
            .args(self.sentinel.then_some("--sentinel"))
            .current_dir(&self.dir)
            .stdout(Stdio::null())
            .spawn()
            .unwrap_or_else(|error| {
                panic!(
                    "cannot run {}: {error}; scripts/test installs it",
                    binary.display()
                )
            });
        let mut exited = false;
        wait_until("the server listens", || {
            exited = process.try_wait().unwrap().is_some();
            exited || TcpStream::connect(("127.0.0.1", self.port)).is_ok()
        });
        self.process = Some(process);
        !exited
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn connection(&self) -> RedisResult<redis::Connection> {
        let connection =
            redis::Client::open(self.url())?.get_connection_with_timeout(Duration::from_secs(5))?;
        connection.set_read_timeout(Some(Duration::from_secs(10)))?;
        Ok(connection)
    }

    /// Runs a command whose words are separated by spaces.
    pub fn try_run<T: FromRedisValue>(&self, command: &str) -> RedisResult<T> {
        redis::Cmd::new()
            .arg(command.split(' ').collect::<Vec<_>>())
            .query(&mut self.connection()?)
    }

    #[track_caller]
    pub fn ask<T: FromRedisValue>(&self, command: &str) -> T {
        self.try_run(command)
            .unwrap_or_else(|error| panic!("{command}: {error}"))
    }

    #[track_caller]
    pub fn run(&self, command: &str) {
        self.ask::<()>(command);
    }

    /// Whether the reply to a command, such as `INFO`, has this text.
    pub fn says(&self, command: &str, text: &str) -> bool {
        self.try_run::<String>(command)
            .is_ok_and(|reply| reply.contains(text))
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }

    /// Starts again on the same port, without its data.
    pub fn restart(&mut self) {
        self.kill();
        assert!(self.spawn(), "the server does not start again");
    }

    pub fn freeze(&self) {
        signal(self.process.as_ref().unwrap(), "STOP");
    }

    pub fn thaw(&self) {
        signal(self.process.as_ref().unwrap(), "CONT");
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        self.kill();
    }
}

pub(crate) fn host_list(servers: &[Redis]) -> String {
    servers
        .iter()
        .map(|server| format!("127.0.0.1:{}", server.port))
        .collect::<Vec<_>>()
        .join(",")
}

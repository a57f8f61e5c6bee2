use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::{Redis, free_port, wait_until};

/// twemproxy, which Debian calls `nutcracker`, sharding by hash tag. It is killed when dropped.
pub struct Twemproxy {
    pub port: u16,
    process: Child,
    _dir: TempDir,
}

impl Twemproxy {
    pub fn before(shards: &[Redis]) -> Self {
        let (port, dir) = (free_port(), TempDir::new().unwrap());
        let mut config = format!("pool:\n  listen: 127.0.0.1:{port}\n  redis: true\n");
        config += "  hash: murmur\n  hash_tag: \"{}\"\n  servers:\n";
        for shard in shards {
            config += &format!("    - 127.0.0.1:{}:1\n", shard.port);
        }
        let path = dir.path().join("config.yml");
        std::fs::write(&path, config).unwrap();
        let process = Command::new("nutcracker")
            .args([
                "--stats-addr",
                "127.0.0.1",
                "--stats-port",
                &free_port().to_string(),
            ])
            .arg("--conf-file")
            .arg(path)
            .stderr(Stdio::null())
            .spawn()
            .expect("nutcracker runs; scripts/test installs it");
        wait_until("the proxy listens", || {
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        Self {
            port,
            process,
            _dir: dir,
        }
    }
}

impl Drop for Twemproxy {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

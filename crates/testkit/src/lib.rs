//! Real Redis servers and topologies on loopback, ways to break them, and floods to send.
//!
//! `REDIS_SERVER` names the server's binary; by default it is `redis-server` on the path.

mod cluster;
mod disguise;
mod node;
mod proxy;
mod sentinel;
mod server;
mod tls;
mod twemproxy;

use std::net::TcpListener;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

pub use cluster::Cluster;
pub use disguise::Disguise;
pub use node::Node;
pub use proxy::Proxy;
pub use sentinel::Sentinels;
pub use server::Redis;
pub use tls::Certificates;
pub use twemproxy::Twemproxy;

/// A free loopback port, with the Cluster bus port 10,000 above it free too. Both lie below the
/// range that the system hands to outgoing connections.
pub fn free_port() -> u16 {
    let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
    std::iter::repeat_with(|| fastrand::u16(12_000..22_000))
        .find(|&port| is_free(port) && is_free(port + 10_000))
        .unwrap()
}

/// Polls until the condition holds, and fails the test if it never does.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(
            start.elapsed() < Duration::from_secs(40),
            "gave up waiting until {what}"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Sends a signal, such as `STOP`, to a process that the test started.
pub fn signal(child: &Child, name: &str) {
    let kill = format!("kill -{name} {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
}

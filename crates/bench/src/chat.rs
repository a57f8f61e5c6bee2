//! One crowded room beside a Socket.IO broadcast server.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use echoguard_testkit::{Node, free_port};
use futures_util::{SinkExt, StreamExt};
use memchr::memmem::Finder;
use serde_json::json;
use tokio::task::{LocalSet, spawn_local};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use crate::client::Connection;
use crate::process::{Server, built, memory, on_core, one_thread, peer_script};
use crate::table::{Table, Target};
use crate::traffic::Corpus;

const VIEWERS: usize = 5000;
const POSTERS: usize = 200;
const STEP: Duration = Duration::from_secs(3);
const P99_LIMIT_MS: usize = 250;
/// Each text opens with this and the time at which it was due to be posted.
const MARK: &str = "@due";

struct Room {
    address: String,
    is_socket_io: bool,
    epoch: Instant,
    /// Deliveries by their delay in milliseconds; the last place has all that were too late.
    delays: RefCell<[usize; P99_LIMIT_MS + 1]>,
}

impl Room {
    fn new(address: &str, is_socket_io: bool) -> Rc<Self> {
        Rc::new(Self {
            address: address.into(),
            is_socket_io,
            epoch: Instant::now(),
            delays: RefCell::new([0; _]),
        })
    }

    async fn add_viewer(self: Rc<Self>) {
        let path = if self.is_socket_io {
            "socket.io/?EIO=4&transport=websocket"
        } else {
            "chat/rooms/lobby/live"
        };
        let config = WebSocketConfig::default().read_buffer_size(8192);
        let (mut socket, _) = tokio_tungstenite::connect_async_with_config(
            format!("ws://{}/{path}", self.address),
            Some(config),
            true,
        )
        .await
        .unwrap();
        if self.is_socket_io {
            socket.send("40".into()).await.unwrap();
        }
        spawn_local(async move {
            let mark = Finder::new(MARK);
            while let Some(Ok(frame)) = socket.next().await {
                let frame = frame.into_data();
                if frame == "2" {
                    let _ = socket.send("3".into()).await;
                }
                let (now, mut delays) = (
                    self.epoch.elapsed().as_millis() as usize,
                    self.delays.borrow_mut(),
                );
                for at in mark.find_iter(&frame) {
                    let due = frame[at + MARK.len()..][..7]
                        .iter()
                        .fold(0, |due, digit| due * 10 + usize::from(digit - b'0'));
                    delays[now.saturating_sub(due).min(P99_LIMIT_MS)] += 1;
                }
            }
        });
    }

    async fn fill(self: &Rc<Self>, viewers: usize) {
        for _ in 0..viewers {
            self.clone().add_viewer().await;
        }
        sleep(Duration::from_secs(1)).await;
    }

    /// Whether 99% of deliveries are in time at this many posts a second.
    async fn keeps_up(&self, corpus: &Corpus, cookies: &[String], rate: f64) -> bool {
        self.delays.borrow_mut().fill(0);
        let (start, posts) = (
            Instant::now() + Duration::from_millis(200),
            (rate * STEP.as_secs_f64()) as usize,
        );
        let poster = async |(first, cookie): (usize, &String)| {
            let mut connection = Connection::open(&self.address).await;
            for number in (first..posts).step_by(POSTERS) {
                let due = start + Duration::from_secs_f64(number as f64 / rate);
                sleep_until(due).await;
                let text: String = corpus.text(number as u64 * 7).chars().take(500).collect();
                let message = format!(
                    "{MARK}{:07} {number} {text}",
                    (due - self.epoch).as_millis()
                );
                connection
                    .post(
                        "/chat/rooms/lobby/messages",
                        cookie,
                        &json!({"message": message}),
                    )
                    .await;
            }
        };
        futures_util::future::join_all(cookies.iter().enumerate().take(posts).map(poster)).await;
        sleep(Duration::from_millis(400)).await;
        self.delays.borrow()[..P99_LIMIT_MS].iter().sum::<usize>() * 100 >= posts * VIEWERS * 99
    }

    /// Raises the rate until deliveries are late twice running. Returns, for each good rate, the
    /// thousands of deliveries a second and the server's megabytes.
    async fn ramp(self: Rc<Self>, corpus: &Corpus, pid: u32) -> Vec<[f64; 2]> {
        let mut cookies = vec![String::new(); POSTERS];
        for (number, cookie) in cookies
            .iter_mut()
            .enumerate()
            .filter(|_| !self.is_socket_io)
        {
            let reply = Connection::open(&self.address)
                .await
                .post("/chat/join", "", &json!({"nick": number}))
                .await;
            *cookie = reply
                .header("set-cookie")
                .unwrap()
                .split(';')
                .next()
                .unwrap()
                .into();
        }
        self.fill(VIEWERS).await;
        let (mut rate, mut steps) = (8.0, Vec::new());
        while self.keeps_up(corpus, &cookies, rate).await
            || self.keeps_up(corpus, &cookies, rate).await
        {
            steps.push([rate * VIEWERS as f64 / 1000.0, memory(pid, "VmRSS") / 1e6]);
            rate *= if rate < 100.0 { 1.25 } else { 1.5 };
        }
        steps
    }
}

pub fn run(corpus: &Corpus, table: &mut Table) {
    rlimit::increase_nofile_limit(20_000).unwrap();
    let ours = || {
        Node::start(
            on_core(0, built("echoguard")),
            &[
                "--max-posts",
                "10000",
                "--max-joins",
                "10000",
                "--max-per-address",
                "20000",
            ],
        )
    };
    let node = ours();
    let steps = LocalSet::new().block_on(
        &one_thread(),
        Room::new(&node.chat, false).ramp(corpus, node.process.id()),
    );
    drop(node);

    let port = free_port();
    let server = Server::start(
        on_core(0, "node")
            .arg(peer_script("broadcast.js"))
            .arg(port.to_string()),
        port,
    );
    let peer_steps = LocalSet::new().block_on(
        &one_thread(),
        Room::new(&format!("127.0.0.1:{port}"), true).ramp(corpus, server.0.id()),
    );
    drop(server);
    let best = |steps: &[[f64; 2]]| {
        *steps
            .last()
            .expect("the server keeps up with the first rate")
    };
    let ([rate, megabytes], [peer_rate, peer_megabytes]) = (best(&steps), best(&peer_steps));
    table.share(
        "Chat room : Socket.IO, deliveries to 5,000 viewers",
        Target::AtLeast(2.0),
        [rate, peer_rate],
        "k/s",
    );
    let at_double = steps
        .iter()
        .find(|[rate, _]| *rate >= 2.0 * peer_rate)
        .map_or(megabytes, |step| step[1]);
    for (when, megabytes) in [("twice its rate", at_double), ("our best rate", megabytes)] {
        table.share(
            &format!("Chat room : Socket.IO, memory at {when}"),
            Target::AtMost(0.5),
            [megabytes, peer_megabytes],
            "MB",
        );
    }

    let node = ours();
    let (before, tasks, runtime) = (
        memory(node.process.id(), "VmRSS"),
        LocalSet::new(),
        one_thread(),
    );
    tasks.block_on(&runtime, Room::new(&node.chat, false).fill(10_000));
    let each = (memory(node.process.id(), "VmRSS") - before) / 10_000.0;
    table.share(
        "Memory for each of 10,000 idle viewers : the budget",
        Target::AtMost(1.0),
        [each / 1000.0, 20.0],
        "KB",
    );
}

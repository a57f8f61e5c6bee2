//! The HTTP API beside `throttlecrab-server` and an empty handler, under `wrk`.

use std::io::Write;

use axum::serve::ListenerExt;
use axum::{Json, Router, routing::post};
use echoguard_testkit::{Node, free_port};
use serde_json::{Value, json};

use crate::process::{Server, built, numbers_from, on_core};
use crate::table::{Table, Target, medians};
use crate::traffic::Corpus;

/// `load.lua` puts a number in its place.
const SENDER: &str = "user%%%%%%%%%";

/// Thousands of requests a second, and the 99th percentile in milliseconds.
fn wrk(url: &str, repeats: f64, bodies: impl Iterator<Item = Value>) -> [f64; 2] {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(
        bodies
            .map(|body| format!("{body}\n"))
            .collect::<String>()
            .as_bytes(),
    )
    .unwrap();
    let mut command = on_core(1, "wrk");
    command.args([
        "-t1",
        "-c64",
        "-d3s",
        "-s",
        concat!(env!("CARGO_MANIFEST_DIR"), "/src/load.lua"),
        url,
        "--",
    ]);
    let [rate, p99, errors] = numbers_from(command.arg(file.path()).arg(repeats.to_string()));
    assert_eq!(errors, 0.0, "{url}");
    [rate / 1000.0, p99 / 1000.0]
}

fn load_ours(path: &str, repeats: f64, bodies: impl Iterator<Item = Value>) -> [f64; 2] {
    let node = Node::start(on_core(0, built("echoguard")), &[]);
    wrk(&format!("http://{}{path}", node.api), repeats, bodies)
}

pub fn run(corpus: &Corpus, table: &mut Table) {
    let texts = || (0..10_000).map(|number| corpus.text(number * 7));
    let messages = || texts().map(|text| json!({"nick": SENDER, "message": text}));
    let batches = || {
        let batch = |first: u64| {
            let message = |place| {
                let nick = format!("{SENDER}_{place}");
                json!({"nick": nick, "message": corpus.text(first + place)})
            };
            (0..100).map(message).collect::<Vec<_>>()
        };
        (0..100).map(move |number| json!({"messages": batch(number * 700)}))
    };
    for percent in [10, 90] {
        let repeats = f64::from(percent) / 100.0;
        let [rate, p99, batch, peer, peer_p99, limit] = medians(3, || {
            let [rate, p99] = load_ours("/v1/check", repeats, messages());
            let [batch, _] = load_ours("/v1/check/batch", repeats, batches());

            let port = free_port();
            let mut command = on_core(0, built("../peers/bin/throttlecrab-server"));
            let server = Server::start(
                command.args([
                    "--http",
                    "--http-host",
                    "127.0.0.1",
                    "--http-port",
                    &port.to_string(),
                ]),
                port,
            );
            let throttles = texts().map(|text| {
                let key = format!("{SENDER}:{text}");
                json!({"key": key, "max_burst": 1, "count_per_period": 1, "period": 120})
            });
            let [peer, peer_p99] = wrk(
                &format!("http://127.0.0.1:{port}/throttle"),
                repeats,
                throttles,
            );
            drop(server);

            let port = free_port();
            let _server = Server::start(
                on_core(0, built("echoguard-bench")).args(["empty-handler", &port.to_string()]),
                port,
            );
            [
                rate,
                p99,
                batch * 100.0,
                peer,
                peer_p99,
                wrk(&format!("http://127.0.0.1:{port}/"), repeats, messages())[0],
            ]
        });
        let what = |route, peer| format!("`{route}` : {peer}, {percent}% repeats");
        table.share(
            &what("/v1/check", "`throttlecrab-server`"),
            Target::AtLeast(1.4),
            [rate, peer],
            "k/s",
        );
        table.share(
            &what("/v1/check", "`throttlecrab-server`, p99"),
            Target::AtMost(1.0),
            [p99, peer_p99],
            "ms",
        );
        table.share(
            &what("/v1/check", "an empty axum handler"),
            Target::AtLeast(0.9),
            [rate, limit],
            "k/s",
        );
        table.share(
            &what("/v1/check/batch", "`throttlecrab-server`"),
            Target::AtLeast(15.0),
            [batch, peer],
            "k/s",
        );
    }
}

pub fn serve_empty_handler(port: u16) {
    #[derive(serde::Deserialize)]
    struct Form {
        nick: String,
        message: String,
    }
    #[derive(serde::Serialize)]
    struct Reply {
        allowed: bool,
    }
    let parse_only = async |Json(form): Json<Form>| {
        Json(Reply {
            allowed: form.nick != form.message,
        })
    };
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let listener = tokio::net::TcpListener::bind(("127.0.0.1", port))
            .await
            .unwrap()
            .tap_io(|stream| _ = stream.set_nodelay(true));
        axum::serve(listener, Router::new().route("/", post(parse_only)))
            .await
            .unwrap();
    });
}

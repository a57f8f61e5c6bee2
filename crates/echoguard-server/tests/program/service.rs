//! Restarts, signals, snapshots and limits.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use echoguard_testkit::{signal, wait_until};
use serde_json::json;
use tempfile::TempDir;

use crate::support::{Client, error_line, program, serve};

fn serve_in(dir: &TempDir) -> (echoguard_testkit::Node, Client) {
    let policy = dir.path().join("policy.toml");
    fs::write(&policy, "[mute]\n[similar]").unwrap();
    let node = serve(&[
        "--no-chat",
        "--policy",
        policy.to_str().unwrap(),
        "--data-dir",
        dir.path().to_str().unwrap(),
    ]);
    let api = Client::of(&node.api);
    (node, api)
}

fn connect(address: &str, opening: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    stream
        .set_read_timeout(Some(Duration::from_secs(40)))
        .unwrap();
    stream.write_all(opening.as_bytes()).unwrap();
    stream
}

fn rest_of(stream: TcpStream) -> String {
    std::io::read_to_string(stream).unwrap()
}

#[test]
fn a_clean_restart_loses_nothing_and_a_kill_only_seconds() {
    let dir = TempDir::new().unwrap();
    let snapshot = || fs::read(dir.path().join("windows.snapshot")).unwrap();
    let (mut node, api) = serve_in(&dir);
    api.check("ann", "private words");
    api.post("/v1/mute", json!({"nick": "bob", "seconds": 600}));
    assert!(node.stop("TERM").success());

    let (mut node, api) = serve_in(&dir);
    assert_eq!(
        [
            &api.check("ann", "private words")["rule"],
            &api.check("bob", "x")["rule"]
        ],
        ["repeat", "mute"]
    );
    let earlier = snapshot();
    api.check("cy", "later words");
    wait_until("there is a new snapshot", || snapshot() != earlier);
    node.stop("KILL");
    assert!(!snapshot().windows(5).any(|bytes| bytes == b"words"));

    let (_node, api) = serve_in(&dir);
    assert_eq!(api.check("cy", "later words")["rule"], "repeat");
}

#[test]
fn a_mute_or_an_unmute_by_hand_survives_a_kill() {
    let dir = TempDir::new().unwrap();
    for (route, is_allowed) in [("/v1/mute", false), ("/v1/unmute", true)] {
        let (mut node, api) = serve_in(&dir);
        assert_eq!(
            api.post(route, json!({"nick": "bob", "seconds": 600}))
                .status,
            204
        );
        node.stop("KILL");
        let (_node, api) = serve_in(&dir);
        assert_eq!(api.check("bob", route)["allowed"], is_allowed);
    }
}

#[test]
fn heavy_batches_hold_up_no_other_request() {
    let node = serve(&["--no-chat", "--preset", "community"]);
    let api = Client::of(&node.api);
    let message = |nick| json!({"nick": nick, "message": "\u{fdfa}".repeat(20_000)});
    let batch = json!({"messages": (0..60).map(message).collect::<Vec<_>>()});
    std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().unwrap().get().min(8);
        let send = |_| scope.spawn(|| api.post("/v1/check/batch", batch.clone()).status);
        let batches: Vec<_> = (0..cores).map(send).collect();
        wait_until("a batch is being judged", || {
            api.metric("echoguard_live_windows") > 0.0
        });
        assert!(api.get("/healthz").status == 200 && batches.iter().all(|it| !it.is_finished()));
    });
}

#[test]
fn a_damaged_snapshot_and_a_full_disk_are_survived_and_reported() {
    let dir = TempDir::new().unwrap();
    fs::write(
        dir.path().join("windows.snapshot"),
        "echoguard windows\ncut sh",
    )
    .unwrap();
    // Every write to the draft fails as on a full disk.
    std::os::unix::fs::symlink("/dev/full", dir.path().join("windows.new")).unwrap();
    let (node, api) = serve_in(&dir);
    assert!(
        api.get("/readyz").text.contains("damaged") && dir.path().join("windows.damaged").exists()
    );
    api.check("ann", "hello");
    wait_until("the failed write is reported", || {
        api.get("/readyz")
            .text
            .contains("cannot write the snapshot")
    });
    assert_eq!(
        (
            api.get("/readyz").status,
            api.metric("echoguard_snapshot_failures_total")
        ),
        (200, 2.0)
    );
    assert_eq!(api.check("ann", "hello")["rule"], "repeat");
    assert!(
        node.log()
            .lines()
            .all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok())
            && node.log().contains("damaged")
    );
    wait_until("a later write works", || {
        dir.path().join("windows.snapshot").exists()
    });
}

#[test]
fn a_second_process_on_a_folder_is_turned_away() {
    let dir = TempDir::new().unwrap();
    let _first = serve_in(&dir);
    let second = program()
        .args([
            "serve",
            "--no-chat",
            "--api-listen",
            "127.0.0.1:0",
            "--data-dir",
        ])
        .arg(dir.path())
        .output();
    assert!(error_line(second.unwrap()).contains("in use by another echoguard"));
}

#[test]
fn sighup_reloads_a_good_policy_and_keeps_the_old_for_a_bad_one() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let node = serve(&["--policy", file.path().to_str().unwrap()]);
    let (api, ann) = (Client::of(&node.api), Client::of(&node.chat).join("ann"));
    let reload = |toml: &str, logged: &str| {
        fs::write(&file, toml).unwrap();
        signal(&node.process, "HUP");
        wait_until("the reload is logged", || node.log().contains(logged));
    };
    api.check("ann", "hello");
    reload(
        "[slow]\nmessages = 1\nwindow = '1m'\n[exempt]\nnicks = ['ann', 'root']",
        "reloaded",
    );
    reload("[slow]\nmessages = 'many'", "line 2");
    assert_eq!(
        [
            &api.check("bob", "one")["allowed"],
            &api.check("bob", "two")["allowed"],
            &api.check("ann", "hello")["allowed"]
        ],
        [true, false, true]
    );
    assert_eq!([ann.say("one").status, ann.say("two").status], [201, 429]);
    assert!(api.get("/readyz").text.contains("the old policy stays"));
}

#[test]
fn at_the_memory_cap_verdicts_are_degraded_and_counted() {
    let node = serve(&["--no-chat", "--max-memory", "1MiB"]);
    let api = Client::of(&node.api);
    for batch in 0..120 {
        let messages: Vec<_> = (0..1000)
            .map(|number| json!({"nick": batch, "message": number.to_string()}))
            .collect();
        api.post("/v1/check/batch", json!({"messages": messages}));
    }
    assert!(
        api.metric("echoguard_evicted_windows_total") > 0.0
            && api.metric("echoguard_degraded_verdicts_total") > 0.0
    );
    assert!(api.metric("echoguard_store_bytes") <= f64::from(1 << 20));
}

#[test]
fn sigterm_lets_a_request_finish_and_closes_viewers() {
    let mut node = serve(&[]);
    let mut viewer = Client::of(&node.chat).watch("").unwrap();
    let body = r#"{"nick":"ann","message":"x"}"#;
    let head = format!(
        "POST /v1/check HTTP/1.1\r\nhost: localhost\r\n\
         expect: 100-continue\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    let mut request = connect(&node.api, &head);
    request.read_exact(&mut [0; 12]).unwrap();
    signal(&node.process, "TERM");
    assert_eq!(viewer.frame(), None);
    drop(viewer);
    wait_until("it takes no new connections", || {
        TcpStream::connect(&node.api).is_err()
    });
    request.write_all(body.as_bytes()).unwrap();
    assert!(
        rest_of(request).ends_with(r#"{"allowed":true}"#) && node.process.wait().unwrap().success()
    );
}

#[test]
fn slow_clients_are_timed_out_and_connections_capped() {
    let node = serve(&["--max-connections", "2"]);
    let slow_head = connect(&node.api, "POST /v1/check HTTP/1.1\r\nhost: loc");
    let slow_body = connect(
        &node.api,
        "POST /v1/check HTTP/1.1\r\nhost: localhost\r\ncontent-length: 50\r\n\r\n{",
    );
    assert!(rest_of(connect(&node.api, "")).starts_with("HTTP/1.1 503"));
    let viewers = [(); 2].map(|()| Client::of(&node.chat).watch("").unwrap());
    assert!(rest_of(connect(&node.chat, "")).starts_with("HTTP/1.1 503"));
    drop(viewers);

    assert!(rest_of(slow_body).starts_with("HTTP/1.1 408"));
    assert!(!rest_of(slow_head).contains("200"));
    assert_eq!(
        [
            Client::of(&node.api).get("/healthz").status,
            Client::of(&node.chat).get("/").status
        ],
        [200; 2]
    );
}

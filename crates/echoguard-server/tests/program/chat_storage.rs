//! What the chat room keeps in its data folder.

use echoguard_testkit::Node;
use rusqlite::Connection;
use serde_json::json;
use tempfile::TempDir;

use crate::support::{Client, error_line, program, serve};

fn serve_in(dir: &TempDir, flags: &[&str]) -> Node {
    serve(&[&["--data-dir", dir.path().to_str().unwrap()], flags].concat())
}

fn alter(dir: &TempDir, sql: &str) {
    Connection::open(dir.path().join("chat.sqlite"))
        .unwrap()
        .execute_batch(sql)
        .unwrap();
}

#[test]
fn messages_logins_and_windows_survive_a_kill() {
    let dir = TempDir::new().unwrap();
    let mut node = serve_in(&dir, &[]);
    let joined = Client::of(&node.chat).try_join("ann");
    let ann = Client::of(&node.chat).with_cookie_of(&joined);
    let post = json!({"message": "hello", "id": "a"});
    assert_eq!(
        ann.post("/chat/rooms/lobby/messages", post.clone()).status,
        201
    );
    node.stop("KILL");

    let token = joined.headers["set-cookie"]
        .to_str()
        .unwrap()
        .split(['.', ';'])
        .nth(1)
        .unwrap();
    for file in std::fs::read_dir(&dir).unwrap() {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).contains(token)
        );
    }
    let node = serve_in(&dir, &[]);
    let ann = ann.at(&node);
    assert_eq!(
        [
            ann.say("hello").status,
            ann.post("/chat/rooms/lobby/messages", post).status
        ],
        [429, 201]
    );
    assert_eq!(ann.history(""), ["hello"]);
}

#[test]
fn a_window_in_both_the_snapshot_and_history_counts_once() {
    let dir = TempDir::new().unwrap();
    let policy = dir.path().join("policy.toml");
    std::fs::write(&policy, "repeat.copies = 2").unwrap();
    let flags = ["--policy", policy.to_str().unwrap()];
    let mut node = serve_in(&dir, &flags);
    let ann = Client::of(&node.chat).join("ann");
    ann.say("hello");
    node.stop("TERM");
    let node = serve_in(&dir, &flags);
    assert_eq!(
        [(); 2].map(|()| ann.at(&node).say("hello").status),
        [201, 429]
    );
}

#[test]
fn a_message_that_cannot_be_stored_starts_no_window() {
    let dir = TempDir::new().unwrap();
    let node = serve_in(&dir, &[]);
    let (ann, api) = (Client::of(&node.chat).join("ann"), Client::of(&node.api));
    alter(
        &dir,
        "CREATE TRIGGER full BEFORE INSERT ON events BEGIN SELECT RAISE(FAIL, 'disk is full'); END",
    );
    assert_eq!(ann.say("hello").json["code"], "unavailable");
    assert!(api.get("/readyz").text.contains("disk is full"));
    alter(&dir, "DROP TRIGGER full");
    assert_eq!((ann.say("hello").status, ann.history("").len()), (201, 1));
    assert_eq!(api.get("/readyz").json["warnings"], json!([]));
}

#[test]
fn after_thirty_idle_days_a_nickname_is_free_and_a_room_makes_way() {
    let dir = TempDir::new().unwrap();
    let node = serve_in(&dir, &["--max-rooms", "1"]);
    let site = Client::of(&node.chat);
    let [ann, bob] = ["ann", "bob"].map(|nick| site.join(nick));
    let to = |room| {
        bob.post(
            &format!("/chat/rooms/{room}/messages"),
            json!({"message": "x"}),
        )
        .status
    };
    let pass_days = |days| {
        alter(
            &dir,
            &format!(
                "UPDATE seats SET seen = seen - {days} * 86400000; \
                 UPDATE rooms SET posted = posted - {days} * 86400000"
            ),
        )
    };
    assert_eq!(to("old"), 201);
    ann.post("/chat/rooms/old/messages", json!({"message": "y"}));
    pass_days(29);
    assert_eq!([site.try_join("ann").status, to("new")], [409, 403]);
    pass_days(2);
    assert_eq!(
        [
            ann.say("x").status,
            site.try_join("ann").status,
            site.try_join("bob").status,
            to("new")
        ],
        [401, 200, 409, 201]
    );
}

#[test]
fn format_1_opens_and_a_newer_one_is_left_alone() {
    let dir = TempDir::new().unwrap();
    alter(&dir, include_str!("chat-v1.sql"));
    let node = serve_in(&dir, &[]);
    let ann = Client::of(&node.chat).with("cookie", include_str!("chat-v1.cookie").trim());
    assert_eq!(
        (ann.say("three").json["seq"].take(), ann.history("")),
        (json!(3), ["one", "二", "three"].map(String::from).into())
    );
    assert_eq!(Client::of(&node.chat).try_join("Ann").status, 409);
    drop(node);

    alter(&dir, "PRAGMA user_version = 3");
    let output = program()
        .args([
            "serve",
            "--listen",
            "127.0.0.1:0",
            "--api-listen",
            "127.0.0.1:0",
            "--data-dir",
        ])
        .arg(dir.path())
        .output();
    assert!(error_line(output.unwrap()).contains("newer release"));
}

#[test]
fn a_room_in_which_one_visitor_spoke_makes_way_after_ten_minutes() {
    let dir = TempDir::new().unwrap();
    let node = serve_in(&dir, &["--max-rooms", "1"]);
    let ann = Client::of(&node.chat).join("ann");
    let to = |room| {
        ann.post(
            &format!("/chat/rooms/{room}/messages"),
            json!({"message": "x"}),
        )
        .status
    };
    assert_eq!([to("junk"), to("new")], [201, 403]);
    alter(&dir, "UPDATE rooms SET posted = posted - 600000");
    assert_eq!(to("new"), 201);
}

#[test]
fn a_deleted_message_leaves_the_data_folder() {
    let dir = TempDir::new().unwrap();
    let node = serve_in(&dir, &[]);
    let ann = Client::of(&node.chat).join("ann");
    for text in ["before", &"regrettable ".repeat(160), "after"] {
        ann.say(text);
    }
    let is_on_disk = || {
        let read =
            |file: std::io::Result<std::fs::DirEntry>| std::fs::read(file.unwrap().path()).unwrap();
        let mut files = std::fs::read_dir(&dir).unwrap().map(read);
        files.any(|bytes| String::from_utf8_lossy(&bytes).contains("regrettable"))
    };
    assert!(is_on_disk());
    let delete = json!({"action": "delete", "room": "lobby", "seq": 2});
    assert_eq!(
        Client::of(&node.api).post("/console/chat", delete).status,
        204
    );
    assert!(!is_on_disk());
}

#[test]
fn a_post_waits_for_another_process_that_holds_the_write_lock() {
    let dir = TempDir::new().unwrap();
    let node = serve_in(&dir, &[]);
    let ann = Client::of(&node.chat).join("ann");
    let other = Connection::open(dir.path().join("chat.sqlite")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let post = std::thread::spawn(move || ann.say("hello").status);
    std::thread::sleep(std::time::Duration::from_millis(500));
    other.execute_batch("COMMIT").unwrap();
    assert_eq!(post.join().unwrap(), 201);
}

#[test]
fn a_new_join_code_is_asked_of_earlier_visitors() {
    let dir = TempDir::new().unwrap();
    let mut node = serve_in(&dir, &[]);
    let mut ann = Client::of(&node.chat).join("ann");
    for (code, status) in [("owl", 401), ("owl", 201), ("fox", 401)] {
        node.stop("TERM");
        node = serve_in(&dir, &["--join-code", code]);
        ann = ann.at(&node);
        assert_eq!(
            (ann.say(code).status, ann.watch("").is_ok()),
            (status, status == 201)
        );
        ann = ann.with_cookie_of(&ann.post("/chat/join", json!({"nick": "ann", "code": code})));
    }
}

//! Flags, and the `policy` command.

use crate::support::{Client, error_line, program, serve};

#[test]
fn a_mistake_gets_one_line_that_names_it() {
    let (running, dir) = (serve(&[]), tempfile::tempdir().unwrap());
    for (flags, cause) in [
        (&["--listen", &*running.chat][..], "--listen"),
        (&["--api-listen", &running.api], "in use"),
        (&["--api-listen", "0.0.0.0:0"], "--api-token"),
        (&["--api-token", " "], "blank"),
        (&["--window", "120"], "\"120s\""),
        (&["--match", "fuzzy"], "`folded`"),
        (&["--rooms", "a,b/c"], "letters, digits"),
        (&["--windwo", "1s"], "--window"),
        (&["--policy", "missing.toml"], "missing.toml"),
        (&["--redis", "http://:hunter2@localhost"], "redis://"),
        (&["redis://:hunter2@localhost"], "unexpected argument"),
    ] {
        let mut command = program();
        command
            .env("ECHOGUARD_LISTEN", "127.0.0.1:0")
            .env("ECHOGUARD_API_LISTEN", "127.0.0.1:0")
            .env("ECHOGUARD_DATA_DIR", dir.path());
        let line = error_line(command.arg("serve").args(flags).output().unwrap());
        assert!(line.contains(cause) && !line.contains("hunter2"), "{line}");
    }
}

#[test]
fn flags_are_variables_too() {
    let mut command = program();
    command
        .env("ECHOGUARD_WINDOW", "1h")
        .env("ECHOGUARD_NO_CHAT", "1");
    let node = echoguard_testkit::Node::start(command, &[]);
    let api = Client::of(&node.api);
    api.check("ann", "hello");
    assert!(api.check("ann", "hello")["retry_after"].as_u64() > Some(3500) && node.chat.is_empty());
}

#[test]
fn a_policy_is_printed_in_full_however_it_was_saved() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let print = |bytes: &[u8]| {
        std::fs::write(&file, bytes).unwrap();
        program()
            .args(["policy", "--window", "45s", "--policy"])
            .arg(file.path())
            .output()
            .unwrap()
    };
    let text = "\u{feff}preset = 'live'\r\n[rooms.'骰子'.repeat]\r\ncopies = 10\r\n";
    let printed = String::from_utf8(print(text.as_bytes()).stdout).unwrap();
    let room = echoguard::Policy::from_toml(&printed)
        .unwrap()
        .in_room("骰子")
        .clone();
    assert_eq!(
        (
            room.repeat.window.as_secs(),
            room.repeat.copies,
            room.raid.is_some()
        ),
        (45, 10, true)
    );
    assert_eq!(
        print(
            &text
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>()
        )
        .stdout,
        printed.as_bytes()
    );
    assert!(error_line(print(b"\n[slow]\nmesages = 2")).contains("line 3"));
}

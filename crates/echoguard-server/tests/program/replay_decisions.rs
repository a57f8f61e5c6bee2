//! What a moderator decides from a replay: layouts, times, windows, changes and bots.

use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::replay::{replay, waits};
use crate::support::{error_line, program};

#[track_caller]
fn printed(log: &str, flags: &[&str]) -> Vec<Value> {
    let output = replay(log, flags);
    assert!(output.status.success(), "{output:?}");
    let values = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    values.map(Result::unwrap).collect()
}

#[track_caller]
fn summary(log: &str, flags: &[&str]) -> Value {
    printed(log, &[flags, &["--json"]].concat()).remove(0)
}

fn policy_file(toml: &str) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, toml).unwrap();
    file
}

#[test]
fn every_layout_gives_its_counts() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/program/layouts");
    let expected: Value = serde_json::from_str(include_str!("layouts/expected.json")).unwrap();
    for (name, expected) in expected.as_object().unwrap() {
        let policy = policy_file(expected["policy"].as_str().unwrap());
        let mut command = program();
        command.args(["replay", "--json", "--policy"]);
        let output = command
            .arg(policy.path())
            .arg(folder.join(name))
            .output()
            .unwrap();
        assert!(output.status.success(), "{name}: {output:?}");
        let found: Value = serde_json::from_slice(&output.stdout).unwrap();
        for count in ["messages", "refused"] {
            assert_eq!(found[count], expected[count], "{name}: {count}");
        }
    }
}

#[test]
fn clock_times_run_on_past_midnight() {
    let log = "[23:59:50] <ann> hello\n[00:00:10] <ann> hello\n";
    for line_end in ["\n", "\r\n", "\r"] {
        assert_eq!(waits(log.replace('\n', line_end), &[]), [(1, 0), (2, 100)]);
    }
}

#[test]
fn a_spreadsheets_days_are_not_seconds() {
    let log = "time,nick,message\n46039.79,ann,hi\n46039.80,ann,hi\n";
    assert!(error_line(replay(log, &[])).contains("--time-format excel"));
    assert_eq!(summary(log, &["--time-format", "excel"])["refused"], 0);
}

#[test]
fn columns_can_be_named_by_number() {
    let flags = [
        "--time-column",
        "3",
        "--nick-column",
        "1",
        "--message-column",
        "2",
    ];
    let log = "a,b,c\nann,hi,1768654680\nann,hi,1768654690\n";
    assert_eq!(waits(log, &flags), [(2, 0), (3, 110)]);
}

#[test]
fn a_file_that_is_no_chat_log_is_told_so() {
    let error = error_line(replay("Dear diary\ntoday it rained\n", &[]));
    assert!(!error.contains("--time-column"), "{error}");
}

#[test]
fn verdicts_of_one_line_of_json_can_be_traced() {
    let row = json!({"ts": 1768654680, "nick": "ann", "message": "hi"});
    let verdicts = printed(
        &json!([row, row]).to_string(),
        &["--verdicts", "--with-message"],
    );
    assert_eq!([&verdicts[0]["row"], &verdicts[1]["row"]], [1, 2]);
    assert_eq!(
        [&verdicts[1]["nick"], &verdicts[1]["message"]],
        ["ann", "hi"]
    );
}

#[test]
fn against_counts_what_a_change_does() {
    let log = "ts,nick,message\n0,ann,gg\n1,ann,gg\n2,bob,Buy my coins at the best price today\n\
        3,bob,BUY MY COINS AT THE BEST PRICE TODAY\n4,ann,gg\n";
    let against = &summary(log, &["--preset", "community", "--against", "default"])["against"];
    assert_eq!(
        [&against["newly_refused"], &against["newly_allowed"]],
        [1, 2]
    );
}

#[test]
fn the_exemptions_that_it_offers_work_as_shown() {
    let mut log = String::from("ts,nick,message\n");
    for n in 0..40 {
        log += &format!(
            "{},user{n},!discord\n{},Nightbot,Join our Discord\n",
            n * 10,
            n * 10 + 1
        );
    }
    let found = summary(&log, &[]);
    let shown = found["top_texts"][0]["exempt"].as_str().unwrap();
    let text = format!("exempt.messages = [{shown}]");
    for toml in [found["likely_bots"]["exempt"].as_str().unwrap(), &text] {
        let policy = policy_file(toml);
        let flags = ["--policy", policy.path().to_str().unwrap()];
        assert_eq!(summary(&log, &flags)["refused"], 0, "{toml}");
    }
}

#[test]
fn a_closed_pipe_is_success_on_either_stream() {
    let log = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&log, "ts,nick,message\n1,ann,hi\nnever,ann,hi\n2,ann,hi\n").unwrap();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = program();
    command.arg("replay").arg(log.path()).stdin(Stdio::null());
    command.stderr(writer.try_clone().unwrap()).stdout(writer);
    assert!(command.status().unwrap().success());
}

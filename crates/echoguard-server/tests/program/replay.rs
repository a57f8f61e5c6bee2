//! `echoguard replay`, on logs as people have them.

use std::io::Write;
use std::process::{Output, Stdio};

use serde_json::{Value, json};

use crate::support::{error_line, program};

pub fn replay(log: impl AsRef<[u8]>, flags: &[&str]) -> Output {
    let pipes = program()
        .args(["replay", "-"])
        .args(flags)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let mut process = pipes.unwrap();
    process
        .stdin
        .take()
        .unwrap()
        .write_all(log.as_ref())
        .unwrap();
    process.wait_with_output().unwrap()
}

/// Each verdict's line and wait in seconds, in time order.
#[track_caller]
pub fn waits(log: impl AsRef<[u8]>, flags: &[&str]) -> Vec<(u64, u64)> {
    let output = replay(log, &[flags, &["--verdicts"]].concat());
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
    let verdicts = serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<Value>()
        .map(Result::unwrap);
    verdicts
        .map(|verdict| {
            (
                verdict["line"].as_u64().unwrap(),
                verdict["retry_after"].as_u64().unwrap_or(0),
            )
        })
        .collect()
}

#[test]
fn every_export_gives_the_same_answer_with_no_flags() {
    let files: Vec<_> = std::fs::read_dir(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/program/exports"
    ))
    .unwrap()
    .collect();
    assert_eq!(files.len(), 12);
    for path in files.into_iter().map(|file| file.unwrap().path()) {
        let output = program()
            .args(["replay", "--json"])
            .arg(&path)
            .output()
            .unwrap();
        let summary: Value =
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        assert_eq!(
            [
                &summary["messages"],
                &summary["refused"],
                &summary["by_rule"]["repeat"]
            ],
            [12, 4, 4],
            "{path:?}"
        );
        assert_eq!(
            summary["service_notices"],
            u8::from(path.ends_with("telegram.json"))
        );
        assert_eq!(summary["examples"].as_array().unwrap().len(), 4);
    }
}

#[test]
fn rows_come_in_any_order_and_keep_their_lines() {
    let expected = [(6, 0), (2, 90), (5, 30)];
    for end in ["\n", "\r\n"] {
        assert_eq!(
            waits(
                "time,nick,message\n30,ann,\"a\nb\"\n\n90,ann,\"a\u{2028}b\"\n0,ann,\"a\nb\""
                    .replace('\n', end),
                &[]
            ),
            expected
        );
    }
    assert_eq!(
        waits(
            "Chat of room 7,,\n\ntime,nick,message\n1,ann,x\n2,ann,x",
            &[]
        ),
        [(4, 0), (5, 119)]
    );
    assert_eq!(
        waits("sep=;\rtime;nick;message\r1,5;ann;x\r2;ann;x\r", &[]),
        [(3, 0), (4, 120)]
    );
    assert_eq!(
        waits(
            "[\n{\"ts\": 1, \"nick\": 7,\n \"message\": \"x\"},\n\
             {\"ts\": 2, \"nick\": \"7\", \"message\": \"x\"}]",
            &[]
        ),
        [(2, 0), (4, 119)]
    );
    assert_eq!(
        waits("time,nick,message\n9,ann,x\n9,ann,x\n1,bob,y", &[]),
        [(4, 0), (3, 0), (2, 120)]
    );
}

#[test]
fn text_stays_text_and_only_the_native_id_is_a_message_id() {
    assert_eq!(
        waits(
            "time,nick,message\n1,007,x\n2,7,x\n3,a,1.0\n4,a,1\n5,a,NA\n6,a,",
            &[]
        )
        .iter()
        .map(|it| it.1)
        .max(),
        Some(0)
    );
    assert_eq!(
        waits("ts,nick,message,id\n1,ann,x,5\n2,ann,x,5", &[]),
        [(2, 0), (3, 0)]
    );
    assert_eq!(
        waits("time,user,text,id\n1,ann,x,5\n2,ann,x,5", &[]),
        [(2, 0), (3, 119)]
    );
    assert_eq!(
        waits(
            "time,user_id,user,text\n1,1,ann,x\n2,2,ann,x\n3,1,anne,x",
            &[]
        ),
        [(2, 0), (3, 0), (4, 118)]
    );
}

#[test]
fn an_id_that_is_missing_or_rounded_merges_nobody() {
    for id in ["NULL", "1.23457E+17", "1E+17"] {
        let log = format!("time,user_id,user,text\n1,{id},ann,x\n2,{id},bob,x\n3,{id},ann,x");
        assert_eq!(waits(log, &[]), [(2, 0), (3, 0), (4, 118)]);
    }
    assert!(error_line(replay("time,user_id,text\n1,1.23457E+17,x", &[])).contains("lost digits"));
}

#[test]
fn a_table_that_never_quotes_can_be_read() {
    let log = "time\tnick\tmessage\n1\tann\t\"well\n2\tbob\thi\n3\tann\t\"well";
    assert!(error_line(replay(log, &[])).contains("--no-quotes"));
    assert_eq!(waits(log, &["--no-quotes"]), [(2, 0), (3, 0), (4, 118)]);
}

#[test]
fn times_in_any_unit_or_order() {
    let log = |a: &str, b: &str| format!("time\tnick\tmessage\n{a}\tann\tx\n{b}\tann\tx\n");
    for (a, b, flags) in [
        ("1768654680", "1768654740000", &[][..]),
        ("1768654680000000", "2026-01-17T13:59:00+01:00", &[]),
        ("12/01/2026 23:59", "13/01/2026 00:00", &[]),
        ("01/12/2026 11:59 PM", "01/13/2026 12:00 AM", &[]),
        (
            "01/02/2026 23:59",
            "01/03/2026 00:00",
            &["--time-format", "month-first"],
        ),
        ("0:59:30", "1:00:30", &[]),
        ("59:30", "1:00:30", &["--time-format", "elapsed"]),
        ("-0:20", "0:40", &["--time-format", "elapsed"]),
        ("12:58", "12:59", &["--time-format", "%H:%M"]),
        ("2026-10-25 02:59:30 CEST", "2026-10-25 02:00:30 CET", &[]),
        ("46039.5", "46039.500694444", &["--time-format", "excel"]),
        (
            "17|01|2026 12h58",
            "17|01|2026 12h59",
            &["--time-format", "%d|%m|%Y %Hh%M"],
        ),
    ] {
        assert_eq!(waits(log(a, b), flags), [(2, 0), (3, 60)], "{a}");
    }
    for midnight in ["", " 0:00", "T00:00:00"] {
        let log = format!(
            "Date,Time,User,Text\n2026-01-17{midnight},23:59,a,x\n2026-01-18{midnight},00:00,a,x"
        );
        assert_eq!(waits(log, &[]), [(2, 0), (3, 60)]);
    }
    for (a, b, cause) in [
        (
            "01/02/2026 23:59",
            "01/03/2026 00:00",
            "ambiguous in the whole file",
        ),
        (
            "13/01/2026 10:00",
            "01/13/2026 10:00",
            "--time-format day-first",
        ),
        ("46039.5", "46039.500694444", "--time-format excel"),
        ("1.76865E+12", "1.76865E+12", "lost digits"),
        ("2E+12", "1.77E+9", "lost digits"),
        ("0:10", "0:40", "--time-format elapsed"),
    ] {
        assert!(error_line(replay(log(a, b), &[])).contains(cause), "{a}");
    }
}

#[test]
fn flags_name_other_columns_and_encodings() {
    let log = r#"{"at": 1, "who": {"handle": "ann"}, "said": "x"}"#.to_owned() + "\n";
    let line = error_line(replay(&log, &[]));
    assert!(
        line.contains("`at`, `who.handle`, `said`") && line.contains("--time-column"),
        "{line}"
    );
    let flags = [
        "--time-column",
        "at",
        "--nick-column",
        "who.handle",
        "--message-column",
        "said",
    ];
    assert_eq!(waits(log.repeat(2), &flags), [(1, 0), (2, 120)]);
    assert!(
        error_line(replay(
            &log,
            &[&flags[..], &["--room-column", "where"]].concat()
        ))
        .contains("no column `where`")
    );

    let gbk = encoding_rs::GBK
        .encode("time,nick,message\n1,青南,我在灌水\n2,青南,我在灌水")
        .0;
    assert!(error_line(replay(&gbk, &[])).contains("--encoding"));
    assert_eq!(waits(&gbk, &["--encoding", "gbk"]), [(2, 0), (3, 119)]);
}

#[test]
fn bad_rows_are_reported_with_their_lines() {
    let lines = r#"{"ts":1,"nick"
{"ts":1,"nick":"a","message":"x"}
{"ts":2,"message":"x"}
7
{"ts":"soon","nick":"a","message":"x"}"#;
    let table = "time,nick,message\n1,a,x\n2,a,hello, all\n3,a\n4,a,\"open\n5,a,swallowed\n";
    for (log, complaints) in [
        (
            lines,
            &[
                "line 1: it is not valid JSON",
                "line 3: it has no sender",
                "line 4: it is not a JSON object",
                "line 5: the time `soon`",
            ][..],
        ),
        (
            table,
            &[
                "line 3: it has 4 columns",
                "line 4: it has no message",
                "line 5: a quote that is not closed",
            ],
        ),
    ] {
        let output = replay(log, &["--json"]);
        let (summary, said) = (
            serde_json::from_slice::<Value>(&output.stdout).unwrap(),
            String::from_utf8(output.stderr).unwrap(),
        );
        assert_eq!(
            (
                &summary["messages"],
                &summary["bad_rows"],
                output.status.code()
            ),
            (&json!(1), &json!(complaints.len()), Some(1))
        );
        assert!(
            complaints.iter().all(|complaint| said.contains(complaint)),
            "{said}"
        );
    }
}

#[test]
fn the_summary_shows_what_repeats_what_and_no_raw_control() {
    let row =
        |ts, text| json!({"ts": ts, "nick": "\u{1b}]0;ann\u{7}", "message": text}).to_string();
    let log = [
        row(1_768_654_680, "\u{1b}[2Jhi"),
        row(1_768_654_713, "\u{1b}[2Jhi\u{9b}\u{202e}"),
    ]
    .join("\n");
    let summary = String::from_utf8(replay(log, &[]).stdout).unwrap();
    assert!(!summary.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']));
    for part in [
        "2 messages, 1 refused",
        "2026-01-17 12:58:00: 2 messages",
        "earlier  line 1",
        "33 s later  line 2",
        "hi⟨U+009B⟩⟨U+202E⟩",
    ] {
        assert!(summary.contains(part), "{summary}");
    }
    assert!(
        String::from_utf8(replay("", &[]).stdout)
            .unwrap()
            .starts_with("0 messages")
    );
}

//! The private API.

use echoguard_testkit::wait_until;
use serde_json::{Value, json};

use crate::support::{Client, Start, on_every_store, program, serve};

on_every_store!(
    check_remaining_record_and_release,
    batches,
    mutes,
    a_backlog_equals_its_replay
);

fn check_remaining_record_and_release(start: Start<'_>) {
    let node = start(&["--no-chat"]);
    let api = Client::of(&node.api);
    let call = |route| {
        api.post(
            route,
            json!({"nick": 42, "message": "我在灌水", "room": 7, "id": null}),
        )
    };
    assert_eq!(call("/v1/remaining").text, r#"{"allowed":true}"#);
    assert_eq!(call("/v1/check").text, r#"{"allowed":true}"#);
    let refusal = api.post(
        "/v1/check",
        json!({"nick": "42", "message": "我在灌水 \u{34f}", "room": "7"}),
    );
    assert_eq!(
        (refusal.status, &refusal.json["rule"]),
        (200, &json!("repeat"))
    );
    assert_eq!(
        refusal.json["retry_after"],
        refusal.json["retry_after_ms"]
            .as_u64()
            .unwrap()
            .div_ceil(1000)
    );
    assert_eq!(
        (
            call("/v1/release").status,
            &call("/v1/remaining").json["allowed"]
        ),
        (204, &json!(true))
    );
    assert_eq!(
        (
            call("/v1/record").status,
            &call("/v1/remaining").json["allowed"]
        ),
        (204, &json!(false))
    );
}

fn batches(start: Start<'_>) {
    let node = start(&["--no-chat"]);
    let batch = |messages: Value| {
        Client::of(&node.api)
            .post("/v1/check/batch", json!({"messages": messages}))
            .json
    };
    let hello = json!({"nick": "ann", "message": "hello", "id": 1});
    assert_eq!(
        batch(json!([hello, {"nick": "", "message": "x"}]))["field"],
        "messages[1].nick"
    );
    assert_eq!(batch(json!(vec![&hello; 1001]))["field"], "messages");
    assert_eq!(
        batch(json!([hello, hello])),
        json!({"verdicts": [{"allowed": true}, {"allowed": true, "replayed": true}]})
    );
    assert_eq!(batch(json!([])), json!({"verdicts": []}));
}

fn mutes(start: Start<'_>) {
    let node = start(&["--no-chat", "--preset", "community"]);
    let api = Client::of(&node.api);
    assert_eq!(
        api.post("/v1/mute", json!({"nick": "ann"})).json["field"],
        "seconds"
    );
    assert_eq!(
        api.post("/v1/mute", json!({"nick": "ann", "seconds": 600}))
            .status,
        204
    );
    assert_eq!(api.check("ann", "hello")["rule"], "mute");
    assert_eq!(
        [
            &api.get("/v1/mutes").json["mutes"][0]["nick"],
            &api.get("/v1/mutes?room=a").json["mutes"]
        ],
        [&json!("ann"), &json!([])]
    );
    assert_eq!(api.post("/v1/unmute", json!({"nick": "ann"})).status, 204);
    assert_eq!(api.check("ann", "hello")["allowed"], true);
}

#[test]
fn bad_input_gets_a_problem_that_names_the_field() {
    let node = serve(&["--no-chat"]);
    let api = Client::of(&node.api);
    let long = json!({"nick": "ann", "message": "x".repeat(65_537)}).to_string();
    let deep = format!(r#"{{"nick":"ann","message":{}}}"#, "[".repeat(100_000));
    for (body, field, detail) in [
        (r#"{"message":"x"}"#, json!("nick"), "required"),
        (r#"{"nick":"ann"}"#, json!("message"), "required"),
        (
            r#"{"nick":1.5,"message":"x"}"#,
            json!("nick"),
            "a string or an integer",
        ),
        (
            r#"{"nick":"ann","message":7}"#,
            json!("message"),
            "a string",
        ),
        (
            r#"{"nick":"ann","message":"x","ts":-1}"#,
            json!("ts"),
            "Unix seconds",
        ),
        (&long, json!("message"), "65536"),
        (&deep, json!("message"), "a string"),
        (r#"{"nick":"ann",}"#, Value::Null, "not valid JSON"),
        (r#"["ann","x"]"#, Value::Null, "JSON object"),
        ("", Value::Null, "JSON object"),
    ] {
        let reply = api.request("POST", "/v1/check", body.as_bytes());
        assert_eq!(
            (reply.status, &reply.json["field"]),
            (400, &field),
            "{}",
            reply.text
        );
        assert!(
            reply.text.contains(detail)
                && reply.headers["content-type"] == "application/problem+json",
            "{reply:?}"
        );
    }
    assert_eq!(
        api.request("POST", "/v1/check/batch", &vec![b' '; (4 << 20) + 1])
            .json["status"],
        413
    );
    assert_eq!(
        api.post("/v1/mute", json!({"nick": "ann", "seconds": 5}))
            .json["status"],
        409
    );
    assert_eq!(
        [
            &api.get("/v1/check").json["status"],
            &api.get("/v2").json["status"]
        ],
        [405, 404]
    );
}

#[test]
fn the_openapi_document_matches_the_routes() {
    let node = serve(&["--no-chat", "--preset", "community"]);
    let api = Client::of(&node.api);
    let document = api.get("/openapi.json");
    let paths = document.json["paths"].as_object().unwrap();
    assert_eq!(paths.len(), 13);
    let body = json!({"nick": "ann", "message": "x", "seconds": 1, "messages": []});
    for (path, operations) in paths {
        let (method, reply) = if operations["post"].is_object() {
            ("post", api.post(path, body.clone()))
        } else {
            ("get", api.get(path))
        };
        assert!(
            operations[method]["responses"][reply.status.to_string()].is_object(),
            "{path}: {reply:?}"
        );
    }
    let schemas = &document.json["components"]["schemas"];
    for name in document
        .text
        .split("#/components/schemas/")
        .skip(1)
        .filter_map(|rest| rest.split('"').next())
    {
        assert!(schemas[name].is_object(), "{name} is not defined");
    }
    assert_eq!(schemas["Message"]["required"], json!(["nick", "message"]));
    for verdict in (0..6).map(|_| api.check("bob", "again")) {
        assert!(
            verdict
                .as_object()
                .unwrap()
                .keys()
                .all(|key| schemas["Verdict"]["properties"][key].is_object())
        );
    }
}

#[test]
fn without_a_token_no_web_page_gets_in() {
    let node = serve(&[]);
    let api = Client::of(&node.api);
    let status = |client: Client| {
        client
            .post("/v1/check", json!({"nick": "ann", "message": "x"}))
            .status
    };
    for origin in [
        "https://example.com",
        "null",
        &format!("http://{}", node.chat),
    ] {
        assert_eq!(status(api.with("origin", origin)), 403);
    }
    for host in [
        "example.com",
        "localhost.example.com:8081",
        "127.0.0.1.example.com",
    ] {
        assert_eq!(
            [
                status(api.with("host", host)),
                api.with("host", host).get("/").status
            ],
            [403; 2]
        );
    }
    assert_eq!(
        status(api.with("origin", &format!("http://{}", node.api))),
        200
    );
    assert_eq!(
        ["localhost:8081", "[::1]:8081"].map(|host| status(api.with("host", host))),
        [200; 2]
    );
}

#[test]
fn with_a_token_all_but_health_needs_it() {
    let node = serve(&["--api-token", "sesame"]);
    let api = Client::of(&node.api).with("host", "guard.internal");
    let (bearer, basic) = (
        api.with("authorization", "Bearer sesame"),
        api.with("authorization", "Basic bWU6c2VzYW1l"),
    );
    for path in [
        "/",
        "/metrics",
        "/openapi.json",
        "/v1/mutes",
        "/console/state",
        "/console/chat",
        "/assets/shared/dom.js",
    ] {
        let statuses = [
            &api,
            &api.with("authorization", "Bearer sesam"),
            &bearer,
            &basic,
        ]
        .map(|client| client.get(path).status);
        assert_eq!(statuses, [401, 401, 200, 200], "{path}");
    }
    assert_eq!(api.check("ann", "x")["status"], 401);
    assert_eq!(
        basic
            .with("origin", "https://example.com")
            .check("ann", "x")["status"],
        403
    );
    assert_eq!(
        [api.get("/healthz").status, api.get("/readyz").status],
        [200; 2]
    );
}

#[test]
fn floods_are_kept_logged_and_found_by_sender_and_only_a_console_gets_text() {
    let node = serve(&["--no-chat", "--preset", "community"]);
    let api = Client::of(&node.api);
    let send = |nick: &str, text: &str| {
        api.post(
            "/v1/check",
            json!({"nick": nick, "message": text, "space": "club", "room": "hall"}),
        )
    };
    (0..5).for_each(|_| _ = send("ann", "secret words, in a line of some length"));
    (0..9).for_each(|number| _ = send(&format!("raider{number}"), "discord.gg/words"));

    let floods = api.get("/v1/floods?nick=ann");
    let rows = floods.json["floods"].as_array().unwrap();
    let repeats = rows.iter().find(|row| row["rule"] == "repeat").unwrap();
    assert_eq!(
        (rows.len(), &repeats["refused"], &repeats["room"]),
        (2, &json!(3), &json!("hall"))
    );
    assert_eq!(
        api.get("/v1/floods?nick=raider8").json["floods"][0]["nicks"]
            .as_array()
            .unwrap()
            .len(),
        4
    );
    assert_eq!(
        api.get("/v1/mutes?all=true").json["mutes"][0]["space"],
        "club"
    );
    assert_eq!(api.get("/v1/policy").json["wave"]["senders"], 2);

    let excerpt = || api.get("/console/state?sender=AN").json["floods"][0]["excerpt"].take();
    assert_eq!(excerpt(), "");
    send("ann", "watched words\u{34f}");
    assert_eq!(excerpt(), "watched words⟨U+034F⟩");

    let is_logged = |parts: [&str; 3]| {
        node.log()
            .lines()
            .any(|line| parts.iter().all(|it| line.contains(it)))
    };
    wait_until("the flood is logged", || {
        is_logged([r#""nick":"ann""#, "repeat", r#""refused":3"#])
    });
    assert!(is_logged([
        r#""nick":"ann""#,
        r#""message":"mute""#,
        r#""seconds":120"#
    ]));
    assert!(!node.log().contains("words") && !api.get("/v1/floods").text.contains("words"));
    api.get("/nothing");
    let metrics = [
        r#"echoguard_verdicts_total{verdict="refused",rule="raid"}"#,
        r#"echoguard_mutes_started_total{by="strikes"}"#,
        r#"echoguard_http_errors_total{listener="api",status="404"}"#,
        "echoguard_check_duration_seconds_count",
    ];
    assert_eq!(metrics.map(|name| api.metric(name)), [4.0, 1.0, 1.0, 15.0]);
}

#[test]
fn a_text_cut_in_the_middle_of_an_emoji_gets_a_verdict() {
    let node = serve(&["--no-chat"]);
    let api = Client::of(&node.api);
    let reply = api.request(
        "POST",
        "/v1/check",
        br#"{"nick":"ann","message":"hi \ud83d"}"#,
    );
    assert_eq!(
        [
            &reply.json["allowed"],
            &api.check("ann", "hi \u{fffd}")["allowed"]
        ],
        [true, false]
    );
}

fn a_backlog_equals_its_replay(start: Start<'_>) {
    let node = start(&["--no-chat", "--preset", "community"]);
    let cases = include_str!("../../../echoguard/tests/guard/floods.jsonl");
    let cases = cases
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let mut sent = jiff::Timestamp::now().as_second() as f64 - 3000.0;
    let mut messages = Vec::new();
    for (number, mut case) in cases.enumerate() {
        for step in case["steps"].as_array_mut().unwrap() {
            sent += 0.701;
            step["ts"] = json!((sent * 1000.0).round() / 1000.0);
            step["nick"] = json!(format!("{}{}", step["nick"], number % 5));
            messages.push(step.take());
        }
    }
    let mut verdicts = Vec::new();
    for batch in messages.chunks(40) {
        let reply = Client::of(&node.api).post("/v1/check/batch", json!({"messages": batch}));
        verdicts.extend(reply.json["verdicts"].as_array().unwrap().clone());
    }

    let log = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &log,
        messages
            .iter()
            .map(|it| format!("{it}\n"))
            .collect::<String>(),
    )
    .unwrap();
    let flags = ["replay", "--verdicts", "--preset", "community"];
    let output = program().args(flags).arg(log.path()).output().unwrap();
    let lines = String::from_utf8(output.stdout).unwrap();
    assert_eq!(lines.lines().count(), verdicts.len());
    for (line, verdict) in lines.lines().zip(&verdicts) {
        let mut replayed: Value = serde_json::from_str(line).unwrap();
        replayed
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !["line", "row"].contains(&&**key));
        assert_eq!(replayed, *verdict, "{line}");
    }
    assert!(
        verdicts
            .iter()
            .filter(|verdict| verdict["allowed"] == false)
            .count()
            > 100
    );
}

//! The private API.

use serde_json::{Value, json};

use crate::support::{Client, Start, on_every_store, serve};

on_every_store!(check_remaining_record_and_release, batches, mutes);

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
            r#"{"nick":"ann","message":"\ud83d"}"#,
            json!("message"),
            "escape",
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
    assert_eq!(paths.len(), 11);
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
fn refusals_are_counted_always_and_quoted_only_to_an_open_console() {
    let node = serve(&["--no-chat"]);
    let api = Client::of(&node.api);
    let flood = |text| (0..4).for_each(|_| _ = api.check("ann", text));
    flood("unwatched words");
    assert_eq!(api.get("/console/state").json["refusals"], json!([]));
    flood("watched words\u{34f}");
    let rows = api.get("/console/state").json["refusals"].take();
    assert_eq!(
        (&rows[0]["count"], &rows[0]["excerpt"], &rows[1]),
        (&json!(3), &json!("watched words⟨U+034F⟩"), &Value::Null)
    );
    assert_eq!(
        api.metric(r#"echoguard_verdicts_total{verdict="refused",rule="repeat"}"#),
        6.0
    );
    assert_eq!(
        [
            api.metric("echoguard_live_windows"),
            api.metric("echoguard_check_duration_seconds_count")
        ],
        [2.0, 8.0]
    );
    assert!(!node.log().contains("words"));
}

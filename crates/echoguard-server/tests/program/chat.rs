//! The chat room's routes, on every store.

use serde_json::{Value, json};

use crate::support::{Client, Start, on_every_store, serve, texts};

on_every_store!(
    a_repeat_is_refused_with_its_wait,
    a_nickname_has_one_holder,
    a_retried_post_appears_once,
    history_pages_and_gaps_are_filled,
    limits_have_clear_refusals,
    the_host_mutes_deletes_frees_and_closes,
    a_join_code_guards_reading_too,
    mutes_and_limits_follow_the_browser,
    a_visitor_opens_few_rooms_and_the_host_deletes_them,
    the_host_finds_and_clears_a_visitors_messages,
    a_join_whose_reply_is_lost_can_be_sent_again,
);

fn a_repeat_is_refused_with_its_wait(start: Start<'_>) {
    let node = start(&[]);
    let site = Client::of(&node.chat);
    let (ann, mut viewer) = (site.join("青南"), site.watch("").unwrap());
    assert_eq!(site.say("who am I?").status, 401);
    assert_eq!(
        ann.post(
            "/chat/rooms/lobby/messages",
            json!({"message": "<b>hi</b>", "nick": "root"})
        )
        .status,
        201
    );
    let message = viewer.frame().unwrap()["messages"][0].take();
    assert_eq!(
        [&message["seq"], &message["nick"], &message["message"]],
        [&json!(1), &json!("青南"), &json!("<b>hi</b>")]
    );

    let refusal = ann.say("<b>hi</b>\u{200b}");
    assert_eq!(
        (refusal.status, &refusal.json["rule"]),
        (429, &json!("repeat"))
    );
    assert_eq!(
        refusal.headers["retry-after"],
        refusal.json["retry_after"].to_string()
    );
    assert_eq!(ann.post("/chat/leave", json!({})).status, 204);
    assert_eq!(
        [
            ann.say("gone").status,
            site.join("青 南").say("<b>hi</b>").status
        ],
        [401, 429]
    );
    let through_the_api = Client::of(&node.api).post(
        "/v1/check",
        json!({"nick": "青南", "message": "<b>hi</b>", "room": "lobby"}),
    );
    assert_eq!(through_the_api.json["allowed"], true);
}

fn a_nickname_has_one_holder(start: Start<'_>) {
    let node = start(&[]);
    let site = Client::of(&node.chat);
    let joined = site.try_join("Alice");
    let cookie = joined.headers["set-cookie"].to_str().unwrap();
    assert!(
        cookie.contains("HttpOnly")
            && cookie.contains("SameSite=Lax")
            && !cookie.contains("Secure")
    );
    assert_eq!(
        ["Alice", "alice ", "AIice", "Аlice", "Ali\u{200b}ce"]
            .map(|nick| site.try_join(nick).status),
        [409; 5]
    );
    assert_eq!(
        ["", "\u{3164}", "a\nb", &"x".repeat(33)].map(|nick| site.try_join(nick).status),
        [400; 4]
    );

    let forged = site.with(
        "cookie",
        &format!("{}.guess", cookie.split('.').next().unwrap()),
    );
    assert_eq!(
        [
            forged.say("hello").status,
            forged.post("/chat/leave", json!({})).status,
            forged.try_join("Alice").status
        ],
        [401, 204, 409]
    );
    let renamed = site.with_cookie_of(&joined).join("ALICE").join("Bob");
    assert_eq!(
        (
            &renamed.get("/chat/me").json["nick"],
            site.try_join("Alice").status
        ),
        (&json!("Bob"), 200)
    );
}

fn a_retried_post_appears_once(start: Start<'_>) {
    let node = start(&[]);
    let ann = Client::of(&node.chat).join("ann");
    let at_once = |body: &(dyn Fn(usize) -> Value + Sync)| {
        let mut statuses: Vec<_> = std::thread::scope(|scope| {
            let ann = &ann;
            let posts: Vec<_> = (0..20)
                .map(|n| {
                    scope.spawn(move || ann.post("/chat/rooms/lobby/messages", body(n)).status)
                })
                .collect();
            posts.into_iter().map(|post| post.join().unwrap()).collect()
        });
        statuses.sort_unstable();
        statuses
    };
    assert_eq!(
        at_once(&|_| json!({"message": "retried", "id": 1})),
        [201; 20]
    );
    assert_eq!(
        at_once(&|n| json!({"message": "flooded", "id": n})),
        [&[201][..], &[429; 19]].concat()
    );
    let padded = ann.post(
        "/chat/rooms/lobby/messages",
        json!({"message": "retried\u{34f}", "id": 1}),
    );
    assert_eq!(
        (padded.status, ann.history("")),
        (429, vec!["retried".into(), "flooded".into()])
    );
}

fn history_pages_and_gaps_are_filled(start: Start<'_>) {
    let node = start(&["--history", "10"]);
    let ann = Client::of(&node.chat).join("ann");
    let numbers = |range: std::ops::RangeInclusive<u32>| {
        range.map(|number| number.to_string()).collect::<Vec<_>>()
    };
    assert!(
        numbers(1..=15)
            .iter()
            .all(|text| ann.say(text).status == 201)
    );
    assert_eq!(
        [
            ann.history(""),
            ann.history("?limit=3"),
            ann.history("?limit=3&before=8")
        ],
        [numbers(6..=15), numbers(13..=15), numbers(6..=7)]
    );

    let [mut resumed, mut too_late, mut too_early] =
        ["?after=12", "?after=2", "?after=99"].map(|query| ann.watch(query).unwrap());
    for viewer in [&mut too_late, &mut too_early] {
        assert_eq!(
            (viewer.frame().unwrap()["reset"].take(), viewer.take(10)),
            (json!(true), numbers(6..=15))
        );
    }
    ann.say("16");
    assert_eq!(
        [resumed.take(4), too_late.take(1)],
        [numbers(13..=16), numbers(16..=16)]
    );
}

fn limits_have_clear_refusals(start: Start<'_>) {
    let node = start(&["--max-posts", "3", "--max-joins", "2", "--max-rooms", "1"]);
    let site = Client::of(&node.chat);
    let ann = site.join("ann");
    let to = |room: &str, text: &str| {
        ann.post(
            &format!("/chat/rooms/{room}/messages"),
            json!({"message": text}),
        )
    };
    for (text, code) in [
        (" \u{200b}\n", "blank"),
        (&"字".repeat(2001), "too_long"),
        (&"x".repeat(100_000), "too_long"),
    ] {
        assert_eq!(ann.say(text).json["code"], code);
    }
    assert_eq!(
        [
            &to("a%20b", "x").json["code"],
            &to("%7Bx%7D", "x").json["code"]
        ],
        ["no_room"; 2]
    );
    assert_eq!(to("first", &"字".repeat(2000)).status, 201);
    assert_eq!(
        [
            &to("second", "x").json["code"],
            &to("second", "x").json["code"]
        ],
        ["too_many_rooms"; 2]
    );
    assert_eq!(
        [
            to("lobby", "a").status,
            to("lobby", "a").status,
            to("first", "b").status
        ],
        [201, 429, 201]
    );
    assert_eq!(
        [
            &to("first", "c").json["rule"],
            &to("first", "b").json["rule"]
        ],
        ["slow", "repeat"]
    );
    assert_eq!(
        [
            site.try_join("bob").status,
            site.with("x-forwarded-for", "192.0.2.1")
                .try_join("cy")
                .status
        ],
        [200, 429]
    );
}

fn the_host_mutes_deletes_frees_and_closes(start: Start<'_>) {
    let node = start(&[]);
    let (site, console) = (Client::of(&node.chat), Client::of(&node.api));
    let act = |action: Value| console.post("/console/chat", action).status;
    let (alice, mut viewer) = (site.join("Alice"), site.watch("").unwrap());
    let rude = || {
        alice
            .post(
                "/chat/rooms/lobby/messages",
                json!({"message": "rude", "id": 1}),
            )
            .status
    };
    assert_eq!((rude(), viewer.take(1).len()), (201, 1));

    let delete = json!({"action": "delete", "room": "lobby", "seq": 1});
    assert_eq!([act(delete.clone()), act(delete), rude()], [204, 404, 201]);
    assert_eq!(viewer.frame().unwrap()["deleted"], json!([1]));
    assert!(
        site.history("").is_empty()
            && texts(&site.watch("?after=0").unwrap().frame().unwrap()).is_empty()
    );

    assert_eq!(
        act(json!({"action": "mute", "nick": "alice", "seconds": 600})),
        204
    );
    assert_eq!(
        alice
            .post("/chat/rooms/other/messages", json!({"message": "x"}))
            .json["rule"],
        "mute"
    );
    let muted = console.get("/console/chat").json["mutes"][0].take();
    assert_eq!(muted["nick"], "Alice");
    assert_eq!(
        [
            act(json!({"action": "unmute", "key": muted["key"], "room": "lobby"})),
            alice.say("sorry").status
        ],
        [204, 201]
    );

    assert_eq!(
        [
            act(json!({"action": "free", "nick": "Alice"})),
            alice.say("hello?").status
        ],
        [204, 401]
    );
    assert_eq!(
        [
            act(json!({"action": "joining", "open": false})),
            site.try_join("Alice").status
        ],
        [204, 403]
    );
    assert_eq!(
        [
            act(json!({"action": "joining", "open": true})),
            site.try_join("Alice").status
        ],
        [204, 200]
    );
}

fn a_join_code_guards_reading_too(start: Start<'_>) {
    let node = start(&["--join-code", "0420", "--rooms", "课堂,help"]);
    let site = Client::of(&node.chat);
    assert_eq!(
        [
            site.try_join("ann").status,
            site.post("/chat/join", json!({"nick": "ann", "code": "420"}))
                .status
        ],
        [403; 2]
    );
    let ann = site.with_cookie_of(&site.post("/chat/join", json!({"nick": "ann", "code": "0420"})));
    assert_eq!(
        [&site, &ann].map(|client| client.get("/chat/rooms/help/messages").status),
        [401, 200]
    );
    assert_eq!(
        [
            "/r/%E8%AF%BE%E5%A0%82",
            "/r/lobby",
            "/chat/rooms/lobby/messages"
        ]
        .map(|path| ann.get(path).status),
        [200, 404, 404]
    );
    assert_eq!(ann.get("/chat/me").json["home"], "课堂");
}

#[test]
fn other_pages_cannot_post_or_watch() {
    let node = serve(&["--join-code", "x"]);
    let site = Client::of(&node.chat);
    let ann = site.with_cookie_of(&site.post("/chat/join", json!({"nick": "ann", "code": "x"})));
    for origin in ["https://example.com", "null", "http://127.0.0.1:1"] {
        let page = ann
            .with("origin", origin)
            .with("x-forwarded-host", "example.com");
        assert_eq!(
            [
                page.say("x").status,
                page.post("/chat/leave", json!({})).status,
                page.watch("").err().unwrap()
            ],
            [403; 3]
        );
    }
    assert_eq!(site.watch("").err(), Some(401));
    assert!(
        ann.with("origin", &format!("http://{}", node.chat))
            .watch("")
            .is_ok()
    );
    assert!(
        site.get("/").headers["content-security-policy"]
            .to_str()
            .unwrap()
            .starts_with("default-src 'none'; script-src 'self';")
    );
}

#[test]
fn a_named_proxy_is_believed_only_about_its_own_caller() {
    let node = serve(&[
        "--trusted-proxy",
        "127.0.0.1,10.0.0.0/8",
        "--max-joins",
        "1",
    ]);
    let join = |hops, nick| {
        Client::of(&node.chat)
            .with("x-forwarded-for", hops)
            .with("x-forwarded-proto", "https")
            .try_join(nick)
    };
    assert!(
        join("192.0.2.1", "a").headers["set-cookie"]
            .to_str()
            .unwrap()
            .contains("Secure")
    );
    assert_eq!(
        [
            join("192.0.2.9, 192.0.2.1, 10.1.1.1", "b").status,
            join("192.0.2.2", "c").status
        ],
        [429, 200]
    );
    assert_eq!(
        [
            join("2001:db8::1", "d").status,
            join("2001:db8::2", "e").status
        ],
        [200, 429]
    );
}

#[test]
fn a_reader_who_falls_behind_is_cut_off_and_resumes() {
    const POSTS: usize = 250;
    let node = serve(&["--max-posts", "10000", "--max-length", "16000"]);
    let ann = Client::of(&node.chat).join("ann");
    let (mut stalled, mut prompt) = (ann.watch("").unwrap(), ann.watch("").unwrap());
    for number in 0..POSTS {
        ann.say(&format!("{number} {}", "😀".repeat(15_000)));
        assert!(prompt.take(1)[0].starts_with(&format!("{number} ")));
    }
    let seen = std::iter::from_fn(|| stalled.frame())
        .flat_map(|frame| texts(&frame))
        .count();
    assert!(seen < POSTS);
    let rest = ann
        .watch(&format!("?after={seen}"))
        .unwrap()
        .take(POSTS - seen);
    assert!(
        rest.iter()
            .zip(seen..)
            .all(|(text, number)| text.starts_with(&format!("{number} ")))
    );
}

#[test]
fn a_viewer_who_floods_pings_is_cut_off() {
    let node = serve(&[]);
    let mut viewer = Client::of(&node.chat).watch("").unwrap();
    (0..150).for_each(|_| viewer.ping());
    assert_eq!(viewer.frame(), None);
}

#[test]
fn a_page_of_history_is_bounded_in_bytes() {
    let node = serve(&["--max-posts", "100"]);
    let ann = Client::of(&node.chat).join("ann");
    (10..50).for_each(|number| _ = ann.say(&format!("{number}{}", "😀".repeat(1998))));
    assert_eq!(ann.get("/chat/rooms/lobby/messages").json["before"], 32);
    assert_eq!(
        [ann.history("").len(), ann.history("?before=32").len()],
        [9, 9]
    );
}

fn mutes_and_limits_follow_the_browser(start: Start<'_>) {
    let node = start(&["--max-posts", "3"]);
    let (site, console) = (Client::of(&node.chat), Client::of(&node.api));
    let first = site.join("one");
    assert_eq!(first.say("hello").status, 201);
    let second = first.join("two");
    assert_eq!(second.say("hello").json["rule"], "repeat");
    assert_eq!(
        ["a", "b", "c"].map(|text| second.say(text).status),
        [201, 201, 429]
    );
    second.post("/chat/leave", json!({}));
    let third = second.join("three");
    assert_eq!(third.say("d").json["rule"], "slow");

    let mute = |nick| {
        console.post(
            "/console/chat",
            json!({"action": "mute", "nick": nick, "seconds": 600}),
        )
    };
    assert_eq!([mute("three").status, mute("nobody").status], [204, 404]);
    assert_eq!(third.join("four").say("e").json["rule"], "mute");
    assert_eq!(first.join("five").say("e").json["rule"], "mute");
    assert_eq!(site.join("one").say("hello").status, 201);
}

fn a_visitor_opens_few_rooms_and_the_host_deletes_them(start: Start<'_>) {
    let node = start(&["--max-rooms", "6"]);
    let (site, console) = (Client::of(&node.chat), Client::of(&node.api));
    let [ann, bob] = ["ann", "bob"].map(|nick| site.join(nick));
    let open = |visitor: &Client, room: u32| {
        visitor.post(
            &format!("/chat/rooms/r{room}/messages"),
            json!({"message": "x"}),
        )
    };
    assert!((0..5).all(|room| open(&ann, room).status == 201));
    assert_eq!(open(&ann, 5).json["code"], "opening_rooms");
    assert_eq!([open(&bob, 5).status, open(&bob, 6).status], [201, 403]);
    let delete = || {
        console
            .post(
                "/console/chat",
                json!({"action": "delete_room", "room": "r0"}),
            )
            .status
    };
    assert_eq!([delete(), delete(), open(&bob, 6).status], [204, 404, 201]);
    assert!(texts(&site.get("/chat/rooms/r0/messages").json).is_empty());
}

fn the_host_finds_and_clears_a_visitors_messages(start: Start<'_>) {
    let node = start(&["--max-posts", "1000"]);
    let (site, console) = (Client::of(&node.chat), Client::of(&node.api));
    let [rowdy, bob] = ["Mallory", "bob"].map(|nick| site.join(nick));
    bob.say("kept");
    (0..70).for_each(|number| _ = rowdy.say(&number.to_string()));
    rowdy
        .join("Eve")
        .post("/chat/rooms/other/messages", json!({"message": "renamed"}));

    let latest = console.get("/console/chat?nick=mallory").json;
    let older = console
        .get(&format!(
            "/console/chat?nick=mallory&before={}",
            latest["before"]
        ))
        .json;
    assert_eq!(
        (texts(&latest).len(), texts(&older).len(), &older["before"]),
        (50, 20, &Value::Null)
    );
    let cleared = console.post("/console/chat", json!({"action": "clear", "nick": "Eve"}));
    assert_eq!(cleared.json["deleted"], 71);
    assert_eq!(texts(&console.get("/console/chat").json), ["kept"]);
}

fn a_join_whose_reply_is_lost_can_be_sent_again(start: Start<'_>) {
    let node = start(&[]);
    let join = |attempt: &str| {
        Client::of(&node.chat).post(
            "/chat/join",
            json!({"nick": "ann", "attempt": attempt.repeat(32)}),
        )
    };
    assert_eq!(
        ["a", "a", "b"].map(|attempt| join(attempt).status),
        [200, 200, 409]
    );
}

#[test]
fn one_address_has_a_share_of_the_connections() {
    let direct = serve(&["--max-per-address", "3"]);
    let viewers = [(); 3].map(|()| Client::of(&direct.chat).watch("").unwrap());
    let turned_away = std::net::TcpStream::connect(&direct.chat).unwrap();
    assert!(
        std::io::read_to_string(turned_away)
            .unwrap()
            .starts_with("HTTP/1.1 503")
    );
    drop(viewers);

    let proxied = serve(&["--max-per-address", "1", "--trusted-proxy", "127.0.0.1"]);
    let watch = |from| {
        Client::of(&proxied.chat)
            .with("x-forwarded-for", from)
            .watch("")
    };
    let viewers = [
        "192.0.2.1:50001",
        "[2001:db8::1]:443",
        "192.0.2.1",
        "2001:db8::2",
    ]
    .map(watch);
    assert_eq!(
        viewers.each_ref().map(|it| it.as_ref().err().copied()),
        [None, None, Some(503), Some(503)]
    );
}

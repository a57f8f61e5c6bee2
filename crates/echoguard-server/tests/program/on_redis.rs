//! Several nodes on one Redis, and Redis failing under them.

use std::time::Duration;

use echoguard_testkit::{Certificates, Cluster, Proxy, Redis, Sentinels, free_port, wait_until};
use serde_json::json;

use crate::support::{Client, error_line, program, serve_on};

#[test]
#[ignore = "needs redis-server"]
fn of_a_hundred_simultaneous_copies_over_two_processes_one_passes() {
    let redis = Redis::start();
    let nodes = [(); 2].map(|()| serve_on(&redis.url(), &["--no-chat"]));
    let line = std::sync::Barrier::new(100);
    for text in ["one", "two", "three"] {
        let verdicts: Vec<_> = std::thread::scope(|scope| {
            let send = |node: &'_ echoguard_testkit::Node| {
                let (api, line) = (Client::of(&node.api), &line);
                scope.spawn(move || {
                    line.wait();
                    api.check("ann", text)
                })
            };
            nodes
                .iter()
                .cycle()
                .take(100)
                .map(send)
                .collect::<Vec<_>>()
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .collect()
        });
        let count = |key, value| {
            verdicts
                .iter()
                .filter(|verdict| verdict[key] == value)
                .count()
        };
        assert_eq!(
            [
                count("allowed", true),
                count("allowed", false),
                count("degraded", true)
            ],
            [1, 99, 0]
        );
    }
}

#[test]
#[ignore = "needs redis-server"]
fn the_command_for_moving_over_shares_the_recipes_keys() {
    let redis = Redis::start();
    let node = serve_on(
        &redis.url(),
        &["--no-chat", "--key-prefix", "", "--match", "exact"],
    );
    let api = Client::of(&node.api);
    redis.run("SET ann5d41402abc4b2a76b9719d911017c592 1 EX 120");
    assert_eq!(
        [
            &api.check("ann", "hello")["allowed"],
            &api.check("bob", "hello")["allowed"]
        ],
        [false, true]
    );
    assert!((110..=120).contains(&redis.ask::<i64>("TTL bob5d41402abc4b2a76b9719d911017c592")));
}

#[test]
#[ignore = "needs redis-server"]
fn viewers_on_every_node_see_one_order() {
    let (redis, cluster) = (Redis::start(), Cluster::start());
    for url in [redis.url(), cluster.url()] {
        let nodes = [(); 2].map(|()| serve_on(&url, &[]));
        let sites = nodes.each_ref().map(|node| Client::of(&node.chat));
        let mut viewers = sites.each_ref().map(|site| site.watch("").unwrap());
        let visitors = [
            sites[0].join("ann").at(&nodes[1]),
            sites[1].join("bob").at(&nodes[0]),
        ];
        assert_eq!(sites[1].try_join("Ann").status, 409);
        std::thread::scope(|scope| {
            for (place, visitor) in visitors.iter().enumerate() {
                scope.spawn(move || {
                    (0..25).for_each(|number| {
                        assert_eq!(visitor.say(&format!("{place}.{number}")).status, 201)
                    })
                });
            }
        });
        assert_eq!(
            viewers.each_mut().map(|viewer| viewer.take(50)),
            [sites[0].history(""), sites[0].history("")]
        );
        assert_eq!(visitors[0].at(&nodes[0]).say("0.0").status, 429);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn in_an_outage_verdicts_go_on_and_the_room_says_that_it_cannot_send() {
    let mut redis = Redis::start();
    redis.kill();
    let [node, allowing, failing] = ["fallback", "allow", "fail"]
        .map(|choice| serve_on(&redis.url(), &["--on-outage", choice]));
    let (api, site) = (Client::of(&node.api), Client::of(&node.chat));
    assert_eq!(
        api.check("ann", "hello"),
        json!({"allowed": true, "degraded": true})
    );
    assert_eq!(api.check("ann", "hello")["rule"], "repeat");
    assert_eq!(
        [(); 2].map(|()| Client::of(&allowing.api).check("ann", "hello")["allowed"].take()),
        [true; 2]
    );
    assert_eq!(
        Client::of(&failing.api).check("ann", "hello")["status"],
        503
    );
    assert_eq!(
        ["/v1/record", "/v1/release"].map(|route| api
            .post(route, json!({"nick": "ann", "message": "x"}))
            .status),
        [503; 2]
    );
    let ready = api.get("/readyz");
    assert!(
        ready.status == 200
            && ready.text.contains("degraded")
            && node.log().contains("Redis is away")
    );
    assert_eq!(
        (
            api.metric(r#"echoguard_store_state{state="away"}"#),
            site.try_join("ann").status
        ),
        (1.0, 503)
    );

    redis.restart();
    wait_until("the room is back", || {
        site.get("/chat/rooms/lobby/messages").status == 200
    });
    let (ann, mut viewer) = (site.join("ann"), site.watch("").unwrap());
    let post = || {
        ann.post(
            "/chat/rooms/lobby/messages",
            json!({"message": "kept", "id": 1}),
        )
        .status
    };
    redis.freeze();
    assert_eq!(post(), 503);
    redis.thaw();
    wait_until("the retry goes through", || post() == 201);
    assert_eq!([viewer.take(1), site.history("")], [["kept"]; 2]);

    redis.restart();
    assert_eq!(viewer.frame().unwrap()["reset"], true);
}

#[test]
#[ignore = "needs redis-server"]
fn a_post_that_a_full_redis_turns_down_starts_no_window() {
    let redis = Redis::start();
    let node = serve_on(&redis.url(), &[]);
    let ann = Client::of(&node.chat).join("ann");
    redis.run("CONFIG SET maxmemory 1");
    assert_eq!(ann.say("hello").status, 503);
    redis.run("CONFIG SET maxmemory 0");
    wait_until("the same text goes through", || {
        ann.say("hello").status == 201
    });
    let seat = redis.ask::<Vec<String>>("KEYS *seat*").remove(0);
    assert!(redis.ask::<i64>(&format!("TTL {seat}")) > 29 * 86_400);
}

#[test]
#[ignore = "needs redis-server"]
fn the_room_carries_on_through_a_sentinel_failover() {
    let mut group = Sentinels::start();
    let nodes = [(); 2].map(|()| serve_on(&group.url(), &[]));
    let (ann, mut viewer) = (
        Client::of(&nodes[0].chat).join("ann"),
        Client::of(&nodes[1].chat).watch("").unwrap(),
    );
    ann.say("before");
    wait_until("the replica has it", || {
        !group.servers[1]
            .ask::<Vec<String>>("KEYS *news*")
            .is_empty()
    });
    group.servers[0].kill();
    wait_until("a post goes through", || {
        ann.post(
            "/chat/rooms/lobby/messages",
            json!({"message": "after", "id": 1}),
        )
        .status
            == 201
    });
    assert_eq!(
        (viewer.take(2), ann.say("before").status),
        (vec!["before".into(), "after".into()], 429)
    );
}

#[test]
#[ignore = "needs redis-server"]
fn risks_are_warnings_and_a_wrong_password_is_an_error() {
    let (certificates, port) = (Certificates::generate(), free_port());
    let config = "maxmemory 100mb\nmaxmemory-policy allkeys-lru\nuser guard on >hunter2 ~* +@all";
    let redis = Redis::with(&format!("{}\n{config}", certificates.redis_config(port)));
    let (url, ca) = (
        format!("rediss://guard:hunter2@localhost:{port}"),
        certificates.path("ca").display().to_string(),
    );
    let node = serve_on(&url, &["--redis-ca", &ca]);
    let api = Client::of(&node.api);
    assert_eq!(
        Client::of(&node.chat).join("ann").say("over TLS").status,
        201
    );
    assert!(
        api.get("/readyz").status == 200
            && api.get("/readyz").text.contains("allkeys-lru")
            && node.log().contains("allkeys-lru")
    );

    redis.run("ACL SETUSER guard resetpass >other");
    redis.run("CLIENT KILL USER guard");
    wait_until("the node is not ready", || api.get("/readyz").status == 503);
    assert_eq!(api.check("ann", "x")["status"], 503);
    let flags = [
        "serve",
        "--no-chat",
        "--api-listen",
        "127.0.0.1:0",
        "--redis",
        &url,
        "--redis-ca",
        &ca,
    ];
    let said = [
        error_line(program().args(flags).output().unwrap()),
        node.log(),
        api.get("/readyz").text,
    ];
    assert!(
        said.iter()
            .all(|text| text.contains("cannot be used") && !text.contains("hunter2")),
        "{said:?}"
    );
}

#[test]
#[ignore = "needs redis-server"]
fn viewers_start_over_when_a_lost_message_gives_its_number_to_another() {
    let redis = Redis::start();
    let node = serve_on(&redis.url(), &[]);
    let ann = Client::of(&node.chat).join("ann");
    let mut viewer = ann.watch("").unwrap();
    ann.say("lost");
    assert_eq!(viewer.take(1), ["lost"]);
    let log = redis.ask::<Vec<String>>("KEYS *log*").remove(0);
    redis.run("XADD other 1 time 1 nick bob message instead deletes 0");
    redis.run(&format!("RENAME other {log}"));
    ann.say("next");
    assert_eq!(viewer.frame().unwrap()["reset"], true);
}

#[test]
#[ignore = "needs redis-server"]
fn a_post_whose_verdict_is_lost_starts_no_window() {
    let redis = Redis::start();
    let proxy = Proxy::to(redis.port);
    let node = serve_on(&proxy.url(), &["--on-outage", "fail"]);
    let ann = Client::of(&node.chat).join("ann");
    proxy.lose_replies_once_asked("-text.chat.");
    assert_eq!(ann.say("hello").status, 503);
    wait_until("the window is taken back", || {
        redis.ask::<Vec<String>>("KEYS *-text.chat.").is_empty()
    });
    assert_eq!(ann.say("hello").status, 201);
}

#[test]
#[ignore = "needs redis-server"]
fn a_user_without_the_chat_rooms_commands_cannot_start_it() {
    let redis = Redis::with("user guard on >secret ~* +@all -@stream");
    let url = format!("redis://guard:secret@127.0.0.1:{}", redis.port);
    let flags = [
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--api-listen",
        "127.0.0.1:0",
        "--redis",
        &url,
    ];
    assert!(error_line(program().args(flags).output().unwrap()).contains("cannot be used"));
}

#[test]
#[ignore = "needs redis-server"]
fn a_failover_by_hand_loses_no_acknowledged_message() {
    let group = Sentinels::start();
    let node = serve_on(&group.url(), &["--max-posts", "10000"]);
    let ann = Client::of(&node.chat).join("ann");
    let mut sent = Vec::new();
    std::thread::scope(|scope| {
        let failover = scope.spawn(|| {
            group.fail_over();
            std::thread::sleep(Duration::from_millis(500));
        });
        while !failover.is_finished() {
            let text = sent.len().to_string();
            assert_eq!(ann.say(&text).status, 201);
            sent.push(text);
            std::thread::sleep(Duration::from_millis(10));
        }
    });
    assert_eq!(ann.history("?limit=500"), sent);
}

#[test]
#[ignore = "needs redis-server"]
fn posts_go_on_while_their_slots_move() {
    let cluster = Cluster::start();
    let node = serve_on(&cluster.url(), &["--max-posts", "10000"]);
    let ann = Client::of(&node.chat).join("ann");
    let mut sent = Vec::new();
    let mut post = || {
        sent.push(sent.len().to_string());
        assert_eq!(ann.say(&sent[sent.len() - 1]).status, 201);
    };
    post();
    for (from, to) in [(0, 1), (1, 2), (2, 0)] {
        cluster.reshard(from, to, &mut post);
    }
    assert_eq!(ann.history("?limit=500"), sent);
}

#[test]
#[ignore = "needs redis-server"]
fn an_idle_node_sends_a_command_in_ten_seconds_at_most() {
    let redis = Redis::start();
    let _node = serve_on(&redis.url(), &[]);
    let mut connection = redis.connection().unwrap();
    let mut commands_after = |seconds| {
        std::thread::sleep(Duration::from_secs(seconds));
        let info: String = redis::cmd("INFO").query(&mut connection).unwrap();
        let count = info
            .lines()
            .find_map(|line| line.strip_prefix("total_commands_processed:"));
        count.unwrap().parse::<u32>().unwrap()
    };
    let settled = commands_after(8);
    // One of them is the question itself.
    assert!(commands_after(10) - settled <= 2);
}

//! Redis as it is run: logins, TLS, Sentinel and Cluster.

use echoguard::redis::{Address, State};
use echoguard::{Error, Message, Preset, RedisGuard};
use echoguard_testkit::{Cluster, Redis, Sentinels, Twemproxy, wait_until};

use crate::support::Blocking;
use crate::support::on_redis::{connect, patient};
use crate::support::run;

/// A message that one node accepts, Redis refuses to another.
#[track_caller]
pub fn assert_shared(nodes: &[Blocking; 2], text: &str) {
    nodes.iter().for_each(Blocking::wait_for_redis);
    for nick in ["ann", "bob", "cy", "di", "ed", "flo"] {
        let [first, second] = nodes
            .each_ref()
            .map(|node| node.check(&Message::new(nick, text)).unwrap());
        assert!(
            first.is_allowed() && !second.is_allowed() && !second.degraded,
            "{first:?}, then {second:?}"
        );
    }
}

fn two_nodes(url: &str) -> [Blocking; 2] {
    [(); 2].map(|()| connect(patient(url).deadline(std::time::Duration::from_secs(1))))
}

pub fn refusal_to_connect(address: Address) -> String {
    match run(RedisGuard::builder(address).connect()) {
        Err(Error::Misconfigured(cause)) => cause.to_string(),
        other => panic!("{other:?}"),
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_unix_socket() {
    let redis = Redis::start();
    let socket = format!("unix://{}/redis.sock", redis.dir().display());
    assert_shared(
        &[connect(patient(&socket)), connect(patient(&redis.url()))],
        "hello",
    );
}

#[test]
#[ignore = "needs redis-server"]
fn passwords_and_acl_users() {
    let redis = Redis::with(
        "requirepass p@ss/word\n\
         user guard on >hunter2 ~echoguard:* +@all -@dangerous\n\
         user weak on >hunter2 ~* +@all -set",
    );
    let url = |login| format!("redis://{login}127.0.0.1:{}", redis.port);
    let nodes = [":p%40ss%2Fword@", "guard:hunter2@"].map(|login| connect(patient(&url(login))));
    assert_shared(&nodes, "hello");
    assert!(nodes[1].warns_of("INFO is denied") && nodes[0].health().warnings.is_empty());
    for login in ["", ":hunter2@", "guard:hunter22@", "weak:hunter2@"] {
        assert!(!refusal_to_connect(url(login).parse().unwrap()).contains("hunter2"));
    }
}

#[test]
#[ignore = "needs redis-server"]
fn sentinel_failovers_by_hand_and_by_a_kill() {
    let mut group = Sentinels::start();
    let nodes = two_nodes(&group.url());
    assert_shared(&nodes, "before");

    group.fail_over();
    wait_until("both nodes write to the new primary", || {
        nodes.iter().all(|node| {
            let nick = fastrand::u64(..).to_string();
            node.allows(&nick, "x")
                && !group.servers[1]
                    .ask::<Vec<String>>(&format!("KEYS *{nick}*"))
                    .is_empty()
        })
    });
    assert_shared(&nodes, "after the first");

    wait_until("the old primary follows", || {
        group.servers[0].says("INFO replication", "master_link_status:up")
    });
    group.servers[1].kill();
    group.sentinels[0].kill();
    wait_until("the sentinels fail over", || group.primary() == 0);
    assert_shared(&nodes, "after the second");
}

#[test]
#[ignore = "needs redis-server"]
fn a_cluster_spreads_load_and_survives_resharding_and_a_failover() {
    let mut cluster = Cluster::start();
    let nodes = two_nodes(&cluster.url());
    let nicks: Vec<_> = (0..90).map(|number| format!("}}{{user{number}")).collect();
    assert!(nicks.iter().all(|nick| nodes[0].allows(nick, "hello")));
    assert!(
        cluster.nodes[..3]
            .iter()
            .all(|node| node.ask::<u32>("DBSIZE") >= 15)
    );

    let assert_remembered = || {
        let verdicts = nodes[1].check_batch(
            &nicks
                .iter()
                .map(|nick| Message::new(nick, "hello"))
                .collect::<Vec<_>>(),
        );
        assert!(
            verdicts
                .unwrap()
                .iter()
                .all(|verdict| !verdict.is_allowed() && !verdict.degraded)
        );
    };
    // Under load, so that other commands come between a redirect and the command that follows it.
    std::thread::scope(|scope| {
        let resharding = scope.spawn(|| cluster.reshard(1, 2, assert_remembered));
        while !resharding.is_finished() {
            assert_remembered();
        }
    });
    assert_shared(&nodes, "after resharding");

    wait_until("the replica has it all", || {
        cluster.nodes[3].ask::<u32>("DBSIZE") == cluster.nodes[0].ask::<u32>("DBSIZE")
    });
    cluster.nodes[0].kill();
    wait_until("the replica takes over", || {
        cluster.nodes[3].says("INFO replication", "role:master")
    });
    wait_until("the Cluster is up", || {
        cluster.nodes[1..]
            .iter()
            .all(|node| node.says("CLUSTER INFO", "cluster_state:ok"))
    });
    wait_until("both nodes reach each shard", || {
        nodes.iter().all(|node| {
            nicks
                .iter()
                .all(|nick| !node.peek(&Message::new(nick, "x")).unwrap().degraded)
        })
    });
    assert_shared(&nodes, "after the failover");
    assert_remembered();
}

#[test]
#[ignore = "needs redis-server"]
fn the_wrong_kind_of_address_is_an_error() {
    let (cluster, single) = (Cluster::start(), Redis::start());
    for node in &cluster.nodes {
        assert!(refusal_to_connect(node.url().parse().unwrap()).contains("redis+cluster://"));
    }
    let as_cluster = format!("redis+cluster://127.0.0.1:{}", single.port);
    assert!(refusal_to_connect(as_cluster.parse().unwrap()).contains("cluster support disabled"));
}

#[test]
#[ignore = "needs redis-server"]
fn without_sentinels_the_last_primary_is_tried() {
    let mut group = Sentinels::start();
    let nodes = two_nodes(&group.url());
    group.sentinels.iter_mut().for_each(Redis::kill);
    group.servers[0].freeze();
    assert!(
        nodes[0]
            .check(&Message::new("ann", "frozen"))
            .unwrap()
            .degraded
    );
    group.servers[0].thaw();
    assert_shared(&nodes, "thawed");
}

#[test]
#[ignore = "needs redis-server"]
fn a_half_moved_slot_loses_nothing() {
    let cluster = Cluster::start();
    let plain = two_nodes(&cluster.url());
    let presets = plain
        .each_ref()
        .map(|node| node.in_namespace("p", Preset::Community.into()));
    let in_room = |text| Message::new("ann", text).room("lobby");
    assert!(plain[0].check(&in_room("before")).unwrap().is_allowed());
    let from = cluster
        .nodes
        .iter()
        .position(|node| !node.ask::<Vec<String>>("KEYS *lobby*").is_empty());
    let from = from.unwrap() % 3;
    let long = in_room("a long message, sent while the slot moves");
    cluster.reshard(from, (from + 1) % 3, || {
        let verdicts = plain[1]
            .check_batch(&["before", "during", "during"].map(in_room))
            .unwrap();
        assert!(
            verdicts.iter().all(|verdict| !verdict.degraded),
            "{verdicts:?}"
        );
        assert!(!verdicts[0].is_allowed() && !verdicts[2].is_allowed());
        let _ = presets[0].check(&long).unwrap();
    });
    wait_until("it is written back", || {
        !presets[1].peek(&long).unwrap().is_allowed()
    });
}

#[test]
#[ignore = "needs redis-server"]
fn a_server_that_turns_a_connection_down_says_why() {
    let full = Redis::with("maxclients 1");
    let mut only_client = None;
    wait_until("the one place is taken", || {
        only_client = full.connection().ok();
        only_client
            .as_mut()
            .is_some_and(|it| redis::cmd("PING").exec(it).is_ok())
    });
    let state = connect(patient(&full.url())).health().state;
    assert!(
        matches!(&state, State::Away(cause) if cause.contains("max number of clients")),
        "{state:?}"
    );

    let cluster = Cluster::start();
    cluster.nodes[2].run("CONFIG SET requirepass other");
    let cause = refusal_to_connect(cluster.url().parse().unwrap());
    assert!(
        cause.contains(&format!(":{}: NOAUTH", cluster.nodes[2].port)),
        "{cause}"
    );
}

#[test]
#[ignore = "needs redis-server"]
fn the_manuals_acl_line_is_enough_on_a_cluster() {
    let manual = include_str!("../../../../../docs/redis.md");
    let line = manual
        .lines()
        .find(|line| line.starts_with("ACL SETUSER"))
        .unwrap();
    let cluster = Cluster::start();
    cluster.nodes.iter().for_each(|node| node.run(line));
    let nodes = two_nodes(&cluster.url().replace("://", "://echoguard:PASSWORD@"));
    assert_shared(&nodes, "hello");
    assert_eq!(nodes[0].health().warnings, [""; 0]);
}

#[test]
#[ignore = "needs redis-server and nutcracker"]
fn two_shards_behind_twemproxy() {
    let shards = [Redis::start(), Redis::start()];
    let proxy = Twemproxy::before(&shards);
    let as_one_server = format!("redis://127.0.0.1:{}", proxy.port);
    assert!(refusal_to_connect(as_one_server.parse().unwrap()).contains("redis+proxy://"));

    let nodes = two_nodes(&format!("redis+proxy://127.0.0.1:{}", proxy.port));
    assert_shared(&nodes, "hello");
    let nodes = nodes.map(|node| node.in_namespace("", Preset::Community.into()));
    let spaces: Vec<_> = (0..40).map(|number| format!("club{number}")).collect();
    let long = Message::new("ann", "a message that is long enough for each rule");
    let messages: Vec<_> = spaces.iter().map(|space| long.space(space)).collect();
    for (node, is_allowed) in nodes.iter().zip([true, false]) {
        let verdicts = node.check_batch(&messages).unwrap();
        assert!(
            verdicts
                .iter()
                .all(|it| it.is_allowed() == is_allowed && !it.degraded)
        );
    }
    assert!(shards.iter().all(|shard| shard.ask::<u32>("DBSIZE") > 40));
}

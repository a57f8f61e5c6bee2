//! Redis as it is run: logins, TLS, Sentinel and Cluster.

use echoguard::redis::Address;
use echoguard::{Error, Message, RedisGuard};
use echoguard_testkit::{Certificates, Cluster, Redis, Sentinels, free_port, wait_until};

use crate::support::AnyGuard;
use crate::support::on_redis::{connect, patient, run};

/// A message that one node accepts, Redis refuses to another.
#[track_caller]
fn assert_shared(nodes: &[AnyGuard; 2], text: &str) {
    nodes.iter().for_each(AnyGuard::wait_for_redis);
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

fn two_nodes(url: &str) -> [AnyGuard; 2] {
    [(); 2].map(|()| connect(patient(url).deadline(std::time::Duration::from_secs(1))))
}

fn refusal_to_connect(address: Address) -> String {
    match run(RedisGuard::builder(address).connect()) {
        Err(Error::Misconfigured(cause)) => cause,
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
        "requirepass p@ss/word\nuser guard on >hunter2 ~echoguard:* +@all -@dangerous\nuser weak on >hunter2 ~* +@all -set",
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
fn tls_with_a_private_authority() {
    let (certificates, port) = (Certificates::generate(), free_port());
    let redis = Redis::with(&certificates.redis_config(port));
    let address: Address = format!("rediss://localhost:{port}").parse().unwrap();
    let secure = connect(
        RedisGuard::builder(address.clone().with_ca(certificates.authority()))
            .deadline(std::time::Duration::from_secs(10)),
    );
    assert_shared(&[secure, connect(patient(&redis.url()))], "hello");
    assert!(
        refusal_to_connect(address.with_ca(Certificates::generate().authority()))
            .contains("certificate")
    );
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

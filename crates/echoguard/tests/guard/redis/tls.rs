//! Certificates as Redis servers really have them.

use echoguard::RedisGuard;
use echoguard::redis::Address;
use echoguard_testkit::{Certificates, Cluster, Redis, free_port};

use super::topologies::{assert_shared, refusal_to_connect};
use crate::support::on_redis::connect;
use crate::support::{Blocking, seconds};

fn serve(certificates: &Certificates, more: &str) -> (Redis, String) {
    let port = free_port();
    let redis = Redis::with(&format!("{}\n{more}", certificates.redis_config(port)));
    (redis, format!("rediss://localhost:{port}"))
}

fn trusting(certificates: &Certificates, url: &str) -> Address {
    url.parse::<Address>()
        .unwrap()
        .with_ca(certificates.authority())
}

#[track_caller]
fn assert_works(address: Address) -> Blocking {
    let nodes =
        [(); 2].map(|()| connect(RedisGuard::builder(address.clone()).deadline(seconds(10))));
    assert_shared(&nodes, "hello");
    let [node, _] = nodes;
    node
}

#[test]
#[ignore = "needs redis-server"]
fn a_private_authority_a_common_name_alone_and_a_self_signed_certificate() {
    let stranger = Certificates::generate();
    for certificates in [
        Certificates::generate(),
        Certificates::for_names(&[]),
        Certificates::self_signed(),
    ] {
        let (_redis, url) = serve(&certificates, "");
        assert_works(trusting(&certificates, &url));
        assert!(refusal_to_connect(trusting(&stranger, &url)).contains("certificate"));
        assert!(refusal_to_connect(url.parse().unwrap()).contains("certificate"));
    }
    assert!(tokio_rustls::rustls::crypto::CryptoProvider::get_default().is_none());
}

#[test]
#[ignore = "needs redis-server"]
fn a_certificate_for_another_name_needs_verification_turned_off() {
    let certificates = Certificates::for_names(&["elsewhere.test"]);
    let (_redis, url) = serve(&certificates, "");
    assert!(refusal_to_connect(trusting(&certificates, &url)).contains("not valid for name"));
    let guard = assert_works(format!("{url}?verify=off").parse().unwrap());
    assert!(guard.warns_of("VERIFICATION IS OFF"));
}

#[test]
#[ignore = "needs redis-server"]
fn a_client_certificate() {
    let certificates = Certificates::generate();
    let (_redis, url) = serve(&certificates, "tls-auth-clients yes");
    let address = trusting(&certificates, &url);
    assert!(refusal_to_connect(address.clone()).contains("CertificateRequired"));
    assert_works(
        address.with_client_certificate(certificates.read("cert"), certificates.read("key")),
    );
}

#[test]
#[ignore = "needs redis-server"]
fn a_cluster_that_announces_addresses_under_a_certificate_for_its_name() {
    let certificates = Certificates::for_names(&["localhost"]);
    let (_cluster, ports) = Cluster::with_tls(&certificates);
    assert_works(trusting(
        &certificates,
        &format!("rediss+cluster://localhost:{}", ports[0]),
    ));
}

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use percent_encoding::percent_decode_str;

use crate::Error;

/// Where Redis is, and how to log in. It prints without its passwords.
///
/// | Form | Topology |
/// |---|---|
/// | `redis://[user:password@]host[:port][/db]` | one server |
/// | `unix:///path[?db=0&user=u&pass=p]` | one server, on a Unix socket |
/// | `redis+cluster://[user:password@]host:port,host:port` | a Cluster |
/// | `redis+sentinel://[user:password@]host:port,host:port/name[/db]` | Sentinel |
/// | `redis+proxy://[user:password@]host[:port]` | a proxy that shards by hash tag |
///
/// `rediss` in place of `redis` uses TLS, and `?verify=off` then takes any certificate. Sentinels
/// that ask for a login of their own take `?sentinel_user=u&sentinel_pass=p`.
#[derive(Clone)]
pub struct Address {
    pub(super) topology: Topology,
    pub(super) tls: bool,
    pub(super) login: Login,
    pub(super) db: i64,
    pub(super) ca: Option<Vec<u8>>,
    /// The certificate and its key, in PEM.
    pub(super) client_certificate: Option<(Vec<u8>, Vec<u8>)>,
    pub(super) verifies: bool,
}

#[derive(Clone)]
pub(super) enum Topology {
    Single(Node),
    Proxy(Node),
    Unix(PathBuf),
    Cluster(Vec<Node>),
    Sentinel {
        sentinels: Vec<Node>,
        name: String,
        login: Login,
    },
}

pub(super) type Node = (String, u16);

#[derive(Clone, Default)]
pub(super) struct Login {
    pub user: Option<String>,
    pub password: Option<String>,
}

impl Address {
    /// Trusts the certificate authorities in this PEM text instead of the system's.
    #[must_use]
    pub fn with_ca(self, pem: Vec<u8>) -> Self {
        Self {
            ca: Some(pem),
            ..self
        }
    }

    /// Shows this certificate to a Redis that asks for one. Both it and its key are PEM text.
    #[must_use]
    pub fn with_client_certificate(self, certificate: Vec<u8>, key: Vec<u8>) -> Self {
        Self {
            client_certificate: Some((certificate, key)),
            ..self
        }
    }

    /// Whether it is a proxy, which passes on only some commands.
    pub fn is_proxy(&self) -> bool {
        matches!(self.topology, Topology::Proxy(_))
    }

    /// Whether keys must carry hash tags.
    pub(super) fn is_sharded(&self) -> bool {
        self.is_cluster() || self.is_proxy()
    }

    /// The hosts that the address itself names.
    pub(super) fn hosts(&self) -> &[Node] {
        match &self.topology {
            Topology::Single(node) | Topology::Proxy(node) => std::slice::from_ref(node),
            Topology::Cluster(nodes)
            | Topology::Sentinel {
                sentinels: nodes, ..
            } => nodes,
            Topology::Unix(_) => &[],
        }
    }

    /// Whether it is a Cluster.
    pub fn is_cluster(&self) -> bool {
        matches!(self.topology, Topology::Cluster(_))
    }

    /// Takes the passwords out of a text, since Redis quotes the arguments of some errors.
    pub(super) fn scrub(&self, text: String) -> String {
        let sentinels = match &self.topology {
            Topology::Sentinel { login, .. } => login.password.as_ref(),
            _ => None,
        };
        self.login
            .password
            .iter()
            .chain(sentinels)
            .fold(text, |text, password| text.replace(password, "***"))
    }
}

/// No error quotes the address: any part of a mistyped one may be a password.
fn malformed(problem: &str) -> Error {
    Error::Misconfigured(format!("the address {problem}").into())
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self, Error> {
        let url = url.trim();
        let (scheme, rest) = if url.starts_with('/') {
            ("unix", url)
        } else {
            url.split_once("://").unwrap_or_default()
        };
        let (transport, kind) = scheme.split_once('+').unwrap_or((scheme, ""));
        let (userinfo, rest) = rest
            .rsplit_once('@')
            .filter(|_| !rest.starts_with('/'))
            .unwrap_or(("", rest));
        if userinfo
            .split_once('?')
            .is_some_and(|(_, query)| query.contains('='))
        {
            return Err(malformed(
                "has an @ after its options; in a password, write @ as %40 and ? as %3F",
            ));
        }
        let (user, password) = userinfo.split_once(':').unwrap_or((userinfo, ""));
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, path) = place.split_once('/').unwrap_or((place, ""));

        let mut login = Login {
            user: decoded(user),
            password: decoded(password),
        };
        let mut sentinel_login = Login::default();
        let mut db = "";
        let mut verifies = true;
        for option in query.split('&').filter(|option| !option.is_empty()) {
            match option.split_once('=').unwrap_or_default() {
                ("db", value) => db = value,
                ("verify", "off") if transport == "rediss" => verifies = false,
                ("user", value) => login.user = decoded(value),
                ("pass" | "password", value) => login.password = decoded(value),
                ("sentinel_user", value) => sentinel_login.user = decoded(value),
                ("sentinel_pass" | "sentinel_password", value) => {
                    sentinel_login.password = decoded(value)
                }
                _ => {
                    return Err(malformed(
                        "takes only the options db, user, pass, sentinel_user, sentinel_pass \
                         and, with TLS, verify=off",
                    ));
                }
            }
        }
        if login.user.is_some() && login.password.is_none() {
            return Err(malformed(
                "has a user but no password; write user:password@ or :password@",
            ));
        }

        let (topology, path_db) = match (transport, kind) {
            ("unix", "") | ("redis", "unix") => (
                Topology::Unix(decoded(place).unwrap_or_default().into()),
                "",
            ),
            ("redis" | "rediss", "") => (Topology::Single(node(hosts, 6379)?), path),
            ("redis" | "rediss", "proxy") => (Topology::Proxy(node(hosts, 6379)?), path),
            ("redis" | "rediss", "cluster") => (Topology::Cluster(nodes(hosts, 6379)?), path),
            ("redis" | "rediss", "sentinel") => {
                let (name, db) = path.split_once('/').unwrap_or((path, ""));
                let name = decoded(name).ok_or_else(|| {
                    malformed(
                        "needs the primary's name, as in redis+sentinel://host:26379/mymaster",
                    )
                })?;
                (
                    Topology::Sentinel {
                        sentinels: nodes(hosts, 26379)?,
                        name,
                        login: sentinel_login,
                    },
                    db,
                )
            }
            _ => {
                return Err(malformed(
                    "must start with redis://, rediss://, unix://, redis+cluster://, \
                     redis+sentinel:// or redis+proxy://",
                ));
            }
        };
        let db = [path_db, db]
            .into_iter()
            .find(|db| !db.is_empty())
            .unwrap_or("0");
        let db = db
            .parse::<u16>()
            .map_err(|_| malformed("has a database that is not a number"))?
            .into();
        if db != 0 && matches!(topology, Topology::Cluster(_)) {
            return Err(malformed(
                "names a database, but a Cluster has only database 0",
            ));
        }
        Ok(Self {
            topology,
            tls: transport == "rediss",
            login,
            db,
            ca: None,
            client_certificate: None,
            verifies,
        })
    }
}

fn decoded(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| percent_decode_str(text).decode_utf8_lossy().into_owned())
}

fn nodes(hosts: &str, default_port: u16) -> Result<Vec<Node>, Error> {
    hosts
        .split(',')
        .map(|host| node(host.trim(), default_port))
        .collect()
}

fn node(text: &str, default_port: u16) -> Result<Node, Error> {
    let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((host, port)) => (
            host,
            port.parse()
                .map_err(|_| malformed("has a port that is not a number up to 65535"))?,
        ),
        None => (text, default_port),
    };
    if host.is_empty() || host.contains(',') {
        return Err(malformed(
            "needs one host, or several after redis+cluster:// or redis+sentinel://",
        ));
    }
    Ok((host.trim_matches(['[', ']']).to_owned(), port))
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.tls { "rediss" } else { "redis" };
        let list = |nodes: &[Node]| {
            nodes
                .iter()
                .map(|(host, port)| format!("{host}:{port}"))
                .collect::<Vec<_>>()
                .join(",")
        };
        match &self.topology {
            Topology::Single((host, port)) => write!(f, "{scheme}://{host}:{port}"),
            Topology::Proxy((host, port)) => write!(f, "{scheme}+proxy://{host}:{port}"),
            Topology::Unix(path) => write!(f, "unix://{}", path.display()),
            Topology::Cluster(nodes) => write!(f, "{scheme}+cluster://{}", list(nodes)),
            Topology::Sentinel {
                sentinels, name, ..
            } => {
                write!(f, "{scheme}+sentinel://{}/{name}", list(sentinels))
            }
        }
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_read_and_printed_without_its_password() {
        for (url, printed, db) in [
            (
                "redis://:s3@c/r#t@db.example/2",
                "redis://db.example:6379",
                2,
            ),
            (
                "rediss://app:s3%40c%2Fr%23t@[::1]:7000",
                "rediss://::1:7000",
                0,
            ),
            (
                "unix:///run/redis.sock?db=3&pass=s3@c/r#t",
                "unix:///run/redis.sock",
                3,
            ),
            (
                "rediss+cluster://:s3@c/r#t@a:1,b",
                "rediss+cluster://a:1,b:6379",
                0,
            ),
            (
                "redis+sentinel://:s3@c/r#t@a,b:2/main/1",
                "redis+sentinel://a:26379,b:2/main",
                1,
            ),
        ] {
            let address: Address = url.parse().unwrap();
            assert_eq!((format!("{address:?}").as_str(), address.db), (printed, db));
            assert_eq!(address.login.password.as_deref(), Some("s3@c/r#t"));
        }
    }

    #[test]
    fn a_mistyped_address_is_not_quoted() {
        for url in [
            "secret",
            "http://:secret@a",
            "redis://app:secret",
            "redis://secret@a",
            "redis://a/secret",
            "redis://a?secret",
            "redis://a:1?pass=x@secret",
            "redis+sentinel://:secret@a",
        ] {
            let error = url.parse::<Address>().unwrap_err().to_string();
            assert!(
                error.contains("the address") && !error.contains("secret"),
                "{error}"
            );
        }
    }
}

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::builder::BoolishValueParser;
use echoguard::OnOutage;
use echoguard::policy::parse_duration;

use crate::{chat, policy};

#[derive(clap::Args)]
pub struct Options {
    /// Where the chat room listens
    #[arg(
        long,
        env = "ECHOGUARD_LISTEN",
        value_name = "HOST:PORT",
        default_value = "127.0.0.1:8080"
    )]
    #[arg(value_parser = address)]
    pub listen: SocketAddr,
    /// Where the API and the console listen
    #[arg(
        long,
        env = "ECHOGUARD_API_LISTEN",
        value_name = "HOST:PORT",
        default_value = "127.0.0.1:8081"
    )]
    #[arg(value_parser = address)]
    pub api_listen: SocketAddr,
    /// The token that the API and the console ask for; required beyond loopback
    #[arg(
        long,
        env = "ECHOGUARD_API_TOKEN",
        value_name = "TOKEN",
        hide_env_values = true
    )]
    #[arg(value_parser = crate::http::not_blank)]
    pub api_token: Option<String>,
    /// Serve the API alone
    #[arg(long, env = "ECHOGUARD_NO_CHAT", value_parser = BoolishValueParser::new())]
    pub no_chat: bool,
    /// The most open connections on each listener
    #[arg(
        long,
        env = "ECHOGUARD_MAX_CONNECTIONS",
        value_name = "N",
        default_value_t = 20_000
    )]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub max_connections: u32,

    /// The embedded store's folder [default: echoguard in the user's data folder]
    #[arg(
        long,
        env = "ECHOGUARD_DATA_DIR",
        value_name = "DIR",
        help_heading = "Store"
    )]
    pub data_dir: Option<PathBuf>,
    /// The cap on the memory of open windows
    #[arg(
        long,
        env = "ECHOGUARD_MAX_MEMORY",
        value_name = "SIZE",
        default_value = "512MiB",
        help_heading = "Store"
    )]
    pub max_memory: ByteSize,
    /// Keep all state in Redis: redis://, unix://, redis+cluster://, +sentinel:// or +proxy://
    #[arg(
        long,
        env = "ECHOGUARD_REDIS",
        value_name = "URL",
        hide_env_values = true,
        help_heading = "Store"
    )]
    pub redis: Option<String>,
    /// A PEM file of Redis's certificate, or of the authority that signed it
    #[arg(
        long,
        env = "ECHOGUARD_REDIS_CA",
        value_name = "FILE",
        requires = "redis",
        help_heading = "Store"
    )]
    pub redis_ca: Option<PathBuf>,
    /// A PEM file of the certificate to show to Redis
    #[arg(
        long,
        env = "ECHOGUARD_REDIS_CERT",
        value_name = "FILE",
        requires = "redis_key",
        help_heading = "Store"
    )]
    pub redis_cert: Option<PathBuf>,
    /// A PEM file of that certificate's private key
    #[arg(
        long,
        env = "ECHOGUARD_REDIS_KEY",
        value_name = "FILE",
        requires = "redis_cert",
        help_heading = "Store"
    )]
    pub redis_key: Option<PathBuf>,
    /// What every Redis key starts with
    #[arg(
        long,
        env = "ECHOGUARD_KEY_PREFIX",
        value_name = "PREFIX",
        default_value = "echoguard:",
        help_heading = "Store"
    )]
    pub key_prefix: String,
    /// How long Redis may take to answer before it counts as away
    #[arg(
        long,
        env = "ECHOGUARD_REDIS_DEADLINE",
        value_name = "DURATION",
        default_value = "250ms"
    )]
    #[arg(value_parser = parse_duration, help_heading = "Store")]
    pub redis_deadline: Duration,
    /// What a check does without Redis: fallback, allow or fail
    #[arg(
        long,
        env = "ECHOGUARD_ON_OUTAGE",
        value_name = "CHOICE",
        default_value = "fallback",
        help_heading = "Store"
    )]
    pub on_outage: OnOutage,

    #[command(flatten)]
    pub chat: chat::Settings,
    #[command(flatten)]
    pub policy: policy::Flags,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let found = text
        .to_socket_addrs()
        .ok()
        .and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    found.ok_or("expected an address and a port, such as 127.0.0.1:8080")
}

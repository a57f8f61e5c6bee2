use std::net::IpAddr;
use std::sync::Arc;

use clap::value_parser;
use ipnet::IpNet;

use super::names;
use crate::http::quota::Quota;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Chat room")]
pub struct Settings {
    /// A code that visitors need, to read as well as to write
    #[arg(
        long,
        env = "ECHOGUARD_JOIN_CODE",
        value_name = "CODE",
        hide_env_values = true
    )]
    #[arg(value_parser = crate::http::not_blank)]
    pub join_code: Option<String>,
    /// The only rooms [default: any address is a room]
    #[arg(
        long,
        env = "ECHOGUARD_ROOMS",
        value_name = "A,B",
        value_delimiter = ','
    )]
    #[arg(value_parser = room)]
    pub rooms: Vec<String>,
    /// Addresses or ranges of reverse proxies whose X-Forwarded-* headers count
    #[arg(
        long,
        env = "ECHOGUARD_TRUSTED_PROXY",
        value_name = "IP",
        value_delimiter = ','
    )]
    #[arg(value_parser = range)]
    pub trusted_proxy: Vec<IpNet>,
    /// The most characters in a message
    #[arg(
        long,
        env = "ECHOGUARD_MAX_LENGTH",
        value_name = "N",
        default_value_t = 2000
    )]
    #[arg(value_parser = value_parser!(u32).range(1..=16_000))]
    pub max_length: u32,
    /// The most posts by one visitor in 10 s
    #[arg(
        long,
        env = "ECHOGUARD_MAX_POSTS",
        value_name = "N",
        default_value_t = 30
    )]
    #[arg(value_parser = value_parser!(u32).range(1..=10_000))]
    pub max_posts: u32,
    /// The most attempts to join from one address in a minute
    #[arg(
        long,
        env = "ECHOGUARD_MAX_JOINS",
        value_name = "N",
        default_value_t = 120
    )]
    #[arg(value_parser = value_parser!(u32).range(1..=10_000))]
    pub max_joins: u32,
    /// The most open connections from one address [default: 2000, or a quarter of all]
    #[arg(long, env = "ECHOGUARD_MAX_PER_ADDRESS", value_name = "N")]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub max_per_address: Option<u32>,
    /// The most rooms with messages
    #[arg(
        long,
        env = "ECHOGUARD_MAX_ROOMS",
        value_name = "N",
        default_value_t = 200
    )]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub max_rooms: u32,
    /// How many messages each room keeps
    #[arg(
        long,
        env = "ECHOGUARD_HISTORY",
        value_name = "N",
        default_value_t = 5000
    )]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub history: u32,
}

impl Settings {
    /// The default is enough for a school behind one address, at three connections a page.
    pub fn quota(&self, max_connections: usize) -> Arc<Quota> {
        let default = (max_connections / 4).clamp(100, 2000);
        let most = self.max_per_address.map_or(default, |most| most as usize);
        Quota::new(most, &self.trusted_proxy)
    }

    /// The room at `/`.
    pub fn home(&self) -> &str {
        self.rooms
            .first()
            .filter(|_| !self.rooms.iter().any(|room| room == "lobby"))
            .map_or("lobby", |room| room)
    }
}

fn room(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned())
        .filter(|room| names::is_room(room))
        .ok_or(names::ROOM_FORM)
}

fn range(text: &str) -> Result<IpNet, &'static str> {
    let range = text
        .trim()
        .parse()
        .or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
    range.map_err(|_| "expected an address or a range, such as 127.0.0.1 or 10.0.0.0/8")
}

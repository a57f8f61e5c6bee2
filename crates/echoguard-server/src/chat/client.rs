//! Where a request really comes from, with a reverse proxy or without.

use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;

use axum::http::{HeaderMap, HeaderName, header};
use ipnet::IpNet;

use crate::http::listener::Peer;
use crate::http::{header_text, is_same_origin};

#[derive(Clone)]
pub struct Client {
    /// For IPv6 the /64, since one subscriber has all of it.
    pub network: IpAddr,
    pub is_https: bool,
    pub is_foreign_page: bool,
    _connection: Arc<Peer>,
}

impl Client {
    pub fn new(peer: Arc<Peer>, headers: &HeaderMap, proxies: &[IpNet]) -> Self {
        let is_proxy = |address: &IpAddr| proxies.iter().any(|range| range.contains(address));
        let forwarded = |name| {
            header_text(headers, HeaderName::from_static(name)).filter(|_| is_proxy(&peer.address))
        };

        // Each proxy adds its own caller on the right; all left of the first stranger is hearsay.
        let lists = headers
            .get_all("x-forwarded-for")
            .into_iter()
            .map(|list| list.to_str().unwrap_or_default());
        let mut hops = lists
            .flat_map(|list| list.split(','))
            .rev()
            .map(|hop| hop.trim().parse::<IpAddr>());
        let mut address = peer.address;
        while is_proxy(&address)
            && let Some(Ok(hop)) = hops.next()
        {
            address = hop.to_canonical();
        }
        let host = forwarded("x-forwarded-host")
            .or(header_text(headers, header::HOST))
            .unwrap_or_default();
        let origin = header_text(headers, header::ORIGIN).unwrap_or_default();
        Self {
            network: match address {
                IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
                address => address,
            },
            is_https: forwarded("x-forwarded-proto") == Some("https")
                || origin.starts_with("https:"),
            is_foreign_page: !is_same_origin(headers, host),
            _connection: peer,
        }
    }
}

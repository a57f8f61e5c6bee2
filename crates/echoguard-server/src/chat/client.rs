//! Where a request really comes from, with a reverse proxy or without.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::http::{HeaderMap, HeaderName, header};

use crate::http::listener::Peer;
use crate::http::quota::Quota;
use crate::http::{header_text, is_same_origin};

#[derive(Clone)]
pub struct Client {
    pub address: IpAddr,
    pub is_https: bool,
    pub is_foreign_page: bool,
    pub connection: Arc<Peer>,
}

impl Client {
    pub fn new(peer: Arc<Peer>, headers: &HeaderMap, quota: &Quota) -> Self {
        let forwarded = |name| {
            header_text(headers, HeaderName::from_static(name))
                .filter(|_| quota.is_proxy(peer.address))
        };

        // Each proxy adds its own caller on the right; all left of the first stranger is hearsay.
        let lists = headers.get_all("x-forwarded-for").into_iter();
        let lists = lists.map(|list| list.to_str().unwrap_or_default());
        let mut hops = lists.flat_map(|list| list.split(',')).rev().map(address_in);
        let mut address = peer.address;
        while quota.is_proxy(address)
            && let Some(Some(hop)) = hops.next()
        {
            address = hop.to_canonical();
        }
        let host = forwarded("x-forwarded-host").or(header_text(headers, header::HOST));
        let origin = header_text(headers, header::ORIGIN).unwrap_or_default();
        Self {
            address,
            is_https: forwarded("x-forwarded-proto") == Some("https")
                || origin.starts_with("https:"),
            is_foreign_page: !is_same_origin(headers, host.unwrap_or_default()),
            connection: peer,
        }
    }
}

/// Some proxies add the caller's port, or brackets.
fn address_in(hop: &str) -> Option<IpAddr> {
    let hop = hop.trim();
    let with_port = hop.parse::<SocketAddr>().map(|address| address.ip());
    with_port
        .or_else(|_| hop.trim_matches(['[', ']']).parse())
        .ok()
}

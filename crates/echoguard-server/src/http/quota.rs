//! How many connections each address holds.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ipnet::IpNet;

pub struct Quota {
    most: usize,
    /// They hold the connections of many, and have no quota.
    proxies: Vec<IpNet>,
    held: Mutex<HashMap<IpAddr, usize>>,
}

/// One connection's share of a quota, until it is dropped.
pub struct Share(Option<(Arc<Quota>, IpAddr)>);

impl Quota {
    pub fn new(most: usize, proxies: &[IpNet]) -> Arc<Self> {
        Arc::new(Self {
            most,
            proxies: proxies.into(),
            held: Mutex::default(),
        })
    }

    pub fn is_proxy(&self, address: IpAddr) -> bool {
        self.proxies.iter().any(|range| range.contains(&address))
    }

    /// `None` if the address has used up its quota.
    pub fn take(self: &Arc<Self>, address: IpAddr) -> Option<Share> {
        if self.is_proxy(address) {
            return Some(Share(None));
        }
        let network = network_of(address);
        let mut held = self.lock();
        let count = held.entry(network).or_default();
        if *count == self.most {
            return None;
        }
        *count += 1;
        Some(Share(Some((self.clone(), network))))
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<IpAddr, usize>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let Some((quota, network)) = &self.0 else {
            return;
        };
        let mut held = quota.lock();
        let count = held.entry(*network).or_insert(1);
        *count -= 1;
        if *count == 0 {
            held.remove(network);
        }
    }
}

/// For IPv6 the /64, since one subscriber has all of it.
pub fn network_of(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        IpAddr::V4(_) => address,
    }
}

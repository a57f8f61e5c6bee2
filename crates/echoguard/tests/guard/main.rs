//! The library through its public API. Tests that need a Redis server are ignored by default.

mod counts;
mod embedded;
mod floods;
mod forms;
mod generate;
mod policy;
mod readme;
mod rules;
mod support;
mod text;

#[cfg(feature = "redis")]
mod redis {
    mod faults;
    mod keys;
    mod outages;
    mod parity;
    mod tls;
    mod topologies;
}

//! The library through its public API. Tests that need a Redis server are ignored by default.

mod embedded;
mod policy;
mod rules;
mod support;
mod text;

#[cfg(feature = "redis")]
mod redis {
    mod faults;
    mod keys;
    mod parity;
    mod topologies;
}

//! The private API, whose caller is trusted to name the sender.

mod access;
mod forms;
mod health;
mod message_list;
mod moderation;
mod openapi;
mod routes;
mod schemas;
mod state;
mod verdicts;

pub use access::Access;
pub use routes::Routes;
pub use state::{Api, MAX_BODY};

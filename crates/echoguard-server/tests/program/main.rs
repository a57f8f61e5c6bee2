//! The built program, as users run it. Tests that need a Redis server are ignored by default.

mod api;
mod chat;
mod chat_storage;
mod command_line;
mod on_redis;
mod replay;
mod replay_decisions;
mod service;
mod support;

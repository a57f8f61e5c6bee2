//! The Lua scripts. The main one is the files of `lua/` in a row, each using those before it.

use std::sync::LazyLock;

use super::link::Script;
use crate::plan::{
    FORGOTTEN_AFTER_MS, FULL_ENTRIES, LONGEST_BACKLOG_MS, NEWCOMER_FOR_MS, VISIT_NOTED_EVERY_MS,
};
use crate::text::Sketch;

const CLOCK: &str = include_str!("lua/clock.lua");

pub(super) static COMMANDS: LazyLock<Script> = LazyLock::new(|| {
    let constants = [
        ("FULL_ENTRIES", FULL_ENTRIES as u64),
        ("NEAR_SLACK", Sketch::NEAR_SLACK.into()),
        ("LONGEST_BACKLOG", LONGEST_BACKLOG_MS),
        ("NEWCOMER_FOR", NEWCOMER_FOR_MS),
        ("FORGOTTEN_AFTER", FORGOTTEN_AFTER_MS),
        ("VISIT_NOTED_EVERY", VISIT_NOTED_EVERY_MS),
    ];
    let constants = constants.map(|(name, value)| format!("local {name} = {value}\n"));
    let parts = [
        &constants.concat(),
        CLOCK,
        include_str!("lua/values.lua"),
        include_str!("lua/message.lua"),
        include_str!("lua/likeness.lua"),
        include_str!("lua/stored.lua"),
        include_str!("lua/overflow.lua"),
        include_str!("lua/log.lua"),
        include_str!("lua/standing.lua"),
        include_str!("lua/visits.lua"),
        include_str!("lua/settings.lua"),
        include_str!("lua/plan.lua"),
        include_str!("lua/commands.lua"),
    ];
    Script::new(parts.concat())
});

pub(super) static MUTES: LazyLock<Script> =
    LazyLock::new(|| Script::new([CLOCK, include_str!("lua/mutes.lua")].concat()));

//! The rules. Each is a file with its table, its presets and the claims that it makes.

pub(crate) mod book;
mod crowd;
pub(crate) mod exempt;
mod list;
pub(crate) mod mute;
pub(crate) mod reading;
pub(crate) mod repeat;

mod raid;
mod similar;
mod slow;
mod spread;
mod wave;

use std::time::Duration;

use crate::Preset;
use crate::plan::Plan;
use reading::Reading;

// The rules that a policy can turn on or off, besides `mute`. Of two with equal waits, a verdict
// names the earlier.
list::rules! {
    /// One sender's variations on a text.
    Similar in similar,
    /// One text, link or attachment from many senders at once.
    Raid in raid,
    /// Too many messages from one sender.
    Slow in slow,
    /// One sender's message in several rooms of a space.
    Spread in spread,
    /// One long text from newcomers, however slowly.
    Wave in wave,
}

/// What the table of each rule in the list does.
trait Claims: Sized {
    /// The table under a preset, if that turns the rule on.
    fn in_preset(preset: Preset) -> Option<Self>;

    /// How long an accepted message counts.
    fn window(&self) -> Duration;

    /// Whether it treats newcomers and regulars differently.
    fn favours_regulars(&self) -> bool {
        false
    }

    /// Adds the rule's claims on a message to its plan.
    fn claim<'a>(&self, reading: &'a Reading<'a>, plan: &mut Plan<'a>);
}

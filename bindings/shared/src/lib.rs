//! What the Python and Node packages share. Each of them only converts its language's values.

mod call;
mod failure;
pub mod log;
mod settings;

pub use call::{Answer, Call, Mute, Sender, status};
pub use failure::{Failure, Kind, from_json};
pub use settings::{Length, Settings};

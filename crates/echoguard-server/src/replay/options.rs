use std::path::PathBuf;

use super::read::Format;
use crate::policy;

#[derive(clap::Args)]
pub struct Options {
    /// Chat logs in CSV, JSON or lines of text, or folders of them; - is standard input
    #[arg(required = true)]
    pub files: Vec<PathBuf>,
    /// Print one verdict per message, in time order, as JSON Lines
    #[arg(long)]
    pub verdicts: bool,
    /// Put the message itself beside each verdict
    #[arg(long, requires = "verdicts")]
    pub with_message: bool,
    /// Print the summary as JSON
    #[arg(long)]
    pub json: bool,
    /// Write a self-contained report
    #[arg(long, value_name = "OUT")]
    pub html: Option<PathBuf>,
    /// Show what is newly refused and newly allowed, compared with this preset or policy file
    #[arg(long, value_name = "POLICY")]
    pub against: Option<String>,
    #[command(flatten)]
    pub format: Format,
    #[command(flatten)]
    pub policy: policy::Flags,
}

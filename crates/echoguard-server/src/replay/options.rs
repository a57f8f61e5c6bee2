use std::path::PathBuf;

use encoding_rs::Encoding;

use super::read::TimeFormat;
use crate::policy;

#[derive(clap::Args)]
pub struct Options {
    /// A chat log in CSV, TSV, JSON Lines or JSON; - is standard input
    pub file: PathBuf,
    /// Print one verdict per message, in time order, as JSON Lines
    #[arg(long)]
    pub verdicts: bool,
    /// Print the summary as JSON
    #[arg(long)]
    pub json: bool,
    /// Write a self-contained report
    #[arg(long, value_name = "OUT")]
    pub html: Option<PathBuf>,
    #[command(flatten)]
    pub format: Format,
    #[command(flatten)]
    pub policy: policy::Flags,
}

#[derive(Default, clap::Args)]
#[command(
    next_help_heading = "Reading the log (in JSON, a column is a dotted path such as author.name)"
)]
pub struct Format {
    /// The column of the time
    #[arg(long, value_name = "NAME")]
    pub time_column: Option<String>,
    /// The column of the sender
    #[arg(long, value_name = "NAME")]
    pub nick_column: Option<String>,
    /// The column of the text
    #[arg(long, value_name = "NAME")]
    pub message_column: Option<String>,
    /// The column of the room
    #[arg(long, value_name = "NAME")]
    pub room_column: Option<String>,
    /// The column of the message's id
    #[arg(long, value_name = "NAME")]
    pub id_column: Option<String>,
    /// The column of the attachment
    #[arg(long, value_name = "NAME")]
    pub attachment_column: Option<String>,
    /// The column of the sender's role
    #[arg(long, value_name = "NAME")]
    pub role_column: Option<String>,
    /// day-first, month-first, s, ms, us, excel, elapsed, or a pattern such as '%d/%m/%Y %H:%M'
    #[arg(long, value_name = "FORMAT")]
    pub time_format: Option<TimeFormat>,
    /// In CSV or TSV, take `"` as ordinary text
    #[arg(long)]
    pub no_quotes: bool,
    /// Such as gbk or windows-1252 [default: UTF-8, or what a byte order mark says]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub encoding: Option<&'static Encoding>,
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("expected a name such as gbk, big5, shift_jis, windows-1252 or utf-16le")
}

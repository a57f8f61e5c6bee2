//! The flags that say how to read a log.

use encoding_rs::Encoding;

use super::time::TimeFormat;

#[derive(Default, clap::Args)]
#[command(
    next_help_heading = "Reading the log (a column is a name, a number, or a dotted path in JSON)"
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
    /// The column of the space
    #[arg(long, value_name = "NAME")]
    pub space_column: Option<String>,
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

//! Which column holds what.

use super::format::Format;
use crate::excerpt::reveal;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Time,
    /// For a time that has only a clock.
    Date,
    /// Stable where a name is not, so it is the sender when there is one.
    SenderId,
    Nick,
    Text,
    Room,
    Space,
    Id,
    /// These three gather the values of all their columns.
    Attachment,
    Sticker,
    Role,
    /// The text of a forwarded message, which has none of its own.
    Forwarded,
    /// A file that comes with the message, and what tells it from others.
    File,
    FileSize,
    FileName,
    IsBot,
    IsModerator,
    Newcomer,
    /// Tells a service notice from a message.
    Kind,
}

pub const FIELDS: usize = 19;

/// The usual names of each field, best first, in the form that `plain` gives.
const NAMES: [(Field, &str); FIELDS] = [
    (
        Field::Time,
        "ts timestamp timestampms timestampusec dateunixtime time datetime \
         createdat created createdtime sentat sent publishedat snippetpublishedat \
         postedat originserverts date contentoffsetseconds timeinseconds 时间 发送时间 時間 \
         日時",
    ),
    (Field::Date, "date day 日期"),
    (
        Field::SenderId,
        "authorid authorchannelid snippetauthorchannelid userid uid senderid fromid \
         fromuserid commenterid 用户id",
    ),
    (
        Field::Nick,
        "nick nickname username uname userlogin user authorname authorusername \
         authordetailsdisplayname author sendername sender from fromusername \
         fromuser commenterdisplayname commentername commenter displayname \
         userdisplayname login player name 昵称 用户名 用户 发送者 名前",
    ),
    (
        Field::Text,
        "message text content msg body messagebody messagetext messagecontent \
         contentbody snippetdisplaymessage comment chat 内容 消息 弹幕 弹幕内容 メッセージ",
    ),
    (
        Field::Room,
        "room roomid channel channelid channelname chatid 房间 房间号",
    ),
    (Field::Space, "space"),
    (Field::Id, "id"),
    (
        Field::Attachment,
        "attachment attachments forwardedmessageattachments files",
    ),
    (
        Field::Role,
        "role roles authorroles badges authorbadges userbadges messageuserbadges",
    ),
    (Field::Kind, "subtype messagetype type kind"),
    (Field::Sticker, "stickers forwardedmessagestickers"),
    (Field::Forwarded, "forwardedmessagecontent"),
    (Field::File, "contenturl contentfileurl photo file"),
    (Field::FileSize, "filesize photofilesize"),
    (Field::FileName, "stickeremoji filename"),
    (Field::IsBot, "isbot authorisbot fromisbot botid"),
    (
        Field::IsModerator,
        "ismoderator authorismoderator authordetailsischatmoderator",
    ),
    (Field::Newcomer, "newcomer"),
];

/// Without case or punctuation, so that `User Name`, `user_name` and `user.name` are one name.
fn plain(name: &str) -> String {
    name.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

/// A field that a column can give, and its rank among the columns that can. The least wins.
pub type Use = (Field, usize);

pub struct Columns<'a>(pub &'a Format);

impl Columns<'_> {
    pub fn flag(&self, field: Field) -> Option<&str> {
        match field {
            Field::Time => &self.0.time_column,
            Field::Nick | Field::SenderId => &self.0.nick_column,
            Field::Text => &self.0.message_column,
            Field::Room => &self.0.room_column,
            Field::Id => &self.0.id_column,
            Field::Attachment => &self.0.attachment_column,
            Field::Role => &self.0.role_column,
            Field::Space => &self.0.space_column,
            _ => &None,
        }
        .as_deref()
    }

    /// Whether the flags give the needed columns by number, so that a table may have no headings.
    pub fn are_numbered(&self) -> bool {
        let is_number = |field| {
            self.flag(field)
                .is_some_and(|flag| flag.parse::<usize>().is_ok())
        };
        [Field::Time, Field::Nick, Field::Text]
            .into_iter()
            .all(is_number)
    }

    /// `place` counts from 0.
    pub fn uses(&self, column: &str, place: usize) -> Vec<Use> {
        // A heading may carry a unit or a zone, as in `Time (UTC)`.
        let name = plain(column.split('(').next().unwrap_or_default());
        let rank = |field, names: &str| match self.flag(field) {
            Some(_) if field == Field::SenderId => None,
            Some(flag) if flag == column => Some(0),
            Some(flag) if flag.parse() == Ok(place + 1) => Some(2),
            Some(flag) => flag.trim().eq_ignore_ascii_case(column.trim()).then_some(1),
            None => names.split(' ').position(|usual| usual == name),
        };
        NAMES
            .iter()
            .filter_map(|&(field, names)| Some((field, rank(field, names)?)))
            .collect()
    }

    /// Fails with the columns that there are, if one that is needed or named is not among them.
    pub fn require(&self, found: &[&str]) -> anyhow::Result<()> {
        let given: Vec<_> = found
            .iter()
            .zip(0..)
            .flat_map(|(column, place)| self.uses(column, place))
            .map(|(field, _)| field)
            .collect();
        for (field, label) in LABELS {
            let is_needed = matches!(field, Field::Time | Field::Nick | Field::Text)
                || self.flag(field).is_some();
            if is_needed
                && !given.contains(&field)
                && !(field == Field::Nick && given.contains(&Field::SenderId))
            {
                let listed: Vec<_> = found
                    .iter()
                    .take(60)
                    .map(|column| format!("`{}`", reveal(column.trim(), 60)))
                    .collect();
                let wanted = self
                    .flag(field)
                    .map_or(format!("for the {label}"), |name| format!("`{name}`"));
                anyhow::bail!(
                    "there is no column {wanted}; the columns found are {}; \
                     name one with --{label}-column",
                    listed.join(", ")
                );
            }
        }
        Ok(())
    }
}

/// The fields that flags can name, as the flags call them.
pub const LABELS: [(Field, &str); 8] = [
    (Field::Time, "time"),
    (Field::Nick, "nick"),
    (Field::Text, "message"),
    (Field::Room, "room"),
    (Field::Space, "space"),
    (Field::Id, "id"),
    (Field::Attachment, "attachment"),
    (Field::Role, "role"),
];

//! Which column holds what.

use crate::replay::options::Format;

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
    Id,
    Attachment,
    Role,
    /// Tells a service notice from a message.
    Kind,
}

pub const FIELDS: usize = 10;

/// The usual names of each field, best first, in the form that `plain` gives.
const NAMES: [(Field, &str); FIELDS] = [
    (
        Field::Time,
        "ts timestamp timestampms timestampusec dateunixtime time datetime createdat created createdtime sentat sent publishedat snippetpublishedat postedat originserverts date contentoffsetseconds timeinseconds 时间 发送时间 時間 日時",
    ),
    (Field::Date, "date day 日期"),
    (
        Field::SenderId,
        "authorid authorchannelid snippetauthorchannelid userid uid senderid fromid fromuserid commenterid 用户id",
    ),
    (
        Field::Nick,
        "nick nickname username uname userlogin user authorname authorusername authordetailsdisplayname author sendername sender from fromusername fromuser commenterdisplayname commentername commenter displayname userdisplayname login player name 昵称 用户名 用户 发送者 名前",
    ),
    (
        Field::Text,
        "message text content msg body messagebody messagetext messagecontent contentbody snippetdisplaymessage comment chat 内容 消息 弹幕 弹幕内容 メッセージ",
    ),
    (
        Field::Room,
        "room roomid channel channelid channelname chatid 房间 房间号",
    ),
    (Field::Id, "id"),
    (Field::Attachment, "attachment attachments"),
    (Field::Role, "role"),
    (Field::Kind, "subtype messagetype type kind"),
];

/// Values of `Field::Kind` that mark something other than a person's message.
const NOTICES: &str = "service system notice join joined part leave left quit kick topic mode channeljoin channelleave \
    channeltopic channelpurpose channelname guildmemberjoin recipientadd recipientremove call channelnamechange \
    channeliconchange channelpinnedmessage threadcreated subscription resubscription subscriptiongift \
    mysterysubscriptiongift raid banuser clearchat roomstate usernotice viewerengagementmessage membershipitem";

/// Without case or punctuation, so that `User Name`, `user_name` and `user.name` are one name.
fn plain(name: &str) -> String {
    name.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

pub fn is_notice(kind: &str) -> bool {
    let letters = || {
        kind.bytes()
            .filter(u8::is_ascii_alphanumeric)
            .map(|byte| byte.to_ascii_lowercase())
    };
    !matches!(kind, "" | "message" | "Default" | "text_message")
        && NOTICES
            .split(' ')
            .any(|notice| notice.bytes().eq(letters()))
}

pub const ROUNDED: &str = "has lost digits in a spreadsheet; open the original with that column as text, and save it again";

/// Whether a spreadsheet has made a long number into one like `1.23457E+17`.
#[inline]
pub fn is_rounded(value: &str) -> bool {
    let is_short_number = |text: &str| {
        (1..12).contains(&text.len()) && text.bytes().all(|byte| b"0123456789.,-".contains(&byte))
    };
    value
        .trim_end_matches(|c: char| c.is_ascii_digit())
        .strip_suffix("E+")
        .is_some_and(is_short_number)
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
            Field::Date | Field::Kind => &None,
        }
        .as_deref()
    }

    pub fn uses(&self, column: &str) -> Vec<Use> {
        // A heading may carry a unit or a zone, as in `Time (UTC)`.
        let name = plain(column.split('(').next().unwrap_or_default());
        let rank = |field, names: &str| match self.flag(field) {
            Some(_) if field == Field::SenderId => None,
            Some(flag) if flag == column => Some(0),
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
            .flat_map(|column| self.uses(column))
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
                    .map(|column| format!("`{}`", crate::excerpt::reveal(column.trim(), 60)))
                    .collect();
                let wanted = self
                    .flag(field)
                    .map_or(format!("for the {label}"), |name| format!("`{name}`"));
                anyhow::bail!(
                    "there is no column {wanted}; the columns found are {}; name one with --{label}-column",
                    listed.join(", ")
                );
            }
        }
        Ok(())
    }
}

/// The fields that flags can name, as the flags call them.
pub const LABELS: [(Field, &str); 7] = [
    (Field::Time, "time"),
    (Field::Nick, "nick"),
    (Field::Text, "message"),
    (Field::Room, "room"),
    (Field::Id, "id"),
    (Field::Attachment, "attachment"),
    (Field::Role, "role"),
];

//! What is particular to each exporter: its service notices, its media and its badges.

use serde_json::Value;

use super::columns::Field;
use super::row::Row;

/// Those whose rows mean something that others' do not.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Platform {
    #[default]
    Other,
    Discord,
    Telegram,
    Twitch,
    Matrix,
}

/// Values of `Field::Kind` that mark something other than a person's message, as letters only.
/// One that ends in `*` stands for all that start so.
const NOTICES: &str = "service system notice unsupported join joined part leave left quit kick \
    topic mode channel* groupjoin groupleave grouptopic grouppurpose groupname grouparchive \
    pinneditem unpinneditem botadd botremove reminderadd tombstone huddlethread guildmemberjoin \
    recipientadd recipientremove call threadcreated pollresult subscription resubscription \
    subscriptiongift mysterysubscriptiongift raid banuser clearchat roomstate usernotice \
    viewerengagementmessage membershipitem ticker* sponsorshipsgift* banner*";

/// DiscordChatExporter's CSV has no kinds. It writes these, or texts that start so, for notices.
const DISCORD_NOTICES: [&str; 9] = [
    "Pinned a message.",
    "Joined the server.",
    "Started a thread.",
    "Started a call that lasted ",
    "Changed the channel name",
    "Changed the channel icon.",
    "Added a recipient.",
    "Removed a recipient.",
    "Left the group.",
];

/// TwitchDownloader has no kinds either. A notice is the sender's name and then one of these.
const TWITCH_NOTICES: [&str; 8] = [
    "gifted a Tier ",
    "is gifting ",
    "subscribed at Tier ",
    "subscribed with Prime",
    "is continuing the Gift Sub",
    "is paying forward the Gift",
    "converted from a ",
    "raiders from ",
];

impl Platform {
    /// The platform that only its exports have a column of this name for.
    pub fn by_column(name: &str) -> Option<Self> {
        match name {
            "AuthorID" | "author.isBot" => Some(Self::Discord),
            "date_unixtime" | "from_id" => Some(Self::Telegram),
            "commenter.display_name" | "commenter._id" => Some(Self::Twitch),
            "origin_server_ts" => Some(Self::Matrix),
            _ => None,
        }
    }

    pub fn is_notice(self, row: &Row<'_>) -> bool {
        let kind = row.text(Field::Kind);
        let text = row.text(Field::Text);
        let is_its_own_notice = match self {
            // A kind that the exporter has no name for is a number. Two of those are commands.
            Self::Discord if kind.is_empty() => {
                DISCORD_NOTICES.iter().any(|it| text.starts_with(it))
            }
            Self::Discord => kind
                .parse()
                .is_ok_and(|kind: u32| !matches!(kind, 0 | 19 | 20 | 23)),
            Self::Twitch => {
                let anonymous = text.strip_prefix("An anonymous user ");
                let rest = anonymous
                    .or_else(|| Some(text.split_once(' ')?.1))
                    .unwrap_or_default();
                TWITCH_NOTICES.iter().any(|notice| rest.starts_with(notice))
            }
            // A deleted message is left with no content.
            Self::Matrix => {
                !matches!(kind, "m.room.message" | "m.sticker") || row.get(Field::Text).is_none()
            }
            Self::Telegram | Self::Other => false,
        };
        is_its_own_notice || is_notice_kind(kind)
    }

    /// What stands for the row's file, if it has one. `unique` is for a file of which nothing is
    /// known.
    pub fn file_of(self, row: &Row<'_>, unique: usize) -> Option<String> {
        let path = row
            .get(Field::File)
            .filter(|_| matches!(self, Self::Telegram | Self::Matrix))?;
        // Telegram saves copies of one file under several names, and some files not at all.
        Some(match row.get(Field::FileSize) {
            Some(size) => format!(
                "{} of {size} bytes",
                row.get(Field::FileName).unwrap_or("file")
            ),
            None if path.starts_with('(') => format!("unsaved file {unique}"),
            None => path.into(),
        })
    }
}

fn is_notice_kind(kind: &str) -> bool {
    if matches!(kind, "" | "message" | "Default" | "text_message") {
        return false;
    }
    let letters = kind
        .replace(|c: char| !c.is_ascii_alphanumeric(), "")
        .to_ascii_lowercase();
    let is_it = |notice: &str| match notice.strip_suffix('*') {
        Some(opening) => letters.len() > opening.len() && letters.starts_with(opening),
        None => letters == notice,
    };
    NOTICES.split(' ').any(is_it) && !matches!(&*letters, "channelmessage" | "channelpost")
}

/// What stands for one item in a list of attachments, stickers or roles.
pub fn name_of_item(field: Field, item: &Value) -> Option<String> {
    let scalar = |value: &Value| match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    let first_of = |keys: &[&str]| keys.iter().find_map(|key| scalar(item.get(key)?));
    scalar(item).or_else(|| match field {
        Field::Role => first_of(&["name", "_id", "icon_name", "title", "id"]),
        Field::Sticker => first_of(&["id"]).map(|id| format!("sticker {id}")),
        // Each upload of one file gets a new id and link, but keeps its name and size.
        _ => match first_of(&["fileName", "filename", "name"])
            .zip(first_of(&["fileSizeBytes", "size"]))
        {
            Some((name, size)) => Some(format!("{name} of {size} bytes")),
            None => first_of(&["url", "url_private"]),
        },
    })
}

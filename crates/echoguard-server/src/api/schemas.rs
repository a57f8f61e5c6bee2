//! Schemas for what the library reads and writes itself.

#![expect(dead_code, reason = "only the schemas of these types are used")]

use echoguard::{Message, Rule};
use serde_json::{Value, json};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

/// Declares a type whose schema is given as JSON.
macro_rules! schema {
    ($name:ident as $title:literal, $json:expr) => {
        pub struct $name;

        impl PartialSchema for $name {
            fn schema() -> RefOr<Schema> {
                serde_json::from_value($json).expect("it is a schema")
            }
        }

        impl ToSchema for $name {
            fn name() -> std::borrow::Cow<'static, str> {
                $title.into()
            }
        }
    };
}

fn name(least_length: usize) -> Value {
    json!({"anyOf": [
        {"type": "string", "minLength": least_length, "maxLength": Message::MAX_FIELD},
        {"type": "integer", "minimum": i64::MIN, "maximum": u64::MAX},
    ]})
}

fn optional_name() -> Value {
    json!({"anyOf": [name(0), {"type": "null"}]})
}

fn names(most: usize) -> Value {
    let list = json!({"type": "array", "items": optional_name(), "maxItems": most});
    json!({"anyOf": [optional_name(), list]})
}

schema!(NickSchema as "Nick", name(1));
schema!(OptionalName as "Name", optional_name());
schema!(Attachments as "Attachments", names(Message::MAX_ATTACHMENTS));
schema!(Roles as "Roles", names(Message::MAX_ROLES));
schema!(RuleSchema as "Rule", json!({"type": "string", "enum": Rule::ALL}));

/// Limits of length are in bytes of UTF-8.
#[derive(ToSchema)]
#[schema(as = Message, examples(json!({"nick": "ann", "message": "hello"})))]
pub struct MessageSchema {
    /// The sender: a nickname or, better, a stable user id. Compared as given.
    nick: NickSchema,
    /// The text, up to 64 KiB.
    #[schema(max_length = 65_536)]
    message: String,
    /// The server, site or network that the room belongs to.
    #[schema(required = false)]
    space: OptionalName,
    /// The room or channel.
    #[schema(required = false)]
    room: OptionalName,
    /// A known id with the same text is a retry, and with another text an edit.
    #[schema(required = false)]
    id: OptionalName,
    /// A content digest or unique id for each attachment.
    #[schema(required = false)]
    attachment: Attachments,
    /// The sender's roles, for exemptions.
    #[schema(required = false)]
    role: Roles,
    /// When it was sent, in Unix seconds. It is judged as of then.
    #[schema(minimum = 0)]
    ts: Option<f64>,
    /// Whether the sender is new to the space. By default the guard learns that.
    newcomer: Option<bool>,
}

/// The guard's answer. A field is present only when it applies.
#[derive(ToSchema)]
#[schema(as = Verdict)]
pub struct VerdictSchema {
    /// Whether the message may be sent.
    allowed: bool,
    /// The rule with the longest wait.
    #[schema(nullable = false)]
    rule: Option<RuleSchema>,
    /// The wait in seconds, rounded up.
    #[schema(nullable = false)]
    retry_after: Option<u64>,
    /// The exact wait.
    #[schema(nullable = false)]
    retry_after_ms: Option<u64>,
    /// A retry of an accepted copy, which started no window.
    #[schema(nullable = false)]
    replayed: Option<bool>,
    /// Decided without the shared store, or at capacity.
    #[schema(nullable = false)]
    degraded: Option<bool>,
    /// Shadow rules that would have refused.
    #[schema(nullable = false)]
    shadow: Option<Vec<RuleSchema>>,
    /// The length in seconds of the mute that this message started.
    #[schema(nullable = false)]
    muted_for: Option<u32>,
    /// The accepted messages that a refused one matched, if they came with an id. Oldest first.
    #[schema(nullable = false, max_items = 32)]
    earlier: Option<Vec<Earlier>>,
}

#[derive(ToSchema)]
struct Earlier {
    id: String,
    room: String,
    nick: String,
}

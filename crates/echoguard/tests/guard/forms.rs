//! Messages, verdicts and errors as values that programs pass around.

use std::error::Error as _;

use echoguard::{Guard, Message, Policy, Verdict};

#[test]
fn messages_and_verdicts_go_through_json_and_back() {
    let message = Message::new("ann", "a \"quoted\"\nline")
        .space("s")
        .room("r")
        .id("1")
        .ts(1.5);
    let message = message
        .attachment("a")
        .attachment("b")
        .role("mod")
        .newcomer(true);
    let json = serde_json::to_vec(&message).unwrap();
    assert_eq!(
        serde_json::from_reader::<_, Message>(&json[..]).unwrap(),
        message
    );

    let guard = Guard::default();
    for id in ["1", "1", "2"] {
        let verdict = guard.check(&message.id(id)).unwrap();
        let json = serde_json::to_string(&verdict).unwrap();
        assert_eq!(serde_json::from_str::<Verdict>(&json).unwrap(), verdict);
    }
    assert!(serde_json::from_str::<Verdict>(r#"{"allowed": false}"#).is_err());
}

#[test]
fn names_may_be_integers_and_lists_single_values() {
    let json = r#"{"nick": 7, "message": "hi", "room": null, "attachment": "a", "role": [1, "b"]}"#;
    let expected = Message::new("7", "hi").attachment("a").role("1").role("b");
    assert_eq!(serde_json::from_str::<Message>(json).unwrap(), expected);
}

#[test]
fn errors_lead_to_what_caused_them() {
    let error = Policy::from_toml("[repeat").unwrap_err();
    assert!(
        error
            .source()
            .unwrap()
            .source()
            .unwrap()
            .is::<toml::de::Error>()
    );
}

#[test]
fn a_name_may_be_a_whole_float_unless_it_could_have_been_rounded() {
    let read = |nick| {
        let json = format!(r#"{{"nick": {nick}, "message": ""}}"#);
        let message = serde_json::from_str::<echoguard::Message>(&json).ok()?;
        Some(message.nick.into_owned())
    };
    assert_eq!(
        ["7.0", "7.5", "1.3e18"].map(read),
        [Some("7".into()), None, None]
    );
}

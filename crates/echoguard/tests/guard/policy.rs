//! The policy file.

use echoguard::{Guard, Match, Place, Policy, Preset};

use crate::support::{policy, seconds};

#[test]
fn errors_give_the_line_the_key_and_the_accepted_form() {
    for (toml, parts) in [
        ("[repeat]\nwindow = 120", ["line 2", "window", "\"120s\""]),
        (
            "[repeat]\n\nwindow = 'soon'",
            ["line 3", "window", "\"120s\""],
        ),
        ("[repeat]\nwindow = '0s'", ["line 2", "window", "from 1ms"]),
        (
            "[repeat]\ncopies = 0",
            ["line 2", "copies", "from 1 to 10000"],
        ),
        ("[repeat]\nmatch = 'fuzzy'", ["line 2", "match", "`folded`"]),
        (
            "[repeat]\nwindwo = '1s'",
            ["line 2", "unknown key `windwo`", "`window`"],
        ),
        ("[repat]", ["line 1", "unknown key `repat`", "`repeat`"]),
        ("preset = 'strict'", ["line 1", "preset", "`community`"]),
        ("[mute]\ndurations = []", ["line 2", "durations", "1 to 32"]),
        (
            "[exempt]\nprefixes = ['']",
            ["line 2", "prefixes", "not empty"],
        ),
        (
            "[rooms.dice.slow]\nmessages = '5'",
            ["line 2", "messages", "a whole number"],
        ),
    ] {
        let error = Policy::from_toml(toml).unwrap_err().to_string();
        assert!(parts.iter().all(|part| error.contains(part)), "{error}");
    }
}

#[test]
fn rooms_inherit_from_the_tables_and_tables_from_the_preset() {
    let policy = policy(
        "preset = 'community'\n[repeat]\nwindow = '5m'\n\
         [rooms.dice]\nrepeat.copies = 10\nslow.enabled = false",
    );
    let dice = policy.in_room("dice");
    assert_eq!(
        (dice.repeat.window, dice.repeat.copies, dice.repeat.matching),
        (seconds(300), 10, Match::Folded)
    );
    assert!(
        dice.slow.is_none() && dice.similar.is_some() && policy.in_room("other").slow.is_some()
    );
}

#[test]
fn a_printed_policy_reads_back_the_same() {
    let custom = policy(
        "preset = 'live'\nexempt.roles = ['mod']\n\
         [rooms.'a b']\nraid.enabled = false\nrepeat.window = '1h30m1ms'",
    );
    for policy in [Preset::Default.into(), Preset::Community.into(), custom] {
        assert_eq!(Policy::from_toml(&policy.to_toml()).unwrap(), policy);
        assert_eq!(
            serde_json::from_value::<Policy>(serde_json::to_value(&policy).unwrap()).unwrap(),
            policy
        );
    }
}

#[test]
fn a_typed_policy_is_checked_too() {
    let mut policy = Policy::default();
    policy.rules.repeat.copies = 0;
    assert_eq!(
        Guard::new(policy).unwrap_err().to_string(),
        "repeat.copies: expected a whole number from 1 to 10000, found 0"
    );
}

#[test]
fn a_room_inherits_from_its_space_and_exemptions_add_up() {
    let policy = policy(
        "exempt.roles = ['mod']
        rooms.dice.repeat.copies = 10
        [spaces.club]
        preset = 'live'
        exempt.roles = ['dj']
        rooms.dice.repeat.window = '5s'
        rooms.code.preset = 'default'",
    );
    let repeat = |space, room| {
        let repeat = &policy.in_room(Place::new(space, room)).repeat;
        (repeat.window.as_secs(), repeat.copies)
    };
    let places = [
        ("", "dice"),
        ("club", "hall"),
        ("club", "dice"),
        ("club", "code"),
    ];
    assert_eq!(
        places.map(|(space, room)| repeat(space, room)),
        [(120, 10), (20, 1), (5, 10), (120, 1)]
    );
    assert_eq!(
        policy.in_room(Place::new("club", "code")).exempt.roles,
        ["mod", "dj"]
    );
    assert_eq!(Policy::from_toml(&policy.to_toml()).unwrap(), policy);
}

#[test]
fn wildcards_and_misplaced_tables_are_errors() {
    for (toml, part) in [
        ("[rooms.'*']", "no wildcards"),
        ("[spaces.'club-?']", "no wildcards"),
        ("[spaces.club.rooms.'dev-*']", "spaces.club.rooms"),
        ("[rooms.a.rooms.b]", "[spaces.NAME.rooms.NAME]"),
        ("[similar]\ncopies = 17", "from 1 to 16"),
    ] {
        let error = Policy::from_toml(toml).unwrap_err().to_string();
        assert!(error.contains(part), "{error}");
    }
}

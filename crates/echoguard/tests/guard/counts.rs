//! Counts too large for a log's newest entries alone, on every store.

use std::time::Duration;

use echoguard::{Message, Rule};

use crate::support::{Start, on_every_store, seconds};

on_every_store!(copies, messages, senders, strikes);

const MILLISECOND: Duration = Duration::from_millis(1);

fn copies(start: Start<'_>) {
    let (guard, clock) = start("repeat.copies = 100");
    let hello = Message::new("ann", "hello");
    for id in 0..100 {
        assert!(
            guard
                .check(&hello.id(&id.to_string()))
                .unwrap()
                .is_allowed()
        );
        clock.advance(MILLISECOND);
    }
    let verdict = guard.check(&hello).unwrap();
    assert_eq!(
        (
            verdict.refusal.unwrap().retry_after_ms,
            verdict.earlier.len()
        ),
        (119_900, 32)
    );
    assert!(guard.check(&hello.id("3")).unwrap().replayed);
    guard.release(&hello.id("0")).unwrap();
    assert!(guard.check(&hello).unwrap().is_allowed());
    assert_eq!(guard.remaining(&hello), Ok(Some(119_901 * MILLISECOND)));
}

fn messages(start: Start<'_>) {
    let (guard, _) = start("[slow]\nwindow = '1h'\nmessages = 10000");
    let texts: Vec<_> = (0..10_100).map(|number| number.to_string()).collect();
    let messages: Vec<_> = texts.iter().map(|text| Message::new("ann", text)).collect();
    let verdicts = guard.check_batch(&messages).unwrap();
    assert_eq!(
        verdicts.iter().position(|verdict| !verdict.is_allowed()),
        Some(10_000)
    );
    assert_eq!(verdicts[10_099].retry_after(), Some(3600));
}

fn senders(start: Start<'_>) {
    let (guard, clock) = start("repeat.copies = 5\n[raid]\nsenders = 200");
    let send = |nick: u32| {
        clock.advance(MILLISECOND);
        let nick = nick.to_string();
        guard
            .check(&Message::new(&nick, "one text from a great many senders").room("a"))
            .unwrap()
    };
    // A sender counts once, however often they come.
    assert!(
        (0..199)
            .chain(0..199)
            .chain([199, 0, 100, 199])
            .all(|nick| send(nick).is_allowed())
    );
    // Sender 1 is now the one who spoke longest ago, in the 201st message.
    assert_eq!(
        send(200).refusal.unwrap().retry_after_ms,
        60_000 - (403 - 201)
    );
}

fn strikes(start: Start<'_>) {
    let (guard, clock) = start("[mute]\nstrikes = 100");
    let rule = || guard.check(&Message::new("ann", "hello")).unwrap().rule();
    assert_eq!(rule(), None);
    assert!((0..99).all(|_| rule() == Some(Rule::Repeat)));
    clock.advance(seconds(60));
    assert!((0..99).all(|_| rule() == Some(Rule::Repeat)));
    assert_eq!(rule(), Some(Rule::Mute));
}

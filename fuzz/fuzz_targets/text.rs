#![no_main]

use echoguard::Match;
use echoguard::text::{compared, name_key, similar, visible};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let once = visible(text);
    assert_eq!(visible(&once), once);
    // The padding takes the text off the fast path.
    let padded = format!("\u{ad} {text} \u{ad}");
    assert_eq!(visible(&padded), once);
    assert_eq!(
        compared(&padded, Match::Folded),
        compared(text, Match::Folded)
    );
    assert_eq!(name_key(&padded), name_key(text));
    assert!(similar(text, &padded));
});

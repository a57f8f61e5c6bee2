#![no_main]

use echoguard::Policy;
use echoguard::redis::Address;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(policy) = Policy::from_toml(text)
        && policy.validate().is_ok()
    {
        assert_eq!(Policy::from_toml(&policy.to_toml()), Ok(policy));
    }
    for scheme in ["", "redis://", "rediss+cluster://", "redis+sentinel://"] {
        let shown = match format!("{scheme}:hunter\u{2603}@{text}").parse::<Address>() {
            Ok(address) => address.to_string(),
            Err(error) => error.to_string(),
        };
        assert!(!shown.contains('\u{2603}') || text.contains(['\u{2603}', '%']));
        let _ = text.parse::<Address>();
    }
});

#![no_main]

use echoguard::{Guard, Message, Preset};

const SNAPSHOT: &[u8] = include_bytes!("../../crates/echoguard/tests/guard/windows-v1.snapshot");
const MAGIC_LENGTH: usize = 18;

// Puts the input in place of one frame, under a right checksum, to reach what lies behind it.
libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let (place, payload) = input;
    let frame_end = |start: usize| {
        start + 8 + u32::from_le_bytes(SNAPSHOT[start..][..4].try_into().unwrap()) as usize
    };
    let start = (0..place).fold(MAGIC_LENGTH, |start, _| frame_end(start));
    let [length, checksum] = [payload.len() as u32, crc32fast::hash(payload)].map(u32::to_le_bytes);
    let bytes = [
        &SNAPSHOT[..start],
        &length,
        &checksum,
        payload,
        &SNAPSHOT[frame_end(start)..],
    ]
    .concat();
    if let Ok(guard) = Guard::builder()
        .policy(Preset::Community.into())
        .restore(&bytes[..])
    {
        assert!(guard.check(&Message::new("ann", "hello")).is_ok() && guard.mutes("").is_ok());
        guard.save(std::io::sink()).unwrap();
    }
});

#![no_main]

use echoguard::{Guard, Message, Preset};

const SAMPLES: [&[u8]; 2] = [
    include_bytes!("../../crates/echoguard/tests/guard/windows-v1.snapshot"),
    include_bytes!("../../crates/echoguard/tests/guard/windows-v2.snapshot"),
];
const MAGIC_LENGTH: usize = 18;

// Puts the input in place of one frame, under a right checksum, to reach what lies behind it.
libfuzzer_sys::fuzz_target!(|input: (bool, u8, &[u8])| {
    let (is_format_2, place, payload) = input;
    let sample = SAMPLES[usize::from(is_format_2)];
    let frame_end = |start: usize| {
        start + 8 + u32::from_le_bytes(sample[start..][..4].try_into().unwrap()) as usize
    };
    let start = (0..place).fold(MAGIC_LENGTH, |start, _| frame_end(start));
    let [length, checksum] = [payload.len() as u32, crc32fast::hash(payload)].map(u32::to_le_bytes);
    let bytes = [
        &sample[..start],
        &length,
        &checksum,
        payload,
        &sample[frame_end(start)..],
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

#![no_main]

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    let as_a_time = [b"time\tnick\tmessage\n", log, b"\tann\thello"].concat();
    for log in [log, &as_a_time] {
        assert!(echoguard_server::replay::count_messages(log).unwrap_or(0) <= log.len());
    }
});

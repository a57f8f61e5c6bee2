//! The embedded guard's rows that depend most on the kind of text.

use std::time::Instant;

use echoguard::{Guard, ManualClock, Message, Preset};
use governor::clock::DefaultClock;

use crate::embedded::{InBatches, Rival, SIZES, governor, growing};
use crate::log::Line;
use crate::table::{Table, Target, medians};
use crate::traffic::Corpus;

pub fn run(corpus: &Corpus, table: &mut Table) {
    beside_governor(corpus, table);
    let times = medians(9, || {
        [Preset::Community, Preset::Default].map(|preset| talk(preset, &corpus.lines))
    });
    let what = "Embedded `community` : the default policy, time";
    table.share(what, Target::AtMost(6.0), times, "ns");
    at_ten_times_the_length(corpus, table);
}

fn beside_governor(corpus: &Corpus, table: &mut Table) {
    let round = |size| {
        [
            growing(&Guard::default(), corpus, size, 1),
            growing(&InBatches(Guard::default()), corpus, size, 1),
            growing(&governor(DefaultClock::default()), corpus, size, 1),
        ]
    };
    let [ours, _, theirs] = medians(7, || round(SIZES[0]));
    table.faster("`check`, 0.1 M windows", 1.0, [ours, theirs], "ns");
    let [ours, batched, theirs] = medians(5, || round(SIZES[1]));
    table.faster("`check`, 1 M windows", 2.0, [ours, theirs], "ns");
    table.faster("`check_batch`, 1 M windows", 3.0, [batched, theirs], "ns");
}

/// Texts joined up to the longest that a guard takes, and to a tenth of that.
fn at_ten_times_the_length(corpus: &Corpus, table: &mut Table) {
    let joined = |bytes: usize| -> Vec<Line> {
        let mut texts = (0..).map(|number| corpus.text(number));
        let join = |line: &Line| {
            // One such character sends a whole text the slowest way, so all get one.
            let mut message = String::from("x\u{ad}\u{301} ");
            while message.len() < bytes {
                message.extend([texts.next().unwrap(), " "]);
            }
            message.truncate(message.floor_char_boundary(bytes));
            Line {
                message,
                ..line.clone()
            }
        };
        corpus.lines.iter().take(200).map(join).collect()
    };
    let lengths = [Message::MAX_TEXT, Message::MAX_TEXT / 10].map(joined);
    for (name, preset) in [
        ("`check`", Preset::Default),
        ("`community`", Preset::Community),
    ] {
        let micros = medians(5, || lengths.each_ref().map(|it| talk(preset, it) / 1000.0));
        let what = format!("{name} on 64 KiB : on a tenth of that, time");
        table.share(&what, Target::AtMost(12.0), micros, "µs");
    }
}

/// Nanoseconds for each line of a conversation, on its own clock.
fn talk(preset: Preset, lines: &[Line]) -> f64 {
    let clock = ManualClock::default();
    let builder = Guard::builder().policy(preset.into()).clock(&clock);
    let guard = builder.build().unwrap();
    let start = Instant::now();
    for line in lines {
        clock.set(line.time());
        std::hint::black_box(guard.allows(&line.message()));
    }
    start.elapsed().as_nanos() as f64 / lines.len() as f64
}

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, UNIX_EPOCH};

/// A clock that moves only when told to, for tests and for replaying a log. Clones share the time.
/// A message's `ts` counts from the clock's start.
///
/// ```
/// use echoguard::{Guard, ManualClock, Message};
/// use std::time::Duration;
///
/// let clock = ManualClock::default();
/// let guard = Guard::builder().clock(&clock).build()?;
/// let hello = Message::new("ann", "hello");
/// assert!(guard.check(&hello)?.is_allowed());
/// clock.advance(Duration::from_secs(33));
/// assert_eq!(guard.check(&hello)?.retry_after(), Some(87));
/// # Ok::<(), echoguard::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct ManualClock(Arc<AtomicU64>);

impl ManualClock {
    /// Moves to `elapsed` after the clock's start. An earlier time than the present is ignored.
    pub fn set(&self, elapsed: Duration) {
        self.0.fetch_max(millis(elapsed), Relaxed);
    }

    /// Moves forward.
    pub fn advance(&self, by: Duration) {
        self.0.fetch_add(millis(by), Relaxed);
    }

    pub(crate) fn now(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

/// Added to every reading, so that a time in the past never falls below zero.
const HEAD_START: u64 = 1_000_000_000_000;

/// Milliseconds that never go back, whatever the wall clock does.
pub(crate) enum Clock {
    Monotonic(&'static Monotonic),
    Manual(ManualClock),
}

impl Clock {
    pub fn new(manual: Option<ManualClock>) -> Self {
        static SYSTEM: LazyLock<Monotonic> = LazyLock::new(|| Monotonic {
            counter: quanta::Clock::new(),
            start: Instant::now(),
            unix_time_at_start: UNIX_EPOCH.elapsed().unwrap_or_default(),
        });
        manual.map_or_else(|| Self::Monotonic(&SYSTEM), Self::Manual)
    }

    #[inline]
    pub fn now(&self) -> u64 {
        let reading = match self {
            Self::Monotonic(clock) => clock.now(),
            Self::Manual(clock) => clock.now(),
        };
        HEAD_START + reading
    }

    /// Unix milliseconds, which mean the same to another process.
    pub fn wall(&self) -> u64 {
        match self {
            Self::Monotonic(_) => UNIX_EPOCH.elapsed().map_or(0, millis),
            Self::Manual(clock) => clock.now(),
        }
    }

    /// The reading that goes with a Unix time.
    pub fn reading_at(&self, unix_ms: u64) -> u64 {
        // The clocks are whole seconds apart until the wall clock is stepped. Rounding hides the
        // moment between reading them, which would make waits differ by a millisecond.
        let apart = self.now().saturating_sub(self.wall());
        unix_ms.saturating_add((apart + 500) / 1000 * 1000)
    }
}

/// The system's monotonic clock, counted from the Unix time at which it was first read.
///
/// Asking the system makes an embedded check 10 to 15% slower. The CPU's counter is cheaper but
/// drifts, so it only tells whether the millisecond that was last read can still be running.
pub(crate) struct Monotonic {
    start: Instant,
    unix_time_at_start: Duration,
    counter: quanta::Clock,
}

#[derive(Clone, Copy)]
struct Reading {
    millis: u64,
    ticks: u64,
    good_for_nanos: u64,
}

thread_local! {
    static LAST: Cell<Reading> =
        const { Cell::new(Reading { millis: 0, ticks: 0, good_for_nanos: 0 }) };
}

impl Monotonic {
    #[inline]
    fn now(&self) -> u64 {
        let ticks = self.counter.raw();
        let last = LAST.get();
        let since = self.counter.delta_as_nanos(last.ticks, ticks);
        if ticks >= last.ticks && since < last.good_for_nanos {
            last.millis
        } else {
            self.read(ticks)
        }
    }

    fn exact(&self) -> Duration {
        self.unix_time_at_start + self.start.elapsed()
    }

    #[cold]
    fn read(&self, ticks: u64) -> u64 {
        let elapsed = self.exact();
        let left = 1_000_000 - u64::from(elapsed.subsec_nanos() % 1_000_000);
        // Half of what is left allows for any error in the counter's calibration.
        let reading = Reading {
            millis: millis(elapsed),
            ticks,
            good_for_nanos: left / 2,
        };
        LAST.set(reading);
        reading.millis
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cached_millisecond_is_the_system_clocks() {
        let Clock::Monotonic(clock) = Clock::new(None) else {
            unreachable!()
        };
        for _ in 0..300_000 {
            let before = millis(clock.exact());
            let now = clock.now();
            assert!((before..=millis(clock.exact())).contains(&now));
        }
    }
}

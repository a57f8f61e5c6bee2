//! Times as logs give them, to Unix milliseconds. A time with no zone is taken as UTC.

use std::str::FromStr;

use anyhow::{bail, ensure};
use jiff::Timestamp;
use jiff::fmt::strtime;

use super::midnight;
use super::spreadsheet::{ROUNDED, is_rounded};
use super::written_time::{self, Written};
use crate::excerpt::reveal;
use crate::replay::log::Log;

const DAY_MS: f64 = 86_400_000.0;
/// The day of 1970-01-01 in a spreadsheet's count.
const EXCEL_EPOCH: f64 = 25_569.0;

#[derive(Clone, PartialEq)]
pub enum TimeFormat {
    DayFirst,
    MonthFirst,
    /// Unix time, in units of this many milliseconds.
    Unix(f64),
    Excel,
    Elapsed,
    Pattern(String),
}

impl FromStr for TimeFormat {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(match text {
            "day-first" => Self::DayFirst,
            "month-first" => Self::MonthFirst,
            "s" => Self::Unix(1e3),
            "ms" => Self::Unix(1.0),
            "us" => Self::Unix(1e-3),
            "excel" => Self::Excel,
            "elapsed" => Self::Elapsed,
            _ if text.contains('%') => Self::Pattern(text.into()),
            _ => {
                return Err(
                    "expected day-first, month-first, s, ms, us, excel, elapsed, \
                     or a pattern such as '%d/%m/%Y %H:%M'",
                );
            }
        })
    }
}

/// Reads a file's times, and gathers the evidence on what they leave open.
#[derive(Default)]
pub struct Times {
    format: Option<TimeFormat>,
    /// The first times that can only be day-first, can only be month-first, and can be either.
    samples: [Option<String>; 3],
    /// From each of these entries on, what reading its date month-first would add.
    shifts: Vec<(usize, i64)>,
    /// Whether every time so far could be a spreadsheet's day, and whether one has decimals.
    may_be_excel: bool,
    has_decimals: bool,
    /// Whether every time so far is a time of day with no date.
    is_clock_only: bool,
    latest: Option<i64>,
}

impl Times {
    pub fn new(format: Option<TimeFormat>) -> Self {
        Self {
            format,
            may_be_excel: true,
            is_clock_only: true,
            ..Self::default()
        }
    }

    /// `index` is the place that the entry takes in the log.
    pub fn read(&mut self, time: &str, date: &str, index: usize) -> Result<i64, String> {
        let time = time.trim_ascii();
        let joined =
            (!date.is_empty() && date.trim_ascii() != time && written_time::is_clock_only(time))
                .then(|| format!("{} {time}", written_time::without_clock(date)));
        let text = joined.as_deref().unwrap_or(time);
        let written = self.parse(text).map_err(|problem| match text {
            "" => "it has no time".into(),
            _ => format!("the time `{}` {problem}", reveal(text, 60)),
        })?;
        let (millis, shift, sample) = match written {
            Written::Certain(millis) => (millis, 0, None),
            Written::DayFirst(millis) => (millis, 0, Some(0)),
            Written::MonthFirst(millis) => (millis, 0, Some(1)),
            Written::Either {
                day_first,
                month_first,
            } => (day_first, month_first - day_first, Some(2)),
        };
        sample.map(|kind: usize| self.samples[kind].get_or_insert_with(|| reveal(text, 60)));
        if shift != self.shifts.last().map_or(0, |&(_, shift)| shift) {
            self.shifts.push((index, shift));
        }
        if self.may_be_excel {
            self.may_be_excel = (36_000_000..60_000_000).contains(&millis) && !text.contains(':');
            self.has_decimals |= text.contains(['.', ',']);
        }
        self.is_clock_only = self.is_clock_only && text.contains(':') && millis < DAY_MS as i64;
        self.latest = Some(millis);
        Ok(millis)
    }

    pub fn is_time(&self, text: &str) -> bool {
        self.parse(text.trim()).is_ok()
    }

    /// Whether a text is a time within a year or so of the latest one read, or else of `beside`.
    pub fn is_like_the_others(&self, text: &str, beside: &str) -> bool {
        let other = self.latest.or_else(|| match self.parse(beside.trim()) {
            Ok(Written::Certain(millis)) => Some(millis),
            _ => None,
        });
        let is_near =
            |millis: i64| other.map_or(millis > 1 << 38, |other| millis.abs_diff(other) < 1 << 35);
        self.parse(text.trim())
            .is_ok_and(|written| !matches!(written, Written::Certain(millis) if !is_near(millis)))
    }

    fn parse(&self, text: &str) -> Result<Written, &'static str> {
        const UNKNOWN: &str = "is in no known form; give its pattern with --time-format";
        const SHORT: &str = "is ambiguous; add --time-format elapsed for minutes and seconds, \
            or --time-format %H:%M";
        const UNFIT: &str = "does not fit --time-format";
        match &self.format {
            Some(TimeFormat::Pattern(pattern)) => {
                return by_pattern(pattern, text)
                    .map(Written::Certain)
                    .map_err(|_| UNFIT);
            }
            Some(TimeFormat::Elapsed) => {
                return written_time::parse_elapsed(text)
                    .map(Written::Certain)
                    .ok_or(UNFIT);
            }
            _ => {}
        }
        let number = text.parse().ok().or_else(|| {
            text.contains(',')
                .then(|| text.replace(',', ".").parse().ok())?
        });
        if let Some(number) =
            number.filter(|_| self.format.is_some() || !written_time::is_compact(text))
        {
            return self.count(number, text).map(Written::Certain);
        }
        let problem = || {
            if written_time::parse_elapsed(text).is_some() {
                SHORT
            } else {
                UNKNOWN
            }
        };
        Ok(
            match (written_time::parse(text).ok_or_else(problem)?, &self.format) {
                (
                    Written::DayFirst(millis)
                    | Written::Either {
                        day_first: millis, ..
                    },
                    Some(TimeFormat::DayFirst),
                )
                | (
                    Written::MonthFirst(millis)
                    | Written::Either {
                        month_first: millis,
                        ..
                    },
                    Some(TimeFormat::MonthFirst),
                ) => Written::Certain(millis),
                (Written::MonthFirst(_), Some(TimeFormat::DayFirst))
                | (Written::DayFirst(_), Some(TimeFormat::MonthFirst)) => {
                    return Err(UNFIT);
                }
                (written, _) => written,
            },
        )
    }

    /// Without a format the size tells the unit: in any other, the time would be before 1974.
    fn count(&self, number: f64, text: &str) -> Result<i64, &'static str> {
        if is_rounded(text) {
            return Err(ROUNDED);
        }
        let millis = match self.format {
            Some(TimeFormat::Unix(unit)) => number * unit,
            Some(TimeFormat::Excel) => (number - EXCEL_EPOCH) * DAY_MS,
            _ if number.abs() < 1e11 => number * 1e3,
            _ if number < 1e14 => number,
            _ if number < 1e17 => number / 1e3,
            _ => number / 1e6,
        };
        let millis = Some(millis)
            .filter(|millis| millis.is_finite())
            .map(|millis| millis.round() as i64);
        millis
            .filter(|&millis| Timestamp::from_millisecond(millis).is_ok())
            .ok_or("is out of range")
    }

    /// Puts the dates right now that the whole file is known, or says why it cannot.
    pub fn settle(&self, log: &mut Log, first: usize) -> anyhow::Result<()> {
        if self.is_clock_only && self.format != Some(TimeFormat::Elapsed) {
            midnight::count_days(log, first);
        }
        ensure!(
            self.format.is_some() || !(self.may_be_excel && self.has_decimals),
            "the times look like a spreadsheet's days; add --time-format excel, \
             or --time-format s if they are seconds"
        );
        const FLAG: &str = "--time-format day-first or --time-format month-first";
        match &self.samples {
            [Some(day), Some(month), _] => {
                bail!("`{day}` has the day first and `{month}` the month; choose with {FLAG}")
            }
            [None, None, Some(either)] => {
                bail!("day and month are ambiguous in the whole file, as in `{either}`; add {FLAG}")
            }
            [None, Some(_), _] => {
                let ends = self
                    .shifts
                    .iter()
                    .skip(1)
                    .map(|&(start, _)| start)
                    .chain([log.len()]);
                self.shifts
                    .iter()
                    .zip(ends)
                    .for_each(|(&(start, shift), end)| {
                        (start..end).for_each(|index| log.shift_time(index, shift))
                    });
            }
            _ => {}
        }
        Ok(())
    }
}

fn by_pattern(pattern: &str, text: &str) -> Result<i64, jiff::Error> {
    let mut parts = strtime::parse(pattern, text)?;
    parts.set_offset(parts.offset().or(Some(jiff::tz::Offset::UTC)));
    if parts.day().is_none() && parts.to_date().is_err() {
        parts.set_year(Some(1970))?;
        parts.set_day_of_year(Some(1))?;
    }
    Ok(parts.to_timestamp()?.as_millisecond())
}

//! Dates and clocks as people and exporters write them.

use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

const MONTHS: [&str; 12] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];
const HOUR: i64 = 3_600_000;
/// Before noon, and after it.
const HALVES: [&str; 2] = ["am 上午 凌晨 早上 午前 오전", "pm 下午 晚上 午後 오후"];
/// The characters of a day, and of its weekday, in Chinese, Japanese and Korean.
const DAYS: &str = "日号星期周一二三四五六天曜月火水木金土일요월화수목금토";
/// Those that change with the season. Any other name is left aside, since no gap depends on it.
const ZONES: &str = "pst-8 pdt-7 mst-7 mdt-6 cst-6 cdt-5 est-5 edt-4 bst+1 west+1 cet+1 cest+2 \
    mez+1 mesz+2 eet+2 eest+3 aest+10 aedt+11 nzst+12 nzdt+13";

/// Unix milliseconds, and what the text says about the order of day and month.
#[derive(Debug, PartialEq)]
pub enum Written {
    Certain(i64),
    DayFirst(i64),
    MonthFirst(i64),
    Either { day_first: i64, month_first: i64 },
}

pub fn is_clock_only(text: &str) -> bool {
    split_at_clock(text).is_some_and(|(date, _)| date.is_empty())
}

/// A date without the midnight that a spreadsheet adds to it.
pub fn without_clock(text: &str) -> &str {
    split_at_clock(text).map_or(text, |(date, _)| date.trim_end_matches([' ', 'T']))
}

/// Minutes and seconds into a recording, with or without hours before them.
pub fn parse_elapsed(text: &str) -> Option<i64> {
    let clock = text.trim_start_matches('-');
    let add = |sum: f64, part: &str| Some(sum * 60.0 + part.parse::<f64>().ok()?);
    let seconds = clock
        .splitn(3, ':')
        .try_fold(0.0, add)
        .filter(|it| (0.0..1e9).contains(it))?;
    Some((seconds * if clock == text { 1e3 } else { -1e3 }).round() as i64)
}

/// Such as `20260117125800`, which as a Unix time would lie centuries ahead.
pub fn is_compact(text: &str) -> bool {
    text.len() == 14 && text.starts_with("20") && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn parse(text: &str) -> Option<Written> {
    if is_compact(text) {
        return millis(DateTime::strptime("%Y%m%d%H%M%S", text).ok()?, Offset::UTC)
            .map(Written::Certain);
    }
    if let Ok(iso) = Pieces::parse(text) {
        return millis(
            iso.date().to_datetime(iso.time()?),
            iso.to_numeric_offset().unwrap_or(Offset::UTC),
        )
        .map(Written::Certain);
    }
    let text = text.trim_matches(['[', ']']).to_ascii_lowercase();
    let (date, rest) = split_at_clock(&text)?;
    let (clock, zone) = rest.split_at(
        rest.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c))
            .unwrap_or(rest.len()),
    );
    let half = half_of_day(date, zone)?;
    let time = time_of_day(clock, half, date.is_empty())? - offset(zone)?;
    if date.is_empty() {
        return Some(Written::Certain(time));
    }

    let on = |year: &str, month: i8, day: &str| {
        let year = year.parse::<i16>().ok()? + if year.len() == 2 { 2000 } else { 0 };
        Some(
            millis(
                Date::new(year, month, day.parse().ok()?).ok()?.into(),
                Offset::UTC,
            )? + time,
        )
    };
    let mut numbers: Vec<_> = digit_runs(date).collect();
    // As in `Sat Jan 17 12:58:00 2026`.
    numbers.extend(
        zone.split_whitespace()
            .filter(|word| word.len() == 4 && word.bytes().all(|byte| byte.is_ascii_digit())),
    );
    let named = MONTHS
        .iter()
        .position(|month| date.contains(month))
        .map(|index| index as i8 + 1);
    match (named, &numbers[..]) {
        (Some(month), &[year, day]) if year.len() == 4 => {
            on(year, month, day).map(Written::Certain)
        }
        (Some(month), &[day, year]) => on(year, month, day).map(Written::Certain),
        (None, &[year, month, day]) if year.len() == 4 => {
            on(year, month.parse().ok()?, day).map(Written::Certain)
        }
        // Those who write dots put the day first.
        (None, &[day, month, year]) if date.contains('.') => {
            on(year, month.parse().ok()?, day).map(Written::Certain)
        }
        (None, &[a, b, year]) => match (on(year, b.parse().ok()?, a), on(year, a.parse().ok()?, b))
        {
            (Some(day_first), Some(month_first)) if day_first == month_first => {
                Some(Written::Certain(day_first))
            }
            (Some(day_first), Some(month_first)) => Some(Written::Either {
                day_first,
                month_first,
            }),
            (day_first, month_first) => day_first
                .map(Written::DayFirst)
                .or(month_first.map(Written::MonthFirst)),
        },
        _ => None,
    }
}

/// Looks on both sides of the clock. Fails on a word that is not known, since it might mean the
/// afternoon.
fn half_of_day(date: &str, zone: &str) -> Option<Option<usize>> {
    let before = date
        .rsplit(|c: char| c.is_ascii_digit())
        .next()
        .unwrap_or_default();
    let mut half = None;
    for (part, is_zone) in [(before, false), (zone, true)] {
        let outside_brackets: String = part.split(['(', ')']).step_by(2).collect();
        // Spanish has `p. m.`.
        let letters = outside_brackets
            .replace(char::is_whitespace, " ")
            .replace(". m", "m")
            .replace('.', "");
        for word in letters.split(|c: char| !c.is_alphabetic() || DAYS.contains(c)) {
            let marked = HALVES
                .iter()
                .position(|marks| marks.split(' ').any(|mark| mark == word));
            let is_name = word.is_ascii() && !(is_zone && word.len() == 2);
            half = half.or(marked);
            (marked.is_some() || is_name).then_some(())?;
        }
    }
    Some(half)
}

fn millis(time: DateTime, offset: Offset) -> Option<i64> {
    Some(offset.to_timestamp(time).ok()?.as_millisecond())
}

fn digit_runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_digit())
        .filter(|run| !run.is_empty())
}

/// The clock starts with the digits before the first colon.
fn split_at_clock(text: &str) -> Option<(&str, &str)> {
    let before = &text[..text.find(':')?];
    Some(text.split_at(before.trim_end_matches(|c: char| c.is_ascii_digit()).len()))
}

/// With no date it may be an offset into a recording, and then `12:58` could be hours or minutes.
fn time_of_day(clock: &str, half: Option<usize>, is_alone: bool) -> Option<i64> {
    let mut parts = clock.trim_end_matches(['.', ',']).splitn(3, ':');
    let (hour, minute) = (
        parts.next()?.parse::<u16>().ok()?,
        parts.next()?.parse::<u8>().ok()?,
    );
    let seconds: f64 = match parts.next() {
        Some(seconds) => seconds.replace([',', ':'], ".").parse().ok()?,
        None if is_alone && half.is_none() => return None,
        None => 0.0,
    };
    let hour = half
        .filter(|_| hour <= 12)
        .map_or(hour, |half| hour % 12 + 12 * half as u16);
    let fits = (hour < 24 || is_alone) && minute < 60 && seconds < 61.0;
    fits.then(|| {
        i64::from(hour) * HOUR + i64::from(minute) * 60_000 + (seconds * 1000.0).round() as i64
    })
}

/// Such as `+08:00`, `-0500`, `utc+8` or `cest`.
fn offset(zone: &str) -> Option<i64> {
    let Some(at) = zone.find(['+', '-']) else {
        let is_named = |known: &&str| {
            zone.split(' ')
                .any(|word| known.split(['+', '-']).next() == Some(word))
        };
        return ZONES.split(' ').find(is_named).map_or(Some(0), offset);
    };
    let digits: String = zone[at + 1..]
        .chars()
        .take_while(|&c| c.is_ascii_digit() || c == ':')
        .filter(|&c| c != ':')
        .collect();
    let number = i64::from(digits.parse::<u16>().ok()?);
    let size = if digits.len() > 2 {
        number / 100 * HOUR + number % 100 * 60_000
    } else {
        number * HOUR
    };
    Some(if zone[at..].starts_with('-') {
        -size
    } else {
        size
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_common_forms_give_one_instant() {
        for text in [
            "2026-01-17T12:58:00Z",
            "2026-01-17 20:58:00.0000000+08:00",
            "2026-01-17_12:58:00",
            "2026/1/17 12:58",
            "2026-01-17 12:58:00 UTC",
            "2026-01-17 07:58:00 -0500",
            "17-Jan-26 12:58 PM",
            "January 17, 2026 at 12:58 PM",
            "Sat, 17 Jan 2026 12:58:00 GMT",
            "Sat Jan 17 12:58:00 +0000 2026",
            "17.01.2026 15:58:00 UTC+03:00",
            "2026年1月17日 下午12:58",
            "[2026-01-17 12:58:00,000]",
            "20260117125800",
            "Sat Jan 17 2026 13:58:00 GMT+0100",
            "am 17.01.2026 um 12:58",
            "sáb, 2026-01-17 12:58",
            "2026年1月17日 星期六 下午12:58",
            "Sat Jan 17 2026 13:58:00 GMT+0100 (Mitteleuropäische Normalzeit)",
            "2026-01-17 2:58:00 p.\u{a0}m. +02:00",
            "2026. 1. 17. 오후 9:58:00 +0900",
            "2026/01/17(土) 12:58",
            "2026-01-17 13:58:00 CET",
            "2026-01-17 8:58 AM EDT",
        ] {
            assert_eq!(
                parse(text),
                Some(Written::Certain(1_768_654_680_000)),
                "{text}"
            );
        }
    }

    #[test]
    fn slashes_leave_the_order_open() {
        assert_eq!(
            parse("17/01/2026 12:58"),
            Some(Written::DayFirst(1_768_654_680_000))
        );
        assert_eq!(
            parse("1/17/26, 12:58\u{202f}AM"),
            Some(Written::MonthFirst(1_768_654_680_000 - 12 * HOUR))
        );
        assert!(matches!(
            parse("01/02/2026 12:58"),
            Some(Written::Either { .. })
        ));
    }

    #[test]
    fn what_is_no_time_is_not_guessed() {
        for text in [
            "",
            "soon",
            "2026-01-17",
            "12:58",
            "2026-02-30 12:00",
            "2026-01-17 25:00",
            "13/13/2026 1:00",
            "17/1/2026 1:00 μ.μ.",
            "17/1/2026 1:00 CH",
            ":",
        ] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}

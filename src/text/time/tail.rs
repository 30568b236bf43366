//! What follows a time's minutes: seconds, fraction, zone and perhaps the year.

use super::minute::Minute;
use super::{split_digits, value};

/// In hours. Those with several meanings, such as CST and IST, are left out.
const ZONES: [(&[u8], i64); 17] = [
    (b"UTC", 0),
    (b"GMT", 0),
    (b"CET", 1),
    (b"CEST", 2),
    (b"EET", 2),
    (b"EEST", 3),
    (b"MSK", 3),
    (b"JST", 9),
    (b"AEST", 10),
    (b"AEDT", 11),
    (b"EDT", -4),
    (b"EST", -5),
    (b"CDT", -5),
    (b"MDT", -6),
    (b"MST", -7),
    (b"PDT", -7),
    (b"PST", -8),
];

/// By the length of a fraction.
const LAST_DIGIT_NANOS: [u32; 10] = [
    0,
    100_000_000,
    10_000_000,
    1_000_000,
    100_000,
    10_000,
    1000,
    100,
    10,
    1,
];

pub(super) struct Tail {
    pub second: i64,
    pub nanos: u32,
    pub offset_minutes: Option<i64>,
}

/// Also completes `minute`, where its year or the half of the day comes last.
#[inline(always)]
pub(super) fn read(text: &[u8], minute: &mut Minute) -> Option<Tail> {
    let (&[tens, ones], mut rest) = split_digits(text) else {
        return None;
    };
    let second = Some(value(&[tens, ones])).filter(|&second| second <= 60)?;
    let mut nanos = 0;
    if let [b'.' | b',', fraction @ ..] = rest {
        let digits;
        (digits, rest) = split_digits(fraction);
        let digits = digits.get(..9).unwrap_or(digits);
        nanos = value(digits) as u32 * LAST_DIGIT_NANOS[digits.len()];
    }
    // Most times end so, and have nothing more to say.
    if let [b'Z', ..] = rest
        && !minute.year_may_follow
    {
        return Some(Tail {
            second,
            nanos,
            offset_minutes: Some(0),
        });
    }
    if let Some((hours, after)) = half_of_day(rest)
        && (1..=12).contains(&minute.hour)
    {
        minute.hour = minute.hour % 12 + hours;
        rest = after;
    }
    let mut offset_minutes = None;
    match zone(rest) {
        Zone::Absent => {}
        Zone::Malformed => return None,
        Zone::Offset(minutes, after) => (offset_minutes, rest) = (Some(minutes), after),
    }
    if minute.year_may_follow {
        minute.year = trailing_year(rest);
    }
    Some(Tail {
        second,
        nanos,
        offset_minutes,
    })
}

/// The hour at which `AM` or `PM` starts, and what follows it.
#[inline(always)]
fn half_of_day(text: &[u8]) -> Option<(i8, &[u8])> {
    // Java writes a narrow space, U+202F.
    let ([b' ', word @ ..] | [0xE2, 0x80, 0xAF, word @ ..] | word) = text;
    match word {
        [b'A', b'M', after @ ..] | [b'a', b'm', after @ ..] if ends_word(after) => Some((0, after)),
        [b'P', b'M', after @ ..] | [b'p', b'm', after @ ..] if ends_word(after) => {
            Some((12, after))
        }
        _ => None,
    }
}

/// The offset of a zone such as `PDT`.
pub(super) fn hours_of(abbreviation: &[u8]) -> Option<i64> {
    ZONES
        .iter()
        .find(|(known, _)| *known == abbreviation)
        .map(|&(_, hours)| hours)
}

pub(super) fn ends_word(after: &[u8]) -> bool {
    !after.first().is_some_and(u8::is_ascii_alphanumeric)
}

enum Zone<'t> {
    Absent,
    /// It can only be meant as a zone, so the time must not be placed in another.
    Malformed,
    /// In minutes, with what follows it.
    Offset(i64, &'t [u8]),
}

#[inline(always)]
fn zone(text: &[u8]) -> Zone<'_> {
    let or = |found: Option<_>, otherwise| {
        found.map_or(otherwise, |(minutes, after)| Zone::Offset(minutes, after))
    };
    match text {
        [b'Z' | b'z', after @ ..] => Zone::Offset(0, after),
        [b'+', b'0'..=b'9', ..] => or(loose_offset(text), Zone::Malformed),
        // A dash also parts a time from a process id, or from the end of a range.
        [b'-', ..] => match offset(text) {
            None if has_hours_and_minutes(text) => or(loose_offset(text), Zone::Malformed),
            found => or(found, Zone::Absent),
        },
        // After a space, bare hours are more likely part of the message, unless PostgreSQL's
        // `[pid]` follows.
        [b' ', zone @ ..] if matches!(zone.first(), Some(b'+' | b'-')) => match offset(zone) {
            Some((minutes, after))
                if zone.len() - after.len() > 3 || after.is_empty() || after.starts_with(b" [") =>
            {
                Zone::Offset(minutes, after)
            }
            None if has_hours_and_minutes(zone) => or(loose_offset(zone), Zone::Malformed),
            _ => Zone::Absent,
        },
        [b' ', zone @ ..] => {
            let (name, after) = zone.split_at(
                zone.iter()
                    .take_while(|byte| byte.is_ascii_uppercase())
                    .count(),
            );
            match (hours_of(name).filter(|_| ends_word(after)), after) {
                (None, _) => Zone::Absent,
                (Some(0), [b'+' | b'-', b'0'..=b'9', ..]) => {
                    or(loose_offset(after), Zone::Malformed)
                }
                (Some(hours), _) => Zone::Offset(hours * 60, after),
            }
        }
        _ => Zone::Absent,
    }
}

/// Whether a sign is followed by `H:MM` or `HH:MM`, and no seconds.
fn has_hours_and_minutes(text: &[u8]) -> bool {
    let ([_] | [_, _], [b':', rest @ ..]) = split_digits(&text[1..]) else {
        return false;
    };
    matches!(split_digits(rest), ([_, _], after) if !after.starts_with(b":"))
}

/// `+02`, `+0200` or `+02:00`, in minutes.
#[inline(always)]
fn offset(text: &[u8]) -> Option<(i64, &[u8])> {
    let [_, _, b'0'..=b'9', ..] = text else {
        return None;
    };
    loose_offset(text)
}

/// As [`offset`], or with one digit for the hours.
#[inline(always)]
pub(super) fn loose_offset(text: &[u8]) -> Option<(i64, &[u8])> {
    let [sign @ (b'+' | b'-'), rest @ ..] = text else {
        return None;
    };
    let (hours, minutes, after) = match split_digits(rest) {
        (hours @ ([_] | [_, _]), [b':', rest @ ..]) if split_digits(rest).0.len() == 2 => {
            (hours, &rest[..2], &rest[2..])
        }
        ([_] | [_, _], [b':' | b'.', b'0'..=b'9', ..]) => return None,
        (hours @ ([_] | [_, _]), after) => (hours, &[][..], after),
        (digits @ [_, _, _, _], after) => (&digits[..2], &digits[2..], after),
        _ => return None,
    };
    let (hours, minutes) = (value(hours), value(minutes));
    let east = hours * 60 + minutes;
    (hours <= 14 && minutes % 15 == 0 && minutes < 60 && ends_word(after))
        .then_some((if *sign == b'-' { -east } else { east }, after))
}

/// As in C's `Tue Mar  5 10:00:00 2024`. In syslog this is the host's place, so the word must be a
/// likely year.
fn trailing_year(text: &[u8]) -> Option<i16> {
    let (year @ ([b'2', b'0', _, _] | [b'1', b'9', _, _]), after) =
        split_digits(text.strip_prefix(b" ")?)
    else {
        return None;
    };
    matches!(after, [] | [b']' | b' ', ..] | [b':', b' ', ..]).then(|| value(year) as i16)
}

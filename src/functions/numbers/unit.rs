//! Units, such as `MB`, `Ki`, `ms` and `hits/min`.
//!
//! Most letters are a prefix of some kind, so a text is a unit only if what follows its prefix is
//! known too. Otherwise `min` would be a thousandth of an `in`.

use crate::column::Number;
use crate::lang;

/// Powers of 1000, or of 1024 when followed by `i`.
const LARGE_PREFIXES: &str = "KMGTPEZY";
/// With their powers of ten.
const OTHER_PREFIXES: [(&str, i32); 14] = [
    ("da", 1),
    ("h", 2),
    ("d", -1),
    ("c", -2),
    ("m", -3),
    ("u", -6),
    ("\u{b5}", -6),
    ("\u{3bc}", -6),
    ("n", -9),
    ("p", -12),
    ("f", -15),
    ("a", -18),
    ("z", -21),
    ("y", -24),
];
/// Those of them that are written with no base unit, as Kubernetes writes CPU. `12a` or `3f` is
/// more likely hex.
const LONE_PREFIXES: [&str; 5] = ["m", "u", "\u{b5}", "\u{3bc}", "n"];
/// With their powers of ten. Longer units of time are spelt as in relative times.
const PARTS_OF_A_SECOND: [(&[&str], i32); 4] = [
    (
        &[
            "ms",
            "msec",
            "msecs",
            "millis",
            "millisecond",
            "milliseconds",
        ],
        -3,
    ),
    (
        &[
            "us",
            "\u{b5}s",
            "\u{3bc}s",
            "usec",
            "usecs",
            "micros",
            "microsecond",
            "microseconds",
        ],
        -6,
    ),
    (
        &["ns", "nsec", "nsecs", "nanos", "nanosecond", "nanoseconds"],
        -9,
    ),
    (&["ps"], -12),
];
const BYTES: [&str; 6] = ["B", "byte", "bytes", "Byte", "Bytes", "Bps"];
const BITS: [&str; 4] = ["b", "bit", "bits", "bps"];
const OTHER_BASES: [&str; 5] = ["Hz", "W", "V", "J", "%"];

/// What a unit measures. Only units of one kind can be converted to each other.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Kind {
    /// A prefix alone, or nothing, which goes with any kind.
    #[default]
    Unstated,
    Time,
    Data,
    /// Each base unit is a kind of its own.
    Other,
}

#[derive(Clone, Debug)]
pub struct Unit {
    kind: Kind,
    prefix: String,
    base: String,
    /// The prefix's powers of ten and of two.
    tens: i32,
    twos: i32,
    /// How many seconds or bits the base is, and 1 for other kinds.
    size: f64,
    /// For a rate, the length of the period that it is per.
    period_ms: Option<i64>,
}

impl Unit {
    const NONE: Self = Self {
        kind: Kind::Unstated,
        prefix: String::new(),
        base: String::new(),
        tens: 0,
        twos: 0,
        size: 1.0,
        period_ms: None,
    };

    /// Here `m` is a minute.
    pub fn of_time(text: &str) -> Option<Self> {
        let time = Self {
            kind: Kind::Time,
            base: text.to_owned(),
            ..Self::NONE
        };
        if let Some(&(_, tens)) = PARTS_OF_A_SECOND
            .iter()
            .find(|(names, _)| names.contains(&text))
        {
            return Some(Self { tens, ..time });
        }
        // In capitals, `Ms` and `Y` are prefixes, and `W` is a watt.
        if text.len() <= 2 && text.contains(char::is_uppercase) {
            return None;
        }
        let millis = lang::parse_duration(&format!("1 {text}"))?;
        Some(Self {
            size: millis as f64 / 1000.0,
            ..time
        })
    }

    fn of_prefix(text: &str, binary: bool) -> Option<Self> {
        let prefix = Self {
            prefix: text.to_owned(),
            ..Self::NONE
        };
        if let Some(&(_, tens)) = OTHER_PREFIXES.iter().find(|(name, _)| *name == text) {
            return Some(Self { tens, ..prefix });
        }
        let (letter, binary) = match *text.as_bytes() {
            [] => return Some(prefix),
            [letter] => (letter, binary),
            [letter, b'i'] => (letter, true),
            _ => return None,
        };
        let power =
            LARGE_PREFIXES.find(if letter == b'k' { 'K' } else { letter.into() })? as i32 + 1;
        Some(if binary {
            Self {
                twos: 10 * power,
                ..prefix
            }
        } else {
            Self {
                tens: 3 * power,
                ..prefix
            }
        })
    }

    /// `base`, after any prefix.
    fn of_base(text: &str, base: &str, binary: bool) -> Option<Self> {
        let prefix = text.strip_suffix(base)?.trim_end();
        let unit = Self {
            kind: Kind::Other,
            base: base.to_owned(),
            ..Self::of_prefix(prefix, binary)?
        };
        let is_bytes = BYTES.contains(&base);
        if !is_bytes && !BITS.contains(&base) {
            return Some(unit);
        }
        // Nobody counts thousandths of a bit: `512mb` is a careless spelling of something else.
        if OTHER_PREFIXES.iter().any(|(name, _)| *name == prefix) {
            return None;
        }
        Some(Self {
            kind: Kind::Data,
            size: if is_bytes { 8.0 } else { 1.0 },
            ..unit
        })
    }

    /// A unit whose meaning needs no context. It names no period.
    fn known(text: &str, binary: bool) -> Option<Self> {
        if text == "m" {
            return None;
        }
        if let Some(time) = Self::of_time(text) {
            return Some(time);
        }
        let mut bases = BYTES.iter().chain(&BITS).chain(&OTHER_BASES);
        if let Some(unit) = bases.find_map(|base| Self::of_base(text, base, binary)) {
            return Some(unit);
        }
        let prefix = Self::of_prefix(text, binary)?;
        let may_stand_alone =
            LONE_PREFIXES.contains(&text) || OTHER_PREFIXES.iter().all(|(name, _)| *name != text);
        may_stand_alone.then_some(prefix)
    }

    fn goes_with(&self, other: &Self) -> bool {
        match (self.kind, other.kind) {
            (Kind::Unstated, _) | (_, Kind::Unstated) => true,
            (Kind::Other, Kind::Other) => self.base == other.base,
            _ => self.kind == other.kind,
        }
    }

    pub fn is_rate(&self) -> bool {
        self.period_ms.is_some()
    }

    /// For a unit of time.
    pub fn in_nanoseconds(&self, count: f64) -> f64 {
        shifted(count, self.tens + 9) * self.size
    }

    /// `number` of this unit, in `other`. A unit that is not a rate counts as per
    /// `default_period_ms`.
    pub fn convert(&self, number: Number, other: &Self, default_period_ms: i64) -> Option<Number> {
        if number.is_none() || !self.goes_with(other) {
            return None;
        }
        // Where only one names a base, time is in seconds, and data stays in bits or in bytes.
        let (own_size, other_size) = match (self.kind, other.kind) {
            (Kind::Data, Kind::Unstated) | (Kind::Unstated, Kind::Data) => (1.0, 1.0),
            _ => (self.size, other.size),
        };
        let own_period = self.period_ms.unwrap_or(default_period_ms) as f64;
        let other_period = other.period_ms.unwrap_or(default_period_ms) as f64;
        let tens = self.tens - other.tens;
        let twos = self.twos - other.twos;
        if tens == 0 && twos == 0 && own_size == other_size && own_period == other_period {
            return Some(number);
        }

        let mut value = number.to_f64();
        let mut divisor = 1.0;
        if own_size != other_size {
            // Going through a whole number keeps 1.1 hours from being 3960.0000000000005 seconds.
            value = shifted(shifted(value, 9) * own_size, -9);
            divisor *= other_size;
        }
        if own_period != other_period {
            value *= other_period;
            divisor *= own_period;
        }
        let result = Number::from(shifted(value, tens) * 2_f64.powi(twos) / divisor);
        (!result.is_none()).then_some(result)
    }

    /// What a value of this unit is in, once it is converted to `other`, less any period.
    pub fn name_as(&self, other: &Self) -> String {
        let base = match (self.kind, other.kind) {
            (Kind::Time, Kind::Unstated) => "s",
            (_, Kind::Unstated) => &self.base,
            _ => &other.base,
        };
        [&other.prefix, base].concat()
    }
}

/// Moving the decimal point is exact, where multiplying 234.567 by 1000 is not.
fn shifted(value: f64, tens: i32) -> f64 {
    if tens == 0 {
        return value;
    }
    format!("{value}e{tens}").parse().unwrap_or(f64::NAN)
}

/// How one call's units are read.
pub struct Spellings {
    /// The unit that the call is about, if it names one. It may be a word that is not known
    /// otherwise.
    subject: Unit,
    /// Whether units of other kinds are refused.
    is_exclusive: bool,
    binary: bool,
}

impl Spellings {
    pub fn of_base(base: &str, binary: bool) -> Self {
        let word = Unit {
            kind: Kind::Other,
            base: base.to_owned(),
            ..Unit::NONE
        };
        let known = Unit::known(base, binary).filter(|unit| unit.kind != Kind::Unstated);
        Self {
            subject: known.unwrap_or(word),
            is_exclusive: true,
            binary,
        }
    }

    /// For a call that converts `from` to `to`, and names no base unit of its own.
    pub fn for_pair(from: &str, to: &str, binary: bool) -> Self {
        let amounts = [from, to].map(|unit| {
            unit.split_once('/')
                .map_or(unit, |(amount, _)| amount)
                .trim()
        });
        let mut known = amounts
            .iter()
            .filter_map(|amount| Unit::known(amount, binary));
        let subject = match (
            known.find(|unit| unit.kind != Kind::Unstated),
            shared_base(amounts, binary),
        ) {
            (Some(unit), _) => unit,
            (None, Some(base)) => Unit {
                kind: Kind::Other,
                base: base.to_owned(),
                ..Unit::NONE
            },
            (None, None) => Unit::NONE,
        };
        Self {
            subject,
            is_exclusive: false,
            binary,
        }
    }

    /// The unit of a value. `None` unless all of `text` is understood.
    pub fn read(&self, text: &str) -> Option<Unit> {
        let unit = self.read_setting(text)?;
        // With nothing to tell by, `5m` is as likely five minutes as five thousandths.
        let is_ambiguous = unit.prefix == "m"
            && unit.kind == Kind::Unstated
            && self.subject.kind == Kind::Unstated;
        (!is_ambiguous).then_some(unit)
    }

    /// The units that a call converts between, or why it cannot.
    pub fn read_pair(&self, from: &str, to: &str) -> Result<(Unit, Unit), &'static str> {
        let unknown = "expected a known unit, and a unit of time after any `/`";
        let from = self.read_setting(from).ok_or(unknown)?;
        let to = self.read_setting(to).ok_or(unknown)?;
        if !from.goes_with(&to) {
            return Err("the two units measure different things");
        }
        Ok((from, to))
    }

    fn read_setting(&self, text: &str) -> Option<Unit> {
        let (amount, period) = match text.split_once('/') {
            Some((amount, period)) => (amount.trim(), Some(period)),
            None => (text.trim(), None),
        };
        let mut unit = self.read_amount(amount)?;
        if self.is_exclusive && !unit.goes_with(&self.subject) {
            return None;
        }
        let is_per_second = unit.kind == Kind::Data && unit.base.ends_with("ps");
        match period {
            Some(_) if is_per_second => return None,
            Some(period) => unit.period_ms = Some(lang::parse_duration(&format!("1 {period}"))?),
            None if is_per_second => unit.period_ms = Some(1000),
            None => {}
        }
        Some(unit)
    }

    fn read_amount(&self, text: &str) -> Option<Unit> {
        if self.subject.kind == Kind::Other
            && let Some(unit) = Unit::of_base(text, &self.subject.base, self.binary)
        {
            return Some(unit);
        }
        match (text, self.subject.kind) {
            ("m", Kind::Time) => Unit::of_time(text),
            ("m", Kind::Data) => None,
            ("m", _) => Unit::of_prefix(text, self.binary),
            _ => Unit::known(text, self.binary),
        }
    }
}

/// The word that is left of two units without their prefixes, as `hits` is of `hits` and `khits`.
fn shared_base(amounts: [&str; 2], binary: bool) -> Option<&str> {
    let is_prefix = |text: &str| Unit::of_prefix(text, binary).is_some();
    match amounts {
        [one, other] if is_prefix(one) && is_prefix(other) => None,
        // A word with nothing to compare it with is a base only if it cannot be starting with a
        // prefix.
        [word, prefix] | [prefix, word] if is_prefix(prefix) => {
            (!is_prefix(&word[..word.ceil_char_boundary(1)])).then_some(word)
        }
        [one, other] => {
            let mut endings = one.char_indices().map(|(at, _)| &one[at..]);
            endings.find(|base| {
                [one, other]
                    .iter()
                    .all(|unit| Unit::of_base(unit, base, binary).is_some())
            })
        }
    }
}

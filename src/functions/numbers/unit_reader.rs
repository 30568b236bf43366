//! Reads the units of one call, in which a spelling such as `m` depends on the call's other units.

use super::unit::{Dimension, MeasureUnit, PrefixBase};
use crate::lang;

#[derive(Debug, thiserror::Error)]
pub enum UnitError {
    #[error("expected a known unit, and a unit of time after any `/`")]
    Unknown,
    #[error("the two units measure different things")]
    Incompatible,
}

/// The units that a call converts between.
pub struct UnitPair {
    pub from: MeasureUnit,
    pub to: MeasureUnit,
}

pub struct UnitReader {
    /// The unit that the call is about, if it names one. It may be a word that is not otherwise
    /// known.
    subject: MeasureUnit,
    /// Whether units of other dimensions are refused.
    is_exclusive: bool,
    prefix_base: PrefixBase,
}

impl UnitReader {
    /// Returns the reader for a call that names its base unit.
    pub fn for_base(base: &str, prefix_base: PrefixBase) -> Self {
        let subject = match MeasureUnit::known(base, prefix_base) {
            Some(unit) if unit.dimension != Dimension::Unstated => unit,
            _ => MeasureUnit::of_word(base),
        };
        Self {
            subject,
            is_exclusive: true,
            prefix_base,
        }
    }

    /// Returns the reader for a call that converts `from` to `to`, and names no base unit.
    pub fn for_pair(from: &str, to: &str, prefix_base: PrefixBase) -> Self {
        let amounts = [from, to].map(|unit| {
            unit.split_once('/')
                .map_or(unit, |(amount, _)| amount)
                .trim()
        });
        let mut known = amounts
            .iter()
            .filter_map(|amount| MeasureUnit::known(amount, prefix_base));
        let subject = if let Some(unit) = known.find(|unit| unit.dimension != Dimension::Unstated) {
            unit
        } else if let Some(base) = shared_base(amounts, prefix_base) {
            MeasureUnit::of_word(base)
        } else {
            MeasureUnit::NONE
        };
        Self {
            subject,
            is_exclusive: false,
            prefix_base,
        }
    }

    /// Reads the unit of a value. Returns `None` unless all of `text` is understood.
    pub fn read(&self, text: &str) -> Option<MeasureUnit> {
        let unit = self.read_setting(text)?;
        // With nothing to tell by, `5m` is as likely five minutes as five thousandths.
        if unit.prefix == "m"
            && unit.dimension == Dimension::Unstated
            && self.subject.dimension == Dimension::Unstated
        {
            return None;
        }
        Some(unit)
    }

    pub fn read_pair(&self, from: &str, to: &str) -> Result<UnitPair, UnitError> {
        let from = self.read_setting(from).ok_or(UnitError::Unknown)?;
        let to = self.read_setting(to).ok_or(UnitError::Unknown)?;
        if !from.goes_with(&to) {
            return Err(UnitError::Incompatible);
        }
        Ok(UnitPair { from, to })
    }

    /// Reads a unit that may be a rate.
    fn read_setting(&self, text: &str) -> Option<MeasureUnit> {
        let (amount, period) = match text.split_once('/') {
            Some((amount, period)) => (amount, Some(period)),
            None => (text, None),
        };
        let mut unit = self.read_amount(amount.trim())?;
        if self.is_exclusive && !unit.goes_with(&self.subject) {
            return None;
        }
        let is_per_second = unit.dimension == Dimension::Data && unit.base.ends_with("ps");
        match period {
            Some(_) if is_per_second => return None,
            Some(period) => unit.period_ms = Some(lang::parse_duration(&format!("1 {period}"))?),
            None if is_per_second => unit.period_ms = Some(1000),
            None => {}
        }
        Some(unit)
    }

    /// Reads the part of a unit before any `/`.
    fn read_amount(&self, text: &str) -> Option<MeasureUnit> {
        if self.subject.dimension == Dimension::Other
            && let Some(unit) = MeasureUnit::of_base(text, &self.subject.base, self.prefix_base)
        {
            return Some(unit);
        }
        match (text, self.subject.dimension) {
            ("m", Dimension::Time) => MeasureUnit::of_time(text),
            ("m", Dimension::Data) => None,
            ("m", _) => MeasureUnit::of_prefix(text, self.prefix_base),
            _ => MeasureUnit::known(text, self.prefix_base),
        }
    }
}

/// Returns the word that is left of two units without their prefixes, as `hits` is of `hits` and
/// `khits`.
fn shared_base(amounts: [&str; 2], prefix_base: PrefixBase) -> Option<&str> {
    let is_prefix = |text: &str| MeasureUnit::of_prefix(text, prefix_base).is_some();
    match amounts {
        [one, other] if is_prefix(one) && is_prefix(other) => None,
        // A word with nothing to compare it with is a base only if it cannot be starting with a
        // prefix.
        [word, prefix] | [prefix, word] if is_prefix(prefix) => {
            let first_letter = &word[..word.ceil_char_boundary(1)];
            if is_prefix(first_letter) {
                None
            } else {
                Some(word)
            }
        }
        [one, other] => {
            let mut endings = one.char_indices().map(|(at, _)| &one[at..]);
            endings.find(|base| {
                [one, other]
                    .iter()
                    .all(|unit| MeasureUnit::of_base(unit, base, prefix_base).is_some())
            })
        }
    }
}

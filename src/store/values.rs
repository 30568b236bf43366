//! The values that a column's codes refer to.

use std::sync::{Arc, OnceLock};

use super::lines::Lines;
use super::patterns::Patterns;
use super::typed::Typed;
use super::{Needle, Number, Numbers, Texts, positions, simd};

/// Few enough lines to stay in a core's cache.
const COMPOSED_AT_ONCE: usize = 512;

/// Values in the form in which they were made. The other forms are worked out once, when first
/// asked for.
#[derive(Debug)]
pub enum Values {
    Text(Texts, OnceLock<Numbers>),
    Computed(Numbers, OnceLock<Texts>),
    Typed(Typed, OnceLock<Texts>, OnceLock<Numbers>),
    Composite(Composite, OnceLock<Texts>, OnceLock<Numbers>),
}

/// Texts that are put together from parts, so that some cost less than all.
#[derive(Debug)]
pub enum Composite {
    Patterned {
        patterns: Arc<Patterns>,
        is_decoded: bool,
    },
    Lines(Lines),
}

impl Composite {
    /// Those of `codes`, or all.
    fn texts(&self, codes: Option<&[u32]>) -> Texts {
        match self {
            Self::Patterned {
                patterns,
                is_decoded,
            } => patterns.texts(*is_decoded, codes),
            Self::Lines(lines) => codes.map_or_else(|| lines.all(), |codes| lines.texts(codes)),
        }
    }
}

impl From<Texts> for Values {
    fn from(texts: Texts) -> Self {
        Self::Text(texts, OnceLock::new())
    }
}

impl From<Numbers> for Values {
    fn from(numbers: Numbers) -> Self {
        Self::Computed(numbers, OnceLock::new())
    }
}

impl From<Typed> for Values {
    fn from(typed: Typed) -> Self {
        Self::Typed(typed, OnceLock::new(), OnceLock::new())
    }
}

impl From<Composite> for Values {
    fn from(composite: Composite) -> Self {
        Self::Composite(composite, OnceLock::new(), OnceLock::new())
    }
}

impl Values {
    /// One more than the highest code.
    pub fn codes(&self) -> usize {
        match self {
            Self::Text(texts, _) => texts.codes(),
            Self::Computed(numbers, _) => numbers.codes(),
            Self::Typed(typed, ..) => typed.len() + 1,
            Self::Composite(Composite::Patterned { patterns, .. }, ..) => patterns.codes(),
            Self::Composite(Composite::Lines(lines), ..) => lines.codes(),
        }
    }

    #[inline]
    pub fn texts(&self) -> &Texts {
        match self {
            Self::Text(texts, _) => texts,
            Self::Computed(numbers, texts) => texts.get_or_init(|| print(numbers)),
            Self::Typed(typed, texts, _) => texts.get_or_init(|| typed.texts()),
            Self::Composite(composite, texts, _) => texts.get_or_init(|| composite.texts(None)),
        }
    }

    pub fn numbers(&self) -> &Numbers {
        let parse = || self.texts().iter().map(Number::parse).collect();
        match self {
            Self::Text(_, numbers) | Self::Composite(_, _, numbers) => numbers.get_or_init(parse),
            Self::Computed(numbers, _) => numbers,
            Self::Typed(typed, _, numbers) => {
                numbers.get_or_init(|| typed.numbers().unwrap_or_else(parse))
            }
        }
    }

    /// The values of `codes` alone, given codes from 1.
    pub fn pick(&self, codes: &[u32]) -> Self {
        match self {
            Self::Text(texts, _) => {
                let bytes = codes.iter().map(|&code| texts.range(code).len()).sum();
                Texts::written(codes.iter(), bytes, |&code, out| {
                    out.append(texts.bytes(), texts.range(code))
                })
                .into()
            }
            Self::Computed(numbers, _) => codes
                .iter()
                .map(|&code| numbers.get(code))
                .collect::<Numbers>()
                .into(),
            Self::Typed(typed, ..) => typed.pick(codes).into(),
            Self::Composite(composite, ..) => composite.texts(Some(codes)).into(),
        }
    }

    /// By code, whether the value holds `needle`.
    pub fn find(&self, needle: Needle) -> Vec<bool> {
        match self {
            Self::Typed(typed, ..)
                if needle.is_whole() || needle.text.len() >= typed.form.max_len() =>
            {
                typed.equal_to(needle.text)
            }
            Self::Composite(
                Composite::Patterned {
                    patterns,
                    is_decoded,
                },
                ..,
            ) => {
                let (codes, is_exact) = patterns.candidates(*is_decoded, needle, false);
                let mut found = vec![false; self.codes()];
                let holds =
                    (!is_exact && !codes.is_empty()).then(|| self.pick(&codes).find(needle));
                for (index, code) in codes.into_iter().enumerate() {
                    found[code as usize] = holds.as_ref().is_none_or(|holds| holds[index + 1]);
                }
                found
            }
            _ => self.texts().find(needle),
        }
    }

    /// Calls `each` with the codes that `used` gives and their texts, but may pass over those that
    /// lack the `clues`.
    pub fn try_each<E>(
        &self,
        used: impl FnOnce() -> Vec<bool>,
        clues: Option<Clues>,
        mut each: impl FnMut(u32, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut wanted, clues_left) = match (self, clues) {
            (Self::Composite(Composite::Lines(_), ..), _) | (_, None) => {
                (vec![true; self.codes()], clues)
            }
            (
                Self::Composite(
                    Composite::Patterned {
                        patterns,
                        is_decoded,
                    },
                    ..,
                ),
                Some(clues),
            ) => {
                let mut found = vec![false; self.codes()];
                let codes = clues
                    .needles()
                    .flat_map(|it| patterns.candidates(*is_decoded, it, clues.ignores_case).0);
                codes.for_each(|code| found[code as usize] = true);
                (found, None)
            }
            (_, Some(clues)) => (clues.are_in(self.texts()), None),
        };
        if !wanted.contains(&true) {
            return Ok(());
        }
        simd::update(&mut wanted, &used(), |wanted, is_used| *wanted &= is_used);
        let Self::Composite(composite, ..) = self else {
            let texts = self.texts();
            return positions(&wanted)
                .into_iter()
                .try_for_each(|code| each(code, texts.get(code)));
        };
        positions(&wanted)
            .chunks(COMPOSED_AT_ONCE)
            .try_for_each(|codes| {
                let texts = composite.texts(Some(codes));
                let has_clue = clues_left.map(|clues| clues.are_in(&texts));
                let mut kept = (1..)
                    .zip(codes)
                    .filter(|&(own, _)| has_clue.as_ref().is_none_or(|it| it[own as usize]));
                kept.try_for_each(|(own, &code)| each(code, texts.get(own)))
            })
    }

    pub fn heap_size(&self) -> usize {
        match self {
            Self::Text(texts, _) => texts.heap_size(),
            Self::Computed(numbers, _) => numbers.heap_size(),
            Self::Typed(typed, ..) => typed.heap_size(),
            Self::Composite(Composite::Patterned { patterns, .. }, ..) => patterns.heap_size(),
            Self::Composite(Composite::Lines(lines), ..) => lines.bytes(),
        }
    }
}

/// Texts of which a value must hold one in order to be of interest.
#[derive(Clone, Copy)]
pub struct Clues<'a> {
    pub any_of: &'a [Box<[u8]>],
    /// For ASCII letters. The texts then have no capitals.
    pub ignores_case: bool,
}

impl Clues<'_> {
    fn needles(&self) -> impl Iterator<Item = Needle<'_>> {
        self.any_of.iter().map(|text| Needle::anywhere(text))
    }

    /// By code.
    fn are_in(&self, texts: &Texts) -> Vec<bool> {
        let (lowered, mut found) = (
            self.ignores_case.then(|| texts.to_ascii_lowercase()),
            vec![false; texts.codes()],
        );
        for finder in self.any_of.iter().map(memchr::memmem::Finder::new) {
            lowered
                .as_ref()
                .unwrap_or(texts)
                .containing(&finder, |code| found[code as usize] = true);
        }
        found
    }
}

fn print(numbers: &Numbers) -> Texts {
    let mut texts = Texts::with_capacity(numbers.codes(), 0);
    for number in (1..numbers.codes() as u32).map(|code| numbers.get(code)) {
        texts.push_with(|out| {
            if !number.is_none() {
                number.print(out);
            }
        });
    }
    texts
}

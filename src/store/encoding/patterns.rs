//! A large dictionary of texts that differ mostly in their numbers and ids, as messages and paths
//! do.
//!
//! A *word* is a run of ASCII letters and digits, and one with a digit is a *variable*. A value is
//! kept as its *pattern*, which has a hole for each variable, and those variables:
//!
//! ```text
//! value                  pattern                variables
//! order 1041 paid        1: "order _ paid"      "1041 "
//! order 2977 paid        1                      "2977 "
//! retry 2 of job a7f3    2: "retry _ of job _"  "2 a7f3 "
//! ```
//!
//! There are few patterns, so a search reads little, and has to put together only the values that
//! may match. `paid` is answered from the two patterns, once it is found to be in no variable.
//! `order 2977` looks for `order _` in the patterns and `2977` in the variables, and then puts
//! together the second value alone to check it.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::ops::Range;
use std::sync::Arc;

use memchr::memmem::{self, Finder};

use super::skip::Alphabet;
use super::{Integers, Packed};
use crate::column::{
    Candidates, Dictionary, LazyTexts, Needle, Rows, Texts, Values, gather, positions,
};
use crate::simd::bytes::{digits, equal_to, find_in, non_alphanumerics};
use crate::simd::{self, find_byte};

/// The mark of a hole in a pattern. No valid UTF-8 holds this byte.
const HOLE: u8 = 0xFF;
/// The byte that follows each variable.
const END: u8 = b' ';
/// Values are taken apart this many at a time.
const BATCH: usize = 256;
/// Part of a variable that is shorter than this is found too often to narrow a search.
const MIN_RARE_VARIABLE: usize = 4;

#[derive(Debug)]
pub struct Patterns {
    stored: Texts,
    /// The patterns with their escapes resolved, where there are any.
    decoded: Option<Texts>,
    /// The patterns that hold digits, because an escape comes just before them. Nothing is inferred
    /// about these.
    irregular: Vec<u32>,
    /// The pattern of each value.
    pattern_codes: Packed,
    /// Where each value's variables start in `variables`.
    starts: Packed,
    variables: Box<[u8]>,
    variable_alphabet: Alphabet,
    /// The length of all the values together.
    total_len: usize,
    /// The length of the longest value.
    max_len: usize,
}

impl Patterns {
    /// Takes apart `values`, which must be valid UTF-8. Returns `None` where they take less than
    /// `gain` times the bytes of their patterns.
    pub fn new(values: &Texts, has_escapes: bool, gain: usize) -> Option<Self> {
        let text = values.bytes();
        let mut dictionary = Dictionary::default();
        let mut pattern_codes = Vec::with_capacity(values.code_limit());
        let mut variables = Texts::default();
        let mut batch = SplitBatch::default();
        let mut batch_patterns = Texts::default();
        for first in (1..values.code_limit()).step_by(BATCH) {
            let last = values.code_limit().min(first + BATCH);
            batch.split(text, &values.offsets()[first..=last], has_escapes);
            batch.write_variables(text, &mut variables);
            batch_patterns.clear();
            batch.write_patterns(text, &mut batch_patterns);
            dictionary.codes_of(batch_patterns.open_ended(), &mut pattern_codes);
            // The first values bring most of the patterns, so are allowed more than their share.
            let allowance = (values.offsets()[last] as usize + text.len()) / 2;
            if dictionary.texts().bytes().len() * gain > allowance {
                return None;
            }
        }
        let stored = dictionary.texts().clone();
        Some(Self {
            // The clone has no spare capacity.
            decoded: has_escapes.then(|| stored.unescaped().clone()),
            irregular: if has_escapes {
                codes_with_digits(&stored)
            } else {
                Vec::new()
            },
            stored,
            pattern_codes: Packed::from_slice(&pattern_codes),
            starts: Packed::from_slice(&variables.offsets()[1..values.code_limit()]),
            variable_alphabet: Alphabet::of(variables.bytes()),
            variables: variables.bytes().into(),
            total_len: text.len(),
            max_len: values.iter().map(<[u8]>::len).max().unwrap_or(0),
        })
    }

    /// Returns the values as they stood in their lines, to be put together on demand.
    pub fn stored_values(self: &Arc<Self>) -> Values {
        Values::lazy(Box::new(PatternTexts {
            source: self.clone(),
            is_decoded: false,
        }))
    }

    /// Returns the bytes of the values, both as stored and as decoded.
    pub fn alphabet(&self) -> Alphabet {
        let mut alphabet = self.variable_alphabet;
        alphabet.add(self.stored.bytes());
        if let Some(decoded) = &self.decoded {
            alphabet.add(decoded.bytes());
        }
        alphabet
    }

    /// Returns every word with a digit that the values hold, each followed by a space, if the
    /// variables are all of those.
    pub fn words_with_digits(&self) -> Option<&[u8]> {
        self.irregular.is_empty().then_some(&self.variables)
    }

    /// Returns the codes of the values whose patterns `fits` marks.
    fn with_pattern(&self, fits: &[bool]) -> Vec<u32> {
        if !fits.contains(&true) {
            return Vec::new();
        }
        let by_value = gather(fits, &self.pattern_codes.to_vec());
        simd::map(&positions(&by_value), |index| index + 1)
    }

    /// Returns the codes of the values that have `part` in a variable. `variables` are this
    /// dictionary's, perhaps in small letters.
    fn with_variable(&self, variables: &[u8], part: &[u8]) -> Vec<u32> {
        let starts = LazyCell::new(|| self.starts.to_vec());
        let owner = |at: usize| starts.partition_point(|&start| start as usize <= at) as u32;
        let mut codes: Vec<u32> = Finder::new(part).find_iter(variables).map(owner).collect();
        codes.dedup();
        codes
    }

    pub fn heap_size(&self) -> usize {
        size_of::<Self>()
            + self.stored.heap_size()
            + self.decoded.as_ref().map_or(0, Texts::heap_size)
            + size_of_val(&self.irregular[..])
            + self.pattern_codes.heap_size()
            + self.starts.heap_size()
            + self.variables.len()
    }
}

fn codes_with_digits(patterns: &Texts) -> Vec<u32> {
    let codes = 1..patterns.code_limit() as u32;
    codes
        .filter(|&code| patterns.get(code).iter().any(u8::is_ascii_digit))
        .collect()
}

/// Where the variables of some neighbouring values lie in their buffer.
#[derive(Default)]
struct SplitBatch {
    values: Vec<SplitValue>,
    variables: Vec<Range<usize>>,
    /// The length of the values together.
    bytes: usize,
}

struct SplitValue {
    bytes: Range<usize>,
    /// Which of the batch's variables are this value's.
    variables: Range<usize>,
}

impl SplitBatch {
    /// Starts again with the values that lie between `offsets` in `text`.
    fn split(&mut self, text: &[u8], offsets: &[u32], has_escapes: bool) {
        self.bytes = (offsets[offsets.len() - 1] - offsets[0]) as usize;
        self.variables.clear();
        self.values.clear();
        self.values
            .extend(offsets.array_windows().map(|&[start, end]| {
                let bytes = start as usize..end as usize;
                let first_variable = self.variables.len();
                let mut from = bytes.start;
                while let Some(word) = next_variable(text, from, bytes.end) {
                    from = word.end;
                    // A word that an escape starts, as in `\n42`, stays in the pattern.
                    let is_escaped =
                        has_escapes && text[bytes.start..word.start].last() == Some(&b'\\');
                    if !is_escaped {
                        self.variables.push(word);
                    }
                }
                SplitValue {
                    bytes,
                    variables: first_variable..self.variables.len(),
                }
            }));
    }

    fn write_variables(&self, text: &[u8], variables: &mut Texts) {
        let bytes = self.variables.iter().map(|word| word.len() + 1).sum();
        variables.write(self.values.iter(), bytes, |value, out| {
            for word in &self.variables[value.variables.clone()] {
                out.append(text, word.clone());
                out.push(END);
            }
        });
    }

    fn write_patterns(&self, text: &[u8], patterns: &mut Texts) {
        patterns.write(self.values.iter(), self.bytes, |value, out| {
            let mut from = value.bytes.start;
            for word in &self.variables[value.variables.clone()] {
                out.append(text, from..word.start);
                out.push(HOLE);
                from = word.end;
            }
            out.append(text, from..value.bytes.end);
        });
    }
}

/// Finds the next variable of `text[from..end]`. `text` may go on past `end`.
#[inline(always)]
fn next_variable(text: &[u8], from: usize, end: usize) -> Option<Range<usize>> {
    let digit = from + find_in(&text[from..], end - from, digits)?;
    let before = text[from..digit]
        .iter()
        .rev()
        .take_while(|byte| byte.is_ascii_alphanumeric())
        .count();
    let after = find_in(&text[digit..], end - digit, non_alphanumerics).unwrap_or(end - digit);
    Some(digit - before..digit + after)
}

/// A dictionary's values, read as stored or with their escapes resolved.
#[derive(Debug)]
struct PatternTexts {
    source: Arc<Patterns>,
    is_decoded: bool,
}

impl PatternTexts {
    fn patterns(&self) -> &Texts {
        match &self.source.decoded {
            Some(decoded) if self.is_decoded => decoded,
            _ => &self.source.stored,
        }
    }

    /// Fills the holes of the values at `indexes`, which count from 0.
    fn assemble(&self, indexes: &Rows) -> Texts {
        let source = &*self.source;
        let patterns = self.patterns();
        let variables = &*source.variables;
        let pattern_codes = source.pattern_codes.read(indexes);
        let starts = source.starts.read(indexes);
        // Reading ahead, with nothing that waits for the bytes, lets their cache misses overlap.
        let first_bytes = starts
            .iter()
            .filter_map(|&start| variables.get(start as usize));
        std::hint::black_box(first_bytes.fold(0, |all, byte| all | byte));

        let values = pattern_codes.into_iter().zip(starts);
        let bytes = source.total_len.min(indexes.len() * source.max_len);
        let holes = |bytes| equal_to(bytes, HOLE);
        Texts::written(values, bytes, |(pattern, start), out| {
            let mut rest = patterns.range(pattern);
            let mut variable = start as usize;
            while let Some(len) = find_in(
                &patterns.bytes()[rest.start..],
                rest.end - rest.start,
                holes,
            ) {
                out.append(patterns.bytes(), rest.start..rest.start + len);
                rest.start += len + 1;
                let variable_len = find_byte(&variables[variable..], [END]).unwrap_or_default();
                out.append(variables, variable..variable + variable_len);
                variable += variable_len + 1;
            }
            out.append(patterns.bytes(), rest);
        })
    }

    /// Returns, by pattern, whether it holds `needle` or is irregular.
    fn fitting(&self, needle: Needle, ignores_case: bool) -> Vec<bool> {
        let mut fits = if ignores_case {
            self.patterns().to_ascii_lowercase().find(needle)
        } else {
            self.patterns().find(needle)
        };
        for &pattern in &self.source.irregular {
            fits[pattern as usize] = true;
        }
        fits
    }
}

impl LazyTexts for PatternTexts {
    fn code_limit(&self) -> usize {
        self.source.starts.len() + 1
    }

    fn all(&self) -> Texts {
        self.assemble(&Rows::All(self.source.starts.len()))
    }

    fn pick(&self, codes: &[u32]) -> Texts {
        self.assemble(&Rows::List(simd::map(codes, |code| code - 1)))
    }

    fn candidates(&self, needle: Needle, ignores_case: bool) -> Option<Candidates> {
        let source = &*self.source;
        let variables = LazyCell::new(|| {
            if ignores_case {
                Cow::Owned(source.variables.to_ascii_lowercase())
            } else {
                Cow::Borrowed(&*source.variables)
            }
        });
        let alphabet = if ignores_case {
            source.variable_alphabet.to_lowercase()
        } else {
            source.variable_alphabet
        };
        let is_in_a_variable =
            |word: &[u8]| alphabet.spells(word) && memmem::find(&variables, word).is_some();
        let is_regular = source.irregular.is_empty();

        let Some(sought) = NeedlePattern::of(needle, is_in_a_variable) else {
            let mut codes = source.with_pattern(&self.fitting(needle, ignores_case));
            codes.extend(source.with_variable(&variables, needle.text));
            codes.sort_unstable();
            codes.dedup();
            return Some(Candidates {
                codes,
                is_exact: is_regular && !needle.at_start && !needle.at_end,
            });
        };
        let fits = self.fitting(
            Needle {
                text: &sought.text,
                ..needle
            },
            ignores_case,
        );
        let codes = if sought.longest_variable.len() >= MIN_RARE_VARIABLE
            && is_regular
            && fits.contains(&true)
        {
            let mut codes = source.with_variable(&variables, sought.longest_variable);
            codes.retain(|&code| fits[source.pattern_codes.get(code as usize - 1) as usize]);
            codes
        } else {
            source.with_pattern(&fits)
        };
        Some(Candidates {
            codes,
            is_exact: is_regular && sought.is_whole_needle,
        })
    }

    fn unescaped(&self) -> Option<Box<dyn LazyTexts>> {
        Some(Box::new(Self {
            source: self.source.clone(),
            is_decoded: true,
        }))
    }

    fn heap_size(&self) -> usize {
        self.source.heap_size()
    }
}

/// A needle as the patterns of its matches spell it.
struct NeedlePattern<'a> {
    text: Vec<u8>,
    longest_variable: &'a [u8],
    /// Whether `text` is the needle itself, with no hole and no word left out.
    is_whole_needle: bool,
}

impl<'a> NeedlePattern<'a> {
    /// Returns `None` where the needle is one word that may lie in a pattern or in a variable.
    fn of(needle: Needle<'a>, is_in_a_variable: impl Fn(&[u8]) -> bool) -> Option<Self> {
        let mut pattern = Self {
            text: Vec::new(),
            longest_variable: &[],
            is_whole_needle: true,
        };
        let same_class =
            |one: &u8, next: &u8| one.is_ascii_alphanumeric() == next.is_ascii_alphanumeric();
        let mut at = 0;
        for run in needle.text.chunk_by(same_class) {
            // A word at an open end may be part of a longer one, which may be a variable.
            let is_open = at == 0 && !needle.at_start
                || at + run.len() == needle.text.len() && !needle.at_end;
            at += run.len();
            if run.iter().any(u8::is_ascii_digit) {
                pattern.text.push(HOLE);
                pattern.is_whole_needle = false;
                if run.len() > pattern.longest_variable.len() {
                    pattern.longest_variable = run;
                }
            } else if is_open && run[0].is_ascii_alphabetic() && is_in_a_variable(run) {
                if run.len() == needle.text.len() {
                    return None;
                }
                pattern.is_whole_needle = false;
            } else {
                pattern.text.extend_from_slice(run);
            }
        }
        Some(pattern)
    }
}

//! A large dictionary of texts that differ mostly in their numbers and ids, as messages and paths
//! do.
//!
//! A *word* is a run of ASCII letters and digits, and one with a digit is a *variable*. A value is
//! kept as its *pattern*, which has a hole for each variable, and those variables. There are few
//! patterns, so a search reads little, and has to put together only the values that may match.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem::{self, Finder};

use super::bytes::{digits, equal_to, find_in, non_alphanumerics};
use super::packed::{Integers, Packed};
use super::skip::Alphabet;
use super::{Dictionary, Needle, Rows, Texts, find_byte, gather, positions, simd};

/// No valid UTF-8 holds this byte.
const HOLE: u8 = 0xFF;
/// Follows each variable.
const END: u8 = b' ';
/// Values are taken apart this many at a time.
const BATCH: usize = 256;
/// Part of a variable that is shorter than this is found too often to narrow a search.
const MIN_RARE_VARIABLE: usize = 4;

#[derive(Debug)]
pub struct Patterns {
    stored: Texts,
    /// With escapes resolved, where there are any.
    decoded: Option<Texts>,
    /// The patterns that hold digits, because an escape comes just before them. Nothing is inferred
    /// about these.
    irregular: Vec<u32>,
    /// These two are by value.
    pattern_codes: Packed,
    starts: Packed,
    variables: Box<[u8]>,
    variable_alphabet: Alphabet,
    /// Of all the values.
    bytes: usize,
    longest: usize,
}

/// The next variable of `text[from..len]`. `text` may go on past `len`.
#[inline(always)]
fn next_variable(text: &[u8], from: usize, len: usize) -> Option<Range<usize>> {
    let digit = from + find_in(&text[from..], len - from, digits)?;
    let before = text[from..digit]
        .iter()
        .rev()
        .take_while(|byte| byte.is_ascii_alphanumeric())
        .count();
    Some(
        digit - before
            ..find_in(&text[digit..], len - digit, non_alphanumerics)
                .map_or(len, |after| digit + after),
    )
}

impl Patterns {
    /// `None` where the values take less than `gain` times the bytes of their patterns. They must
    /// be valid UTF-8.
    pub fn new(values: &Texts, has_escapes: bool, gain: usize) -> Option<Self> {
        let (mut patterns, mut variables) = (Dictionary::default(), Texts::default());
        let (mut pattern_codes, mut spelt, mut words) = (
            Vec::with_capacity(values.codes()),
            Texts::default(),
            Vec::new(),
        );
        let (text, offsets) = values.view();
        for first in (1..values.codes()).step_by(BATCH) {
            let offsets = &offsets[first..offsets.len().min(first + BATCH + 1)];
            words.clear();
            let words_of = |ends: &[u32]| {
                let (mut from, end, first) = (ends[0] as usize, ends[1] as usize, words.len());
                while let Some(word) = next_variable(text, from, end) {
                    from = word.end;
                    if !has_escapes || text[ends[0] as usize..word.start].last() != Some(&b'\\') {
                        words.push(word);
                    }
                }
                (ends[0] as usize..end, first..words.len())
            };
            let batch: Vec<(Range<usize>, Range<usize>)> =
                offsets.windows(2).map(words_of).collect();
            let (end, word_bytes) = (
                offsets[offsets.len() - 1] as usize,
                words.iter().map(|word| word.len() + 1).sum(),
            );
            variables.write(batch.iter(), word_bytes, |(_, own), out| {
                for word in &words[own.clone()] {
                    out.append(text, word.clone());
                    out.push(END);
                }
            });
            spelt.clear();
            spelt.write(
                batch.iter(),
                end - offsets[0] as usize,
                |(value, own), out| {
                    let mut from = value.start;
                    for word in &words[own.clone()] {
                        out.append(text, from..word.start);
                        out.push(HOLE);
                        from = word.end;
                    }
                    out.append(text, from..value.end);
                },
            );
            patterns.codes_of(spelt.open_ended(), &mut pattern_codes);
            // The first values bring most of the patterns, so are allowed more than their share.
            if patterns.texts().bytes().len() * gain > (end + text.len()) / 2 {
                return None;
            }
        }
        let (variables, starts) = variables.view();
        let stored = patterns.texts().clone();
        let has_digit =
            |(code, pattern): (u32, &[u8])| pattern.iter().any(u8::is_ascii_digit).then_some(code);
        Some(Self {
            decoded: has_escapes.then(|| stored.unescaped().clone()),
            irregular: (1..)
                .zip(stored.iter())
                .filter(|_| has_escapes)
                .filter_map(has_digit)
                .collect(),
            stored,
            pattern_codes: Packed::from_slice(&pattern_codes),
            starts: Packed::from_slice(&starts[1..values.codes()]),
            variable_alphabet: Alphabet::of(variables),
            variables: variables.into(),
            bytes: values.bytes().len(),
            longest: values.iter().map(<[u8]>::len).max().unwrap_or(0),
        })
    }

    /// One more than the highest code.
    pub fn codes(&self) -> usize {
        self.starts.len() + 1
    }

    /// Covers the values both as stored and as decoded.
    pub fn alphabet(&self) -> Alphabet {
        let mut alphabet = self.variable_alphabet;
        [&self.stored]
            .into_iter()
            .chain(&self.decoded)
            .for_each(|patterns| alphabet.add(patterns.bytes()));
        alphabet
    }

    /// Every word with a digit that the values hold, each followed by a space; if the variables are
    /// all of those.
    pub fn words_with_digits(&self) -> Option<&[u8]> {
        self.irregular.is_empty().then_some(&self.variables)
    }

    fn patterns(&self, is_decoded: bool) -> &Texts {
        self.decoded
            .as_ref()
            .filter(|_| is_decoded)
            .unwrap_or(&self.stored)
    }

    /// The values of `codes`, which do not repeat, or all of them.
    pub fn texts(&self, is_decoded: bool, codes: Option<&[u32]>) -> Texts {
        let patterns = self.patterns(is_decoded);
        let indexes = codes.map(|codes| Rows::List(simd::map(codes, |code| code - 1)));
        let indexes = indexes.unwrap_or(Rows::All(self.starts.len()));
        let (pattern_codes, starts) = (
            self.pattern_codes.read(&indexes),
            self.starts.read(&indexes),
        );
        // Reading ahead, with nothing that waits for the bytes, lets their cache misses overlap.
        std::hint::black_box(
            starts
                .iter()
                .filter_map(|&start| self.variables.get(start as usize))
                .fold(0, |all, byte| all | byte),
        );
        let (values, bytes) = (
            pattern_codes.into_iter().zip(starts),
            self.bytes.min(indexes.len() * self.longest),
        );
        Texts::written(values, bytes, |(pattern, start), out| {
            let (
                Range {
                    start: mut from,
                    end,
                },
                mut variable,
            ) = (patterns.range(pattern), start as usize);
            let hole_from = |from: usize| {
                find_in(&patterns.bytes()[from..], end - from, |bytes| {
                    equal_to(bytes, HOLE)
                })
            };
            while let Some(length) = hole_from(from) {
                out.append(patterns.bytes(), from..from + length);
                let variable_end =
                    variable + find_byte(&self.variables[variable..], [END]).unwrap_or_default();
                out.append(&self.variables, variable..variable_end);
                (from, variable) = (from + length + 1, variable_end + 1);
            }
            out.append(patterns.bytes(), from..end);
        })
    }

    /// In order, codes among which are all whose values hold `needle`; and whether they are only
    /// those. To ignore the case of ASCII letters, `needle` must have no capitals.
    pub fn candidates(
        &self,
        is_decoded: bool,
        needle: Needle,
        ignores_case: bool,
    ) -> (Vec<u32>, bool) {
        let variables = std::cell::LazyCell::new(|| match ignores_case {
            true => Cow::Owned(self.variables.to_ascii_lowercase()),
            false => Cow::Borrowed(&*self.variables),
        });
        let alphabet = if ignores_case {
            self.variable_alphabet.to_lowercase()
        } else {
            self.variable_alphabet
        };
        let is_in_a_variable =
            |word: &[u8]| alphabet.spells(word) && memmem::find(&variables, word).is_some();

        // The needle as the patterns of its matches spell it. A word at an open end may be part of
        // a longer one.
        let (mut spelling, mut rarest, mut at) = (Vec::new(), &[][..], 0);
        let mut is_exact = self.irregular.is_empty();
        for piece in needle
            .text
            .chunk_by(|a, b| a.is_ascii_alphanumeric() == b.is_ascii_alphanumeric())
        {
            let is_open = at == 0 && !needle.at_start
                || at + piece.len() == needle.text.len() && !needle.at_end;
            at += piece.len();
            if piece.iter().any(u8::is_ascii_digit) {
                spelling.push(HOLE);
                (rarest, is_exact) = (
                    if piece.len() > rarest.len() {
                        piece
                    } else {
                        rarest
                    },
                    false,
                );
            } else if !is_open || !piece[0].is_ascii_alphabetic() || !is_in_a_variable(piece) {
                spelling.extend_from_slice(piece);
            } else if piece.len() == needle.text.len() {
                let mut codes = self.with_pattern(&self.fitting(is_decoded, needle, ignores_case));
                codes.extend(self.with_variable(&variables, piece));
                codes.sort_unstable();
                codes.dedup();
                return (codes, is_exact && !needle.at_start && !needle.at_end);
            } else {
                is_exact = false;
            }
        }
        let fits = self.fitting(
            is_decoded,
            Needle {
                text: &spelling,
                ..needle
            },
            ignores_case,
        );
        if rarest.len() < MIN_RARE_VARIABLE || !self.irregular.is_empty() || !fits.contains(&true) {
            return (self.with_pattern(&fits), is_exact);
        }
        let mut codes = self.with_variable(&variables, rarest);
        codes.retain(|&code| fits[self.pattern_codes.get(code as usize - 1) as usize]);
        (codes, is_exact)
    }

    /// By pattern, whether it holds `needle` or is irregular.
    fn fitting(&self, is_decoded: bool, needle: Needle, ignores_case: bool) -> Vec<bool> {
        let patterns = self.patterns(is_decoded);
        let mut fits = if ignores_case {
            patterns.to_ascii_lowercase().find(needle)
        } else {
            patterns.find(needle)
        };
        self.irregular
            .iter()
            .for_each(|&pattern| fits[pattern as usize] = true);
        fits
    }

    fn with_pattern(&self, fits: &[bool]) -> Vec<u32> {
        if !fits.contains(&true) {
            return Vec::new();
        }
        simd::map(
            &positions(&gather(fits, &self.pattern_codes.to_vec())),
            |index| index + 1,
        )
    }

    fn with_variable(&self, variables: &[u8], part: &[u8]) -> Vec<u32> {
        let (finder, starts) = (
            Finder::new(part),
            std::cell::LazyCell::new(|| self.starts.to_vec()),
        );
        let owner = |at: usize| starts.partition_point(|&start| start as usize <= at) as u32;
        let mut codes: Vec<u32> = finder.find_iter(variables).map(owner).collect();
        codes.dedup();
        codes
    }

    pub fn heap_size(&self) -> usize {
        size_of::<Self>()
            + [&self.stored]
                .into_iter()
                .chain(&self.decoded)
                .map(Texts::heap_size)
                .sum::<usize>()
            + size_of_val(&self.irregular[..])
            + self.pattern_codes.heap_size()
            + self.starts.heap_size()
            + self.variables.len()
    }
}

//! Spells a parsed pattern for PCRE2, and runs it.
//!
//! The spelling matches bytes. PCRE2's UTF mode would check the whole text's encoding on every
//! call.

use std::ops::Range;

use pcre2::bytes::{CaptureLocations, Regex, RegexBuilder};
use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind, Look, Repetition};
use regex_syntax::utf8::Utf8Sequences;

use super::dialect;

/// For each starting point: enough to back through the longest value that the fast form is given,
/// and little more.
const FAST_MAX_STEPS: usize = 2 * super::FAST_MAX_BYTES;

/// With `is_anchored`, it tries only the position at which a search starts.
pub(super) fn fast(hir: &Hir, is_anchored: bool) -> Option<Regex> {
    let anchor = if is_anchored { r"\G" } else { "" };
    let pattern = format!(
        "(*LF)(*LIMIT_MATCH={FAST_MAX_STEPS}){anchor}{}",
        spelling(hir)
    );
    RegexBuilder::new().jit(true).build(&pattern).ok()
}

/// Whether a lookahead that may read on to the end of the text is tried at every position. PCRE2
/// would then take quadratic time, which loses to the automaton even on a short line.
pub(super) fn looks_far_from_everywhere(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Capture(group) if dialect::lookahead(group).is_some() => {
            group.sub.properties().maximum_len().is_none()
        }
        HirKind::Capture(group) => looks_far_from_everywhere(&group.sub),
        HirKind::Repetition(repetition) => looks_far_from_everywhere(&repetition.sub),
        HirKind::Alternation(choices) => choices.iter().any(looks_far_from_everywhere),
        HirKind::Concat(parts) => {
            for part in parts {
                if looks_far_from_everywhere(part) {
                    return true;
                }
                if matches!(part.kind(), HirKind::Look(Look::Start | Look::StartLF))
                    || !dialect::can_be_empty(part)
                {
                    break;
                }
            }
            false
        }
        _ => false,
    }
}

/// An error means that it ran out of steps or of stack.
#[inline]
pub(super) fn find(
    regex: &Regex,
    locations: &mut Option<CaptureLocations>,
    text: &[u8],
    mut start: usize,
) -> Result<Option<Range<usize>>, pcre2::Error> {
    let locations = locations.get_or_insert_with(|| regex.capture_locations());
    while let Some(found) = regex.captures_read_at(locations, text, start)? {
        let inside_a_character = text
            .get(found.start())
            .is_some_and(|byte| byte & 0xC0 == 0x80);
        if !inside_a_character {
            return Ok(Some(found.start()..found.end()));
        }
        start = found.start() + 1;
    }
    Ok(None)
}

/// What is known of the first thing that part of a pattern consumes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lead {
    MaybeNothing,
    AnyByte,
    WholeCharacter,
}

fn lead(hir: &Hir) -> Lead {
    match hir.kind() {
        HirKind::Literal(_) | HirKind::Class(_) => Lead::WholeCharacter,
        HirKind::Repetition(repetition) if repetition.min > 0 => match run_class(repetition) {
            Some(class) if !class.is_ascii() => Lead::AnyByte,
            _ => lead(&repetition.sub),
        },
        HirKind::Capture(group) if dialect::lookahead(group).is_none() => lead(&group.sub),
        HirKind::Concat(parts) => parts.first().map_or(Lead::MaybeNothing, lead),
        HirKind::Alternation(choices) => {
            choices.iter().map(lead).min().unwrap_or(Lead::MaybeNothing)
        }
        _ => Lead::MaybeNothing,
    }
}

/// The class under a `*` or `+`, if it treats all that is beyond ASCII alike and so can be matched
/// byte by byte.
fn run_class(repetition: &Repetition) -> Option<&ClassUnicode> {
    let HirKind::Class(Class::Unicode(class)) = repetition.sub.kind() else {
        return None;
    };
    (repetition.min <= 1
        && repetition.max.is_none()
        && (class.is_ascii() || has_all_non_ascii(class)))
    .then_some(class)
}

fn has_all_non_ascii(class: &ClassUnicode) -> bool {
    class
        .ranges()
        .last()
        .is_some_and(|last| last.start() <= '\u{80}' && last.end() == char::MAX)
}

fn byte_range(start: u8, end: u8) -> String {
    format!(r"\x{start:02X}-\x{end:02X}")
}

fn ascii_ranges(class: &ClassUnicode) -> String {
    let ascii = class
        .ranges()
        .iter()
        .filter(|range| range.start().is_ascii());
    ascii
        .map(|range| byte_range(range.start() as u8, range.end().min('\x7F') as u8))
        .collect()
}

/// One whole character of the class.
fn character(class: &ClassUnicode) -> String {
    let ascii = ascii_ranges(class);
    if class.is_ascii() {
        return format!("[{ascii}]");
    }
    if has_all_non_ascii(class) {
        return format!(r"(?:[{ascii}\xC0-\xFF][\x80-\xBF]*+)");
    }
    let sequences = class
        .ranges()
        .iter()
        .flat_map(|range| Utf8Sequences::new(range.start(), range.end()));
    let mut choices: Vec<String> = sequences
        .filter(|sequence| sequence.len() > 1)
        .map(|sequence| {
            sequence
                .into_iter()
                .map(|byte| format!("[{}]", byte_range(byte.start, byte.end)))
                .collect()
        })
        .collect();
    choices.extend((!ascii.is_empty()).then(|| format!("[{ascii}]")));
    format!("(?:{})", choices.join("|"))
}

fn spelling(hir: &Hir) -> String {
    let mut speller = Speller {
        out: String::new(),
        groups: 0,
    };
    speller.spell(hir, Lead::MaybeNothing);
    speller.out
}

struct Speller {
    out: String,
    groups: u32,
}

impl Speller {
    /// `next` describes what follows `hir` in the pattern.
    fn spell(&mut self, hir: &Hir, next: Lead) {
        match hir.kind() {
            HirKind::Empty => {}
            HirKind::Literal(literal) => self
                .out
                .extend(literal.0.iter().map(|byte| format!(r"\x{byte:02X}"))),
            HirKind::Class(Class::Unicode(class)) => self.out += &character(class),
            // Only the class that matches nothing is held as bytes.
            HirKind::Class(Class::Bytes(_)) => self.out += "(?:(?!))",
            HirKind::Look(look) => self.out += anchor(*look, next),
            HirKind::Repetition(repetition) => self.repetition(repetition, next),
            HirKind::Capture(group) => match dialect::lookahead(group) {
                Some(opening) => self.group(opening, &group.sub, Lead::MaybeNothing),
                None => {
                    // A group under `{0}` is gone from the tree, but keeps its number.
                    self.out +=
                        &"(){0}".repeat(group.index.saturating_sub(self.groups + 1) as usize);
                    self.groups = group.index;
                    self.group("(", &group.sub, next);
                }
            },
            HirKind::Concat(parts) => {
                for (index, part) in parts.iter().enumerate() {
                    self.spell(part, parts.get(index + 1).map_or(next, lead));
                }
            }
            HirKind::Alternation(choices) => {
                for (index, choice) in choices.iter().enumerate() {
                    self.out += if index == 0 { "(?:" } else { "|" };
                    self.spell(choice, next);
                }
                self.out += ")";
            }
        }
    }

    fn group(&mut self, opening: &str, inside: &Hir, next: Lead) {
        self.out += opening;
        self.spell(inside, next);
        self.out += ")";
    }

    fn repetition(&mut self, repetition: &Repetition, next: Lead) {
        let run_class = run_class(repetition);
        match (run_class, repetition.sub.kind()) {
            (Some(class), _) if class.is_ascii() => self.run(&character(class), repetition),
            // PCRE2 knows that a leading `.*` need only be tried at the start of each line.
            (Some(_), _) if *repetition.sub == dialect::dot(false) => self.run(".", repetition),
            (Some(class), _) => {
                self.run(&format!(r"[{}\x80-\xFF]", ascii_ranges(class)), repetition)
            }
            (None, HirKind::Class(Class::Unicode(class))) if class.is_ascii() => {
                self.run(&character(class), repetition)
            }
            (None, HirKind::Literal(literal)) if literal.0.len() == 1 => {
                self.run(&spelling(&repetition.sub), repetition);
            }
            (None, _) => {
                self.group("(?:", &repetition.sub, Lead::MaybeNothing);
                self.out += &quantifier(repetition);
            }
        }
        if run_class.is_some_and(|class| !class.is_ascii()) && next != Lead::WholeCharacter {
            self.out += r"(?![\x80-\xBF])";
        }
    }

    /// Repeats something that matches one byte.
    fn run(&mut self, byte: &str, repetition: &Repetition) {
        self.out += byte;
        self.out += &quantifier(repetition);
    }
}

fn quantifier(repetition: &Repetition) -> String {
    let max = repetition
        .max
        .map(|max| max.to_string())
        .unwrap_or_default();
    format!(
        "{{{},{max}}}{}",
        repetition.min,
        if repetition.greedy { "" } else { "?" }
    )
}

fn anchor(look: Look, next: Lead) -> &'static str {
    match look {
        Look::Start => r"\A",
        Look::End => r"\z",
        // PCRE2's `^` is quicker, but does not match after a newline that ends the text.
        Look::StartLF if next > Lead::MaybeNothing => "(?m:^)",
        Look::StartLF => r"(?<![^\n])",
        Look::EndLF => "(?m:$)",
        Look::WordAscii => r"\b",
        // The dialect makes no other kind.
        _ => r"\B",
    }
}

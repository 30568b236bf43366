//! Writes a parsed pattern in PCRE2's syntax, and runs it.
//!
//! The written pattern matches bytes. PCRE2's UTF mode would check the whole text's encoding on
//! every call.

use std::ops::Range;

use pcre2::bytes::{CaptureLocations, Regex, RegexBuilder};
use regex_syntax::hir::{Capture, Class, ClassUnicode, Hir, HirKind, Look, Repetition};
use regex_syntax::utf8::Utf8Sequences;

use super::{dialect, is_inside_a_character};

/// The longest text that PCRE2 is given. It counts steps afresh at each starting point, so only a
/// limit on length bounds a whole search.
pub(super) const MAX_TEXT_BYTES: usize = 2048;
/// The most steps at each starting point: enough to backtrack through the longest text, and little
/// more.
const MAX_STEPS: usize = 2 * MAX_TEXT_BYTES;

#[derive(Debug)]
pub(super) struct PcreRegex {
    regex: Regex,
    /// Whether it tries only the position at which a search starts, which is where a pattern such
    /// as `(?=.*a)(?=.*b)` mostly matches. Finding nothing there rules out no later match.
    pub is_anchored: bool,
}

impl PcreRegex {
    /// Compiles `hir`, unless PCRE2 refuses it.
    pub fn new(hir: &Hir) -> Option<Self> {
        let is_anchored = has_unanchored_long_lookahead(hir);
        let anchor = if is_anchored { r"\G" } else { "" };
        let pattern = format!(
            "(*LF)(*LIMIT_MATCH={MAX_STEPS}){anchor}{}",
            pcre_pattern(hir)
        );
        let regex = RegexBuilder::new().jit(true).build(&pattern).ok()?;
        Some(Self { regex, is_anchored })
    }

    /// Returns the first match from `start` on, and leaves its groups in `groups`. An error means
    /// that PCRE2 ran out of steps or of stack.
    #[inline]
    pub fn find(
        &self,
        groups: &mut Option<CaptureLocations>,
        text: &[u8],
        mut start: usize,
    ) -> Result<Option<Range<usize>>, pcre2::Error> {
        let groups = groups.get_or_insert_with(|| self.regex.capture_locations());
        while let Some(found) = self.regex.captures_read_at(groups, text, start)? {
            if !is_inside_a_character(text, found.start()) {
                return Ok(Some(found.start()..found.end()));
            }
            start = found.start() + 1;
        }
        Ok(None)
    }
}

/// Returns whether a lookahead that may read on to the end of the text is tried at every position.
/// PCRE2 would then take quadratic time, which loses to the automaton even on a short line.
fn has_unanchored_long_lookahead(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Capture(group) if dialect::is_lookahead(group) => {
            group.sub.properties().maximum_len().is_none()
        }
        HirKind::Capture(group) => has_unanchored_long_lookahead(&group.sub),
        HirKind::Repetition(repetition) => has_unanchored_long_lookahead(&repetition.sub),
        HirKind::Alternation(choices) => choices.iter().any(has_unanchored_long_lookahead),
        HirKind::Concat(parts) => {
            for part in parts {
                if has_unanchored_long_lookahead(part) {
                    return true;
                }
                // What follows an anchor, or text that must match, is tried at few positions.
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

/// What is known of the first thing that part of a pattern consumes, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum FirstConsumed {
    MaybeNothing,
    AnyByte,
    WholeCharacter,
}

fn first_consumed(hir: &Hir) -> FirstConsumed {
    match hir.kind() {
        HirKind::Literal(_) | HirKind::Class(_) => FirstConsumed::WholeCharacter,
        HirKind::Repetition(repetition) if repetition.min > 0 => match bytewise_class(repetition) {
            Some(class) if !class.is_ascii() => FirstConsumed::AnyByte,
            _ => first_consumed(&repetition.sub),
        },
        HirKind::Capture(group) if !dialect::is_lookahead(group) => first_consumed(&group.sub),
        HirKind::Concat(parts) => parts
            .first()
            .map_or(FirstConsumed::MaybeNothing, first_consumed),
        HirKind::Alternation(choices) => choices
            .iter()
            .map(first_consumed)
            .min()
            .unwrap_or(FirstConsumed::MaybeNothing),
        _ => FirstConsumed::MaybeNothing,
    }
}

/// Returns the class under a `*` or `+`, if it treats all that is beyond ASCII alike and so can be
/// matched byte by byte.
fn bytewise_class(repetition: &Repetition) -> Option<&ClassUnicode> {
    let HirKind::Class(Class::Unicode(class)) = repetition.sub.kind() else {
        return None;
    };
    let is_star_or_plus = repetition.min <= 1 && repetition.max.is_none();
    if is_star_or_plus && (class.is_ascii() || has_all_non_ascii(class)) {
        Some(class)
    } else {
        None
    }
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

/// Returns a pattern for the bytes of one whole character of the class.
fn character(class: &ClassUnicode) -> String {
    let ascii = ascii_ranges(class);
    if class.is_ascii() {
        return format!("[{ascii}]");
    }
    if has_all_non_ascii(class) {
        return format!(r"(?:[{ascii}\xC0-\xFF][\x80-\xBF]*+)");
    }
    let mut choices: Vec<String> = Vec::new();
    for range in class.ranges() {
        for sequence in Utf8Sequences::new(range.start(), range.end()) {
            // A sequence of one byte is ASCII, and those share one choice.
            if sequence.len() > 1 {
                let bytes = sequence
                    .into_iter()
                    .map(|byte| format!("[{}]", byte_range(byte.start, byte.end)));
                choices.push(bytes.collect());
            }
        }
    }
    if !ascii.is_empty() {
        choices.push(format!("[{ascii}]"));
    }
    format!("(?:{})", choices.join("|"))
}

fn pcre_pattern(hir: &Hir) -> String {
    let mut writer = PatternWriter {
        out: String::new(),
        last_group: 0,
    };
    writer.write(hir, FirstConsumed::MaybeNothing);
    writer.out
}

struct PatternWriter {
    out: String,
    /// The number of the last capturing group that was written.
    last_group: u32,
}

impl PatternWriter {
    /// Writes `hir`. `next` describes what follows it in the pattern.
    fn write(&mut self, hir: &Hir, next: FirstConsumed) {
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
            HirKind::Capture(group) => self.capture(group, next),
            HirKind::Concat(parts) => {
                for (index, part) in parts.iter().enumerate() {
                    match parts.get(index + 1) {
                        Some(following) => self.write(part, first_consumed(following)),
                        None => self.write(part, next),
                    }
                }
            }
            HirKind::Alternation(choices) => {
                for (index, choice) in choices.iter().enumerate() {
                    self.out += if index == 0 { "(?:" } else { "|" };
                    self.write(choice, next);
                }
                self.out += ")";
            }
        }
    }

    fn capture(&mut self, group: &Capture, next: FirstConsumed) {
        if let Some(opening) = dialect::lookahead_opening(group) {
            self.group(opening, &group.sub, FirstConsumed::MaybeNothing);
            return;
        }
        // A group under `{0}` is gone from the tree, but keeps its number.
        let skipped = group.index.saturating_sub(self.last_group + 1);
        self.out += &"(){0}".repeat(skipped as usize);
        self.last_group = group.index;
        self.group("(", &group.sub, next);
    }

    fn group(&mut self, opening: &str, inside: &Hir, next: FirstConsumed) {
        self.out += opening;
        self.write(inside, next);
        self.out += ")";
    }

    fn repetition(&mut self, repetition: &Repetition, next: FirstConsumed) {
        let bytewise_class = bytewise_class(repetition);
        match (bytewise_class, repetition.sub.kind()) {
            (Some(class), _) if class.is_ascii() => self.repeat_byte(&character(class), repetition),
            // PCRE2 knows that a leading `.*` need only be tried at the start of each line.
            (Some(_), _) if *repetition.sub == dialect::dot(false) => {
                self.repeat_byte(".", repetition)
            }
            (Some(class), _) => {
                self.repeat_byte(&format!(r"[{}\x80-\xFF]", ascii_ranges(class)), repetition)
            }
            (None, HirKind::Class(Class::Unicode(class))) if class.is_ascii() => {
                self.repeat_byte(&character(class), repetition)
            }
            (None, HirKind::Literal(literal)) if literal.0.len() == 1 => {
                self.repeat_byte(&pcre_pattern(&repetition.sub), repetition);
            }
            (None, _) => {
                self.group("(?:", &repetition.sub, FirstConsumed::MaybeNothing);
                self.out += &quantifier(repetition);
            }
        }
        // A run of bytes must not stop inside a character, unless what follows rules that out.
        if bytewise_class.is_some_and(|class| !class.is_ascii())
            && next != FirstConsumed::WholeCharacter
        {
            self.out += r"(?![\x80-\xBF])";
        }
    }

    /// Repeats something that matches one byte.
    fn repeat_byte(&mut self, byte: &str, repetition: &Repetition) {
        self.out += byte;
        self.out += &quantifier(repetition);
    }
}

fn quantifier(repetition: &Repetition) -> String {
    let min = repetition.min;
    let lazy = if repetition.greedy { "" } else { "?" };
    match repetition.max {
        Some(max) => format!("{{{min},{max}}}{lazy}"),
        None => format!("{{{min},}}{lazy}"),
    }
}

fn anchor(look: Look, next: FirstConsumed) -> &'static str {
    match look {
        Look::Start => r"\A",
        Look::End => r"\z",
        // PCRE2's `^` is quicker, but does not match after a newline that ends the text.
        Look::StartLF if next > FirstConsumed::MaybeNothing => "(?m:^)",
        Look::StartLF => r"(?<![^\n])",
        Look::EndLF => "(?m:$)",
        Look::WordAscii => r"\b",
        // The dialect makes no other kind.
        _ => r"\B",
    }
}

//! Parses the Java-like dialect, which `regex-syntax` is too strict for, into that crate's tree.

mod class;

use regex_syntax::hir::{Capture, Class, Dot, Hir, HirKind, Look, Repetition};

use super::RegexError;

pub(super) const MAX_GROUP_NESTING: usize = 64;
pub(super) const MAX_GROUPS: u32 = 1000;
const POSITIVE_LOOKAHEAD: &str = "(?=";
pub(super) const NEGATIVE_LOOKAHEAD: &str = "(?!";

pub(super) struct ParsedRegex {
    pub hir: Hir,
    pub named_groups: Vec<NamedGroup>,
    pub group_count: usize,
    pub has_lookahead: bool,
    /// Whether it repeats something that can be empty.
    pub has_empty_loop: bool,
}

/// A name, and the numbers of the groups that bear it.
pub(super) struct NamedGroup {
    pub name: String,
    pub numbers: Vec<usize>,
}

/// Returns `(?=` or `(?!` if `group` stands for a lookahead.
///
/// The tree has no lookahead, so one is held as a group whose name is how it opens. No other group
/// has a name.
pub(super) fn lookahead_opening(group: &Capture) -> Option<&str> {
    group.name.as_deref()
}

pub(super) fn is_lookahead(group: &Capture) -> bool {
    lookahead_opening(group).is_some()
}

/// Returns whether `hir` can match without consuming anything. The tree's own lengths cannot tell,
/// because they count what a lookahead looks at.
pub(super) fn can_be_empty(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => true,
        HirKind::Literal(_) | HirKind::Class(_) => false,
        HirKind::Repetition(repetition) => repetition.min == 0 || can_be_empty(&repetition.sub),
        HirKind::Capture(group) => is_lookahead(group) || can_be_empty(&group.sub),
        HirKind::Concat(parts) => parts.iter().all(can_be_empty),
        HirKind::Alternation(choices) => choices.iter().any(can_be_empty),
    }
}

pub(super) fn dot(matches_newline: bool) -> Hir {
    Hir::dot(if matches_newline {
        Dot::AnyChar
    } else {
        Dot::AnyCharExceptLF
    })
}

#[derive(Clone, Copy, Default)]
struct RegexFlags {
    ignore_case: bool,
    multi_line: bool,
    dot_all: bool,
}

impl RegexFlags {
    /// Parses the letters that follow a regex literal.
    fn parse(letters: &str) -> Result<Self, RegexError> {
        let mut flags = Self::default();
        for letter in letters.chars() {
            match letter {
                'i' => flags.ignore_case = true,
                'm' => flags.multi_line = true,
                'd' => flags.dot_all = true,
                // `F` only picks one of LogScale's engines.
                'F' => {}
                _ => return Err(RegexError::UnknownFlag(letter)),
            }
        }
        Ok(flags)
    }
}

/// The bounds of a quantifier.
struct RepeatCount {
    min: u32,
    max: Option<u32>,
}

#[derive(Default)]
struct RegexParser<'a> {
    rest: &'a str,
    flags: RegexFlags,
    /// The number of groups that are open.
    depth: usize,
    group_count: u32,
    named_groups: Vec<NamedGroup>,
    has_lookahead: bool,
    has_empty_loop: bool,
}

pub(super) fn parse(source: &str, flags: &str) -> Result<ParsedRegex, RegexError> {
    let source = without_quoting(source);
    let mut parser = RegexParser {
        rest: &source,
        flags: RegexFlags::parse(flags)?,
        ..RegexParser::default()
    };
    let hir = parser.alternation()?;
    if !parser.rest.is_empty() {
        return Err(RegexError::UnopenedGroup);
    }
    Ok(ParsedRegex {
        hir,
        named_groups: parser.named_groups,
        group_count: parser.group_count as usize,
        has_lookahead: parser.has_lookahead,
        has_empty_loop: parser.has_empty_loop,
    })
}

/// Replaces each `\Q...\E` with escapes.
fn without_quoting(mut source: &str) -> String {
    let mut out = String::new();
    while let Some((before, after)) = source.split_once('\\') {
        out += before;
        if let Some(quoted) = after.strip_prefix('Q') {
            let (quoted, after) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
            out.extend(quoted.chars().map(|c| format!(r"\x{{{:X}}}", u32::from(c))));
            source = after;
        } else {
            let (escaped, after) = after.split_at(after.ceil_char_boundary(1));
            out.extend(["\\", escaped]);
            source = after;
        }
    }
    out + source
}

impl RegexParser<'_> {
    /// Takes `prefix` if it comes next, and returns whether it did.
    fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else {
            return false;
        };
        self.rest = rest;
        true
    }

    fn next_char(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn alternation(&mut self) -> Result<Hir, RegexError> {
        let mut choices = vec![self.sequence()?];
        while self.eat("|") {
            choices.push(self.sequence()?);
        }
        Ok(Hir::alternation(choices))
    }

    fn sequence(&mut self) -> Result<Hir, RegexError> {
        let mut parts = Vec::new();
        while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
            let atom = self.atom()?;
            parts.push(self.repeated(atom)?);
        }
        Ok(Hir::concat(parts))
    }

    /// Applies to `atom` the quantifier that follows it, if there is one.
    fn repeated(&mut self, atom: Hir) -> Result<Hir, RegexError> {
        let Some(RepeatCount { min, max }) = self.quantifier() else {
            return Ok(atom);
        };
        if max.is_some_and(|max| max < min) {
            return Err(RegexError::BackwardCount { min });
        }
        if self.eat("+") {
            return Err(RegexError::PossessiveQuantifier);
        }
        if max != Some(1) && can_be_empty(&atom) {
            self.has_empty_loop = true;
        }
        Ok(Hir::repetition(Repetition {
            min,
            max,
            greedy: !self.eat("?"),
            sub: Box::new(atom),
        }))
    }

    fn quantifier(&mut self) -> Option<RepeatCount> {
        if self.eat("*") {
            Some(RepeatCount { min: 0, max: None })
        } else if self.eat("+") {
            Some(RepeatCount { min: 1, max: None })
        } else if self.eat("?") {
            Some(RepeatCount {
                min: 0,
                max: Some(1),
            })
        } else {
            self.braced_count()
        }
    }

    /// Takes `{n}`, `{n,}` or `{n,m}`. Any other `{` is an ordinary character, and is left.
    fn braced_count(&mut self) -> Option<RepeatCount> {
        let inside = self.rest.strip_prefix('{')?;
        let counts_len = inside.find(|c: char| !c.is_ascii_digit() && c != ',')?;
        let (counts, after) = inside.split_at(counts_len);
        let (min, max) = counts.split_once(',').unwrap_or((counts, counts));
        if min.is_empty() || max.contains(',') {
            return None;
        }
        self.rest = after.strip_prefix('}')?;
        // A count that overflows is refused later, as too large.
        let count = |digits: &str| digits.parse().unwrap_or(u32::MAX);
        Some(RepeatCount {
            min: count(min),
            max: if max.is_empty() {
                None
            } else {
                Some(count(max))
            },
        })
    }

    fn atom(&mut self) -> Result<Hir, RegexError> {
        let before = self.rest;
        if self.quantifier().is_some() {
            let sign = before[..before.len() - self.rest.len()].to_owned();
            return Err(RegexError::NothingToRepeat { sign });
        }
        if let Some(look) = self.anchor() {
            Ok(Hir::look(look))
        } else if self.eat(r"\Z") {
            Ok(self.end_before_last_newline())
        } else if self.eat(".") {
            Ok(dot(self.flags.dot_all))
        } else if self.rest.starts_with('(') {
            self.group()
        } else {
            Ok(Hir::class(Class::Unicode(self.class()?)))
        }
    }

    fn anchor(&mut self) -> Option<Look> {
        let multi_line = self.flags.multi_line;
        let anchors = [
            (
                "^",
                if multi_line {
                    Look::StartLF
                } else {
                    Look::Start
                },
            ),
            ("$", if multi_line { Look::EndLF } else { Look::End }),
            (r"\A", Look::Start),
            (r"\z", Look::End),
            (r"\b", Look::WordAscii),
            (r"\B", Look::WordAsciiNegate),
        ];
        for (symbol, look) in anchors {
            if self.eat(symbol) {
                return Some(look);
            }
        }
        None
    }

    /// Builds `\Z` as `(?=\n?\z)`, because the tree has no such anchor.
    fn end_before_last_newline(&mut self) -> Hir {
        let newline = Hir::repetition(Repetition {
            min: 0,
            max: Some(1),
            greedy: true,
            sub: Box::new(Hir::literal(*b"\n")),
        });
        let inside = Hir::concat(vec![newline, Hir::look(Look::End)]);
        self.lookahead(POSITIVE_LOOKAHEAD, inside)
    }

    fn lookahead(&mut self, opening: &str, inside: Hir) -> Hir {
        self.has_lookahead = true;
        Hir::capture(Capture {
            index: 0,
            name: Some(opening.into()),
            sub: Box::new(inside),
        })
    }

    fn group(&mut self) -> Result<Hir, RegexError> {
        for opening in [POSITIVE_LOOKAHEAD, NEGATIVE_LOOKAHEAD] {
            if self.eat(opening) {
                let inside = self.group_inside(self.flags)?;
                return Ok(self.lookahead(opening, inside));
            }
        }
        if self.eat("(?<=") || self.eat("(?<!") {
            Err(RegexError::Lookbehind)
        } else if self.eat("(?>") {
            Err(RegexError::AtomicGroup)
        } else if self.eat("(?<") || self.eat("(?P<") {
            self.name_next_group()?;
            self.capture()
        } else if self.eat("(?") {
            self.flag_group()
        } else {
            self.eat("(");
            self.capture()
        }
    }

    /// Reads `name>`, and gives that name to the group that is about to be numbered.
    fn name_next_group(&mut self) -> Result<(), RegexError> {
        let (name, rest) = self.rest.split_once('>').ok_or(RegexError::BadGroupName)?;
        if name.is_empty() || name.contains(['(', ')', '\\', '<']) {
            return Err(RegexError::BadGroupName);
        }
        self.rest = rest;
        let number = self.group_count as usize + 1;
        match self
            .named_groups
            .iter_mut()
            .find(|known| known.name == name)
        {
            Some(known) => known.numbers.push(number),
            None => self.named_groups.push(NamedGroup {
                name: name.to_owned(),
                numbers: vec![number],
            }),
        }
        Ok(())
    }

    fn capture(&mut self) -> Result<Hir, RegexError> {
        if self.group_count == MAX_GROUPS {
            return Err(RegexError::TooManyGroups);
        }
        self.group_count += 1;
        let index = self.group_count;
        let inside = self.group_inside(self.flags)?;
        Ok(Hir::capture(Capture {
            index,
            name: None,
            sub: Box::new(inside),
        }))
    }

    /// Reads the rest of `(?i:...)`, or of `(?i)`, which holds to the end of the group around it.
    fn flag_group(&mut self) -> Result<Hir, RegexError> {
        let mut flags = self.flags;
        let mut is_on = true;
        loop {
            match self.next_char() {
                Some(':') => return self.group_inside(flags),
                Some(')') => break,
                Some('-') => is_on = false,
                Some('i') => flags.ignore_case = is_on,
                Some('m') => flags.multi_line = is_on,
                Some('s' | 'd') => flags.dot_all = is_on,
                // This is Java's switch for ignoring case beyond ASCII, which is always on here.
                Some('u') => {}
                _ => return Err(RegexError::UnknownGroupKind),
            }
        }
        self.flags = flags;
        Ok(Hir::empty())
    }

    /// Reads a group's contents under `flags`, and its `)`.
    fn group_inside(&mut self, flags: RegexFlags) -> Result<Hir, RegexError> {
        if self.depth == MAX_GROUP_NESTING {
            return Err(RegexError::NestedTooDeeply);
        }
        let outer_flags = std::mem::replace(&mut self.flags, flags);
        self.depth += 1;
        let inside = self.alternation()?;
        self.depth -= 1;
        self.flags = outer_flags;
        if !self.eat(")") {
            return Err(RegexError::UnclosedGroup);
        }
        Ok(inside)
    }
}

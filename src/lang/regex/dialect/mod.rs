//! Parses the Java-like dialect, which `regex-syntax` is too strict for, into that crate's tree.

mod class;

use regex_syntax::hir::{Capture, Class, Dot, Hir, HirKind, Look, Repetition};

const MAX_GROUP_NESTING: usize = 64;
const MAX_GROUPS: u32 = 1000;
pub(super) const NEGATIVE: &str = "(?!";
const LOOKAHEADS: [&str; 2] = ["(?=", NEGATIVE];

pub(super) struct Pattern {
    pub hir: Hir,
    /// Each name, with the numbers of the groups that bear it.
    pub names: Vec<(String, Vec<usize>)>,
    pub groups: usize,
    pub looks_ahead: bool,
    /// Whether it repeats something that can be empty.
    pub repeats_nothing: bool,
}

/// The tree has no lookahead, so one is held as a group whose name is how it opens. No other group
/// has a name.
pub(super) fn lookahead(group: &Capture) -> Option<&str> {
    group.name.as_deref()
}

/// The tree's own lengths count what a lookahead looks at.
pub(super) fn can_be_empty(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => true,
        HirKind::Literal(_) | HirKind::Class(_) => false,
        HirKind::Repetition(repetition) => repetition.min == 0 || can_be_empty(&repetition.sub),
        HirKind::Capture(group) => lookahead(group).is_some() || can_be_empty(&group.sub),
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
struct Flags {
    ignore_case: bool,
    multi_line: bool,
    dot_all: bool,
}

impl Flags {
    fn get_mut(&mut self, letter: char) -> Option<&mut bool> {
        match letter {
            'i' => Some(&mut self.ignore_case),
            'm' => Some(&mut self.multi_line),
            'd' => Some(&mut self.dot_all),
            _ => None,
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    flags: Flags,
    depth: usize,
    groups: u32,
    pattern: Pattern,
}

pub(super) fn parse(source: &str, letters: &str) -> Result<Pattern, String> {
    let mut flags = Flags::default();
    // `F` only picks one of LogScale's engines.
    for letter in letters.chars().filter(|&letter| letter != 'F') {
        let unknown = || {
            format!(
                "unknown regex flag `{letter}`; use `i` (ignore case), `m` (lines) or `d` \
                 (dot-all)"
            )
        };
        *flags.get_mut(letter).ok_or_else(unknown)? = true;
    }
    let pattern = Pattern {
        hir: Hir::empty(),
        names: Vec::new(),
        groups: 0,
        looks_ahead: false,
        repeats_nothing: false,
    };
    let source = without_quoting(source);
    let mut parser = Parser {
        rest: &source,
        flags,
        depth: 0,
        groups: 0,
        pattern,
    };
    let hir = parser.alternation()?;
    if !parser.rest.is_empty() {
        return Err(
            r"the regex has a `)` that closes nothing; write `\)` for the character".to_owned(),
        );
    }
    Ok(Pattern {
        hir,
        groups: parser.groups as usize,
        ..parser.pattern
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

fn unsupported(what: &str) -> String {
    format!("LogScale's regexes have no {what}")
}

impl Parser<'_> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn alternation(&mut self) -> Result<Hir, String> {
        let mut choices = vec![self.sequence()?];
        while self.eat("|") {
            choices.push(self.sequence()?);
        }
        Ok(Hir::alternation(choices))
    }

    fn sequence(&mut self) -> Result<Hir, String> {
        let mut parts = Vec::new();
        while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
            let atom = self.atom()?;
            parts.push(self.repeated(atom)?);
        }
        Ok(Hir::concat(parts))
    }

    fn repeated(&mut self, atom: Hir) -> Result<Hir, String> {
        let Some((min, max)) = self.quantifier() else {
            return Ok(atom);
        };
        if max.is_some_and(|max| max < min) {
            return Err(format!(
                "the regex has a count from {min} to less than {min}"
            ));
        }
        if self.eat("+") {
            return Err(unsupported("possessive quantifiers; drop the last `+`"));
        }
        self.pattern.repeats_nothing |= max != Some(1) && can_be_empty(&atom);
        Ok(Hir::repetition(Repetition {
            min,
            max,
            greedy: !self.eat("?"),
            sub: Box::new(atom),
        }))
    }

    /// A `{` that opens no count is an ordinary character.
    fn quantifier(&mut self) -> Option<(u32, Option<u32>)> {
        let signs = [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))];
        if let Some((_, bounds)) = signs.iter().find(|(sign, _)| self.eat(sign)) {
            return Some(*bounds);
        }
        let inside = self.rest.strip_prefix('{')?;
        let (counts, after) =
            inside.split_at(inside.find(|c: char| !c.is_ascii_digit() && c != ',')?);
        let count = |digits: &str| (!digits.is_empty()).then(|| digits.parse().unwrap_or(u32::MAX));
        let (min, max) = counts.split_once(',').unwrap_or((counts, counts));
        let bounds = (count(min)?, count(max));
        self.rest = after.strip_prefix('}').filter(|_| !max.contains(','))?;
        Some(bounds)
    }

    fn atom(&mut self) -> Result<Hir, String> {
        let before = self.rest;
        if self.quantifier().is_some() {
            let sign = &before[..before.len() - self.rest.len()];
            return Err(format!(
                r"the regex has nothing for `{sign}` to repeat; `.*` is any text, `\{sign}` itself"
            ));
        }
        let (start, end) = if self.flags.multi_line {
            (Look::StartLF, Look::EndLF)
        } else {
            (Look::Start, Look::End)
        };
        let anchors = [
            ("^", start),
            ("$", end),
            (r"\A", Look::Start),
            (r"\z", Look::End),
            (r"\b", Look::WordAscii),
            (r"\B", Look::WordAsciiNegate),
        ];
        if let Some((_, look)) = anchors.iter().find(|(anchor, _)| self.eat(anchor)) {
            Ok(Hir::look(*look))
        } else if self.eat(r"\Z") {
            let newline = Repetition {
                min: 0,
                max: Some(1),
                greedy: true,
                sub: Box::new(Hir::literal(*b"\n")),
            };
            Ok(self.look_ahead(
                "(?=",
                Hir::concat(vec![Hir::repetition(newline), Hir::look(Look::End)]),
            ))
        } else if self.eat(".") {
            Ok(dot(self.flags.dot_all))
        } else if self.rest.starts_with('(') {
            self.group()
        } else {
            self.class().map(|class| Hir::class(Class::Unicode(class)))
        }
    }

    fn look_ahead(&mut self, opening: &str, inside: Hir) -> Hir {
        self.pattern.looks_ahead = true;
        Hir::capture(Capture {
            index: 0,
            name: Some(opening.into()),
            sub: Box::new(inside),
        })
    }

    fn group(&mut self) -> Result<Hir, String> {
        if let Some(opening) = LOOKAHEADS.iter().find(|opening| self.eat(opening)) {
            let inside = self.group_inside(self.flags)?;
            Ok(self.look_ahead(opening, inside))
        } else if self.eat("(?<=") || self.eat("(?<!") {
            Err(unsupported(
                "lookbehind; match what comes before, and capture the rest",
            ))
        } else if self.eat("(?>") {
            Err(unsupported("atomic groups; write `(?:`"))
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

    fn name_next_group(&mut self) -> Result<(), String> {
        let (name, rest) = (self.rest.split_once('>'))
            .filter(|(name, _)| !name.is_empty() && !name.contains(['(', ')', '\\', '<']))
            .ok_or("the regex has a group with a bad name; write `(?<name>...)`")?;
        self.rest = rest;
        let number = self.groups as usize + 1;
        match self
            .pattern
            .names
            .iter_mut()
            .find(|(known, _)| known == name)
        {
            Some((_, numbers)) => numbers.push(number),
            None => self.pattern.names.push((name.to_owned(), vec![number])),
        }
        Ok(())
    }

    fn capture(&mut self) -> Result<Hir, String> {
        if self.groups == MAX_GROUPS {
            return Err(format!(
                "the regex has more than {MAX_GROUPS} groups; `(?:...)` does not count"
            ));
        }
        self.groups += 1;
        let index = self.groups;
        Ok(Hir::capture(Capture {
            index,
            name: None,
            sub: Box::new(self.group_inside(self.flags)?),
        }))
    }

    /// The rest of `(?i:...)`, or of `(?i)`, which holds to the end of the group around it.
    fn flag_group(&mut self) -> Result<Hir, String> {
        let mut flags = self.flags;
        let mut on = true;
        loop {
            match self.next() {
                Some(':') => return self.group_inside(flags),
                Some(')') => break,
                Some('-') => on = false,
                // Java's switch for ignoring case beyond ASCII, which is always on here.
                Some('u') => {}
                letter => {
                    let flag = letter
                        .and_then(|letter| flags.get_mut(if letter == 's' { 'd' } else { letter }));
                    *flag.ok_or(
                        "in a regex, `(?` must be followed by `:`, `=`, `!`, `<name>` or the \
                         flags `imsd`",
                    )? = on;
                }
            }
        }
        self.flags = flags;
        Ok(Hir::empty())
    }

    fn group_inside(&mut self, flags: Flags) -> Result<Hir, String> {
        if self.depth == MAX_GROUP_NESTING {
            return Err(format!(
                "the regex's groups are nested more than {MAX_GROUP_NESTING} deep"
            ));
        }
        let outer = std::mem::replace(&mut self.flags, flags);
        self.depth += 1;
        let inside = self.alternation()?;
        self.depth -= 1;
        self.flags = outer;
        if !self.eat(")") {
            return Err(
                r"the regex has a `(` that is never closed; write `\(` for the character"
                    .to_owned(),
            );
        }
        Ok(inside)
    }
}

//! `kvParse()`, which, unlike the logfmt reader, finds pairs anywhere in free text.

use std::borrow::Cow;

use crate::engine::fields::FieldSet;
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::arguments::setting_or_empty;
use crate::functions::mapping::fields_in;
use crate::functions::{Function, Param};
use crate::lang::Error;

pub const KV_PARSE: Function = Function {
    name: "kvParse",
    summary: "Sets a field for each `key=value` in a text, up to 10,000, and ignores the rest. \
              Keys and values may be in double or single quotes; an unquoted value ends at \
              whitespace or a comma.",
    params: &[
        Param::default("field", "@rawstring", "The fields to parse.").unnamed(),
        Param::optional("as", "Put, with a dot, before each key."),
        Param::optional("prefix", "Another name for `as`."),
        Param::default(
            "separator",
            "=",
            "The one character between a key and its value.",
        ),
        Param::default(
            "override",
            "false",
            "With `true`, fields that the event already has are overwritten.",
        ),
        Param::default(
            "onDuplicate",
            "keepLast",
            "For a key that is repeated: `keepLast` or `keepFirst`.",
        ),
        Param::default(
            "excludeEmpty",
            "false",
            "With `true`, empty values are left out.",
        ),
        Param::default(
            "separatorPadding",
            "unknown",
            "Whether separators have spaces around them. In `a = b = c`, `unknown` gives `a` the \
             value `b`; `yes` leaves `a` empty and gives `b` the value `c`; `no` leaves both \
             empty.",
        ),
    ],
    example: "kvParse(msg)",
    plan: plan_kv_parse,
};

fn plan_kv_parse(args: &Args) -> Result<Operation, Error> {
    let sources = args.get("field").fields()?;
    let separator = args.get("separator");
    let paddings = [
        ("unknown", Padding::Unknown),
        ("yes", Padding::Yes),
        ("no", Padding::No),
    ];
    let syntax = PairSyntax {
        separator: separator.character()?,
        padding: args.get("separatorPadding").choice(&paddings)?,
    };
    if QUOTES.contains(&syntax.separator) || syntax.separator == '\\' {
        return Err(separator.error("a quote or a backslash cannot be the separator"));
    }
    let prefix = match setting_or_empty(args.either("as", "prefix")?)? {
        "" => String::new(),
        prefix => format!("{prefix}."),
    };
    let keeps_first = args
        .get("onDuplicate")
        .choice(&[("keepLast", false), ("keepFirst", true)])?;
    let overrides = args.get("override").flag()?;
    let excludes_empty = args.get("excludeEmpty").flag()?;
    args.planner.reads(FieldSet::starting_with(&prefix));
    args.planner.writes(FieldSet::starting_with(&prefix));
    Ok(Operation::transform(move |batch, context| {
        let mut name = prefix.clone();
        for source in &sources {
            let found = fields_in(&batch.column(source), context, |mut text, fields| {
                while !fields.is_full()
                    && let Some(Pair { key, value }) = syntax.next_pair(&mut text)
                {
                    name.replace_range(prefix.len().., &key);
                    let is_left_out =
                        (excludes_empty && value.is_empty()) || (keeps_first && fields.has(&name));
                    if !is_left_out {
                        fields.set(&name, &value);
                    }
                }
            })?;
            for (name, column) in found {
                let column = if overrides {
                    column
                } else {
                    batch.column(&name).or(&column)
                };
                batch.assign(&name, column);
            }
        }
        Ok(())
    }))
}

const QUOTES: [char; 2] = ['"', '\''];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Padding {
    Unknown,
    Yes,
    No,
}

struct PairSyntax {
    separator: char,
    padding: Padding,
}

struct Pair<'t> {
    key: Cow<'t, str>,
    value: Cow<'t, str>,
}

/// A key or a value that was read from the start of some text.
struct Scanned<'t> {
    text: Cow<'t, str>,
    rest: &'t str,
}

impl<'t> Scanned<'t> {
    fn up_to(end: usize, text: &'t str) -> Self {
        Self {
            text: text[..end].into(),
            rest: &text[end..],
        }
    }
}

impl PairSyntax {
    /// Finds the next pair, and moves `text` past it.
    fn next_pair<'t>(&self, text: &mut &'t str) -> Option<Pair<'t>> {
        loop {
            let key = self.key(text);
            if !key.text.is_empty()
                && let Some(rest) = self.after_separator(key.rest)
            {
                let value = self.value(rest);
                *text = value.rest;
                return Some(Pair {
                    key: key.text,
                    value: value.text,
                });
            }
            let first = text.chars().next()?;
            let after_first = &text[first.len_utf8()..];
            *text = if first == '\\' {
                after_first.strip_prefix(QUOTES).unwrap_or(after_first)
            } else if QUOTES.contains(&first) || key.text.is_empty() {
                // Quoted text that is not a key may hold pairs, or be an apostrophe.
                after_first
            } else {
                key.rest
            };
        }
    }

    /// Reads what could be a key at the start of `text`. It may be empty.
    fn key<'t>(&self, text: &'t str) -> Scanned<'t> {
        if let Some(key) = quoted(text) {
            return key;
        }
        let in_key = |next: char| {
            next != self.separator && (next.is_alphanumeric() || "_.-@#".contains(next))
        };
        let mut rest = text.trim_start_matches(in_key);
        // A key may hold indexes, as `a[0].b` does, but not start with one.
        while rest.len() < text.len()
            && let Some(index) = rest.strip_prefix('[')
            && let Some(after) = index
                .trim_start_matches(|next: char| next.is_ascii_digit())
                .strip_prefix(']')
        {
            rest = after.trim_start_matches(in_key);
        }
        Scanned::up_to(text.len() - rest.len(), text)
    }

    /// Reads the value that follows a separator.
    fn value<'t>(&self, mut text: &'t str) -> Scanned<'t> {
        if self.padding != Padding::No {
            text = self.after_spaces(text);
        }
        if self.padding == Padding::Yes && self.starts_with_padded_key(text) {
            return Scanned::up_to(0, text);
        }
        if let Some(value) = quoted(text) {
            return value;
        }
        let end = text.find(|next: char| next.is_whitespace() || next == ',');
        Scanned::up_to(end.unwrap_or(text.len()), text)
    }

    fn starts_with_padded_key(&self, text: &str) -> bool {
        let key = self.key(text);
        !key.text.is_empty()
            && key.rest.starts_with([' ', '\t'])
            && self.after_separator(key.rest).is_some()
    }

    fn after_separator<'t>(&self, text: &'t str) -> Option<&'t str> {
        self.after_spaces(text).strip_prefix(self.separator)
    }

    fn after_spaces<'t>(&self, text: &'t str) -> &'t str {
        text.trim_start_matches(|next| matches!(next, ' ' | '\t') && next != self.separator)
    }
}

/// Reads the inside of the quotes that start `text`. A backslash keeps a quote from closing them.
fn quoted(text: &str) -> Option<Scanned<'_>> {
    let quote = text.chars().next().filter(|first| QUOTES.contains(first))?;
    let inside = &text[1..];
    let is_escaped = |offset: usize| {
        let before = inside[..offset].bytes().rev();
        before.take_while(|&byte| byte == b'\\').count() % 2 == 1
    };
    let (end, _) = inside
        .match_indices(quote)
        .find(|&(offset, _)| !is_escaped(offset))?;
    let mut value = Cow::Borrowed(&inside[..end]);
    if value.contains(quote) {
        value = value.replace(&format!("\\{quote}"), &text[..1]).into();
    }
    Some(Scanned {
        text: value,
        rest: &inside[end + 1..],
    })
}

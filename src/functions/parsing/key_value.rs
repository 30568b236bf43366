//! `kvParse()`, which, unlike the logfmt reader, finds pairs anywhere in free text.

use std::borrow::Cow;

use crate::engine::fields::FieldSet;
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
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
    plan: plan_parse,
};

const QUOTES: [char; 2] = ['"', '\''];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Padding {
    Unknown,
    Yes,
    No,
}

fn plan_parse(args: &Args) -> Result<Operation, Error> {
    let (sources, separator) = (args.get("field").fields()?, args.get("separator"));
    let paddings = [
        ("unknown", Padding::Unknown),
        ("yes", Padding::Yes),
        ("no", Padding::No),
    ];
    let syntax = Syntax {
        separator: separator.character()?,
        padding: args.get("separatorPadding").choice(&paddings)?,
    };
    if QUOTES.contains(&syntax.separator) || syntax.separator == '\\' {
        return Err(separator.error("a quote or a backslash cannot be the separator"));
    }
    let prefix = args.either("as", "prefix")?.map_or(Ok(""), Arg::setting)?;
    let prefix = if prefix.is_empty() {
        String::new()
    } else {
        format!("{prefix}.")
    };
    let keeps_first = args
        .get("onDuplicate")
        .choice(&[("keepLast", false), ("keepFirst", true)])?;
    let (overrides, excludes_empty) = (
        args.get("override").flag()?,
        args.get("excludeEmpty").flag()?,
    );
    args.planner.reads(FieldSet::starting_with(&prefix));
    args.planner.writes(FieldSet::starting_with(&prefix));
    Ok(Operation::transform(move |batch, context| {
        let mut name = prefix.clone();
        for source in &sources {
            let found = fields_in(&batch.column(source), context, |mut text, fields| {
                while let Some((key, value)) =
                    syntax.next_pair(&mut text).filter(|_| !fields.is_full())
                {
                    name.replace_range(prefix.len().., &key);
                    if !(excludes_empty && value.is_empty() || keeps_first && fields.has(&name)) {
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

struct Syntax {
    separator: char,
    padding: Padding,
}

impl Syntax {
    fn next_pair<'t>(&self, text: &mut &'t str) -> Option<(Cow<'t, str>, Cow<'t, str>)> {
        loop {
            let (key, rest) = self.word(text);
            if let Some(rest) = self.after_separator(rest).filter(|_| !key.is_empty()) {
                let value;
                (value, *text) = self.value(rest);
                return Some((key, value));
            }
            let mut characters = text.chars();
            *text = match characters.next()? {
                '\\' => characters
                    .as_str()
                    .strip_prefix(QUOTES)
                    .unwrap_or(characters.as_str()),
                // Quoted text that is not a key may hold pairs, or be an apostrophe.
                first if QUOTES.contains(&first) || key.is_empty() => characters.as_str(),
                _ => rest,
            };
        }
    }

    /// What could be a key at the start of `text`, and the rest.
    fn word<'t>(&self, text: &'t str) -> (Cow<'t, str>, &'t str) {
        quoted(text).unwrap_or_else(|| {
            let in_key =
                |c: char| c != self.separator && (c.is_alphanumeric() || "_.-@#".contains(c));
            let mut rest = text.trim_start_matches(in_key);
            while rest.len() < text.len()
                && let Some(index) = rest.strip_prefix('[')
                && let Some(after) = index
                    .trim_start_matches(|c: char| c.is_ascii_digit())
                    .strip_prefix(']')
            {
                rest = after.trim_start_matches(in_key);
            }
            (text[..text.len() - rest.len()].into(), rest)
        })
    }

    fn after_separator<'t>(&self, text: &'t str) -> Option<&'t str> {
        self.after_spaces(text).strip_prefix(self.separator)
    }

    fn after_spaces<'t>(&self, text: &'t str) -> &'t str {
        text.trim_start_matches(|c| (c == ' ' || c == '\t') && c != self.separator)
    }

    fn value<'t>(&self, text: &'t str) -> (Cow<'t, str>, &'t str) {
        let text = if self.padding == Padding::No {
            text
        } else {
            self.after_spaces(text)
        };
        if self.padding == Padding::Yes {
            let (word, rest) = self.word(text);
            if !word.is_empty()
                && rest.starts_with([' ', '\t'])
                && self.after_separator(rest).is_some()
            {
                return ("".into(), text);
            }
        }
        quoted(text).unwrap_or_else(|| {
            let (value, rest) = text.split_at(
                text.find(|c: char| c.is_whitespace() || c == ',')
                    .unwrap_or(text.len()),
            );
            (value.into(), rest)
        })
    }
}

/// The inside of the quotes that start `text`, and the rest. A backslash keeps a quote from closing
/// them.
fn quoted(text: &str) -> Option<(Cow<'_, str>, &str)> {
    let quote = text.chars().next().filter(|first| QUOTES.contains(first))?;
    let inside = &text[1..];
    let is_escaped = |at: usize| {
        inside[..at]
            .bytes()
            .rev()
            .take_while(|&byte| byte == b'\\')
            .count()
            % 2
            == 1
    };
    let end = inside
        .match_indices(quote)
        .map(|(at, _)| at)
        .find(|&at| !is_escaped(at))?;
    let (value, rest) = (&inside[..end], &inside[end + 1..]);
    let value = if value.contains(quote) {
        value.replace(&format!("\\{quote}"), &text[..1]).into()
    } else {
        value.into()
    };
    Some((value, rest))
}

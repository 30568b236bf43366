//! Cutting text at a regex's matches, and replacing them.

use std::fmt::Write;
use std::ops::Range;

use crate::engine::context::{Context, Fallible};
use crate::engine::fields::FieldSet;
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::functions::mapping::{
    Distinct, MAX_VALUE_BYTES, VALUES_PER_CHECK, assign_all, converting,
};
use crate::functions::{Function, Param};
use crate::lang::{Error, Matcher, Regex};

/// Control sequences such as colours, strings such as window titles and links, and two-character
/// escapes.
const TERMINAL_ESCAPE: &str =
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])";

pub const REPLACE: Function = Function {
    name: "replace",
    summary: "Replaces every match of a regex. A value with no match is written unchanged.",
    params: &[
        Param::required("regex", "The regular expression.").unnamed(),
        Param::optional(
            "with",
            "What to put in, by default nothing. `$1` and `${name}` stand for groups, and a \
             backslash makes the next character literal.",
        ),
        Param::optional("replacement", "Another name for `with`."),
        Param::default("field", "@rawstring", "The field to read."),
        Param::IN_PLACE,
        Param::default("flags", "m", "As for `regex()`."),
    ],
    example: r#"replace("[0-9]+", with="N", field=msg)"#,
    plan: |args| {
        let regex = args.get("regex").regex(Some(args.get("flags")))?;
        let template = args
            .either("with", "replacement")?
            .map_or(Ok(Vec::new()), |with| template(with, &regex))?;
        replacing(args, regex, template)
    },
};

pub const STRIP_ANSI_CODES: Function = Function {
    name: "stripAnsiCodes",
    summary: "Removes terminal escape sequences, such as colours.",
    params: &[
        Param::default("field", "@rawstring", "The field to read.").unnamed(),
        Param::IN_PLACE,
    ],
    example: r#"line := "%1B[31mfailed%1B[0m" | line := urlDecode(line) | stripAnsiCodes(line, as=plain)"#,
    plan: |args| {
        replacing(
            args,
            Regex::new(TERMINAL_ESCAPE, "").expect("the pattern is valid"),
            Vec::new(),
        )
    },
};

pub const SPLIT_STRING: Function = Function {
    name: "splitString",
    summary: "Cuts a value into an array, of at most 10,000 pieces. Empty pieces at the end are \
              left out.",
    params: &[
        Param::default("field", "@rawstring", "The field to cut.").unnamed(),
        Param::required(
            "by",
            "A regular expression for what lies between the pieces.",
        ),
        Param::optional(
            "index",
            "Writes only this piece, to `as` itself. The first is 0 and the last is -1.",
        ),
        Param::default("as", "_splitstring", "The array to write."),
    ],
    example: r#"splitString(path, by="/", index=1, as=section)"#,
    plan: plan_split,
};

enum Part {
    Text(String),
    Group(usize),
    /// By its place among the regex's names.
    Named(usize),
}

/// Reads a replacement as Java does, but takes a stray `$` or backslash literally.
fn template(with: Arg, regex: &Regex) -> Result<Vec<Part>, Error> {
    let (mut rest, mut parts) = (with.text()?, Vec::new());
    while let Some(at) = rest.find(['$', '\\']) {
        parts.push(Part::Text(rest[..at].to_owned()));
        let (sign, after) = rest[at..].split_at(1);
        let digits = after.bytes().take(4).take_while(u8::is_ascii_digit).count();
        let name = after
            .strip_prefix('{')
            .and_then(|inside| inside.split_once('}'));
        let named = name.and_then(|(name, _)| {
            Some((
                regex.names().iter().position(|known| known == name)?,
                name.len(),
            ))
        });
        let (part, length) = match (sign, named) {
            ("$", Some((index, length))) => (Part::Named(index), length + 2),
            ("$", None) if digits > 0 => {
                // `$12` is group 1 and a `2`, unless there are twelve groups.
                let readings = (1..=digits)
                    .rev()
                    .filter_map(|length| Some((after[..length].parse().ok()?, length)));
                let mut known = readings.filter(|&(number, _)| number <= regex.group_count());
                let (number, length) = known.next().unwrap_or((usize::MAX, 1));
                (Part::Group(number), length)
            }
            ("\\", _) if let Some(next) = after.chars().next() => {
                (Part::Text(next.into()), next.len_utf8())
            }
            _ => (Part::Text(sign.to_owned()), 0),
        };
        parts.push(part);
        rest = &after[length..];
    }
    parts.push(Part::Text(rest.to_owned()));
    Ok(parts)
}

fn replacing(args: &Args, regex: Regex, template: Vec<Part>) -> Result<Operation, Error> {
    converting(args, move |column, distinct, context| {
        let mut matcher = regex.matcher();
        distinct.try_texts(context, |row, out| {
            let (Some(text), mut copied) = (column.str(row), 0) else {
                return Ok(None);
            };
            each_match(&mut matcher, text, context, |found, matcher| {
                out.push_str(&text[std::mem::replace(&mut copied, found.end)..found.start]);
                template.iter().all(|part| {
                    out.push_str(match *part {
                        Part::Text(ref literal) => literal,
                        Part::Group(number) => {
                            matcher.group(number).map_or("", |range| &text[range])
                        }
                        Part::Named(index) => matcher.named(index).map_or("", |range| &text[range]),
                    });
                    out.len() <= MAX_VALUE_BYTES
                })
            })?;
            out.push_str(&text[copied..]);
            Ok(Some(()))
        })
    })
}

/// Goes on for as long as `found` gives `true`.
fn each_match(
    matcher: &mut Matcher,
    text: &str,
    context: &Context,
    mut found: impl FnMut(Range<usize>, &Matcher) -> bool,
) -> Fallible<()> {
    let (mut from, mut count) = (0, 0_usize);
    while let Some(range) = matcher.find_at(text.as_bytes(), from)? {
        from = range.end
            + if range.is_empty() {
                text[range.end..].chars().next().map_or(1, char::len_utf8)
            } else {
                0
            };
        count += 1;
        if count.is_multiple_of(VALUES_PER_CHECK) {
            context.check_running()?;
        }
        if !found(range, matcher) {
            break;
        }
    }
    Ok(())
}

/// As Java's `split` cuts.
fn pieces<'t>(matcher: &mut Matcher, text: &'t str, context: &Context) -> Fallible<Vec<&'t str>> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    each_match(matcher, text, context, |found, _| {
        if found.end > 0 {
            pieces.push(&text[std::mem::replace(&mut start, found.end)..found.start]);
        }
        true
    })?;
    pieces.push(&text[start..]);
    while !text.is_empty() && pieces.pop_if(|piece| piece.is_empty()).is_some() {}
    Ok(pieces)
}

fn plan_split(args: &Args) -> Result<Operation, Error> {
    let regex = args.get("by").regex(None)?;
    if let Some(index) = args.chosen("index") {
        let index: isize = index
            .setting()?
            .parse()
            .map_err(|_| index.error("expected a whole number"))?;
        return converting(args, move |column, distinct, context| {
            let mut matcher = regex.matcher();
            distinct.try_texts(context, |row, out| {
                let Some(text) = column.str(row) else {
                    return Ok(None);
                };
                let pieces = pieces(&mut matcher, text, context)?;
                let index = if index < 0 { pieces.len() } else { 0 }.checked_add_signed(index);
                Ok(index
                    .and_then(|index| pieces.get(index))
                    .map(|piece| out.push_str(piece)))
            })
        });
    }
    let (field, array) = (args.get("field").field()?, args.get("as").setting()?);
    let start = format!("{}[", array.strip_suffix("[]").unwrap_or(array));
    args.planner.writes(FieldSet::starting_with(&start));
    Ok(Operation::transform(move |batch, context| {
        let (column, mut matcher, mut name) =
            (batch.column(&field), regex.matcher(), start.clone());
        let elements = Distinct::of(&column).fields(context, |row, fields| {
            let Some(text) = column.str(row) else {
                return Ok(());
            };
            for (index, piece) in pieces(&mut matcher, text, context)?.into_iter().enumerate() {
                name.truncate(start.len());
                _ = write!(name, "{index}]");
                fields.set(&name, piece);
            }
            Ok(())
        })?;
        assign_all(elements, batch);
        Ok(())
    }))
}

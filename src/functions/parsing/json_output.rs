//! Writing JSON.

use std::iter::repeat_n;

use serde::de::IgnoredAny;

use super::name_start::NameStart;
use crate::column::Number;
use crate::engine::fields::FieldSet;
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::mapping::{Distinct, MAX_VALUE_BYTES, assigning, columns, text_to_text};
use crate::functions::{Function, Param};
use crate::lang::Error;
use crate::text::json::MAX_DEPTH;
use crate::text::value::ValueKind;

pub const WRITE_JSON: Function = Function {
    name: "writeJson",
    summary: "Builds compact, nested JSON from fields. Numbers are written bare and all else as \
              strings. Keys follow the order of `field`, then the alphabet. Where an event has \
              both `a` and `a.b`, `a` is left out.",
    params: &[
        Param::default(
            "field",
            "@rawstring",
            "Takes the fields whose names start with these. `[*]` is any index.",
        )
        .unnamed(),
        Param::output("_json"),
    ],
    example: "writeJson([service, status])",
    plan: plan_write,
};

pub const PRETTY_PRINT: Function = Function {
    name: "json:prettyPrint",
    summary: "Indents JSON, keeping the order of its keys and the spelling of its values.",
    params: &[
        Param::default("field", "@rawstring", "The field that holds the JSON.").unnamed(),
        Param::IN_PLACE,
        Param::default("step", "2", "The spaces for each level, up to 100."),
        Param::default(
            "strict",
            "false",
            "With `true`, invalid JSON sets nothing; otherwise it is copied.",
        ),
    ],
    example: "writeJson([service, status]) | json:prettyPrint(_json, as=pretty)",
    plan: |args| {
        let (step, is_strict) = (args.get("step").count(0..=100)?, args.get("strict").flag()?);
        text_to_text(args, move |text, out| {
            match serde_json::from_str::<IgnoredAny>(text) {
                Ok(_) => indent(text, step, out),
                Err(_) => (!is_strict).then(|| out.push_str(text)),
            }
        })
    },
};

/// One level of a flattened name. Where names disagree on what a level is, the later kind wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level<'a> {
    Index(usize),
    Key(&'a str),
}

fn levels(mut name: &str) -> Vec<Level<'_>> {
    let mut levels = Vec::new();
    loop {
        let index = name.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let index = index.filter(|(_, rest)| rest.is_empty() || rest.starts_with(['.', '[']));
        if let Some((Ok(index), rest)) = index.map(|(digits, rest)| (digits.parse(), rest))
            && levels.len() < MAX_DEPTH
        {
            levels.push(Level::Index(index));
            name = rest;
        } else {
            name = name
                .strip_prefix('.')
                .filter(|_| !levels.is_empty())
                .unwrap_or(name);
            let end = name
                .match_indices(['.', '['])
                .map(|(at, _)| at)
                .find(|&at| at > 0 && levels.len() < MAX_DEPTH);
            let key;
            (key, name) = name.split_at(end.unwrap_or(name.len()));
            levels.push(Level::Key(key));
        }
        if name.is_empty() {
            return levels;
        }
    }
}

fn plan_write(args: &Args) -> Result<Operation, Error> {
    let starts = args.get("field").each(NameStart::new)?;
    starts
        .iter()
        .for_each(|start| args.planner.reads(FieldSet::starting_with(start.fixed())));
    assigning(args, move |batch, context| {
        let mut names = batch.field_names();
        names.retain(|name| starts.iter().any(|start| start.matches(name)));
        let rank = |level: Level| {
            let Level::Key(key) = level else { return None };
            starts.iter().position(|start| {
                key.starts_with(start.fixed()) || levels(start.fixed())[0] == level
            })
        };
        let mut paths: Vec<_> = names.iter().map(|name| levels(name)).zip(0..).collect();
        paths.sort_by_cached_key(|(path, _)| (rank(path[0]), path.clone()));
        let columns = columns(&names, batch);
        Distinct::of_all(&columns, batch.len()).texts(context, |row, out| {
            let values = paths
                .iter()
                .filter_map(|(path, index)| Some((&path[..], columns[*index].str(row)?)));
            write_value(&values.collect::<Vec<_>>(), 0, out)
        })
    })
}

/// `values` are in order, and their paths agree up to `depth`.
fn write_value(values: &[(&[Level], &str)], depth: usize, out: &mut String) -> Option<()> {
    let &(last_path, last_value) = values.last()?;
    let Some(last_level) = last_path.get(depth) else {
        let is_number = !Number::parse(last_value.as_bytes()).is_none();
        let is_json = is_number && serde_json::from_str::<IgnoredAny>(last_value).is_ok();
        return if is_json {
            push(last_value, out)
        } else {
            push(&serde_json::to_string(last_value).ok()?, out)
        };
    };
    let (open, close) = if let Level::Key(_) = last_level {
        ('{', "}")
    } else {
        ('[', "]")
    };
    let mut before = open;
    for child in values.chunk_by(|(one, _), (other, _)| one.get(depth) == other.get(depth)) {
        let key = match (child[0].0.get(depth), last_level) {
            (Some(Level::Key(key)), _) => serde_json::to_string(key).ok()? + ":",
            (Some(_), Level::Index(_)) => String::new(),
            _ => continue,
        };
        out.push(std::mem::replace(&mut before, ','));
        push(&key, out)?;
        write_value(child, depth + 1, out)?;
    }
    push(close, out)
}

fn push(text: &str, out: &mut String) -> Option<()> {
    out.push_str(text);
    (out.len() <= MAX_VALUE_BYTES).then_some(())
}

/// `json` is valid. A library would respell its numbers.
fn indent(mut json: &str, step: usize, out: &mut String) -> Option<()> {
    let (mut depth, mut previous) = (0, ' ');
    while let Some(first) = json.trim_ascii_start().chars().next() {
        json = json.trim_ascii_start();
        let (has_opened, closes) = (matches!(previous, '{' | '['), matches!(first, '}' | ']'));
        depth = depth + usize::from(has_opened) - usize::from(closes);
        if has_opened != closes || previous == ',' {
            out.push('\n');
            out.extend(repeat_n(' ', depth * step));
        }
        out.extend((previous == ':').then_some(' '));
        let token;
        (token, json) = json.split_at(if first == '"' {
            ValueKind::Quoted.measure(&json.as_bytes()[1..])? + 2
        } else {
            1
        });
        push(token, out)?;
        previous = first;
    }
    Some(())
}

//! `in()` and `wildcard()`.

use crate::column::Name;
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::filter::{Criterion, Filter, GlobSet};
use crate::engine::operation::{Operation, PerEvent};
use crate::engine::plan::{Arg, Args};
use crate::functions::{Function, Param};
use crate::lang::Error;
use crate::lang::ast::{self, FilterKind, Pattern, Span, Word};
use crate::store::{Block, SkipCause};

const IGNORE_CASE: Param =
    Param::default("ignoreCase", "false", "With `true`, case does not matter.");

pub const IN: Function = Function {
    name: "in",
    summary: "Keeps the events in which a field's whole value matches any of some patterns.",
    params: &[
        Param::required("field", "The field to test.").unnamed(),
        Param::required(
            "values",
            "The patterns, in which `*` stands for any run of characters.",
        ),
        IGNORE_CASE,
    ],
    example: r#"in(status, values=[404, "5*"])"#,
    plan: plan_in,
};

fn plan_in(args: &Args) -> Result<Operation, Error> {
    let globs = GlobSet::new(
        args.get("values").each(Arg::text)?,
        args.get("ignoreCase").flag()?,
    );
    Ok(Operation::filter(AnyMatches {
        fields: vec![args.get("field").field()?],
        globs,
    }))
}

pub const WILDCARD: Function = Function {
    name: "wildcard",
    summary: "Keeps the events in which any of some fields matches a pattern, or searches for it \
              as free text.",
    params: &[
        Param::required(
            "pattern",
            "Text in which `*` stands for any run of characters.",
        )
        .unnamed(),
        Param::optional(
            "field",
            "The fields, one of whose whole values must match. With none, it is free text.",
        ),
        IGNORE_CASE,
        Param::default(
            "includeEverythingOnAsterisk",
            "false",
            "With `true`, the pattern `*` also keeps events that lack the fields.",
        ),
    ],
    example: r#"wildcard("*FAILED*", field=msg, ignoreCase=true)"#,
    plan: plan_wildcard,
};

fn plan_wildcard(args: &Args) -> Result<Operation, Error> {
    let pattern = args.get("pattern").text()?;
    let ignores_case = args.get("ignoreCase").flag()?;
    let fields = match args.chosen("field") {
        Some(fields) => fields.each(Arg::field)?,
        None => Vec::new(),
    };
    let star_keeps_all = args.get("includeEverythingOnAsterisk").flag()? || fields.is_empty();
    let span = args.get("pattern").expr.span;
    let kind = if star_keeps_all && pattern == "*" {
        FilterKind::Constant(true)
    } else if !fields.is_empty() {
        let globs = GlobSet::new([pattern], ignores_case);
        return Ok(Operation::filter(AnyMatches { fields, globs }));
    } else if ignores_case {
        FilterKind::FreeText(caseless_regex(pattern, span))
    } else {
        // With no place in the query, it cannot be taken for a function's bare name.
        FilterKind::FreeText(Pattern::Glob(Word {
            text: pattern.to_owned(),
            span: Span::default(),
        }))
    };
    let filter = args.planner.filter(&ast::Filter { kind, span })?;
    Ok(Operation::Each(PerEvent::Filter(filter)))
}

/// Translates a free-text glob, which cannot itself ignore case, into a regex that does.
fn caseless_regex(glob: &str, span: Span) -> Pattern {
    let literals: Vec<String> = glob
        .trim_matches('*')
        .split('*')
        .map(regex_syntax::escape)
        .collect();
    Pattern::Regex {
        source: Word {
            text: literals.join(".*"),
            span,
        },
        flags: "id".to_owned(),
    }
}

struct AnyMatches {
    fields: Vec<Name>,
    globs: GlobSet,
}

impl Filter for AnyMatches {
    fn test(&self, batch: &mut Batch, _: &Context) -> Fallible<Vec<bool>> {
        let mut passes = vec![false; batch.len()];
        for field in &self.fields {
            let hits = self.globs.test(&batch.column(field));
            for (passes, hit) in passes.iter_mut().zip(hits) {
                *passes |= hit;
            }
        }
        Ok(passes)
    }

    fn criterion(&self) -> Option<Criterion<'_>> {
        let [field] = &self.fields[..] else {
            return None;
        };
        Some(self.globs.criterion(field))
    }

    fn rules_out(&self, block: &Block, _: &Context) -> Option<SkipCause> {
        // Any one field can let an event pass, so every field must be ruled out.
        let mut cause = SkipCause::Dictionary;
        for field in &self.fields {
            cause = self.globs.rules_out(block, field)?;
        }
        Some(cause)
    }
}

//! Filters: field tests, free text, and their combinations.

mod condition;
mod criterion;
mod free_text;
mod glob;
mod glob_set;
mod regex;

pub use self::criterion::{Criterion, Op, Strategy, postings};
use self::free_text::FreeText;
pub use self::glob::Glob;
pub use self::glob_set::GlobSet;
pub use self::regex::{Extraction, Repeat};
use super::Batch;
use super::context::{Context, Fallible};
use super::plan::Planner;
use crate::lang::Error;
use crate::lang::ast::{self, Comparison, FilterKind, Pattern};
use crate::store::{Block, Name, Number, Probe, SOURCE, SkipCause, TIMESTAMP, simd};

pub trait Filter: Send + Sync {
    /// By row, whether it passes. Changes nothing.
    fn test(&self, batch: &mut Batch, context: &Context) -> Fallible<Vec<bool>>;

    /// Runs as a step of its own, where it may also set fields.
    fn apply(&self, batch: &mut Batch, context: &Context) -> Fallible<()> {
        let passes = self.test(batch, context)?;
        batch.retain(&passes);
        Ok(())
    }

    /// Whether [`Self::apply`] does more than drop rows.
    fn changes_events(&self) -> bool {
        false
    }

    /// Whether [`Self::apply`] may give several rows for one.
    fn repeats_events(&self) -> bool {
        false
    }

    /// Whether it takes events apart, and drops those that it cannot.
    fn requires_extraction(&self) -> bool {
        false
    }

    /// `Some` where its verdict depends on the value of one field alone.
    fn criterion(&self) -> Option<Criterion<'_>> {
        None
    }

    /// The sides of an `or`.
    fn alternatives(&self) -> &[Box<dyn Filter>] {
        &[]
    }

    /// Whether it holds free text, which reads the line and fields that it cannot name.
    fn searches_lines(&self) -> bool {
        false
    }

    /// Texts that an event's line, or one of the fields read from it, must hold in order to pass.
    fn required_texts(&self) -> Vec<&[u8]> {
        let is_from_the_line =
            |field: &str| !field.starts_with('#') && ![SOURCE, TIMESTAMP].contains(&field);
        let criterion = self
            .criterion()
            .filter(|criterion| is_from_the_line(criterion.field));
        criterion
            .iter()
            .flat_map(Criterion::needles)
            .map(|needle| needle.text)
            .collect()
    }

    /// Fields that an event must have in order to pass.
    fn required_fields(&self) -> Vec<Name> {
        let criterion = self
            .criterion()
            .filter(|criterion| !criterion.probes.is_empty());
        criterion
            .map(|criterion| criterion.field.clone())
            .into_iter()
            .collect()
    }

    /// Why no event of `block`, as stored, can pass; if that shows without reading it.
    fn rules_out(&self, block: &Block, _: &Context) -> Option<SkipCause> {
        let Criterion { field, probes, .. } = self.criterion()?;
        probes
            .into_iter()
            .find_map(|probe| block.rules_out(field, probe))
    }
}

/// `field = *`
pub fn exists(field: Name) -> impl Filter {
    Matches {
        field,
        glob: Glob::new("*"),
    }
}

impl Planner<'_> {
    pub fn filter(&self, filter: &ast::Filter) -> Result<Box<dyn Filter>, Error> {
        let each = |filters: &[ast::Filter]| {
            filters
                .iter()
                .map(|filter| self.filter(filter))
                .collect::<Result<_, _>>()
        };
        Ok(match &filter.kind {
            &FilterKind::Constant(passes) => Box::new(Constant(passes)),
            FilterKind::All(filters) => Box::new(All(each(filters)?)),
            FilterKind::Any(filters) => Box::new(Any(each(filters)?)),
            FilterKind::Not(filter) => Box::new(Not(self.filter(filter)?)),
            FilterKind::FreeText(pattern) => self.free_text(pattern, filter.span)?,
            FilterKind::Field {
                field,
                pattern: Pattern::Glob(pattern),
            } => Box::new(Matches {
                field: self.source(&field.text),
                glob: Glob::new(&pattern.text),
            }),
            FilterKind::Field {
                field,
                pattern: Pattern::Regex { source, flags },
            } => Box::new(Extraction::of_literal(
                self,
                self.source(&field.text),
                source,
                flags,
            )?),
            &FilterKind::Compare {
                ref field,
                op,
                ref number,
            } => {
                let bound = Number::parse(number.text.as_bytes());
                // A parameter left at `*` stands for any value.
                if number.text == "*" && self.query.written(number.span).starts_with('?') {
                    return Ok(Box::new(exists(self.source(&field.text))));
                } else if bound.is_none() {
                    let help = "the field goes on the left and a number on the right; compare two \
                                fields with `test(a < b)`";
                    return Err(Error::new(number.span, "this is not a number").with_help(help));
                }
                Box::new(Compares {
                    field: self.number(self.source(&field.text)),
                    comparison: op,
                    bound,
                })
            }
        })
    }

    fn free_text(&self, pattern: &Pattern, span: ast::Span) -> Result<Box<dyn Filter>, Error> {
        if let Pattern::Glob(word) = pattern {
            if word.text.bytes().all(|byte| byte == b'*') {
                return Ok(Box::new(Constant(true)));
            }
            let name = &word.text;
            if self.query.written(word.span) == name && super::functions::is_reserved(name) {
                return Err(
                    Error::new(span, format!("`{name}` is the name of a function")).with_help(
                        format!(
                            "write `{name}()` to call it, or `\"{name}\"` to search for the word"
                        ),
                    ),
                );
            }
        }
        if self.is_past_an_aggregate() {
            return Err(
                Error::new(span, "free text cannot be searched for after an aggregate").with_help(
                    "move it before the aggregate, or name a field, as in `@rawstring = *text*`",
                ),
            );
        }
        Ok(Box::new(FreeText::new(self, pattern)?))
    }
}

struct Constant(bool);

impl Filter for Constant {
    fn test(&self, batch: &mut Batch, _: &Context) -> Fallible<Vec<bool>> {
        Ok(vec![self.0; batch.len()])
    }
}

pub struct Not(pub Box<dyn Filter>);

impl Filter for Not {
    fn test(&self, batch: &mut Batch, context: &Context) -> Fallible<Vec<bool>> {
        Ok(self
            .0
            .test(batch, context)?
            .into_iter()
            .map(|passes| !passes)
            .collect())
    }

    fn criterion(&self) -> Option<Criterion<'_>> {
        self.0.criterion().map(|criterion| Criterion {
            op: Op::Neq,
            probes: Vec::new(),
            ..criterion
        })
    }

    fn searches_lines(&self) -> bool {
        self.0.searches_lines()
    }
}

pub struct All(pub Vec<Box<dyn Filter>>);

impl Filter for All {
    fn test(&self, batch: &mut Batch, context: &Context) -> Fallible<Vec<bool>> {
        decide(&self.0, false, batch, context)
    }

    fn searches_lines(&self) -> bool {
        self.0.iter().any(|filter| filter.searches_lines())
    }

    fn rules_out(&self, block: &Block, context: &Context) -> Option<SkipCause> {
        self.0
            .iter()
            .find_map(|filter| filter.rules_out(block, context))
    }
}

pub struct Any(pub Vec<Box<dyn Filter>>);

impl Filter for Any {
    fn test(&self, batch: &mut Batch, context: &Context) -> Fallible<Vec<bool>> {
        decide(&self.0, true, batch, context)
    }

    fn alternatives(&self) -> &[Box<dyn Filter>] {
        &self.0
    }

    fn searches_lines(&self) -> bool {
        self.0.iter().any(|filter| filter.searches_lines())
    }

    fn rules_out(&self, block: &Block, context: &Context) -> Option<SkipCause> {
        self.0.iter().try_fold(SkipCause::Dictionary, |_, filter| {
            filter.rules_out(block, context)
        })
    }
}

/// By row: `decisive` if any of `filters` says so, else its opposite.
fn decide(
    filters: &[Box<dyn Filter>],
    decisive: bool,
    batch: &mut Batch,
    context: &Context,
) -> Fallible<Vec<bool>> {
    let mut verdicts = vec![!decisive; batch.len()];
    for filter in filters {
        if !verdicts.contains(&!decisive) {
            break;
        }
        let decide = move |verdict: &mut bool, passes| {
            *verdict = if passes == decisive {
                decisive
            } else {
                *verdict
            }
        };
        simd::update(&mut verdicts, &filter.test(batch, context)?, decide);
    }
    Ok(verdicts)
}

struct Matches {
    field: Name,
    glob: Glob,
}

impl Filter for Matches {
    fn test(&self, batch: &mut Batch, _: &Context) -> Fallible<Vec<bool>> {
        Ok(self.glob.test(&batch.column(&self.field)))
    }

    fn criterion(&self) -> Option<Criterion<'_>> {
        Some(self.glob.criterion(&self.field))
    }
}

struct Compares {
    field: Name,
    comparison: Comparison,
    bound: Number,
}

impl Filter for Compares {
    fn test(&self, batch: &mut Batch, _: &Context) -> Fallible<Vec<bool>> {
        let (column, bound) = (batch.column(&self.field), self.bound);
        // One loop for each comparison, so that each is vectorised.
        Ok(match self.comparison {
            Comparison::Less => column.test_numbers(move |number| number.is_less(bound)),
            Comparison::LessOrEqual => column.test_numbers(move |number| number.is_at_most(bound)),
            Comparison::Greater => column.test_numbers(move |number| bound.is_less(number)),
            Comparison::GreaterOrEqual => {
                column.test_numbers(move |number| bound.is_at_most(number))
            }
        })
    }

    fn criterion(&self) -> Option<Criterion<'_>> {
        // Large integers that differ may round to one double, so for them the bound itself stays
        // in.
        let (bound, is_exact) = (self.bound.to_f64(), !self.bound.is_large());
        let probe = match self.comparison {
            Comparison::Less if is_exact => Probe::Within(f64::MIN, bound.next_down()),
            Comparison::Greater if is_exact => Probe::Within(bound.next_up(), f64::MAX),
            Comparison::Less | Comparison::LessOrEqual => Probe::Within(f64::MIN, bound),
            Comparison::Greater | Comparison::GreaterOrEqual => Probe::Within(bound, f64::MAX),
        };
        let op = match self.comparison {
            Comparison::Less => Op::Lt,
            Comparison::LessOrEqual => Op::Lte,
            Comparison::Greater => Op::Gt,
            Comparison::GreaterOrEqual => Op::Gte,
        };
        Some(Criterion {
            field: &self.field,
            op,
            probes: vec![probe],
        })
    }
}

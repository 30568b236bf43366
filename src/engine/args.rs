//! Binds a call's arguments to a function's parameters, and reads them as the types that it wants.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::aggregate::Combined;
use super::functions::{Function, Presence};
use super::operation::{Expression, Operation, PerEvent};
use super::plan::Planner;
use crate::lang::ast::{Call, Expr, ExprKind, Span, StepKind, Word};
use crate::lang::{self, Error, Regex, nearest};
use crate::store::{Name, Number};
use crate::text::time::zone_named;

pub struct Args<'a> {
    pub planner: &'a Planner<'a>,
    function: &'static Function,
    span: Span,
    /// By parameter, what was given or else the default.
    values: Vec<Option<Cow<'a, Expr>>>,
    is_given: Vec<bool>,
    /// Named arguments that match no parameter, for a function that takes any.
    pub others: Vec<(&'a Word, &'a Expr)>,
}

/// One argument, or one item of a list.
#[derive(Clone, Copy)]
pub struct Arg<'a> {
    pub planner: &'a Planner<'a>,
    pub expr: &'a Expr,
    /// Whether it is in the query, rather than a default.
    pub is_given: bool,
}

impl<'a> Args<'a> {
    /// `target` is the `x` of `x := f()`, which stands for `as=x`.
    pub fn bind(
        planner: &'a Planner<'a>,
        function: &'static Function,
        call: &'a Call,
        target: Option<&Word>,
    ) -> Result<Self, Error> {
        let (name, params) = (function.name, function.params);
        let (mut values, mut others) = (vec![None; params.len()], Vec::new());
        let mut place = |index: usize, value: Cow<'a, Expr>| match values[index].replace(value) {
            Some(_) => Err(format!("`{}` is given twice", params[index].name)),
            None => Ok(()),
        };
        let mut unnamed_seen = false;
        for arg in &call.args {
            let index = match &arg.name {
                Some(word) => match params.iter().position(|param| param.is_called(&word.text)) {
                    Some(index) => index,
                    None if function.takes_any_name() => {
                        others.push((word, &arg.value));
                        continue;
                    }
                    None => return Err(unknown_parameter(function, word)),
                },
                None if std::mem::replace(&mut unnamed_seen, true) => {
                    return Err(Error::new(
                        arg.value.span,
                        format!("`{name}()` takes at most one unnamed argument"),
                    )
                    .with_help("name this one, or put several values in a list: `[a, b]`"));
                }
                None => params
                    .iter()
                    .position(|param| param.unnamed)
                    .ok_or_else(|| {
                        Error::new(
                            arg.value.span,
                            format!("`{name}()` takes no unnamed argument"),
                        )
                        .with_help(usage(function))
                    })?,
            };
            place(index, Cow::Borrowed(&arg.value))
                .map_err(|message| Error::new(arg.value.span, message))?;
        }
        if let Some((word, index)) = target.zip(function.position_of("as")) {
            place(index, Cow::Owned(plain(&word.text, word.span)))
                .map_err(|message| Error::new(word.span, message))?;
        }
        for (value, param) in values.iter_mut().zip(params) {
            value.take_if(|expr| {
                matches!(param.presence, Presence::Default(_)) && is_unset(planner, sole_item(expr))
            });
        }
        let is_given = values.iter().map(Option::is_some).collect();
        for (value, param) in values
            .iter_mut()
            .zip(params)
            .filter(|(value, _)| value.is_none())
        {
            match param.presence {
                Presence::Optional | Presence::AnyName => {}
                Presence::Default(text) => {
                    *value = Some(Cow::Owned(default_value(text, call.span)))
                }
                Presence::Required => {
                    return Err(Error::new(
                        call.span,
                        format!("`{name}()` needs `{}`", param.name),
                    )
                    .with_help(usage(function)));
                }
            }
        }
        Ok(Self {
            planner,
            function,
            span: call.span,
            values,
            is_given,
            others,
        })
    }

    /// An optional parameter.
    pub fn optional(&self, name: &str) -> Option<Arg<'_>> {
        let index = self
            .function
            .position_of(name)
            .expect("a function reads only the parameters that it declares");
        Some(Arg {
            planner: self.planner,
            expr: self.values[index].as_deref()?,
            is_given: self.is_given[index],
        })
    }

    /// An optional parameter, unless it is a `?parameter` left at `*`.
    pub fn chosen(&self, name: &str) -> Option<Arg<'_>> {
        self.optional(name).filter(|arg| !arg.is_unset())
    }

    /// An optional parameter that has two names.
    pub fn either(&self, name: &str, alias: &str) -> Result<Option<Arg<'_>>, Error> {
        match (self.optional(name), self.optional(alias)) {
            (Some(_), Some(second)) => {
                Err(second.error(format!("`{alias}` is another name for `{name}`: give one")))
            }
            (first, second) => Ok(first.or(second)),
        }
    }

    /// A parameter that is required or has a default.
    pub fn get(&self, name: &str) -> Arg<'_> {
        self.optional(name)
            .expect("the parameter is declared as required or with a default")
    }

    pub fn span(&self) -> Span {
        self.span
    }

    pub fn name(&self) -> &'static str {
        self.function.name
    }

    /// An error about the call as a whole.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(self.span, message)
    }
}

/// Whether it is a `?parameter` left at `*`, which as a setting leaves the default in place.
fn is_unset(planner: &Planner, expr: &Expr) -> bool {
    expr.plain.as_deref() == Some("*") && planner.query.written(expr.span).starts_with('?')
}

/// The item of a list of one; anything else stands for itself.
fn sole_item(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::List(items) if items.len() == 1 => &items[0],
        _ => expr,
    }
}

fn plain(text: &str, span: Span) -> Expr {
    Expr {
        kind: ExprKind::Literal(text.to_owned()),
        span,
        plain: Some(text.to_owned()),
    }
}

/// A default that is a list or a call is written as it would be in a query.
fn default_value(text: &str, span: Span) -> Expr {
    if text.ends_with([']', ')'])
        && let Ok(mut query) = lang::parse(&format!("f({text})"), &BTreeMap::new())
        && let Some(StepKind::Call(mut call)) = query.pipeline.steps.pop().map(|step| step.kind)
        && let Some(arg) = call.args.pop()
    {
        return Expr { span, ..arg.value };
    }
    plain(text, span)
}

fn usage(function: &Function) -> String {
    format!("for example: `{}`", function.example)
}

fn unknown_parameter(function: &Function, word: &Word) -> Error {
    let names = || function.params.iter().map(|param| param.name);
    let help = match nearest(&word.text, names()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if function.params.is_empty() => "it takes none".to_owned(),
        None => format!(
            "it takes {}",
            names()
                .map(|name| format!("`{name}`"))
                .collect::<Vec<_>>()
                .join(", ")
        ),
    };
    Error::new(
        word.span,
        format!("`{}()` has no parameter `{}`", function.name, word.text),
    )
    .with_help(help)
}

impl<'a> Arg<'a> {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error::new(self.expr.span, message)
    }

    pub fn is_unset(self) -> bool {
        is_unset(self.planner, self.expr)
    }

    /// The items of a list; any other value is a list of one.
    pub fn items(self) -> Vec<Self> {
        match &self.expr.kind {
            ExprKind::List(items) => items.iter().map(|expr| Self { expr, ..self }).collect(),
            _ => vec![self],
        }
    }

    pub fn each<T>(self, read: impl FnMut(Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        self.items().into_iter().map(read).collect()
    }

    /// A value for each of `count` things, from a list of that many or from one value for all.
    pub fn one_each<T: Clone>(
        self,
        count: usize,
        things: &str,
        read: impl FnMut(Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        match self.each(read)? {
            values if values.len() == count => Ok(values),
            values if values.len() == 1 => Ok(vec![values[0].clone(); count]),
            _ => Err(self.error(format!(
                "expected one value, or one for each of the {count} {things}"
            ))),
        }
    }

    /// A literal. It may be log content, so is masked in the spans of ad hoc queries.
    pub fn text(self) -> Result<&'a str, Error> {
        match (&self.expr.plain, &self.expr.kind) {
            (Some(text), _) | (_, ExprKind::Field(text) | ExprKind::Literal(text)) => Ok(text),
            (_, ExprKind::List(items)) if items.len() == 1 => self.items()[0].text(),
            (_, ExprKind::List(_)) => Err(self.error("expected one value, not a list")),
            _ => Err(self
                .error("expected a name or a literal")
                .with_help("work the value out first, as in `x := a + b`")),
        }
    }

    /// Text that cannot be log content, so is not masked.
    pub fn setting(self) -> Result<&'a str, Error> {
        let text = self.text()?;
        if self.is_given {
            self.planner.keep(self.expr.span);
        }
        Ok(text)
    }

    /// A field that the step reads.
    pub fn field(self) -> Result<Name, Error> {
        Ok(self.planner.source(self.setting()?))
    }

    /// A field that the step sets or removes.
    pub fn target(self) -> Result<Name, Error> {
        Ok(self.planner.target(self.setting()?))
    }

    /// A field that the step both reads and writes.
    pub fn source_and_target(self) -> Result<Name, Error> {
        self.field().and(self.target())
    }

    /// At least one field.
    pub fn fields(self) -> Result<Vec<Name>, Error> {
        Some(self.each(Self::field)?)
            .filter(|fields| !fields.is_empty())
            .ok_or_else(|| self.error("expected at least one field"))
    }

    pub fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Result<T, Error> {
        let text = self.setting()?;
        choices
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(text))
            .map(|&(_, value)| value)
            .ok_or_else(|| {
                let names: Vec<String> = choices
                    .iter()
                    .map(|(name, _)| format!("`{name}`"))
                    .collect();
                self.error(format!("expected one of {}", names.join(", ")))
            })
    }

    pub fn flag(self) -> Result<bool, Error> {
        self.choice(&[("true", true), ("false", false)])
    }

    pub fn number(self, range: RangeInclusive<f64>) -> Result<f64, Error> {
        Some(Number::parse(self.setting()?.as_bytes()).to_f64())
            .filter(|number| range.contains(number))
            .ok_or_else(|| {
                self.error(format!(
                    "expected a number from {} to {}",
                    range.start(),
                    range.end()
                ))
            })
    }

    /// A whole number in `range`, or `max` for its end.
    pub fn count(self, range: RangeInclusive<usize>) -> Result<usize, Error> {
        let text = self.setting()?;
        let count = if text.eq_ignore_ascii_case("max") {
            Some(*range.end())
        } else {
            text.parse().ok()
        };
        count.filter(|count| range.contains(count)).ok_or_else(|| {
            self.error(format!(
                "expected a whole number from {} to {}, or `max`",
                range.start(),
                range.end()
            ))
        })
    }

    /// A relative time of more than zero, in milliseconds.
    pub fn duration(self) -> Result<i64, Error> {
        lang::parse_duration(self.setting()?)
            .filter(|&duration| duration > 0)
            .ok_or_else(|| {
                self.error("expected a length of time")
                    .with_help("for example `500ms`, `30s`, `5m`, `1h` or `7d`")
            })
    }

    pub fn time_zone(self) -> Result<jiff::tz::TimeZone, Error> {
        zone_named(self.setting()?).ok_or_else(|| {
            self.error("unknown time zone")
                .with_help("for example `UTC`, `\"+02:00\"` or `Europe/Oslo`")
        })
    }

    pub fn character(self) -> Result<char, Error> {
        self.setting()?
            .parse()
            .map_err(|_| self.error("expected one character"))
    }

    /// A `?parameter` left at `*` matches any whole value.
    pub fn regex(self, flags: Option<Self>) -> Result<Regex, Error> {
        let letters = flags.map_or(Ok(""), Self::setting)?;
        if let Some(flags) = flags.filter(|_| letters.contains('g')) {
            return Err(flags
                .error("`g` cannot be given here")
                .with_help("`regex(repeat=true)` gives an event for each match"));
        }
        let source = if self.is_unset() {
            r"\A[\s\S]*"
        } else {
            self.text()?
        };
        Regex::new(source, letters).map_err(|message| self.error(message))
    }

    /// A call or a `{ pipeline }` that has no aggregate.
    pub fn per_event_steps(self) -> Result<Vec<PerEvent>, Error> {
        let per_event = |operation| match operation {
            Operation::Each(step) => Ok(step),
            Operation::Aggregate(_) => Err(self.error("an aggregate cannot be used here")),
        };
        self.planner
            .function(self.expr)?
            .into_iter()
            .map(per_event)
            .collect()
    }

    pub fn expression(self) -> Result<Box<dyn Expression>, Error> {
        self.planner.expression(self.expr)
    }

    pub fn aggregates(self) -> Result<Combined, Error> {
        self.planner.aggregates(
            &self
                .items()
                .iter()
                .map(|item| item.expr)
                .collect::<Vec<_>>(),
        )
    }
}

//! Binds a call's arguments to a function's parameters.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::{Arg, DirectiveCall, Function, Param, ParamPresence, Planner};
use crate::lang::ast::{Call, Expr, ExprKind, Span, StepKind, Word};
use crate::lang::{self, Error, nearest};

/// The arguments of one call, which its function reads by the names of its parameters.
pub struct Args<'a> {
    pub planner: &'a Planner<'a>,
    function: &'static Function,
    span: Span,
    /// The value of each parameter, in the order of their declaration.
    values: Vec<Option<BoundValue<'a>>>,
    /// The named arguments that match no parameter, for a function that takes any.
    pub extra: Vec<(&'a Word, &'a Expr)>,
}

#[derive(Clone)]
struct BoundValue<'a> {
    expr: Cow<'a, Expr>,
    /// Whether it is in the query, rather than a default.
    is_given: bool,
}

impl<'a> Args<'a> {
    /// `output` is the `x` of `x := f()`, which stands for `as=x`.
    pub fn bind(
        planner: &'a Planner<'a>,
        function: &'static Function,
        call: &'a Call,
        output: Option<&Word>,
    ) -> Result<Self, Error> {
        let mut args = Self {
            planner,
            function,
            span: call.span,
            values: vec![None; function.params.len()],
            extra: Vec::new(),
        };
        let mut has_unnamed = false;
        for arg in &call.args {
            match &arg.name {
                Some(name) => args.bind_named(name, &arg.value)?,
                None if has_unnamed => {
                    let message =
                        format!("`{}()` takes at most one unnamed argument", function.name);
                    return Err(Error::new(arg.value.span, message)
                        .with_help("name this one, or put several values in a list: `[a, b]`"));
                }
                None => {
                    has_unnamed = true;
                    args.bind_unnamed(&arg.value)?;
                }
            }
        }
        if let Some(word) = output
            && let Some(index) = function.position_of(Param::OUTPUT)
        {
            args.set(index, Cow::Owned(literal(&word.text, word.span)))?;
        }
        args.fill_in_defaults()?;
        Ok(args)
    }

    fn bind_named(&mut self, name: &'a Word, value: &'a Expr) -> Result<(), Error> {
        let mut params = self.function.params.iter();
        match params.position(|param| param.is_called(&name.text)) {
            Some(index) => self.set(index, Cow::Borrowed(value)),
            None if self.function.takes_any_name() => {
                self.extra.push((name, value));
                Ok(())
            }
            None => Err(unknown_parameter(self.function, name)),
        }
    }

    fn bind_unnamed(&mut self, value: &'a Expr) -> Result<(), Error> {
        let Some(index) = self.function.params.iter().position(|param| param.unnamed) else {
            let message = format!("`{}()` takes no unnamed argument", self.name());
            return Err(Error::new(value.span, message).with_help(usage(self.function)));
        };
        self.set(index, Cow::Borrowed(value))
    }

    fn set(&mut self, index: usize, expr: Cow<'a, Expr>) -> Result<(), Error> {
        if self.values[index].is_some() {
            let name = self.function.params[index].name;
            return Err(Error::new(expr.span, format!("`{name}` is given twice")));
        }
        self.values[index] = Some(BoundValue {
            expr,
            is_given: true,
        });
        Ok(())
    }

    /// A `?parameter` that is left at `*` leaves the default in place too.
    fn fill_in_defaults(&mut self) -> Result<(), Error> {
        for (value, param) in self.values.iter_mut().zip(self.function.params) {
            match (param.presence, &value) {
                (ParamPresence::Required, None) => {
                    let message = format!("`{}()` needs `{}`", self.function.name, param.name);
                    return Err(Error::new(self.span, message).with_help(usage(self.function)));
                }
                (ParamPresence::Default(_), Some(given))
                    if !self.planner.is_unset(sole_item(&given.expr)) => {}
                (ParamPresence::Default(text), _) => {
                    let expr = Cow::Owned(default_value(text, self.span));
                    *value = Some(BoundValue {
                        expr,
                        is_given: false,
                    });
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Returns a parameter that is required or has a default.
    pub fn get(&self, name: &str) -> Arg<'_> {
        self.optional(name)
            .expect("the parameter is declared as required or with a default")
    }

    pub fn optional(&self, name: &str) -> Option<Arg<'_>> {
        let index = self
            .function
            .position_of(name)
            .expect("a function reads only the parameters that it declares");
        let value = self.values[index].as_ref()?;
        Some(Arg {
            planner: self.planner,
            expr: &value.expr,
            is_given: value.is_given,
        })
    }

    /// Returns an optional parameter, unless it is a `?parameter` left at `*`.
    pub fn chosen(&self, name: &str) -> Option<Arg<'_>> {
        self.optional(name).filter(|arg| !arg.is_unset())
    }

    /// Returns an optional parameter that has two names.
    pub fn either(&self, name: &str, alias: &str) -> Result<Option<Arg<'_>>, Error> {
        match (self.optional(name), self.optional(alias)) {
            (Some(_), Some(second)) => {
                Err(second.error(format!("`{alias}` is another name for `{name}`: give one")))
            }
            (first, second) => Ok(first.or(second)),
        }
    }

    pub fn span(&self) -> Span {
        self.span
    }

    /// Returns the function's name.
    pub fn name(&self) -> &'static str {
        self.function.name
    }

    pub fn directive_call(&self) -> DirectiveCall {
        DirectiveCall {
            name: self.name(),
            span: self.span,
        }
    }

    /// Returns an error about the call as a whole.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(self.span, message)
    }
}

impl Planner<'_> {
    /// Returns whether `expr` is a `?parameter` left at `*`.
    pub(super) fn is_unset(&self, expr: &Expr) -> bool {
        expr.plain.as_deref() == Some("*") && self.is_parameter(expr.span)
    }
}

/// Returns the item of a list of one. Anything else stands for itself.
fn sole_item(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::List(items) if items.len() == 1 => &items[0],
        _ => expr,
    }
}

fn literal(text: &str, span: Span) -> Expr {
    Expr {
        kind: ExprKind::Literal(text.to_owned()),
        span,
        plain: Some(text.to_owned()),
    }
}

/// A default that is a list or a call is written as it would be in a query, so it is parsed as the
/// argument of a call.
fn default_value(text: &str, span: Span) -> Expr {
    if text.ends_with([']', ')'])
        && let Ok(mut query) = lang::parse(&format!("f({text})"), &BTreeMap::new())
        && let Some(step) = query.pipeline.steps.pop()
        && let StepKind::Call(mut call) = step.kind
        && let Some(arg) = call.args.pop()
    {
        return Expr { span, ..arg.value };
    }
    literal(text, span)
}

fn usage(function: &Function) -> String {
    format!("for example: `{}`", function.example)
}

fn unknown_parameter(function: &Function, word: &Word) -> Error {
    let names = function.params.iter().map(|param| param.name);
    let help = match nearest(&word.text, names.clone()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if function.params.is_empty() => "it takes none".to_owned(),
        None => {
            let quoted: Vec<String> = names.map(|name| format!("`{name}`")).collect();
            format!("it takes {}", quoted.join(", "))
        }
    };
    let message = format!("`{}()` has no parameter `{}`", function.name, word.text);
    Error::new(word.span, message).with_help(help)
}

//! Pipelines and their steps.

use super::QueryParser;
use super::expr::word_expr;
use crate::lang::ast::{
    Arg, Arm, Call, Expr, ExprKind, Filter, FilterKind, Pipeline, Step, StepKind, Word,
};
use crate::lang::mask::TokenRole;
use crate::lang::{Error, lex};

impl QueryParser<'_> {
    /// Reads any number of steps. A `|` may also lead or trail, and may be left out before a call.
    pub(super) fn pipeline(&mut self) -> Result<Pipeline, Error> {
        let mut steps = Vec::new();
        self.eat_pipe();
        while !self.rest().is_empty() && !self.rest().starts_with(['}', ';']) {
            steps.push(self.spanned_step(Self::step)?);
            if !self.eat_pipe() && !self.sees_call() {
                break;
            }
        }
        let span = match steps.as_slice() {
            [] => self.span_ahead(0),
            [only] => only.span,
            [first, .., last] => first.span.to(last.span),
        };
        Ok(Pipeline { steps, span })
    }

    fn eat_pipe(&mut self) -> bool {
        !self.sees("||") && self.eat("|")
    }

    pub(super) fn spanned_step(
        &mut self,
        kind: impl FnOnce(&mut Self) -> Result<StepKind, Error>,
    ) -> Result<Step, Error> {
        let start = self.offset;
        Ok(Step {
            kind: kind(self)?,
            span: self.span_since(start),
        })
    }

    fn step(&mut self) -> Result<StepKind, Error> {
        if self.sees("[") {
            self.stats_shorthand()
        } else if self.sees("$") {
            self.saved_query()
        } else if self.sees_call() {
            self.negatable_call().map(StepKind::Call)
        } else if self.sees_word_then(":=") {
            self.assignment()
        } else if self.sees_word_then("=~") {
            self.field_shorthand()
        } else if opens_block(self.rest(), "case") {
            self.case()
        } else if let Some(after) = self.after_word()
            && opens_block(after, "match")
        {
            self.match_step()
        } else {
            self.filter().map(StepKind::Filter)
        }
    }

    /// Returns whether a call, negated or not, or a saved query comes next.
    pub(super) fn sees_call(&mut self) -> bool {
        let start = self.offset;
        self.negations();
        let found = lex::is_call(self.rest()) || self.sees("$");
        self.rewind(start);
        found
    }

    fn negatable_call(&mut self) -> Result<Call, Error> {
        let negated = self.negations();
        Ok(Call {
            negated,
            ..self.call()?
        })
    }

    fn assignment(&mut self) -> Result<StepKind, Error> {
        let field = self.field_name()?;
        self.eat(":=");
        Ok(StepKind::Assign {
            field,
            value: self.expression()?,
        })
    }

    /// Reads `[f(), g()]` as `stats(function=[f(), g()])`.
    fn stats_shorthand(&mut self) -> Result<StepKind, Error> {
        let name = Word {
            text: "stats".to_owned(),
            span: self.span_ahead(1),
        };
        let functions = self.list()?;
        let span = functions.span;
        Ok(StepKind::Call(Call {
            name,
            args: vec![implied_argument("function", functions)],
            negated: false,
            span,
        }))
    }

    /// Reads `x =~ f()` as `f(field=x)`.
    fn field_shorthand(&mut self) -> Result<StepKind, Error> {
        let field = self.field_name()?;
        self.eat("=~");
        if !self.sees_call() {
            let help = "`=~` gives a field to a function, as in `f =~ in(values=[a, b])`; for a \
                        regex write `f = /regex/`";
            return Err(self.expected("a function call after `=~`").with_help(help));
        }
        self.call_on(&field)
    }

    /// Reads a call, and gives it `field` as an argument.
    fn call_on(&mut self, field: &Word) -> Result<StepKind, Error> {
        let mut call = self.negatable_call()?;
        let value = word_expr(ExprKind::Field, field.clone());
        call.args.push(implied_argument("field", value));
        Ok(StepKind::Call(call))
    }

    pub(super) fn saved_query(&mut self) -> Result<StepKind, Error> {
        let start = self.take("$", TokenRole::Syntax).span.start;
        let name = self.word(lex::pattern, TokenRole::Syntax, "a saved query's name")?;
        if !self.sees("(") {
            return Err(Error::new(
                self.span_since(start),
                "expected `(` after a saved query's name",
            )
            .with_help(
                "call a saved query as `$name()`; a parameter is `?name`; text with a `$` \
                     needs quotes",
            ));
        }
        self.arguments_of(name, start).map(StepKind::Saved)
    }

    fn case(&mut self) -> Result<StepKind, Error> {
        self.eat_keyword("case");
        self.branches(Self::branch).map(StepKind::Case)
    }

    fn match_step(&mut self) -> Result<StepKind, Error> {
        let field = self.field_name()?;
        self.eat_keyword("match");
        let arms = self.branches(|parser| parser.arm(&field))?;
        Ok(StepKind::Match { field, arms })
    }

    fn branches<T>(
        &mut self,
        branch: impl Fn(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let start = self.offset;
        let branches = self.separated(";", "}", branch)?;
        if branches.is_empty() {
            return Err(Error::new(
                self.span_since(start),
                "expected at least one branch",
            ));
        }
        Ok(branches)
    }

    fn branch(&mut self) -> Result<Pipeline, Error> {
        let pipeline = self.pipeline()?;
        if pipeline.steps.is_empty() {
            return Err(self
                .expected("a step")
                .with_help("`*` passes an event on unchanged"));
        }
        Ok(pipeline)
    }

    fn arm(&mut self, field: &Word) -> Result<Arm, Error> {
        let guard = self.spanned_step(|parser| parser.guard(field))?;
        if !self.eat("=>") {
            return Err(self
                .expected("`=>`")
                .with_help("each arm of a `match` is `pattern => steps;`"));
        }
        Ok(Arm {
            guard,
            body: self.branch()?,
        })
    }

    fn guard(&mut self, field: &Word) -> Result<StepKind, Error> {
        if self.sees_call() {
            return self.call_on(field);
        }
        let start = self.offset;
        let kind = match lex::pattern(self.rest()) {
            always @ ("*" | "true") => {
                self.eat(always);
                FilterKind::Constant(true)
            }
            _ => FilterKind::Field {
                field: field.clone(),
                pattern: self.pattern("a pattern to match")?,
            },
        };
        Ok(StepKind::Filter(Filter {
            kind,
            span: self.span_since(start),
        }))
    }
}

fn opens_block(text: &str, keyword: &str) -> bool {
    lex::is_keyword(text, keyword) && lex::after(text, keyword).starts_with('{')
}

/// Makes an argument that a shorthand stands for.
fn implied_argument(name: &str, value: Expr) -> Arg {
    let span = value.span;
    Arg {
        name: Some(Word {
            text: name.to_owned(),
            span,
        }),
        value,
    }
}

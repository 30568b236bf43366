//! Pipelines and their steps.

use super::{Parsed, Parser};
use crate::lang::ast::{
    Arg, Arm, Call, Expr, ExprKind, Filter, FilterKind, Pipeline, Step, StepKind, Word,
};
use crate::lang::mask::Role;
use crate::lang::{Error, lex};

impl Parser<'_> {
    /// Any number of steps. A `|` may also lead or trail, and may be left out before a call.
    pub(super) fn pipeline(&mut self) -> Parsed<Pipeline> {
        let mut steps = Vec::new();
        self.eat_pipe();
        while !self.rest().is_empty() && !self.rest().starts_with(['}', ';']) {
            steps.push(self.spanned_step(Self::step)?);
            if !self.eat_pipe() && !self.sees_call() {
                break;
            }
        }
        let span = steps
            .first()
            .zip(steps.last())
            .map_or(self.ahead(0), |(first, last)| first.span.to(last.span));
        Ok(Pipeline { steps, span })
    }

    fn eat_pipe(&mut self) -> bool {
        !self.sees("||") && self.eat("|")
    }

    pub(super) fn spanned_step(
        &mut self,
        kind: impl FnOnce(&mut Self) -> Parsed<StepKind>,
    ) -> Parsed<Step> {
        let start = self.at;
        Ok(Step {
            kind: kind(self)?,
            span: self.since(start),
        })
    }

    fn step(&mut self) -> Parsed<StepKind> {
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
        } else if self
            .after_word()
            .is_some_and(|after| opens_block(after, "match"))
        {
            self.match_step()
        } else {
            self.filter().map(StepKind::Filter)
        }
    }

    /// Whether a call, negated or not, or a saved query comes next.
    pub(super) fn sees_call(&mut self) -> bool {
        let start = self.at;
        self.negations();
        let found = lex::is_call(self.rest()) || self.sees("$");
        self.rewind(start);
        found
    }

    fn negatable_call(&mut self) -> Parsed<Call> {
        let negated = self.negations();
        Ok(Call {
            negated,
            ..self.call()?
        })
    }

    fn assignment(&mut self) -> Parsed<StepKind> {
        let field = self.field_name()?;
        self.eat(":=");
        Ok(StepKind::Assign {
            field,
            value: self.expression()?,
        })
    }

    fn stats_shorthand(&mut self) -> Parsed<StepKind> {
        let name = Word {
            text: "stats".to_owned(),
            span: self.ahead(1),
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

    fn field_shorthand(&mut self) -> Parsed<StepKind> {
        let field = self.field_name()?;
        self.eat("=~");
        if !self.sees_call() {
            let help = "`=~` gives a field to a function, as in `f =~ in(values=[a, b])`; for a \
                        regex write `f = /regex/`";
            return Err(self.expected("a function call after `=~`").with_help(help));
        }
        self.call_on(&field)
    }

    fn call_on(&mut self, field: &Word) -> Parsed<StepKind> {
        let mut call = self.negatable_call()?;
        let name = field.text.clone();
        let value = Expr {
            kind: ExprKind::Field(name.clone()),
            span: field.span,
            plain: Some(name),
        };
        call.args.push(implied_argument("field", value));
        Ok(StepKind::Call(call))
    }

    pub(super) fn saved_query(&mut self) -> Parsed<StepKind> {
        let start = self.take("$", Role::Syntax).span.start;
        let name = self.word(lex::pattern, Role::Syntax, "a saved query's name")?;
        if !self.sees("(") {
            return Err(
                Error::new(self.since(start), "expected `(` after a saved query's name").with_help(
                    "call a saved query as `$name()`; a parameter is `?name`; text with a `$` \
                     needs quotes",
                ),
            );
        }
        self.arguments_of(name, start).map(StepKind::Saved)
    }

    fn case(&mut self) -> Parsed<StepKind> {
        self.eat_keyword("case");
        self.branches(Self::branch).map(StepKind::Case)
    }

    fn match_step(&mut self) -> Parsed<StepKind> {
        let field = self.field_name()?;
        self.eat_keyword("match");
        let arms = self.branches(|parser| parser.arm(&field))?;
        Ok(StepKind::Match { field, arms })
    }

    fn branches<T>(&mut self, branch: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let start = self.at;
        let branches = self.separated(";", "}", branch)?;
        if branches.is_empty() {
            return Err(Error::new(
                self.since(start),
                "expected at least one branch",
            ));
        }
        Ok(branches)
    }

    fn branch(&mut self) -> Parsed<Pipeline> {
        let pipeline = self.pipeline()?;
        if pipeline.steps.is_empty() {
            return Err(self
                .expected("a step")
                .with_help("`*` passes an event on unchanged"));
        }
        Ok(pipeline)
    }

    fn arm(&mut self, field: &Word) -> Parsed<Arm> {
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

    fn guard(&mut self, field: &Word) -> Parsed<StepKind> {
        if self.sees_call() {
            return self.call_on(field);
        }
        let start = self.at;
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
            span: self.since(start),
        }))
    }
}

fn opens_block(text: &str, keyword: &str) -> bool {
    lex::is_keyword(text, keyword) && lex::after(text, keyword).starts_with('{')
}

/// An argument that a shorthand stands for.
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

//! Expressions, calls and their arguments.

use std::mem;

use super::filter::COMPARISONS;
use super::{Parsed, Parser};
use crate::lang::ast::{Arg, Call, Expr, ExprKind, Operator, Pipeline, Word};
use crate::lang::lex;
use crate::lang::mask::Role;

/// From the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Comparison,
    Sum,
    Product,
    Operand,
}

impl Parser<'_> {
    pub(super) fn call(&mut self) -> Parsed<Call> {
        let Some(name) = lex::function_name(self.rest()) else {
            return Err(self.expected("a function call"));
        };
        let name = self.take(name, Role::Syntax);
        let start = name.span.start;
        self.arguments_of(name, start)
    }

    pub(super) fn arguments_of(&mut self, name: Word, start: usize) -> Parsed<Call> {
        let args = self.arguments(")", Self::argument)?;
        Ok(Call {
            name,
            args,
            negated: false,
            span: self.since(start),
        })
    }

    pub(super) fn list(&mut self) -> Parsed<Expr> {
        let start = self.at;
        let items = self.arguments("]", Self::item)?;
        Ok(self.compound(start, ExprKind::List(items)))
    }

    fn arguments<T>(&mut self, close: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let outer = mem::replace(&mut self.in_arguments, true);
        let items = self.separated(",", close, item);
        self.in_arguments = outer;
        items
    }

    fn argument(&mut self) -> Parsed<Arg> {
        let mut name = None;
        if self.sees_word_then("=") && !self.sees_word_then("==") {
            name = Some(self.field_name()?);
            self.eat("=");
        }
        Ok(Arg {
            name,
            value: self.item()?,
        })
    }

    /// An argument's value, or a list's item.
    fn item(&mut self) -> Parsed<Expr> {
        let start = self.at;
        if self.sees_word_then(":=") {
            let name = self.field_name()?;
            self.eat(":=");
            let value = Box::new(self.expression()?);
            return Ok(self.compound(start, ExprKind::Assign(name, value)));
        }
        let pattern = lex::pattern(self.rest());
        self.refuse_unquoted_url(pattern)?;
        if pattern.is_empty() || !lex::after(self.rest(), pattern).starts_with([',', ')', ']']) {
            return self.expression();
        }
        let kind = self
            .reading_as_expression(pattern)
            .unwrap_or(ExprKind::Pattern);
        let Word { text, span } = self.take(pattern, Role::Literal);
        Ok(Expr {
            kind,
            span,
            plain: Some(text),
        })
    }

    /// What the next pattern means as an expression. It holds no brackets, so this second reading
    /// never nests.
    fn reading_as_expression(&mut self, pattern: &str) -> Option<ExprKind> {
        let span = self.ahead(pattern.len());
        let mut alone = Parser {
            text: &self.text[..span.end],
            tokens: Vec::new(),
            ..*self
        };
        let reading = alone.expression().ok().filter(|expr| expr.span == span)?;
        self.deepest = alone.deepest;
        Some(reading.kind)
    }

    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        self.binary(Level::Comparison)
    }

    /// Operands joined by operators that are at least as tight as `loosest`.
    fn binary(&mut self, loosest: Level) -> Parsed<Expr> {
        let start = self.at;
        let outer_deepest = mem::replace(&mut self.deepest, self.depth);
        let mut left = self.operand()?;
        while let Some((operator, tighter)) = self.operator(loosest) {
            let right = self.binary(tighter)?;
            // Each operator pushes all that came before it one level down.
            self.reach(self.deepest + 1)?;
            left = self.compound(
                start,
                ExprKind::Binary(operator, Box::new(left), Box::new(right)),
            );
            // Comparisons do not chain.
            if tighter == Level::Sum {
                break;
            }
        }
        self.deepest = self.deepest.max(outer_deepest);
        Ok(left)
    }

    /// Takes an operator that is at least as tight as `loosest`, and gives the level of its right
    /// side.
    fn operator(&mut self, loosest: Level) -> Option<(Operator, Level)> {
        use Operator::{Add, Divide, Equal, Multiply, NotEqual, Remainder, Subtract};
        if loosest <= Level::Product
            && let Some(operator) =
                self.eat_any(&[("*", Multiply), ("/", Divide), ("%", Remainder)])
        {
            return Some((operator, Level::Operand));
        }
        if loosest <= Level::Sum
            && let Some(operator) = self.eat_any(&[("+", Add), ("-", Subtract)])
        {
            return Some((operator, Level::Product));
        }
        if loosest > Level::Comparison {
            return None;
        }
        let equality = self.eat_any(&[("==", Equal), ("!=", NotEqual)]);
        Some((
            equality.or_else(|| self.eat_any(&COMPARISONS).map(Operator::Compare))?,
            Level::Sum,
        ))
    }

    fn operand(&mut self) -> Parsed<Expr> {
        let start = self.at;
        let kind = match self.rest().chars().next() {
            Some('(') => return self.parenthesised(),
            Some('[') => return self.list(),
            Some('-') => self.prefixed("-").map(ExprKind::Negate),
            Some('!') => self.prefixed("!").map(ExprKind::Not),
            Some('{') => self
                .bracketed("}", "`|` or `}`", Self::pipeline)
                .map(ExprKind::Query),
            Some('$') => self.saved_subquery(),
            _ if lex::function_name(self.rest()).is_some() => self.call().map(ExprKind::Call),
            _ => return self.atom(),
        };
        Ok(self.compound(start, kind?))
    }

    fn prefixed(&mut self, sign: &str) -> Parsed<Box<Expr>> {
        self.eat(sign);
        self.nested(Self::operand).map(Box::new)
    }

    fn parenthesised(&mut self) -> Parsed<Expr> {
        let start = self.at;
        let inner = self.bracketed(
            ")",
            "`)`",
            if self.in_arguments {
                Self::item
            } else {
                Self::expression
            },
        )?;
        Ok(Expr {
            span: self.since(start),
            ..inner
        })
    }

    fn saved_subquery(&mut self) -> Parsed<ExprKind> {
        let step = self.spanned_step(Self::saved_query)?;
        Ok(ExprKind::Query(Pipeline {
            span: step.span,
            steps: vec![step],
        }))
    }

    fn atom(&mut self) -> Parsed<Expr> {
        let name = lex::name(self.rest());
        let (kind, word): (fn(String) -> ExprKind, Word) =
            if let Some(number) = lex::number(self.rest()) {
                (ExprKind::Literal, self.take(number, Role::Literal))
            } else if self.rest().starts_with(['"', '?']) || matches!(name, "true" | "false") {
                let word = if self.sees("?") {
                    self.parameter()
                } else {
                    self.word(lex::name, Role::Literal, "a value")
                };
                (ExprKind::Literal, word?)
            } else if name.is_empty() {
                return Err(self.expected_operand());
            } else {
                let role = if self.in_arguments || may_be_a_value(name) {
                    Role::Literal
                } else {
                    Role::Syntax
                };
                (ExprKind::Field, self.take(name, role))
            };
        Ok(Expr {
            kind: kind(word.text.clone()),
            span: word.span,
            plain: Some(word.text),
        })
    }

    fn compound(&self, start: usize, kind: ExprKind) -> Expr {
        Expr {
            kind,
            span: self.since(start),
            plain: None,
        }
    }
}

/// `10.0.0.1` and `ann@example.com` are read as fields, but are more likely values that lack their
/// quotes.
fn may_be_a_value(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_digit()) || name.rfind('@').is_some_and(|at| at > 0)
}

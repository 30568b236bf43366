//! Expressions, calls and their arguments.

use std::mem;

use super::QueryParser;
use super::filter::COMPARISONS;
use crate::lang::ast::{Arg, Call, Expr, ExprKind, Operator, Pipeline, Word};
use crate::lang::mask::TokenRole;
use crate::lang::{Error, lex};

/// How tightly an operator binds, from the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Comparison,
    Sum,
    Product,
    Operand,
}

impl Precedence {
    fn of(operator: Operator) -> Self {
        match operator {
            Operator::Equal | Operator::NotEqual | Operator::Compare(_) => Self::Comparison,
            Operator::Add | Operator::Subtract => Self::Sum,
            Operator::Multiply | Operator::Divide | Operator::Remainder => Self::Product,
        }
    }

    fn next_tighter(self) -> Self {
        match self {
            Self::Comparison => Self::Sum,
            Self::Sum => Self::Product,
            Self::Product | Self::Operand => Self::Operand,
        }
    }
}

const PRODUCTS: [(&str, Operator); 3] = [
    ("*", Operator::Multiply),
    ("/", Operator::Divide),
    ("%", Operator::Remainder),
];
const SUMS: [(&str, Operator); 2] = [("+", Operator::Add), ("-", Operator::Subtract)];
const EQUALITIES: [(&str, Operator); 2] = [("==", Operator::Equal), ("!=", Operator::NotEqual)];

impl QueryParser<'_> {
    pub(super) fn call(&mut self) -> Result<Call, Error> {
        let Some(name) = lex::function_name(self.rest()) else {
            return Err(self.expected("a function call"));
        };
        let name = self.take(name, TokenRole::Syntax);
        let start = name.span.start;
        self.arguments_of(name, start)
    }

    /// Reads the arguments of a call that began at the offset `start`.
    pub(super) fn arguments_of(&mut self, name: Word, start: usize) -> Result<Call, Error> {
        let args = self.arguments(")", Self::argument)?;
        Ok(Call {
            name,
            args,
            negated: false,
            span: self.span_since(start),
        })
    }

    pub(super) fn list(&mut self) -> Result<Expr, Error> {
        let start = self.offset;
        let items = self.arguments("]", Self::item)?;
        Ok(self.compound(start, ExprKind::List(items)))
    }

    fn arguments<T>(
        &mut self,
        close: &str,
        item: fn(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let outer = mem::replace(&mut self.in_arguments, true);
        let items = self.separated(",", close, item);
        self.in_arguments = outer;
        items
    }

    fn argument(&mut self) -> Result<Arg, Error> {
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

    /// Reads an argument's value, or a list's item.
    fn item(&mut self) -> Result<Expr, Error> {
        let start = self.offset;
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
        let Word { text, span } = self.take(pattern, TokenRole::Literal);
        Ok(Expr {
            kind,
            span,
            plain: Some(text),
        })
    }

    /// Returns what the next pattern means as an expression, if all of it is one. It holds no
    /// brackets, so this second reading never nests.
    fn reading_as_expression(&mut self, pattern: &str) -> Option<ExprKind> {
        let span = self.span_ahead(pattern.len());
        let mut alone = QueryParser {
            text: &self.text[..span.end],
            tokens: Vec::new(),
            ..*self
        };
        let reading = alone.expression().ok()?;
        if reading.span != span {
            return None;
        }
        self.deepest = alone.deepest;
        Some(reading.kind)
    }

    pub(super) fn expression(&mut self) -> Result<Expr, Error> {
        self.binary(Precedence::Comparison)
    }

    /// Reads operands joined by operators that are at least as tight as `loosest`.
    fn binary(&mut self, loosest: Precedence) -> Result<Expr, Error> {
        let start = self.offset;
        let outer_deepest = mem::replace(&mut self.deepest, self.depth);
        let mut left = self.operand()?;
        while let Some(operator) = self.eat_operator(loosest) {
            let precedence = Precedence::of(operator);
            let right = self.binary(precedence.next_tighter())?;
            // Each operator pushes all that came before it one level down.
            self.check_depth(self.deepest + 1)?;
            left = self.compound(
                start,
                ExprKind::Binary(operator, Box::new(left), Box::new(right)),
            );
            // Comparisons do not chain.
            if precedence == Precedence::Comparison {
                break;
            }
        }
        self.deepest = self.deepest.max(outer_deepest);
        Ok(left)
    }

    /// Takes an operator that is at least as tight as `loosest`.
    fn eat_operator(&mut self, loosest: Precedence) -> Option<Operator> {
        if loosest <= Precedence::Product
            && let Some(operator) = self.eat_any(&PRODUCTS)
        {
            return Some(operator);
        }
        if loosest <= Precedence::Sum
            && let Some(operator) = self.eat_any(&SUMS)
        {
            return Some(operator);
        }
        if loosest > Precedence::Comparison {
            return None;
        }
        if let Some(operator) = self.eat_any(&EQUALITIES) {
            return Some(operator);
        }
        self.eat_any(&COMPARISONS).map(Operator::Compare)
    }

    fn operand(&mut self) -> Result<Expr, Error> {
        let start = self.offset;
        let kind = match self.rest().chars().next() {
            Some('(') => return self.parenthesised(),
            Some('[') => return self.list(),
            Some('-') => ExprKind::Negate(self.prefixed("-")?),
            Some('!') => ExprKind::Not(self.prefixed("!")?),
            Some('{') => ExprKind::Query(self.bracketed("}", "`|` or `}`", Self::pipeline)?),
            Some('$') => self.saved_subquery()?,
            _ if lex::function_name(self.rest()).is_some() => ExprKind::Call(self.call()?),
            _ => return self.atom(),
        };
        Ok(self.compound(start, kind))
    }

    fn prefixed(&mut self, sign: &str) -> Result<Box<Expr>, Error> {
        self.eat(sign);
        self.nested(Self::operand).map(Box::new)
    }

    fn parenthesised(&mut self) -> Result<Expr, Error> {
        let start = self.offset;
        let inside = if self.in_arguments {
            Self::item
        } else {
            Self::expression
        };
        let inner = self.bracketed(")", "`)`", inside)?;
        Ok(Expr {
            span: self.span_since(start),
            ..inner
        })
    }

    fn saved_subquery(&mut self) -> Result<ExprKind, Error> {
        let step = self.spanned_step(Self::saved_query)?;
        Ok(ExprKind::Query(Pipeline {
            span: step.span,
            steps: vec![step],
        }))
    }

    /// Reads a number, a parameter, a string, `true`, `false` or a field's name.
    fn atom(&mut self) -> Result<Expr, Error> {
        if let Some(number) = lex::number(self.rest()) {
            return Ok(word_expr(
                ExprKind::Literal,
                self.take(number, TokenRole::Literal),
            ));
        }
        if self.sees("?") {
            return Ok(word_expr(ExprKind::Literal, self.parameter()?));
        }
        let name = lex::name(self.rest());
        if self.sees("\"") || matches!(name, "true" | "false") {
            let word = self.word(lex::name, TokenRole::Literal, "a value")?;
            return Ok(word_expr(ExprKind::Literal, word));
        }
        if name.is_empty() {
            return Err(self.expected_operand());
        }
        let role = if self.in_arguments || may_be_a_value(name) {
            TokenRole::Literal
        } else {
            TokenRole::Syntax
        };
        Ok(word_expr(ExprKind::Field, self.take(name, role)))
    }

    /// Makes an expression of the tokens that were taken since the offset `start`.
    fn compound(&self, start: usize, kind: ExprKind) -> Expr {
        Expr {
            kind,
            span: self.span_since(start),
            plain: None,
        }
    }
}

/// Makes an expression of one word, which `kind` makes a field or a literal.
pub(super) fn word_expr(kind: fn(String) -> ExprKind, word: Word) -> Expr {
    Expr {
        kind: kind(word.text.clone()),
        span: word.span,
        plain: Some(word.text),
    }
}

/// Returns whether a name, such as `10.0.0.1` or `ann@example.com`, is more likely a value that
/// lacks its quotes.
fn may_be_a_value(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_digit()) || name.rfind('@').is_some_and(|at| at > 0)
}

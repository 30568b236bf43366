//! Filters, in which `or` binds tighter than `and`.

use super::{Parsed, Parser, slips};
use crate::lang::ast::{Comparison, Filter, FilterKind, Pattern, Span, Word};
use crate::lang::mask::Role;
use crate::lang::{Error, lex};

pub(super) const COMPARISONS: [(&str, Comparison); 4] = [
    ("<=", Comparison::LessOrEqual),
    ("<", Comparison::Less),
    (">=", Comparison::GreaterOrEqual),
    (">", Comparison::Greater),
];

const REGEX_FLAGS: &str = "imdgF";

impl Parser<'_> {
    pub(super) fn filter(&mut self) -> Parsed<Filter> {
        self.joined(FilterKind::All, Self::any_of, |parser| {
            parser.eat_keyword("and") || parser.sees_term()
        })
    }

    fn any_of(&mut self) -> Parsed<Filter> {
        self.joined(FilterKind::Any, Self::negatable, |parser| {
            parser.eat_keyword("or")
        })
    }

    fn joined(
        &mut self,
        join: fn(Vec<Filter>) -> FilterKind,
        part: fn(&mut Self) -> Parsed<Filter>,
        continues: fn(&mut Self) -> bool,
    ) -> Parsed<Filter> {
        let start = self.at;
        let mut parts = vec![part(self)?];
        while continues(self) {
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 {
            parts.remove(0)
        } else {
            Filter {
                kind: join(parts),
                span: self.since(start),
            }
        })
    }

    fn sees_term(&mut self) -> bool {
        let opens_term = self.rest().starts_with(['(', '"', '/', '?', '!'])
            || !lex::pattern(self.rest()).is_empty();
        opens_term && !self.sees_call()
    }

    /// Takes any `not` and `!`, and says whether their number is odd.
    pub(super) fn negations(&mut self) -> bool {
        let mut negated = false;
        while self.eat_keyword("not") || (!self.sees("!=") && !self.sees("!~ ") && self.eat("!")) {
            negated = !negated;
        }
        negated
    }

    fn negatable(&mut self) -> Parsed<Filter> {
        let start = self.at;
        let negated = self.negations();
        let term_start = self.at;
        let kind = if self.sees("(") {
            self.bracketed(")", "`)`", Self::filter)?.kind
        } else {
            self.term()?
        };
        let term = Filter {
            kind,
            span: self.since(term_start),
        };
        Ok(if negated {
            Filter {
                kind: FilterKind::Not(Box::new(term)),
                span: self.since(start),
            }
        } else {
            term
        })
    }

    fn term(&mut self) -> Parsed<FilterKind> {
        self.refuse_misplaced_term()?;
        if self.after_word().is_some_and(starts_with_operator) {
            let field = self.field_name()?;
            return self.field_filter(field);
        }
        if let constant @ ("true" | "false") = lex::pattern(self.rest()) {
            self.eat(constant);
            return Ok(FilterKind::Constant(constant == "true"));
        }
        match self.pattern("a filter")? {
            // Only a parameter gets here, since a word before an operator was taken above.
            Pattern::Glob(field) if starts_with_operator(self.rest()) => self.field_filter(field),
            Pattern::Glob(word) if word.text == "*" => Ok(FilterKind::Constant(true)),
            pattern => Ok(FilterKind::FreeText(pattern)),
        }
    }

    fn field_filter(&mut self, field: Word) -> Parsed<FilterKind> {
        self.refuse_foreign_operator()?;
        if let Some(op) = self.eat_any(&COMPARISONS) {
            let is_parameter = self.sees("?");
            let number = self.literal("a number")?;
            if !is_parameter && !lex::is_number(&number.text) {
                return Err(slips::not_a_number(&field, op, &number));
            }
            return Ok(FilterKind::Compare { field, op, number });
        }
        let like = self.eat_keyword("like");
        let negated = !like && self.eat_any(&[("!=", true), ("=", false)]) == Some(true);
        self.refuse_computed_value(&field)?;
        let start = field.span.start;
        let pattern = match self.pattern("a value")? {
            Pattern::Glob(Word { text, span }) if like && !text.contains('*') => {
                Pattern::Glob(Word {
                    text: format!("*{text}*"),
                    span,
                })
            }
            pattern => pattern,
        };
        let kind = FilterKind::Field { field, pattern };
        Ok(if negated {
            FilterKind::Not(Box::new(Filter {
                kind,
                span: self.since(start),
            }))
        } else {
            kind
        })
    }

    pub(super) fn pattern(&mut self, what: &str) -> Parsed<Pattern> {
        if !self.sees("/") || self.sees("/*") {
            return self.literal(what).map(Pattern::Glob);
        }
        let Some((literal, source)) = lex::regex(self.rest()) else {
            return Err(
                Error::new(self.ahead(1), "this regex is never closed").with_help(
                    "end it with `/`, and close each `[` in it; a path needs double quotes: \
                     \"/api\"",
                ),
            );
        };
        let after = &self.rest()[literal.len()..];
        let flags = lex::pattern(after);
        let whole = &self.rest()[..literal.len() + flags.len()];
        if flags.contains(|flag| !REGEX_FLAGS.contains(flag)) {
            let span = Span {
                start: self.at + literal.len(),
                end: self.at + whole.len(),
            };
            return Err(slips::unknown_flags(span, flags, whole));
        }
        let span = self.take(whole, Role::Literal).span;
        Ok(Pattern::Regex {
            source: Word { text: source, span },
            flags: flags.to_owned(),
        })
    }
}

fn starts_with_operator(text: &str) -> bool {
    text.starts_with(['=', '<', '>']) || text.starts_with("!=") || lex::is_keyword(text, "like")
}

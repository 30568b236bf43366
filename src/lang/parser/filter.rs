//! Filters, in which `or` binds tighter than `and`.

use super::{QueryParser, diagnostics};
use crate::lang::ast::{Comparison, Filter, FilterKind, Pattern, Span, Word};
use crate::lang::lex::RegexLiteral;
use crate::lang::mask::TokenRole;
use crate::lang::{Error, lex};

pub(super) const COMPARISONS: [(&str, Comparison); 4] = [
    ("<=", Comparison::LessOrEqual),
    ("<", Comparison::Less),
    (">=", Comparison::GreaterOrEqual),
    (">", Comparison::Greater),
];

const REGEX_FLAGS: &str = "imdgF";

impl QueryParser<'_> {
    pub(super) fn filter(&mut self) -> Result<Filter, Error> {
        self.joined_filters(FilterKind::All, Self::any_of, |parser| {
            parser.eat_keyword("and") || parser.sees_term()
        })
    }

    fn any_of(&mut self) -> Result<Filter, Error> {
        self.joined_filters(FilterKind::Any, Self::negatable, |parser| {
            parser.eat_keyword("or")
        })
    }

    /// Reads one `part`, and another for as long as `continues` says so. Several are combined by
    /// `join`.
    fn joined_filters(
        &mut self,
        join: fn(Vec<Filter>) -> FilterKind,
        part: fn(&mut Self) -> Result<Filter, Error>,
        continues: fn(&mut Self) -> bool,
    ) -> Result<Filter, Error> {
        let start = self.offset;
        let mut parts = vec![part(self)?];
        while continues(self) {
            parts.push(part(self)?);
        }
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        Ok(Filter {
            kind: join(parts),
            span: self.span_since(start),
        })
    }

    fn sees_term(&mut self) -> bool {
        let opens_term = self.rest().starts_with(['(', '"', '/', '?', '!'])
            || !lex::pattern(self.rest()).is_empty();
        opens_term && !self.sees_call()
    }

    /// Takes any `not` and `!`, and returns whether their number is odd.
    pub(super) fn negations(&mut self) -> bool {
        let mut negated = false;
        while self.eat_negation() {
            negated = !negated;
        }
        negated
    }

    fn eat_negation(&mut self) -> bool {
        if self.sees("!=") || self.sees("!~ ") {
            return false;
        }
        self.eat_keyword("not") || self.eat("!")
    }

    /// Reads a term or a group in parentheses, with any negations before it.
    fn negatable(&mut self) -> Result<Filter, Error> {
        let start = self.offset;
        let negated = self.negations();
        let term_start = self.offset;
        let kind = if self.sees("(") {
            self.bracketed(")", "`)`", Self::filter)?.kind
        } else {
            self.term()?
        };
        let term = Filter {
            kind,
            span: self.span_since(term_start),
        };
        if !negated {
            return Ok(term);
        }
        Ok(Filter {
            kind: FilterKind::Not(Box::new(term)),
            span: self.span_since(start),
        })
    }

    fn term(&mut self) -> Result<FilterKind, Error> {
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

    /// Reads the operator and the value that follow `field`.
    fn field_filter(&mut self, field: Word) -> Result<FilterKind, Error> {
        self.refuse_foreign_operator()?;
        if let Some(op) = self.eat_any(&COMPARISONS) {
            let is_parameter = self.sees("?");
            let number = self.literal("a number")?;
            if !is_parameter && !lex::is_number(&number.text) {
                return Err(diagnostics::not_a_number(&field, op, &number));
            }
            return Ok(FilterKind::Compare { field, op, number });
        }
        let is_like = self.eat_keyword("like");
        let negated = !is_like && self.eat("!=");
        if !is_like && !negated {
            self.eat("=");
        }
        self.refuse_computed_value(&field)?;
        let start = field.span.start;
        let mut pattern = self.pattern("a value")?;
        if is_like
            && let Pattern::Glob(glob) = &mut pattern
            && !glob.text.contains('*')
        {
            glob.text = format!("*{}*", glob.text);
        }
        let kind = FilterKind::Field { field, pattern };
        if !negated {
            return Ok(kind);
        }
        let span = self.span_since(start);
        Ok(FilterKind::Not(Box::new(Filter { kind, span })))
    }

    pub(super) fn pattern(&mut self, what: &str) -> Result<Pattern, Error> {
        if self.sees("/") && !self.sees("/*") {
            self.regex()
        } else {
            self.literal(what).map(Pattern::Glob)
        }
    }

    fn regex(&mut self) -> Result<Pattern, Error> {
        let Some(RegexLiteral { written, source }) = lex::regex(self.rest()) else {
            return Err(
                Error::new(self.span_ahead(1), "this regex is never closed").with_help(
                    "end it with `/`, and close each `[` in it; a path needs double quotes: \
                     \"/api\"",
                ),
            );
        };
        let after = &self.rest()[written.len()..];
        let flags = lex::pattern(after);
        let whole = &self.rest()[..written.len() + flags.len()];
        if flags.contains(|flag| !REGEX_FLAGS.contains(flag)) {
            let span = Span {
                start: self.offset + written.len(),
                end: self.offset + whole.len(),
            };
            return Err(diagnostics::unknown_flags(span, flags, whole));
        }
        let span = self.take(whole, TokenRole::Literal).span;
        Ok(Pattern::Regex {
            source: Word { text: source, span },
            flags: flags.to_owned(),
        })
    }
}

fn starts_with_operator(text: &str) -> bool {
    text.starts_with(['=', '<', '>']) || text.starts_with("!=") || lex::is_keyword(text, "like")
}

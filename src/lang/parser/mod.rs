//! A recursive-descent parser. This file holds its state and the tokens that every rule shares.
//!
//! A method named `sees...` only looks ahead, and one named `eat...` takes a token if it is there.
//! A method named for a rule of the grammar reads that rule, or fails. Its `what` names the
//! expected thing in the error.

mod diagnostics;
mod expr;
mod filter;
mod step;

use std::collections::BTreeMap;

use super::ast::{Span, Word};
use super::mask::{QueryToken, TokenRole};
use super::{Error, MAX_NESTING, Query, lex};

struct QueryParser<'a> {
    text: &'a str,
    params: &'a BTreeMap<String, String>,
    /// The offset of the next token. Trivia is skipped after each one.
    offset: usize,
    /// The tokens taken so far, which masking needs.
    tokens: Vec<QueryToken>,
    /// The number of brackets and prefix operators that are open.
    depth: usize,
    /// The depth of the deepest node in the expression being read.
    deepest: usize,
    /// Whether the parser is among arguments, where a bare word may be a value rather than a
    /// field's name.
    in_arguments: bool,
}

pub(super) fn parse(text: &str, params: &BTreeMap<String, String>) -> Result<Query, Error> {
    let mut parser = QueryParser {
        text,
        params,
        offset: 0,
        tokens: Vec::new(),
        depth: 0,
        deepest: 0,
        in_arguments: false,
    };
    parser.move_to(0);
    let pipeline = parser.pipeline()?;
    if !parser.rest().is_empty() {
        return Err(parser.expected("`|` or the end of the query"));
    }
    Ok(Query {
        pipeline,
        text: text.to_owned(),
        tokens: parser.tokens,
    })
}

impl<'a> QueryParser<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    fn sees(&self, symbol: &str) -> bool {
        self.rest().starts_with(symbol)
    }

    /// Moves to the first token at or after `offset`.
    fn move_to(&mut self, offset: usize) {
        self.offset = self.text.len() - lex::skip_trivia(&self.text[offset..]).len();
    }

    /// Goes back to an earlier token.
    fn rewind(&mut self, offset: usize) {
        self.offset = offset;
        let kept = self
            .tokens
            .partition_point(|token| token.span.start < offset);
        self.tokens.truncate(kept);
    }

    /// Returns the span of the next `len` bytes.
    fn span_ahead(&self, len: usize) -> Span {
        Span {
            start: self.offset,
            end: self.offset + len,
        }
    }

    /// Returns the span from `start` to the end of the last token taken.
    fn span_since(&self, start: usize) -> Span {
        let end = match self.tokens.last() {
            Some(token) => token.span.end.max(start),
            None => start,
        };
        Span { start, end }
    }

    fn written(&self, span: Span) -> &'a str {
        &self.text[span.start..span.end]
    }

    /// Records `token`, which must come next, and moves past it.
    fn take(&mut self, token: &str, role: TokenRole) -> Word {
        let span = self.span_ahead(token.len());
        self.tokens.push(QueryToken { span, role });
        self.move_to(span.end);
        Word {
            text: self.written(span).to_owned(),
            span,
        }
    }

    /// Takes `symbol` if it comes next, and returns whether it did.
    fn eat(&mut self, symbol: &str) -> bool {
        let is_next = self.sees(symbol);
        if is_next {
            self.take(symbol, TokenRole::Syntax);
        }
        is_next
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        let is_next = lex::is_keyword(self.rest(), keyword);
        if is_next {
            self.take(keyword, TokenRole::Syntax);
        }
        is_next
    }

    /// Takes the first of `symbols` that comes next, and returns its meaning.
    fn eat_any<T: Copy>(&mut self, symbols: &[(&str, T)]) -> Option<T> {
        // Trivia has been skipped, so this can only be an unclosed comment, and it is no division.
        if self.sees("/*") {
            return None;
        }
        for &(symbol, meaning) in symbols {
            if self.eat(symbol) {
                return Some(meaning);
            }
        }
        None
    }

    /// Reads an opening bracket, `inside`, and `close`. `follows` says what may come after a part
    /// of the inside.
    fn bracketed<T>(
        &mut self,
        close: &str,
        follows: &str,
        inside: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let open = self.take(&self.rest()[..1], TokenRole::Syntax);
        let parsed = self.nested(inside)?;
        if self.eat(close) {
            Ok(parsed)
        } else if self.rest().is_empty() {
            Err(
                Error::new(open.span, format!("this `{}` is never closed", open.text))
                    .with_help(format!("add a `{close}`")),
            )
        } else {
            Err(self.expected(follows))
        }
    }

    /// Reads a bracketed list, in which a separator may also follow the last item.
    fn separated<T>(
        &mut self,
        separator: &str,
        close: &str,
        item: impl Fn(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        self.bracketed(close, &format!("`{separator}` or `{close}`"), |parser| {
            let mut items = Vec::new();
            while !parser.sees(close) && !parser.rest().is_empty() {
                items.push(item(parser)?);
                if !parser.eat(separator) {
                    break;
                }
            }
            Ok(items)
        })
    }

    /// Reads `inside` one level deeper.
    fn nested<T>(
        &mut self,
        inside: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.check_depth(self.depth + 1)?;
        self.depth += 1;
        let parsed = inside(self);
        self.depth -= 1;
        parsed
    }

    /// Notes that the tree has a node at `depth`, and refuses one that is too deep.
    fn check_depth(&mut self, depth: usize) -> Result<(), Error> {
        if depth > MAX_NESTING {
            return Err(Error::new(
                self.span_ahead(0),
                format!("the query is nested more than {MAX_NESTING} levels deep"),
            )
            .with_help("split it into steps, keeping partial results in fields with `:=`"));
        }
        self.deepest = self.deepest.max(depth);
        Ok(())
    }

    /// Reads a string, or else whatever `unquoted` finds.
    fn word(
        &mut self,
        unquoted: fn(&str) -> &str,
        role: TokenRole,
        what: &str,
    ) -> Result<Word, Error> {
        if let Some(string) = lex::string(self.rest()) {
            let span = self.take(string, role).span;
            return Ok(Word {
                text: lex::unescape(string),
                span,
            });
        }
        match unquoted(self.rest()) {
            "" => Err(self.expected(what)),
            token => {
                self.refuse_unquoted_url(token)?;
                Ok(self.take(token, role))
            }
        }
    }

    /// Reads a string, an unquoted pattern or a parameter.
    fn literal(&mut self, what: &str) -> Result<Word, Error> {
        if self.sees("?") {
            return self.parameter();
        }
        let role = if lex::pattern(self.rest()) == "*" {
            TokenRole::Syntax
        } else {
            TokenRole::Literal
        };
        self.word(lex::pattern, role, what)
    }

    /// Reads `?name` or `?{name=default}`, and returns its value.
    fn parameter(&mut self) -> Result<Word, Error> {
        let start = self.take("?", TokenRole::Syntax).span.start;
        if self.offset > start + 1 {
            return Err(Error::new(
                self.span_since(start),
                "expected a parameter's name after `?`",
            )
            .with_help("to search for a question mark, put it in double quotes"));
        }
        let text = if self.sees("{") {
            self.bracketed("}", "`}`", Self::braced_parameter)?
        } else {
            let name = self.word(lex::name, TokenRole::Syntax, "a parameter's name")?;
            self.parameter_value(&name, "*")
        };
        Ok(Word {
            text,
            span: self.span_since(start),
        })
    }

    /// Reads the inside of `?{name}` or `?{name=default}`, and returns the parameter's value.
    fn braced_parameter(&mut self) -> Result<String, Error> {
        let name = self.word(lex::pattern, TokenRole::Syntax, "a parameter's name")?;
        if !self.eat("=") {
            return Ok(self.parameter_value(&name, "*"));
        }
        let default = self.word(lex::pattern, TokenRole::Literal, "a default value")?;
        Ok(self.parameter_value(&name, &default.text))
    }

    fn parameter_value(&self, name: &Word, default: &str) -> String {
        match self.params.get(&name.text) {
            Some(value) => value.clone(),
            None => default.to_owned(),
        }
    }

    /// Returns what comes after the next string or pattern, if there is one.
    fn after_word(&self) -> Option<&'a str> {
        let word = lex::string(self.rest()).unwrap_or_else(|| lex::pattern(self.rest()));
        if word.is_empty() {
            return None;
        }
        Some(lex::after(self.rest(), word))
    }

    fn sees_word_then(&self, symbol: &str) -> bool {
        self.after_word()
            .is_some_and(|after| after.starts_with(symbol))
    }

    /// Reads a name on the left of an operator. It is lexed as a pattern, so that `pod-name` is
    /// refused as a whole.
    fn field_name(&mut self) -> Result<Word, Error> {
        let quoted = self.sees("\"");
        let name = self.word(lex::pattern, TokenRole::Syntax, "a field's name")?;
        if !quoted && lex::name(&name.text) != name.text {
            return Err(diagnostics::name_needs_quotes(&name));
        }
        Ok(name)
    }
}

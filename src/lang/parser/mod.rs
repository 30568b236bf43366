//! A recursive-descent parser. This file holds its cursor and the tokens that every rule shares.

mod expr;
mod filter;
mod slips;
mod step;

use std::collections::BTreeMap;

use super::ast::{Pipeline, Span, Word};
use super::mask::{Role, Token};
use super::{Error, MAX_NESTING, lex};

type Parsed<T> = Result<T, Error>;

struct Parser<'a> {
    text: &'a str,
    params: &'a BTreeMap<String, String>,
    /// Where the next token starts: trivia is skipped after each one.
    at: usize,
    tokens: Vec<Token>,
    depth: usize,
    /// The depth of the deepest node in the expression being read.
    deepest: usize,
    /// Among arguments, a bare word may be a value rather than a field's name.
    in_arguments: bool,
}

pub(super) fn parse(
    text: &str,
    params: &BTreeMap<String, String>,
) -> Parsed<(Pipeline, Vec<Token>)> {
    let mut parser = Parser {
        text,
        params,
        at: 0,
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
    Ok((pipeline, parser.tokens))
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn sees(&self, symbol: &str) -> bool {
        self.rest().starts_with(symbol)
    }

    fn move_to(&mut self, offset: usize) {
        self.at = self.text.len() - lex::skip_trivia(&self.text[offset..]).len();
    }

    /// Goes back to an earlier token.
    fn rewind(&mut self, offset: usize) {
        self.at = offset;
        while self
            .tokens
            .pop_if(|token| token.span.start >= offset)
            .is_some()
        {}
    }

    fn ahead(&self, len: usize) -> Span {
        Span {
            start: self.at,
            end: self.at + len,
        }
    }

    /// From `start` to the end of the last token taken.
    fn since(&self, start: usize) -> Span {
        Span {
            start,
            end: self
                .tokens
                .last()
                .map_or(start, |token| token.span.end.max(start)),
        }
    }

    fn written(&self, span: Span) -> &'a str {
        &self.text[span.start..span.end]
    }

    fn take(&mut self, token: &str, role: Role) -> Word {
        let span = self.ahead(token.len());
        self.tokens.push(Token { span, role });
        self.move_to(span.end);
        Word {
            text: self.written(span).to_owned(),
            span,
        }
    }

    fn eat_if(&mut self, present: bool, symbol: &str) -> bool {
        if present {
            self.take(symbol, Role::Syntax);
        }
        present
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.eat_if(self.sees(symbol), symbol)
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.eat_if(lex::is_keyword(self.rest(), keyword), keyword)
    }

    /// Takes the first of `symbols` that comes next, and gives its meaning.
    fn eat_any<T: Copy>(&mut self, symbols: &[(&str, T)]) -> Option<T> {
        // Trivia has been skipped, so this can only be an unclosed comment, and it is no division.
        if self.sees("/*") {
            return None;
        }
        symbols
            .iter()
            .find(|(symbol, _)| self.eat(symbol))
            .map(|&(_, meaning)| meaning)
    }

    /// Reads an opening bracket, `inside`, and `close`. `follows` says what may come after a part
    /// of the inside.
    fn bracketed<T>(
        &mut self,
        close: &str,
        follows: &str,
        inside: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        let open = self.take(&self.rest()[..1], Role::Syntax);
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
        item: impl Fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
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

    fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.reach(self.depth + 1)?;
        self.depth += 1;
        let parsed = inside(self);
        self.depth -= 1;
        parsed
    }

    fn reach(&mut self, depth: usize) -> Parsed<()> {
        if depth > MAX_NESTING {
            return Err(Error::new(
                self.ahead(0),
                format!("the query is nested more than {MAX_NESTING} levels deep"),
            )
            .with_help("split it into steps, keeping partial results in fields with `:=`"));
        }
        self.deepest = self.deepest.max(depth);
        Ok(())
    }

    /// A string, or else whatever `unquoted` finds.
    fn word(&mut self, unquoted: fn(&str) -> &str, role: Role, what: &str) -> Parsed<Word> {
        if let Some(string) = lex::string(self.rest()) {
            return Ok(Word {
                text: lex::unescape(string),
                ..self.take(string, role)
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

    /// A string, an unquoted pattern or a parameter.
    fn literal(&mut self, what: &str) -> Parsed<Word> {
        if self.sees("?") {
            return self.parameter();
        }
        let role = if lex::pattern(self.rest()) == "*" {
            Role::Syntax
        } else {
            Role::Literal
        };
        self.word(lex::pattern, role, what)
    }

    fn parameter(&mut self) -> Parsed<Word> {
        let start = self.take("?", Role::Syntax).span.start;
        if self.at > start + 1 {
            return Err(
                Error::new(self.since(start), "expected a parameter's name after `?`")
                    .with_help("to search for a question mark, put it in double quotes"),
            );
        }
        let (name, default) = if self.sees("{") {
            self.bracketed("}", "`}`", |parser| {
                let name = parser.word(lex::pattern, Role::Syntax, "a parameter's name")?;
                let default = parser
                    .eat("=")
                    .then(|| parser.word(lex::pattern, Role::Literal, "a default value"));
                Ok((name, default.transpose()?))
            })?
        } else {
            (
                self.word(lex::name, Role::Syntax, "a parameter's name")?,
                None,
            )
        };
        let value = self
            .params
            .get(&name.text)
            .cloned()
            .or(default.map(|default| default.text));
        Ok(Word {
            text: value.unwrap_or_else(|| "*".to_owned()),
            span: self.since(start),
        })
    }

    /// What comes after the next string or pattern, if there is one.
    fn after_word(&self) -> Option<&'a str> {
        let word = lex::string(self.rest()).unwrap_or_else(|| lex::pattern(self.rest()));
        (!word.is_empty()).then(|| lex::after(self.rest(), word))
    }

    fn sees_word_then(&self, symbol: &str) -> bool {
        self.after_word()
            .is_some_and(|after| after.starts_with(symbol))
    }

    /// A name on the left of an operator. It is read as a pattern, so that `pod-name` is refused as
    /// a whole.
    fn field_name(&mut self) -> Parsed<Word> {
        let quoted = self.sees("\"");
        let name = self.word(lex::pattern, Role::Syntax, "a field's name")?;
        if !quoted && lex::name(&name.text) != name.text {
            return Err(slips::awkward_name(&name));
        }
        Ok(name)
    }
}

//! Syntax errors, with a fix for each mistake that people often make.

use super::QueryParser;
use super::filter::COMPARISONS;
use crate::lang::ast::{Comparison, Span, Word};
use crate::lang::{Error, lex};

struct SymbolHelp {
    symbol: &'static str,
    help: &'static str,
}

/// Symbols that are often out of place. Each comes before any that is a prefix of it.
const SYMBOL_HELP: [SymbolHelp; 12] = [
    SymbolHelp {
        symbol: "||",
        help: "write `or` between filters, or one `|` between steps; expressions have no `or`",
    },
    SymbolHelp {
        symbol: "&&",
        help: "write `and` between filters; expressions have no `and`",
    },
    SymbolHelp {
        symbol: "!~",
        help: "write `field != /regex/`",
    },
    SymbolHelp {
        symbol: "=>",
        help: "`=>` belongs in `field match { pattern => steps }`, where `;` separates the arms",
    },
    SymbolHelp {
        symbol: ":=",
        help: "an assignment is a step of its own: `| name := value`",
    },
    SymbolHelp {
        symbol: "=",
        help: "text with a `=` needs double quotes; an expression compares with `==`; a filter \
               argument goes in `{ }`",
    },
    SymbolHelp {
        symbol: "|",
        help: "a `|` goes between two steps; as an argument, steps go in `{ }`",
    },
    SymbolHelp {
        symbol: ",",
        help: "text with a `,` needs double quotes; for several values use `in(field, values=[a, \
               b])`",
    },
    SymbolHelp {
        symbol: ";",
        help: "`;` separates the branches of `case` and `match`; steps are separated by `|`",
    },
    SymbolHelp {
        symbol: "{",
        help: "`case { }` and `field match { }` are steps of their own, after a `|`",
    },
    SymbolHelp {
        symbol: "[",
        help: "text with a `[` needs double quotes; a list of functions is a step of its own, \
               after a `|`",
    },
    SymbolHelp {
        symbol: "$",
        help: "a saved query is a step of its own, after a `|`; text with a `$` needs double \
               quotes",
    },
];

/// Operators of other languages, where a filter's operator should be.
const OPERATOR_HELP: [SymbolHelp; 6] = [
    SymbolHelp {
        symbol: "==",
        help: "a filter compares with `=`; to compare two fields write `test(a == b)`",
    },
    SymbolHelp {
        symbol: "!==",
        help: "write `!=`",
    },
    SymbolHelp {
        symbol: "<>",
        help: "write `!=`",
    },
    SymbolHelp {
        symbol: "=>",
        help: "write `>=`; or, in a `match`, end the previous arm with `;`",
    },
    SymbolHelp {
        symbol: "=<",
        help: "write `<=`",
    },
    SymbolHelp {
        symbol: "=~",
        help: "`field =~ function()` is a step of its own, after a `|`; for a regex write `field \
               = /regex/`",
    },
];

impl QueryParser<'_> {
    /// Returns the error for whatever comes next, given `what` should have.
    pub(super) fn expected(&self, what: &str) -> Error {
        let rest = self.rest();
        if rest.is_empty() {
            let end = self.span_since(0).end;
            return Error::new(
                Span { start: end, end },
                format!("expected {what}, but the query ends here"),
            );
        }
        if self.sees("\"") && lex::string(rest).is_none() {
            return Error::new(self.span_ahead(1), "this string is never closed").with_help(
                "end it with `\"` on the same line; inside it, write `\\\"` for a quote and `\\\\` \
                 for a backslash",
            );
        }
        if self.sees("/*") {
            return Error::new(self.span_ahead(2), "this comment is never closed")
                .with_help("end it with `*/`");
        }
        let found = match self.next_symbol(&SYMBOL_HELP) {
            Some(known) => known.symbol,
            None => lex::any_token(rest),
        };
        let message = format!("expected {what}, found `{found}`");
        let error = Error::new(self.span_ahead(found.len()), message);
        match self.help_for_unexpected(what) {
            Some(help) => error.with_help(help),
            None => error,
        }
    }

    fn help_for_unexpected(&self, what: &str) -> Option<&'static str> {
        let rest = self.rest();
        if rest.starts_with(lex::WRONG_QUOTES) {
            Some(r#"text goes in straight double quotes: "like this""#)
        } else if rest.starts_with([')', ']', '}']) && what.contains("end of the query") {
            Some("nothing is open here, so remove it")
        } else if lex::is_keyword(rest, "and") || lex::is_keyword(rest, "or") {
            Some(
                "`and` and `or` only go between filters; chain calls with `|`, and use `case { a; \
                 b }` for either",
            )
        } else {
            self.next_symbol(&SYMBOL_HELP).map(|known| known.help)
        }
    }

    /// Returns the first entry of `table` whose symbol comes next.
    fn next_symbol(&self, table: &'static [SymbolHelp]) -> Option<&'static SymbolHelp> {
        table.iter().find(|known| self.sees(known.symbol))
    }

    pub(super) fn expected_operand(&self) -> Error {
        let error = self.expected("a value");
        match self.rest().chars().next() {
            Some('/') if error.help.is_none() => error.with_help(
                "a `/regex/` is only a filter, as in `field = /regex/`; elsewhere a regex or a \
                 path goes in \"quotes\"",
            ),
            Some('*') => error.with_help("in an expression, text goes in double quotes"),
            _ => error,
        }
    }

    /// Refuses what would otherwise pass for free text.
    pub(super) fn refuse_misplaced_term(&self) -> Result<(), Error> {
        let rest = self.rest();
        let word = lex::pattern(rest);
        if lex::is_call(rest) {
            return Err(Error::new(
                self.span_ahead(word.len()),
                "a function call cannot be part of a filter",
            )
            .with_help(
                "make it a step: `a=1 | f()` needs both to pass, and `case { a=1; f() }` either",
            ));
        }
        if ["and", "or", "like"]
            .iter()
            .any(|keyword| lex::is_keyword(rest, keyword))
        {
            let help = if word.eq_ignore_ascii_case("like") {
                "write `f like v` or `not f like v`; "
            } else {
                ""
            };
            return Err(self
                .expected("a filter")
                .with_help(format!("{help}to search for the word, write \"{word}\"")));
        }
        if word == "&&" {
            return Err(self.expected("a filter"));
        }
        Ok(())
    }

    pub(super) fn refuse_foreign_operator(&self) -> Result<(), Error> {
        let Some(&SymbolHelp { symbol, help }) = self.next_symbol(&OPERATOR_HELP) else {
            return Ok(());
        };
        let message = format!("a filter has no `{symbol}`");
        Err(Error::new(self.span_ahead(symbol.len()), message).with_help(help))
    }

    /// Refuses `a = lower(b)` and `a = (x or y)`.
    pub(super) fn refuse_computed_value(&self, field: &Word) -> Result<(), Error> {
        let rest = self.rest();
        let field = self.written(field.span);
        if rest.starts_with(['(', '[']) {
            return Err(self
                .expected("a value")
                .with_help(format!("for several, write `in({field}, values=[a, b])`")));
        }
        let word = lex::pattern(rest);
        let after = &rest[word.len()..];
        if lex::function_name(rest).is_some()
            && after.starts_with('(')
            && !lex::is_filter_group(after)
        {
            return Err(Error::new(
                self.span_ahead(word.len() + 1),
                "a filter's value cannot be a function call",
            )
            .with_help(format!(
                "to assign, write `{field} := {word}(...)`; text with a `(` needs double quotes"
            )));
        }
        Ok(())
    }

    /// Refuses a `word` that begins a URL. The rest of `http://host` would be taken for a comment,
    /// and that of `page?id` for a parameter.
    pub(super) fn refuse_unquoted_url(&self, word: &str) -> Result<(), Error> {
        let after = &self.rest()[word.len()..];
        let has_query = after.starts_with('?') && !word.is_empty() && !word.ends_with('*');
        if has_query || (word.ends_with(':') && after.starts_with("//")) {
            let url =
                lex::prefix_while(self.rest(), |c| !c.is_whitespace() && !"|,;)]}".contains(c));
            let reason = if has_query {
                "`?` starts a parameter"
            } else {
                "`//` starts a comment"
            };
            return Err(Error::new(
                self.span_ahead(url.len()),
                format!("this needs quotes, because {reason}"),
            )
            .with_help(format!("write \"{url}\"")));
        }
        Ok(())
    }
}

pub(super) fn name_needs_quotes(name: &Word) -> Error {
    Error::new(
        name.span,
        format!("the field name `{}` needs quotes", name.text),
    )
    .with_help(format!(
        "write \"{}\"; arithmetic goes in `test()` or after `:=`",
        name.text
    ))
}

pub(super) fn not_a_number(field: &Word, op: Comparison, value: &Word) -> Error {
    let symbol = COMPARISONS
        .iter()
        .find(|(_, known)| *known == op)
        .map_or("", |(symbol, _)| symbol);
    let left = &field.text;
    let right = &value.text;
    let help = if lex::is_number(left) {
        let mirrored = if symbol.starts_with('<') {
            symbol.replace('<', ">")
        } else {
            symbol.replace('>', "<")
        };
        format!("the field goes on the left: `{right} {mirrored} {left}`")
    } else if right.starts_with(|c: char| c.is_ascii_digit()) {
        "write a plain number, with no unit".to_owned()
    } else {
        format!("to compare two fields, write `test({left} {symbol} {right})`")
    };
    Error::new(
        value.span,
        format!("expected a number after `{symbol}`, found `{right}`"),
    )
    .with_help(help)
}

pub(super) fn unknown_flags(span: Span, flags: &str, literal: &str) -> Error {
    let help = if flags.len() <= 2 && flags.contains('s') {
        "the flag that lets `.` match a newline is `d`".to_owned()
    } else {
        format!(
            "the flags are `i`, `m`, `d` and `g`; inside a regex write `\\/`; a path needs \
             quotes: \"{literal}\""
        )
    };
    Error::new(span, format!("unknown regex flags `{flags}`")).with_help(help)
}

//! The shapes of tokens. Each function looks at the start of some text.
//!
//! There is no token stream: `/`, `*` and `-` mean different things in filters and in expressions,
//! so the parser asks for the shape that it expects.

/// Quotes that people use by mistake, or that an editor puts in.
pub(super) const WRONG_QUOTES: [char; 9] = ['\'', '`', '‘', '’', '“', '”', '„', '«', '»'];

/// Includes what comes along unseen with pasted text.
fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}')
}

fn is_name_char(c: char) -> bool {
    if c.is_ascii() {
        c.is_ascii_alphanumeric() || "_.#@%&\\^".contains(c)
    } else {
        !is_space(c) && !c.is_control() && !WRONG_QUOTES.contains(&c)
    }
}

/// What follows any spaces and comments. An unclosed comment stays.
pub(super) fn skip_trivia(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(is_space);
        if text.starts_with("//") {
            text = text.trim_start_matches(|c| c != '\n' && c != '\r');
        } else if let Some((_, after)) = text
            .strip_prefix("/*")
            .and_then(|comment| comment.split_once("*/"))
        {
            text = after;
        } else {
            return text;
        }
    }
}

/// What follows `token`, which starts `text`, and any trivia.
pub(super) fn after<'a>(text: &'a str, token: &str) -> &'a str {
    skip_trivia(&text[token.len()..])
}

pub(super) fn run(text: &str, belongs: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !belongs(c)).unwrap_or(text.len())]
}

/// An unquoted field name, or nothing.
pub(super) fn name(text: &str) -> &str {
    unquoted(text, "")
}

/// An unquoted pattern, or nothing.
pub(super) fn pattern(text: &str) -> &str {
    if text.starts_with('/') {
        ""
    } else {
        unquoted(text, "*+-:~/")
    }
}

fn unquoted<'a>(text: &'a str, also: &str) -> &'a str {
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        if c == '[' && rest.len() < text.len() {
            let index = run(&rest[1..], |c| c.is_ascii_digit() || c == '*');
            let Some(after_index) = rest[1 + index.len()..].strip_prefix(']') else {
                break;
            };
            rest = after_index;
        } else if (is_name_char(c) || also.contains(c))
            && !rest.starts_with("//")
            && !rest.starts_with(":=")
        {
            rest = &rest[c.len_utf8()..];
        } else {
            break;
        }
    }
    &text[..text.len() - rest.len()]
}

/// A word that could name a function, if `(` follows it.
pub(super) fn function_name(text: &str) -> Option<&str> {
    let name = run(text, |c| c.is_ascii_alphanumeric() || c == '_' || c == ':');
    (name.starts_with(|c: char| c.is_ascii_alphabetic()) && after(text, name).starts_with('('))
        .then_some(name)
}

/// An unsigned number with an optional fraction and exponent, unless it only begins a longer name
/// such as `5m`.
pub(super) fn number(text: &str) -> Option<&str> {
    let digits = |from: usize| run(&text[from..], |c| c.is_ascii_digit()).len();
    let mut end = digits(0);
    if text[end..].starts_with('.') && digits(end + 1) > 0 {
        end += 1 + digits(end + 1);
    }
    if end > 0 && text[end..].starts_with(['e', 'E']) {
        let exponent = end + 1 + usize::from(text[end + 1..].starts_with(['+', '-']));
        if digits(exponent) > 0 {
            end = exponent + digits(exponent);
        }
    }
    (end > 0 && !text[end..].starts_with(is_name_char)).then(|| &text[..end])
}

pub(super) fn is_number(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    number(unsigned) == Some(unsigned)
}

/// A string with its quotes, if it is closed on its line.
pub(super) fn string(text: &str) -> Option<&str> {
    let mut escaped = false;
    let end = text.strip_prefix('"')?.find(|c| {
        let ends = c == '\n' || (c == '"' && !escaped);
        escaped = c == '\\' && !escaped;
        ends
    })?;
    Some(&text[..end + 2]).filter(|string| string.ends_with('"'))
}

/// The value of what [`string`] found. Unknown escapes stay whole, because regexes need them.
pub(super) fn unescape(string: &str) -> String {
    let mut value = String::new();
    let mut chars = string[1..string.len() - 1].chars();
    while let Some(c) = chars.next() {
        match (c == '\\').then(|| chars.next()).flatten() {
            None => value.push(c),
            Some('n') => value.push('\n'),
            Some('t') => value.push('\t'),
            Some(escaped @ ('"' | '\\')) => value.push(escaped),
            Some(other) => value.extend([c, other]),
        }
    }
    value
}

/// A regex literal with its slashes, and its source, if it is closed on its line. A `/` in a class
/// does not close it.
pub(super) fn regex(text: &str) -> Option<(&str, String)> {
    let mut source = String::new();
    let (mut in_class, mut in_quote) = (false, false);
    let mut chars = text.char_indices().skip(1).take_while(|&(_, c)| c != '\n');
    loop {
        let (at, c) = chars.next()?;
        match c {
            '/' if !in_class => return Some((&text[..=at], source)),
            '\\' => {
                let (_, escaped) = chars.next()?;
                in_quote = escaped == 'Q' || (in_quote && escaped != 'E');
                source.extend((escaped != '/').then_some(c).into_iter().chain([escaped]));
                continue;
            }
            '[' | ']' if !in_quote => in_class = c == '[',
            _ => {}
        }
        source.push(c);
    }
}

/// Whether the text starts with `keyword`, in any case. Before an operator it is a field's name
/// instead.
pub(super) fn is_keyword(text: &str, keyword: &str) -> bool {
    text.get(..keyword.len())
        .is_some_and(|start| start.eq_ignore_ascii_case(keyword))
        && pattern(text).len() == keyword.len()
        && !["=", "!=", "<", ">", ":="]
            .iter()
            .any(|operator| after(text, keyword).starts_with(operator))
}

/// Whether a filter's place holds a call.
pub(super) fn is_call(text: &str) -> bool {
    function_name(text).is_some_and(|name| {
        let group = &text[name.len()..];
        !is_connective(text) && (group.starts_with('(') || !is_filter_group(skip_trivia(group)))
    })
}

fn is_connective(text: &str) -> bool {
    ["and", "or", "not"]
        .iter()
        .any(|keyword| is_keyword(text, keyword))
}

/// Tells `error (a or b)` from `sort (a)` by whether the parentheses hold something that only a
/// filter can.
pub(super) fn is_filter_group(mut text: &str) -> bool {
    // The limit keeps nested groups from being searched over and over.
    const TOKENS_SEARCHED: usize = 64;
    let mut depth = 0;
    let mut previous = "";
    for _ in 0..TOKENS_SEARCHED {
        let Some(first) = text.chars().next() else {
            break;
        };
        match first {
            '(' => depth += 1,
            ')' if depth > 1 => depth -= 1,
            ')' | ',' | '[' | '{' => break,
            '/' if matches!(previous, "(" | "=") => return true,
            _ if is_connective(text) => return true,
            _ => {}
        }
        previous =
            string(text).unwrap_or_else(|| &text[..pattern(text).len().max(first.len_utf8())]);
        text = after(text, previous);
    }
    false
}

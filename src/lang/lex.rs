//! The shapes of tokens. Each function looks at the start of some text.
//!
//! There is no token stream: `/`, `*` and `-` mean different things in filters and in expressions,
//! so the parser asks for the shape that it expects.

/// Quotes that people use by mistake, or that an editor puts in.
pub(super) const WRONG_QUOTES: [char; 9] = ['\'', '`', '‘', '’', '“', '”', '„', '«', '»'];

/// Returns whether `c` is white space, or an invisible character that comes with pasted text.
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

/// Returns what follows any spaces and comments. An unclosed comment stays.
pub(super) fn skip_trivia(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(is_space);
        if text.starts_with("//") {
            text = text.trim_start_matches(|c| c != '\n' && c != '\r');
        } else if let Some(comment) = text.strip_prefix("/*")
            && let Some((_, after)) = comment.split_once("*/")
        {
            text = after;
        } else {
            return text;
        }
    }
}

/// Returns what follows `token`, which starts `text`, and any trivia.
pub(super) fn after<'a>(text: &'a str, token: &str) -> &'a str {
    skip_trivia(&text[token.len()..])
}

pub(super) fn prefix_while(text: &str, belongs: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !belongs(c)).unwrap_or(text.len())]
}

/// Returns an unquoted field name, which is empty if there is none.
pub(super) fn name(text: &str) -> &str {
    unquoted(text, "")
}

/// Returns an unquoted pattern, which is empty if there is none.
pub(super) fn pattern(text: &str) -> &str {
    if text.starts_with('/') {
        ""
    } else {
        unquoted(text, "*+-:~/")
    }
}

/// Returns a run of name characters, `extra_chars` and array indexes such as `[0]`. It stops at a
/// comment or a `:=`.
fn unquoted<'a>(text: &'a str, extra_chars: &str) -> &'a str {
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        if c == '[' && rest.len() < text.len() {
            let index = prefix_while(&rest[1..], |c| c.is_ascii_digit() || c == '*');
            let Some(after_index) = rest[1 + index.len()..].strip_prefix(']') else {
                break;
            };
            rest = after_index;
        } else if (is_name_char(c) || extra_chars.contains(c))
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

/// Returns a word that could name a function, if `(` follows it.
pub(super) fn function_name(text: &str) -> Option<&str> {
    let name = prefix_while(text, |c| c.is_ascii_alphanumeric() || c == '_' || c == ':');
    let starts_with_letter = name.starts_with(|c: char| c.is_ascii_alphabetic());
    if starts_with_letter && after(text, name).starts_with('(') {
        Some(name)
    } else {
        None
    }
}

/// Returns an unsigned number with an optional fraction and exponent, unless it only begins a
/// longer name such as `5m`.
pub(super) fn number(text: &str) -> Option<&str> {
    let digits = |from: usize| prefix_while(&text[from..], |c| c.is_ascii_digit()).len();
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
    if end == 0 || text[end..].starts_with(is_name_char) {
        return None;
    }
    Some(&text[..end])
}

pub(super) fn is_number(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    number(unsigned) == Some(unsigned)
}

/// Returns a string with its quotes, if it is closed on its line.
pub(super) fn string(text: &str) -> Option<&str> {
    if !text.starts_with('"') {
        return None;
    }
    let mut is_escaped = false;
    for (at, c) in text.char_indices().skip(1) {
        match c {
            '\n' => return None,
            '"' if !is_escaped => return Some(&text[..=at]),
            _ => is_escaped = c == '\\' && !is_escaped,
        }
    }
    None
}

/// Returns the value of what [`string`] found. Unknown escapes stay whole, because regexes need
/// them.
pub(super) fn unescape(string: &str) -> String {
    let mut value = String::new();
    let mut chars = string[1..string.len() - 1].chars();
    while let Some(c) = chars.next() {
        if c != '\\' {
            value.push(c);
            continue;
        }
        match chars.next() {
            None => value.push(c),
            Some('n') => value.push('\n'),
            Some('t') => value.push('\t'),
            Some(escaped @ ('"' | '\\')) => value.push(escaped),
            Some(other) => value.extend([c, other]),
        }
    }
    value
}

pub(super) struct RegexLiteral<'a> {
    /// The literal as it was written, with its slashes but without its flags.
    pub written: &'a str,
    /// The text between the slashes, with `/` for each `\/`.
    pub source: String,
}

/// Returns a regex literal, if it is closed on its line. A `/` in a class does not close it.
pub(super) fn regex(text: &str) -> Option<RegexLiteral<'_>> {
    let mut source = String::new();
    let mut in_class = false;
    // Between `\Q` and `\E`, brackets are ordinary characters.
    let mut in_quote = false;
    let mut chars = text.char_indices().skip(1).take_while(|&(_, c)| c != '\n');
    loop {
        let (at, c) = chars.next()?;
        match c {
            '/' if !in_class => {
                return Some(RegexLiteral {
                    written: &text[..=at],
                    source,
                });
            }
            '\\' => {
                let (_, escaped) = chars.next()?;
                in_quote = escaped == 'Q' || (in_quote && escaped != 'E');
                if escaped != '/' {
                    source.push('\\');
                }
                source.push(escaped);
                continue;
            }
            '[' | ']' if !in_quote => in_class = c == '[',
            _ => {}
        }
        source.push(c);
    }
}

/// Returns a string, an unquoted pattern, or else the first character.
pub(super) fn any_token(text: &str) -> &str {
    if let Some(string) = string(text) {
        return string;
    }
    match pattern(text) {
        "" => &text[..text.ceil_char_boundary(1)],
        pattern => pattern,
    }
}

/// Returns whether the text starts with `keyword`, in any case. Before an operator, the word is a
/// field's name instead.
pub(super) fn is_keyword(text: &str, keyword: &str) -> bool {
    let Some(start) = text.get(..keyword.len()) else {
        return false;
    };
    if !start.eq_ignore_ascii_case(keyword) || pattern(text).len() != keyword.len() {
        return false;
    }
    let rest = after(text, keyword);
    !["=", "!=", "<", ">", ":="]
        .iter()
        .any(|operator| rest.starts_with(operator))
}

/// Returns whether the text starts with a call, in a place where a filter could also stand.
pub(super) fn is_call(text: &str) -> bool {
    let Some(name) = function_name(text) else {
        return false;
    };
    if is_connective(text) {
        return false;
    }
    let group = &text[name.len()..];
    group.starts_with('(') || !is_filter_group(skip_trivia(group))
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
        previous = any_token(text);
        text = after(text, previous);
    }
    false
}

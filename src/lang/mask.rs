//! Query text with its literals hidden.
//!
//! The output is built only from tokens that the parser vouched for, so text that it passed over
//! cannot leak.

use super::ast::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenRole {
    /// Punctuation, keywords and names.
    Syntax,
    /// Anything that may have been copied from a log.
    Literal,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct QueryToken {
    pub span: Span,
    pub role: TokenRole,
}

/// Returns the tokens in `span`, with `?` for each literal that is not inside a span of `kept`.
pub(super) fn masked(text: &str, tokens: &[QueryToken], span: Span, kept: &[Span]) -> String {
    let mut kept = kept.to_vec();
    kept.sort_unstable_by_key(|span| span.start);
    let mut kept = kept.into_iter().peekable();
    let mut kept_until = 0;

    let first = tokens.partition_point(|token| token.span.end <= span.start);
    let mut out = String::new();
    let mut previous_end = None;
    for token in tokens[first..]
        .iter()
        .take_while(|token| token.span.start < span.end)
    {
        let Span { start, end } = token.span;
        if let Some(previous_end) = previous_end {
            out.push_str(without_comments(&text[previous_end..start]));
        }
        previous_end = Some(end);
        while let Some(open) = kept.next_if(|kept| kept.start <= start) {
            kept_until = kept_until.max(open.end);
        }
        if token.role == TokenRole::Syntax || end <= kept_until {
            out.push_str(&text[start..end]);
        } else {
            out.push('?');
        }
    }
    out
}

/// Returns the white space that stands for the `gap` between two tokens.
fn without_comments(gap: &str) -> &str {
    if gap.trim_ascii().is_empty() {
        gap
    } else if gap.contains('\n') {
        "\n"
    } else {
        " "
    }
}

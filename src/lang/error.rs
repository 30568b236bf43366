//! A fault in a query, and how it is shown.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::ast::Span;
use crate::text::terminal::steers;

/// How many characters of a line are shown before the spot, of the spot, and after it.
const SHOWN_CHARS: usize = 60;
/// Messages quote the query, so they too can be huge.
const MESSAGE_CHARS: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    pub span: Span,
    pub help: Option<String>,
}

impl Error {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            span,
            help: None,
        }
    }

    #[must_use]
    pub fn with_help(self, text: impl Into<String>) -> Self {
        Self {
            help: Some(text.into()),
            ..self
        }
    }

    /// The message with its line and column, that line with the spot underlined, and the help.
    pub fn render(&self, query_text: &str, title: &str) -> String {
        let (earlier, rest) = query_text.split_at(query_text.floor_char_boundary(self.span.start));
        let line = earlier.matches('\n').count() + 1;
        let before = earlier
            .rsplit('\n')
            .next()
            .unwrap_or_default()
            .trim_start_matches('\u{feff}');
        let column = before.chars().count() + 1;
        let rest = rest.lines().next().unwrap_or_default();
        let (spot, after) =
            rest.split_at(rest.floor_char_boundary(self.span.end.saturating_sub(earlier.len())));

        let before = match before.char_indices().nth_back(SHOWN_CHARS) {
            Some((cut, _)) => format!("...{}", printable(&before[cut..], usize::MAX)),
            None => printable(before, usize::MAX),
        };
        let spot = printable(spot, SHOWN_CHARS);
        let source = format!("{before}{spot}{}", printable(after, SHOWN_CHARS));
        let underline = AnnotationKind::Primary.span(before.len()..before.len() + spot.len());

        let heading = printable(
            &format!("{title}, line {line}, column {column}: {}", self.message),
            MESSAGE_CHARS,
        );
        let report = Level::ERROR
            .no_name()
            .primary_title(heading)
            .element(
                Snippet::source(source)
                    .line_start(line)
                    .annotation(underline),
            )
            .elements(
                self.help
                    .iter()
                    .map(|help| Level::HELP.message(printable(help, MESSAGE_CHARS))),
            );
        // The line is already cut, and the renderer must not cut it again.
        Renderer::plain()
            .term_width(SHOWN_CHARS * 10)
            .render(&[report])
    }
}

/// At most `limit` characters, none of which can drive a terminal.
fn printable(text: &str, limit: usize) -> String {
    let mut chars = text.chars().map(|c| match c {
        _ if c.is_whitespace() => ' ',
        _ if steers(c) => char::REPLACEMENT_CHARACTER,
        _ => c,
    });
    let shown: String = chars.by_ref().take(limit).collect();
    if chars.next().is_some() {
        shown + "..."
    } else {
        shown
    }
}

/// The candidate that `word` most likely misspells, ignoring case.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let allowed = (word.chars().count() / 3).max(1);
    candidates
        .into_iter()
        .filter(|candidate| word.len() <= 4 * candidate.len())
        .filter_map(|candidate| {
            let lower = candidate.to_lowercase();
            let edits = strsim::osa_distance(&word, &lower);
            // Jaro-Winkler also finds a name that was cut short or added to.
            let likeness = strsim::jaro_winkler(&word, &lower);
            (edits <= allowed || likeness >= 0.87).then_some((edits, likeness, candidate))
        })
        .min_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)))
        .map(|(_, _, candidate)| candidate)
}

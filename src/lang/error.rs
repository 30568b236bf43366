//! A fault in a query, and how it is shown.

use std::cmp::Ordering;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::ast::Span;
use crate::text::terminal::steers;

/// How many characters of a line are shown before the spot, of the spot, and after it.
const SHOWN_CHARS: usize = 60;
/// The most characters that are shown of a message, which may quote a huge query.
const MESSAGE_CHARS: usize = 400;
/// The Jaro-Winkler similarity from which one name is suggested for another.
const MIN_SIMILARITY: f64 = 0.87;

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

    /// Returns the message with its line and column, that line with the spot underlined, and the
    /// help.
    pub fn render(&self, query_text: &str, title: &str) -> String {
        let excerpt = Excerpt::new(query_text, self.span);
        let heading = format!(
            "{title}, line {}, column {}: {}",
            excerpt.line, excerpt.column, self.message
        );
        let snippet = Snippet::source(excerpt.text)
            .line_start(excerpt.line)
            .annotation(AnnotationKind::Primary.span(excerpt.underlined));
        let mut report = Level::ERROR
            .no_name()
            .primary_title(printable(&heading, MESSAGE_CHARS))
            .element(snippet);
        if let Some(help) = &self.help {
            report = report.element(Level::HELP.message(printable(help, MESSAGE_CHARS)));
        }
        // The line is already cut, and the renderer must not cut it again.
        Renderer::plain()
            .term_width(SHOWN_CHARS * 10)
            .render(&[report])
    }
}

/// The part of a query's line that is shown with an error.
struct Excerpt {
    /// The line on which the error starts, counted from 1.
    line: usize,
    /// The character of that line at which the error starts, counted from 1.
    column: usize,
    text: String,
    /// The bytes of `text` that are at fault.
    underlined: Range<usize>,
}

impl Excerpt {
    fn new(query_text: &str, span: Span) -> Self {
        let (earlier, rest) = query_text.split_at(query_text.floor_char_boundary(span.start));
        let before = earlier.rsplit('\n').next().unwrap_or_default();
        let before = before.trim_start_matches('\u{feff}');
        let rest_of_line = rest.lines().next().unwrap_or_default();
        let spot_len = rest_of_line.floor_char_boundary(span.end.saturating_sub(earlier.len()));
        let (spot, after) = rest_of_line.split_at(spot_len);

        let mut text = match before.char_indices().nth_back(SHOWN_CHARS) {
            Some((cut, _)) => format!("...{}", printable(&before[cut..], usize::MAX)),
            None => printable(before, usize::MAX),
        };
        let spot_start = text.len();
        text += &printable(spot, SHOWN_CHARS);
        let underlined = spot_start..text.len();
        text += &printable(after, SHOWN_CHARS);
        Self {
            line: earlier.matches('\n').count() + 1,
            column: before.chars().count() + 1,
            text,
            underlined,
        }
    }
}

/// Returns at most `limit` characters of `text`, none of which can drive a terminal.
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

/// Returns the candidate that `word` most likely misspells, ignoring case.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let max_edits = (word.chars().count() / 3).max(1);
    let mut suggestions = Vec::new();
    for name in candidates {
        // A huge word resembles no name, and would be slow to compare.
        if word.len() > 4 * name.len() {
            continue;
        }
        let lowercase = name.to_lowercase();
        let edits = strsim::osa_distance(&word, &lowercase);
        // Jaro-Winkler also finds a name that was cut short or added to.
        let similarity = strsim::jaro_winkler(&word, &lowercase);
        if edits <= max_edits || similarity >= MIN_SIMILARITY {
            suggestions.push(Suggestion {
                name,
                edits,
                similarity,
            });
        }
    }
    let best = suggestions.into_iter().min_by(Suggestion::best_first)?;
    Some(best.name)
}

struct Suggestion<'a> {
    name: &'a str,
    edits: usize,
    similarity: f64,
}

impl Suggestion<'_> {
    fn best_first(&self, other: &Self) -> Ordering {
        self.edits
            .cmp(&other.edits)
            .then(other.similarity.total_cmp(&self.similarity))
    }
}

//! What standard output is, and how to dress text for it.

use std::borrow::Cow;
use std::io;

use anstream::{AutoStream, ColorChoice};
use anstyle::Style;

/// For charts and waterfalls that do not go to a terminal.
const DEFAULT_WIDTH: usize = 110;

#[derive(Clone, Copy, Default)]
pub struct Screen {
    /// Columns and lines, if it is a terminal.
    pub size: Option<(usize, usize)>,
    pub has_colour: bool,
}

impl Screen {
    /// Honours `NO_COLOR` and `CLICOLOR_FORCE`.
    pub fn of_stdout() -> Self {
        let size = terminal_size::terminal_size_of(io::stdout())
            .map(|(width, height)| (width.0.into(), height.0.into()));
        Self {
            size,
            has_colour: AutoStream::choice(&io::stdout()) != ColorChoice::Never,
        }
    }

    pub fn width(self) -> usize {
        self.size.map_or(DEFAULT_WIDTH, |(width, _)| width)
    }

    pub fn paint(self, style: Style, text: &str) -> Cow<'_, str> {
        if self.has_colour && !text.is_empty() {
            format!("{style}{text}{style:#}").into()
        } else {
            text.into()
        }
    }
}

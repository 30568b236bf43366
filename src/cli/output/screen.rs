//! What standard output is, and how to dress text for it.

use std::borrow::Cow;
use std::io;

use anstream::{AutoStream, ColorChoice};
use anstyle::Style;
use terminal_size::{Height, Width};

/// The width of charts and waterfalls that do not go to a terminal.
const DEFAULT_WIDTH: usize = 110;

#[derive(Clone, Copy, Default)]
pub struct Screen {
    /// The size of the terminal, if it is one.
    pub terminal: Option<TerminalSize>,

    pub has_colour: bool,
}

#[derive(Clone, Copy)]
pub struct TerminalSize {
    pub columns: usize,
    pub lines: usize,
}

impl Screen {
    /// Looks at standard output, and honours `NO_COLOR` and `CLICOLOR_FORCE`.
    pub fn of_stdout() -> Self {
        let terminal =
            terminal_size::terminal_size_of(io::stdout()).map(|(Width(columns), Height(lines))| {
                TerminalSize {
                    columns: columns.into(),
                    lines: lines.into(),
                }
            });
        Self {
            terminal,

            has_colour: AutoStream::choice(&io::stdout()) != ColorChoice::Never,
        }
    }

    pub fn is_terminal(self) -> bool {
        self.terminal.is_some()
    }

    pub fn width(self) -> usize {
        self.terminal.map_or(DEFAULT_WIDTH, |size| size.columns)
    }

    pub fn paint(self, style: Style, text: &str) -> Cow<'_, str> {
        if self.has_colour && !text.is_empty() {
            format!("{style}{text}{style:#}").into()
        } else {
            text.into()
        }
    }
}

//! Shows a result each time that it changes: in a terminal in place of the last, and elsewhere
//! after an empty line.

use std::io::{self, Write};

use crate::cli::output::Screen;
use crate::cli::{Failure, tell};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[J";

#[derive(Default)]
pub struct Redraw {
    shown: Option<Frame>,
}

#[derive(PartialEq)]
struct Frame {
    text: String,
    warnings: Vec<String>,
}

impl Redraw {
    /// `print` writes the result, and gives its warnings.
    pub fn show(
        &mut self,
        print: impl FnOnce(&mut Vec<u8>) -> Result<Vec<String>, Failure>,
    ) -> Result<(), Failure> {
        let mut text = Vec::new();
        let warnings = print(&mut text)?;
        let latest = Frame {
            text: String::from_utf8_lossy(&text).into_owned(),
            warnings,
        };
        if self.shown.as_ref() == Some(&latest) {
            return Ok(());
        }
        let Frame { text, warnings } = &latest;
        let frame = match Screen::of_stdout().terminal {
            // What scrolls would take the header with it.
            Some(terminal) => {
                let height = terminal.lines.saturating_sub(warnings.len() + 2);
                format!("{CLEAR_SCREEN}{}", first_lines(text, height))
            }
            None => format!("{}{text}", if self.shown.is_some() { "\n" } else { "" }),
        };
        io::stdout().write_all(frame.as_bytes())?;
        io::stdout().flush()?;
        for warning in warnings {
            tell("warning", warning);
        }
        self.shown = Some(latest);
        Ok(())
    }
}

fn first_lines(text: &str, count: usize) -> String {
    let mut lines = text.split_inclusive('\n');
    let shown: String = lines.by_ref().take(count).collect();
    match lines.count() {
        0 => shown,
        more => format!("{shown}… and {more} more\n"),
    }
}

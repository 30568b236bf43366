//! Aligned columns, printed as the rows come. In a terminal they are made to fit.

use std::borrow::Cow;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::Screen;
use crate::column::{self, Number};
use crate::engine::Batch;
use crate::store::{BUCKET, TIMESTAMP};
use crate::text::terminal::{cut, printable};

/// Outside a terminal, one long value does not push every other row's later columns out further
/// than this.
const MAX_PADDED_WIDTH: usize = 80;
/// Text is cut no shorter than this.
const MIN_TEXT_WIDTH: usize = 10;
const GAP: usize = 2;

pub struct AlignedTable {
    screen: Screen,
    /// The columns under the last header.
    columns: Vec<TableColumn>,
}

struct TableColumn {
    name: String,
    /// The width of its widest cell so far, the header included.
    width: usize,
    /// Whether it holds only numbers, and so is aligned to the right. Only a terminal sets numbers
    /// apart.
    is_numeric: bool,
}

impl TableColumn {
    /// Returns its width if text is cut at `cap`. A number or a time is never cut, as it would be
    /// read as another.
    fn width_under(&self, cap: usize) -> usize {
        if self.is_numeric || is_time(&self.name) {
            self.width
        } else {
            self.width.min(cap.max(MIN_TEXT_WIDTH))
        }
    }
}

impl AlignedTable {
    pub fn new(screen: Screen) -> Self {
        Self {
            screen,
            columns: Vec::new(),
        }
    }

    /// Returns the lines for these fields of the batch, under a header if they are not those of the
    /// last batch.
    pub fn render(&mut self, names: &[String], batch: &mut Batch) -> String {
        let values: Vec<_> = names.iter().map(|name| batch.column(name)).collect();
        let cells: Vec<Vec<Cow<str>>> = names
            .iter()
            .zip(&values)
            .map(|(name, column)| cells(name, column))
            .collect();
        let mut text = String::new();
        let has_new_columns = !self.columns.iter().map(|column| &column.name).eq(names);
        if has_new_columns {
            if !self.columns.is_empty() {
                text.push('\n');
            }
            self.start_columns(names);
        }
        self.measure(&cells);
        let widths = self.widths();
        if has_new_columns {
            self.header(names, &widths, &mut text);
        }
        for row in 0..batch.len() {
            self.line(cells.iter().map(|cells| &cells[row]), &widths, &mut text);
            text.push('\n');
        }
        text
    }

    fn start_columns(&mut self, names: &[String]) {
        let is_numeric = self.screen.is_terminal();
        let column = |name: &String| TableColumn {
            name: name.clone(),
            width: printable(name).width(),
            is_numeric,
        };
        self.columns = names.iter().map(column).collect();
    }

    /// Widens each column to hold its new cells.
    fn measure(&mut self, cells: &[Vec<Cow<str>>]) {
        let is_number =
            |cell: &Cow<str>| cell.is_empty() || !Number::parse(cell.as_bytes()).is_none();
        // Outside a terminal nothing follows the last column, which is often the longest to
        // measure.
        let measured = if self.screen.is_terminal() {
            self.columns.len()
        } else {
            self.columns.len().saturating_sub(1)
        };
        for (column, cells) in self.columns.iter_mut().zip(cells).take(measured) {
            let widest = cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
            column.width = column.width.max(widest);
            column.is_numeric = column.is_numeric && cells.iter().all(is_number);
        }
    }

    /// Appends the header, under a note of any columns that there is no room for.
    fn header(&self, names: &[String], widths: &[usize], text: &mut String) {
        let hidden = &names[widths.len()..];
        if !hidden.is_empty() {
            let note = format!(
                "no room for {} of {} columns: {}",
                hidden.len(),
                names.len(),
                hidden.join(", ")
            );
            *text += &self.screen.paint(
                Style::new().dimmed(),
                &cut(&printable(&note), self.screen.width()),
            );
            text.push('\n');
        }
        let mut header = String::new();
        self.line(
            names.iter().map(|name| printable(name)),
            widths,
            &mut header,
        );
        *text += &self.screen.paint(Style::new().bold(), &header);
        text.push('\n');
    }

    /// Returns the widths of the columns that there is room for. The widest text gives way first.
    fn widths(&self) -> Vec<usize> {
        if !self.screen.is_terminal() {
            return self
                .columns
                .iter()
                .map(|column| column.width.min(MAX_PADDED_WIDTH))
                .collect();
        }
        let room = self.screen.width();
        let widths = |count: usize, cap| {
            self.columns[..count]
                .iter()
                .map(move |column| column.width_under(cap))
        };
        let fits =
            |count, cap| widths(count, cap).map(|width| width + GAP).sum::<usize>() <= room + GAP;
        let count = (1..=self.columns.len())
            .take_while(|&count| count == 1 || fits(count, 0))
            .count();
        let cap = (0..=room).rfind(|&cap| fits(count, cap)).unwrap_or(0);
        widths(count, cap).collect()
    }

    /// Appends one line. Padding is written only before a cell, so no line ends in spaces.
    fn line(
        &self,
        cells: impl Iterator<Item = impl AsRef<str>>,
        widths: &[usize],
        text: &mut String,
    ) {
        let mut padding = 0;
        for (index, ((cell, column), &width)) in cells.zip(&self.columns).zip(widths).enumerate() {
            let cell = if self.screen.is_terminal() {
                cut(cell.as_ref(), width)
            } else {
                cell.as_ref().into()
            };
            let is_padded = column.is_numeric || index + 1 < widths.len();
            let spare = if is_padded {
                width.saturating_sub(cell.width())
            } else {
                0
            };
            if column.is_numeric {
                padding += spare;
            }
            if !cell.is_empty() {
                text.extend(std::iter::repeat_n(' ', std::mem::take(&mut padding)));
                text.push_str(&cell);
            }
            if !column.is_numeric {
                padding += spare;
            }
            padding += GAP;
        }
    }
}

fn is_time(field: &str) -> bool {
    matches!(field, TIMESTAMP | BUCKET)
}

fn cells<'c>(name: &str, column: &'c column::Column) -> Vec<Cow<'c, str>> {
    let cell = |row| {
        let text = column.str(row).unwrap_or_default();
        if is_time(name)
            && let Ok(millis) = text.parse()
            && let Ok(time) = jiff::Timestamp::from_millisecond(millis)
        {
            return format!("{time:.3}").into();
        }
        printable(text)
    };
    (0..column.len()).map(cell).collect()
}

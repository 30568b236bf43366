//! Aligned columns, printed as the rows come. In a terminal they are made to fit.

use std::borrow::Cow;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::Screen;
use crate::engine::Batch;
use crate::store::{self, BUCKET, Number, TIMESTAMP};
use crate::text::terminal::{cut, printable};

/// Outside a terminal, one long value does not push every other row's later columns out further
/// than this.
const MAX_PADDED_WIDTH: usize = 80;
/// Text is cut no shorter than this.
const MIN_TEXT_WIDTH: usize = 10;
const GAP: usize = 2;

pub struct Table {
    screen: Screen,
    /// Those under the last header.
    columns: Vec<Column>,
}

struct Column {
    name: String,
    /// Of its widest cell so far, the header included.
    width: usize,
    /// Only a terminal sets numbers apart.
    is_numeric: bool,
}

impl Column {
    /// A number or a time that is cut would be read as another.
    fn width_under(&self, cap: usize) -> usize {
        if self.is_numeric || is_time(&self.name) {
            self.width
        } else {
            self.width.min(cap.max(MIN_TEXT_WIDTH))
        }
    }
}

impl Table {
    pub fn new(screen: Screen) -> Self {
        Self {
            screen,
            columns: Vec::new(),
        }
    }

    /// The lines for these fields of the batch, under a header if they are not those of the last
    /// batch.
    pub fn render(&mut self, names: &[String], batch: &mut Batch) -> String {
        let values: Vec<_> = names.iter().map(|name| batch.column(name)).collect();
        let cells: Vec<Vec<Cow<str>>> = names
            .iter()
            .zip(&values)
            .map(|(name, column)| cells(name, column))
            .collect();
        let (mut text, is_new) = (
            String::new(),
            !self.columns.iter().map(|column| &column.name).eq(names),
        );
        if is_new {
            text += if self.columns.is_empty() { "" } else { "\n" };
            let is_numeric = self.screen.size.is_some();
            let column = |name: &String| Column {
                name: name.clone(),
                width: printable(name).width(),
                is_numeric,
            };
            self.columns = names.iter().map(column).collect();
        }
        let is_number =
            |cell: &Cow<str>| cell.is_empty() || !Number::parse(cell.as_bytes()).is_none();
        // Outside a terminal nothing follows the last column, which is often the longest to
        // measure.
        let measured = self
            .columns
            .len()
            .saturating_sub(usize::from(self.screen.size.is_none()));
        for (column, cells) in self.columns.iter_mut().zip(&cells).take(measured) {
            column.width = cells
                .iter()
                .map(|cell| cell.width())
                .fold(column.width, usize::max);
            column.is_numeric = column.is_numeric && cells.iter().all(is_number);
        }
        let widths = self.widths();
        if is_new {
            if widths.len() < names.len() {
                let hidden = names[widths.len()..].join(", ");
                let note = format!(
                    "no room for {} of {} columns: {hidden}",
                    names.len() - widths.len(),
                    names.len()
                );
                text += &self.screen.paint(
                    Style::new().dimmed(),
                    &cut(&printable(&note), self.screen.width()),
                );
                text.push('\n');
            }
            let mut header = String::new();
            self.line(
                names.iter().map(|name| printable(name)),
                &widths,
                &mut header,
            );
            text += &self.screen.paint(Style::new().bold(), &header);
            text.push('\n');
        }
        for row in 0..batch.len() {
            self.line(cells.iter().map(|cells| &cells[row]), &widths, &mut text);
            text.push('\n');
        }
        text
    }

    /// Of the columns that there is room for. The widest text gives way first.
    fn widths(&self) -> Vec<usize> {
        let Some((room, _)) = self.screen.size else {
            return self
                .columns
                .iter()
                .map(|column| column.width.min(MAX_PADDED_WIDTH))
                .collect();
        };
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
        widths(
            count,
            (0..=room).rfind(|&cap| fits(count, cap)).unwrap_or(0),
        )
        .collect()
    }

    fn line(
        &self,
        cells: impl Iterator<Item = impl AsRef<str>>,
        widths: &[usize],
        text: &mut String,
    ) {
        let mut padding = 0;
        for (index, ((cell, column), &width)) in cells.zip(&self.columns).zip(widths).enumerate() {
            let cell = if self.screen.size.is_some() {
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
            let (before, after) = if column.is_numeric {
                (spare, 0)
            } else {
                (0, spare)
            };
            padding += before;
            if !cell.is_empty() {
                text.extend(std::iter::repeat_n(' ', std::mem::take(&mut padding)));
                text.push_str(&cell);
            }
            padding += after + GAP;
        }
    }
}

fn is_time(field: &str) -> bool {
    matches!(field, TIMESTAMP | BUCKET)
}

fn cells<'c>(name: &str, column: &'c store::Column) -> Vec<Cow<'c, str>> {
    let cell = |row| {
        let text = column.str(row).unwrap_or_default();
        let time = is_time(name)
            .then(|| jiff::Timestamp::from_millisecond(text.parse().ok()?).ok())
            .flatten();
        time.map_or_else(|| printable(text), |time| format!("{time:.3}").into())
    };
    (0..column.len()).map(cell).collect()
}

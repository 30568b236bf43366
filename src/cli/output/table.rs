//! Aligned columns, printed as the rows come.

use std::borrow::Cow;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use crate::engine::{Batch, Plan};
use crate::profile::terminal::printable;
use crate::store::{Column, Name, RAWSTRING, TIMESTAMP};

/// One long value does not push every other row's later columns out further than this.
const MAX_PADDED_WIDTH: usize = 80;

pub struct Table<'a> {
    plan: Option<&'a Plan>,
    /// The columns under the last header, and their widths.
    columns: Vec<(Name, usize)>,
}

impl<'a> Table<'a> {
    pub fn new(plan: Option<&'a Plan>) -> Self {
        Self { plan, columns: Vec::new() }
    }

    /// Beside a whole line, the fields that came from it would only say it again.
    fn shown(&self, batch: &mut Batch) -> Vec<Name> {
        let mut names = batch.field_names();
        let plan = self.plan.filter(|plan| !plan.may_write(RAWSTRING));
        if let Some(plan) = plan.filter(|_| names.iter().any(|name| **name == *RAWSTRING)) {
            names.retain(|name| **name == *TIMESTAMP || plan.may_write(name));
            names.push(RAWSTRING.into());
        }
        names
    }

    pub fn write(&mut self, mut batch: Batch) -> io::Result<()> {
        let names = self.shown(&mut batch);
        let columns: Vec<Column> = names.iter().map(|name| batch.column(name)).collect();
        let cells: Vec<Vec<Cow<str>>> = names.iter().zip(&columns).map(|(name, column)| cells(name, column)).collect();
        let (mut text, is_new) = (String::new(), !self.columns.iter().map(|(name, _)| name).eq(&names));
        if is_new {
            text += if self.columns.is_empty() { "" } else { "\n" };
            self.columns = names.iter().map(|name| (name.clone(), printable(name).width())).collect();
        }
        for ((_, width), cells) in self.columns.iter_mut().zip(&cells).rev().skip(1) {
            *width = cells.iter().map(|cell| cell.width().min(MAX_PADDED_WIDTH)).fold(*width, usize::max);
        }
        if is_new {
            self.line(names.iter().map(|name| printable(name)), &mut text);
        }
        (0..batch.len()).for_each(|row| self.line(cells.iter().map(|cells| &cells[row]), &mut text));
        io::stdout().write_all(text.as_bytes())
    }

    fn line(&self, cells: impl Iterator<Item = impl AsRef<str>>, text: &mut String) {
        let mut padding = 0;
        for (index, (cell, (_, width))) in cells.zip(&self.columns).enumerate() {
            let cell = cell.as_ref();
            if !cell.is_empty() {
                text.extend(std::iter::repeat_n(' ', std::mem::take(&mut padding)));
                text.push_str(cell);
            }
            if index + 1 < self.columns.len() {
                padding += width.saturating_sub(cell.width()) + 2;
            }
        }
        text.push('\n');
    }
}

fn cells<'c>(name: &str, column: &'c Column) -> Vec<Cow<'c, str>> {
    let is_time = matches!(name, TIMESTAMP | "_bucket");
    let cell = |row| {
        let text = column.str(row).unwrap_or_default();
        let time = is_time.then(|| jiff::Timestamp::from_millisecond(text.parse().ok()?).ok()).flatten();
        time.map_or_else(|| printable(text), |time| format!("{time:.3}").into())
    };
    (0..column.len()).map(cell).collect()
}

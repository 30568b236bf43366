//! Time series as bars, one series under another, each on its own scale.

use std::collections::{BTreeMap, BTreeSet};

use anstyle::{AnsiColor, Style};
use indexmap::IndexMap;

use super::{Screen, date};
use crate::column::Column;
use crate::engine::Batch;
use crate::export::layout::ChartFields;
use crate::store::BUCKET;
use crate::text::terminal::{cut, printable};

const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const COLOURS: [AnsiColor; 5] = [
    AnsiColor::Blue,
    AnsiColor::Yellow,
    AnsiColor::Green,
    AnsiColor::Magenta,
    AnsiColor::Cyan,
];
/// The number of lines that the series share, within the bounds below for each.
const LINES: usize = 16;
const MIN_HEIGHT: usize = 2;
const MAX_HEIGHT: usize = 10;
const MAX_BAR_WIDTH: usize = 8;

/// The value of a series at each time.
type Points = BTreeMap<i64, f64>;

#[derive(Default)]
pub struct BarChart {
    times: BTreeSet<i64>,
    /// The series, by the parts of their names.
    series: IndexMap<Vec<String>, Points>,
}

/// The measures that all the series share, so that their bars line up.
struct ChartGrid<'a> {
    screen: Screen,
    /// The times that each bar covers.
    bars: Vec<&'a [i64]>,
    bar_width: usize,
    /// The number of lines for each series' bars.
    height: usize,
    /// The width of the labels to the left of the axis.
    margin: usize,
}

#[derive(Clone, Copy)]
struct ValueRange {
    low: f64,
    high: f64,
}

impl BarChart {
    /// Adds the rows if they can be drawn, and returns whether they are in the chart.
    pub fn add(&mut self, fields: &ChartFields, batch: &mut Batch) -> bool {
        let times = batch.column(BUCKET);
        let keys: Vec<Column> = fields
            .series
            .iter()
            .map(|field| batch.column(field))
            .collect();
        if has_overlapping_rows(&keys, &times, batch.len()) {
            return false;
        }
        let names_field = fields.values.len() > 1 || fields.series.is_empty();
        for field in &fields.values {
            for (row, number) in batch.column(field).row_numbers().enumerate() {
                let Some(time) = times.str(row).and_then(|time| time.parse().ok()) else {
                    continue;
                };
                self.times.insert(time);
                let value = number.to_f64();
                if !value.is_finite() {
                    continue;
                }
                let mut name: Vec<String> = keys
                    .iter()
                    .map(|key| key.str(row).unwrap_or("(none)").to_owned())
                    .collect();
                if names_field {
                    name.push(field.clone());
                }
                self.series.entry(name).or_default().insert(time, value);
            }
        }
        !self.series.is_empty()
    }

    pub fn render(&self, screen: Screen) -> String {
        let label_widths = self
            .series
            .values()
            .map(|points| ValueRange::of(points).with_zero().label_width());
        let Some(margin) = label_widths.max() else {
            return String::new();
        };
        let times: Vec<i64> = self.times.iter().copied().collect();
        let room = screen.width().saturating_sub(margin + 2).max(1);
        let bars: Vec<_> = times.chunks(times.len().div_ceil(room)).collect();
        let grid = ChartGrid {
            screen,
            bar_width: (room / bars.len()).min(MAX_BAR_WIDTH),
            bars,
            height: (LINES / self.series.len()).clamp(MIN_HEIGHT, MAX_HEIGHT),
            margin,
        };
        let mut lines = Vec::new();
        for ((name, points), &colour) in self.series.iter().zip(COLOURS.iter().cycle()) {
            lines.push(heading(name, points, screen));
            lines.extend(grid.bar_lines(points, colour));
        }
        lines.extend(grid.time_axis(times[0], times[times.len() - 1]));
        lines.join("\n") + "\n"
    }
}

/// Returns whether two rows have the same series and time, so that one would hide the other.
fn has_overlapping_rows(keys: &[Column], times: &Column, rows: usize) -> bool {
    let place = |row| -> Vec<_> {
        keys.iter()
            .chain([times])
            .map(|column| column.text(row))
            .collect()
    };
    let places: BTreeSet<_> = (0..rows).map(place).collect();
    places.len() < rows
}

fn heading(name: &[String], points: &Points, screen: Screen) -> String {
    let range = ValueRange::of(points);
    let last = points
        .values()
        .last()
        .map(|&value| figure(value))
        .unwrap_or_default();
    let heading = format!(
        "{}  min {}  max {}  last {last}",
        printable(&name.join(" · ")),
        figure(range.low),
        figure(range.high)
    );
    screen
        .paint(Style::new().bold(), &cut(&heading, screen.width()))
        .into_owned()
}

impl ChartGrid<'_> {
    /// Draws one series' bars, from the top line down.
    fn bar_lines(&self, points: &Points, colour: AnsiColor) -> Vec<String> {
        let scale = ValueRange::of(points).with_zero();
        let levels: Vec<usize> = self
            .bars
            .iter()
            .map(|times| self.eighths(points, times, scale))
            .collect();
        let margin = self.margin;
        let mut lines = Vec::new();
        for line in (0..self.height).rev() {
            let mut glyphs = String::new();
            for level in &levels {
                let glyph = EIGHTHS[level.saturating_sub(line * 8).min(8)];
                glyphs.extend(std::iter::repeat_n(glyph, self.bar_width));
            }
            let axis = if line == self.height - 1 {
                format!("{:>margin$} ┤", figure(scale.high))
            } else if line == 0 {
                format!("{:>margin$} ┤", figure(scale.low))
            } else {
                format!("{:margin$} │", "")
            };
            lines.push(axis + &self.screen.paint(colour.on_default(), glyphs.trim_end()));
        }
        lines
    }

    /// Returns the height of the bar over `times`, in eighths of a line. It is rounded up, so that
    /// a little never looks like nothing.
    fn eighths(&self, points: &Points, times: &[i64], scale: ValueRange) -> usize {
        let values = times.iter().filter_map(|time| points.get(time).copied());
        let highest = values.fold(scale.low, f64::max);
        let share = (highest - scale.low) / (scale.high - scale.low);
        (share * (self.height * 8) as f64).ceil() as usize
    }

    fn time_axis(&self, first: i64, last: i64) -> Vec<String> {
        let indent = " ".repeat(self.margin);
        let width = self.bars.len() * self.bar_width;
        let first = date(first);
        let last = date(last);
        let rest = width.saturating_sub(first.len() + 1);
        let mut lines = vec![
            format!("{indent} └{}", "─".repeat(width)),
            format!("{indent}  {first} {last:>rest$}"),
        ];
        let slots = self.bars[0].len();
        if slots > 1 {
            lines.push(format!("{indent}  a bar is the highest of {slots} slots"));
        }
        lines
    }
}

impl ValueRange {
    fn of(points: &Points) -> Self {
        Self {
            low: points.values().copied().fold(f64::INFINITY, f64::min),
            high: points.values().copied().fold(f64::NEG_INFINITY, f64::max),
        }
    }

    fn with_zero(self) -> Self {
        Self {
            low: self.low.min(0.0),
            high: self.high.max(0.0),
        }
    }

    fn label_width(self) -> usize {
        figure(self.low).len().max(figure(self.high).len())
    }
}

/// Formats a value as a whole number from 1,000 up, and otherwise to four digits.
fn figure(value: f64) -> String {
    let rounded = if value.abs() >= 1000.0 {
        value.round()
    } else {
        format!("{value:.3e}").parse().unwrap_or(value)
    };
    // Adding zero makes -0 into 0.
    let plain = (rounded + 0.0).to_string();
    if plain.len() > 15 {
        format!("{value:.3e}")
    } else {
        plain
    }
}

//! Time series as bars, one series under another, each on its own scale.

use std::collections::{BTreeMap, BTreeSet};

use anstyle::{AnsiColor, Style};
use indexmap::IndexMap;
use jiff::Timestamp;

use super::Screen;
use crate::engine::Batch;
use crate::export::layout;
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
/// The lines that the series share, within the bounds below for each.
const LINES: usize = 16;
const HEIGHTS: (usize, usize) = (2, 10);
const MAX_BAR_WIDTH: usize = 8;

#[derive(Default)]
pub struct Chart {
    times: BTreeSet<i64>,
    /// By name, then by time.
    series: IndexMap<Vec<String>, BTreeMap<i64, f64>>,
}

impl Chart {
    /// Says whether the rows are in the chart.
    pub fn add(
        &mut self,
        layout::Chart { series, values }: &layout::Chart,
        batch: &mut Batch,
    ) -> bool {
        let (times, keys) = (
            batch.column(BUCKET),
            Vec::from_iter(series.iter().map(|field| batch.column(field))),
        );
        // Rows that differ in some other way would hide each other.
        let place =
            |row| Vec::from_iter(keys.iter().chain([&times]).map(|column| column.text(row)));
        if (0..batch.len()).map(place).collect::<BTreeSet<_>>().len() < batch.len() {
            return false;
        }
        for field in values {
            for (row, value) in batch
                .column(field)
                .row_numbers()
                .map(|number| number.to_f64())
                .enumerate()
            {
                let Some(time) = times.str(row).and_then(|time| time.parse().ok()) else {
                    continue;
                };
                self.times.insert(time);
                if value.is_finite() {
                    let keys = keys.iter().map(|key| key.str(row).unwrap_or("(none)"));
                    let name =
                        keys.chain((values.len() > 1 || series.is_empty()).then_some(&**field));
                    self.series
                        .entry(name.map(str::to_owned).collect())
                        .or_default()
                        .insert(time, value);
                }
            }
        }
        !self.series.is_empty()
    }

    pub fn render(&self, screen: Screen) -> String {
        let scales: Vec<_> = self
            .series
            .values()
            .map(|points| extremes(points.values().chain(&[0.0])))
            .collect();
        let Some(margin) = scales
            .iter()
            .flatten()
            .map(|&bound| figure(bound).len())
            .max()
        else {
            return String::new();
        };
        let (times, room) = (
            Vec::from_iter(&self.times),
            screen.width().saturating_sub(margin + 2).max(1),
        );
        let bars: Vec<_> = times.chunks(times.len().div_ceil(room)).collect();
        let bar_width = (room / bars.len()).min(MAX_BAR_WIDTH);
        let height = (LINES / self.series.len()).clamp(HEIGHTS.0, HEIGHTS.1);
        let mut lines = Vec::new();
        for (((name, points), &[low, high]), colour) in
            self.series.iter().zip(&scales).zip(COLOURS.iter().cycle())
        {
            let [least, most] = extremes(points.values()).map(figure);
            let last = points
                .values()
                .last()
                .map(|&value| figure(value))
                .unwrap_or_default();
            let heading = format!(
                "{}  min {least}  max {most}  last {last}",
                printable(&name.join(" · "))
            );
            lines.push(
                screen
                    .paint(Style::new().bold(), &cut(&heading, screen.width()))
                    .into_owned(),
            );
            // Rounded up, so that a little never looks like nothing.
            let level = |bar: &&[&i64]| {
                let value = bar
                    .iter()
                    .filter_map(|time| points.get(time).copied())
                    .fold(low, f64::max);
                ((value - low) / (high - low) * (height * 8) as f64).ceil() as usize
            };
            let levels: Vec<usize> = bars.iter().map(level).collect();
            for line in (0..height).rev() {
                let glyph = |level: &usize| {
                    std::iter::repeat_n(EIGHTHS[level.saturating_sub(line * 8).min(8)], bar_width)
                };
                let glyphs: String = levels.iter().flat_map(glyph).collect();
                let label = [(height - 1, high), (0, low)]
                    .into_iter()
                    .find(|&(at, _)| at == line);
                let (label, tick) =
                    label.map_or((String::new(), '│'), |(_, bound)| (figure(bound), '┤'));
                lines.push(format!(
                    "{label:>margin$} {tick}{}",
                    screen.paint(colour.on_default(), glyphs.trim_end())
                ));
            }
        }
        let width = bars.len() * bar_width;
        let [first, last] = [times[0], times[times.len() - 1]].map(|&time| {
            Timestamp::from_millisecond(time).map_or(time.to_string(), |time| time.to_string())
        });
        lines.push(format!("{:margin$} └{}", "", "─".repeat(width)));
        let rest = width.saturating_sub(first.len() + 1);
        lines.push(format!("{:margin$}  {first} {last:>rest$}", ""));
        lines.extend((bars[0].len() > 1).then(|| {
            format!(
                "{:margin$}  a bar is the highest of {} slots",
                "",
                bars[0].len()
            )
        }));
        lines.join("\n") + "\n"
    }
}

fn extremes<'a>(values: impl Iterator<Item = &'a f64>) -> [f64; 2] {
    values.fold(
        [f64::INFINITY, f64::NEG_INFINITY],
        |[least, most], &value| [least.min(value), most.max(value)],
    )
}

/// Whole from 1,000 up, and otherwise to four digits.
fn figure(value: f64) -> String {
    let rounded = if value.abs() >= 1000.0 {
        value.round()
    } else {
        format!("{value:.3e}").parse().unwrap_or(value)
    };
    let plain = (rounded + 0.0).to_string();
    if plain.len() > 15 {
        format!("{value:.3e}")
    } else {
        plain
    }
}

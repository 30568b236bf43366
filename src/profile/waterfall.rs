//! One run as a table with bars, for a terminal.

use std::ops::Range;
use std::time::Duration;

use bytesize::ByteSize;
use unicode_width::UnicodeWidthStr;

use super::display::{readable_time, with_commas};
use super::timeline::{Bar, NestedBar, RunPart, flattened, timeline};
use super::{Outcome, PipelineProfile, Prefilters, Run};
use crate::text::terminal::{cut, one_line};

/// The narrowest table in which the numbers still fit.
const MIN_WIDTH: usize = 60;
const MAX_BAR_WIDTH: usize = 40;
const HEADINGS: RowCells<&str> = ["id", "step", "in", "out", "time", "share"];
/// The only column that is aligned to the left, and is cut to fit.
const TEXT_COLUMN: usize = 1;
const GAP: &str = "  ";
/// The mark at the end of the row with the most work.
pub const BOTTLENECK_MARK: &str = " ◀";
const LONG_BOTTLENECK_MARK: &str = " ◀ bottleneck";
const MIN_WIDTH_FOR_LONG_MARK: usize = 100;

type RowCells<T> = [T; 6];

/// Draws a run as plain text, in lines of at most `width` columns (60 at least). Only an error, a
/// warning or a hint may be longer.
pub fn waterfall(run: &Run, width: usize) -> String {
    let width = width.max(MIN_WIDTH);
    // Reading files costs the same whatever the query, and would always be the bottleneck.
    let mut run = run.clone();
    let reading = take_scan_time(&mut run.profile.pipeline);
    // Waiting is not the query's work, and could dwarf every bar.
    let mut bars = timeline(&run);
    let waited = take_wait(&mut bars);

    let mut lines = Vec::new();
    for line in [
        &heading(&run, waited, reading),
        &run.profile.query.written,
        &skip_summary(&run.profile.pipeline.prefilters),
    ] {
        lines.push(cut(&one_line(line), width).into_owned());
    }
    lines.push(String::new());
    lines.extend(table(
        &bars,
        waited.unwrap_or_default()..run.duration,
        width,
    ));
    if let Outcome::Error { message, .. } = &run.outcome {
        lines.push(format!("error: {}", one_line(message)));
    }
    for warning in &run.profile.warnings {
        lines.push(format!("warning: {}", one_line(warning)));
    }
    lines.extend(run.profile.hints.iter().map(ToString::to_string));
    lines
        .iter()
        .flat_map(|line| [line.trim_end(), "\n"])
        .collect()
}

/// Removes the work of reading files from a pipeline and its subqueries, and returns its sum.
fn take_scan_time(pipeline: &mut PipelineProfile) -> Duration {
    let mut total = Duration::ZERO;
    for segment in &mut pipeline.segments {
        total += std::mem::take(&mut segment.scan);
    }
    for subquery in &mut pipeline.subqueries {
        total += take_scan_time(&mut subquery.pipeline);
    }
    total
}

/// Removes the bar of the wait before planning, if there is one, and returns when it ended.
fn take_wait(bars: &mut Vec<Bar>) -> Option<Duration> {
    let index = bars
        .iter()
        .position(|bar| matches!(bar.part, RunPart::Wait))?;
    Some(bars.remove(index).interval.end)
}

fn heading(run: &Run, waited: Option<Duration>, reading: Duration) -> String {
    let mut heading = match &run.name {
        Some(name) => format!("query {name}"),
        None => "query".to_owned(),
    };
    heading += &format!(
        " · {} · {}",
        run.outcome.name(),
        readable_time(run.duration)
    );
    if let Some(waited) = waited {
        heading += &format!(" ({} waiting)", readable_time(waited));
    }
    if !reading.is_zero() {
        heading += &format!(" · {} of work reading files", readable_time(reading));
    }
    heading
}

fn skip_summary(prefilters: &Prefilters) -> String {
    let mut summary = format!(
        "skip rate {}% · searched {} · skipped {}",
        prefilters.skip_percent(),
        ByteSize(prefilters.bytes_searched),
        ByteSize(prefilters.bytes_skipped())
    );
    let mut causes = Vec::new();
    for (cause, bytes) in prefilters.skipped.by_cause() {
        if bytes > 0 {
            causes.push(cause);
        }
    }
    if !causes.is_empty() {
        summary += &format!(" by {}", causes.join(", "));
    }
    summary
}

/// Returns the line of headings, and a line for each bar. The bars' column spans `axis`.
fn table(bars: &[Bar], axis: Range<Duration>, width: usize) -> Vec<String> {
    let total_work = bars.iter().map(|bar| bar.work).sum();
    let rows = flattened(bars);
    let cells: Vec<_> = rows.iter().map(|row| row_cells(row, total_work)).collect();
    let mark = if width >= MIN_WIDTH_FOR_LONG_MARK {
        LONG_BOTTLENECK_MARK
    } else {
        BOTTLENECK_MARK
    };
    let widths = ColumnWidths::fit(&cells, width - mark.width());
    let bottleneck = bottleneck(&rows);

    let mut lines = vec![aligned(&HEADINGS, &widths.cells)];
    for (index, row) in rows.iter().enumerate() {
        let mut line = aligned(&cells[index], &widths.cells);
        line += &draw_bar(row.bar, &axis, widths.bar);
        if bottleneck == Some(index) {
            line += mark;
        }
        lines.push(line);
    }
    lines
}

struct ColumnWidths {
    cells: RowCells<usize>,
    bar: usize,
}

impl ColumnWidths {
    /// Gives the numbers all the room that they need. The steps' text gets at most three fifths of
    /// the rest, and the bars get what is left.
    fn fit(rows: &[RowCells<String>], width: usize) -> Self {
        let mut cells = HEADINGS.map(str::len);
        for row in rows {
            for (widest, cell) in cells.iter_mut().zip(row) {
                *widest = cell.width().max(*widest);
            }
        }
        let numbers = cells.iter().sum::<usize>() - cells[TEXT_COLUMN];
        let room = width.saturating_sub(numbers + GAP.len() * cells.len());
        cells[TEXT_COLUMN] = cells[TEXT_COLUMN].min(room * 3 / 5);
        let bar = (room - cells[TEXT_COLUMN]).clamp(1, MAX_BAR_WIDTH);
        Self { cells, bar }
    }
}

/// Returns the index of the row with the most work. A subquery's row only sums up its children, so
/// it does not count.
fn bottleneck(rows: &[NestedBar]) -> Option<usize> {
    let is_working_leaf = |bar: &Bar| bar.children.is_empty() && !bar.work.is_zero();
    (0..rows.len())
        .filter(|&index| is_working_leaf(rows[index].bar))
        .max_by_key(|&index| rows[index].bar.work)
}

fn row_cells(&NestedBar { bar, depth }: &NestedBar, total_work: Duration) -> RowCells<String> {
    let name = bar.part.name();
    let text = bar.part.written().unwrap_or(&name);
    let [id, events_in, events_out] = match bar.part.step() {
        Some(step) => [
            step.id.to_string(),
            with_commas(step.counts.events_in),
            with_commas(step.counts.events_out),
        ],
        None => [const { String::new() }; 3],
    };
    let share = bar
        .work
        .div_duration_f64(total_work.max(Duration::from_nanos(1)));
    [
        id,
        "│ ".repeat(depth) + &one_line(text),
        events_in,
        events_out,
        readable_time(bar.work),
        format!("{:.0}%", share * 100.0),
    ]
}

fn aligned(cells: &RowCells<impl AsRef<str>>, widths: &RowCells<usize>) -> String {
    let mut line = String::new();
    for (column, cell) in cells.iter().enumerate() {
        let text = cut(cell.as_ref(), widths[column]);
        let padding = " ".repeat(widths[column].saturating_sub(text.width()));
        if column == TEXT_COLUMN {
            line += &format!("{text}{padding}{GAP}");
        } else {
            line += &format!("{padding}{text}{GAP}");
        }
    }
    line
}

/// Draws a bar at its place in `width` columns that span `axis`.
fn draw_bar(bar: &Bar, axis: &Range<Duration>, width: usize) -> String {
    let length = (axis.end - axis.start).max(Duration::from_nanos(1));
    let column =
        |at: Duration| ((at - axis.start).div_duration_f64(length) * width as f64).round() as usize;
    let start = column(bar.interval.start);
    let end = column(bar.interval.end);
    if start == end {
        return " ".repeat(start.min(width - 1)) + "▏";
    }
    let block = if bar.children.is_empty() {
        "█"
    } else {
        "░"
    };
    " ".repeat(start) + &block.repeat(end - start)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::{Profile, fixture};

    #[test]
    fn shows_each_step_and_marks_the_bottleneck() {
        let expected = "\
query logins · ok · 100.0 ms (5.0 ms waiting) · 10.0 ms of work reading files
password = hunter2 | groupBy(service) | sort()
skip rate 75% · searched 1.0 MiB · skipped 3.0 MiB by tag

id  step                       in  out      time  share
    plan                                  5.0 ms     3%  ██
    table: hunter2                       10.0 ms     6%    ░░░
    │ prefilters                            0 µs     0%    ▏
 1  │ event = hunter2         500   20   10.0 ms     6%    ███
    prefilters                            4.0 ms     3%       ▏
 1  password = hunter2  1,250,000  300  100.0 ms    65%       █████████████████ ◀ bottleneck
 2  groupBy(service)          300    2   20.0 ms    13%                        ████
    merge                                 6.0 ms     4%                            █
 3  sort()                      2    2    8.0 ms     5%                             ██
    output                                2.0 ms     1%                               █
warning: sort kept its first 200 rows
";
        let shown = waterfall(&fixture::run(Some("logins")), 100);
        assert_eq!(shown, expected, "\n{shown}");
    }

    #[test]
    fn any_text_fits_the_width_and_holds_no_control_character() {
        let mut run = fixture::run(Some("a\x1b[2J"));
        let text = "\x1b]0;title\x07 \u{9b}\u{202e}\r\n日本語".repeat(20);
        run.profile.pipeline.segments[0].steps[0].text.written = text.clone();
        run.profile.query.written = text;
        for width in [0, 60, 80, 99, 100, 300] {
            for line in waterfall(&run, width).split('\n') {
                assert!(line.width() <= width.max(MIN_WIDTH), "{line}");
                assert!(
                    !line.contains(|c: char| c.is_control() || c == '\u{202e}'),
                    "{line:?}"
                );
            }
        }
    }

    #[test]
    fn a_run_that_failed_before_any_step_shows_its_error() {
        let outcome = Outcome::Error {
            kind: "memory".into(),
            message: "too many groups".into(),
        };
        let run = Run {
            outcome,
            duration: Duration::ZERO,
            profile: Profile::default(),
            ..fixture::run(None)
        };
        assert!(waterfall(&run, 80).ends_with("error: too many groups\n"));
    }
}

//! One run as a table with bars, for a terminal.

use std::ops::Range;
use std::time::Duration;

use bytesize::ByteSize;
use unicode_width::UnicodeWidthStr;

use super::figures::{time, with_commas};
use super::timeline::{Bar, Part, timeline, with_depths};
use super::{Outcome, Pipeline, Prefilters, Run};
use crate::text::terminal::{cut, one_line};

/// Narrower than this, the figures no longer fit.
const MIN_WIDTH: usize = 60;
const MAX_BAR_WIDTH: usize = 40;
const HEADINGS: Cells<&str> = ["id", "step", "in", "out", "time", "share"];
const TEXT_COLUMN: usize = 1;
const GAP: &str = "  ";
/// Ends the row with the most work, and is spelt out where there is room.
pub const MARK: &str = " ◀";
const MARKS: [&str; 2] = [MARK, " ◀ bottleneck"];

type Cells<T> = [T; 6];

/// Plain text, in lines of at most `width` columns (60 at least). Only an error, a warning or a
/// hint may be longer.
pub fn waterfall(run: &Run, width: usize) -> String {
    let width = width.max(MIN_WIDTH);
    // Reading files costs the same whatever the query, and would always be the bottleneck.
    let mut run = run.clone();
    let reading = take_scan_time(&mut run.profile.pipeline);
    let mut bars = timeline(&run);
    let mut heading = format!(
        "{} · {} · {}",
        run.name
            .as_ref()
            .map_or("query".into(), |name| format!("query {name}")),
        run.outcome.name(),
        time(run.duration)
    );
    // Waiting is not the query's work, and could dwarf every bar.
    let waited = bars
        .extract_if(.., |bar| matches!(bar.part, Part::Wait))
        .next()
        .map(|bar| bar.interval.end);
    heading.extend(waited.map(|waited| format!(" ({} waiting)", time(waited))));

    heading.extend(
        (!reading.is_zero()).then(|| format!(" · {} of work reading files", time(reading))),
    );

    let above = [
        heading,
        run.profile.query.written.clone(),
        skipping(&run.profile.pipeline.prefilters),
    ];
    let mut lines = Vec::from(above.map(|line| cut(&one_line(&line), width).into_owned()));
    lines.push(String::new());
    lines.extend(table(
        &bars,
        waited.unwrap_or_default()..run.duration,
        width,
    ));
    if let Outcome::Error { message, .. } = &run.outcome {
        lines.push(format!("error: {}", one_line(message)));
    }
    lines.extend(
        run.profile
            .warnings
            .iter()
            .map(|warning| format!("warning: {}", one_line(warning))),
    );
    lines.extend(run.profile.hints.iter().map(ToString::to_string));
    lines
        .iter()
        .flat_map(|line| [line.trim_end(), "\n"])
        .collect()
}

fn take_scan_time(pipeline: &mut Pipeline) -> Duration {
    let own = pipeline
        .segments
        .iter_mut()
        .map(|segment| std::mem::take(&mut segment.scan));
    own.chain(
        pipeline
            .subqueries
            .iter_mut()
            .map(|subquery| take_scan_time(&mut subquery.pipeline)),
    )
    .sum()
}

fn skipping(prefilters: &Prefilters) -> String {
    let (searched, skipped) = (prefilters.bytes_searched, prefilters.bytes_skipped());
    let causes = prefilters
        .skipped
        .by_cause()
        .into_iter()
        .filter(|&(_, bytes)| bytes > 0);
    let causes = causes
        .map(|(cause, _)| cause)
        .collect::<Vec<_>>()
        .join(", ");
    let by = if causes.is_empty() {
        causes
    } else {
        format!(" by {causes}")
    };
    let percent = u128::from(skipped) * 100 / u128::from(searched + skipped).max(1);
    format!(
        "skip rate {percent}% · searched {} · skipped {}{by}",
        ByteSize(searched),
        ByteSize(skipped)
    )
}

fn table(bars: &[Bar], axis: Range<Duration>, width: usize) -> Vec<String> {
    let total = bars.iter().map(|bar| bar.work).sum();
    let rows = with_depths(bars, 0);
    let cells: Vec<_> = rows
        .iter()
        .map(|&(bar, depth)| cells(bar, depth, total))
        .collect();
    let mut widths: Cells<usize> = std::array::from_fn(|column| {
        cells
            .iter()
            .map(|row| row[column].width())
            .fold(HEADINGS[column].len(), usize::max)
    });

    let mark = MARKS[usize::from(width >= 100)];
    let figures = widths.iter().sum::<usize>() - widths[TEXT_COLUMN] + GAP.len() * widths.len();
    let room = width.saturating_sub(figures + mark.width());
    widths[TEXT_COLUMN] = widths[TEXT_COLUMN].min(room * 3 / 5);
    let bar_width = (room - widths[TEXT_COLUMN]).clamp(1, MAX_BAR_WIDTH);

    let leaves = rows
        .iter()
        .map(|&(bar, _)| bar)
        .filter(|bar| bar.children.is_empty() && !bar.work.is_zero());
    let bottleneck = leaves.max_by_key(|bar| bar.work);
    let body = rows.iter().zip(&cells).map(|(&(bar, _), cells)| {
        let mark = if bottleneck.is_some_and(|slowest| std::ptr::eq(slowest, bar)) {
            mark
        } else {
            ""
        };
        aligned(cells, &widths) + &drawn(bar, &axis, bar_width) + mark
    });
    [aligned(&HEADINGS, &widths)]
        .into_iter()
        .chain(body)
        .collect()
}

fn cells(bar: &Bar, depth: usize, total: Duration) -> Cells<String> {
    let none = String::new;
    let (id, text, events) = match bar.part {
        Part::Step(step, _) => (
            step.id.to_string(),
            step.text.written.as_str().into(),
            [step.counts.events_in, step.counts.events_out].map(with_commas),
        ),
        Part::Subquery(subquery) => (
            none(),
            subquery.label.written.as_str().into(),
            [none(), none()],
        ),
        part => (none(), part.name(), [none(), none()]),
    };
    let [events_in, events_out] = events;
    let share = bar
        .work
        .div_duration_f64(total.max(Duration::from_nanos(1)));
    [
        id,
        "│ ".repeat(depth) + &one_line(&text),
        events_in,
        events_out,
        time(bar.work),
        format!("{:.0}%", share * 100.0),
    ]
}

fn aligned(cells: &Cells<impl AsRef<str>>, widths: &Cells<usize>) -> String {
    let cell = |(column, (text, &width)): (usize, (&str, &usize))| {
        let text = cut(text, width).into_owned();
        let padding = " ".repeat(width.saturating_sub(text.width()));
        if column == TEXT_COLUMN {
            text + &padding + GAP
        } else {
            padding + &text + GAP
        }
    };
    cells
        .iter()
        .map(AsRef::as_ref)
        .zip(widths)
        .enumerate()
        .map(cell)
        .collect()
}

fn drawn(bar: &Bar, axis: &Range<Duration>, width: usize) -> String {
    let length = (axis.end - axis.start).max(Duration::from_nanos(1));
    let column =
        |at: Duration| ((at - axis.start).div_duration_f64(length) * width as f64).round() as usize;
    let (start, end) = (column(bar.interval.start), column(bar.interval.end));
    match end - start {
        0 => " ".repeat(start.min(width - 1)) + "▏",
        cells => {
            " ".repeat(start)
                + &if bar.children.is_empty() {
                    "█"
                } else {
                    "░"
                }
                .repeat(cells)
        }
    }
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

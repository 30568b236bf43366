//! Prints a query's rows.

mod chart;
mod csv;
mod json;
mod screen;
mod table;

use std::io::{self, Write};
use std::ops::ControlFlow;

use anstyle::{AnsiColor, Style};

use self::chart::BarChart;
use self::csv::CsvSpool;
pub use self::json::{TerminalSafeJson, print_json};
pub use self::screen::Screen;
use self::table::AlignedTable;
use crate::engine::{Batch, Plan, RowSink};
use crate::export::layout::ResultLayout;
use crate::export::rows::{JsonFraming, JsonRows};
use crate::profile::waterfall::{BOTTLENECK_MARK, waterfall};
use crate::profile::{Run, ViewRow};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum OutputFormat {
    /// Aligned columns, for people
    Table,
    /// Bars for a time series, and a table for anything else
    Chart,
    /// What the HTTP API would answer, with the profile
    Json,
    /// A JSON object for each row
    Ndjson,
    /// With a header
    Csv,
}

type ByteSink<'a> = &'a mut (dyn Write + Send);

pub struct Printer<'a> {
    writer: FormatWriter<'a>,
    error: Option<io::Error>,
    /// Whether it takes no more rows; [`Self::finish`] says why.
    pub has_stopped: bool,
}

enum FormatWriter<'a> {
    TableOrChart(TableOrChart<'a>),
    Json(JsonRows<TerminalSafeJson<ByteSink<'a>>>),
    Csv(Box<CsvSpool>, ByteSink<'a>),
}

struct TableOrChart<'a> {
    plan: Option<&'a Plan>,
    screen: Screen,
    table: AlignedTable,
    chart: Option<BarChart>,
    out: ByteSink<'a>,
}

impl TableOrChart<'_> {
    fn write(&mut self, mut batch: Batch) -> io::Result<()> {
        let layout = ResultLayout::new(self.plan, &batch.field_names());
        if let Some(chart) = &mut self.chart
            && let Some(fields) = &layout.chart
            && chart.add(fields, &mut batch)
        {
            return Ok(());
        }
        self.out
            .write_all(self.table.render(&layout.columns, &mut batch).as_bytes())
    }

    fn finish(self) -> io::Result<()> {
        match self.chart {
            Some(chart) => self.out.write_all(chart.render(self.screen).as_bytes()),
            None => Ok(()),
        }
    }
}

impl<'a> Printer<'a> {
    /// Makes a printer. `out` must lead to standard output.
    pub fn new(output: OutputFormat, plan: Option<&'a Plan>, out: ByteSink<'a>) -> Self {
        let screen = Screen::of_stdout();
        let writer = match output {
            OutputFormat::Table | OutputFormat::Chart => {
                let chart = (output == OutputFormat::Chart).then(BarChart::default);
                FormatWriter::TableOrChart(TableOrChart {
                    plan,
                    screen,
                    table: AlignedTable::new(screen),
                    chart,
                    out,
                })
            }
            OutputFormat::Json => {
                FormatWriter::Json(JsonRows::new(TerminalSafeJson(out), JsonFraming::Reply))
            }
            OutputFormat::Ndjson => {
                FormatWriter::Json(JsonRows::new(TerminalSafeJson(out), JsonFraming::Lines))
            }
            OutputFormat::Csv => FormatWriter::Csv(Box::default(), out),
        };
        Self {
            writer,
            error: None,
            has_stopped: false,
        }
    }

    /// Prints what was held back, or returns the error that stopped the printer. Only
    /// [`OutputFormat::Json`] needs the run.
    pub fn finish(self, run: Option<&Run>) -> io::Result<()> {
        if let Some(error) = self.error {
            return Err(error);
        }
        match self.writer {
            FormatWriter::TableOrChart(writer) => writer.finish(),
            FormatWriter::Json(rows) => rows.finish(run),
            FormatWriter::Csv(csv, out) => csv.finish(out),
        }
    }
}

impl RowSink for Printer<'_> {
    fn wants_every_field(&self) -> bool {
        !matches!(self.writer, FormatWriter::TableOrChart(_))
    }

    fn accept(&mut self, batch: Batch) -> ControlFlow<()> {
        match &mut self.writer {
            FormatWriter::Json(rows) => self.has_stopped = rows.accept(batch).is_break(),
            FormatWriter::TableOrChart(writer) => self.error = writer.write(batch).err(),
            FormatWriter::Csv(csv, _) => self.error = csv.write(batch).err(),
        }
        self.has_stopped |= self.error.is_some();
        if self.has_stopped {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}

pub fn print_rows(rows: &[ViewRow], output: OutputFormat, run: Option<&Run>) -> io::Result<()> {
    let mut out = io::stdout();
    let mut printer = Printer::new(output, None, &mut out);
    let _ = printer.accept(Batch::from_rows(rows));
    printer.finish(run)
}

/// Prints a run's waterfall, and an empty line.
pub fn print_waterfall(run: &Run) -> io::Result<()> {
    let screen = Screen::of_stdout();
    let style = |index, line: &str| match index {
        0 => Style::new().bold(),
        _ if line.contains(BOTTLENECK_MARK) => AnsiColor::Yellow.on_default(),
        _ => Style::new(),
    };
    let text = waterfall(run, screen.width());
    let lines = text
        .lines()
        .enumerate()
        .map(|(index, line)| screen.paint(style(index, line), line) + "\n");
    writeln!(io::stdout(), "{}", lines.collect::<String>())
}

/// Formats epoch milliseconds in RFC 3339, or as they are if they lie beyond the calendar.
pub fn date(millis: i64) -> String {
    match jiff::Timestamp::from_millisecond(millis) {
        Ok(time) => time.to_string(),
        Err(_) => millis.to_string(),
    }
}

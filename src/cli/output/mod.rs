//! Prints a query's rows.

mod chart;
mod csv;
mod json;
mod screen;
mod table;

use std::io::{self, Write};
use std::ops::ControlFlow;

use anstyle::{AnsiColor, Style};

use self::chart::Chart;
use self::csv::Csv;
pub use self::json::{Escaped, print_json};
pub use self::screen::Screen;
use self::table::Table;
use crate::engine::{Batch, Plan, RowSink};
use crate::export::layout::Layout;
use crate::export::rows::{Framing, JsonRows};
use crate::profile::waterfall::{MARK, waterfall};
use crate::profile::{Row, Run};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Output {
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

type Out<'a> = &'a mut (dyn Write + Send);

pub struct Printer<'a> {
    writer: Writer<'a>,
    error: Option<io::Error>,
    /// Whether it takes no more rows; [`Self::finish`] says why.
    pub has_stopped: bool,
}

enum Writer<'a> {
    ForPeople(ForPeople<'a>),
    Json(JsonRows<Escaped<Out<'a>>>),
    Csv(Box<Csv>, Out<'a>),
}

struct ForPeople<'a> {
    plan: Option<&'a Plan>,
    screen: Screen,
    table: Table,
    chart: Option<Chart>,
    out: Out<'a>,
}

impl ForPeople<'_> {
    fn write(&mut self, mut batch: Batch) -> io::Result<()> {
        let layout = Layout::new(self.plan, &batch.field_names());
        if self
            .chart
            .as_mut()
            .zip(layout.chart)
            .is_some_and(|(chart, fields)| chart.add(&fields, &mut batch))
        {
            return Ok(());
        }
        self.out
            .write_all(self.table.render(&layout.columns, &mut batch).as_bytes())
    }
}

impl<'a> Printer<'a> {
    /// `out` leads to standard output.
    pub fn new(output: Output, plan: Option<&'a Plan>, out: Out<'a>) -> Self {
        let screen = Screen::of_stdout();
        let writer = match output {
            Output::Table | Output::Chart => {
                let chart = (output == Output::Chart).then(Chart::default);
                Writer::ForPeople(ForPeople {
                    plan,
                    screen,
                    table: Table::new(screen),
                    chart,
                    out,
                })
            }
            Output::Json => Writer::Json(JsonRows::new(Escaped(out), Framing::Reply)),
            Output::Ndjson => Writer::Json(JsonRows::new(Escaped(out), Framing::Lines)),
            Output::Csv => Writer::Csv(Box::default(), out),
        };
        Self {
            writer,
            error: None,
            has_stopped: false,
        }
    }

    /// Only [`Output::Json`] needs the run.
    pub fn finish(self, run: Option<&Run>) -> io::Result<()> {
        self.error.map_or(Ok(()), Err)?;
        match self.writer {
            Writer::ForPeople(ForPeople {
                chart, screen, out, ..
            }) => chart.map_or(Ok(()), |chart| {
                out.write_all(chart.render(screen).as_bytes())
            }),
            Writer::Json(rows) => rows.finish(run),
            Writer::Csv(csv, out) => csv.finish(out),
        }
    }
}

impl RowSink for Printer<'_> {
    fn wants_every_field(&self) -> bool {
        !matches!(self.writer, Writer::ForPeople(_))
    }

    fn accept(&mut self, batch: Batch) -> ControlFlow<()> {
        match &mut self.writer {
            Writer::Json(rows) => self.has_stopped = rows.accept(batch).is_break(),
            Writer::ForPeople(writer) => self.error = writer.write(batch).err(),
            Writer::Csv(csv, _) => self.error = csv.write(batch).err(),
        }
        self.has_stopped |= self.error.is_some();
        if self.has_stopped {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}

pub fn print_rows(rows: &[Row], output: Output, run: Option<&Run>) -> io::Result<()> {
    let mut out = io::stdout();
    let mut printer = Printer::new(output, None, &mut out);
    let _ = printer.accept(Batch::from_rows(rows));
    printer.finish(run)
}

/// Prints a run's waterfall, and an empty line.
pub fn show(run: &Run) -> io::Result<()> {
    let screen = Screen::of_stdout();
    let style = |index, line: &str| match index {
        0 => Style::new().bold(),
        _ if line.contains(MARK) => AnsiColor::Yellow.on_default(),
        _ => Style::new(),
    };
    let text = waterfall(run, screen.width());
    let lines = text
        .lines()
        .enumerate()
        .map(|(index, line)| screen.paint(style(index, line), line) + "\n");
    writeln!(io::stdout(), "{}", lines.collect::<String>())
}

//! `tailspan profile` and `tailspan explain`.

use std::io::{self, Write};

use clap::{Args, ValueEnum};

use super::output::{Output, Screen, print_json, print_rows, show};
use super::progress::Progress;
use super::query::Reply;
use super::request::{Purpose, Request, Target};
use super::{Failure, tell};
use crate::daemon::{FLUSH_TIME, start_exporter};
use crate::engine::{self, DiscardRows};
use crate::export::comparison::compare;
use crate::export::traces::OtlpOptions;
use crate::profile::compare::Comparison;
use crate::profile::explanation::{Explanation, word};
use crate::profile::{Row, Run, as_table, slices};
use crate::schedule::Stopwatch;
use crate::server::client::Endpoint;

/// Of the slices. In a terminal, these would crowd out the ones that say more.
const BULKY_COLUMNS: [&str; 4] = ["qid", "node", "segment_start", "segment_end"];

#[derive(Args)]
pub struct ProfileArgs {
    #[command(flatten)]
    request: Request,
    /// What to show
    #[arg(long, value_enum, default_value_t)]
    view: View,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum View {
    /// A waterfall of the steps
    #[default]
    Steps,
    /// A row for each step on each worker
    Slices,
    /// The index and scan strategies side by side
    Compare,
}

pub fn profile(ProfileArgs { request, view }: &ProfileArgs) -> Result<(), Failure> {
    let stopwatch = Stopwatch::start();
    let target = request.target(if *view == View::Compare {
        Purpose::Comparison
    } else {
        Purpose::Profile
    })?;
    if *view == View::Compare {
        let comparison = match &target {
            Target::Files(local) => Progress::of(&local.files).during(|| {
                compare(|strategy, rows| local.run(strategy, Stopwatch::start(), rows))
            })?,
            Target::Daemon(remote) => remote.ask(Endpoint::Compare, request.strategy)?.1,
        };
        print_comparison(&comparison, request.output())?;
        return export(&target, &[&comparison.index, &comparison.scan]);
    }
    let run = match &target {
        Target::Files(local) => Progress::of(&local.files)
            .during(|| local.run(request.strategy, stopwatch, &mut DiscardRows))?,
        Target::Daemon(remote) => {
            remote
                .ask::<Reply>(Endpoint::Query, request.strategy)?
                .1
                .profile
        }
    };
    match (view, request.output()) {
        (View::Steps, Output::Table | Output::Chart) => show(&run)?,
        (View::Steps, Output::Json) => print_json(&run)?,
        (View::Steps, output) => print_rows(
            &as_table::rows(&run.profile.pipeline, true),
            output,
            Some(&run),
        )?,
        (_, Output::Table | Output::Chart) if Screen::of_stdout().size.is_some() => {
            let mut rows = slices::rows(&run);
            rows.iter_mut()
                .for_each(|row| row.retain(|(column, _)| !BULKY_COLUMNS.contains(column)));
            print_rows(&rows, Output::Table, None)?;
        }
        (_, output) => print_rows(&slices::rows(&run), output, Some(&run))?,
    }
    if !matches!(
        (view, request.output()),
        (View::Steps, Output::Table | Output::Chart)
    ) {
        run.profile
            .warnings
            .iter()
            .for_each(|warning| tell("warning", warning));
    }
    export(&target, &[&run])
}

/// A daemon exports its own runs.
fn export(target: &Target, runs: &[&Run]) -> Result<(), Failure> {
    if matches!(target, Target::Files(_))
        && let Some(exporter) = start_exporter(&OtlpOptions::default())?
    {
        runs.iter()
            .filter_map(|run| exporter.submit(run, None))
            .for_each(|id| tell("trace", &id.to_string()));
        exporter.shutdown(FLUSH_TIME);
    }
    Ok(())
}

fn print_comparison(comparison: &Comparison, output: Output) -> io::Result<()> {
    match output {
        Output::Table | Output::Chart => {
            for (name, run) in [("index", &comparison.index), ("scan", &comparison.scan)] {
                write!(io::stdout(), "{name}: ").and_then(|()| show(run))?;
            }
            write!(io::stdout(), "{comparison}")
        }
        Output::Json | Output::Ndjson => print_json(&comparison.to_json()),
        Output::Csv => print_rows(&comparison.rows(), output, None),
    }
}

pub fn explain(request: &Request) -> Result<(), Failure> {
    let explanation: Explanation = match request.target(Purpose::Profile)? {
        Target::Files(local) => Progress::of(&local.files)
            .during(|| engine::explain(&local.execution(request.strategy, Stopwatch::start())))?,
        Target::Daemon(remote) => remote.ask(Endpoint::Explain, request.strategy)?.1,
    };
    let row = |entry: &crate::profile::explanation::Entry| -> Row {
        vec![
            ("field", Some(entry.field.clone())),
            ("op", Some(entry.op.clone())),
            ("index", entry.index.map(word)),
            ("role", Some(word(entry.role))),
            (
                "estimated_rows",
                entry.estimated_rows.map(|rows| rows.to_string()),
            ),
        ]
    };
    Ok(match request.output() {
        Output::Table | Output::Chart => write!(io::stdout(), "{explanation}"),
        Output::Json | Output::Ndjson => print_json(&explanation),
        Output::Csv => print_rows(
            &explanation
                .source
                .iter()
                .chain(&explanation.postfilter)
                .map(row)
                .collect::<Vec<_>>(),
            Output::Csv,
            None,
        ),
    }?)
}

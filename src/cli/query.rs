//! `tailspan query`.

use std::io::{self, Write};

use clap::Args;
use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use serde_json::Value;

use super::output::{OutputFormat, Printer, TerminalSafeJson};
use super::progress::ReadProgress;
use super::search_args::SearchArgs;
use super::target::{DaemonQuery, Purpose, Target};
use super::{Failure, absent_fields, follow, tell};
use crate::column::Column;
use crate::engine::{Batch, RowSink};
use crate::profile::Run;
use crate::schedule::Stopwatch;
use crate::server::client::Endpoint;
use crate::store::BLOCK_ROWS;

#[derive(Args)]
pub struct QueryArgs {
    #[command(flatten)]
    search: SearchArgs,
    /// Go on as the logs grow: print new matches, or show an aggregate again when it changes
    #[arg(short, long)]
    follow: bool,
}

pub type JsonEvent = IndexMap<String, Value>;

#[derive(Deserialize)]
pub struct QueryReply {
    pub events: Vec<JsonEvent>,
    pub warnings: Vec<String>,
    pub profile: Run,
}

pub fn run(QueryArgs { search, follow }: &QueryArgs) -> Result<(), Failure> {
    if *follow {
        return follow::run(search);
    }
    let stopwatch = Stopwatch::start();
    let warnings = match search.target(Purpose::Rows)? {
        Target::Files(mut query) => {
            let progress = ReadProgress::of(&query.files);
            let mut out = progress.stdout();
            let mut printer = Printer::new(search.output(), Some(&query.plan), &mut out);
            let run = progress.during(|| query.run(search.strategy, stopwatch, &mut printer))?;
            printer.finish(Some(&run))?;
            let mut warnings = absent_fields::warnings(&mut query, &run);
            warnings.extend(run.profile.warnings);
            warnings
        }
        Target::Daemon(daemon) => print_reply(&daemon, search, &mut io::stdout())?,
    };
    for warning in &warnings {
        tell("warning", warning);
    }
    Ok(())
}

/// Asks the daemon once, prints the rows, and returns the warnings.
pub fn print_reply(
    daemon: &DaemonQuery,
    search: &SearchArgs,
    out: &mut (dyn Write + Send),
) -> Result<Vec<String>, Failure> {
    let text = daemon.fetch_bytes(Endpoint::Query)?;
    let reply: QueryReply = daemon.parse(&text)?;

    if search.output() == OutputFormat::Json {
        TerminalSafeJson(out).write_all(&text)?;
    } else {
        let plan = daemon.plan();
        let mut printer = Printer::new(search.output(), plan.as_ref(), out);
        for events in reply.events.chunks(BLOCK_ROWS) {
            if printer.accept(batch_of(events)).is_break() {
                break;
            }
        }

        printer.finish(None)?;
    }
    Ok(reply.warnings)
}

pub fn batch_of(events: &[JsonEvent]) -> Batch {
    let names: IndexSet<&String> = events.iter().flat_map(IndexMap::keys).collect();
    let text = |value: &Value| match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let mut batch = Batch::blank(events.len());
    for name in names {
        let values = events.iter().map(|event| event.get(name).map(text));
        batch = batch.with(&name.as_str().into(), Column::from_options(values));
    }
    batch
}

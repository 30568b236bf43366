//! `tailspan query`.

use std::io::{self, Write};

use clap::Args;
use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use serde_json::Value;

use super::output::{Escaped, Output, Printer};
use super::progress::Progress;
use super::request::{Purpose, Remote, Request, Target};
use super::{Failure, absent_fields, follow, tell};
use crate::engine::{Batch, RowSink};
use crate::profile::Run;
use crate::schedule::Stopwatch;
use crate::server::client::Endpoint;
use crate::store::{BLOCK_ROWS, Column};

#[derive(Args)]
pub struct QueryArgs {
    #[command(flatten)]
    request: Request,
    /// Go on as the logs grow: print new matches, or show an aggregate again when it changes
    #[arg(short, long)]
    follow: bool,
}

pub type Event = IndexMap<String, Value>;

#[derive(Deserialize)]
pub struct Reply {
    pub events: Vec<Event>,
    pub warnings: Vec<String>,
    pub profile: Run,
}

pub fn run(QueryArgs { request, follow }: &QueryArgs) -> Result<(), Failure> {
    if *follow {
        return follow::run(request);
    }
    let stopwatch = Stopwatch::start();
    let warnings = match request.target(Purpose::Rows)? {
        Target::Files(mut local) => {
            let progress = Progress::of(&local.files);
            let mut out = progress.stdout();
            let mut printer = Printer::new(request.output(), Some(&local.plan), &mut out);
            let run = progress.during(|| local.run(request.strategy, stopwatch, &mut printer))?;
            printer.finish(Some(&run))?;
            [
                absent_fields::warnings(&mut local, &run),
                run.profile.warnings,
            ]
            .concat()
        }
        Target::Daemon(remote) => print_reply(&remote, request, &mut io::stdout())?,
    };
    warnings.iter().for_each(|warning| tell("warning", warning));
    Ok(())
}

/// Asks the daemon once, and gives the warnings.
pub fn print_reply(
    remote: &Remote,
    request: &Request,
    out: &mut (dyn Write + Send),
) -> Result<Vec<String>, Failure> {
    let (text, reply): (_, Reply) = remote.ask(Endpoint::Query, request.strategy)?;
    if request.output() == Output::Json {
        Escaped(out).write_all(&text)?;
    } else {
        let plan = remote.plan();
        let mut printer = Printer::new(request.output(), plan.as_ref(), out);
        let _ = reply
            .events
            .chunks(BLOCK_ROWS)
            .try_for_each(|events| printer.accept(batch_of(events)));
        printer.finish(None)?;
    }
    Ok(reply.warnings)
}

pub fn batch_of(events: &[Event]) -> Batch {
    let names: IndexSet<&String> = events.iter().flat_map(IndexMap::keys).collect();
    let text = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    names
        .into_iter()
        .fold(Batch::blank(events.len()), |batch, name| {
            batch.with(
                &name.as_str().into(),
                Column::from_options(events.iter().map(|event| event.get(name).map(text))),
            )
        })
}

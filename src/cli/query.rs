//! `tailspan query`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use serde_json::{Value, json};

use super::output::{Output, Printer};
use super::{Failure, tell};
use crate::daemon::{MAX_QUERY_MEMORY, default_threads};
use crate::engine::{Batch, Execution, Limits, Plan, RunError, Sink, Workers, execute};
use crate::ingest::Format;
use crate::ingest::files::{FileScan, Files, STDIN};
use crate::schedule::{Stopwatch, now_ms, parse_interval};
use crate::server::client::{ClientError, post_query};
use crate::store::Column;

#[derive(Args)]
#[command(after_help = "Examples:
  tailspan query 'level = error | groupBy(service)' app.log
  kubectl logs POD | tailspan query 'percentile(duration_ms)'
  tailspan query --url http://127.0.0.1:9465 --start 5m 'status >= 500 | tail(20)'")]
pub struct QueryArgs {
    /// The query
    query: String,
    /// Log files, plain, gzip or zstd. With none, or for `-`, standard input is read
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// How to print the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Output,
    /// Leave out earlier events: epoch milliseconds, RFC 3339, or how long ago (5m)
    #[arg(long, value_name = "TIME")]
    start: Option<String>,
    /// Leave out events from this time on
    #[arg(long, value_name = "TIME")]
    end: Option<String>,
    /// How to find the fields of a line
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Give every event the tag #KEY
    #[arg(long = "tag", value_name = "KEY=VALUE", value_parser = pair)]
    tags: Vec<(String, String)>,
    /// The value of ?NAME in the query
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = pair)]
    params: Vec<(String, String)>,
    /// Workers to use [default: one for each CPU]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Ask the daemon at this address instead of reading files. A token is taken from TAILSPAN_TOKEN
    #[arg(long, conflicts_with_all = ["files", "format", "tags", "threads"])]
    url: Option<String>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected a name, `=` and a value")?;
    Ok((name.trim_start_matches(['#', '?']).to_owned(), value.to_owned()))
}

pub fn run(args: QueryArgs) -> Result<(), Failure> {
    let (stopwatch, params) = (Stopwatch::start(), args.params.iter().cloned().collect());
    let plan = super::plan(&args.query, &params)?;
    match &args.url {
        Some(url) => ask_daemon(url, &args, &plan, &params),
        None => read_files(args, &plan, stopwatch),
    }
}

fn read_files(args: QueryArgs, plan: &Plan, stopwatch: Stopwatch) -> Result<(), Failure> {
    let now = now_ms();
    let interval = parse_interval(args.start.as_deref(), args.end.as_deref(), now).map_err(Failure::Invalid)?;
    let paths = if args.files.is_empty() { vec![STDIN.into()] } else { args.files };
    let files = Files { paths, format: args.format, tags: args.tags, now };
    let (scan, mut printer) = (FileScan::new(&files), Printer::new(args.output, plan));
    let execution = Execution {
        plan,
        scan: &scan,
        interval,
        now,
        limits: Limits { memory: MAX_QUERY_MEMORY, time: None, cancelled: None },
        workers: &Workers::new(args.threads.map_or_else(default_threads, usize::from)),
        origin: stopwatch.origin,
    };
    let (mut profile, result) = execute(&execution, &mut printer);
    profile.planning.start = Default::default();
    profile
        .warnings
        .extend((scan.truncated() > 0).then(|| format!("lines cut for being over 1 MiB: {}", scan.truncated())));
    let run = stopwatch.finish(None, profile, &result, true);
    result.map_err(|error| match error.kind {
        RunError::BAD_QUERY => Failure::Invalid(error.message),
        _ => Failure::Failed(error.message),
    })?;
    printer.finish(Some(&run))?;
    run.profile.warnings.iter().for_each(|warning| tell("warning", warning));
    Ok(())
}

#[derive(Deserialize)]
struct Reply {
    events: Vec<IndexMap<String, Value>>,
    warnings: Vec<String>,
}

fn ask_daemon(url: &str, args: &QueryArgs, plan: &Plan, params: &BTreeMap<String, String>) -> Result<(), Failure> {
    let body = json!({"query": args.query, "start": args.start, "end": args.end, "params": params, "limit": u32::MAX});
    let text =
        post_query(url, std::env::var("TAILSPAN_TOKEN").ok().as_deref(), &body).map_err(|error| match error {
            ClientError::BadRequest(message) => Failure::Invalid(message),
            ClientError::Failed(message) => Failure::Failed(message),
        })?;
    let reply: Reply =
        serde_json::from_slice(&text).map_err(|error| Failure::Failed(format!("bad reply from {url}: {error}")))?;
    if args.output == Output::Json {
        io::stdout().write_all(&text)?;
    } else {
        let mut printer = Printer::new(args.output, plan);
        let _ = reply.events.chunks(crate::store::BLOCK_ROWS).try_for_each(|events| printer.accept(batch_of(events)));
        printer.finish(None)?;
    }
    reply.warnings.iter().for_each(|warning| tell("warning", warning));
    Ok(())
}

fn batch_of(events: &[IndexMap<String, Value>]) -> Batch {
    let names: IndexSet<&String> = events.iter().flat_map(IndexMap::keys).collect();
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    names.into_iter().fold(Batch::blank(events.len()), |batch, name| {
        batch.with(&name.as_str().into(), Column::from_options(events.iter().map(|event| event.get(name).map(text))))
    })
}

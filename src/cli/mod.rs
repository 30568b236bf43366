//! The command line. Results go to standard output and all else to standard error.

mod demo;
mod output;
mod query;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

use crate::config::{self, Config};
use crate::daemon;
use crate::engine::Plan;

/// Metrics from logs without shipping the logs, and a trace of what each query step costs
#[derive(Parser)]
#[command(name = "tailspan", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the daemon on live sample logs, and show each run's profile
    Demo(demo::DemoArgs),
    /// Tail logs, run scheduled queries, and serve their metrics
    Run {
        /// The YAML configuration
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
    },
    /// Run one query over files, standard input or a daemon
    Query(query::QueryArgs),
    /// Parse and plan a configuration or a query, without reading any log
    Check(CheckArgs),
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct CheckArgs {
    /// The YAML configuration
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A query
    #[arg(long, allow_hyphen_values = true)]
    query: Option<String>,
}

/// Why a command did not finish.
enum Failure {
    /// A bad query, configuration or usage.
    Invalid(String),
    Failed(String),
    /// Whoever reads the output has seen enough.
    PipeClosed,
}

impl From<config::Error> for Failure {
    fn from(error: config::Error) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl From<daemon::Error> for Failure {
    fn from(error: daemon::Error) -> Self {
        match error {
            daemon::Error::Invalid(message) => Self::Invalid(message),
            daemon::Error::Failed(message) => Self::Failed(message),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe {
            Self::PipeClosed
        } else {
            Self::Failed(format!("cannot write: {error}"))
        }
    }
}

pub fn main() -> ExitCode {
    let Cli { command } = Cli::parse();
    tracing_subscriber::fmt().with_writer(io::stderr).with_target(false).init();
    let result = match command {
        Command::Demo(args) => demo::run(&args),
        Command::Run { config } => Config::load(&config).map_err(Failure::from).and_then(|config| run(&config)),
        Command::Query(args) => query::run(args),
        Command::Check(args) => check(args),
    };
    let (message, status) = match result {
        Ok(()) | Err(Failure::PipeClosed) => return ExitCode::SUCCESS,
        Err(Failure::Failed(message)) => (message, 1),
        Err(Failure::Invalid(message)) => (message, 2),
    };
    tell("error", &message);
    ExitCode::from(status)
}

/// Writes to standard error, which may be closed.
fn tell(kind: &str, message: &str) {
    let lines: Vec<_> = message.lines().map(crate::profile::terminal::printable).collect();
    let _ = writeln!(io::stderr(), "{kind}: {}", lines.join("\n"));
}

fn run(config: &Config) -> Result<(), Failure> {
    let ready =
        |metrics, api| tracing::info!("serving metrics on http://{metrics}/metrics and queries on http://{api}");
    Ok(daemon::run(config, ready, None)?)
}

fn plan(query: &str, params: &BTreeMap<String, String>) -> Result<Plan, Failure> {
    Plan::new(query, params).map_err(|error| Failure::Invalid(error.render(query, "query")))
}

fn check(CheckArgs { config, query }: CheckArgs) -> Result<(), Failure> {
    if let Some(path) = config {
        daemon::plan_queries(&Config::load(&path)?)?;
    }
    if let Some(query) = query {
        plan(&query, &BTreeMap::new())?;
    }
    Ok(writeln!(io::stdout(), "ok")?)
}

//! `tailspan demo`: the real daemon, on logs that are made up as it runs.

mod logs;

use std::io::{self, Write};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use clap::Args;

use self::logs::SampleLogs;
use super::Failure;
use crate::config::Config;
use crate::daemon;
use crate::schedule::now_ms;

const CONFIG: &str = include_str!("tailspan.yaml");
/// The logs start this far back, so that the first windows are full.
const HISTORY_MS: i64 = 5 * 60 * 1000;
const WRITE_EVERY: Duration = Duration::from_millis(200);

#[derive(Args)]
pub struct DemoArgs {
    /// Where to serve /metrics
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9464")]
    metrics_listen: String,
    /// Where to serve the web page and the API
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9465")]
    api_listen: String,
}

pub fn run(args: &DemoArgs) -> Result<(), Failure> {
    let folder = tempfile::Builder::new()
        .prefix("tailspan-demo-")
        .tempdir()?;
    let config = Config::parse(CONFIG, "the demo's configuration", &|name| match name {
        "DEMO_DIR" => Some(globset::escape(&folder.path().to_string_lossy())),
        "DEMO_STATE" => Some(folder.path().join("state").to_string_lossy().into_owned()),
        "DEMO_METRICS" => Some(args.metrics_listen.clone()),
        "DEMO_API" => Some(args.api_listen.clone()),
        _ => std::env::var(name).ok(),
    })?;
    let mut logs = SampleLogs::new(folder.path(), now_ms() - HISTORY_MS);
    logs.write_until(now_ms())?;
    let ready = |metrics, api| {
        let text = format!(
            "Tailing sample logs in {}. Each run's profile follows; Ctrl-C stops.\n\n  \
             metrics  http://{metrics}/metrics\n  \
             page     http://{api}/\n  \
             queries  tailspan query --url http://{api} 'level = error | groupBy(service)'\n  \
             traces   sent to OTEL_EXPORTER_OTLP_ENDPOINT, if that is set\n",
            folder.path().display()
        );
        let _ = writeln!(io::stdout(), "{text}");
    };
    let (running, stopped) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while stopped.recv_timeout(WRITE_EVERY) == Err(RecvTimeoutError::Timeout) {
                if let Err(error) = logs.write_until(now_ms()) {
                    tracing::error!("cannot write the sample logs: {error}");
                    return;
                }
            }
        });
        // Dropping this stops the writer, however the daemon ends.
        let _running = running;
        Ok(daemon::run(
            &config,
            ready,
            Some(Box::new(|run| {
                let _ = super::output::print_waterfall(run);
            })),
        )?)
    })
}

//! A daemon that a test has started, on ports that the system picks.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Folder, tailspan};

/// Only turns a hang into a failure.
pub const PATIENCE: Duration = Duration::from_secs(120);
const OUTPUT: &str = "output.txt";

pub struct Daemon {
    pub folder: Folder,
    child: Child,
    metrics_address: String,
    pub api_url: String,
}

/// By series, as the scrape spells it.
pub type Scrape = BTreeMap<String, f64>;

fn samples(text: &str) -> Scrape {
    let samples = text
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.rsplit_once(' '));
    samples
        .map(|(series, value)| (series.to_owned(), value.parse().unwrap()))
        .collect()
}

/// A query that feeds the counter `NAME_total`, as an item of `queries`. `more` is for the metric.
pub fn counter(name: &str, query: &str, more: &str) -> String {
    format!(
        "\n  - {{name: {name}, query: '{query}', every: 100ms, metrics: [{{name: {name}_total, \
         type: counter, {more}}}]}}"
    )
}

/// A query over the last hour that feeds the gauge `name`, as an item of `queries`.
pub fn gauge(name: &str, query: &str) -> String {
    let schedule = "every: 100ms, window: 1h, delay: 0s";
    format!(
        "\n  - {{name: {name}, query: '{query}', {schedule}, metrics: [{{name: {name}, type: \
         gauge}}]}}"
    )
}

/// A configuration that tails `app.log`.
pub fn config_text(folder: &Folder, metrics_address: &str, more: &str) -> String {
    let log = folder.path("app.log");
    let state = folder.path("state");
    let listeners =
        format!("metrics: {{listen: {metrics_address:?}}}\napi: {{listen: \"127.0.0.1:0\"}}");
    format!("sources: [{{name: app, paths: [{log:?}]}}]\nstate_dir: {state:?}\n{listeners}\n{more}")
}

/// Writes such a configuration, and returns its path.
pub fn configure(folder: &Folder, metrics_address: &str, more: &str) -> String {
    folder.append("tailspan.yaml", config_text(folder, metrics_address, more))
}

impl Daemon {
    pub fn run(more_config: &str) -> Self {
        let folder = Folder::new();
        folder.append("app.log", "");
        let config = configure(&folder, "127.0.0.1:0", more_config);
        Self::start(folder, &["run", "--config", &config])
    }

    /// `config` gives the sources and the queries, with `DIR` for the folder. `prepare` runs before
    /// the start.
    pub fn with_sources(config: &str, prepare: impl FnOnce(&Folder)) -> Self {
        let folder = Folder::new();
        prepare(&folder);
        let listeners = "metrics: {listen: '127.0.0.1:0'}\napi: {listen: '127.0.0.1:0'}";
        let text = format!("state_dir: DIR/state\n{listeners}\n{config}")
            .replace("DIR/", &folder.path(""));
        let config = folder.append("tailspan.yaml", text);
        Self::start(folder, &["run", "--config", &config])
    }

    /// Replaces some text in its configuration, all at once.
    pub fn edit_config(&self, old: &str, new: &str) {
        let text = fs::read_to_string(self.folder.path("tailspan.yaml")).unwrap();
        assert!(text.contains(old), "{text}");
        self.folder
            .replace("tailspan.yaml", &text.replace(old, new));
    }

    /// Returns once it has printed the addresses of its metrics and of its API.
    pub fn start(folder: Folder, args: &[&str]) -> Self {
        let mut daemon = Self::spawn(folder, args);
        daemon.find_addresses(2);
        daemon
    }

    pub fn spawn(folder: Folder, args: &[&str]) -> Self {
        let output = File::create(folder.path(OUTPUT)).unwrap();
        let mut command = tailspan(args);
        command
            .env("TMPDIR", folder.path(""))
            .env("HOME", folder.path(""));
        let child = command
            .stdout(output.try_clone().unwrap())
            .stderr(output)
            .spawn()
            .unwrap();
        Self {
            folder,
            child,
            metrics_address: String::new(),
            api_url: String::new(),
        }
    }

    /// Waits until it has printed this many addresses. The last two are those of its metrics and of
    /// its API.
    pub fn find_addresses(&mut self, count: usize) {
        let mut addresses = self.eventually("its addresses", |daemon| {
            let output = daemon.output();
            let address = |after: &str| Some(after[..after.find(['/', ' ', '\n'])?].to_owned());
            let addresses: Vec<String> = output
                .split("http://")
                .skip(1)
                .map_while(address)
                .take(count)
                .collect();
            (addresses.len() == count).then_some(addresses)
        });
        self.api_url = format!("http://{}", addresses[count - 1]);
        self.metrics_address = addresses.swap_remove(count.saturating_sub(2));
    }

    /// Kills it, lets `meanwhile` happen, and runs it again.
    pub fn restart(mut self, meanwhile: impl FnOnce(&Folder)) -> Self {
        let folder = std::mem::replace(&mut self.folder, Folder::new());
        drop(self);
        meanwhile(&folder);
        let config = folder.path("tailspan.yaml");
        Self::start(folder, &["run", "--config", &config])
    }

    /// Standard output and standard error so far.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.path(OUTPUT)).unwrap()).into_owned()
    }

    #[track_caller]
    pub fn eventually<T>(&mut self, what: &str, mut look: impl FnMut(&mut Self) -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            let has_ended = self.child.try_wait().unwrap().is_some();
            if let Some(found) = look(self) {
                return found;
            }
            let is_waiting = !has_ended && start.elapsed() < PATIENCE;
            assert!(
                is_waiting,
                "never saw {what}\n{}\n{:#?}",
                self.output(),
                self.scrape()
            );
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// The body, if the answer is 200.
    pub fn get(&self, path: &str) -> Option<String> {
        self.get_with(path, "")
    }

    fn get_with(&self, path: &str, headers: &str) -> Option<String> {
        let mut stream = TcpStream::connect(&self.metrics_address).ok()?;
        let mut reply = String::new();
        stream.set_read_timeout(Some(PATIENCE)).ok()?;
        write!(stream, "GET {path} HTTP/1.0\r\n{headers}\r\n").ok()?;
        stream.read_to_string(&mut reply).ok()?;
        let (head, body) = reply.split_once("\r\n\r\n")?;
        (head.split(' ').nth(1) == Some("200")).then(|| body.to_owned())
    }

    fn scrape(&self) -> Option<Scrape> {
        self.get("/metrics").map(|text| samples(&text))
    }

    pub fn scrape_as_prometheus(&self) -> Scrape {
        samples(
            &self
                .get_with("/metrics", "X-Prometheus-Scrape-Timeout-Seconds: 10\r\n")
                .unwrap(),
        )
    }

    /// The reply of tailspan's own API.
    #[track_caller]
    pub fn query(&self, query: &str) -> Value {
        ask(self, "POST", "/api/v1/query", json!({"query": query}), 200)
    }

    pub fn problems(&self) -> Vec<Value> {
        serde_json::from_value(
            ask(self, "GET", "/api/v1/problems", Value::Null, 200)["problems"].take(),
        )
        .unwrap()
    }

    /// Waits for a problem of this kind.
    #[track_caller]
    pub fn problem(&mut self, kind: &str) -> Value {
        self.eventually(kind, |daemon| {
            daemon
                .problems()
                .into_iter()
                .find(|problem| problem["kind"] == kind)
        })
    }

    #[track_caller]
    pub fn wait_for_no_problem(&mut self, kind: &str) {
        let is_over = |daemon: &mut Self| {
            daemon
                .problems()
                .iter()
                .all(|problem| problem["kind"] != kind)
                .then_some(())
        };
        self.eventually(&format!("the end of {kind}"), is_over);
    }

    #[track_caller]
    pub fn scrape_where(&mut self, what: &str, holds: impl Fn(&Scrape) -> bool) -> Scrape {
        self.eventually(what, |daemon| daemon.scrape().filter(&holds))
    }

    /// Waits for a scrape that has all these values.
    #[track_caller]
    pub fn scrape_with(&mut self, wanted: &[(&str, f64)]) -> Scrape {
        let has_them = |scrape: &Scrape| {
            wanted
                .iter()
                .all(|(series, value)| scrape.get(*series) == Some(value))
        };
        self.scrape_where(&format!("{wanted:?}"), has_them)
    }

    pub fn terminate(&self) {
        self.signal("TERM");
    }

    pub fn signal(&self, name: &str) {
        let kill = Command::new("sh")
            .args(["-c", &format!("kill -{name} {}", self.child.id())])
            .status();
        assert!(kill.unwrap().success());
    }

    /// Waits for it to end, and gives it the last scrape that it may linger for.
    pub fn exit_status(&mut self) -> Option<i32> {
        let status = self.eventually("its end", |daemon| {
            daemon
                .child
                .try_wait()
                .unwrap()
                .or_else(|| daemon.scrape().and(None))
        });
        status.code()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// The status, and the rest. HTTP/1.0 spares the test the chunks.
pub fn open(
    daemon: &Daemon,
    method: &str,
    path: &str,
    body: &Value,
) -> (u16, impl BufRead + use<>) {
    let mut stream = TcpStream::connect(&daemon.api_url["http://".len()..]).unwrap();
    let body = body.to_string();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let headers = format!(
        "Host: localhost\r\nAuthorization: Bearer any\r\nContent-Length: {}",
        body.len()
    );
    stream
        .write_all(format!("{method} {path} HTTP/1.0\r\n{headers}\r\n\r\n{body}").as_bytes())
        .unwrap();
    let mut reply = BufReader::new(stream);
    let head: Vec<_> = reply
        .by_ref()
        .lines()
        .map(Result::unwrap)
        .take_while(|line| !line.is_empty())
        .collect();
    (head[0].split(' ').nth(1).unwrap().parse().unwrap(), reply)
}

#[track_caller]
pub fn ask(daemon: &Daemon, method: &str, path: &str, body: Value, expected_status: u16) -> Value {
    let ((status, mut reply), mut text) = (open(daemon, method, path, &body), String::new());
    reply.read_to_string(&mut text).unwrap();
    assert_eq!(status, expected_status, "{text}");
    serde_json::from_str(&text).unwrap_or_default()
}

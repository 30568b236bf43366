//! What a running daemon needs to know of a configuration other than its own.

use std::net::SocketAddr;
use std::path::Path;

use regex_automata::meta::Regex;
use serde_json::Value;

use super::values::{self, ValueReader};
use super::{Config, read_text};

/// The keys that are read only once, at the start.
const RESTART_KEYS: [&str; 5] = [
    "memory",
    "state_dir",
    "metrics.listen",
    "api.listen",
    "api.token_file",
];
/// A regex that captures the value of `metrics.listen`, in a block or in braces.
const METRICS_LISTEN: &str = concat!(
    // The key `metrics`, on a line that is not a comment.
    r#"(?m)^[^#\n]*\bmetrics["']?\s*:"#,
    // Spaces, a brace or comments, and then the key `listen`.
    r#"(?:[\s{]|#.*)*["']?listen["']?\s*:\s*"#,
    // The value, which may hold a `${VAR}`.
    r#"["']?((?:\$\{[^}]*\}|[^\s"',}])+)"#,
);

impl Config {
    /// Returns whether a key has another value in `other`. Layout and comments do not count.
    fn differs_at(&self, key: &str, other: &Self) -> bool {
        self.written(key) != other.written(key)
    }

    /// Returns the value of a key such as `api.listen` as the file has it, or null.
    fn written(&self, key: &str) -> Value {
        let all = self.document.deserialize::<Value>().unwrap_or_default();
        let mut value = &all;
        for part in key.split('.') {
            value = &value[part];
        }
        value.clone()
    }

    /// Returns `metrics.listen`, with `fallback` in the place of its default.
    pub fn metrics_listen_or(&self, fallback: SocketAddr) -> SocketAddr {
        if self.written("metrics.listen").is_null() {
            fallback
        } else {
            self.metrics_listen
        }
    }

    /// Returns the keys whose values in `new` apply only after a restart.
    pub fn needs_restart_for(&self, new: &Self) -> Vec<&'static str> {
        RESTART_KEYS
            .into_iter()
            .filter(|key| self.differs_at(key, new))
            .collect()
    }

    /// Finds `metrics.listen` in a file that need not even be YAML.
    pub fn salvage_metrics_listen(path: &Path) -> Option<SocketAddr> {
        salvage(
            &read_text(path).ok()?,
            &ValueReader {
                env: &|name| std::env::var(name).ok(),
            },
        )
    }
}

fn salvage(text: &str, reader: &ValueReader) -> Option<SocketAddr> {
    let found = Regex::new(METRICS_LISTEN)
        .ok()?
        .captures_iter(text)
        .next()?
        .get_group(1)?;
    values::address(&reader.expand(&text[found.range()]).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_changed_values_need_a_restart() {
        let config = |more: &str| {
            Config::parse(
                &format!("sources: [{{name: a, paths: [/a]}}]\n{more}"),
                "",
                &|_| None,
            )
            .unwrap()
        };
        let old = config("memory: 32MiB\napi: {listen: '127.0.0.1:1'}");
        let new = config(
            "api:\n  listen: 127.0.0.1:1 # as before\nqueries: [{name: q, query: x}]\nlookups: /l",
        );
        assert_eq!(old.needs_restart_for(&new), ["memory"]);
    }

    #[test]
    fn the_metrics_address_is_found_in_a_broken_file() {
        let find = |text| {
            salvage(
                text,
                &ValueReader {
                    env: &|_| Some("7".into()),
                },
            )
            .map(|address| address.port())
        };
        assert_eq!(
            find("queries: [oops\nmetrics: {listen: 0.0.0.0:7}"),
            Some(7)
        );
        assert_eq!(
            find("# metrics: {listen: ':1'}\nmetrics:\n  # why\n  listen: ':${PORT}'\n]"),
            Some(7)
        );
        assert_eq!(
            find(r#"{"api": {"listen": "[::1]:1"}, "metrics": {"listen": "[::1]:7"}, oops"#),
            Some(7)
        );
        assert_eq!(find("api: {listen: ':1'}\n]"), None);
    }
}

//! A series as a scrape spells it: `name{label="value"}`.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::config::values::{ValueError, is_identifier};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selector {
    pub name: String,
    /// The value of each label. An empty value stands for a label that the series lacks.
    pub labels: BTreeMap<String, String>,
}

impl Selector {
    /// Returns whether `series` has this name and these labels, among others.
    pub fn selects(&self, series: &Self) -> bool {
        let has = |(name, value): (&String, &String)| {
            series.labels.get(name).map_or("", |value| value) == value
        };
        self.name == series.name && self.labels.iter().all(has)
    }

    fn read(text: &str) -> Option<Self> {
        let (name, mut rest) = match text.split_once('{') {
            Some((name, labels)) => (name.trim(), labels.trim().strip_suffix('}')?),
            None => (text.trim(), ""),
        };
        let mut labels = BTreeMap::new();
        while !rest.trim().is_empty() {
            let (label, after) = rest.split_once('=')?;
            let label = label.trim();
            let (mut value, after) = split_quoted(after.trim_start())?;
            if label == "le" {
                // `1`, `1.0` and `1e0` are the same bound.
                value = value
                    .parse::<f64>()
                    .ok()?
                    .to_string()
                    .replace("inf", "+Inf");
            }
            if !is_identifier(label) || labels.insert(label.to_owned(), value).is_some() {
                return None;
            }
            rest = if after.trim().is_empty() {
                ""
            } else {
                after.trim_start().strip_prefix(',')?
            };
        }
        if !is_identifier(name) {
            return None;
        }
        Some(Self {
            name: name.to_owned(),
            labels,
        })
    }
}

/// Splits `text` into the unescaped string that it starts with, and what follows that.
fn split_quoted(text: &str) -> Option<(String, &str)> {
    let mut characters = text.strip_prefix('"')?.chars();
    let mut value = String::new();
    loop {
        match characters.next()? {
            '"' => return Some((value, characters.as_str())),
            '\\' => match characters.next()? {
                'n' => value.push('\n'),
                escaped => value.push(escaped),
            },
            other => value.push(other),
        }
    }
}

impl FromStr for Selector {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let expected = r#"a series, such as app_requests_total{status="500"}"#;
        Self::read(text).ok_or_else(|| ValueError::expected(expected))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let labels: Vec<_> = self
            .labels
            .iter()
            .map(|(name, value)| format!("{name}={value:?}"))
            .collect();
        if labels.is_empty() {
            out.write_str(&self.name)
        } else {
            write!(out, "{}{{{}}}", self.name, labels.join(","))
        }
    }
}

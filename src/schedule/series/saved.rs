//! A counter's or a histogram's values, as they are kept across restarts and reloads.

use std::collections::BTreeMap;

use super::{Age, Entry, Series, Value, Version, bounds};

#[derive(Clone, Debug)]
pub struct SavedSeries {
    pub definition: Definition,
    pub entries: Vec<SavedEntry>,
    pub overflow: Vec<SavedEntry>,
    /// Versions are kept through a reload. They mean nothing to another process.
    pub version: Version,
}

#[derive(Clone, Debug)]
pub struct SavedEntry {
    pub labels: Vec<String>,
    pub value: Value,
    pub born: Version,
}

/// All that decides what the values mean.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub metric: String,
    pub query: String,
    pub value: Option<String>,
    pub scale: f64,
    /// Each label's name, and the field that it reads.
    pub labels: Vec<(String, String)>,
    pub buckets: Vec<f64>,
}

impl Series {
    fn definition(&self, query: &str) -> Definition {
        let spec = &self.spec;
        Definition {
            metric: spec.name.clone(),
            query: query.trim().to_owned(),
            value: spec.value.clone(),
            scale: spec.scale,
            labels: spec
                .labels
                .iter()
                .map(|label| (label.name.clone(), label.field.clone()))
                .collect(),
            buckets: bounds(&spec.kind).to_vec(),
        }
    }

    /// `query` is the text of the query that feeds it.
    pub fn save(&self, query: &str) -> SavedSeries {
        let save = |entries: &BTreeMap<Vec<String>, Entry>| {
            let entry = |(labels, entry): (&Vec<String>, &Entry)| SavedEntry {
                labels: labels.clone(),
                value: entry.value.clone(),
                born: entry.born,
            };
            entries.iter().map(entry).collect()
        };
        SavedSeries {
            definition: self.definition(query),
            entries: save(&self.entries),
            overflow: save(&self.overflow),
            version: self.version,
        }
    }

    fn find_among<'a>(&self, query: &str, saved: &'a [SavedSeries]) -> Option<&'a SavedSeries> {
        let mut namesakes = saved
            .iter()
            .filter(|saved| saved.definition.metric == self.spec.name);
        namesakes.find(|saved| saved.definition == self.definition(query))
    }

    pub fn is_among(&self, query: &str, saved: &[SavedSeries]) -> bool {
        self.find_among(query, saved).is_some()
    }

    /// Takes the values that were saved under the same definition, if there are any. A `max_series`
    /// that has been lowered since applies only to new label sets.
    pub fn restore(&mut self, query: &str, saved: &[SavedSeries]) {
        let Some(saved) = self.find_among(query, saved) else {
            return;
        };
        for SavedEntry {
            labels,
            value,
            born,
        } in saved.entries.iter().cloned()
        {
            let age = self
                .entries
                .get(&labels)
                .map_or(Age::New, |initial| initial.age);
            self.entries.insert(labels, Entry { value, age, born });
        }
        for SavedEntry {
            labels,
            value,
            born,
        } in saved.overflow.iter().cloned()
        {
            self.overflow.insert(
                labels,
                Entry {
                    value,
                    age: Age::New,
                    born,
                },
            );
        }
        self.version = self
            .entries
            .values()
            .map(|entry| entry.born)
            .fold(saved.version, Version::max);
    }
}

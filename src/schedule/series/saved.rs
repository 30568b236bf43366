//! A counter's or a histogram's values, as they are kept across restarts and reloads.

use serde::{Deserialize, Serialize};

use super::{Age, Entry, Series, Value, bounds};

/// This is part of the state file's format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedSeries {
    definition: Definition,
    entries: Vec<(Vec<String>, Value)>,
    overflow: Option<Value>,
}

/// All that decides what the values mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Definition {
    metric: String,
    query: String,
    value: Option<String>,
    scale: f64,
    /// Names and fields.
    labels: Vec<(String, String)>,
    buckets: Vec<f64>,
}

impl Series {
    fn definition(&self, query: &str) -> Definition {
        let spec = &self.spec;
        Definition {
            metric: spec.name.clone(),
            query: query.trim().to_owned(),
            value: spec.value.clone(),
            scale: spec.scale,
            labels: spec.labels.iter().map(|label| (label.name.clone(), label.field.clone())).collect(),
            buckets: bounds(&spec.kind).to_vec(),
        }
    }

    /// `query` is the text of the query that feeds it.
    pub fn save(&self, query: &str) -> SavedSeries {
        SavedSeries {
            definition: self.definition(query),
            entries: self.entries.iter().map(|(labels, entry)| (labels.clone(), entry.value.clone())).collect(),
            overflow: self.overflow.as_ref().map(|entry| entry.value.clone()),
        }
    }

    /// Takes the values that were saved under the same definition, if there are any. A `max_series` that has been
    /// lowered since applies only to new label sets.
    pub fn restore(&mut self, query: &str, saved: &[SavedSeries]) {
        let definition = self.definition(query);
        let Some(saved) = saved.iter().find(|saved| saved.definition == definition) else { return };
        for (labels, value) in &saved.entries {
            let age = self.entries.get(labels).map_or(Age::New, |initial| initial.age);
            self.entries.insert(labels.clone(), Entry { value: value.clone(), age });
        }
        self.overflow = saved.overflow.clone().map(|value| Entry { value, age: Age::New });
    }
}

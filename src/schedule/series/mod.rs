//! The values behind one configured metric.

mod overflow;
mod saved;

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

pub use self::saved::{Definition, SavedEntry, SavedSeries};
use super::spec::{MetricKind, MetricSpec};

/// A longer label value is cut, and ends in a checksum of the whole so that it stays distinct.
const MAX_LABEL_BYTES: usize = 256;
/// Label sets folded into the overflow series are told apart, for [`Series::dropped`], up to this
/// many.
const MAX_FOLDED_COUNTED: usize = 10_000;
/// An overflow series has this label, set to `true`.
pub const OVERFLOW_LABEL: &str = "tailspan_overflow";
const BYTES_PER_SERIES: usize = 320;
const BYTES_PER_LABEL: usize = 160;
const BYTES_PER_LINE: usize = 64;

/// Orders the changes to all metrics, so that what a scraper has seen of one can be told by a
/// single number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(u64);

impl Version {
    fn next() -> Self {
        static LAST: AtomicU64 = AtomicU64::new(0);
        Self(LAST.fetch_add(1, Ordering::Relaxed) + 1)
    }
}

/// Every series of one metric: at most `max_series`, and a few more for the overflow.
#[derive(Clone, Debug)]
pub struct Series {
    spec: MetricSpec,
    /// The series are keyed by their label values, in the order of the spec's labels; a missing
    /// label is an empty value.
    entries: BTreeMap<Vec<String>, Entry>,
    /// The overflow series are keyed likewise, with no values for the labels that were left out.
    overflow: BTreeMap<Vec<String>, Entry>,
    /// Whether a label set that overflows keeps each label. It is empty until one has.
    kept_labels: Vec<bool>,
    /// The version of the last change to a value.
    version: Version,
    /// The hashes of the label sets in `overflow`.
    folded: HashSet<u64>,
    hasher: RandomState,
    gauges_cut: usize,
    /// Whether it has values that are not to be scraped yet.
    pub is_withheld: bool,
    invalid_values: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Number(f64),
    Histogram(Histogram),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Histogram {
    /// Observations in each bucket alone, not cumulative. The last is for those above every bound.
    pub counts: Vec<u64>,
    pub sum: f64,
}

/// One series, as it is published.
#[derive(Debug, PartialEq)]
pub struct Sample<'a> {
    /// Names and values, without the empty ones.
    pub labels: Vec<(&'a str, &'a str)>,
    pub value: &'a Value,
    /// The version that first had it.
    pub born: Version,
}

/// The message names no label value, since those are log content.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "two rows give gauge `{metric}` the same labels: add a label for each field that the query \
     groups by, or aggregate to one row"
)]
pub struct DuplicateLabels {
    pub metric: String,
}

#[derive(Clone, Debug)]
struct Entry {
    value: Value,
    age: Age,
    born: Version,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Age {
    /// The series starts at 0 and never expires.
    Permanent,
    /// The series was set since the last call of `expire`, which will date it.
    New,
    UpdatedAt(Instant),
}

impl Series {
    pub fn new(spec: MetricSpec) -> Self {
        let initial = match spec.kind {
            MetricKind::Gauge => &[][..],
            _ if spec.labels.is_empty() => &[Vec::new()],
            _ => &spec.initial,
        };
        let version = Version::next();
        let at_zero = |labels: &Vec<String>| {
            (
                key(&spec, labels),
                Entry::zero(&spec.kind, Age::Permanent, version),
            )
        };
        Self {
            entries: initial.iter().map(at_zero).collect(),
            spec,
            overflow: BTreeMap::new(),
            kept_labels: Vec::new(),
            version,
            folded: HashSet::new(),
            hasher: RandomState::new(),
            gauges_cut: 0,
            is_withheld: false,
            invalid_values: 0,
        }
    }

    /// Adds each value to a counter, or observes each in a histogram.
    pub fn observe(&mut self, labels: &[&str], values: &[f64], now: Instant) {
        let key = key(&self.spec, labels);
        let version = Version::next();
        let has_room = self.entries.len() < self.spec.max_series || self.entries.contains_key(&key);
        let (key, entries) = if has_room {
            (key, &mut self.entries)
        } else {
            if self.folded.len() < MAX_FOLDED_COUNTED {
                self.folded.insert(self.hasher.hash_one(&key));
            }
            (self.overflow_key(&key), &mut self.overflow)
        };
        let entry = entries
            .entry(key)
            .or_insert_with(|| Entry::zero(&self.spec.kind, Age::New, version));
        let is_histogram = matches!(entry.value, Value::Histogram(_));
        if entry.born == version || is_histogram || values.iter().any(|&value| value > 0.0) {
            self.version = version;
        }
        if entry.age != Age::Permanent {
            entry.age = Age::UpdatedAt(now);
        }
        let bounds = bounds(&self.spec.kind);
        for value in values.iter().copied().map(scaler(self.spec.scale)) {
            // Testing the sum also refuses a finite value that would leave the series infinite for
            // good.
            match &mut entry.value {
                Value::Number(total) if value >= 0.0 && (*total + value).is_finite() => {
                    *total += value
                }
                Value::Histogram(histogram) if (histogram.sum + value).is_finite() => {
                    histogram.observe(bounds, value);
                }
                _ => self.invalid_values += 1,
            }
        }
    }

    /// Returns the labels of the overflow series that takes a label set for which there is no room.
    fn overflow_key(&mut self, set: &[String]) -> Vec<String> {
        let reserve = overflow::reserve(self.spec.max_series);
        let key = overflow::folded(set, &self.kept_labels);
        if !self.kept_labels.is_empty() && self.overflow.contains_key(&key) {
            return key;
        }
        let is_full = self.overflow.len() >= reserve;
        if !is_full || self.kept_labels.is_empty() {
            // A label that has had few values so far may turn out to have many.
            let keys = self.entries.keys().chain(self.overflow.keys());
            let sets: Vec<&[String]> = keys.map(Vec::as_slice).collect();
            self.kept_labels = overflow::labels_to_keep(&sets, set.len(), reserve);
        }
        let key = overflow::folded(set, &self.kept_labels);
        if is_full && !self.overflow.contains_key(&key) {
            overflow::folded(set, &[])
        } else {
            key
        }
    }

    /// Counts values that were left out before they reached it.
    pub fn note_invalid_values(&mut self, count: u64) {
        self.invalid_values += count;
    }

    /// Makes these rows the gauge's only series. Past the cap it keeps the largest, and puts the
    /// rest in overflow series if their values [add up](super::Scheduled::adds_up). On an error it
    /// has none.
    pub fn replace(
        &mut self,
        rows: impl Iterator<Item = (Vec<String>, f64)> + Clone,
        adds_up: bool,
    ) -> Result<(), DuplicateLabels> {
        let before = [
            std::mem::take(&mut self.entries),
            std::mem::take(&mut self.overflow),
        ];
        self.gauges_cut = 0;
        let result = self.fill(rows, adds_up);
        let are_same = |(old, new): (&BTreeMap<_, Entry>, &BTreeMap<_, Entry>)| {
            old.keys().eq(new.keys())
                && old
                    .values()
                    .zip(new.values())
                    .all(|(old, new)| old.value == new.value)
        };
        if !before
            .iter()
            .zip([&self.entries, &self.overflow])
            .all(are_same)
        {
            self.version = Version::next();
        }
        result
    }

    fn fill(
        &mut self,
        rows: impl Iterator<Item = (Vec<String>, f64)> + Clone,
        adds_up: bool,
    ) -> Result<(), DuplicateLabels> {
        let cap = self.spec.max_series;
        let scale = scaler(self.spec.scale);
        let mut seen = HashSet::new();
        let mut kept = Vec::new();
        for (labels, value) in rows.clone() {
            let key = key(&self.spec, &labels);
            let value = scale(value);
            if !value.is_finite() {
                self.invalid_values += 1;
                continue;
            }
            if !seen.insert(self.hasher.hash_one(&key)) {
                return Err(DuplicateLabels {
                    metric: self.spec.name.clone(),
                });
            }
            kept.push((key, value));
            if kept.len() > cap.saturating_mul(2) {
                keep_largest(&mut kept, cap);
            }
        }
        keep_largest(&mut kept, cap);
        self.gauges_cut = seen.len() - kept.len();

        self.entries = kept
            .into_iter()
            .map(|(key, value)| (key, Entry::of_gauge(value)))
            .collect();
        if adds_up && self.gauges_cut > 0 {
            self.add_to_overflow(rows);
        }
        Ok(())
    }

    /// Adds up the gauge's rows that have no series of their own.
    fn add_to_overflow(&mut self, rows: impl Iterator<Item = (Vec<String>, f64)>) {
        let scale = scaler(self.spec.scale);
        self.kept_labels.clear();
        for (labels, value) in rows {
            let key = key(&self.spec, &labels);
            let value = scale(value);
            if !value.is_finite() || self.entries.contains_key(&key) {
                continue;
            }
            let key = self.overflow_key(&key);
            let entry = self.overflow.entry(key).or_insert(Entry::of_gauge(0.0));
            if let Value::Number(total) = &mut entry.value {
                *total += value;
            }
        }
    }

    /// Takes a gauge out of the scrape until the next [`replace`](Self::replace).
    pub fn withhold(&mut self) {
        self.entries.clear();
        self.overflow.clear();
        self.gauges_cut = 0;
    }

    /// Removes the series that nothing has updated for `expire_after`.
    pub fn expire(&mut self, now: Instant) {
        let Some(limit) = self.spec.expire_after else {
            return;
        };
        let lives = |entry: &mut Entry| {
            if entry.age == Age::New {
                entry.age = Age::UpdatedAt(now);
            }
            match entry.age {
                Age::UpdatedAt(then) => now.saturating_duration_since(then) < limit,
                _ => true,
            }
        };
        self.entries.retain(|_, entry| lives(entry));
        self.overflow.retain(|_, entry| lives(entry));
        if self.overflow.is_empty() {
            self.folded = HashSet::new();
        }
    }

    /// Returns how many label sets have no series of their own: those in the overflow series, or
    /// cut from a gauge's last result.
    pub fn dropped(&self) -> usize {
        // After a restart, it is no longer known which sets are in the overflow series.
        (self.folded.len() + self.gauges_cut).max(self.overflow.len())
    }

    /// Returns how many values were skipped: NaN, infinities and negative counter increments.
    pub fn invalid_values(&self) -> u64 {
        self.invalid_values
    }

    /// Returns an estimate, which takes in the copies that a scrape makes.
    pub fn heap_size(&self) -> usize {
        let text: usize = self
            .entries
            .keys()
            .chain(self.overflow.keys())
            .flatten()
            .map(String::len)
            .sum();
        let labels = self.spec.labels.len();
        let lines = 1 + bounds(&self.spec.kind).len();
        let each = BYTES_PER_SERIES
            + labels * BYTES_PER_LABEL
            + lines * (BYTES_PER_LINE + self.spec.name.len());
        (self.entries.len() + self.overflow.len()) * each
            + text * (2 + lines)
            + self.folded.capacity() * size_of::<u64>()
    }

    pub fn spec(&self) -> &MetricSpec {
        &self.spec
    }

    pub fn version(&self) -> Version {
        self.version
    }

    /// Returns the series in the order of their label values, with the overflow series last.
    pub fn samples(&self) -> impl Iterator<Item = Sample<'_>> {
        let own = self
            .entries
            .iter()
            .map(|(values, entry)| (values, entry, None));
        let overflow = self
            .overflow
            .iter()
            .map(|(values, entry)| (values, entry, Some((OVERFLOW_LABEL, "true"))));
        own.chain(overflow).map(|(values, entry, extra)| {
            let pairs = self
                .spec
                .labels
                .iter()
                .zip(values)
                .map(|(label, value)| (&*label.name, &**value));
            let labels = pairs
                .filter(|(_, value)| !value.is_empty())
                .chain(extra)
                .collect();
            Sample {
                labels,
                value: &entry.value,
                born: entry.born,
            }
        })
    }
}

impl Value {
    pub fn zero(kind: &MetricKind) -> Self {
        match kind {
            MetricKind::Histogram { buckets } => Self::Histogram(Histogram::new(buckets)),
            MetricKind::Counter | MetricKind::Gauge => Self::Number(0.0),
        }
    }
}

impl Histogram {
    pub fn new(bounds: &[f64]) -> Self {
        Self {
            counts: vec![0; bounds.len() + 1],
            sum: 0.0,
        }
    }

    /// Returns the index of the value's bucket. `bounds` are those given to `new`.
    pub fn observe(&mut self, bounds: &[f64], value: f64) -> usize {
        let bucket = bounds.partition_point(|&bound| bound < value);
        self.counts[bucket] += 1;
        self.sum += value;
        bucket
    }
}

impl Entry {
    fn of_gauge(value: f64) -> Self {
        Self {
            value: Value::Number(value),
            age: Age::New,
            born: Version::default(),
        }
    }
    fn zero(kind: &MetricKind, age: Age, born: Version) -> Self {
        Self {
            value: Value::zero(kind),
            age,
            born,
        }
    }
}

/// A histogram's upper bounds; other kinds have none.
pub fn bounds(kind: &MetricKind) -> &[f64] {
    match kind {
        MetricKind::Histogram { buckets } => buckets,
        MetricKind::Counter | MetricKind::Gauge => &[],
    }
}

/// Divides where it can: 350 * 0.001 is a little over 0.35 and would miss that bucket, but 350 /
/// 1000 is not.
fn scaler(scale: f64) -> impl Fn(f64) -> f64 {
    let divisor = scale.recip().round();
    let divides = divisor > 1.0 && divisor.recip() == scale;
    move |value| {
        if divides {
            value / divisor
        } else {
            value * scale
        }
    }
}

fn key(spec: &MetricSpec, labels: &[impl AsRef<str>]) -> Vec<String> {
    (0..spec.labels.len())
        .map(|i| bounded(labels.get(i).map_or("", AsRef::as_ref)))
        .collect()
}

fn bounded(value: &str) -> String {
    if value.len() <= MAX_LABEL_BYTES {
        return value.to_owned();
    }
    let ending = format!("…{:08x}", crc32fast::hash(value.as_bytes()));
    value[..value.floor_char_boundary(MAX_LABEL_BYTES - ending.len())].to_owned() + &ending
}

/// Ties go by label, so that the same rows in another order keep the same series.
fn keep_largest(rows: &mut Vec<(Vec<String>, f64)>, count: usize) {
    if rows.len() > count {
        rows.select_nth_unstable_by(count, |a, b| {
            b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0))
        });
        rows.truncate(count);
    }
}

#[cfg(test)]
pub(crate) mod tests;

//! A block's rows in the order of one field, then of others: the sorted and composite indexes.

use std::cmp::Ordering;
use std::ops::Range;

use super::Walk;
use crate::store::{Column, Dictionary, Number, Probe, RowSet, Texts};

/// The rank of a row whose last field is not a number.
const UNRANKED: u16 = u16::MAX;

/// An *entry* is a distinct value of the first field. Numbers come first, by size, and then text,
/// by its bytes.
#[derive(Debug)]
pub struct Sorted {
    /// Entry `n` has code `n + 1`.
    values: Texts,
    /// Those of the first entries.
    numbers: Box<[f64]>,
    /// Entry `n` has the rows `rows[starts[n]..starts[n + 1]]`.
    starts: Box<[u16]>,
    rows: Box<[u16]>,
    /// Beside each row, where its last field's number stands among the block's. Equal numbers have
    /// equal ranks.
    ranks: Box<[u16]>,
}

fn order(one: (Number, &[u8]), other: (Number, &[u8])) -> Ordering {
    one.0
        .is_none()
        .cmp(&other.0.is_none())
        .then(one.0.compare(other.0))
        .then(one.1.cmp(other.1))
}

/// A column's distinct values in order, and each row's place among them. Rows without one come
/// last.
fn distinct(column: &Column) -> (Vec<(Number, Vec<u8>)>, Vec<u16>) {
    let mut dictionary = Dictionary::default();
    let codes: Vec<u32> = (0..column.len())
        .map(|row| column.text(row).map_or(0, |text| dictionary.code(text)))
        .collect();
    let mut values: Vec<_> = (1..)
        .zip(dictionary.texts().iter())
        .map(|(code, text)| (Number::parse(text), text, code))
        .collect();
    values.sort_unstable_by(|one, other| order((one.0, one.1), (other.0, other.1)));
    let mut place_of_code = vec![u16::MAX; values.len() + 1];
    values
        .iter()
        .enumerate()
        .for_each(|(place, value)| place_of_code[value.2] = place as u16);
    (
        values
            .into_iter()
            .map(|(number, text, _)| (number, text.to_vec()))
            .collect(),
        crate::store::gather(&place_of_code, &codes),
    )
}

impl Sorted {
    pub fn build(first: &Column, others: &[Column]) -> Self {
        let columns: Vec<_> = [first].into_iter().chain(others).map(distinct).collect();
        let ((entries, entry_of_row), (last_values, last_of_row)) =
            (&columns[0], &columns[columns.len() - 1]);
        let mut rows: Vec<u16> = (0..first.len() as u16)
            .filter(|&row| entry_of_row[row as usize] != u16::MAX)
            .collect();
        rows.sort_by_cached_key(|&row| {
            columns.iter().fold(0u64, |key, (_, places)| {
                key << 16 | u64::from(places[row as usize])
            })
        });

        let mut rank_of_value = Vec::new();
        for equal in last_values
            .chunk_by(|one, other| one.0 == other.0)
            .take_while(|equal| !equal[0].0.is_none())
        {
            rank_of_value.extend(std::iter::repeat_n(rank_of_value.len() as u16, equal.len()));
        }
        let rank = |&row: &u16| {
            rank_of_value
                .get(last_of_row[row as usize] as usize)
                .copied()
                .unwrap_or(UNRANKED)
        };
        let start = |entry: usize| {
            rows.partition_point(|&row| usize::from(entry_of_row[row as usize]) < entry) as u16
        };
        let mut values = Texts::default();
        entries.iter().for_each(|(_, text)| _ = values.push(text));
        Self {
            values: values.clone(),
            numbers: entries
                .iter()
                .map(|(number, _)| number.to_f64())
                .take_while(|number| !number.is_nan())
                .collect(),
            starts: (0..=entries.len()).map(start).collect(),
            ranks: rows.iter().map(rank).collect(),
            rows: rows.into(),
        }
    }

    /// The first of `entries` whose text fails `is_before`.
    fn search(&self, entries: Range<usize>, is_before: impl Fn(&[u8]) -> bool) -> usize {
        let Range { mut start, mut end } = entries;
        while start < end {
            let middle = start.midpoint(end);
            (start, end) = if is_before(self.values.get(middle as u32 + 1)) {
                (middle + 1, end)
            } else {
                (start, middle)
            };
        }
        start
    }

    /// Entries among which are all that meet `probe`, if the order is of any help.
    pub fn entries(&self, probe: Probe) -> Option<Range<usize>> {
        let within = |low: f64, high: f64| {
            self.numbers.partition_point(|&number| number < low)
                ..self.numbers.partition_point(|&number| number <= high)
        };
        let needle = match probe {
            Probe::Within(low, high) => return Some(within(low, high.max(low))),
            Probe::Holds(needle) if needle.at_start => needle,
            _ => return None,
        };
        let (number, texts) = (
            Number::parse(needle.text),
            self.numbers.len()..self.starts.len() - 1,
        );
        if needle.at_end && !number.is_none() {
            return Some(within(number.to_f64(), number.to_f64()));
        }
        let start = self.search(texts.clone(), |text| text < needle.text);
        let end = self.search(start..texts.end, |text| needle.is_in(text));
        // Numbers that start alike are not together.
        (needle.at_end || self.numbers.is_empty()).then_some(start..end)
    }

    pub fn values(&self, entries: Range<usize>) -> Column {
        Column::from_options(entries.map(|entry| Some(self.values.get(entry as u32 + 1))))
    }

    fn span(&self, entries: Range<usize>) -> Range<usize> {
        self.starts[entries.start].into()..self.starts[entries.end].into()
    }

    pub fn postings(&self, entries: Range<usize>) -> &[u16] {
        &self.rows[self.span(entries)]
    }

    /// Every selected row has `first_value`, if given, and one value in each other field but the
    /// last.
    pub fn walk(
        &self,
        first_value: Option<&[u8]>,
        walk: &Walk,
        selected: &RowSet,
    ) -> Option<Vec<u32>> {
        let entries = match first_value {
            Some(value) => self.entries(Probe::Holds(crate::store::Needle::whole(value)))?,
            None => 0..self.numbers.len(),
        };
        let (mut span, mut found, mut last_rank) = (self.span(entries), Vec::new(), UNRANKED);
        while let Some(at) = if walk.descending {
            span.next_back()
        } else {
            span.next()
        } {
            let (row, rank) = (u32::from(self.rows[at]), self.ranks[at]);
            if found.len() >= walk.count && rank != last_rank {
                break;
            } else if rank != UNRANKED && selected.contains(row) {
                found.push(row);
                last_rank = rank;
            }
        }
        (found.len() >= walk.count).then_some(found)
    }

    pub fn heap_size(&self) -> usize {
        self.values.heap_size()
            + size_of_val(&*self.numbers)
            + (self.starts.len() + 2 * self.rows.len()) * size_of::<u16>()
    }
}

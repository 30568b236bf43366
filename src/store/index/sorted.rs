//! A block's rows in the order of one field, then of others: the sorted and composite indexes.

use std::cmp::Ordering;
use std::ops::Range;

use super::IndexWalk;
use crate::column::{Column, Needle, Number, RowSet, Texts, gather};
use crate::store::encoding::Probe;

/// The place of a row that lacks a field, which is after all the others.
const MISSING: u16 = u16::MAX;

/// The rank of a row whose last field is not a number.
const UNRANKED: u16 = u16::MAX;

/// An *entry* is a distinct value of the first field. Numbers come first, by size, and then text,
/// by its bytes.
#[derive(Debug)]
pub struct SortedIndex {
    /// The entries' texts. Entry `n` has code `n + 1`.
    values: Texts,
    /// The numbers of the entries that have one.
    numbers: Box<[f64]>,
    /// Entry `n` has the rows `rows[starts[n]..starts[n + 1]]`.
    starts: Box<[u16]>,
    rows: Box<[u16]>,
    /// Beside each row, where its last field's number stands among the block's. Equal numbers have
    /// equal ranks.
    ranks: Box<[u16]>,
}

struct DistinctValue {
    number: Number,
    code: u32,
}

/// A column's distinct values in the order of entries.
struct OrderedColumn {
    column: Column,
    values: Vec<DistinctValue>,
    /// The index of each row's value in `values`, or [`MISSING`].
    place_of_row: Vec<u16>,
}

impl OrderedColumn {
    fn new(column: &Column) -> Self {
        let column = column.deduplicated();
        let texts = column.texts();
        let mut values: Vec<_> = (1..)
            .zip(texts.iter())
            .map(|(code, text)| DistinctValue {
                number: Number::parse(text),
                code,
            })
            .collect();
        values.sort_unstable_by(|one, other| one.compare(other, texts));
        let mut place_of_code = vec![MISSING; texts.code_limit()];
        for (place, value) in values.iter().enumerate() {
            place_of_code[value.code as usize] = place as u16;
        }
        Self {
            place_of_row: gather(&place_of_code, column.codes()),
            values,
            column,
        }
    }

    fn place(&self, row: u16) -> u16 {
        self.place_of_row[usize::from(row)]
    }

    /// Returns the rank of each value that is a number, by place.
    fn ranks(&self) -> Vec<u16> {
        let mut ranks = Vec::new();
        for equal in self
            .values
            .chunk_by(|one, other| one.number == other.number)
        {
            if equal[0].number.is_none() {
                break;
            }
            ranks.extend(std::iter::repeat_n(ranks.len() as u16, equal.len()));
        }
        ranks
    }
}

impl DistinctValue {
    fn compare(&self, other: &Self, texts: &Texts) -> Ordering {
        self.number
            .is_none()
            .cmp(&other.number.is_none())
            .then(self.number.compare(other.number))
            .then_with(|| texts.get(self.code).cmp(texts.get(other.code)))
    }
}

impl SortedIndex {
    pub fn build(first: &Column, others: &[Column]) -> Self {
        let first = OrderedColumn::new(first);
        let others: Vec<_> = others.iter().map(OrderedColumn::new).collect();
        let last = others.last().unwrap_or(&first);

        let mut rows: Vec<u16> = (0..first.column.len() as u16)
            .filter(|&row| first.place(row) != MISSING)
            .collect();
        // The places in up to four fields make one key, with the first field's in its highest bits.
        rows.sort_by_cached_key(|&row| {
            let mut key = u64::from(first.place(row));
            for column in &others {
                key = key << 16 | u64::from(column.place(row));
            }
            key
        });

        let rank_of_place = last.ranks();
        let rank = |&row: &u16| {
            let place = usize::from(last.place(row));
            rank_of_place.get(place).copied().unwrap_or(UNRANKED)
        };
        let start = |entry: usize| {
            rows.partition_point(|&row| usize::from(first.place(row)) < entry) as u16
        };
        let codes: Vec<u32> = first.values.iter().map(|value| value.code).collect();
        Self {
            values: first.column.texts().pick(&codes),
            numbers: first
                .values
                .iter()
                .map(|value| value.number.to_f64())
                .take_while(|number| !number.is_nan())
                .collect(),
            starts: (0..=first.values.len()).map(start).collect(),
            ranks: rows.iter().map(rank).collect(),
            rows: rows.into(),
        }
    }

    /// Returns the first of `entries` whose text fails `is_before`.
    fn search(&self, mut entries: Range<usize>, is_before: impl Fn(&[u8]) -> bool) -> usize {
        while !entries.is_empty() {
            let middle = entries.start.midpoint(entries.end);
            if is_before(self.values.get(middle as u32 + 1)) {
                entries.start = middle + 1;
            } else {
                entries.end = middle;
            }
        }
        entries.start
    }

    /// Returns entries among which are all that meet `probe`, if the order is of any help.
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
        let number = Number::parse(needle.text);
        let texts = self.numbers.len()..self.starts.len() - 1;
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

    /// Returns the rows of `entries`.
    pub fn postings(&self, entries: Range<usize>) -> &[u16] {
        &self.rows[self.span(entries)]
    }

    /// Returns the first rows of `selected` in the walk's order, with their ties, unless too few
    /// have a number.
    ///
    /// Every selected row must have `first_value`, if that is given, and one value in each other
    /// field but the last.
    pub fn walk(
        &self,
        first_value: Option<&[u8]>,
        walk: &IndexWalk,
        selected: &RowSet,
    ) -> Option<Vec<u32>> {
        let entries = match first_value {
            Some(value) => self.entries(Probe::Holds(Needle::whole(value)))?,
            None => 0..self.numbers.len(),
        };
        let mut span = self.span(entries);
        let mut found = Vec::new();
        let mut last_rank = UNRANKED;
        let mut next = || {
            if walk.descending {
                span.next_back()
            } else {
                span.next()
            }
        };
        while let Some(at) = next() {
            let row = u32::from(self.rows[at]);
            let rank = self.ranks[at];
            if found.len() >= walk.count && rank != last_rank {
                break;
            }
            if rank != UNRANKED && selected.contains(row) {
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

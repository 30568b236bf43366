//! Keeps the first rows of each group in some order: `sort`, `head`, `tail` and their kin.
//!
//! A row's place is a byte string, so one comparison serves any keys. Most rows are turned away on
//! the first eight bytes of theirs, and no other field is read until the winners are known.

use std::sync::Arc;

use super::{Accumulator, Aggregate, Yield};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::store::{Column, Name, Number, Probe, Texts, gather, positions, simd};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortType {
    Number,
    String,
    Hex,
}

#[derive(Clone)]
pub struct SortKey {
    pub field: Name,
    pub descending: bool,
    pub kind: SortType,
}

/// In either direction, numbers come first, then text, then rows without the field.
const NUMBER: u8 = 0;
const TEXT: u8 = 1;
const MISSING: u8 = 2;

impl SortKey {
    /// Appends bytes that sort as the value does.
    pub fn write(&self, column: &Column, code: u32, out: &mut Vec<u8>) {
        let start = out.len();
        let number = if self.kind == SortType::Number {
            column.numbers().get(code)
        } else {
            Number::NONE
        };
        if code == 0 {
            out.push(MISSING);
        } else if !number.is_none() {
            out.push(NUMBER);
            out.extend(ordered_bits(number.to_f64()).to_be_bytes());
            out.extend(((number.rest() + 4096.0) as u16).to_be_bytes());
        } else {
            let text = String::from_utf8_lossy(column.texts().get(code)).to_lowercase();
            let hex = (self.kind == SortType::Hex)
                .then(|| u128::from_str_radix(text.strip_prefix("0x").unwrap_or(&text), 16));
            if let Some(Ok(number)) = hex {
                out.push(NUMBER);
                out.extend(number.to_be_bytes());
            } else {
                // No byte of UTF-8 is 0xFF, so adding one frees 0 to end the text.
                out.extend(
                    [TEXT]
                        .into_iter()
                        .chain(text.bytes().map(|byte| byte + 1))
                        .chain([0]),
                );
            }
        }
        if self.descending {
            out[start + 1..].iter_mut().for_each(|byte| *byte = !*byte);
        }
    }

    /// By row, the first eight bytes that [`Self::write`] gives.
    fn prefixes(&self, column: &Column) -> Vec<u64> {
        /// No prefix starts with this byte.
        const UNKNOWN: u64 = u64::MAX;
        let (flip, mut bytes) = (if self.descending { u64::MAX } else { 0 }, Vec::new());
        let of_number = move |number: Number| {
            if number.is_none() {
                UNKNOWN
            } else {
                (ordered_bits(number.to_f64()) ^ flip) >> 8
            }
        };
        let is_numeric = self.kind == SortType::Number;
        let mut by_code = if is_numeric {
            column.numbers().map(of_number)
        } else {
            vec![UNKNOWN; column.code_limit()]
        };
        let unknown = simd::map(&by_code, |prefix| prefix == UNKNOWN);
        let rest = if unknown[1..].contains(&true) {
            column.used()
        } else {
            Vec::new()
        };
        for code in positions(&rest)
            .into_iter()
            .chain([0])
            .filter(|&code| unknown[code as usize])
        {
            bytes.clear();
            self.write(column, code, &mut bytes);
            bytes.resize(8, 0);
            by_code[code as usize] = bytes
                .iter()
                .fold(0, |prefix, &byte| prefix << 8 | u64::from(byte));
        }
        gather(&by_code, column.codes())
    }

    /// The rows whose prefix may be `cutoff` or less, if that is a number's; found without working
    /// out any prefix.
    fn rows_up_to(&self, cutoff: u64, batch: &mut Batch) -> Option<Vec<u32>> {
        (self.kind == SortType::Number && cutoff >> 56 == u64::from(NUMBER)).then_some(())?;
        let bits = (cutoff << 8 | 0xFF) ^ if self.descending { u64::MAX } else { 0 };
        let edge = f64::from_bits(bits ^ ((!bits as i64 >> 63) as u64 | 1 << 63));
        let (low, high) = if self.descending {
            (edge, f64::MAX)
        } else {
            (f64::MIN, edge)
        };
        let block = batch.stored(&self.field).map(|(block, _)| block);
        if block.is_some_and(|block| {
            block
                .rules_out(&self.field, Probe::Within(low, high))
                .is_some()
        }) {
            return Some(Vec::new());
        }
        Some(positions(&batch.column(&self.field).test_numbers(
            move |it| (low <= it.to_f64()) & (it.to_f64() <= high),
        )))
    }
}

#[inline]
fn ordered_bits(value: f64) -> u64 {
    // Adding zero turns -0 into 0.
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

#[derive(Clone)]
pub struct Ranking {
    pub keys: Vec<SortKey>,
    pub limit: usize,
    /// What to say if rows are cut.
    pub warning: Option<String>,
    /// Whether ties go to the latest arrival, and the rows kept come out last first.
    pub from_the_end: bool,
}

impl Ranking {
    /// Every row, in order of arrival.
    pub fn keep_all() -> Self {
        Self {
            keys: Vec::new(),
            limit: usize::MAX,
            warning: None,
            from_the_end: false,
        }
    }
}

impl Aggregate for Ranking {
    fn top_n(&self) -> Option<(&SortKey, usize)> {
        Some((self.keys.first()?, self.limit)).filter(|_| self.limit < usize::MAX)
    }

    fn yields(&self) -> Yield {
        if self.limit == 1 {
            Yield::Event
        } else {
            Yield::Rows
        }
    }

    fn start(&self) -> Box<dyn Accumulator> {
        let ranking = Arc::new(self.clone());
        Box::new(Leaders {
            ranking,
            parts: Vec::new(),
            rows: 0,
            bytes: 0,
            rows_after_cut: 0,
            cutoffs: Vec::new(),
            has_cut: false,
        })
    }
}

/// Rows that may be among the first.
struct Leaders {
    ranking: Arc<Ranking>,
    parts: Vec<Part>,
    rows: usize,
    bytes: usize,
    rows_after_cut: usize,
    /// By group: a row whose prefix is greater cannot be among them.
    cutoffs: Vec<u64>,
    has_cut: bool,
}

#[derive(Clone)]
struct Part {
    batch: Batch,
    /// By row. No two are equal, as each ends with its row's arrival.
    places: Column,
    prefixes: Vec<u64>,
}

impl Part {
    fn take(&self, rows: &[u32]) -> Self {
        let mut batch = self.batch.take(rows);
        batch.shrink();
        Self {
            batch,
            places: self.places.take(rows).compact(),
            prefixes: gather(&self.prefixes, rows),
        }
    }
}

/// Sorts by group, then by place.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry<'a> {
    group: u32,
    prefix: u64,
    place: &'a [u8],
    part: u32,
    row: u32,
}

impl Leaders {
    /// The first rows of each group in order, and whether there were more.
    fn leaders(&self) -> (Vec<Entry<'_>>, bool) {
        let mut entries = Vec::with_capacity(self.rows);
        for (index, part) in (0..).zip(&self.parts) {
            entries.extend(part.prefixes.iter().enumerate().map(|(row, &prefix)| {
                let place = part.places.text(row).unwrap_or_default();
                Entry {
                    group: part.batch.group_of(row),
                    prefix,
                    place,
                    part: index,
                    row: row as u32,
                }
            }));
        }
        entries.sort_unstable();
        let (mut group, mut rank) = (0, 0);
        entries.retain(|entry| {
            (group, rank) = (entry.group, if entry.group == group { rank + 1 } else { 1 });
            rank <= self.ranking.limit
        });
        let has_more = entries.len() < self.rows;
        (entries, has_more)
    }

    /// The rows of `entries` alone, in the parts that have any; and where each entry is once those
    /// are put end to end.
    fn narrowed(&self, entries: &[Entry]) -> (Vec<Part>, Vec<u32>) {
        let mut by_part: Vec<u32> = (0..entries.len() as u32).collect();
        // The order of the output's columns follows that of the parts.
        let arrivals: Vec<_> = self
            .parts
            .iter()
            .map(|part| part.batch.arrival(0))
            .collect();
        by_part.sort_unstable_by_key(|&entry| {
            let Entry { part, row, .. } = entries[entry as usize];
            (arrivals[part as usize], part, row)
        });
        let mut places = vec![0; entries.len()];
        (0..)
            .zip(&by_part)
            .for_each(|(place, &entry)| places[entry as usize] = place);
        let narrow = |chosen: &[u32]| {
            let part = &self.parts[entries[chosen[0] as usize].part as usize];
            let rows: Vec<u32> = chosen
                .iter()
                .map(|&entry| entries[entry as usize].row)
                .collect();
            if rows.len() == part.batch.len() {
                part.clone()
            } else {
                part.take(&rows)
            }
        };
        (
            by_part
                .chunk_by(|&a, &b| entries[a as usize].part == entries[b as usize].part)
                .map(narrow)
                .collect(),
            places,
        )
    }

    fn push(&mut self, part: Part) {
        self.rows += part.batch.len();
        self.bytes += part.batch.heap_size()
            + part.places.heap_size()
            + part.batch.len() * size_of::<Entry>();
        self.parts.push(part);
    }

    /// Cutting only when the rows have doubled keeps the cost of sorting in step with them.
    fn cut_if_due(&mut self) {
        if self.rows
            <= self
                .rows_after_cut
                .max(self.ranking.limit)
                .saturating_mul(2)
        {
            return;
        }
        let mut cutoffs = std::mem::take(&mut self.cutoffs);
        let (entries, has_more) = self.leaders();
        for full in entries
            .chunk_by(|a, b| a.group == b.group)
            .filter_map(|group| group.get(self.ranking.limit - 1))
        {
            cutoffs[full.group as usize] = full.prefix;
        }
        let (parts, _) = self.narrowed(&entries);
        (self.parts, self.rows, self.bytes, self.cutoffs) = (Vec::new(), 0, 0, cutoffs);
        parts.into_iter().for_each(|part| self.push(part));
        self.rows_after_cut = self.rows;
        self.has_cut |= has_more;
    }

    /// The rows of `batch` that are not yet beaten.
    fn contenders(&mut self, batch: &Batch, prefixes: &[u64]) -> Vec<u32> {
        let within = |cutoff: u64| positions(&simd::map(prefixes, move |prefix| prefix <= cutoff));
        if let Some(groups) = batch.groups().filter(|_| self.cutoffs.len() > 1) {
            let in_reach = prefixes
                .iter()
                .zip(groups)
                .map(|(&prefix, &group)| prefix <= self.cutoffs[group as usize]);
            return positions(&in_reach.collect::<Vec<_>>());
        }
        let rows = within(self.cutoffs[0]);
        if rows.len() <= self.ranking.limit {
            return rows;
        }
        self.cutoffs[0] = *gather(prefixes, &rows)
            .select_nth_unstable(self.ranking.limit - 1)
            .1;
        within(self.cutoffs[0])
    }
}

impl Accumulator for Leaders {
    fn add(&mut self, batch: &mut Batch, groups: usize, _: &Context) -> Fallible<()> {
        if batch.is_empty() {
            return Ok(());
        }
        self.cutoffs.resize(groups, u64::MAX);
        let ranking = self.ranking.clone();
        let (key, mut prefixes) = (ranking.keys.first(), Vec::new());
        let mut rows = key
            .filter(|_| groups == 1)
            .and_then(|key| key.rows_up_to(self.cutoffs[0], batch));
        if rows.as_ref().is_none_or(|rows| !rows.is_empty()) {
            let in_reach = |column: Column| {
                rows.as_ref()
                    .map_or(column.clone(), |rows| column.take(rows).trimmed())
            };
            prefixes = key
                .map(|key| key.prefixes(&in_reach(batch.column(&key.field))))
                .unwrap_or_else(|| vec![0; batch.len()]);
            let contenders = self.contenders(batch, &prefixes);
            prefixes = gather(&prefixes, &contenders);
            rows = Some(rows.map_or(contenders.clone(), |rows| gather(&rows, &contenders)));
        }
        let rows = rows.unwrap_or_default();
        self.has_cut |= rows.len() < batch.len();
        if rows.is_empty() {
            return Ok(());
        }
        let mut kept = batch.take(&rows);
        let columns: Vec<Column> = ranking
            .keys
            .iter()
            .map(|key| kept.column(&key.field))
            .collect();
        let mut places = Texts::default();
        let write_place = |(index, &row): (usize, &u32)| {
            places.push_with(|out| {
                ranking
                    .keys
                    .iter()
                    .zip(&columns)
                    .for_each(|(key, column)| key.write(column, column.codes()[index], out));
                let (position, row) = batch.arrival(row);
                let (position, row) = if ranking.from_the_end {
                    (!position, !row)
                } else {
                    (position, row)
                };
                out.extend(position.to_be_bytes());
                out.extend(row.to_be_bytes());
            })
        };
        let codes = rows.iter().enumerate().map(write_place).collect();
        kept.shrink();
        batch.add_bytes_read(kept.take_bytes_read());
        self.push(Part {
            batch: kept,
            places: Column::from_texts(places, codes),
            prefixes,
        });
        self.cut_if_due();
        Ok(())
    }

    fn merge(&mut self, other: &dyn Accumulator, mapping: &[u32], groups: usize) {
        let other = other.as_twin::<Self>();
        self.cutoffs.resize(groups, u64::MAX);
        self.has_cut |= other.has_cut;
        for part in &other.parts {
            let groups = (0..part.batch.len())
                .map(|row| mapping[part.batch.group_of(row) as usize])
                .collect();
            self.push(Part {
                batch: part.batch.fork().with_groups(Some(groups)),
                ..part.clone()
            });
        }
        self.cut_if_due();
    }

    fn finish(&self, _: usize, context: &Context) -> Fallible<Batch> {
        let (mut entries, has_more) = self.leaders();
        if let Some(warning) = self
            .ranking
            .warning
            .as_ref()
            .filter(|_| self.has_cut || has_more)
        {
            context.warn(warning);
        }
        if self.ranking.from_the_end {
            entries
                .chunk_by_mut(|a, b| a.group == b.group)
                .for_each(<[_]>::reverse);
        }
        let (parts, places) = self.narrowed(&entries);
        let (mut batches, mut bytes) = (Vec::new(), 0);
        for Part { mut batch, .. } in parts {
            batch.detach();
            bytes += batch.heap_size();
            context.check_memory(bytes)?;
            batches.push(batch);
        }
        let mut output = Batch::concat_within_memory(batches, context)?;
        output.keep(&places);
        Ok(output)
    }

    fn heap_size(&self) -> usize {
        self.bytes + size_of_val(&self.cutoffs[..])
    }
}

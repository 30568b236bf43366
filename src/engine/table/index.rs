//! A table's rows, and how to find those that match an event.

use std::borrow::Cow;
use std::ops::Range;

use super::{Columns, Layout, Matching};
use crate::engine::context::{Context, Fallible};
use crate::engine::filter::Glob;
use crate::engine::functions::network::{Subnets, parse_subnet};
use crate::engine::{Batch, ErrorKind, KeyTable, RunError};
use crate::store::{Block, Column, Name, Needle, Probe, SkipCause};

/// Every value is tried against every pattern.
const MAX_GLOB_ROWS: usize = 20_000;
/// With more keys than this, asking a block's skip filters about each costs more than reading the
/// block.
const MAX_PROBED_KEYS: usize = 256;

pub struct Table {
    pub columns: Columns,
    pub len: usize,
    layout: Layout,
    index: Index,
}

enum Index {
    /// Key `n` matches `rows[starts[n]..starts[n + 1]]`.
    Exact {
        keys: KeyTable,
        starts: Vec<u32>,
        rows: Vec<u32>,
        /// Each field's distinct values, where they are few.
        values: Vec<Option<Column>>,
    },
    Globs(Vec<(u32, Vec<Glob>)>),
    Subnets(Subnets<Vec<u32>>),
}

/// Event `n` matches the table's rows `rows[ranges[n]]`.
pub struct Matches<'a> {
    pub ranges: Vec<Range<u32>>,
    pub rows: Cow<'a, [u32]>,
}

impl Table {
    pub fn new(mut batch: Batch, layout: &Layout) -> Fallible<Self> {
        let keys = comparable(
            layout.keys.iter().map(|key| batch.column(key)).collect(),
            layout,
        );
        let has_key =
            |&row: &u32| !keys.is_empty() && keys.iter().all(|key| key.codes()[row as usize] != 0);
        let mut rows: Vec<u32> = (0..batch.len() as u32).filter(has_key).collect();
        if layout.last_wins {
            rows.reverse();
        }
        let texts = |row: u32| keys.iter().filter_map(move |key| key.str(row as usize));
        let index = match layout.matching {
            Matching::Exact => exact_index(&keys, rows),
            Matching::Glob if rows.len() > MAX_GLOB_ROWS => {
                return Err(RunError::new(
                    ErrorKind::Rows,
                    format!("a table of patterns may have at most {MAX_GLOB_ROWS} rows"),
                ));
            }
            Matching::Glob => Index::Globs(
                rows.into_iter()
                    .map(|row| (row, texts(row).map(Glob::new).collect()))
                    .collect(),
            ),
            Matching::Cidr => {
                let mut subnets = Subnets::<Vec<u32>>::default();
                for row in rows {
                    texts(row)
                        .filter_map(parse_subnet)
                        .for_each(|subnet| subnets.entry(subnet).push(row));
                }
                Index::Subnets(subnets)
            }
        };
        layout.fields().inspect(|fields| batch.select(fields));
        Ok(Self {
            columns: batch.columns(),
            len: batch.len(),
            layout: layout.clone(),
            index,
        })
    }

    /// The columns that a match copies into an event.
    pub fn copied(&self) -> impl Iterator<Item = &(Name, Column)> {
        let Layout { columns, keys, .. } = &self.layout;
        self.columns.iter().filter(|(name, _)| {
            columns
                .as_ref()
                .map_or_else(|| !keys.contains(name), |columns| columns.contains(name))
        })
    }

    /// `values` has a column for each key.
    pub fn find(&self, values: Vec<Column>, context: &Context) -> Fallible<Matches<'_>> {
        let (values, most) = (comparable(values, &self.layout), self.layout.rows_per_match);
        match &self.index {
            Index::Exact {
                keys, starts, rows, ..
            } => {
                let range = |key: Option<u32>| {
                    let Some(&[start, end, ..]) = key.map(|key| &starts[key as usize..]) else {
                        return 0..0;
                    };
                    start..end.min(start.saturating_add(most as u32))
                };
                Ok(Matches {
                    ranges: keys.find(&values).into_iter().map(range).collect(),
                    rows: rows.into(),
                })
            }
            Index::Globs(patterns) => each_distinct(&values, context, |texts, found| {
                let fits = |globs: &[Glob]| {
                    globs
                        .iter()
                        .zip(texts)
                        .all(|(glob, text)| glob.matches(text.as_bytes()))
                };
                found.extend(
                    patterns
                        .iter()
                        .filter(|(_, globs)| fits(globs))
                        .map(|&(row, _)| row)
                        .take(most),
                );
            }),
            Index::Subnets(subnets) => each_distinct(&values, context, |texts, found| {
                found.extend(
                    subnets
                        .most_specific(texts[0])
                        .into_iter()
                        .flatten()
                        .take(most),
                );
            }),
        }
    }

    /// Why no event of `block` can match on `fields`.
    pub fn rules_out(&self, block: &Block, fields: &[Name]) -> Option<SkipCause> {
        let lacks_a_field = fields
            .iter()
            .find_map(|field| block.rules_out(field, Probe::Exists));
        let Index::Exact { values, .. } = &self.index else {
            return lacks_a_field;
        };
        let has_no_key = |(field, values): (&Name, &Option<Column>)| {
            let values = values.as_ref().filter(|_| !self.layout.ignore_case)?;
            values
                .texts()
                .iter()
                .try_fold(SkipCause::Dictionary, |_, value| {
                    block.rules_out(field, Probe::Holds(Needle::whole(value)))
                })
        };
        lacks_a_field.or_else(|| fields.iter().zip(values).find_map(has_no_key))
    }

    pub fn heap_size(&self) -> usize {
        let index = match &self.index {
            Index::Exact {
                keys, starts, rows, ..
            } => keys.heap_size() + (starts.len() + rows.len()) * size_of::<u32>(),
            Index::Globs(_) | Index::Subnets(_) => self.len * 128,
        };
        index
            + self
                .columns
                .iter()
                .map(|(_, column)| column.heap_size())
                .sum::<usize>()
    }
}

fn comparable(columns: Vec<Column>, layout: &Layout) -> Vec<Column> {
    let lowered = |column: &Column| {
        Column::from_options((0..column.len()).map(|row| column.str(row).map(str::to_lowercase)))
    };
    if layout.ignore_case {
        columns.iter().map(lowered).collect()
    } else {
        columns
    }
}

fn exact_index(columns: &[Column], rows: Vec<u32>) -> Index {
    let mut keys = KeyTable::new(columns.len());
    let key_of_row = keys.assign(
        None,
        1,
        &columns
            .iter()
            .map(|column| column.take(&rows))
            .collect::<Vec<_>>(),
    );
    let mut by_key: Vec<(u32, u32)> = key_of_row.into_iter().zip(rows).collect();
    by_key.sort_by_key(|&(key, _)| key);
    let mut starts = vec![0];
    for same in by_key.chunk_by(|one, other| one.0 == other.0) {
        starts.push(starts[starts.len() - 1] + same.len() as u32);
    }
    let values = keys
        .columns(&[])
        .into_iter()
        .map(|it| (it.code_limit() <= MAX_PROBED_KEYS).then_some(it))
        .collect();
    Index::Exact {
        keys,
        starts,
        values,
        rows: by_key.into_iter().map(|(_, row)| row).collect(),
    }
}

/// Asks `search` once about each combination of values in which none is missing.
fn each_distinct(
    values: &[Column],
    context: &Context,
    search: impl Fn(&[&str], &mut Vec<u32>),
) -> Fallible<Matches<'static>> {
    let mut combinations = KeyTable::new(values.len());
    let combination_of_row = combinations.assign(None, 1, values);
    let (mut known, mut rows, mut ranges) =
        (vec![None; combinations.groups()], Vec::new(), Vec::new());
    for (row, combination) in combination_of_row.into_iter().enumerate() {
        if known[combination as usize].is_none() {
            context.check_running()?;
            let start = rows.len() as u32;
            values
                .iter()
                .map(|column| column.str(row))
                .collect::<Option<Vec<_>>>()
                .inspect(|texts| search(texts, &mut rows));
            known[combination as usize] = Some(start..rows.len() as u32);
        }
        ranges.extend(known[combination as usize].clone());
    }
    Ok(Matches {
        ranges,
        rows: rows.into(),
    })
}

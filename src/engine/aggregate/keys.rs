//! Numbers the distinct combinations of some fields' values.

use super::level::Level;
use crate::store::{Column, simd};

/// With this many rows for each combination of a parent and codes, a flat table of those beats
/// hashing.
const ROWS_PER_CELL: usize = 2;
/// With more values than this in a column, looking them all up at once beats looking up each as it
/// is met.
const MAX_CODES: usize = 512;
const UNSEEN: u32 = u32::MAX;

/// Splits groups, the *parents*, into smaller ones by one field after another.
#[derive(Clone)]
pub struct KeyTable {
    levels: Vec<Level>,
}

impl KeyTable {
    /// With no fields, it has no groups.
    pub fn new(fields: usize) -> Self {
        Self {
            levels: vec![Level::default(); fields],
        }
    }

    pub fn groups(&self) -> usize {
        self.levels.last().map_or(0, Level::groups)
    }

    /// Each row's group. Having no value counts as a value of its own. With no `parents`, every
    /// row's is 0.
    pub fn assign(
        &mut self,
        parents: Option<&[u32]>,
        parent_count: usize,
        columns: &[Column],
    ) -> Vec<u32> {
        let (mut groups, mut count, mut done) = (None::<Vec<u32>>, parent_count, 0);
        self.levels.iter_mut().for_each(Level::index);
        while let rest @ [next, ..] = &columns[done..] {
            let (parents, mut cells) = (groups.as_deref().or(parents).filter(|_| count > 1), count);
            let has_room = |column: &&Column| {
                cells = cells.saturating_mul(column.code_limit());
                cells <= column.len() / ROWS_PER_CELL && column.code_limit() <= MAX_CODES
            };
            let together = rest.iter().take_while(has_room).count();
            groups = Some(match together {
                0 => self.levels[done].assign(parents, next),
                _ => assign_by_cell(&mut self.levels[done..], parents, count, &rest[..together]),
            });
            done += together.max(1);
            count = self.levels[done - 1].groups();
        }
        groups.unwrap_or_default()
    }

    /// Each row's group, where there is one, with parent 0. For a table that was filled by
    /// [`Self::assign`].
    pub fn find(&self, columns: &[Column]) -> Vec<Option<u32>> {
        let mut groups = vec![Some(0); columns.first().map_or(0, Column::len)];
        self.levels
            .iter()
            .zip(columns)
            .for_each(|(level, column)| level.find(&mut groups, column));
        groups
    }

    /// Takes in `other`'s groups, whose parent `n` is `parents[n]` here, and returns their numbers
    /// here.
    pub fn merge(&mut self, other: &Self, parents: &[u32]) -> Vec<u32> {
        // A window keeps thousands of such copies, most of which never change again.
        if self.groups() == 0 && (0..).zip(parents).all(|(own, &parent)| own == parent) {
            self.levels = other.levels.iter().map(Level::unindexed).collect();
            return (0..self.groups() as u32).collect();
        }
        self.levels
            .iter_mut()
            .zip(&other.levels)
            .fold(parents.to_vec(), |parents, (level, other)| {
                level.merge(other, &parents)
            })
    }

    /// The parent of each group from `first` on.
    pub fn parents_from(&self, first: usize) -> Vec<u32> {
        let all = (first as u32..self.groups() as u32).collect::<Vec<_>>();
        self.levels
            .iter()
            .rev()
            .fold(all, |groups, level| level.parents_of(&groups))
    }

    /// For each field, the values of `groups`.
    pub fn columns(&self, groups: &[u32]) -> Vec<Column> {
        let (mut parents, mut columns) = (None::<Vec<u32>>, Vec::new());
        for level in self.levels.iter().rev() {
            let groups = parents.as_deref().unwrap_or(groups);
            columns.insert(0, level.values_of(groups));
            parents = Some(level.parents_of(groups));
        }
        columns
    }

    pub fn heap_size(&self) -> usize {
        self.levels.iter().map(Level::heap_size).sum()
    }
}

/// Looks each combination of a parent and codes up once, however many rows have it.
fn assign_by_cell(
    levels: &mut [Level],
    parents: Option<&[u32]>,
    parent_count: usize,
    columns: &[Column],
) -> Vec<u32> {
    let (mut cells, rest) = parents.map_or_else(
        || (columns[0].codes().to_vec(), &columns[1..]),
        |it| (it.to_vec(), columns),
    );
    for column in rest {
        let limit = column.code_limit() as u32;
        simd::update(&mut cells, column.codes(), move |cell, code| {
            *cell = *cell * limit + code
        });
    }
    let mut known = vec![
        UNSEEN;
        parent_count.max(1)
            * columns.iter().map(Column::code_limit).product::<usize>()
    ];
    for (row, cell) in cells.iter_mut().enumerate() {
        let known = &mut known[*cell as usize];
        if *known == UNSEEN {
            *known = group_of_row(
                levels,
                parents.map_or(0, |parents| parents[row]),
                columns,
                row,
            );
        }
        *cell = *known;
    }
    cells
}

#[cold]
#[inline(never)]
fn group_of_row(levels: &mut [Level], parent: u32, columns: &[Column], row: usize) -> u32 {
    levels
        .iter_mut()
        .zip(columns)
        .fold(parent, |parent, (level, column)| {
            level.group_of_text(parent, column.text(row))
        })
}

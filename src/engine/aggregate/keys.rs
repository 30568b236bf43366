//! Numbers the distinct combinations of some fields' values.

use hashbrown::HashMap;

use crate::store::{Column, Dictionary, Texts, gather, positions};

const UNSEEN: u32 = u32::MAX;
/// With this many rows for each pair of parent and code, a flat table of the pairs beats hashing.
const ROWS_PER_CELL: usize = 2;

/// Splits groups, the *parents*, into smaller ones by one field after another.
#[derive(Clone)]
pub struct KeyTable {
    levels: Vec<Level>,
}

#[derive(Clone, Default)]
struct Level {
    values: Dictionary,
    /// Each group's parent and value.
    groups: Vec<(u32, u32)>,
    /// By value, the groups of parent 0. At the top of a query that is all of them, and saves a second hash.
    of_first_parent: Vec<u32>,
    of_other_parents: HashMap<(u32, u32), u32>,
}

impl Level {
    #[inline]
    fn group(&mut self, parent: u32, value: u32) -> u32 {
        let group = if parent == 0 {
            if self.of_first_parent.len() <= value as usize {
                self.of_first_parent.resize(value as usize + 1, UNSEEN);
            }
            &mut self.of_first_parent[value as usize]
        } else {
            self.of_other_parents.entry((parent, value)).or_insert(UNSEEN)
        };
        if *group == UNSEEN {
            *group = self.groups.len() as u32;
            self.groups.push((parent, value));
        }
        *group
    }

    fn assign(&mut self, parents: Option<&[u32]>, parent_count: usize, column: &Column) -> Vec<u32> {
        let (codes, limit) = (column.codes(), column.code_limit());
        if parent_count * limit <= codes.len() / ROWS_PER_CELL {
            let (mut known, texts) = (vec![UNSEEN; parent_count * limit], column.texts());
            let mut group = |parent: u32, code: u32| {
                let known = &mut known[parent as usize * limit + code as usize];
                if *known == UNSEEN {
                    *known = self.group_of_text(parent, (code != 0).then(|| texts.get(code)));
                }
                *known
            };
            return match parents {
                Some(parents) => parents.iter().zip(codes).map(|(&parent, &code)| group(parent, code)).collect(),
                None => codes.iter().map(|&code| group(0, code)).collect(),
            };
        }
        let mut by_code = self.values.codes_of(column);
        if let Some(parents) = parents {
            return parents
                .iter()
                .zip(codes)
                .map(|(&parent, &code)| self.group(parent, by_code[code as usize]))
                .collect();
        }
        let used = positions(&by_code.iter().map(|&value| value != 0).collect::<Vec<_>>());
        for code in used.into_iter().chain((!column.is_full()).then_some(0)) {
            by_code[code as usize] = self.group(0, by_code[code as usize]);
        }
        gather(&by_code, codes)
    }

    #[cold]
    fn group_of_text(&mut self, parent: u32, text: Option<&[u8]>) -> u32 {
        let value = text.map_or(0, |text| self.values.code(text));
        self.group(parent, value)
    }
}

impl KeyTable {
    /// With no fields, it has no groups.
    pub fn new(fields: usize) -> Self {
        Self { levels: vec![Level::default(); fields] }
    }

    pub fn groups(&self) -> usize {
        self.levels.last().map_or(0, |level| level.groups.len())
    }

    /// Each row's group. Having no value counts as a value of its own. With no `parents`, every row's is 0.
    pub fn assign(&mut self, parents: Option<&[u32]>, parent_count: usize, columns: &[Column]) -> Vec<u32> {
        let (mut groups, mut count) = (None::<Vec<u32>>, parent_count);
        for (level, column) in self.levels.iter_mut().zip(columns) {
            groups = Some(level.assign(groups.as_deref().or(parents), count, column));
            count = level.groups.len();
        }
        groups.unwrap_or_default()
    }

    /// Each row's group, where there is one, with parent 0.
    pub fn find(&self, columns: &[Column]) -> Vec<Option<u32>> {
        let mut groups = vec![Some(0); columns.first().map_or(0, Column::len)];
        for (level, column) in self.levels.iter().zip(columns) {
            let mut values = vec![None; column.code_limit()];
            for code in positions(&column.used()) {
                values[code as usize] = level.values.find(column.texts().get(code));
            }
            for (group, &code) in groups.iter_mut().zip(column.codes()) {
                *group = group.zip(values[code as usize]).and_then(|(parent, value)| match parent {
                    0 => level.of_first_parent.get(value as usize).copied().filter(|&group| group != UNSEEN),
                    _ => level.of_other_parents.get(&(parent, value)).copied(),
                });
            }
        }
        groups
    }

    /// For each field, its distinct values.
    pub fn values(&self) -> impl Iterator<Item = &Texts> {
        self.levels.iter().map(|level| level.values.texts())
    }

    /// Takes in `other`'s groups, whose parent `n` is `parents[n]` here, and returns their numbers here.
    pub fn merge(&mut self, other: &Self, parents: &[u32]) -> Vec<u32> {
        self.levels.iter_mut().zip(&other.levels).fold(parents.to_vec(), |parents, (level, other)| {
            let values = other.values.texts().iter().map(|text| level.values.code(text));
            let values: Vec<u32> = [0].into_iter().chain(values).collect();
            other
                .groups
                .iter()
                .map(|&(parent, value)| level.group(parents[parent as usize], values[value as usize]))
                .collect()
        })
    }

    /// The parent of each group from `first` on.
    pub fn parents_from(&self, first: usize) -> Vec<u32> {
        let all = (first as u32..self.groups() as u32).collect::<Vec<_>>();
        self.levels
            .iter()
            .rev()
            .fold(all, |groups, level| groups.iter().map(|&group| level.groups[group as usize].0).collect())
    }

    /// For each field, the values of `groups`.
    pub fn columns(&self, groups: &[u32]) -> Vec<Column> {
        let (mut groups, mut columns) = (groups.to_vec(), Vec::new());
        for level in self.levels.iter().rev() {
            let codes;
            (groups, codes) = groups.iter().map(|&group| level.groups[group as usize]).unzip();
            columns.push(Column::from_texts(level.values.texts().clone(), codes));
        }
        columns.reverse();
        columns
    }

    pub fn heap_size(&self) -> usize {
        let size = |level: &Level| {
            level.values.heap_size()
                + (2 * level.groups.capacity() + level.of_first_parent.capacity()) * size_of::<u32>()
                + level.of_other_parents.allocation_size()
        };
        self.levels.iter().map(size).sum()
    }
}

//! Numbers the distinct pairs of a group, the *parent*, and one field's value.

use crate::store::{Column, KeyCodes, ValueSet, positions, simd};

#[derive(Clone, Default)]
pub struct Level {
    values: ValueSet,
    /// Group `n` has code `n + 1`. With none, every parent is 0 and that is the code of its value;
    /// at the top of a query that stays so.
    pairs: Option<Box<KeyCodes>>,
    is_unindexed: bool,
}

#[inline(always)]
fn pair(parent: u32, value: u32) -> u64 {
    u64::from(parent) << 32 | u64::from(value)
}

fn parent_and_value(pair: u64) -> (u32, u32) {
    ((pair >> 32) as u32, pair as u32)
}

impl Level {
    pub fn groups(&self) -> usize {
        self.pairs
            .as_ref()
            .map_or(self.values.len(), |pairs| pairs.len())
    }

    /// Call before adding a value that may have another parent than 0, and before a row that has no
    /// value.
    fn spell_out_pairs(&mut self) {
        self.pairs.get_or_insert_with(|| {
            let mut pairs = Box::<KeyCodes>::default();
            pairs.codes(&Vec::from_iter(
                (1..=self.values.len() as u32).map(|value| pair(0, value)),
            ));
            pairs
        });
    }

    /// Makes values into groups.
    fn groups_of(&mut self, parents: Option<&[u32]>, mut codes: Vec<u32>) -> Vec<u32> {
        if let Some(pairs) = &mut self.pairs {
            let mut keys = simd::map(&codes, |value| pair(0, value));
            simd::update(&mut keys, parents.unwrap_or_default(), |key, parent| {
                *key |= pair(parent, 0)
            });
            codes = pairs.codes(&keys);
        }
        codes.iter_mut().for_each(|code| *code -= 1);
        codes
    }

    /// Each row's group.
    pub fn assign(&mut self, parents: Option<&[u32]>, column: &Column) -> Vec<u32> {
        if parents.is_some() || !column.is_full() {
            self.spell_out_pairs();
        }
        let values = self.values.codes_of(column);
        self.groups_of(parents, values)
    }

    pub fn group_of_text(&mut self, parent: u32, text: Option<&[u8]>) -> u32 {
        if parent != 0 || text.is_none() {
            self.spell_out_pairs();
        }
        let value = text.map_or(0, |text| self.values.code(text));
        self.pairs
            .as_mut()
            .map_or(value, |pairs| pairs.code(pair(parent, value)))
            - 1
    }

    /// Replaces each row's parent with its group, where it has both.
    pub fn find(&self, groups: &mut [Option<u32>], column: &Column) {
        let (mut values, texts) = (vec![None; column.code_limit()], column.texts());
        for code in positions(&column.used()) {
            values[code as usize] = self.values.find(texts.get(code));
        }
        for (group, &code) in groups.iter_mut().zip(column.codes()) {
            *group = group
                .zip(values[code as usize])
                .and_then(|(parent, value)| match &self.pairs {
                    Some(pairs) => pairs.find(pair(parent, value)).map(|code| code - 1),
                    None => (parent == 0).then(|| value - 1),
                });
        }
    }

    /// Takes in `other`'s groups, whose parent `n` is `parents[n]` here, and returns their numbers
    /// here.
    pub fn merge(&mut self, other: &Self, parents: &[u32]) -> Vec<u32> {
        self.index();
        if other.pairs.is_some() || parents.first().is_some_and(|&parent| parent != 0) {
            self.spell_out_pairs();
        }
        let values = self.values.merge(&other.values);
        let (parents, values): (Vec<u32>, Vec<u32>) = match &other.pairs {
            None => (
                vec![parents.first().copied().unwrap_or(0); values.len()],
                values,
            ),
            Some(pairs) => {
                let value = |value: u32| {
                    value
                        .checked_sub(1)
                        .map_or(0, |index| values[index as usize])
                };
                pairs
                    .keys()
                    .iter()
                    .copied()
                    .map(parent_and_value)
                    .map(|(parent, own)| (parents[parent as usize], value(own)))
                    .unzip()
            }
        };
        self.groups_of(Some(&parents), values)
    }

    pub fn parents_of(&self, groups: &[u32]) -> Vec<u32> {
        match &self.pairs {
            Some(pairs) => groups
                .iter()
                .map(|&group| parent_and_value(pairs.keys()[group as usize]).0)
                .collect(),
            None => vec![0; groups.len()],
        }
    }

    pub fn values_of(&self, groups: &[u32]) -> Column {
        self.values.column(match &self.pairs {
            Some(pairs) => groups
                .iter()
                .map(|&group| parent_and_value(pairs.keys()[group as usize]).1)
                .collect(),
            None => simd::map(groups, |group| group + 1),
        })
    }

    /// A copy without the tables that find a group, until it is [indexed](Self::index).
    pub fn unindexed(&self) -> Self {
        let pairs = self.pairs.as_ref().map(|pairs| pairs.unindexed().into());
        Self {
            values: self.values.unindexed(),
            pairs,
            is_unindexed: true,
        }
    }

    pub fn index(&mut self) {
        if std::mem::take(&mut self.is_unindexed) {
            self.values.index();
            self.pairs.iter_mut().for_each(|pairs| pairs.index());
        }
    }

    pub fn heap_size(&self) -> usize {
        self.values.heap_size() + self.pairs.as_deref().map_or(0, KeyCodes::heap_size)
    }
}

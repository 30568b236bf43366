//! Reads an array as one column with a row for each element, and writes it back.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::column::{Column, Name};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::fields::FieldSet;
use crate::engine::plan::Arg;
use crate::engine::plan::Planner;
use crate::functions::mapping::{check_size, only};
use crate::lang::Error;

#[derive(Clone)]
pub struct Array {
    /// Without its `[]`.
    pub name: String,
    /// Whether fields such as `a[0].x` belong to it.
    has_members: bool,
}

/// The elements of all a batch's rows, row after row.
pub struct Elements {
    /// Each element's row.
    pub owners: Vec<u32>,
    /// By row, where its elements start, and then their total.
    starts: Vec<u32>,
    /// What follows `a[i]` in a field's name, and each element's value there.
    pub members: Vec<(String, Column)>,
}

/// One of an array's fields.
struct Stored {
    name: Name,
    index: usize,
    /// Where what follows `a[i]` starts in `name`.
    member_start: usize,
}

impl Array {
    /// From `"a[]"`. Declares nothing.
    pub fn new(arg: Arg) -> Result<Self, Error> {
        let text = arg.setting()?;
        let name = text.strip_suffix("[]").or(arg.is_unset().then_some(text));
        let wrong = || {
            arg.error("expected an array")
                .with_help("write its name in quotes with `[]`, as in `\"tags[]\"`")
        };
        Ok(Self::called(name.ok_or_else(wrong)?))
    }

    /// With or without its `[]`.
    pub fn called(name: &str) -> Self {
        Self {
            name: name.strip_suffix("[]").unwrap_or(name).replace('`', ""),
            has_members: false,
        }
    }

    pub fn with_members(self) -> Self {
        Self {
            has_members: true,
            ..self
        }
    }

    /// Declares that the step reads it.
    pub fn read_by(self, planner: &Planner) -> Self {
        planner.reads(FieldSet::starting_with(&format!("{}[", self.name)));
        self
    }

    /// Declares that the step writes it, for which it must also read how long it was.
    pub fn written_by(self, planner: &Planner) -> Self {
        planner.writes(FieldSet::starting_with(&format!("{}[", self.name)));
        self.read_by(planner)
    }

    pub fn element(&self, index: usize) -> Name {
        format!("{}[{index}]", self.name).into()
    }

    /// The fields that some row may have, in order of index.
    fn stored(&self, batch: &Batch) -> Vec<Stored> {
        let parse = |name: Name| {
            let (digits, member) = name
                .strip_prefix(&self.name)?
                .strip_prefix('[')?
                .split_once(']')?;
            let index: usize = digits
                .parse()
                .ok()
                .filter(|_| digits == "0" || !digits.starts_with(['0', '+']))?;
            let belongs = member.is_empty() || self.has_members && member.starts_with(['.', '[']);
            belongs.then_some(Stored {
                index,
                member_start: name.len() - member.len(),
                name: name.clone(),
            })
        };
        let mut stored: Vec<Stored> = batch.field_names().into_iter().filter_map(parse).collect();
        stored.sort_by_key(|field| field.index);
        stored
    }

    /// By row, how many elements it has; and the fields that hold them.
    fn measure(&self, batch: &mut Batch, context: &Context) -> Fallible<(Vec<u32>, Vec<Stored>)> {
        let (mut lengths, mut stored, mut used) = (vec![0; batch.len()], self.stored(batch), 0);
        for field in &stored {
            let index = field.index as u32;
            if field.index > used || !lengths.iter().any(|&length| length >= index) {
                break;
            }
            used += 1;
            check_size(used * batch.len() * size_of::<u32>(), context)?;
            let column = batch.column(&field.name);
            lengths
                .iter_mut()
                .zip(column.codes())
                .for_each(|(length, &code)| *length += u32::from(*length == index && code != 0));
        }
        stored.truncate(used);
        Ok((lengths, stored))
    }

    pub fn lengths(&self, batch: &mut Batch, context: &Context) -> Fallible<Vec<u32>> {
        Ok(self.measure(batch, context)?.0)
    }

    pub fn read(&self, batch: &mut Batch, context: &Context) -> Fallible<Elements> {
        let ((lengths, stored), rows) = (self.measure(batch, context)?, batch.len());
        let total = lengths.iter().map(|&length| length as usize).sum();
        context.check_rows(total)?;
        let (mut owners, mut starts) = (Vec::with_capacity(total), vec![0]);
        for (row, &length) in (0..).zip(&lengths) {
            owners.resize(owners.len() + length as usize, row);
            starts.push(owners.len() as u32);
        }
        let mut by_member = BTreeMap::<&str, Vec<&Stored>>::new();
        stored.iter().for_each(|field| {
            by_member
                .entry(&field.name[field.member_start..])
                .or_default()
                .push(field)
        });
        check_size(by_member.len() * total * size_of::<u32>(), context)?;
        let member = |(member, fields): (&str, Vec<&Stored>)| {
            let mut picks = vec![u32::MAX; total];
            for (part, field) in fields.iter().enumerate() {
                for row in (0..rows).filter(|&row| lengths[row] as usize > field.index) {
                    picks[starts[row] as usize + field.index] = (part * rows + row) as u32;
                }
            }
            let parts: Vec<Column> = fields
                .iter()
                .map(|field| batch.column(&field.name))
                .collect();
            (
                member.to_owned(),
                Column::concat(&parts).take_or_missing(&picks),
            )
        };
        let members = by_member.into_iter().map(member).collect();
        Ok(Elements {
            owners,
            starts,
            members,
        })
    }

    /// Removes the elements of the rows that `is_cleared` picks.
    pub fn clear(
        &self,
        batch: &mut Batch,
        is_cleared: impl Fn(usize) -> bool,
        context: &Context,
    ) -> Fallible<()> {
        let (lengths, stored) = self.measure(batch, context)?;
        for Stored { name, index, .. } in stored {
            let stays = lengths
                .iter()
                .enumerate()
                .map(|(row, &length)| length as usize <= index || !is_cleared(row));
            match only(&batch.column(&name), stays) {
                left if left.codes().iter().any(|&code| code != 0) => batch.set(&name, left),
                _ => batch.remove(&name),
            }
        }
        Ok(())
    }

    /// Gives each row that had elements in `input` a new array, of the `values` at the picks that
    /// `of_row` appends.
    pub fn write(
        &self,
        batch: &mut Batch,
        input: &Elements,
        values: &Column,
        context: &Context,
        mut of_row: impl FnMut(usize, &mut Vec<u32>),
    ) -> Fallible<()> {
        self.clear(batch, |row| !input.of(row).is_empty(), context)?;
        let (rows, mut picks_by_index, mut picks) = (batch.len(), Vec::new(), Vec::new());
        for row in 0..rows {
            picks.clear();
            of_row(row, &mut picks);
            if picks.len() > picks_by_index.len() {
                check_size(picks.len() * rows * size_of::<u32>(), context)?;
                picks_by_index.resize(picks.len(), vec![u32::MAX; rows]);
            }
            picks_by_index
                .iter_mut()
                .zip(&picks)
                .for_each(|(at_index, &pick)| at_index[row] = pick);
        }
        for (index, picks) in picks_by_index.into_iter().enumerate() {
            context.check_running()?;
            batch.assign(
                &self.element(index),
                values.take_or_missing(&picks).trimmed(),
            );
        }
        Ok(())
    }
}

impl Elements {
    /// Where a row's elements are.
    pub fn of(&self, row: usize) -> Range<u32> {
        self.starts[row]..self.starts[row + 1]
    }

    /// Each element's own value.
    pub fn values(&self) -> Column {
        let own = self.members.iter().find(|(member, _)| member.is_empty());
        own.map_or_else(
            || Column::missing(self.owners.len()),
            |(_, values)| values.clone(),
        )
    }

    /// By row, whether any of its elements passes.
    pub fn any(&self, passes: &[bool]) -> Vec<bool> {
        (0..self.starts.len() - 1)
            .map(|row| self.of(row).any(|element| passes[element as usize]))
            .collect()
    }
}

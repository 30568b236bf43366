//! Reads an array as one column with a row for each element, and writes it back.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::column::{Column, Name};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::fields::FieldSet;
use crate::engine::plan::{Arg, Planner};
use crate::functions::columns::{NO_ROW, masked};
use crate::functions::limits::check_size;
use crate::lang::Error;

#[derive(Clone)]
pub struct Array {
    /// The array's name, without its `[]`.
    pub name: String,
    /// Whether fields such as `a[0].x` belong to it.
    has_members: bool,
}

/// The elements of all a batch's rows, row after row.
pub struct Elements {
    /// Each element's row.
    pub owners: Vec<u32>,
    /// The number of each row's first element, followed by the total.
    starts: Vec<u32>,
    pub members: Vec<ElementMember>,
}

/// One field that the elements have, such as the `.x` of `a[i].x`.
pub struct ElementMember {
    /// The text after `a[i]` in the field's name. It is empty for the element's own value.
    pub suffix: String,
    /// A row for each element.
    pub values: Column,
}

/// The part of an array that a batch holds.
struct Measured {
    /// The number of elements in each row.
    lengths: Vec<u32>,
    /// The fields that hold them, in order of index.
    fields: Vec<ElementField>,
}

/// One of an array's fields.
struct ElementField {
    name: Name,
    index: usize,
    /// The offset in `name` of the text after `a[i]`.
    member_start: usize,
}

impl Array {
    /// Reads an argument such as `"a[]"`. It declares nothing to the planner.
    pub fn new(arg: Arg) -> Result<Self, Error> {
        let text = arg.setting()?;
        match text.strip_suffix("[]") {
            Some(name) => Ok(Self::called(name)),
            None if arg.is_unset() => Ok(Self::called(text)),
            None => Err(arg
                .error("expected an array")
                .with_help("write its name in quotes with `[]`, as in `\"tags[]\"`")),
        }
    }

    /// Returns the array of that name, which may end in `[]`.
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

    /// Returns the array's fields that some row may have, in order of index.
    fn fields(&self, batch: &Batch) -> Vec<ElementField> {
        let names = batch.field_names().into_iter();
        let mut fields: Vec<ElementField> =
            names.filter_map(|name| self.parse_field(name)).collect();
        fields.sort_by_key(|field| field.index);
        fields
    }

    /// Returns `None` for a field that is not the array's.
    fn parse_field(&self, name: Name) -> Option<ElementField> {
        let (digits, suffix) = name
            .strip_prefix(&self.name)?
            .strip_prefix('[')?
            .split_once(']')?;
        let is_canonical = digits == "0" || !digits.starts_with(['0', '+']);
        let is_member = self.has_members && suffix.starts_with(['.', '[']);
        if !is_canonical || !(suffix.is_empty() || is_member) {
            return None;
        }
        Some(ElementField {
            index: digits.parse().ok()?,
            member_start: name.len() - suffix.len(),
            name,
        })
    }

    /// Finds each row's length. An array ends at its first missing element.
    fn measure(&self, batch: &mut Batch, context: &Context) -> Fallible<Measured> {
        let mut lengths = vec![0; batch.len()];
        let mut fields = self.fields(batch);
        let mut used = 0;
        for field in &fields {
            let index = field.index as u32;
            if field.index > used || !lengths.iter().any(|&length| length >= index) {
                break;
            }
            used += 1;
            check_size(used * batch.len() * size_of::<u32>(), context)?;
            let column = batch.column(&field.name);
            for (length, &code) in lengths.iter_mut().zip(column.codes()) {
                *length += u32::from(*length == index && code != 0);
            }
        }
        fields.truncate(used);
        Ok(Measured { lengths, fields })
    }

    pub fn lengths(&self, batch: &mut Batch, context: &Context) -> Fallible<Vec<u32>> {
        Ok(self.measure(batch, context)?.lengths)
    }

    pub fn read(&self, batch: &mut Batch, context: &Context) -> Fallible<Elements> {
        let Measured { lengths, fields } = self.measure(batch, context)?;
        let total = lengths.iter().map(|&length| length as usize).sum();
        context.check_rows(total)?;
        let mut elements = Elements {
            owners: Vec::with_capacity(total),
            starts: vec![0],
            members: Vec::new(),
        };
        for (row, &length) in (0..).zip(&lengths) {
            elements
                .owners
                .extend(std::iter::repeat_n(row, length as usize));
            elements.starts.push(elements.owners.len() as u32);
        }
        let mut fields_by_suffix = BTreeMap::<&str, Vec<&ElementField>>::new();
        for field in &fields {
            let suffix = &field.name[field.member_start..];
            fields_by_suffix.entry(suffix).or_default().push(field);
        }
        check_size(fields_by_suffix.len() * total * size_of::<u32>(), context)?;
        for (suffix, fields) in fields_by_suffix {
            let values = elements.interleave(&fields, batch);
            elements.members.push(ElementMember {
                suffix: suffix.to_owned(),
                values,
            });
        }
        Ok(elements)
    }

    /// Removes the elements of the rows that `is_cleared` picks.
    pub fn clear(
        &self,
        batch: &mut Batch,
        is_cleared: impl Fn(usize) -> bool,
        context: &Context,
    ) -> Fallible<()> {
        let Measured { lengths, fields } = self.measure(batch, context)?;
        for ElementField { name, index, .. } in fields {
            let stays = lengths
                .iter()
                .enumerate()
                .map(|(row, &length)| length as usize <= index || !is_cleared(row));
            let left = masked(&batch.column(&name), stays);
            if left.codes().iter().any(|&code| code != 0) {
                batch.set(&name, left);
            } else {
                batch.remove(&name);
            }
        }
        Ok(())
    }

    /// Replaces the array in each row that had elements in `input`. `of_row` appends the rows of
    /// `values` that make up the new array.
    pub fn write(
        &self,
        batch: &mut Batch,
        input: &Elements,
        values: &Column,
        context: &Context,
        mut of_row: impl FnMut(usize, &mut Vec<u32>),
    ) -> Fallible<()> {
        self.clear(batch, |row| !input.of(row).is_empty(), context)?;
        let rows = batch.len();
        let mut picks_by_index = Vec::new();
        let mut picks = Vec::new();
        for row in 0..rows {
            picks.clear();
            of_row(row, &mut picks);
            if picks.len() > picks_by_index.len() {
                check_size(picks.len() * rows * size_of::<u32>(), context)?;
                picks_by_index.resize(picks.len(), vec![NO_ROW; rows]);
            }
            for (at_index, &pick) in picks_by_index.iter_mut().zip(&picks) {
                at_index[row] = pick;
            }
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
    /// Returns a column with a row for each element, from one field for each index.
    fn interleave(&self, fields: &[&ElementField], batch: &mut Batch) -> Column {
        let rows = batch.len();
        let mut parts = Vec::with_capacity(fields.len());
        let mut picks = vec![NO_ROW; self.owners.len()];
        for (part, field) in fields.iter().enumerate() {
            parts.push(batch.column(&field.name));
            for (row, &[start, end]) in self.starts.array_windows().enumerate() {
                let element = start as usize + field.index;
                if element < end as usize {
                    picks[element] = (part * rows + row) as u32;
                }
            }
        }
        Column::concat(&parts).take_or_missing(&picks)
    }

    /// Returns the numbers of a row's elements.
    pub fn of(&self, row: usize) -> Range<u32> {
        self.starts[row]..self.starts[row + 1]
    }

    /// Returns each element's own value.
    pub fn values(&self) -> Column {
        match self.members.iter().find(|member| member.suffix.is_empty()) {
            Some(own) => own.values.clone(),
            None => Column::missing(self.owners.len()),
        }
    }

    /// Returns, for each row, whether any of its elements passes.
    pub fn any(&self, passes: &[bool]) -> Vec<bool> {
        (0..self.starts.len() - 1)
            .map(|row| self.of(row).any(|element| passes[element as usize]))
            .collect()
    }
}

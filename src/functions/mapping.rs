//! What per-event functions are built from: work that is done once for each distinct value, not
//! once for each row.

use super::new_fields::NewFields;
use crate::column::{Column, Name, Number, Texts, gather};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::filter::Filter;
use crate::engine::operation::{Operation, PerEvent};
use crate::engine::plan::Args;
use crate::engine::{ErrorKind, RunError};
use crate::lang::Error;

/// A longer result is left out, with a warning. A function that can multiply its input stops
/// writing once past this.
pub const MAX_VALUE_BYTES: usize = 16 << 20;
/// What one step may add to a batch, whatever the memory limit. Offsets into a column's text have
/// 32 bits.
const MAX_STEP_BYTES: usize = 1 << 30;
/// How many values are worked on between looks at the clock.
pub const VALUES_PER_CHECK: usize = 256;

/// Call as a step's output grows.
pub fn check_size(bytes: usize, context: &Context) -> Fallible<()> {
    context.check_memory(bytes)?;
    if bytes > MAX_STEP_BYTES {
        return Err(RunError::new(
            ErrorKind::Memory,
            "a step would add more than 1 GiB to one batch of events",
        ));
    }
    Ok(())
}

/// Call before repeating a batch's rows into this many, with `added` more fields.
pub fn check_repeating(
    batch: &Batch,
    rows: usize,
    added: usize,
    context: &Context,
) -> Fallible<()> {
    check_size(
        (batch.touched_field_count() + added) * rows * size_of::<u32>(),
        context,
    )
}

/// Rows sorted into kinds, within which some columns have the same values. Work is done on one row
/// of each kind.
pub struct Distinct {
    samples: Vec<u32>,
    kind_of_row: Vec<u32>,
}

impl Distinct {
    pub fn of(column: &Column) -> Self {
        Self::by(
            column.codes().iter().map(|&code| code as usize),
            column.code_limit(),
        )
    }

    /// Where the columns have more combinations than there are rows, each row is a kind of its own.
    pub fn of_all(columns: &[Column], rows: usize) -> Self {
        let mut kinds = Self::by((0..rows).map(|_| 0), 1);
        for column in columns {
            let (limit, pairs) = (
                column.code_limit(),
                kinds.kind_of_row.iter().zip(column.codes()),
            );
            let combinations = kinds.samples.len() * limit;
            if combinations > 8 * rows {
                return Self::each(rows);
            }
            kinds = Self::by(
                pairs.map(|(&kind, &code)| kind as usize * limit + code as usize),
                combinations,
            );
        }
        kinds
    }

    pub fn each(rows: usize) -> Self {
        Self::by(0..rows, rows)
    }

    fn by(keys: impl Iterator<Item = usize>, key_limit: usize) -> Self {
        let (mut kind_of_key, mut samples) = (vec![u32::MAX; key_limit], Vec::new());
        let kind = |(row, key): (usize, usize)| {
            if kind_of_key[key] == u32::MAX {
                kind_of_key[key] = samples.len() as u32;
                samples.push(row as u32);
            }
            kind_of_key[key]
        };
        Self {
            kind_of_row: keys.enumerate().map(kind).collect(),
            samples,
        }
    }

    fn samples(&self) -> impl Iterator<Item = usize> {
        self.samples.iter().map(|&row| row as usize)
    }

    /// By row, what `of_row` gives for its kind.
    pub fn map<T: Copy>(&self, of_row: impl FnMut(usize) -> T) -> Vec<T> {
        gather(
            &self.samples().map(of_row).collect::<Vec<_>>(),
            &self.kind_of_row,
        )
    }

    pub fn numbers<N: Into<Number>>(&self, mut of_row: impl FnMut(usize) -> Option<N>) -> Column {
        Column::from_numbers(
            self.samples()
                .map(|row| of_row(row).map_or(Number::NONE, N::into)),
        )
        .take(&self.kind_of_row)
    }

    /// What `write` puts in an empty string, for the rows where it gives `Some`.
    pub fn texts(
        &self,
        context: &Context,
        mut write: impl FnMut(usize, &mut String) -> Option<()>,
    ) -> Fallible<Column> {
        self.try_texts(context, |row, out| Ok(write(row, out)))
    }

    pub fn try_texts(
        &self,
        context: &Context,
        mut write: impl FnMut(usize, &mut String) -> Fallible<Option<()>>,
    ) -> Fallible<Column> {
        let (mut texts, mut codes, mut out) = (Texts::default(), Vec::new(), String::new());
        for row in self.samples() {
            out.clear();
            let written = write(row, &mut out)?;
            if out.len() > MAX_VALUE_BYTES {
                context.warn("a function's result was longer than 16 MiB, and was left out");
            }
            codes.push(
                written
                    .filter(|()| out.len() <= MAX_VALUE_BYTES)
                    .map_or(0, |()| texts.push(out.as_bytes())),
            );
            check_size(texts.bytes().len(), context)?;
            if codes.len() % VALUES_PER_CHECK == 0 {
                context.check_running()?;
            }
        }
        Ok(Column::from_texts(texts, gather(&codes, &self.kind_of_row)))
    }

    /// A column for each field that `set` gives to some row.
    pub fn fields(
        &self,
        context: &Context,
        mut set: impl FnMut(usize, &mut NewFields) -> Fallible<()>,
    ) -> Fallible<Vec<(Name, Column)>> {
        let mut fields = NewFields::default();
        for row in self.samples() {
            set(row, &mut fields)?;
            fields.finish_event(self.kind_of_row.len(), context)?;
        }
        Ok(fields.into_columns(&self.kind_of_row))
    }
}

/// `column`'s values in the rows that `mask` picks.
pub fn only(column: &Column, mask: impl IntoIterator<Item = bool>) -> Column {
    let picks = (0..)
        .zip(mask)
        .map(|(row, is_kept)| if is_kept { row } else { u32::MAX });
    column.take_or_missing(&picks.collect::<Vec<_>>())
}

/// Small numbers, with one code for each. `u32::MAX` makes a row without the field.
pub fn counts(counts: &[u32]) -> Column {
    let greatest = counts
        .iter()
        .copied()
        .filter(|&count| count != u32::MAX)
        .max()
        .unwrap_or(0);
    Column::from_numbers((0..=i64::from(greatest)).map(Number::from)).take_or_missing(counts)
}

pub fn columns(fields: &[Name], batch: &mut Batch) -> Vec<Column> {
    fields.iter().map(|field| batch.column(field)).collect()
}

pub fn assign_all(fields: Vec<(Name, Column)>, batch: &mut Batch) {
    fields
        .into_iter()
        .for_each(|(name, column)| batch.assign(&name, column));
}

/// Writes `value` to the field that `as` names, or else back to `field`.
pub fn assigning(
    args: &Args,
    value: impl Fn(&mut Batch, &Context) -> Fallible<Column> + Send + Sync + 'static,
) -> Result<Operation, Error> {
    let target = args
        .optional("as")
        .unwrap_or_else(|| args.get("field"))
        .output()?;
    Ok(Operation::Each(PerEvent::Assign(target, Box::new(value))))
}

/// A filter that says, by row, whether it passes.
pub fn passing(
    test: impl Fn(&mut Batch, &Context) -> Fallible<Vec<bool>> + Send + Sync + 'static,
) -> Operation {
    struct Test<F>(F);

    impl<F: Fn(&mut Batch, &Context) -> Fallible<Vec<bool>> + Send + Sync> Filter for Test<F> {
        fn test(&self, batch: &mut Batch, context: &Context) -> Fallible<Vec<bool>> {
            self.0(batch, context)
        }
    }

    Operation::filter(Test(test))
}

/// As [`assigning`], for a value that depends on `field` alone.
pub fn converting(
    args: &Args,
    convert: impl Fn(&Column, Distinct, &Context) -> Fallible<Column> + Send + Sync + 'static,
) -> Result<Operation, Error> {
    let field = args.get("field").field()?;
    assigning(args, move |batch, context| {
        let column = batch.column(&field);
        convert(&column, Distinct::of(&column), context)
    })
}

pub fn text_to_text(
    args: &Args,
    write: impl Fn(&str, &mut String) -> Option<()> + Send + Sync + 'static,
) -> Result<Operation, Error> {
    converting(args, move |column, distinct, context| {
        distinct.texts(context, |row, out| write(column.str(row)?, out))
    })
}

pub fn text_to_number<N: Into<Number>>(
    args: &Args,
    measure: impl Fn(&str) -> N + Send + Sync + 'static,
) -> Result<Operation, Error> {
    converting(args, move |column, distinct, _| {
        Ok(distinct.numbers(|row| column.str(row).map(&measure)))
    })
}

/// Sets the fields that `set` finds in each value of `field`. The caller declares them.
pub fn text_to_fields(
    field: Name,
    set: impl Fn(&str, &mut NewFields) + Send + Sync + 'static,
) -> Operation {
    Operation::transform(move |batch, context| {
        assign_all(fields_in(&batch.column(&field), context, &set)?, batch);
        Ok(())
    })
}

/// A column for each field that `set` finds in some value.
pub fn fields_in(
    column: &Column,
    context: &Context,
    mut set: impl FnMut(&str, &mut NewFields),
) -> Fallible<Vec<(Name, Column)>> {
    Distinct::of(column).fields(context, |row, fields| {
        column
            .str(row)
            .into_iter()
            .for_each(|text| set(text, fields));
        Ok(())
    })
}

pub fn number_at(column: &Column, row: usize) -> Number {
    column.numbers().get(column.codes()[row])
}

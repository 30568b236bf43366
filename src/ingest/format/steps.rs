//! A source's `parser`: per-event query steps, run before events are stored.

use std::fmt;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::Stream;
use crate::engine::{Batch, EventSteps};
use crate::lang;
use crate::store::{Column, Extent, Name, OpenBlock, RAWSTRING, Rows, Shape, Shapes, Slice, TIMESTAMP};

#[derive(Clone)]
pub struct Steps(Arc<EventSteps>, String);

impl Steps {
    pub fn new(text: &str) -> Result<Self, lang::Error> {
        Ok(Self(EventSteps::new(text)?.into(), text.to_owned()))
    }
}

impl fmt::Debug for Steps {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.1.fmt(formatter)
    }
}

impl PartialEq for Steps {
    fn eq(&self, other: &Self) -> bool {
        self.1 == other.1
    }
}

#[derive(Default)]
pub struct Rewriter {
    /// A block tells shapes apart by their address.
    shapes: Shapes<Arc<Shape>>,
    has_warned: bool,
}

impl Rewriter {
    /// Moves to `block` what `steps` make of `parsed`, whose rows had these times of their own.
    pub fn rewrite(
        &mut self,
        steps: &Steps,
        (parsed, own_times): (OpenBlock, &[Option<i64>]),
        block: &mut OpenBlock,
        stream: &mut Stream,
        now: i64,
    ) {
        let parsed = Arc::new(parsed);
        let unchanged = Batch::from(Slice { block: parsed.clone().into(), rows: Rows::All(parsed.len()), position: 0 });
        let mut batch = unchanged.clone();
        if let Err(error) = steps.0.apply(&mut batch, now) {
            if !std::mem::replace(&mut self.has_warned, true) {
                tracing::warn!(
                    "a `parser` failed ({}), so some events are stored without its changes",
                    error.kind.name()
                );
            }
            batch = unchanged.clone();
        }
        let rows = batch.source().map(|(_, rows)| rows.to_vec()).unwrap_or_default();
        let (kept, (_, mut changed)) = (batch.field_names(), batch.touched());
        let new_lines = changed.iter().any(|name| **name == *RAWSTRING).then(|| batch.column(RAWSTRING));
        // A new line has none of the old one's slots.
        changed.extend(unchanged.field_names().into_iter().filter(|name| new_lines.is_some() || !kept.contains(name)));
        changed.extend(parsed.derived_fields().cloned());
        let changed: HashSet<Name> = changed.into_iter().collect();
        let is_stored = |name: &&Name| {
            changed.contains(*name)
                && ![RAWSTRING, TIMESTAMP].contains(&&***name)
                && stream.origin.fields.iter().all(|(own, _)| own != *name)
        };
        let columns: Vec<(&Name, Column)> =
            kept.iter().filter(is_stored).map(|name| (name, batch.column(name))).collect();
        let times = batch.column(TIMESTAMP);

        self.shapes.forget_if_large();
        let (mut numbers, text) = (HashMap::new(), self.shapes.hiding(&Shape::text(), |_| false, |shape| shape));
        for (index, (&row, time)) in rows.iter().zip(times.row_numbers()).enumerate() {
            let (line, shape, values) = parsed.row(row);
            let set_time = (!time.is_none()).then(|| time.to_f64().floor() as i64).filter(|&time| time != now);
            let Some(time) = stream.admit(set_time.or(own_times[row as usize]), now) else { continue };
            if let Some(lines) = &new_lines {
                let line = lines.str(index).unwrap_or_default().as_bytes();
                block.push(line, &self.shapes[text], &[Extent::new(0, line.len())], time, &stream.origin);
            } else {
                let hidden = || self.shapes.hiding(shape, |name| changed.contains(name), |shape| shape);
                let number = *numbers.entry(Arc::as_ptr(shape)).or_insert_with(hidden);
                block.push(line, &self.shapes[number], values, time, &stream.origin);
            }
            for (name, column) in &columns {
                column.str(index).into_iter().for_each(|value| block.derive(name, value));
            }
        }
    }
}

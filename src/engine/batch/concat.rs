//! Puts batches end to end.

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::Batch;
use crate::column::{Column, Name, Rows};
use crate::engine::context::{Context, Fallible};

type Names = IndexSet<Name, RandomState>;

impl Batch {
    /// Returns the rows of all `parts`, one after another, with every field read.
    pub fn concat(mut parts: Vec<Self>) -> Self {
        let names = parts.iter().flat_map(Self::field_names).collect();
        Self::concat_fields(&mut parts, &names)
    }

    /// Does as [`Self::concat`], for parts whose fields come from logs. Where those keep changing,
    /// the whole is far larger than its parts.
    pub fn concat_within_memory(mut parts: Vec<Self>, context: &Context) -> Fallible<Self> {
        let names: Names = parts.iter().flat_map(Self::field_names).collect();
        let rows: usize = parts.iter().map(Self::len).sum();
        context.check_memory(names.len() * rows * size_of::<u32>())?;
        Ok(Self::concat_fields(&mut parts, &names))
    }

    /// Does as [`Self::concat`], for parts that all came from `self`. The result keeps the source,
    /// so the fields that no part has changed stay unread.
    pub fn reunite(&self, mut parts: Vec<Self>) -> Self {
        let inherits = self.inherits && parts.iter().all(|part| part.inherits);
        let names = if inherits {
            parts.iter().flat_map(Self::written_fields).collect()
        } else {
            parts.iter().flat_map(Self::field_names).collect()
        };
        let sources = parts.iter().filter_map(Self::source);
        let rows = sources.flat_map(|(_, rows)| rows.to_vec()).collect();
        Self {
            position: self.position,
            is_for_a_pane: self.is_for_a_pane,
            source: self
                .source()
                .map(|(block, _)| (block.clone(), Rows::List(rows))),
            inherits,
            shown: self.shown.clone(),
            read_clock: self.read_clock.clone(),
            ..Self::concat_fields(&mut parts, &names)
        }
    }

    fn concat_fields(parts: &mut [Self], names: &Names) -> Self {
        let mut whole = Self::blank(parts.iter().map(Self::len).sum());
        for name in names {
            let columns: Vec<Column> = parts.iter_mut().map(|part| part.column(name)).collect();
            whole.set(name, Column::concat(&columns));
        }
        let mut groups = Vec::with_capacity(whole.len);
        for part in parts {
            whole.bytes_read += part.bytes_read;
            groups.extend((0..part.len).map(|row| part.group_of(row)));
        }
        whole.with_groups(Some(groups))
    }
}

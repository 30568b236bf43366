//! The times of evicted events, for each set of tags, so that a busy source leaves no quiet one's
//! queries short.

use std::sync::Arc;

use super::block::BlockHeader;
use super::{FileFields, TimeRange, TimeRanges};
use crate::column::Rows;

/// Past this many sets of tags, the one whose events are oldest joins those whose tags are not
/// known.
const MAX_TAG_SETS: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct Evicted {
    by_tags: Vec<TaggedTimes>,
    of_any_tags: TimeRanges,
}

#[derive(Clone, Debug)]
struct TaggedTimes {
    tags: Arc<FileFields>,
    times: TimeRanges,
}

pub struct EvictedRange<'a> {
    /// The tags of its events, if those are known.
    pub tags: Option<&'a Arc<FileFields>>,
    pub times: TimeRange,
}

impl Evicted {
    pub(super) fn add_block(&mut self, header: &BlockHeader) {
        if let [file] = header.files()
            && let Some(range) = header.time_range()
            && range.is_one_run()
        {
            self.times_of(file).insert([range]);
            return;
        }
        let rows = Rows::All(header.len());
        let mut times_by_file = vec![Vec::new(); header.files().len()];
        for (file, time) in header
            .file_numbers(&rows)
            .into_iter()
            .zip(header.times(&rows))
        {
            times_by_file[file as usize].push(TimeRange::at(time));
        }
        for (file, times) in header.files().iter().zip(times_by_file) {
            self.times_of(file).insert(times);
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        for tagged in &other.by_tags {
            self.times_of(&tagged.tags).insert(tagged.times.iter());
        }
        self.of_any_tags.insert(other.of_any_tags.iter());
    }

    pub fn ranges(&self) -> impl Iterator<Item = EvictedRange<'_>> {
        let tagged = self.by_tags.iter().flat_map(|tagged| {
            let tags = Some(&tagged.tags);
            tagged
                .times
                .iter()
                .map(move |times| EvictedRange { tags, times })
        });
        let untagged = self
            .of_any_tags
            .iter()
            .map(|times| EvictedRange { tags: None, times });
        tagged.chain(untagged)
    }

    fn times_of(&mut self, file: &FileFields) -> &mut TimeRanges {
        if let Some(index) = self
            .by_tags
            .iter()
            .position(|known| known.tags.fields.iter().eq(file.tags()))
        {
            return &mut self.by_tags[index].times;
        }
        self.forget_oldest_if_full();
        let fields = file.tags().cloned().collect();
        let added = self.by_tags.push_mut(TaggedTimes {
            tags: Arc::new(FileFields { fields }),
            times: TimeRanges::default(),
        });
        &mut added.times
    }

    fn forget_oldest_if_full(&mut self) {
        if self.by_tags.len() == MAX_TAG_SETS {
            self.by_tags
                .sort_by_key(|tagged| tagged.times.iter().next_back().map(|newest| newest.last));
            let oldest = self.by_tags.remove(0);
            self.of_any_tags.insert(oldest.times.iter());
        }
    }
}

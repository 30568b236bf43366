//! The times of evicted events, for each set of tags, so that a busy source leaves no quiet one's
//! queries short.

use std::sync::Arc;

use super::gone::Gone;
use super::header::Header;
use super::{Name, Origin, Rows, SOURCE};

/// Past this many, the set whose events are oldest joins those whose tags are not known.
const MAX_TAG_SETS: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct Evicted {
    by_tags: Vec<(Arc<Origin>, Gone)>,
    of_any_tags: Gone,
}

impl Evicted {
    pub(super) fn add_block(&mut self, header: &Header) {
        if let ([origin], Some(bounds)) = (header.origins(), header.time_bounds())
            && Gone::is_one_run(bounds)
        {
            return self.times_of(origin).add([bounds]);
        }
        let rows = Rows::All(header.len());
        let mut times = vec![Vec::new(); header.origins().len()];
        for (origin, time) in header
            .origin_numbers(&rows)
            .into_iter()
            .zip(header.times(&rows))
        {
            times[origin as usize].push((time, time));
        }
        for (origin, times) in header.origins().iter().zip(times) {
            self.times_of(origin).add(times);
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        for (origin, times) in &other.by_tags {
            self.times_of(origin).add(times.intervals());
        }
        self.of_any_tags.add(other.of_any_tags.intervals());
    }

    /// Each interval, both ends included, with the tags of its events if those are known.
    pub fn intervals(&self) -> impl Iterator<Item = (Option<&Arc<Origin>>, (i64, i64))> {
        let all = self
            .by_tags
            .iter()
            .map(|(tags, times)| (Some(tags), times))
            .chain([(None, &self.of_any_tags)]);
        all.flat_map(|(tags, times)| times.intervals().map(move |interval| (tags, interval)))
    }

    fn times_of(&mut self, origin: &Origin) -> &mut Gone {
        let known = self
            .by_tags
            .iter()
            .position(|(known, _)| known.fields.iter().eq(tags_of(origin)));
        let index = known.unwrap_or_else(|| {
            self.forget_oldest_if_full();
            let fields = tags_of(origin).cloned().collect();
            self.by_tags
                .push((Arc::new(Origin { fields }), Gone::default()));
            self.by_tags.len() - 1
        });
        &mut self.by_tags[index].1
    }

    fn forget_oldest_if_full(&mut self) {
        if self.by_tags.len() == MAX_TAG_SETS {
            self.by_tags
                .sort_by_key(|(_, times)| times.intervals().last().map(|(_, newest)| newest));
            let (_, times) = self.by_tags.remove(0);
            self.of_any_tags.add(times.intervals());
        }
    }
}

fn tags_of(origin: &Origin) -> impl Iterator<Item = &(Name, String)> {
    origin.fields.iter().filter(|(name, _)| **name != *SOURCE)
}

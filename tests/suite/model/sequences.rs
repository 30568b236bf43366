//! What each sequence function gives. Every window is aggregated afresh.

use tailspan::engine::Interval;

use super::aggregates::product;
use super::query::{Pipeline, Reach, Sequence};
use super::steps::Event;
use crate::support::Row;

impl Sequence {
    pub fn run(&self, mut events: Vec<Event>, interval: Interval) -> Vec<Event> {
        let aggregate = |functions: &[Pipeline], events: &[Event]| {
            product(Row::new(), functions, events, interval)
        };
        let each = |change: &dyn Fn(usize, &mut Event)| {
            let mut changed = events.clone();
            for (index, event) in changed.iter_mut().enumerate() {
                change(index, event);
            }
            changed
        };
        match self {
            Self::Running {
                functions,
                reach,
                current,
            } => each(&|index, event| {
                let so_far = &events[..index + usize::from(*current == "include")];
                let length = match *reach {
                    Reach::All => so_far.len(),
                    Reach::Events(count) => count.min(so_far.len()),
                    Reach::Span(span) => so_far
                        .iter()
                        .filter(|other| {
                            event
                                .time()
                                .zip(other.time())
                                .is_some_and(|(now, then)| now - then < span)
                        })
                        .count(),
                };
                event.fields.extend(
                    aggregate(functions, &so_far[so_far.len() - length..])
                        .remove(0)
                        .fields,
                );
            }),
            Self::Neighbor(field, distance) => each(&|index, event| {
                let value = index
                    .checked_add_signed(*distance)
                    .and_then(|other| events.get(other)?.get(field));
                event.assign(&format!("near.{field}"), value.map(str::to_owned));
            }),
            Self::Partition {
                functions,
                condition,
                split,
            } => {
                let pieces = events
                    .chunk_by(|a, b| !condition.passes(if *split == "after" { a } else { b }));
                pieces
                    .flat_map(|piece| aggregate(functions, piece))
                    .collect()
            }
            Self::Session(functions, pause) => {
                events.sort_by_key(|event| event.time().unwrap_or(i64::MAX));
                let pieces = events
                    .chunk_by(|a, b| a.time().zip(b.time()).is_none_or(|(a, b)| b - a <= *pause));
                pieces
                    .flat_map(|piece| aggregate(functions, piece))
                    .collect()
            }
        }
    }
}

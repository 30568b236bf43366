//! Between the types that the daemon works with and those of the current format. Each struct is
//! taken apart whole, so a new field does not compile until it has been decided whether to save it.

use std::sync::Arc;

use super::format_2 as saved;
use super::{Lag, SavedCounter, State};
use crate::ingest::follow::{
    self, Bookmark, Discovery, FileId, History, Offsets, Position, Record, Stat, Stretch,
};
use crate::ingest::frame::{Assembly, Decoding, Pending, Stage, Unfinished};
use crate::ingest::{Cause, FileGap, GapList, Held, Loss, Times};
use crate::schedule::series::{Definition, Histogram, SavedEntry, SavedSeries, Value, Version};

impl From<&State> for saved::State {
    fn from(
        State {
            bookmarks,
            evicted_arrivals_until,
            counters,
        }: &State,
    ) -> Self {
        let bookmark = |(
            source,
            Bookmark {
                files,
                looked_at: _,
                unread,
                forgotten,
            },
        ): &(String, Bookmark)| saved::Bookmark {
            source: source.clone(),
            files: files.iter().cloned().map(Into::into).collect(),
            unread: unread.iter().map(Into::into).collect(),
            forgotten: forgotten.iter().map(Into::into).collect(),
        };
        let contents = saved::Contents {
            bookmarks: bookmarks.iter().map(bookmark).collect(),
            evicted_arrivals_until: *evicted_arrivals_until,
            counters: counters.iter().map(Into::into).collect(),
        };
        Self {
            looked_at: bookmarks
                .iter()
                .map(|(_, bookmark)| bookmark.looked_at)
                .collect(),
            contents,
        }
    }
}

impl From<saved::State> for State {
    fn from(
        saved::State {
            looked_at,
            contents,
        }: saved::State,
    ) -> Self {
        let saved::Contents {
            bookmarks,
            evicted_arrivals_until,
            counters,
        } = contents;
        let gaps = |gaps: Vec<saved::Gap>| gaps.into_iter().map(FileGap::from).collect::<GapList>();
        let bookmark = |(
            saved::Bookmark {
                source,
                files,
                unread,
                forgotten,
            },
            looked_at,
        )| {
            let files = files.into_iter().map(Into::into).collect();
            (
                source,
                Bookmark {
                    files,
                    looked_at,
                    unread: gaps(unread),
                    forgotten: gaps(forgotten),
                },
            )
        };
        Self {
            bookmarks: bookmarks.into_iter().zip(looked_at).map(bookmark).collect(),
            evicted_arrivals_until,
            counters: counters.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<Record> for saved::Record {
    fn from(record: Record) -> Self {
        let Record {
            serial,
            state,
            path,
            log,
            location,
            id,
            was_matched,
            checked,
            len,
            looks,
            position,
            held,
            history,
        } = record;
        let History {
            start,
            inherited,
            ends_in_mid_line,
            stretches,
        } = history;
        let Position { offset, head, tail } = position;
        let stretch = |Stretch {
                           end,
                           arrived,
                           times:
                               Times {
                                   newest,
                                   has_untimed,
                               },
                       }| saved::Stretch {
            end,
            first_arrival: *arrived.start(),
            last_arrival: *arrived.end(),
            newest,
            has_untimed,
        };
        Self {
            serial,
            state: state.into(),
            path: path.to_string(),
            log: log.into(),
            location: location.into(),
            id: id.map(
                |FileId {
                     device,
                     inode,
                     created,
                 }| saved::FileId {
                    device,
                    inode,
                    created,
                },
            ),
            was_matched,
            checked: checked.map(|Stat { len, modified }| (len, modified)),
            len,
            looks,
            position: saved::Position { offset, head, tail },
            held: held.into(),
            start,
            inherited: inherited.map(|held| (*held).into()),
            ends_in_mid_line,
            stretches: stretches.into_iter().map(stretch).collect(),
        }
    }
}

impl From<saved::Record> for Record {
    fn from(record: saved::Record) -> Self {
        let saved::Position { offset, head, tail } = record.position;
        let stretch = |saved::Stretch {
                           end,
                           first_arrival,
                           last_arrival,
                           newest,
                           has_untimed,
                       }| Stretch {
            end,
            arrived: first_arrival..=last_arrival,
            times: Times {
                newest,
                has_untimed,
            },
        };
        Self {
            serial: record.serial,
            state: record.state.into(),
            path: record.path.into(),
            log: record.log.into(),
            location: record.location.into(),
            id: record.id.map(
                |saved::FileId {
                     device,
                     inode,
                     created,
                 }| FileId {
                    device,
                    inode,
                    created,
                },
            ),
            was_matched: record.was_matched,
            checked: record.checked.map(|(len, modified)| Stat { len, modified }),
            len: record.len,
            looks: record.looks,
            position: Position { offset, head, tail },
            held: record.held.into(),
            history: History {
                start: record.start,
                inherited: record.inherited.map(|held| Box::new(held.into())),
                ends_in_mid_line: record.ends_in_mid_line,
                stretches: record.stretches.into_iter().map(stretch).collect(),
            },
        }
    }
}

impl From<follow::State> for saved::FileState {
    fn from(state: follow::State) -> Self {
        match state {
            follow::State::Unknown(discovery) => Self::Unknown(discovery.into()),
            follow::State::Open | follow::State::Closed => Self::Followed,
            follow::State::Duplicate { of, discovery } => Self::Duplicate {
                of,
                discovery: discovery.into(),
            },
            follow::State::Ignored => Self::Ignored,
            follow::State::Broken => Self::Broken,
            follow::State::Excluded => Self::Excluded,
            follow::State::Missing {
                loss,
                was_sought: _,
            } => Self::Missing(loss.into()),
            follow::State::Gone => Self::Gone,
        }
    }
}

impl From<saved::FileState> for follow::State {
    fn from(state: saved::FileState) -> Self {
        match state {
            saved::FileState::Unknown(discovery) => Self::Unknown(discovery.into()),
            saved::FileState::Followed => Self::Closed,
            saved::FileState::Duplicate { of, discovery } => Self::Duplicate {
                of,
                discovery: discovery.into(),
            },
            saved::FileState::Ignored => Self::Ignored,
            saved::FileState::Broken => Self::Broken,
            saved::FileState::Excluded => Self::Excluded,
            saved::FileState::Missing(loss) => Self::Missing {
                loss: loss.into(),
                was_sought: false,
            },
            saved::FileState::Gone => Self::Gone,
        }
    }
}

/// For an enum whose saved twin has the same variants.
macro_rules! convert_both_ways {
    ($name:ident: $($variant:ident $({ $($field:ident),* })?),*) => {
        impl From<$name> for saved::$name {
            fn from(value: $name) -> Self {
                match value {
                    $($name::$variant $({ $($field),* })? => Self::$variant $({ $($field),* })?),*
                }
            }
        }

        impl From<saved::$name> for $name {
            fn from(value: saved::$name) -> Self {
                match value {
                    $(saved::$name::$variant $({ $($field),* })? => Self::$variant $({ $($field),* })?),*
                }
            }
        }
    };
}

convert_both_ways!(Discovery: AtFirstStart { offset }, Matched, Rotation, Neighbour);
convert_both_ways!(Loss: Truncated, Deleted, Unreadable);
convert_both_ways!(Stage: Message, Frames, Ended);

impl From<&FileGap> for saved::Gap {
    fn from(FileGap { path, times, cause }: &FileGap) -> Self {
        let cause = match cause {
            Cause::Lost(loss) => saved::Cause::Lost((*loss).into()),
            Cause::Vanished => saved::Cause::Vanished,
            Cause::BeforeStart => saved::Cause::BeforeStart,
            _ => saved::Cause::NotRestored,
        };
        Self {
            path: path.as_deref().map(str::to_owned),
            until: *times.end(),
            cause,
        }
    }
}

impl From<saved::Gap> for FileGap {
    fn from(saved::Gap { path, until, cause }: saved::Gap) -> Self {
        let cause = match cause {
            saved::Cause::Lost(loss) => Cause::Lost(loss.into()),
            saved::Cause::Vanished => Cause::Vanished,
            saved::Cause::BeforeStart => Cause::BeforeStart,
            saved::Cause::NotRestored => Cause::NotRestored,
        };
        Self::until(until, path.map(Arc::from).as_ref(), cause)
    }
}

impl From<Held> for saved::Held {
    fn from(
        Held {
            decoding,
            line,
            assembly,
        }: Held,
    ) -> Self {
        let Decoding { head, undecoded } = decoding;
        let Unfinished {
            partial,
            skipping,
            given_early,
        } = line;
        let Assembly {
            is_wrapped,
            plain_lines,
            csv_header,
            parts,
            events,
        } = assembly;
        let pending = |Pending {
                           text,
                           time,
                           last_time,
                           lines,
                           stage,
                           is_cut,
                       }| saved::Pending {
            text,
            time,
            last_time,
            lines: lines as u64,
            stage: stage.into(),
            is_cut,
        };
        Self {
            first_bytes: head,
            undecoded,
            partial_line: partial,
            is_skipping: skipping,
            was_given_early: given_early,
            is_wrapped,
            plain_lines,
            csv_header,
            parts: parts.map(pending),
            events: events.map(pending),
        }
    }
}

impl From<saved::Held> for Held {
    fn from(held: saved::Held) -> Self {
        let pending = |saved::Pending {
                           text,
                           time,
                           last_time,
                           lines,
                           stage,
                           is_cut,
                       }| Pending {
            text,
            time,
            last_time,
            lines: lines as usize,
            stage: stage.into(),
            is_cut,
        };
        Self {
            decoding: Decoding {
                head: held.first_bytes,
                undecoded: held.undecoded,
            },
            line: Unfinished {
                partial: held.partial_line,
                skipping: held.is_skipping,
                given_early: held.was_given_early,
            },
            assembly: Assembly {
                is_wrapped: held.is_wrapped,
                plain_lines: held.plain_lines,
                csv_header: held.csv_header,
                parts: held.parts.map(pending),
                events: held.events.map(pending),
            },
        }
    }
}

impl From<&SavedCounter> for saved::Counter {
    fn from(SavedCounter { series, lag }: &SavedCounter) -> Self {
        let lag = lag.as_ref().map(|Lag { events, offsets }| saved::Lag {
            events: *events,
            offsets: offsets
                .0
                .iter()
                .map(|(&serial, (offset, held))| (serial, *offset, held.clone().into()))
                .collect(),
        });
        Self {
            series: series.iter().cloned().map(Into::into).collect(),
            lag,
        }
    }
}

impl From<saved::Counter> for SavedCounter {
    fn from(saved::Counter { series, lag }: saved::Counter) -> Self {
        let lag = lag.map(|saved::Lag { events, offsets }| {
            let offsets = offsets
                .into_iter()
                .map(|(serial, offset, held)| (serial, (offset, held.into())))
                .collect();
            Lag {
                events,
                offsets: Arc::new(Offsets(offsets)),
            }
        });
        Self {
            series: series.into_iter().map(Into::into).collect(),
            lag,
        }
    }
}

impl From<SavedSeries> for saved::Series {
    fn from(
        SavedSeries {
            definition,
            entries,
            overflow,
            version: _,
        }: SavedSeries,
    ) -> Self {
        let Definition {
            metric,
            query,
            value,
            scale,
            labels,
            buckets,
        } = definition;
        let entry = |SavedEntry {
                         labels,
                         value,
                         born: _,
                     }| match value {
            Value::Number(number) => (labels, saved::Value::Number(number)),
            Value::Histogram(Histogram { counts, sum }) => {
                (labels, saved::Value::Histogram { counts, sum })
            }
        };
        Self {
            definition: saved::Definition {
                metric,
                query,
                value,
                scale,
                labels,
                buckets,
            },
            entries: entries.into_iter().map(entry).collect(),
            overflow: overflow.into_iter().map(entry).collect(),
        }
    }
}

impl From<saved::Series> for SavedSeries {
    fn from(
        saved::Series {
            definition,
            entries,
            overflow,
        }: saved::Series,
    ) -> Self {
        let saved::Definition {
            metric,
            query,
            value,
            scale,
            labels,
            buckets,
        } = definition;
        let entry = |(labels, value)| {
            let value = match value {
                saved::Value::Number(number) => Value::Number(number),
                saved::Value::Histogram { counts, sum } => {
                    Value::Histogram(Histogram { counts, sum })
                }
            };
            SavedEntry {
                labels,
                value,
                born: Version::default(),
            }
        };
        Self {
            definition: Definition {
                metric,
                query,
                value,
                scale,
                labels,
                buckets,
            },
            entries: entries.into_iter().map(entry).collect(),
            overflow: overflow.into_iter().map(entry).collect(),
            version: Version::default(),
        }
    }
}

//! Stands in for the tailer: frames what a test writes to its log files.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::config::test_file::Arrival;
use crate::ingest::follow::Lines;
use crate::ingest::{Framer, Framing, Source};

/// The source, the path, and whether it is written whole.
type Identity = (usize, Arc<str>, bool);

#[derive(Default)]
pub struct Files(BTreeMap<Identity, File>);

struct File {
    framing: Arc<Framing>,
    framer: Framer,
    /// When its multiline events will be over, unless more is written.
    times_out_at: Option<i64>,
    truncated: u64,
}

impl Files {
    pub fn open(&mut self, arrival: &Arrival, source: &Source) {
        self.0.entry(identity(arrival)).or_insert_with(|| {
            let framing = &source.watch.framing;
            let encoding = if arrival.is_file {
                framing.encoding
            } else {
                encoding_rs::UTF_8
            };
            let framing = Arc::new(Framing {
                encoding,
                ..Framing::clone(framing)
            });
            File {
                framer: Framer::new(&framing),
                framing,
                times_out_at: None,
                truncated: 0,
            }
        });
    }

    /// For a file that is open.
    pub fn append(&mut self, arrival: &Arrival, write: &mut dyn FnMut(Lines)) {
        let Some(file) = self.0.get_mut(&identity(arrival)) else {
            return;
        };
        let sink = &mut |bytes: &[u8]| {
            write(Lines {
                watch: arrival.source,
                path: &arrival.path,
                bytes,
                arrived: arrival.at,
            })
        };
        file.framer.push(&arrival.bytes, sink);
        if arrival.is_file {
            file.framer.flush(sink);
            file.truncated +=
                std::mem::replace(&mut file.framer, Framer::new(&file.framing)).take_truncated();
        }
        let timeout = file
            .framing
            .multiline
            .as_ref()
            .map(|multiline| multiline.timeout.as_millis() as i64);
        file.times_out_at = timeout.map(|timeout| arrival.at + timeout);
    }

    pub fn next_time_out(&self) -> Option<i64> {
        self.0.values().filter_map(|file| file.times_out_at).min()
    }

    pub fn time_out(&mut self, now: i64, write: &mut dyn FnMut(Lines)) {
        for (&(watch, ref path, _), file) in &mut self.0 {
            if file.times_out_at.take_if(|at| *at <= now).is_some() {
                file.framer.time_out(Duration::MAX, &mut |bytes| {
                    write(Lines {
                        watch,
                        path,
                        bytes,
                        arrived: now,
                    })
                });
            }
        }
    }

    /// For each file, its source and how many events were cut since the last call.
    pub fn take_truncated(&mut self) -> impl Iterator<Item = (usize, u64)> {
        let taken =
            |file: &mut File| std::mem::take(&mut file.truncated) + file.framer.take_truncated();
        self.0
            .iter_mut()
            .map(move |(&(source, ..), file)| (source, taken(file)))
    }
}

fn identity(arrival: &Arrival) -> Identity {
    (arrival.source, arrival.path.clone(), arrival.is_file)
}

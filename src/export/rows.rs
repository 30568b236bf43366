//! A query's result as JSON: one object a row, alone or inside the API's reply.

use std::io::{self, Write};
use std::ops::ControlFlow;

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::Value;

use crate::engine::{Batch, RowSink};
use crate::profile::{Outcome, Run};
use crate::store::{Name, Number, TIMESTAMP};

/// Rows are passed on in pieces of about this size.
const WRITE_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    /// A row on each line.
    Lines,
    /// `{"events": [...], "complete": ..., "warnings": [...], "profile": {...}}`
    Reply,
}

pub struct JsonRows<W> {
    out: W,
    framing: Framing,
    max_rows: usize,
    max_bytes: usize,
    rows: usize,
    bytes: usize,
    fields: IndexSet<Name>,
    is_cut: bool,
    error: Option<io::Error>,
}

impl<W: Write> JsonRows<W> {
    pub fn new(out: W, framing: Framing) -> Self {
        Self {
            out,
            framing,
            max_rows: usize::MAX,
            max_bytes: usize::MAX,
            rows: 0,
            bytes: 0,
            fields: IndexSet::new(),
            is_cut: false,
            error: None,
        }
    }

    /// Rows past either limit are left out, and the reply says that it is not complete.
    pub fn limited(self, max_rows: usize, max_bytes: usize) -> Self {
        Self {
            max_rows,
            max_bytes,
            ..self
        }
    }

    fn write(&mut self, mut batch: Batch) -> io::Result<()> {
        let room = self.max_rows - self.rows;
        if batch.len() > room {
            batch.keep(&(0..room as u32).collect::<Vec<_>>());
            self.is_cut = true;
        }
        let columns = batch.columns();
        if self.framing == Framing::Reply {
            self.fields
                .extend(columns.iter().map(|(name, _)| name.clone()));
        }
        let keys = columns
            .iter()
            .map(|(name, _)| serde_json::to_string(&**name))
            .collect::<Result<Vec<_>, _>>()?;
        let mut text = Vec::new();
        for row in 0..batch.len() {
            if self.bytes + text.len() > self.max_bytes {
                self.is_cut = true;
                break;
            }
            if self.framing == Framing::Reply {
                text.extend_from_slice(if self.rows == 0 {
                    br#"{"events":["#
                } else {
                    b","
                });
            }
            text.push(b'{');
            let fields = columns
                .iter()
                .zip(&keys)
                .filter_map(|((name, column), key)| Some((name, key, column.str(row)?)));
            for (index, (name, key, value)) in fields.enumerate() {
                text.extend((index > 0).then_some(b','));
                text.extend_from_slice(key.as_bytes());
                text.push(b':');
                match (**name == *TIMESTAMP)
                    .then(|| Number::parse(value.as_bytes()))
                    .filter(|time| !time.is_none())
                {
                    Some(time) => time.print(&mut text),
                    None => serde_json::to_writer(&mut text, value)?,
                }
            }
            text.extend_from_slice(if self.framing == Framing::Lines {
                b"}\n"
            } else {
                b"}"
            });
            self.rows += 1;
            if text.len() >= WRITE_BYTES {
                self.bytes += text.len();
                self.out.write_all(&text)?;
                text.clear();
            }
        }
        self.bytes += text.len();
        self.out.write_all(&text)
    }

    pub fn ending(&self, run: &Run) -> Ending {
        let mut warnings = run.profile.warnings.clone();
        warnings.extend(
            self.is_cut
                .then(|| format!("the reply was cut to its first {} rows", self.rows)),
        );
        let complete =
            run.outcome == Outcome::Ok && run.profile.skipped_events == 0 && !self.is_cut;
        Ending {
            complete,
            is_cut: self.is_cut,
            warnings,
            rows: self.rows,
            fields: self.fields.iter().cloned().collect(),
        }
    }

    /// Only a reply needs the run.
    pub fn finish(mut self, run: Option<&Run>) -> io::Result<()> {
        match run.filter(|_| self.framing == Framing::Reply) {
            Some(run) => {
                let ending = self.ending(run);
                self.close(&ending.reply(run, None))
            }
            None => self.error.map_or_else(|| self.out.flush(), Err),
        }
    }

    /// Ends a reply with the members of `rest`, an object that has some.
    pub fn close(mut self, rest: &impl Serialize) -> io::Result<()> {
        self.error.map_or(Ok(()), Err)?;
        let opening = if self.rows == 0 { r#"{"events":["# } else { "" };
        self.out
            .write_all(format!("{opening}],{}\n", &serde_json::to_string(rest)?[1..]).as_bytes())?;
        self.out.flush()
    }
}

/// What is known of a result once its last row is written.
pub struct Ending {
    pub complete: bool,
    /// Whether rows were left out for a limit.
    pub is_cut: bool,
    pub warnings: Vec<String>,
    pub rows: usize,
    /// Those of a reply's rows, in order.
    pub fields: Vec<Name>,
}

impl Ending {
    /// All that follows the `events` in tailspan's own reply.
    pub fn reply<'a>(&'a self, profile: &'a Run, views: Option<Value>) -> impl Serialize {
        #[derive(Serialize)]
        struct Rest<'a> {
            complete: bool,
            warnings: &'a [String],
            profile: &'a Run,
            #[serde(skip_serializing_if = "Option::is_none")]
            views: Option<Value>,
        }
        Rest {
            complete: self.complete,
            warnings: &self.warnings,
            profile,
            views,
        }
    }
}

impl<W: Write + Send> RowSink for JsonRows<W> {
    fn wants_every_field(&self) -> bool {
        self.max_rows > crate::store::BLOCK_ROWS
    }

    fn accept(&mut self, batch: Batch) -> ControlFlow<()> {
        self.error = self.write(batch).err();
        if self.error.is_some() || self.is_cut {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}

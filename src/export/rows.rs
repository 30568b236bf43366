//! A query's result as JSON: one object a row, alone or inside the API's reply.

use std::io::{self, Write};
use std::ops::ControlFlow;

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::Value;

use crate::column::{Column, Name, Number};
use crate::engine::{Batch, RowSink};
use crate::profile::{Outcome, Run};
use crate::store::{BLOCK_ROWS, TIMESTAMP};

/// Rows are passed on in pieces of about this size.
const WRITE_BYTES: usize = 64 << 10;
const REPLY_OPENING: &str = r#"{"events":["#;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JsonFraming {
    /// A row on each line.
    Lines,
    /// `{"events": [...], "complete": ..., "warnings": [...], "profile": {...}}`
    Reply,
}

pub struct JsonRows<W> {
    out: W,
    framing: JsonFraming,
    max_rows: usize,
    max_bytes: usize,
    rows: usize,
    bytes: usize,
    fields: IndexSet<Name>,
    is_cut: bool,
    error: Option<io::Error>,
}

impl<W: Write> JsonRows<W> {
    pub fn new(out: W, framing: JsonFraming) -> Self {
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

    /// Sets limits. Rows past either are left out, and the reply says that it is not complete.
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
        if self.framing == JsonFraming::Reply {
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
            self.append_row(&columns, &keys, row, &mut text)?;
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

    /// Appends one row and its framing to `text`. `keys` holds the columns' names as JSON strings.
    #[inline]
    fn append_row(
        &self,
        columns: &[(Name, Column)],
        keys: &[String],
        row: usize,
        text: &mut Vec<u8>,
    ) -> io::Result<()> {
        if self.framing == JsonFraming::Reply {
            let before = if self.rows == 0 { REPLY_OPENING } else { "," };
            text.extend_from_slice(before.as_bytes());
        }
        text.push(b'{');
        let mut is_first = true;
        for ((name, column), key) in columns.iter().zip(keys) {
            let Some(value) = column.str(row) else {
                continue;
            };
            if !is_first {
                text.push(b',');
            }
            is_first = false;
            text.extend_from_slice(key.as_bytes());
            text.push(b':');
            append_value(name, value, text)?;
        }
        text.push(b'}');
        if self.framing == JsonFraming::Lines {
            text.push(b'\n');
        }
        Ok(())
    }

    pub fn ending(&self, run: &Run) -> ResultSummary {
        let mut warnings = run.profile.warnings.clone();
        if self.is_cut {
            warnings.push(format!("the reply was cut to its first {} rows", self.rows));
        }
        let complete =
            run.outcome == Outcome::Ok && run.profile.skipped_events == 0 && !self.is_cut;
        ResultSummary {
            complete,
            is_cut: self.is_cut,
            warnings,
            rows: self.rows,
            fields: self.fields.iter().cloned().collect(),
        }
    }

    /// Ends the output. Only a reply needs the run.
    pub fn finish(mut self, run: Option<&Run>) -> io::Result<()> {
        if self.framing == JsonFraming::Reply
            && let Some(run) = run
        {
            let summary = self.ending(run);
            return self.close(&summary.reply(run, None));
        }
        match self.error {
            Some(error) => Err(error),
            None => self.out.flush(),
        }
    }

    /// Ends a reply with the members of `rest`, which must be an object that is not empty.
    pub fn close(mut self, rest: &impl Serialize) -> io::Result<()> {
        if let Some(error) = self.error {
            return Err(error);
        }
        let opening = if self.rows == 0 { REPLY_OPENING } else { "" };
        let rest = serde_json::to_string(rest)?;
        let after_brace = &rest[1..];
        self.out
            .write_all(format!("{opening}],{after_brace}\n").as_bytes())?;
        self.out.flush()
    }
}

/// Appends a value as a JSON string, or as a number if it is the event's time.
#[inline]
fn append_value(field: &str, value: &str, text: &mut Vec<u8>) -> serde_json::Result<()> {
    if field == TIMESTAMP {
        let time = Number::parse(value.as_bytes());
        if !time.is_none() {
            time.print(text);
            return Ok(());
        }
    }
    serde_json::to_writer(text, value)
}

/// What is known of a result once its last row is written.
pub struct ResultSummary {
    pub complete: bool,
    /// Whether rows were left out for a limit.
    pub is_cut: bool,
    pub warnings: Vec<String>,
    pub rows: usize,
    /// The fields of a reply's rows, in order.
    pub fields: Vec<Name>,
}

impl ResultSummary {
    /// Returns all that follows the `events` in tailspan's own reply.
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
        self.max_rows > BLOCK_ROWS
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

//! A query's result as JSON: one object a row, alone or inside the API's reply.

use std::io::{self, Write};
use std::ops::ControlFlow;

use crate::engine::{Batch, Sink};
use crate::profile::{Outcome, Run};
use crate::store::{Number, TIMESTAMP};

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
            is_cut: false,
            error: None,
        }
    }

    /// Rows past either limit are left out, and the reply says that it is not complete.
    pub fn limited(self, max_rows: usize, max_bytes: usize) -> Self {
        Self { max_rows, max_bytes, ..self }
    }

    fn write(&mut self, mut batch: Batch) -> io::Result<()> {
        let room = self.max_rows - self.rows;
        if batch.len() > room {
            batch.keep(&(0..room as u32).collect::<Vec<_>>());
            self.is_cut = true;
        }
        let columns = batch.columns();
        let keys = columns.iter().map(|(name, _)| serde_json::to_string(&**name)).collect::<Result<Vec<_>, _>>()?;
        let mut text = Vec::new();
        for row in 0..batch.len() {
            if self.bytes + text.len() > self.max_bytes {
                self.is_cut = true;
                break;
            }
            if self.framing == Framing::Reply {
                text.extend_from_slice(if self.rows == 0 { br#"{"events":["# } else { b"," });
            }
            text.push(b'{');
            let fields =
                columns.iter().zip(&keys).filter_map(|((name, column), key)| Some((name, key, column.str(row)?)));
            for (index, (name, key, value)) in fields.enumerate() {
                text.extend((index > 0).then_some(b','));
                text.extend_from_slice(key.as_bytes());
                text.push(b':');
                match (**name == *TIMESTAMP).then(|| Number::parse(value.as_bytes())).filter(|time| !time.is_none()) {
                    Some(time) => time.print(&mut text),
                    None => serde_json::to_writer(&mut text, value)?,
                }
            }
            text.extend_from_slice(if self.framing == Framing::Lines { b"}\n" } else { b"}" });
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

    /// Only a reply needs the run.
    pub fn finish(mut self, run: Option<&Run>) -> io::Result<W> {
        self.error.map_or(Ok(()), Err)?;
        if let Some(run) = run.filter(|_| self.framing == Framing::Reply) {
            let mut warnings = run.profile.warnings.clone();
            warnings.extend(self.is_cut.then(|| format!("the reply was cut to its first {} rows", self.rows)));
            let opening = if self.rows == 0 { r#"{"events":["# } else { "" };
            let (complete, warnings) = (run.outcome == Outcome::Ok && !self.is_cut, serde_json::Value::from(warnings));
            writeln!(
                self.out,
                r#"{opening}],"complete":{complete},"warnings":{warnings},"profile":{}}}"#,
                serde_json::to_string(run)?
            )?;
        }
        self.out.flush()?;
        Ok(self.out)
    }
}

impl<W: Write + Send> Sink for JsonRows<W> {
    fn wants_every_field(&self) -> bool {
        self.max_rows > crate::store::BLOCK_ROWS
    }

    fn accept(&mut self, batch: Batch) -> ControlFlow<()> {
        self.error = self.write(batch).err();
        if self.error.is_some() || self.is_cut { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

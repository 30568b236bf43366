//! Replies, which take their memory from the ad hoc queries' share of the budget.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hyper::body::Bytes;
use serde::Serialize;

use super::Service;
use crate::engine::{ErrorKind, RunError, RunSupervisor};
use crate::schedule::{Lease, Supervisor};
use crate::server::{MAX_PIECES, Offer};
use crate::store::Store;

pub const TIME_LIMIT: Duration = Duration::from_secs(60);
/// How long the tailer may wait for an ad hoc query to let go of evicted events.
const PATIENCE: Duration = Duration::from_millis(250);
const PIECE_BYTES: usize = 32 << 10;
/// The pause between offers of a piece to a client that has not taken the earlier ones.
const OFFER_PAUSE: Duration = Duration::from_millis(1);

/// A request's lease, and its waits for what others hold.
#[derive(Clone)]
pub struct RequestMemory<'a> {
    pub cancelled: &'a AtomicBool,
    store: &'a Store,
    lease: Arc<Lease>,
    since: Instant,
    /// The number of the oldest event that the request keeps in memory.
    first_event: u64,
}

impl<'a> RequestMemory<'a> {
    pub fn new(service: &'a Service, cancelled: &'a AtomicBool) -> Self {
        Self {
            cancelled,
            store: &service.runner.store,
            lease: Arc::new(service.lane.lease()),
            since: Instant::now(),
            first_event: u64::MAX,
        }
    }

    pub fn holding(self, first_event: u64) -> Self {
        Self {
            first_event,
            ..self
        }
    }

    pub fn supervisor(&self) -> Supervisor<'_> {
        Supervisor {
            lease: &self.lease,
            store: self.store,
            first_event: self.first_event,
            patience: PATIENCE,
        }
    }

    /// Waits until the request may hold `bytes`.
    pub fn reserve(&self, bytes: usize) -> Result<(), RunError> {
        self.until(
            || self.lease.grow_to(bytes),
            "other queries hold the memory that this one needs",
        )
    }

    fn until(&self, mut is_over: impl FnMut() -> bool, failure: &str) -> Result<(), RunError> {
        while !is_over() {
            self.supervisor().check()?;
            if self.cancelled.load(Ordering::Relaxed) || self.since.elapsed() > TIME_LIMIT {
                return Err(RunError::new(ErrorKind::Timeout, failure));
            }
        }
        Ok(())
    }
}

/// A reply that grows only as far as its lease does, and counts against the budget until it has
/// been sent.
pub struct ReplyBuffer<'a> {
    bytes: Vec<u8>,
    memory: RequestMemory<'a>,
}

struct LeasedReply {
    bytes: Vec<u8>,
    _lease: Arc<Lease>,
}

impl<'a> ReplyBuffer<'a> {
    pub fn new(memory: RequestMemory<'a>) -> Self {
        Self {
            bytes: Vec::new(),
            memory,
        }
    }

    pub fn write_json(&mut self, value: &impl Serialize) -> io::Result<()> {
        Ok(serde_json::to_writer(self, value)?)
    }

    pub fn into_bytes(self) -> Bytes {
        Bytes::from_owner(LeasedReply {
            bytes: self.bytes,
            _lease: self.memory.lease,
        })
    }
}

impl Write for ReplyBuffer<'_> {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        self.memory
            .reserve(self.bytes.len() + more.len())
            .map_err(io::Error::other)?;
        self.bytes.write(more)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl AsRef<[u8]> for LeasedReply {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// A reply of any length, of which only a few pieces are ever held.
pub struct StreamedReply<'a> {
    piece: Vec<u8>,
    memory: RequestMemory<'a>,
    offer: &'a Offer,
}

impl<'a> StreamedReply<'a> {
    pub fn new(memory: RequestMemory<'a>, offer: &'a Offer) -> Self {
        Self {
            piece: Vec::new(),
            memory,
            offer,
        }
    }

    pub fn into_rest(self) -> Bytes {
        self.piece.into()
    }

    fn send(&mut self) -> Result<(), RunError> {
        self.memory.reserve((MAX_PIECES + 1) * PIECE_BYTES)?;
        let piece = Bytes::from(std::mem::take(&mut self.piece));
        let is_taken = || {
            let is_taken = (self.offer)(&piece);
            if !is_taken {
                std::thread::sleep(OFFER_PAUSE);
            }
            is_taken
        };
        self.memory
            .until(is_taken, "the client did not take the rows in time")
    }
}

impl Write for StreamedReply<'_> {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        if self.piece.len() == PIECE_BYTES {
            self.send().map_err(io::Error::other)?;
        }
        self.piece
            .write(&more[..more.len().min(PIECE_BYTES - self.piece.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

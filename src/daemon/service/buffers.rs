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
/// Between offers of a piece to a client that has not taken the earlier ones.
const OFFER_PAUSE: Duration = Duration::from_millis(1);

/// A request's lease, and its waits for what others hold.
#[derive(Clone)]
pub struct Waiting<'a> {
    pub cancelled: &'a AtomicBool,
    store: &'a Store,
    lease: Arc<Lease>,
    since: Instant,
    /// The number of the oldest event that the request keeps in memory.
    first_event: u64,
}

impl<'a> Waiting<'a> {
    pub fn new(service: &'a Service, cancelled: &'a AtomicBool) -> Self {
        let (lease, since) = (service.lane.lease().into(), Instant::now());
        Self {
            cancelled,
            store: &service.runner.store,
            lease,
            since,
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

    pub fn for_memory(&self, bytes: usize) -> Result<(), RunError> {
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

/// Grows only as far as its lease does, and counts against the budget until it has been sent.
pub struct ReplyBuffer<'a> {
    bytes: Vec<u8>,
    waiting: Waiting<'a>,
}

struct LeasedReply {
    bytes: Vec<u8>,
    _lease: Arc<Lease>,
}

impl<'a> ReplyBuffer<'a> {
    pub fn new(waiting: Waiting<'a>) -> Self {
        Self {
            bytes: Vec::new(),
            waiting,
        }
    }

    pub fn write_json(&mut self, value: &impl Serialize) -> io::Result<()> {
        Ok(serde_json::to_writer(self, value)?)
    }

    pub fn into_bytes(self) -> Bytes {
        Bytes::from_owner(LeasedReply {
            bytes: self.bytes,
            _lease: self.waiting.lease,
        })
    }
}

impl Write for ReplyBuffer<'_> {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        self.waiting
            .for_memory(self.bytes.len() + more.len())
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
pub struct Pieces<'a> {
    piece: Vec<u8>,
    waiting: Waiting<'a>,
    offer: &'a Offer,
}

impl<'a> Pieces<'a> {
    pub fn new(waiting: Waiting<'a>, offer: &'a Offer) -> Self {
        Self {
            piece: Vec::new(),
            waiting,
            offer,
        }
    }

    pub fn into_rest(self) -> Bytes {
        self.piece.into()
    }

    fn send(&mut self) -> Result<(), RunError> {
        self.waiting.for_memory((MAX_PIECES + 1) * PIECE_BYTES)?;
        let piece = Bytes::from(std::mem::take(&mut self.piece));
        let is_taken = || {
            (self.offer)(&piece) || {
                std::thread::sleep(OFFER_PAUSE);
                false
            }
        };
        self.waiting
            .until(is_taken, "the client did not take the rows in time")
    }
}

impl Write for Pieces<'_> {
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

//! Lets workers hand over their pieces in order, so that no finished piece waits in a queue.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Condvar, Mutex};

use super::Sink;
use crate::engine::Batch;

pub struct Turns<'a> {
    /// The number of the piece whose turn it is.
    state: Mutex<(usize, &'a mut dyn Sink)>,
    moved: Condvar,
    is_stopped: AtomicBool,
}

impl<'a> Turns<'a> {
    pub fn new(sink: &'a mut dyn Sink) -> Self {
        Self {
            state: Mutex::new((0, sink)),
            moved: Condvar::new(),
            is_stopped: AtomicBool::new(false),
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }

    pub fn stop(&self) {
        let _state = self.state.lock();
        self.is_stopped.store(true, Ordering::Relaxed);
        self.moved.notify_all();
    }

    /// Waits until every earlier piece has been handed over, then calls `hand_over` for each batch.
    pub fn take(
        &self,
        piece: usize,
        batches: Vec<Batch>,
        mut hand_over: impl FnMut(&mut dyn Sink, Batch) -> ControlFlow<()>,
    ) {
        let mut state = self.state.lock();
        self.moved
            .wait_while(&mut state, |(turn, _)| *turn != piece && !self.is_stopped());
        if self.is_stopped()
            || batches
                .into_iter()
                .try_for_each(|batch| hand_over(state.1, batch))
                .is_break()
        {
            self.is_stopped.store(true, Ordering::Relaxed);
        }
        state.0 += 1;
        self.moved.notify_all();
    }
}

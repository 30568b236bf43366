//! Times and counts steps. No step does that for itself, so none can forget to.

use std::time::{Duration, Instant};

use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::plan::Step;
use crate::profile::Counts;

/// Reads the clock once between one piece of work and the next.
pub struct Meter(Instant);

impl Meter {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    /// The time since the last lap.
    pub fn lap(&mut self) -> Duration {
        let before = std::mem::replace(&mut self.0, Instant::now());
        self.0 - before
    }

    /// When the last lap ended, counted from `origin`.
    pub fn since(&self, origin: Instant) -> Duration {
        self.0 - origin
    }

    /// Runs one step on one batch.
    pub fn measure(
        &mut self,
        (step, counts): (&Step, &mut Counts),
        batch: &mut Batch,
        context: &Context,
        run: impl FnOnce(&mut Batch) -> Fallible<()>,
    ) -> Fallible<()> {
        context.check_running_at(self.0)?;
        counts.events_in += batch.len() as u64;
        let before = (cfg!(debug_assertions) && step.aggregate().is_none()).then(|| batch.clone());
        step.needs
            .iter()
            .for_each(|needs| batch.show_only(needs.clone()));
        let result = run(batch);
        counts.time += self.lap();
        result?;
        before.inspect(|before| step.effects.assert_cover(before, batch));
        counts.events_out += batch.len() as u64;
        counts.bytes += batch.take_bytes_read();
        Ok(())
    }
}

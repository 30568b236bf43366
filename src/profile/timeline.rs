//! Lays a run out as bars on a time axis, for the trace and the terminal alike.
//!
//! A segment's steps overlap in real time, batch by batch and worker by worker. Their bars are laid
//! end to end inside the segment's real interval, each as long as its share of the work, so that
//! the longest is the bottleneck.

use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

use super::{Pipeline, Prefilters, Run, Step, Subquery};

#[derive(Debug)]
pub struct Bar<'a> {
    pub part: Part<'a>,
    /// From the start of the run. It lies inside its parent's, and after its elder siblings'.
    pub interval: Range<Duration>,
    /// Measured, and summed over workers.
    pub work: Duration,
    /// Only a subquery has any.
    pub children: Vec<Bar<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Part<'a> {
    Wait,
    Plan,
    Subquery(&'a Subquery),
    Prefilters(&'a Prefilters),
    Scan,
    /// With the prefilters of the step's own pipeline.
    Step(&'a Step, &'a Prefilters),
    Merge,
    Output,
}

impl Part<'_> {
    pub fn name(&self) -> Cow<'static, str> {
        Cow::Borrowed(match self {
            Self::Wait => "wait",
            Self::Plan => "plan",
            Self::Subquery(_) => "subquery",
            Self::Prefilters(_) => "prefilters",
            Self::Scan => "scan",
            Self::Step(step, _) => return step.kind.clone(),
            Self::Merge => "merge",
            Self::Output => "output",
        })
    }

    fn is_shown(&self, work: Duration) -> bool {
        !(work.is_zero() && matches!(self, Self::Wait | Self::Scan | Self::Merge | Self::Output))
    }
}

/// The run's bars in order of time, all inside `0..run.duration`.
pub fn timeline(run: &Run) -> Vec<Bar<'_>> {
    let planning = &run.profile.planning;
    let mut lane = Lane {
        free: Duration::ZERO..run.duration,
        bars: Vec::new(),
    };
    lane.fill(
        &(Duration::ZERO..planning.start),
        vec![(Part::Wait, planning.start)],
    );
    lane.fill(
        planning,
        vec![(Part::Plan, planning.end.saturating_sub(planning.start))],
    );
    lane.add_pipeline(&run.profile.pipeline);
    lane.bars
}

/// Each bar, followed by its children.
pub(super) fn with_depths<'a, 'run>(
    bars: &'a [Bar<'run>],
    depth: usize,
) -> Vec<(&'a Bar<'run>, usize)> {
    bars.iter()
        .flat_map(|bar| {
            [(bar, depth)]
                .into_iter()
                .chain(with_depths(&bar.children, depth + 1))
        })
        .collect()
}

/// Sibling bars, and the time that their parent has left.
struct Lane<'a> {
    free: Range<Duration>,
    bars: Vec<Bar<'a>>,
}

impl<'a> Lane<'a> {
    fn add_pipeline(&mut self, pipeline: &'a Pipeline) {
        for subquery in &pipeline.subqueries {
            let interval = self.claim(&subquery.interval);
            let mut inner = Lane {
                free: interval.clone(),
                bars: Vec::new(),
            };
            inner.add_pipeline(&subquery.pipeline);
            let work = inner.bars.iter().map(|bar| bar.work).sum();
            self.bars.push(Bar {
                part: Part::Subquery(subquery),
                interval,
                work,
                children: inner.bars,
            });
        }
        let prefilters = &pipeline.prefilters;
        let mut first = Some((Part::Prefilters(prefilters), prefilters.time));
        for segment in &pipeline.segments {
            let mut parts = Vec::from_iter(first.take());
            parts.push((Part::Scan, segment.scan));
            parts.extend(
                segment
                    .steps
                    .iter()
                    .map(|step| (Part::Step(step, prefilters), step.counts.time)),
            );
            parts.extend([(Part::Merge, segment.merge), (Part::Output, segment.output)]);
            self.fill(&segment.interval, parts);
        }
    }

    /// Shares `interval` among the parts by their work.
    fn fill(&mut self, interval: &Range<Duration>, parts: Vec<(Part<'a>, Duration)>) {
        let Range { start, end } = self.claim(interval);
        let total: Duration = parts.iter().map(|(_, work)| *work).sum();
        let after = |done: Duration| {
            let nanos =
                (end - start).as_nanos().saturating_mul(done.as_nanos()) / total.as_nanos().max(1);
            start + Duration::from_nanos_u128(nanos)
        };
        let mut done = Duration::ZERO;
        for (part, work) in parts
            .into_iter()
            .filter(|(part, work)| part.is_shown(*work))
        {
            self.bars.push(Bar {
                part,
                interval: after(done)..after(done + work),
                work,
                children: Vec::new(),
            });
            done += work;
        }
    }

    /// Takes as much of `wanted` as is free. A run that failed midway can hold intervals that never
    /// ended.
    fn claim(&mut self, wanted: &Range<Duration>) -> Range<Duration> {
        let start = wanted.start.clamp(self.free.start, self.free.end);
        self.free.start = wanted.end.clamp(start, self.free.end);
        start..self.free.start
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::fixture::{ms, run};

    #[test]
    fn steps_share_their_segment_by_work() {
        let run = run(None);
        let show = |bar: &Bar| format!("{} {}", bar.part.name(), bar.interval.end.as_millis());
        let ends: Vec<_> = timeline(&run).iter().map(show).collect();
        assert_eq!(
            ends.join(", "),
            "wait 5, plan 10, subquery 20, prefilters 22, scan 27, filter 77, groupBy 87, merge \
             90, sort 98, output 100"
        );
    }

    #[test]
    fn bars_nest_and_never_overlap_whatever_the_intervals() {
        fn check(bars: &[Bar], mut free: Range<Duration>) {
            for Bar {
                interval, children, ..
            } in bars
            {
                assert!(
                    free.start <= interval.start
                        && interval.start <= interval.end
                        && interval.end <= free.end
                );
                check(children, interval.clone());
                free.start = interval.end;
            }
        }
        let mut rng = fastrand::Rng::with_seed(1);
        let mut interval = || ms(rng.u64(..150))..ms(rng.u64(..150));
        for _ in 0..500 {
            let mut run = run(None);
            run.profile.planning = interval();
            let Pipeline {
                subqueries,
                segments,
                ..
            } = &mut run.profile.pipeline;
            subqueries[0].interval = interval();
            for segment in segments
                .iter_mut()
                .chain(&mut subqueries[0].pipeline.segments)
            {
                segment.interval = interval();
            }
            check(&timeline(&run), Duration::ZERO..run.duration);
        }
    }
}

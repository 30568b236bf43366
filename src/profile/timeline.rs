//! Lays a run out as bars on a time axis, for the trace and the terminal alike.
//!
//! A segment's steps overlap in real time, batch by batch and worker by worker. Their bars are laid
//! end to end inside the segment's real interval, each as long as its share of the work, so that
//! the longest is the bottleneck.

use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

use super::{PipelineProfile, Prefilters, Run, StepProfile, SubqueryProfile};

#[derive(Debug)]
pub struct Bar<'a> {
    pub part: RunPart<'a>,
    /// The bar's place, as offsets from the start of the run. It lies inside its parent's, and
    /// after those of its earlier siblings.
    pub interval: Range<Duration>,
    /// The measured work, summed over workers.
    pub work: Duration,
    /// The bars inside this one. Only a subquery has any.
    pub children: Vec<Bar<'a>>,
}

/// The part of a run that a bar stands for.
#[derive(Clone, Copy, Debug)]
pub enum RunPart<'a> {
    Wait,
    Plan,
    Subquery(&'a SubqueryProfile),
    Prefilters(&'a Prefilters),
    Scan,
    /// A step, with the prefilters of its own pipeline.
    Step(&'a StepProfile, &'a Prefilters),
    Merge,
    Output,
}

impl RunPart<'_> {
    pub fn name(&self) -> Cow<'static, str> {
        match self {
            Self::Wait => "wait".into(),
            Self::Plan => "plan".into(),
            Self::Subquery(_) => "subquery".into(),
            Self::Prefilters(_) => "prefilters".into(),
            Self::Scan => "scan".into(),
            Self::Step(step, _) => step.kind.clone(),
            Self::Merge => "merge".into(),
            Self::Output => "output".into(),
        }
    }

    pub(super) fn step(&self) -> Option<&StepProfile> {
        match self {
            Self::Step(step, _) => Some(step),
            _ => None,
        }
    }

    /// Returns a step's text or a subquery's label, with its literals.
    pub(super) fn written(&self) -> Option<&str> {
        match self {
            Self::Step(step, _) => Some(&step.text.written),
            Self::Subquery(subquery) => Some(&subquery.label.written),
            _ => None,
        }
    }

    fn is_hidden_without_work(&self) -> bool {
        matches!(self, Self::Wait | Self::Scan | Self::Merge | Self::Output)
    }
}

/// Returns the run's bars in order of time, all inside `0..run.duration`.
pub fn timeline(run: &Run) -> Vec<Bar<'_>> {
    let planning = &run.profile.planning;
    let wait = Bar::unplaced(RunPart::Wait, planning.start);
    let plan = Bar::unplaced(RunPart::Plan, planning.end.saturating_sub(planning.start));
    let mut siblings = SiblingBars::within(Duration::ZERO..run.duration);
    siblings.fill(&(Duration::ZERO..planning.start), vec![wait]);
    siblings.fill(planning, vec![plan]);
    siblings.add_pipeline(&run.profile.pipeline);
    siblings.bars
}

impl<'a> Bar<'a> {
    /// Makes a bar whose interval [`SiblingBars::fill`] has yet to set.
    fn unplaced(part: RunPart<'a>, work: Duration) -> Self {
        Self {
            part,
            interval: Range::default(),
            work,
            children: Vec::new(),
        }
    }
}

pub(super) struct NestedBar<'a> {
    pub bar: &'a Bar<'a>,
    /// The number of subqueries that the bar is inside.
    pub depth: usize,
}

/// Lists each bar, followed by its children.
pub(super) fn flattened<'a>(bars: &'a [Bar<'a>]) -> Vec<NestedBar<'a>> {
    let mut rows = Vec::new();
    for bar in bars {
        rows.push(NestedBar { bar, depth: 0 });
        for mut inner in flattened(&bar.children) {
            inner.depth += 1;
            rows.push(inner);
        }
    }
    rows
}

/// The bars under one parent, as they are laid out.
struct SiblingBars<'a> {
    /// The part of the parent's interval that is after the last bar.
    free: Range<Duration>,
    bars: Vec<Bar<'a>>,
}

impl<'a> SiblingBars<'a> {
    fn within(free: Range<Duration>) -> Self {
        Self {
            free,
            bars: Vec::new(),
        }
    }

    fn add_pipeline(&mut self, pipeline: &'a PipelineProfile) {
        for subquery in &pipeline.subqueries {
            self.add_subquery(subquery);
        }
        let prefilters = &pipeline.prefilters;
        for (index, segment) in pipeline.segments.iter().enumerate() {
            let mut bars = Vec::new();
            if index == 0 {
                bars.push(Bar::unplaced(
                    RunPart::Prefilters(prefilters),
                    prefilters.time,
                ));
            }
            bars.push(Bar::unplaced(RunPart::Scan, segment.scan));
            for step in &segment.steps {
                bars.push(Bar::unplaced(
                    RunPart::Step(step, prefilters),
                    step.counts.time,
                ));
            }
            bars.push(Bar::unplaced(RunPart::Merge, segment.merge));
            bars.push(Bar::unplaced(RunPart::Output, segment.output));
            self.fill(&segment.interval, bars);
        }
    }

    fn add_subquery(&mut self, subquery: &'a SubqueryProfile) {
        let interval = self.claim(&subquery.interval);
        let mut children = SiblingBars::within(interval.clone());
        children.add_pipeline(&subquery.pipeline);
        self.bars.push(Bar {
            part: RunPart::Subquery(subquery),
            interval,
            work: children.bars.iter().map(|bar| bar.work).sum(),
            children: children.bars,
        });
    }

    /// Adds `bars` end to end, and shares `interval` among them by their work.
    fn fill(&mut self, interval: &Range<Duration>, bars: Vec<Bar<'a>>) {
        let Range { start, end } = self.claim(interval);
        let total: Duration = bars.iter().map(|bar| bar.work).sum();
        let offset_after = |done: Duration| {
            let nanos =
                (end - start).as_nanos().saturating_mul(done.as_nanos()) / total.as_nanos().max(1);
            start + Duration::from_nanos_u128(nanos)
        };
        let mut done = Duration::ZERO;
        for mut bar in bars {
            if bar.work.is_zero() && bar.part.is_hidden_without_work() {
                continue;
            }
            bar.interval = offset_after(done)..offset_after(done + bar.work);
            done += bar.work;
            self.bars.push(bar);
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
            let PipelineProfile {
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

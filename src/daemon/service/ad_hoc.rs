//! A query from the API, with the events and the memory that it runs on.

use std::cell::Cell;
use std::io::Write;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use super::Service;
use super::buffers::{TIME_LIMIT, Waiting};
use super::of_source::OfSource;
use super::partial::{WholeSlots, first_whole_slot, refuse_if_short};
use crate::engine::{
    Events, Execution, Interval, Limits, Plan, PlanOptions, RowSink, StoredEvents, Strategy,
    execute, explain,
};
use crate::export::rows::{Ending, JsonRows};
use crate::functions::REGISTRY;
use crate::lang::parse_time_point_in;
use crate::profile::Run;
use crate::profile::explanation::Explanation;
use crate::schedule::diagnosis::misspelt_fields;
use crate::schedule::problems::{Kind, Problem};
use crate::schedule::{Completeness, Gap, Search, Stopwatch, now_ms, parse_interval};
use crate::server::{QueryRequest, Refusal};
use crate::store::{MAX_OPEN_BYTES, Slice};

/// The lines that a wide query has in hand may take this share of its memory.
const BATCH_SHARE: usize = 16;
/// How many times the size of their lines events take, with every field decoded.
const DECODED_GROWTH: usize = 4;
/// What `tail` keeps. It is written out in the added step, so that the engine does not warn of a
/// step that the user cannot see.
const NEWEST_EVENTS: usize = 200;
/// How long a query waits for lines that are known to be waiting in the files.
const CATCH_UP_TIME: Duration = Duration::from_secs(1);

pub struct Planned {
    pub plan: Plan,
    /// As it was written, before any `tail()` was added.
    pub is_aggregate: bool,
    pub now: i64,
    interval: Interval,
}

pub struct AdHoc<'a> {
    service: &'a Service,
    request: &'a QueryRequest,
    pub planned: Planned,
    slices: Vec<Slice>,
    arrivals: Range<u64>,
    pub completeness: Completeness,
    /// Whether a result that is short must be refused.
    must_be_whole: bool,
    waiting: Waiting<'a>,
    /// How long the request waited for its turn. Its first run takes this, and the planning, as its
    /// own.
    waited: Cell<Option<Duration>>,
}

impl Planned {
    pub fn search<'a>(&'a self, request: &'a QueryRequest) -> Search<'a> {
        Search {
            plan: &self.plan,
            interval: self.interval,
            now: self.now,
            source: request.source.as_deref(),
        }
    }
}

impl Service {
    /// The missing lines and the problems that touch a search of `slices`. These name files and
    /// fields, so they are for the reply and not for the trace.
    pub(super) fn warnings(
        &self,
        search: Search,
        completeness: &Completeness,
        slices: &[Slice],
    ) -> Vec<String> {
        let mut warnings = Vec::new();
        if !completeness.is_whole() {
            warnings.push(format!(
                "the search interval is missing data: {completeness}"
            ));
        }
        warnings.extend(
            misspelt_fields(search.plan, slices)
                .iter()
                .map(Problem::full_detail),
        );
        let rules = self.runner.coverage.tag_rules(&self.runner.store);
        for (
            Problem {
                identity,
                lines,
                detail,
                ..
            },
            _,
        ) in self.runner.problems.current()
        {
            // What is wrong with a field for a scheduled query is wrong with it for any other.
            let is_shared = identity.query.is_none()
                || identity.kind != Kind::Incomplete
                    && search.plan.input_fields().contains(&*identity.subject);
            if is_shared
                && lines.is_some_and(|lines| rules.could_read(search, &lines))
                && !warnings.contains(&detail)
            {
                warnings.push(detail);
            }
        }
        warnings
    }

    pub(super) fn plan(&self, request: &QueryRequest) -> Result<Planned, Refusal> {
        let (
            QueryRequest {
                query,
                params,
                zone,
                ..
            },
            now,
        ) = (request, request.now.unwrap_or_else(now_ms));
        let in_zone = |text: &String| {
            let time = zone
                .as_ref()
                .and_then(|zone| parse_time_point_in(text, now, zone))
                .filter(|&time| time >= 0);
            time.map_or_else(|| text.clone(), |time| time.to_string())
        };
        let [start, end] = [&request.start, &request.end].map(|time| time.as_ref().map(in_zone));
        let interval =
            parse_interval(start.as_deref(), end.as_deref(), now).map_err(Refusal::BadQuery)?;

        let settings = self.settings.lock().clone();
        let options = PlanOptions {
            params,
            saved_queries: &settings.saved_queries,
            zone: zone.as_ref(),
            ..PlanOptions::default()
        };
        let plan_with = |options| {
            Plan::new(query, REGISTRY, options).map_err(|error| Refusal::Malformed {
                query: query.clone(),
                error,
            })
        };
        let mut plan = plan_with(options)?;
        let is_aggregate = plan.aggregates();
        let tail = format!("tail({NEWEST_EVENTS})");
        if request.tail && !is_aggregate {
            plan = plan_with(PlanOptions {
                last_step: Some(&tail),
                ..options
            })?;
        }
        Ok(Planned {
            plan,
            is_aggregate,
            now,
            interval,
        })
    }
}

impl<'a> AdHoc<'a> {
    pub fn new(
        service: &'a Service,
        request: &'a QueryRequest,
        will_run: bool,
        cancelled: &'a AtomicBool,
    ) -> Result<Self, Refusal> {
        let (waited, planned) = (request.received.elapsed(), service.plan(request)?);
        let runner = &service.runner;
        let is_behind = service.intake.is_behind() || runner.coverage.is_restoring();
        let must_wait = is_behind && will_run && !request.is_repeat;
        let mut gaps = if must_wait {
            service.intake.catch_up(CATCH_UP_TIME)
        } else {
            Vec::new()
        };
        gaps.extend(runner.coverage.gaps());
        let (waiting, workers) = (
            Waiting::new(service, cancelled),
            service.resources.workers.count(),
        );
        // Whole events take several times their lines' size to decode, so are read in small batches
        // that are paid for.
        let batch_bytes = (planned.plan.is_wide() && will_run)
            .then(|| (service.lane.large / BATCH_SHARE / workers).min(MAX_OPEN_BYTES));
        let in_hand = batch_bytes.map_or(0, |bytes| {
            let all = service.runner.store.snapshot(request.arrivals.start);
            let all: u64 = all
                .slices()
                .iter()
                .map(|slice| slice.block.raw_bytes(&slice.rows))
                .sum();
            (bytes * workers).min(all as usize)
        });
        waiting.for_memory(in_hand * DECODED_GROWTH)?;

        let snapshot = service.runner.store.snapshot(request.arrivals.start);
        let arrivals = snapshot.first()..snapshot.end().min(request.arrivals.end);
        gaps.extend(Gap::of_evicted(snapshot.evicted()));
        let completeness = runner
            .coverage
            .tag_rules(&runner.store)
            .completeness(planned.search(request), gaps);
        let must_be_whole = request.ignores_warnings
            && planned.is_aggregate
            && !service.settings.lock().allow_partial;
        let mut slices = snapshot.slices_before(arrivals.end);
        if let Some(bytes) = batch_bytes.filter(|&bytes| bytes < MAX_OPEN_BYTES) {
            slices = slices
                .iter()
                .flat_map(|slice| slice.cut_to(bytes))
                .collect();
        }
        let waiting = waiting.holding(arrivals.start);
        Ok(Self {
            service,
            request,
            planned,
            slices,
            arrivals,
            completeness,
            must_be_whole,
            waiting,
            waited: Some(waited).into(),
        })
    }

    /// The numbers of the events that it reads.
    pub fn arrivals(&self) -> Range<u64> {
        self.arrivals.clone()
    }

    pub fn waiting(&self) -> Waiting<'a> {
        self.waiting.clone()
    }

    fn with_execution<T>(
        &self,
        strategy: Strategy,
        origin: Instant,
        work: impl FnOnce(&Execution) -> T,
    ) -> T {
        let Self {
            service,
            planned,
            waiting,
            ..
        } = self;
        let indexes = service.runner.store.indexes();
        let stored = StoredEvents {
            slices: &self.slices,
            indexes: &indexes,
        };
        let of_source = self
            .request
            .source
            .as_deref()
            .map(|source| OfSource { stored, source });
        work(&Execution {
            plan: &planned.plan,
            events: of_source
                .as_ref()
                .map_or(&stored as &dyn Events, |events| events),
            strategy,
            interval: planned.interval,
            now: planned.now,
            limits: Limits {
                memory: service.lane.large,
                time: Some(TIME_LIMIT),
                cancelled: Some(waiting.cancelled),
                supervisor: Some(&waiting.supervisor()),
            },
            resources: &service.resources,
            origin,
        })
    }

    pub fn explain(&self) -> Result<Explanation, Refusal> {
        Ok(self.with_execution(self.request.strategy, self.request.received, explain)?)
    }

    pub fn run(&self, strategy: Strategy, rows: &mut dyn RowSink) -> Result<Run, Refusal> {
        let (
            Self {
                service, request, ..
            },
            waited,
        ) = (self, self.waited.take());
        let stopwatch =
            Stopwatch::started_at(waited.map_or_else(Instant::now, |_| request.received));
        let Planned {
            plan,
            interval,
            now,
            ..
        } = &self.planned;
        let end = plan.search_interval(*interval, *now).end.unwrap_or(*now);
        let first = if self.must_be_whole {
            first_whole_slot(plan, &self.completeness, end)?
        } else {
            None
        };
        let rows = &mut WholeSlots { first, rows };
        let (mut profile, result) =
            self.with_execution(strategy, stopwatch.origin, |run| execute(run, rows));
        profile.planning.start = waited.unwrap_or_default();
        let added_tail = profile
            .pipeline
            .steps()
            .last()
            .filter(|_| request.tail && !self.planned.is_aggregate);
        if added_tail.is_some_and(|tail| tail.counts.events_in > tail.counts.events_out) {
            profile.warnings.push(format!(
                "only the newest {NEWEST_EVENTS} matches are given: end the query with \
                 `tail(1000)` for more"
            ));
        }
        let run = stopwatch.finish(None, profile, &result, self.completeness.is_whole());
        if !request.is_repeat {
            service.reporter.report(&run, request.parent);
        }
        Ok(result.map(|()| run)?)
    }

    /// What is known of the result of `run`, now that `rows` has it.
    pub fn ending(&self, run: &Run, rows: &JsonRows<impl Write>) -> Result<Ending, Refusal> {
        let mut ending = rows.ending(run);
        if self.must_be_whole {
            refuse_if_short(run, &ending)?;
        }
        if !self.request.is_repeat {
            let search = self.planned.search(self.request);
            ending.warnings.extend(
                self.service
                    .warnings(search, &self.completeness, &self.slices),
            );
        }
        Ok(ending)
    }
}

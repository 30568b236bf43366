//! What the listeners serve: scrapes, ad hoc queries, and reports on the daemon itself.

mod ad_hoc;
mod buffers;
mod of_source;
mod partial;
mod reports;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use hyper::body::Bytes;
use parking_lot::Mutex;

use self::ad_hoc::AdHoc;
use self::buffers::{Pieces, ReplyBuffer, Waiting};
use super::intake::IntakeHandle;
use super::reporter::Reporter;
use crate::config::Config;
use crate::engine::Resources;
use crate::export::comparison::compare;
use crate::export::layout::Layout;
use crate::export::metrics::Exposition;
use crate::export::rows::{Framing, JsonRows};
use crate::ingest::Cause;
use crate::profile::views::views;
use crate::schedule::spec::QuerySpec;
use crate::schedule::{Lane, Runner};
use crate::server::poll::{InBucketOrder, trailer};
use crate::server::{
    Answer, Backend, Checked, Monitored, Offer, QueryRequest, Refusal, Streamed, Topic,
};

const DEFAULT_ROW_LIMIT: usize = 10_000;

pub struct Service {
    /// What the scheduled queries work with: the store, and what is known to be missing from it or
    /// wrong.
    pub runner: Arc<Runner>,
    pub reporter: Arc<Reporter>,
    /// Apart from the scheduled queries', so that neither waits for the other's threads.
    pub resources: Resources,
    pub settings: Mutex<Arc<Settings>>,
    pub lane: Arc<Lane>,
    pub intake: IntakeHandle,
    /// In bytes: the whole budget, and the store's share.
    pub memory: usize,
    pub store_limit: usize,
}

/// What the service needs of the configuration, and a reload may change.
pub struct Settings {
    saved_queries: BTreeMap<String, String>,
    queries: Vec<QuerySpec>,
    /// By source.
    paths: BTreeMap<String, Vec<String>>,
    allow_partial: bool,
}

impl Settings {
    pub fn of(config: &Config) -> Arc<Self> {
        let paths = config
            .sources
            .iter()
            .map(|source| (source.name.clone(), source.watch.paths.clone()))
            .collect();
        Arc::new(Self {
            saved_queries: config.saved_queries.clone(),
            queries: config.queries.clone(),
            paths,
            allow_partial: config.allow_partial,
        })
    }
}

impl Monitored for Service {
    fn scrape(&self, format: Exposition, scraper: Option<IpAddr>) -> Vec<u8> {
        self.reporter.metrics.render(format, scraper)
    }
}

impl Backend for Service {
    fn source_names(&self) -> Vec<String> {
        self.settings.lock().paths.keys().cloned().collect()
    }

    fn problems(&self) -> serde_json::Value {
        serde_json::json!({"problems": self.runner.problems.listed()})
    }

    fn check(&self, request: &QueryRequest) -> Result<Checked, Refusal> {
        let planned = self.plan(request)?;
        let search = planned.search(request);
        let runner = &self.runner;
        let completeness = runner
            .coverage
            .tag_rules(&runner.store)
            .completeness(search, runner.coverage.gaps());
        let snapshot = runner.store.snapshot(0);
        Ok(Checked {
            streams: planned.plan.streams(),
            warnings: self.warnings(search, &completeness, snapshot.slices()),
            next_event: snapshot.end(),
            is_behind: self.intake.is_behind(),
        })
    }

    fn query(
        &self,
        answer: Answer,
        request: &QueryRequest,
        cancelled: &AtomicBool,
    ) -> Result<Bytes, Refusal> {
        let query = AdHoc::new(self, request, answer != Answer::Plan, cancelled)?;
        let mut buffer = ReplyBuffer::new(query.waiting());
        match answer {
            Answer::Plan => buffer.write_json(&query.explain()?)?,
            // Both runs read one snapshot, so their rows are the same even while the logs grow.
            Answer::Comparison => buffer
                .write_json(&compare(|strategy, rows| query.run(strategy, rows))?.to_json())?,
            Answer::Rows | Answer::Poll => {
                let mut rows = JsonRows::new(&mut buffer, Framing::Reply).limited(
                    request.limit.unwrap_or(DEFAULT_ROW_LIMIT),
                    self.lane.large / 2,
                );
                let planned = &query.planned;
                let run =
                    if answer == Answer::Poll && planned.plan.aggregates() && !planned.plan.sorts()
                    {
                        let mut ordered = InBucketOrder::new(&mut rows);
                        query
                            .run(request.strategy, &mut ordered)
                            .inspect(|_| ordered.finish())
                    } else {
                        query.run(request.strategy, &mut rows)
                    }?;
                let ending = query.ending(&run, &rows)?;
                if answer == Answer::Poll {
                    rows.close(&trailer(&run, &ending, planned.is_aggregate, planned.now))?;
                } else {
                    let views = request.views.then(|| {
                        let mut views = views(&run);
                        views["layout"] =
                            serde_json::json!(Layout::new(Some(&planned.plan), &ending.fields));
                        views["is_aggregate"] = planned.is_aggregate.into();
                        views
                    });
                    rows.close(&ending.reply(&run, views))?;
                }
            }
        }
        Ok(buffer.into_bytes())
    }

    fn stream(
        &self,
        request: &QueryRequest,
        offer: &Offer,
        cancelled: &AtomicBool,
    ) -> Result<Streamed, Refusal> {
        if request.is_repeat && request.arrivals.start == self.runner.store.end() {
            return Ok(Streamed {
                rest: Bytes::new(),
                is_complete: true,
                next_event: request.arrivals.start,
            });
        }
        let query = AdHoc::new(self, request, true, cancelled)?;
        let seen = query.arrivals();
        if request.is_repeat
            && seen.start > request.arrivals.start
            && query.completeness.has(&Cause::Evicted)
        {
            return Err(Refusal::Failed(
                "events were evicted before the live tail had sent them".into(),
            ));
        }
        let mut pieces = Pieces::new(query.waiting(), offer);
        let mut rows = JsonRows::new(&mut pieces, Framing::Lines);
        let run = query.run(request.strategy, &mut rows)?;
        let is_complete = query.ending(&run, &rows)?.complete;
        rows.finish(None)?;
        Ok(Streamed {
            rest: pieces.into_rest(),
            is_complete,
            next_event: seen.end,
        })
    }

    fn report(&self, topic: &Topic, cancelled: &AtomicBool) -> Result<Bytes, Refusal> {
        let mut buffer = ReplyBuffer::new(Waiting::new(self, cancelled));
        match topic {
            Topic::Queries => buffer.write_json(&self.queries()),
            Topic::Runs => self.write_runs(&mut buffer),
            Topic::Run(id) => buffer.write_json(&self.run(*id)?),
            Topic::Sources => buffer.write_json(&self.sources(cancelled)?),
            Topic::Fields => buffer.write_json(&self.fields()),
        }?;
        Ok(buffer.into_bytes())
    }
}

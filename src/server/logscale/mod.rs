//! LogScale's query API, as Grafana's data source and `humiolib` use it.

mod jobs;
pub mod poll;
mod stream;

use std::sync::Arc;
use std::time::Instant;

use hyper::body::Incoming;
use hyper::{Method, Request, StatusCode};
use jiff::tz::{Offset, TimeZone};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Semaphore;

use self::jobs::QueryJobs;
pub use self::stream::MAX_PIECES;
use super::api::unknown_path;
use super::body::{BodyReader, Params, ScalarText, param_texts};
use super::limiter::QueryLimiter;
use super::reply::{ErrorReply, JSON, Reply, allow, ok, ok_json};
use super::{AnswerKind, QueryRequest};
use crate::export::traces::TraceParent;
use crate::schedule::now_ms;

/// The repository that holds every source.
const ALL: &str = "all";
/// Live tails are few, since each holds a connection for as long as it likes.
pub const MAX_LIVE_TAILS: usize = 8;

pub struct LogScale {
    limiter: QueryLimiter,
    /// A limiter for streams alone. A stream keeps its permit while it waits for its client, so it
    /// takes none that other queries need.
    stream_limiter: QueryLimiter,
    jobs: Mutex<QueryJobs>,
    live_tails: Arc<Semaphore>,
}

/// The body of a search. LogScale knows many more keys, which change nothing here.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object with a `queryString`")]
struct SearchBody {
    query_string: String,
    start: Option<ScalarText>,
    end: Option<ScalarText>,
    is_live: Option<bool>,
    time_zone_offset_minutes: Option<i16>,
    arguments: Params,
}

impl SearchBody {
    fn into_query(
        self,
        source: Option<String>,
        parent: Option<TraceParent>,
    ) -> Result<QueryRequest, ErrorReply> {
        let time = |time: Option<ScalarText>| {
            time.map(|ScalarText(time)| time)
                .filter(|time| !time.is_empty())
        };
        Ok(QueryRequest {
            start: time(self.start),
            end: time(self.end),
            params: param_texts(self.arguments),
            zone: self.time_zone_offset_minutes.map(fixed_zone).transpose()?,
            source,
            parent,
            ignores_warnings: true,
            ..QueryRequest::new(self.query_string)
        })
    }
}

fn fixed_zone(offset_minutes: i16) -> Result<TimeZone, ErrorReply> {
    let offset = Offset::from_seconds(i32::from(offset_minutes) * 60)
        .map_err(|_| ErrorReply::bad_request("`timeZoneOffsetMinutes` is no zone's offset"))?;
    Ok(TimeZone::fixed(offset))
}

impl LogScale {
    pub fn new(limiter: QueryLimiter) -> Self {
        Self {
            stream_limiter: QueryLimiter::new(limiter.backend.clone()),
            limiter,
            jobs: Mutex::default(),
            live_tails: Arc::new(Semaphore::new(MAX_LIVE_TAILS)),
        }
    }

    /// Serves a repository's endpoints. `path` is what follows the repository.
    pub async fn handle(
        &self,
        repository: &str,
        path: &[&str],
        request: Request<Incoming>,
        bodies: &BodyReader,
    ) -> Result<Reply, ErrorReply> {
        let source = self.source_of(repository)?;
        match *path {
            [endpoint @ ("query" | "queryjobs")] => {
                allow(request.method(), "POST")?;
                let posted = bodies.read::<SearchBody>(request).await?;
                let is_live = posted.body.is_live.unwrap_or_default();
                let query = posted.body.into_query(source, posted.parent)?;

                match endpoint {
                    "queryjobs" => self.create_job(query, is_live).await,
                    _ if is_live => self.live_tail(query).await,
                    _ => stream::whole(self.stream_limiter.clone(), query).await,
                }
            }
            ["queryjobs", id] if request.method() == Method::DELETE => {
                self.jobs.lock().delete(id, Instant::now())?;
                let mut reply = ok(JSON, "");
                *reply.status_mut() = StatusCode::NO_CONTENT;
                Ok(reply)
            }
            ["queryjobs", id] => {
                allow(request.method(), "GET, DELETE")?;
                let query = self.jobs.lock().poll(id, Instant::now())?;
                Ok(ok(JSON, self.limiter.query(AnswerKind::Poll, query).await?))
            }
            _ => Err(unknown_path()),
        }
    }

    fn repositories(&self) -> Vec<String> {
        let sources = self
            .limiter
            .backend
            .source_names()
            .into_iter()
            .filter(|name| name != ALL);
        [ALL.to_owned()].into_iter().chain(sources).collect()
    }

    /// Returns the source that a repository stands for, or `None` if it holds them all.
    fn source_of(&self, repository: &str) -> Result<Option<String>, ErrorReply> {
        // Grafana writes a space as `+`, even in a path.
        let spellings = [repository.to_owned(), repository.replace('+', " ")];
        let known = self.repositories();
        let mut names = spellings
            .iter()
            .map(|name| percent_decode_str(name).decode_utf8_lossy().into_owned());
        match names.find(|name| known.contains(name)) {
            Some(name) if name == ALL => Ok(None),
            Some(name) => Ok(Some(name)),
            None => Err(ErrorReply::new(
                StatusCode::NOT_FOUND,
                format!("no such repository: use {}", known.join(", ")),
            )),
        }
    }

    async fn create_job(&self, query: QueryRequest, is_live: bool) -> Result<Reply, ErrorReply> {
        let mut query = QueryRequest {
            tail: true,
            limit: Some(usize::MAX),
            ..query
        };
        let checked = self.limiter.check(query.clone()).await?;
        if !is_live {
            query.now = Some(now_ms());
            // The lines that are still waiting were written before the job was made, so it must see
            // them too.
            query.arrivals.end = if checked.is_behind {
                u64::MAX
            } else {
                checked.next_event
            };
        }
        let id = self.jobs.lock().create(query, is_live, Instant::now())?;
        Ok(ok_json(&json!({ "id": id })))
    }

    async fn live_tail(&self, mut query: QueryRequest) -> Result<Reply, ErrorReply> {
        let permit = self
            .live_tails
            .clone()
            .try_acquire_owned()
            .map_err(|_| ErrorReply::busy("live tails"))?;
        let checked = self.limiter.check(query.clone()).await?;
        if !checked.streams {
            return Err(ErrorReply::bad_request(
                "a live stream cannot aggregate or join: poll a live query job instead",
            ));
        }
        if let Some(end) = query.end.take()
            && !end.trim().eq_ignore_ascii_case("now")
        {
            return Err(ErrorReply::bad_request(
                "a live stream has no `end` but `now`",
            ));
        }
        query.arrivals.start = if query.start.is_some() {
            0
        } else {
            checked.next_event
        };
        Ok(stream::live(self.stream_limiter.clone(), query, permit))
    }

    /// Answers a GraphQL query. Clients ask only for the repositories, so it needs no parser.
    pub async fn graphql(
        &self,
        request: Request<Incoming>,
        bodies: &BodyReader,
    ) -> Result<Reply, ErrorReply> {
        #[derive(Deserialize)]
        struct GraphqlBody {
            query: String,
        }

        allow(request.method(), "POST")?;
        let posted = bodies.read::<GraphqlBody>(request).await?;
        let query: String = posted.body.query.split_whitespace().collect();

        if !query.ends_with("{searchDomains{name}}") {
            let message = "tailspan answers only {searchDomains{name}}";
            return Ok(ok_json(&json!({"errors": [{"message": message}]})));
        }
        let domains: Vec<_> = self
            .repositories()
            .into_iter()
            .map(|name| json!({ "name": name }))
            .collect();
        Ok(ok_json(&json!({"data": {"searchDomains": domains}})))
    }
}

pub fn status() -> Reply {
    ok_json(&json!({"status": "OK", "version": env!("CARGO_PKG_VERSION")}))
}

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

use self::jobs::Jobs;
pub use self::stream::MAX_PIECES;
use super::api::unknown;
use super::body::{Bodies, Params, Text, texts};
use super::reply::{JSON, Problem, Reply, allow, ok, ok_json};
use super::turns::Turns;
use super::{Answer, QueryRequest};
use crate::schedule::now_ms;

/// The repository that holds every source.
const ALL: &str = "all";
/// Each holds a connection for as long as it likes.
pub const MAX_LIVE_TAILS: usize = 8;

pub struct LogScale {
    turns: Turns,
    /// A stream keeps its turn while it waits for its client, so it takes none that other queries
    /// need.
    stream_turns: Turns,
    jobs: Mutex<Jobs>,
    live_tails: Arc<Semaphore>,
}

/// LogScale knows many more keys, which change nothing here.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object with a `queryString`")]
struct Body {
    query_string: String,
    start: Option<Text>,
    end: Option<Text>,
    is_live: Option<bool>,
    time_zone_offset_minutes: Option<i16>,
    arguments: Params,
}

impl Body {
    /// With whether it is live.
    fn into_query(self, source: Option<String>) -> Result<(QueryRequest, bool), Problem> {
        let time = |time: Option<Text>| time.map(|Text(time)| time).filter(|time| !time.is_empty());
        let offset = self
            .time_zone_offset_minutes
            .map(|minutes| Offset::from_seconds(i32::from(minutes) * 60));
        let bad_offset = |_| {
            Problem::new(
                StatusCode::BAD_REQUEST,
                "`timeZoneOffsetMinutes` is no zone's offset",
            )
        };
        let is_live = self.is_live.unwrap_or_default();
        let query = QueryRequest {
            start: time(self.start),
            end: time(self.end),
            params: texts(self.arguments),
            zone: offset.transpose().map_err(bad_offset)?.map(TimeZone::fixed),
            source,
            ignores_warnings: true,
            ..QueryRequest::new(self.query_string)
        };
        Ok((query, is_live))
    }
}

impl LogScale {
    pub fn new(turns: Turns) -> Self {
        Self {
            stream_turns: Turns::new(turns.backend.clone()),
            turns,
            jobs: Mutex::default(),
            live_tails: Arc::new(Semaphore::new(MAX_LIVE_TAILS)),
        }
    }

    /// `path` is what follows the repository.
    pub async fn handle(
        &self,
        repository: &str,
        path: &[&str],
        request: Request<Incoming>,
        bodies: &Bodies,
    ) -> Result<Reply, Problem> {
        let source = self.source_of(repository)?;
        match *path {
            [endpoint @ ("query" | "queryjobs")] => {
                allow(request.method(), "POST")?;
                let (query, is_live, _place) = bodies
                    .read_query(request, |body: Body| body.into_query(source))
                    .await?;
                match endpoint {
                    "queryjobs" => self.create_job(query, is_live).await,
                    _ if is_live => self.live_tail(query).await,
                    _ => stream::whole(self.stream_turns.clone(), query).await,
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
                Ok(ok(JSON, self.turns.query(Answer::Poll, query).await?))
            }
            _ => Err(unknown()),
        }
    }

    fn repositories(&self) -> Vec<String> {
        let sources = self
            .turns
            .backend
            .source_names()
            .into_iter()
            .filter(|name| name != ALL);
        [ALL.to_owned()].into_iter().chain(sources).collect()
    }

    fn source_of(&self, repository: &str) -> Result<Option<String>, Problem> {
        // Grafana writes a space as `+`, even in a path.
        let spellings = [repository.to_owned(), repository.replace('+', " ")];
        let known = self.repositories();
        let mut names = spellings
            .iter()
            .map(|name| percent_decode_str(name).decode_utf8_lossy().into_owned());
        match names.find(|name| known.contains(name)) {
            Some(name) => Ok(Some(name).filter(|name| name != ALL)),
            None => Err(Problem::new(
                StatusCode::NOT_FOUND,
                format!("no such repository: use {}", known.join(", ")),
            )),
        }
    }

    async fn create_job(&self, query: QueryRequest, is_live: bool) -> Result<Reply, Problem> {
        let mut query = QueryRequest {
            tail: true,
            limit: Some(usize::MAX),
            ..query
        };
        let checked = self.turns.check(query.clone()).await?;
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

    async fn live_tail(&self, mut query: QueryRequest) -> Result<Reply, Problem> {
        let place = self
            .live_tails
            .clone()
            .try_acquire_owned()
            .map_err(|_| Problem::busy("live tails"))?;
        let checked = self.turns.check(query.clone()).await?;
        let refuse = |detail| Err(Problem::new(StatusCode::BAD_REQUEST, detail));
        if !checked.streams {
            return refuse("a live stream cannot aggregate or join: poll a live query job instead");
        } else if query
            .end
            .take()
            .is_some_and(|end| !end.trim().eq_ignore_ascii_case("now"))
        {
            return refuse("a live stream has no `end` but `now`");
        }
        query.arrivals.start = if query.start.is_some() {
            0
        } else {
            checked.next_event
        };
        Ok(stream::live(self.stream_turns.clone(), query, place))
    }

    /// Clients ask it only for the repositories, so it needs no parser.
    pub async fn graphql(
        &self,
        request: Request<Incoming>,
        bodies: &Bodies,
    ) -> Result<Reply, Problem> {
        #[derive(Deserialize)]
        struct Body {
            query: String,
        }
        allow(request.method(), "POST")?;
        let (Body { query }, _) = bodies.read(request.into_body()).await?;
        let query: String = query.split_whitespace().collect();
        Ok(ok_json(&if query.ends_with("{searchDomains{name}}") {
            let domains: Vec<_> = self
                .repositories()
                .into_iter()
                .map(|name| json!({ "name": name }))
                .collect();
            json!({"data": {"searchDomains": domains}})
        } else {
            json!({"errors": [{"message": "tailspan answers only {searchDomains{name}}"}]})
        }))
    }
}

pub fn status() -> Reply {
    ok_json(&json!({"status": "OK", "version": env!("CARGO_PKG_VERSION")}))
}

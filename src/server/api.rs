//! The API listener's routes, and tailspan's own endpoints among them.

use std::sync::Arc;

use hyper::body::Incoming;
use hyper::{Method, Request, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::body::{BodyReader, Params, ScalarText, param_texts};
use super::connections::Handler;
use super::guard::Guard;
use super::limiter::QueryLimiter;
use super::logscale::{self, LogScale};
use super::reply::{ErrorReply, JSON, Reply, allow, ok, ok_json};
use super::{AnswerKind, Backend, QueryRequest, ReportTopic, page};
use crate::engine::{Function, Param, ParamPresence, Strategy};
use crate::export::traces::TraceParent;
use crate::functions::REGISTRY;

const READS: &str = "GET, HEAD";

pub struct Api {
    guard: Guard,
    limiter: QueryLimiter,
    bodies: BodyReader,
    logscale: LogScale,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a `query`")]
struct QueryBody {
    query: String,
    start: Option<ScalarText>,
    end: Option<ScalarText>,
    params: Params,
    limit: Option<usize>,
    strategy: Option<Strategy>,
    tail: Option<bool>,
    views: Option<bool>,
    /// This is accepted and ignored, as an ad hoc query never reuses a result.
    #[serde(rename = "cache")]
    _cache: Option<bool>,
}

impl QueryBody {
    fn into_query(self, parent: Option<TraceParent>) -> QueryRequest {
        QueryRequest {
            parent,
            start: self.start.map(|ScalarText(start)| start),
            end: self.end.map(|ScalarText(end)| end),
            params: param_texts(self.params),
            limit: self.limit,
            strategy: self.strategy.unwrap_or_default(),
            tail: self.tail.unwrap_or_default(),
            views: self.views.unwrap_or_default(),
            ..QueryRequest::new(self.query)
        }
    }
}

impl Handler for Api {
    async fn handle(&self, request: Request<Incoming>) -> Result<Reply, ErrorReply> {
        self.guard.check_site(request.headers())?;
        let path = request.uri().path().to_owned();
        if let Some(reply) = public_reply(&path) {
            allow(request.method(), READS)?;
            return Ok(reply);
        }
        self.guard.check_token(request.headers())?;
        let segments: Vec<&str> = path.split('/').skip(1).collect();
        match &segments[..] {
            ["api", "v1", endpoint @ ..] => self.route(endpoint, request).await,
            ["graphql"] => self.logscale.graphql(request, &self.bodies).await,

            _ => Err(unknown_path()),
        }
    }
}

impl Api {
    pub fn new(backend: Arc<dyn Backend>, guard: Guard) -> Self {
        let limiter = QueryLimiter::new(backend);
        Self {
            guard,
            logscale: LogScale::new(limiter.clone()),
            limiter,
            bodies: BodyReader::new(),
        }
    }

    /// Serves a path under `/api/v1`.
    async fn route(
        &self,
        endpoint: &[&str],
        request: Request<Incoming>,
    ) -> Result<Reply, ErrorReply> {
        let method = request.method().clone();
        match endpoint {
            ["query"] => self.query(AnswerKind::Rows, request).await,
            ["explain"] => self.query(AnswerKind::Plan, request).await,
            ["compare"] => self.query(AnswerKind::Comparison, request).await,
            ["check"] => self.check(request).await,
            ["queries"] => self.report(ReportTopic::Queries, &method).await,
            ["runs"] => self.report(ReportTopic::Runs, &method).await,
            ["runs", id] => {
                let id = id.parse().map_err(|_| unknown_path())?;
                self.report(ReportTopic::Run(id), &method).await
            }
            ["sources"] => self.report(ReportTopic::Sources, &method).await,
            ["fields"] => self.report(ReportTopic::Fields, &method).await,
            ["problems"] => {
                allow(&method, READS)?;
                Ok(ok_json(&self.limiter.backend.problems()))
            }
            ["functions"] => {
                allow(&method, READS)?;
                Ok(ok_json(&function_list()))
            }
            ["repositories" | "dataspaces", repository, rest @ ..] => {
                self.logscale
                    .handle(repository, rest, request, &self.bodies)
                    .await
            }
            _ => Err(unknown_path()),
        }
    }

    async fn query(
        &self,
        answer: AnswerKind,
        request: Request<Incoming>,
    ) -> Result<Reply, ErrorReply> {
        allow(request.method(), "POST")?;
        let posted = self.bodies.read::<QueryBody>(request).await?;
        let query = posted.body.into_query(posted.parent);
        Ok(ok(JSON, self.limiter.query(answer, query).await?))
    }

    async fn check(&self, request: Request<Incoming>) -> Result<Reply, ErrorReply> {
        allow(request.method(), "POST")?;
        let posted = self.bodies.read::<QueryBody>(request).await?;
        let query = posted.body.into_query(posted.parent);
        Ok(ok_json(&json!(self.limiter.check(query).await?)))
    }

    async fn report(&self, topic: ReportTopic, method: &Method) -> Result<Reply, ErrorReply> {
        allow(method, READS)?;
        let report = self
            .limiter
            .run(move |backend, cancelled| backend.report(&topic, cancelled));
        Ok(ok(JSON, report.await?))
    }
}

/// Returns the reply for a path that needs no token. These hold nothing of the logs, and the page
/// must load before it can ask for the token.
fn public_reply(path: &str) -> Option<Reply> {
    match path {
        "/api/v1/status" => Some(logscale::status()),
        _ => page::file(path),
    }
}

pub fn unknown_path() -> ErrorReply {
    ErrorReply::new(
        StatusCode::NOT_FOUND,
        "no such path: the web page is at /, and queries go to POST /api/v1/query",
    )
}

fn function_list() -> Value {
    let functions: Vec<Value> = REGISTRY
        .functions
        .iter()
        .map(|function| describe_function(function))
        .collect();
    json!({"functions": functions})
}

fn describe_function(function: &Function) -> Value {
    let params: Vec<Value> = function
        .params
        .iter()
        .filter(|param| param.presence != ParamPresence::AnyName)
        .map(describe_param)
        .collect();
    json!({
        "name": function.name,
        "summary": function.summary,
        "example": function.example,
        "params": params,
    })
}

fn describe_param(param: &Param) -> Value {
    let default = match param.presence {
        ParamPresence::Default(value) => Some(value),
        _ => None,
    };
    json!({"name": param.name, "help": param.help, "default": default})
}

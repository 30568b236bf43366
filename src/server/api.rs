//! The API listener's routes, and tailspan's own endpoints among them.

use std::sync::Arc;

use hyper::body::Incoming;
use hyper::{Method, Request, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::body::{Bodies, Params, Text, texts};
use super::connections::Handler;
use super::guard::Guard;
use super::logscale::{self, LogScale};
use super::reply::{JSON, Problem, Reply, allow, ok, ok_json};
use super::turns::Turns;
use super::{Answer, Backend, QueryRequest, Topic, page};
use crate::engine::Strategy;
use crate::engine::{Function, Param, Presence};
use crate::functions::REGISTRY;

const READS: &str = "GET, HEAD";

pub struct Api {
    guard: Guard,
    turns: Turns,
    bodies: Bodies,
    logscale: LogScale,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a `query`")]
struct Body {
    query: String,
    start: Option<Text>,
    end: Option<Text>,
    params: Params,
    limit: Option<usize>,
    strategy: Option<Strategy>,
    tail: Option<bool>,
    views: Option<bool>,
    /// An ad hoc query reuses no result, so both values hold.
    #[serde(rename = "cache")]
    _cache: Option<bool>,
}

impl From<Body> for QueryRequest {
    fn from(body: Body) -> Self {
        Self {
            start: body.start.map(|Text(start)| start),
            end: body.end.map(|Text(end)| end),
            params: texts(body.params),
            limit: body.limit,
            strategy: body.strategy.unwrap_or_default(),
            tail: body.tail.unwrap_or_default(),
            views: body.views.unwrap_or_default(),
            ..Self::new(body.query)
        }
    }
}

impl Handler for Api {
    async fn handle(&self, request: Request<Incoming>) -> Result<Reply, Problem> {
        self.guard.check_site(request.headers())?;
        let (path, method) = (request.uri().path().to_owned(), request.method().clone());
        // These hold nothing of the logs, and the page must load before it can ask for the token.
        if let Some(open) =
            page::file(&path).or_else(|| (path == "/api/v1/status").then(logscale::status))
        {
            return allow(&method, READS).map(|()| open);
        }
        self.guard.check_token(request.headers())?;
        match *path.split('/').skip(1).collect::<Vec<_>>() {
            ["api", "v1", "query"] => self.query(Some(Answer::Rows), request).await,
            ["api", "v1", "explain"] => self.query(Some(Answer::Plan), request).await,
            ["api", "v1", "compare"] => self.query(Some(Answer::Comparison), request).await,
            ["api", "v1", "check"] => self.query(None, request).await,
            ["api", "v1", "queries"] => self.report(Topic::Queries, &method).await,
            ["api", "v1", "runs"] => self.report(Topic::Runs, &method).await,
            ["api", "v1", "runs", id] => {
                self.report(Topic::Run(id.parse().map_err(|_| unknown())?), &method)
                    .await
            }
            ["api", "v1", "sources"] => self.report(Topic::Sources, &method).await,
            ["api", "v1", "fields"] => self.report(Topic::Fields, &method).await,
            ["api", "v1", "problems"] => {
                allow(&method, READS).map(|()| ok_json(&self.turns.backend.problems()))
            }
            ["api", "v1", "functions"] => allow(&method, READS).map(|()| ok_json(&function_list())),
            [
                "api",
                "v1",
                "repositories" | "dataspaces",
                repository,
                ref rest @ ..,
            ] => {
                self.logscale
                    .handle(repository, rest, request, &self.bodies)
                    .await
            }
            ["graphql"] => self.logscale.graphql(request, &self.bodies).await,
            _ => Err(unknown()),
        }
    }
}

impl Api {
    pub fn new(backend: Arc<dyn Backend>, guard: Guard) -> Self {
        let turns = Turns::new(backend);
        Self {
            guard,
            logscale: LogScale::new(turns.clone()),
            turns,
            bodies: Bodies::new(),
        }
    }

    /// With no `answer`, the query is only checked.
    async fn query(
        &self,
        answer: Option<Answer>,
        request: Request<Incoming>,
    ) -> Result<Reply, Problem> {
        allow(request.method(), "POST")?;
        let (query, (), _place) = self
            .bodies
            .read_query(request, |body: Body| Ok((body.into(), ())))
            .await?;
        Ok(match answer {
            Some(answer) => ok(JSON, self.turns.query(answer, query).await?),
            None => ok_json(&json!(self.turns.check(query).await?)),
        })
    }

    async fn report(&self, topic: Topic, method: &Method) -> Result<Reply, Problem> {
        allow(method, READS)?;
        Ok(ok(
            JSON,
            self.turns
                .run(move |backend, cancelled| backend.report(&topic, cancelled))
                .await?,
        ))
    }
}

pub fn unknown() -> Problem {
    Problem::new(
        StatusCode::NOT_FOUND,
        "no such path: the web page is at /, and queries go to POST /api/v1/query",
    )
}

fn function_list() -> Value {
    let param = |param: &Param| {
        let default = if let Presence::Default(value) = param.presence {
            Some(value)
        } else {
            None
        };
        json!({"name": param.name, "help": param.help, "default": default})
    };
    let function = |&&Function {
                        name,
                        summary,
                        params,
                        example,
                        ..
                    }: &&Function| {
        let params: Vec<_> = params
            .iter()
            .filter(|param| param.presence != Presence::AnyName)
            .map(param)
            .collect();
        json!({"name": name, "summary": summary, "example": example, "params": params})
    };
    json!({"functions": REGISTRY.functions.iter().map(function).collect::<Vec<_>>()})
}

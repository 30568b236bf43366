//! `POST …/query`: rows as lines of JSON, sent as they are found.

use std::io;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Bytes, Frame};
use hyper::header::HeaderName;
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::{Receiver, Sender, channel};

use crate::schedule::now_ms;
use crate::server::limiter::QueryLimiter;
use crate::server::reply::{Endless, ErrorReply, Reply, ok, streaming, with_headers};
use crate::server::{QueryRequest, StreamEnd};

const NDJSON: &str = "application/x-ndjson";
const COMPLETE: HeaderName = HeaderName::from_static("tailspan-complete");
/// The most pieces that are on their way to the client. Past this the query waits.
pub const MAX_PIECES: usize = 4;
/// The time that a live tail waits before it looks for new events again.
const PAUSE: Duration = Duration::from_millis(250);

type BodyChunk = io::Result<Bytes>;

/// The query failed or its client left, after the reply had begun.
struct CutOff;

/// Runs the query once. A short result, or a failure before any row has left, gets an ordinary
/// reply.
pub async fn whole(limiter: QueryLimiter, query: QueryRequest) -> Result<Reply, ErrorReply> {
    let (sender, mut receiver) = channel(MAX_PIECES);
    let mut running = Box::pin(run_once(limiter, query, sender.clone()));
    tokio::select! {
        first = receiver.recv() => {
            Ok(streamed_reply(first, receiver, sender.clone(), async move {
                send_rest(running.await, &sender).await
            }))
        }
        ended = &mut running => {
            let Ok(first) = receiver.try_recv() else {
                return Ok(ordinary_reply(ended?));
            };
            Ok(streamed_reply(Some(first), receiver, sender.clone(), async move {
                send_rest(ended, &sender).await
            }))
        }
    }
}

fn ordinary_reply(end: StreamEnd) -> Reply {
    let complete = if end.is_complete { "true" } else { "false" };
    with_headers(ok(NDJSON, end.rest), [(COMPLETE, complete)])
}

async fn send_rest(
    ended: Result<StreamEnd, ErrorReply>,
    sender: &Sender<BodyChunk>,
) -> Result<(), CutOff> {
    let end = ended.map_err(|_| CutOff)?;
    sender.send(Ok(end.rest)).await.map_err(|_| CutOff)
}

/// Runs the query on each new stretch of events, until the client leaves.
pub fn live(limiter: QueryLimiter, mut query: QueryRequest, permit: OwnedSemaphorePermit) -> Reply {
    let (sender, receiver) = channel(MAX_PIECES);
    query.now = Some(now_ms());
    let mut reply = streamed_reply(None, receiver, sender.clone(), async move {
        let _permit = permit;
        loop {
            let run = run_once(limiter.clone(), query.clone(), sender.clone());
            let end = run.await.map_err(|_| CutOff)?;
            sender.send(Ok(end.rest)).await.map_err(|_| CutOff)?;
            tokio::time::sleep(PAUSE).await;
            query.arrivals.start = end.next_event;
            query.is_repeat = true;
            query.received = Instant::now();
        }
    });
    reply.extensions_mut().insert(Endless);
    reply
}

async fn run_once(
    limiter: QueryLimiter,
    query: QueryRequest,
    sender: Sender<BodyChunk>,
) -> Result<StreamEnd, ErrorReply> {
    let offer = move |piece: &Bytes| sender.try_send(Ok(piece.clone())).is_ok();
    limiter
        .run(move |backend, cancelled| backend.stream(&query, &offer, cancelled))
        .await
}

/// Returns a reply of `first` and then of all that `feed` sends. `feed` is dropped when the client
/// leaves. If it fails, the reply is cut off.
fn streamed_reply(
    first: Option<BodyChunk>,
    mut receiver: Receiver<BodyChunk>,
    sender: Sender<BodyChunk>,
    feed: impl Future<Output = Result<(), CutOff>> + Send + 'static,
) -> Reply {
    tokio::spawn(async move {
        let has_failed = tokio::select! {
            fed = feed => fed.is_err(),
            () = sender.closed() => false,
        };
        if has_failed {
            let _ = sender.send(Err(io::Error::other("the query failed"))).await;
        }
    });
    let later = futures_util::stream::poll_fn(move |context| receiver.poll_recv(context));
    let frames = futures_util::stream::iter(first)
        .chain(later)
        .map(|piece| piece.map(Frame::data));
    streaming(NDJSON, BodyExt::boxed_unsync(StreamBody::new(frames)))
}

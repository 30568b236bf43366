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
use crate::server::reply::{Endless, Problem, Reply, ok, streaming, with_headers};
use crate::server::turns::Turns;
use crate::server::{QueryRequest, Streamed};

const NDJSON: &str = "application/x-ndjson";
const COMPLETE: HeaderName = HeaderName::from_static("tailspan-complete");
/// Pieces on their way to the client. Past this the query waits.
pub const MAX_PIECES: usize = 4;
/// Between a live tail's looks for new events.
const PAUSE: Duration = Duration::from_millis(250);

type Piece = io::Result<Bytes>;

/// Runs the query once. A short result, or a failure before any row has left, gets an ordinary
/// reply.
pub async fn whole(turns: Turns, query: QueryRequest) -> Result<Reply, Problem> {
    let (sender, mut receiver) = channel(MAX_PIECES);
    let mut running = Box::pin(pass(turns, query, sender.clone()));
    let (first, ended) = tokio::select! {
        first = receiver.recv() => (first, None),
        ended = &mut running => (receiver.try_recv().ok(), Some(ended)),
    };
    match (first, ended) {
        (None, Some(ended)) => {
            let Streamed {
                rest, is_complete, ..
            } = ended?;
            Ok(with_headers(
                ok(NDJSON, rest),
                [(COMPLETE, if is_complete { "true" } else { "false" })],
            ))
        }
        (first, ended) => Ok(reply(first, receiver, sender.clone(), async move {
            let ended = match ended {
                Some(ended) => ended,
                None => running.await,
            };
            sender.send(Ok(ended.ok()?.rest)).await.ok()
        })),
    }
}

/// Runs the query on each new stretch of events, until the client leaves.
pub fn live(turns: Turns, mut query: QueryRequest, place: OwnedSemaphorePermit) -> Reply {
    let (sender, receiver) = channel(MAX_PIECES);
    query.now = Some(now_ms());
    let mut reply = reply(None, receiver, sender.clone(), async move {
        let _place = place;
        loop {
            let Streamed {
                rest, next_event, ..
            } = pass(turns.clone(), query.clone(), sender.clone())
                .await
                .ok()?;
            sender.send(Ok(rest)).await.ok()?;
            tokio::time::sleep(PAUSE).await;
            (query.arrivals.start, query.is_repeat, query.received) =
                (next_event, true, Instant::now());
        }
    });
    reply.extensions_mut().insert(Endless);
    reply
}

async fn pass(
    turns: Turns,
    query: QueryRequest,
    sender: Sender<Piece>,
) -> Result<Streamed, Problem> {
    let offer = move |piece: &Bytes| sender.try_send(Ok(piece.clone())).is_ok();
    turns
        .run(move |backend, cancelled| backend.stream(&query, &offer, cancelled))
        .await
}

/// `feed` is dropped when the client leaves. If it gives `None`, the reply is cut off.
fn reply(
    first: Option<Piece>,
    mut receiver: Receiver<Piece>,
    sender: Sender<Piece>,
    feed: impl Future<Output = Option<()>> + Send + 'static,
) -> Reply {
    tokio::spawn(async move {
        let has_failed = tokio::select! {
            fed = feed => fed.is_none(),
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

//! Accepts HTTP/1.1 connections, and bounds what any client can hold.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutStream;

use super::reply::{Endless, Problem, Reply};

/// For each listener. At the limit the oldest is asked to close, so idle clients cannot lock out a
/// probe.
pub const MAX_CONNECTIONS: usize = 32;
/// The longest wait for a request's head (so also between requests), for its body, or for room to
/// write.
pub const CLIENT_TIMEOUT: Duration = Duration::from_secs(10);
/// For the whole of a reply, which holds memory that a client who reads a byte now and then would
/// never give back.
pub const REPLY_TIMEOUT: Duration = Duration::from_secs(30);
/// A new connection has this long to send its request before it can be asked to close.
const GRACE: Duration = Duration::from_millis(250);
const MAX_BUFFER_BYTES: usize = 64 << 10;
const RETRY_PAUSE: Duration = Duration::from_millis(10);

/// As an extension of a request, its client's address.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

pub trait Handler: Send + Sync + 'static {
    /// The future is dropped if the client leaves.
    fn handle(
        &self,
        request: Request<Incoming>,
    ) -> impl Future<Output = Result<Reply, Problem>> + Send;
}

pub async fn accept(listener: std::net::TcpListener, handler: impl Handler) -> io::Result<()> {
    let (listener, handler) = (TcpListener::from_std(listener)?, Arc::new(handler));
    let (places, crowded) = (
        Arc::new(Semaphore::new(MAX_CONNECTIONS)),
        Arc::new(Notify::new()),
    );
    // Connections end with their listener, so that none goes on with a handler that has been
    // replaced.
    let mut open = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                while open.try_join_next().is_some() {}
                let place = make_room(&places, &crowded).await;
                let _ = stream.set_nodelay(true);
                open.spawn(serve(
                    stream,
                    peer.ip(),
                    handler.clone(),
                    crowded.clone(),
                    place,
                ));
            }
            // Running out of descriptors passes, and must not end the listener or make it spin.
            Err(_) => sleep(RETRY_PAUSE).await,
        }
    }
}

async fn make_room(places: &Arc<Semaphore>, crowded: &Notify) -> OwnedSemaphorePermit {
    loop {
        if places.available_permits() == 0 {
            crowded.notify_one();
        }
        if let Ok(Ok(place)) = timeout(RETRY_PAUSE, places.clone().acquire_owned()).await {
            return place;
        }
    }
}

pub async fn serve(
    stream: impl AsyncRead + AsyncWrite,
    peer: IpAddr,
    handler: Arc<impl Handler>,
    crowded: Arc<Notify>,
    _place: OwnedSemaphorePermit,
) {
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(CLIENT_TIMEOUT));
    let has_asked = AtomicBool::new(false);
    let (is_replying, replies) = watch::channel(false);
    let mut overdue = pin!(reply_is_overdue(replies));
    let service = service_fn(|mut request: Request<Incoming>| async {
        request.extensions_mut().insert(Peer(peer));
        has_asked.store(true, Ordering::Relaxed);
        is_replying.send_replace(false);
        let reply = handler
            .handle(request)
            .await
            .unwrap_or_else(Problem::into_reply);
        is_replying.send_replace(reply.extensions().get::<Endless>().is_none());
        Ok::<_, Infallible>(reply)
    });
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(CLIENT_TIMEOUT)
            .max_buf_size(MAX_BUFFER_BYTES)
            .serve_connection(TokioIo::new(Box::pin(stream)), service)
    );
    let asked_to_close = async {
        sleep(GRACE).await;
        crowded.notified().await;
    };
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = &mut overdue => return,
        () = asked_to_close => connection.as_mut().graceful_shutdown(),
    }
    // hyper would wait for the rest of a first request's head.
    if has_asked.load(Ordering::Relaxed) {
        tokio::select! {
            _ = connection => {}
            () = overdue => {}
        }
    }
}

/// Once a reply is sent, either the next request or the wait for its head ends this first.
async fn reply_is_overdue(mut is_replying: watch::Receiver<bool>) {
    while is_replying
        .wait_for(|&is_replying| is_replying)
        .await
        .is_ok()
        && timeout(REPLY_TIMEOUT, is_replying.changed()).await.is_ok()
    {}
}

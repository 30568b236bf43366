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

use super::reply::{Endless, ErrorReply, Reply};

/// The most connections that each listener holds. At the limit the oldest is asked to close, so
/// idle clients cannot lock out a probe.
pub const MAX_CONNECTIONS: usize = 32;
/// The longest wait for a request's head (so also between requests), for its body, or for room to
/// write.
pub const CLIENT_TIMEOUT: Duration = Duration::from_secs(10);
/// The time that the whole of a reply may take. It holds memory that a client who reads a byte now
/// and then would never give back.
pub const REPLY_TIMEOUT: Duration = Duration::from_secs(30);
/// A new connection has this long to send its request before it can be asked to close.
const GRACE: Duration = Duration::from_millis(250);
const MAX_BUFFER_BYTES: usize = 64 << 10;
const RETRY_PAUSE: Duration = Duration::from_millis(10);

/// An extension of a request that holds its client's address.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

pub trait Handler: Send + Sync + 'static {
    /// Answers a request. The future is dropped if the client leaves.
    fn handle(
        &self,
        request: Request<Incoming>,
    ) -> impl Future<Output = Result<Reply, ErrorReply>> + Send;
}

pub async fn accept(listener: std::net::TcpListener, handler: impl Handler) -> io::Result<()> {
    let listener = TcpListener::from_std(listener)?;
    let handler = Arc::new(handler);
    let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let crowded = Arc::new(Notify::new());
    // Connections end with their listener, so that none goes on with a handler that has been
    // replaced.
    let mut open = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                while open.try_join_next().is_some() {}
                let permit = make_room(&permits, &crowded).await;
                let _ = stream.set_nodelay(true);
                open.spawn(serve(
                    stream,
                    peer.ip(),
                    handler.clone(),
                    crowded.clone(),
                    permit,
                ));
            }
            // Running out of descriptors passes, and must not end the listener or make it spin.
            Err(_) => sleep(RETRY_PAUSE).await,
        }
    }
}

/// Waits for a permit, and meanwhile asks the oldest connection to close.
async fn make_room(permits: &Arc<Semaphore>, crowded: &Notify) -> OwnedSemaphorePermit {
    loop {
        if permits.available_permits() == 0 {
            crowded.notify_one();
        }
        if let Ok(Ok(permit)) = timeout(RETRY_PAUSE, permits.clone().acquire_owned()).await {
            return permit;
        }
    }
}

pub async fn serve(
    stream: impl AsyncRead + AsyncWrite,
    peer: IpAddr,
    handler: Arc<impl Handler>,
    crowded: Arc<Notify>,
    _permit: OwnedSemaphorePermit,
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
            .unwrap_or_else(ErrorReply::into_reply);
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

/// Ends when a reply has taken too long. Once a reply is sent, either the next request starts or
/// the wait for its head closes the connection, before this timer runs out.
async fn reply_is_overdue(mut is_replying: watch::Receiver<bool>) {
    loop {
        if is_replying
            .wait_for(|&is_replying| is_replying)
            .await
            .is_err()
        {
            return;
        }
        if timeout(REPLY_TIMEOUT, is_replying.changed()).await.is_err() {
            return;
        }
    }
}

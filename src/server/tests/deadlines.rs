//! Slow clients, on a clock that moves only while nothing else can.

use std::sync::Arc;
use std::time::Duration;

use hyper::Request;
use hyper::body::Incoming;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use crate::server::body::BodyReader;
use crate::server::connections::{CLIENT_TIMEOUT, Handler, REPLY_TIMEOUT, serve};
use crate::server::reply::{Endless, ErrorReply, JSON, Reply, ok};

const PIPE_BYTES: usize = 1024;
const REPLY_BYTES: usize = 100 * PIPE_BYTES;

/// A handler whose reply is far larger than the pipe.
struct LongReplies {
    bodies: BodyReader,
}

impl Handler for LongReplies {
    async fn handle(&self, request: Request<Incoming>) -> Result<Reply, ErrorReply> {
        let is_endless = request.uri() == "/endless";
        self.bodies.read::<Value>(request).await?;
        let mut reply = ok(JSON, vec![b'x'; REPLY_BYTES]);
        if is_endless {
            reply.extensions_mut().insert(Endless);
        }
        Ok(reply)
    }
}

/// Sends a request that announces a body of two bytes.
async fn ask(path: &str, body: &str) -> DuplexStream {
    let (mut client, server) = duplex(PIPE_BYTES);
    let permit = Arc::new(Semaphore::new(1)).try_acquire_owned().unwrap();
    tokio::spawn(serve(
        server,
        [127, 0, 0, 1].into(),
        Arc::new(LongReplies {
            bodies: BodyReader::new(),
        }),
        Arc::default(),
        permit,
    ));
    let request =
        format!("POST {path} HTTP/1.1\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{body}");
    client.write_all(request.as_bytes()).await.unwrap();
    client
}

struct SlowRead {
    is_whole: bool,
    took: Duration,
}

async fn read_with_pauses(path: &str, pause: Duration) -> SlowRead {
    let mut client = ask(path, "{}").await;
    let start = Instant::now();
    let mut bytes = 0;
    while let more @ 1.. = client.read(&mut [0; PIPE_BYTES]).await.unwrap() {
        bytes += more;
        sleep(pause).await;
    }
    SlowRead {
        is_whole: bytes > REPLY_BYTES,
        took: start.elapsed(),
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_is_cut_off_at_its_deadline_though_the_client_still_reads() {
    let pause = Duration::from_secs(1);
    assert!(read_with_pauses("/", pause / 10).await.is_whole);
    let SlowRead { is_whole, took } = read_with_pauses("/", pause).await;
    assert!(
        !is_whole && (REPLY_TIMEOUT..=REPLY_TIMEOUT + pause * 2).contains(&took),
        "{took:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_live_tail_has_no_deadline_but_must_be_read() {
    let SlowRead { is_whole, took } = read_with_pauses("/endless", CLIENT_TIMEOUT / 2).await;
    assert!(is_whole && took > REPLY_TIMEOUT);
    assert!(
        !read_with_pauses("/endless", CLIENT_TIMEOUT * 2)
            .await
            .is_whole
    );
}

#[tokio::test(start_paused = true)]
async fn a_body_that_never_ends_is_answered_with_408() {
    let start = Instant::now();
    let mut reply = String::new();
    ask("/", "{")
        .await
        .read_to_string(&mut reply)
        .await
        .unwrap();
    assert!(reply.starts_with("HTTP/1.1 408 "), "{reply}");
    assert_eq!(start.elapsed(), CLIENT_TIMEOUT);
}

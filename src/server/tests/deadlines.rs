//! Slow clients, on a clock that moves only while nothing else can.

use std::sync::Arc;
use std::time::Duration;

use hyper::Request;
use hyper::body::Incoming;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use crate::server::body::Bodies;
use crate::server::connections::{CLIENT_TIMEOUT, Handler, REPLY_TIMEOUT, serve};
use crate::server::reply::{Endless, JSON, Problem, Reply, ok};

const PIPE_BYTES: usize = 1024;
const REPLY_BYTES: usize = 100 * PIPE_BYTES;

struct Talker(Bodies);

impl Handler for Talker {
    async fn handle(&self, request: Request<Incoming>) -> Result<Reply, Problem> {
        let is_endless = request.uri() == "/endless";
        let _: (Value, _) = self.0.read(request.into_body()).await?;
        let mut reply = ok(JSON, vec![b'x'; REPLY_BYTES]);
        if is_endless {
            reply.extensions_mut().insert(Endless);
        }
        Ok(reply)
    }
}

/// The body should be `{}`.
async fn ask(path: &str, body: &str) -> DuplexStream {
    let ((mut client, server), place) = (
        duplex(PIPE_BYTES),
        Arc::new(Semaphore::new(1)).try_acquire_owned().unwrap(),
    );
    tokio::spawn(serve(
        server,
        [127, 0, 0, 1].into(),
        Arc::new(Talker(Bodies::new())),
        Arc::default(),
        place,
    ));
    let request =
        format!("POST {path} HTTP/1.1\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{body}");
    client.write_all(request.as_bytes()).await.unwrap();
    client
}

/// Whether the whole reply came, and when it ended.
async fn read_with_pauses(path: &str, pause: Duration) -> (bool, Duration) {
    let (mut client, start, mut bytes) = (ask(path, "{}").await, Instant::now(), 0);
    while let more @ 1.. = client.read(&mut [0; PIPE_BYTES]).await.unwrap() {
        bytes += more;
        sleep(pause).await;
    }
    (bytes > REPLY_BYTES, start.elapsed())
}

#[tokio::test(start_paused = true)]
async fn a_reply_is_cut_off_at_its_deadline_though_the_client_still_reads() {
    let pause = Duration::from_secs(1);
    assert!(read_with_pauses("/", pause / 10).await.0);
    let (is_whole, took) = read_with_pauses("/", pause).await;
    assert!(
        !is_whole && (REPLY_TIMEOUT..=REPLY_TIMEOUT + pause * 2).contains(&took),
        "{took:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_live_tail_has_no_deadline_but_must_be_read() {
    let (is_whole, took) = read_with_pauses("/endless", CLIENT_TIMEOUT / 2).await;
    assert!(is_whole && took > REPLY_TIMEOUT);
    assert!(!read_with_pauses("/endless", CLIENT_TIMEOUT * 2).await.0);
}

#[tokio::test(start_paused = true)]
async fn a_body_that_never_ends_is_answered_with_408() {
    let (start, mut reply) = (Instant::now(), String::new());
    ask("/", "{")
        .await
        .read_to_string(&mut reply)
        .await
        .unwrap();
    assert!(reply.starts_with("HTTP/1.1 408 "), "{reply}");
    assert_eq!(start.elapsed(), CLIENT_TIMEOUT);
}

//! The export thread: sends the queue's oldest traces until the collector takes them or refuses
//! them for good.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceResponse;
use opentelemetry_sdk::trace::SpanData;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::grpc::Grpc;
use super::http::Http;
use super::queue::{Batch, Queue};
use super::settings::{Protocol, Settings};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(15);
/// The longest pause that a collector can ask for.
const MAX_THROTTLE: Duration = Duration::from_secs(300);
/// A collector's reply is a count and a message.
pub const MAX_REPLY_BYTES: usize = 1 << 20;

/// What came of one attempt. A cause never quotes the collector, which may echo a header.
#[derive(Debug, PartialEq)]
pub enum Verdict {
    /// A partial success is never sent again.
    Accepted {
        rejected_spans: u64,
    },
    Retry {
        cause: String,
        after: Option<Duration>,
    },
    Refused {
        cause: String,
    },
}

impl Verdict {
    pub fn accepted(reply: ExportTraceServiceResponse) -> Self {
        let rejected = reply
            .partial_success
            .map_or(0, |partial| partial.rejected_spans);
        Self::Accepted {
            rejected_spans: rejected.try_into().unwrap_or(0),
        }
    }
}

pub struct Worker {
    stage: watch::Sender<Stage>,
    /// Disconnects when the thread ends.
    ended: Mutex<mpsc::Receiver<()>>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    Running,
    Flushing,
    Stopped,
}

impl Worker {
    pub fn start(settings: &Settings, queue: Arc<Queue>) -> Result<Self, String> {
        let (stage, stages) = watch::channel(Stage::Running);
        let (alive, ended) = mpsc::channel();
        let transport = Transport::new(settings)?;
        let mut sender = Sender {
            transport,
            settings: settings.clone(),
            queue,
            stages: stages.clone(),
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|e| e.to_string())?;
        let work = move || {
            runtime.block_on(async {
                tokio::select! {
                    () = sender.run() => {}
                    () = reached(stages, Stage::Stopped) => {}
                }
            });
            drop(alive);
            // A name lookup cannot be cancelled, and is not worth waiting for.
            runtime.shutdown_background();
        };
        std::thread::Builder::new()
            .name("otlp".into())
            .spawn(work)
            .map_err(|error| error.to_string())?;
        Ok(Self {
            stage,
            ended: Mutex::new(ended),
        })
    }

    pub fn stop(&self, deadline: Duration) {
        self.stage.send_replace(Stage::Flushing);
        let _ = self.ended.lock().recv_timeout(deadline);
        self.stage.send_replace(Stage::Stopped);
    }
}

/// Also ends when the [`Worker`] is dropped.
async fn reached(mut stages: watch::Receiver<Stage>, stage: Stage) {
    let _ = stages.wait_for(|&now| now >= stage).await;
}

enum Transport {
    Grpc(Box<Grpc>),
    Http(Box<Http>),
}

impl Transport {
    fn new(settings: &Settings) -> Result<Self, String> {
        Ok(match settings.protocol {
            Protocol::Grpc => Self::Grpc(Grpc::new(settings)?.into()),
            Protocol::HttpProtobuf | Protocol::HttpJson => Self::Http(Http::new(settings)?.into()),
        })
    }

    async fn send(&mut self, spans: Vec<SpanData>) -> Verdict {
        match self {
            Self::Grpc(grpc) => grpc.send(spans).await,
            Self::Http(http) => http.send(spans).await,
        }
    }
}

struct Sender {
    transport: Transport,
    settings: Settings,
    queue: Arc<Queue>,
    stages: watch::Receiver<Stage>,
}

impl Sender {
    async fn run(&mut self) {
        loop {
            self.unless_flushing(self.queue.due()).await;
            let flushing = self.is_flushing();
            self.drain().await;
            if flushing {
                return;
            }
        }
    }

    async fn drain(&mut self) {
        let mut failures = 0;
        while let Some(Batch { spans, traces }) = self.queue.oldest() {
            let was_flushing = self.is_flushing();
            let rejected = match self.attempt(spans).await {
                Verdict::Accepted { rejected_spans } => {
                    self.report((rejected_spans > 0).then(|| "rejected some spans".into()));
                    rejected_spans
                }
                Verdict::Refused { cause } => {
                    self.report(Some(format!("refused spans, which are dropped: {cause}")));
                    u64::MAX
                }
                Verdict::Retry { cause, after } => {
                    self.report(Some(format!(
                        "is not taking spans, which stay queued: {cause}"
                    )));
                    sleep(after.unwrap_or_default().min(MAX_THROTTLE)).await;
                    // With little time left, a long backoff would waste the last chance.
                    if was_flushing {
                        sleep(backoff(1)).await;
                    } else {
                        let rest = backoff(failures).saturating_sub(after.unwrap_or_default());
                        self.unless_flushing(sleep(rest)).await;
                    }
                    failures += 1;
                    continue;
                }
            };
            self.queue.settle(traces, rejected);
            failures = 0;
        }
    }

    async fn attempt(&mut self, spans: Vec<SpanData>) -> Verdict {
        let limit = self.settings.timeout;
        if let Ok(verdict) = timeout(limit, self.transport.send(spans)).await {
            return verdict;
        }
        // An HTTP/2 connection whose peer vanished would otherwise be reused until TCP gives up,
        // minutes later.
        if let Ok(fresh) = Transport::new(&self.settings) {
            self.transport = fresh;
        }
        Verdict::Retry {
            cause: format!("no answer in {limit:?}"),
            after: None,
        }
    }

    fn is_flushing(&self) -> bool {
        *self.stages.borrow() >= Stage::Flushing
    }

    async fn unless_flushing(&self, wait: impl Future<Output = ()>) {
        tokio::select! {
            () = wait => {}
            () = reached(self.stages.clone(), Stage::Flushing) => {}
        }
    }

    fn report(&mut self, trouble: Option<String>) {
        let collector = self.settings.collector();
        let trouble = trouble.map(|trouble| format!("the collector at {collector} {trouble}"));
        let has_recovered = trouble.is_none();
        if std::mem::replace(&mut *self.queue.trouble.lock(), trouble).is_some() && has_recovered {
            tracing::info!("the collector at {collector} is taking spans again");
        }
    }
}

/// Doubles with each failure. The jitter keeps a fleet of sidecars from returning all at once.
pub(super) fn backoff(failures: u32) -> Duration {
    let ceiling = FIRST_BACKOFF
        .saturating_mul(2_u32.saturating_pow(failures))
        .min(MAX_BACKOFF);
    ceiling.mul_f64(0.5 + fastrand::f64() / 2.0)
}

//! The export thread: sends the queue's oldest traces until the collector takes them or refuses
//! them for good.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceResponse;
use opentelemetry_sdk::trace::SpanData;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::StartError;
use super::grpc::GrpcTransport;
use super::http::HttpTransport;
use super::queue::{SpanBatch, TraceQueue};
use super::settings::{ExportSettings, Protocol};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(15);
/// The longest pause that a collector can ask for.
const MAX_THROTTLE: Duration = Duration::from_secs(300);
/// The bound on a collector's reply, which is only a count and a message.
pub const MAX_REPLY_BYTES: usize = 1 << 20;

/// What came of one attempt. A cause never quotes the collector, which may echo a header.
#[derive(Debug, PartialEq)]
pub enum Delivery {
    /// A success. Even a partial one is never sent again.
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

impl Delivery {
    pub fn accepted(reply: ExportTraceServiceResponse) -> Self {
        let rejected = reply
            .partial_success
            .map_or(0, |partial| partial.rejected_spans);
        Self::Accepted {
            rejected_spans: rejected.try_into().unwrap_or(0),
        }
    }
}

pub struct ExportThread {
    stage: watch::Sender<ShutdownStage>,
    /// A channel that disconnects when the thread ends.
    ended: Mutex<mpsc::Receiver<()>>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum ShutdownStage {
    Running,
    Flushing,
    Stopped,
}

impl ExportThread {
    pub fn start(settings: &ExportSettings, queue: Arc<TraceQueue>) -> Result<Self, StartError> {
        let (stage, stages) = watch::channel(ShutdownStage::Running);
        let (alive, ended) = mpsc::channel();
        let transport = Transport::new(settings)?;
        let mut sender = BatchSender {
            transport,
            settings: settings.clone(),
            queue,
            stages: stages.clone(),
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let work = move || {
            runtime.block_on(async {
                tokio::select! {
                    () = sender.run() => {}
                    () = reached(stages, ShutdownStage::Stopped) => {}
                }
            });
            drop(alive);
            // A name lookup cannot be cancelled, and is not worth waiting for.
            runtime.shutdown_background();
        };
        std::thread::Builder::new()
            .name("otlp".into())
            .spawn(work)?;
        Ok(Self {
            stage,
            ended: Mutex::new(ended),
        })
    }

    /// Lets the thread send what is queued for `deadline` at most, and then stops it.
    pub fn stop(&self, deadline: Duration) {
        self.stage.send_replace(ShutdownStage::Flushing);
        let _ = self.ended.lock().recv_timeout(deadline);
        self.stage.send_replace(ShutdownStage::Stopped);
    }
}

/// Waits until `stage` is reached, or the [`ExportThread`] is dropped.
async fn reached(mut stages: watch::Receiver<ShutdownStage>, stage: ShutdownStage) {
    let _ = stages.wait_for(|&now| now >= stage).await;
}

enum Transport {
    Grpc(Box<GrpcTransport>),
    Http(Box<HttpTransport>),
}

impl Transport {
    fn new(settings: &ExportSettings) -> Result<Self, StartError> {
        Ok(match settings.protocol {
            Protocol::Grpc => Self::Grpc(GrpcTransport::new(settings)?.into()),
            Protocol::HttpProtobuf | Protocol::HttpJson => {
                Self::Http(HttpTransport::new(settings)?.into())
            }
        })
    }

    async fn send(&mut self, spans: Vec<SpanData>) -> Delivery {
        match self {
            Self::Grpc(grpc) => grpc.send(spans).await,
            Self::Http(http) => http.send(spans).await,
        }
    }
}

struct BatchSender {
    transport: Transport,
    settings: ExportSettings,
    queue: Arc<TraceQueue>,
    stages: watch::Receiver<ShutdownStage>,
}

impl BatchSender {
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

    /// Sends batches until the queue is empty.
    async fn drain(&mut self) {
        let mut failures = 0;
        while let Some(SpanBatch { spans, traces }) = self.queue.oldest() {
            let was_flushing = self.is_flushing();
            let span_count = spans.len() as u64;
            let rejected = match self.attempt(spans).await {
                Delivery::Accepted { rejected_spans: 0 } => {
                    self.report_success();
                    0
                }
                Delivery::Accepted { rejected_spans } => {
                    self.report_trouble("rejected some spans");
                    rejected_spans
                }
                Delivery::Refused { cause } => {
                    self.report_trouble(&format!("refused spans, which are dropped: {cause}"));
                    span_count
                }
                Delivery::Retry { cause, after } => {
                    self.report_trouble(&format!(
                        "is not taking spans, which stay queued: {cause}"
                    ));
                    self.pause(after.unwrap_or_default(), failures, was_flushing)
                        .await;
                    failures += 1;
                    continue;
                }
            };
            self.queue.settle(traces, rejected);
            failures = 0;
        }
    }

    /// Waits before a retry: for as long as the collector `asked`, and then for the backoff.
    async fn pause(&self, asked: Duration, failures: u32, was_flushing: bool) {
        sleep(asked.min(MAX_THROTTLE)).await;
        if was_flushing {
            // With little time left, a long backoff would waste the last chance.
            sleep(backoff(1)).await;
        } else {
            let rest = backoff(failures).saturating_sub(asked);
            self.unless_flushing(sleep(rest)).await;
        }
    }

    async fn attempt(&mut self, spans: Vec<SpanData>) -> Delivery {
        let limit = self.settings.timeout;
        if let Ok(delivery) = timeout(limit, self.transport.send(spans)).await {
            return delivery;
        }
        // An HTTP/2 connection whose peer vanished would otherwise be reused until TCP gives up,
        // minutes later.
        if let Ok(fresh) = Transport::new(&self.settings) {
            self.transport = fresh;
        }
        Delivery::Retry {
            cause: format!("no answer in {limit:?}"),
            after: None,
        }
    }

    fn is_flushing(&self) -> bool {
        *self.stages.borrow() >= ShutdownStage::Flushing
    }

    async fn unless_flushing(&self, wait: impl Future<Output = ()>) {
        tokio::select! {
            () = wait => {}
            () = reached(self.stages.clone(), ShutdownStage::Flushing) => {}
        }
    }

    fn report_trouble(&self, trouble: &str) {
        let collector = self.settings.collector();
        *self.queue.trouble.lock() = Some(format!("the collector at {collector} {trouble}"));
    }

    fn report_success(&self) {
        let had_trouble = self.queue.trouble.lock().take().is_some();
        if had_trouble {
            let collector = self.settings.collector();
            tracing::info!("the collector at {collector} is taking spans again");
        }
    }
}

/// Returns a pause that doubles with each failure. The jitter keeps a fleet of sidecars from
/// returning all at once.
pub(super) fn backoff(failures: u32) -> Duration {
    let ceiling = FIRST_BACKOFF
        .saturating_mul(2_u32.saturating_pow(failures))
        .min(MAX_BACKOFF);
    ceiling.mul_f64(0.5 + fastrand::f64() / 2.0)
}

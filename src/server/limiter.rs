//! Lets a few requests at a time reach the backend.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hyper::body::Bytes;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::reply::{ErrorReply, blocking};
use super::{AnswerKind, Backend, CheckedQuery, QueryRequest, Refusal};

/// The most queries that one [`QueryLimiter`] runs at a time. Others wait for [`MAX_WAIT`] at most.
pub const MAX_RUNNING_QUERIES: usize = 4;
pub const MAX_WAIT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct QueryLimiter {
    pub backend: Arc<dyn Backend>,
    permits: Arc<Semaphore>,
}

/// A guard that sets its flag when the request is dropped, which before the reply means that the
/// client has left.
struct CancelOnDrop {
    cancelled: Arc<AtomicBool>,
}

impl QueryLimiter {
    pub fn new(backend: Arc<dyn Backend>) -> Self {
        Self {
            backend,
            permits: Arc::new(Semaphore::new(MAX_RUNNING_QUERIES)),
        }
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn Backend, &AtomicBool) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, ErrorReply> {
        let permit = timeout(MAX_WAIT, self.permits.clone().acquire_owned())
            .await
            .map_err(|_| ErrorReply::busy("queries"))?;
        let cancelled = Arc::new(AtomicBool::new(false));
        let _guard = CancelOnDrop {
            cancelled: cancelled.clone(),
        };
        let backend = self.backend.clone();
        let answer = blocking(move || {
            // A query keeps its permit until it has really stopped, even if its client left long
            // before.
            let _permit = permit;
            work(&*backend, &cancelled)
        });
        Ok(answer.await??)
    }

    pub async fn check(&self, request: QueryRequest) -> Result<CheckedQuery, ErrorReply> {
        self.run(move |backend, _| backend.check(&request)).await
    }

    pub async fn query(
        &self,
        answer: AnswerKind,
        request: QueryRequest,
    ) -> Result<Bytes, ErrorReply> {
        self.run(move |backend, cancelled| backend.query(answer, &request, cancelled))
            .await
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }
}

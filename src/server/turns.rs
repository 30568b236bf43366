//! Lets a few requests at a time reach the backend.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hyper::body::Bytes;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::reply::{Problem, blocking};
use super::{Answer, Backend, Checked, QueryRequest, Refusal};

/// For each [`Turns`]. Others wait their turn, for [`MAX_WAIT`].
pub const MAX_RUNNING_QUERIES: usize = 4;
pub const MAX_WAIT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Turns {
    pub backend: Arc<dyn Backend>,
    free: Arc<Semaphore>,
}

/// Sets its flag when the request is dropped, which before the reply means that the client has
/// left.
struct CancelOnDrop(Arc<AtomicBool>);

impl Turns {
    pub fn new(backend: Arc<dyn Backend>) -> Self {
        Self {
            backend,
            free: Arc::new(Semaphore::new(MAX_RUNNING_QUERIES)),
        }
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn Backend, &AtomicBool) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Problem> {
        let turn = timeout(MAX_WAIT, self.free.clone().acquire_owned())
            .await
            .map_err(|_| Problem::busy("queries"))?;
        let client = CancelOnDrop(Arc::default());
        let (backend, cancelled) = (self.backend.clone(), client.0.clone());
        let answer = blocking(move || {
            // A query keeps its turn until it has really stopped, even if its client left long
            // before.
            let _turn = turn;
            work(&*backend, &cancelled)
        });
        Ok(answer.await??)
    }

    pub async fn check(&self, request: QueryRequest) -> Result<Checked, Problem> {
        self.run(move |backend, _| backend.check(&request)).await
    }

    pub async fn query(&self, answer: Answer, request: QueryRequest) -> Result<Bytes, Problem> {
        self.run(move |backend, cancelled| backend.query(answer, &request, cancelled))
            .await
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

//! Query jobs. A job is only its query, which runs when it is polled, so no result waits in memory
//! for a client that may never come. One that is not live is pinned to the time and the events of
//! its creation.

use std::time::{Duration, Instant};

use hyper::StatusCode;
use indexmap::IndexMap;

use crate::server::QueryRequest;
use crate::server::body::MAX_BODY_BYTES;
use crate::server::reply::ErrorReply;

const MAX_JOBS: usize = 64;
/// The most memory that the texts of all jobs may take.
const MAX_BYTES: usize = 2 * MAX_BODY_BYTES;
/// How long a job lasts after it was made or last polled.
const LIFETIME: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct QueryJobs {
    /// The jobs by id, the oldest first.
    jobs: IndexMap<String, QueryJob>,
}

struct QueryJob {
    query: QueryRequest,
    is_live: bool,
    is_polled: bool,
    used: Instant,
}

impl QueryJob {
    fn bytes(&self) -> usize {
        let QueryRequest {
            query,
            start,
            end,
            params,
            ..
        } = &self.query;
        let texts = [query]
            .into_iter()
            .chain(start)
            .chain(end)
            .chain(params.keys())
            .chain(params.values());
        texts.map(|text| size_of::<String>() + text.len()).sum()
    }
}

fn no_such_job() -> ErrorReply {
    ErrorReply::new(
        StatusCode::NOT_FOUND,
        "no such query job: it has expired or been deleted",
    )
}

impl QueryJobs {
    /// Adds a job, and returns its id. `humiolib` never deletes a finished job, so those make way
    /// for new ones.
    pub fn create(
        &mut self,
        query: QueryRequest,
        is_live: bool,
        now: Instant,
    ) -> Result<String, ErrorReply> {
        self.expire(now);
        let job = QueryJob {
            query,
            is_live,
            is_polled: false,
            used: now,
        };
        while !self.has_room_for(&job) {
            let is_finished = |job: &QueryJob| job.is_polled && !job.is_live;
            let Some(finished) = self.jobs.values().position(is_finished) else {
                return Err(ErrorReply::busy("query jobs"));
            };
            self.jobs.shift_remove_index(finished);
        }
        let id = format!("{:032x}", fastrand::u128(..));
        self.jobs.insert(id.clone(), job);
        Ok(id)
    }

    fn has_room_for(&self, job: &QueryJob) -> bool {
        let held_bytes: usize = self.jobs.values().map(QueryJob::bytes).sum();
        self.jobs.len() < MAX_JOBS && held_bytes + job.bytes() <= MAX_BYTES
    }

    /// Notes a poll of a job, and returns the query to run.
    pub fn poll(&mut self, id: &str, now: Instant) -> Result<QueryRequest, ErrorReply> {
        self.expire(now);
        let job = self.jobs.get_mut(id).ok_or_else(no_such_job)?;
        job.used = now;
        Ok(QueryRequest {
            is_repeat: std::mem::replace(&mut job.is_polled, true),
            received: now,
            ..job.query.clone()
        })
    }

    pub fn delete(&mut self, id: &str, now: Instant) -> Result<(), ErrorReply> {
        self.expire(now);
        match self.jobs.shift_remove(id) {
            Some(_) => Ok(()),
            None => Err(no_such_job()),
        }
    }

    fn expire(&mut self, now: Instant) {
        self.jobs
            .retain(|_, job| now.duration_since(job.used) < LIFETIME);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn query(bytes: usize) -> QueryRequest {
        QueryRequest::new("x".repeat(bytes))
    }

    #[test]
    fn a_job_lasts_while_it_is_polled() {
        let mut jobs = QueryJobs::default();
        let start = Instant::now();
        let polled = jobs.create(query(1), true, start).unwrap();
        let idle = jobs.create(query(1), true, start).unwrap();
        assert!(jobs.poll(&polled, start + LIFETIME / 2).is_ok());
        assert!(
            jobs.poll(&polled, start + LIFETIME).is_ok()
                && jobs.poll(&idle, start + LIFETIME).is_err()
        );
        assert!(jobs.poll(&polled, start + LIFETIME * 2).is_err());
    }

    #[test]
    fn past_the_bounds_only_finished_jobs_make_way() {
        for (count, bytes) in [(MAX_JOBS, 1), (4, MAX_BYTES / 5)] {
            let mut jobs = QueryJobs::default();
            let now = Instant::now();
            let ids: Vec<_> = (0..count)
                .map(|index| jobs.create(query(bytes), index == 0, now).unwrap())
                .collect();
            jobs.poll(&ids[0], now).unwrap();
            assert!(jobs.create(query(bytes), false, now).is_err());
            jobs.poll(&ids[1], now).unwrap();
            assert!(jobs.create(query(bytes), false, now).is_ok());
            assert_eq!(
                [0, 1, 2].map(|index| jobs.poll(&ids[index], now).is_ok()),
                [true, false, true]
            );
        }
    }
}

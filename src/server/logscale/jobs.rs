//! Query jobs. A job is only its query, which runs when it is polled, so no result waits in memory
//! for a client that may never come. One that is not live is pinned to the time and the events of
//! its creation.

use std::time::{Duration, Instant};

use hyper::StatusCode;
use indexmap::IndexMap;

use crate::server::QueryRequest;
use crate::server::body::MAX_BODY_BYTES;
use crate::server::reply::Problem;

const MAX_JOBS: usize = 64;
/// Of all their texts.
const MAX_BYTES: usize = 2 * MAX_BODY_BYTES;
/// Since it was made, or last polled.
const LIFETIME: Duration = Duration::from_secs(300);

/// By id, the oldest first.
#[derive(Default)]
pub struct Jobs(IndexMap<String, Job>);

struct Job {
    query: QueryRequest,
    is_live: bool,
    is_polled: bool,
    used: Instant,
}

impl Job {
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

fn gone() -> Problem {
    Problem::new(
        StatusCode::NOT_FOUND,
        "no such query job: it has expired or been deleted",
    )
}

impl Jobs {
    /// `humiolib` never deletes a finished job, so those make way for new ones.
    pub fn create(
        &mut self,
        query: QueryRequest,
        is_live: bool,
        now: Instant,
    ) -> Result<String, Problem> {
        self.expire(now);
        let job = Job {
            query,
            is_live,
            is_polled: false,
            used: now,
        };
        while self.0.len() == MAX_JOBS
            || self.0.values().chain([&job]).map(Job::bytes).sum::<usize>() > MAX_BYTES
        {
            let finished = self
                .0
                .values()
                .position(|job| job.is_polled && !job.is_live);
            self.0
                .shift_remove_index(finished.ok_or_else(|| Problem::busy("query jobs"))?);
        }
        let id = format!("{:032x}", fastrand::u128(..));
        self.0.insert(id.clone(), job);
        Ok(id)
    }

    /// The query to run.
    pub fn poll(&mut self, id: &str, now: Instant) -> Result<QueryRequest, Problem> {
        self.expire(now);
        let job = self.0.get_mut(id).ok_or_else(gone)?;
        job.used = now;
        Ok(QueryRequest {
            is_repeat: std::mem::replace(&mut job.is_polled, true),
            received: now,
            ..job.query.clone()
        })
    }

    pub fn delete(&mut self, id: &str, now: Instant) -> Result<(), Problem> {
        self.expire(now);
        self.0.shift_remove(id).map(drop).ok_or_else(gone)
    }

    fn expire(&mut self, now: Instant) {
        self.0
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
        let (mut jobs, start) = (Jobs::default(), Instant::now());
        let [polled, idle] =
            [true; 2].map(|is_live| jobs.create(query(1), is_live, start).unwrap());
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
            let (mut jobs, now) = (Jobs::default(), Instant::now());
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

//! Waiting for jobs.

use std::thread;
use std::time::{Duration, Instant};

use super::Client;
use super::query::Records;
use crate::values::{Error, ErrorKind, Job, JobId, Result};

impl Client {
    /// Waits until the job has ended, and returns it as [`job`](Self::job) would. With no
    /// `timeout` it waits for as long as that takes, through any outage of the controller.
    pub fn wait(&self, id: JobId, timeout: Option<Duration>) -> Result<Job> {
        Ok(Job::summary(id, self.wait_all(&[id], timeout)?))
    }

    /// Waits until the job has started, or has ended without starting.
    pub fn wait_started(&self, id: JobId, timeout: Option<Duration>) -> Result<Job> {
        let started = |job: &Job| job.start_time.is_some() || job.state.is_final();
        Ok(Job::summary(id, self.poll_until(&[id], timeout, |jobs| jobs.iter().any(started))?))
    }

    /// Waits until all of `ids` have ended, and returns them as [`jobs`](Self::jobs) would.
    pub fn wait_all(&self, ids: &[JobId], timeout: Option<Duration>) -> Result<Vec<Job>> {
        self.poll_until(ids, timeout, |jobs| jobs.iter().all(|job| job.state.is_final()))
    }

    fn poll_until(
        &self,
        ids: &[JobId],
        timeout: Option<Duration>,
        done: impl Fn(&[Job]) -> bool,
    ) -> Result<Vec<Job>> {
        let began = Instant::now();
        // Slurm forgets jobs that have ended, perhaps before the others do.
        let mut ended = Vec::new();
        let numbers: Vec<_> = ids.iter().map(|id| id.number).collect();
        let mut seen = None;
        loop {
            let mut patience = self.patience();
            let loaded =
                self.ask(&mut patience, |abi| abi.state_digest(&numbers)).and_then(|digest| {
                    let changed = digest.is_none() || digest != seen;
                    let records = changed.then(|| self.load(ids, &mut patience)).transpose()?;
                    seen = digest;
                    Ok(records)
                });
            match loaded {
                Ok(None) => {}
                Ok(Some(records)) => {
                    let current = ids.iter().flat_map(|&id| records.matching(id).cloned());
                    let records = Records::new(current.chain(ended).collect());
                    let mut jobs: Vec<_> =
                        ids.iter().flat_map(|&id| records.account_for(id)).collect();
                    if done(&jobs) {
                        return Ok(jobs);
                    }
                    jobs.retain(|job| job.end_time.is_some());
                    ended = jobs;
                }
                Err(error) if error.is_retryable() => tracing::warn!("still waiting: {error}"),
                Err(error) => return Err(error),
            }
            let left =
                timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(began.elapsed()));
            if left.is_zero() {
                return Err(Error::new(ErrorKind::TimedOut, "the wait timed out"));
            }
            let pause =
                (began.elapsed() / 10).clamp(Duration::from_millis(50), Duration::from_secs(5));
            thread::sleep(pause.min(left));
        }
    }
}

//! Waiting for jobs, with a watcher of the call's own.

use std::time::{Duration, Instant};

use super::records::Records;
use super::retry::from_now;
use super::{Client, EventKind, Owners, Watcher};
use crate::spec::JobSpec;
use crate::values::{Error, ErrorKind, Job, JobId, Result};

impl Client {
    /// Waits until the job has ended or [is stuck](Job::is_stuck), and returns it as
    /// [`job`](Self::job) would. With no `timeout` it waits through any outage of the controller.
    ///
    /// It learns of the end at once if the job was submitted with [`JobSpec::will_wait`], or while
    /// a [`Watcher`] existed. Otherwise it may be late by a quarter of the wait, or 10 s at most.
    pub fn wait(&self, id: JobId, timeout: Option<Duration>) -> Result<Job> {
        Ok(Job::summary(id, self.wait_all(&[id], timeout)?))
    }

    /// Submits a job and waits for its end.
    pub fn run(&self, spec: &JobSpec) -> Result<Job> {
        let _invites_the_notice = self.watch(Owners::Nobody)?;
        self.wait(self.submit(spec)?, None)
    }

    /// Waits until the job has started, or has ended or got stuck without starting.
    pub fn wait_started(&self, id: JobId, timeout: Option<Duration>) -> Result<Job> {
        let deadline = from_now(timeout.unwrap_or(Duration::MAX));
        let mut watcher = self.following(&[id])?;
        let mut parts = Vec::new();
        while !watcher.is_settled() {
            let event = watcher.next(Some(deadline.saturating_duration_since(Instant::now())))?;
            let event = event.ok_or_else(timed_out)?;
            match event.kind {
                EventKind::Started => return self.job(id),
                EventKind::Ended | EventKind::Stuck => parts.extend(event.job),
                _ => {}
            }
        }
        Ok(Job::summary(id, parts))
    }

    /// Waits until all of `ids` have ended or are stuck, and returns them as [`jobs`](Self::jobs)
    /// would.
    pub fn wait_all(&self, ids: &[JobId], timeout: Option<Duration>) -> Result<Vec<Job>> {
        let mut watcher = self.following(ids)?;
        let jobs = Records::new(watcher.wait_all(timeout)?);
        if !watcher.is_settled() {
            return Err(timed_out());
        }
        Ok(ids.iter().flat_map(|&id| jobs.matching(id).cloned()).collect())
    }

    fn following(&self, ids: &[JobId]) -> Result<Watcher> {
        let mut watcher = self.route(ids)?.watch(Owners::Nobody)?;
        ids.iter().try_for_each(|&id| watcher.follow(id))?;
        Ok(watcher)
    }
}

fn timed_out() -> Error {
    Error::new(ErrorKind::TimedOut, "the wait timed out")
}

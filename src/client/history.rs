//! What became of jobs that the controller has forgotten.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use super::records::Records;
use super::{Client, Patience};
use crate::values::key::is_own_tag;
use crate::values::{Job, JobId, Part};

impl Client {
    /// Whether the controller may have forgotten a job that ended after `since`.
    pub(super) fn may_have_forgotten(&self, since: SystemTime) -> bool {
        self.slurm
            .config
            .min_job_age
            .is_some_and(|age| since.elapsed().unwrap_or(Duration::ZERO) >= age)
    }

    /// Whether `found` may lack some or all of the jobs that `id` names. Slurm forgets an array's
    /// tasks one by one, and only a token says how many there were.
    pub(super) fn may_lack(&self, id: JobId, found: &[Job]) -> bool {
        let Some(first) = found.first() else { return true };
        if id.part != Part::Whole
            || first.id.number != id.number
            || !matches!(first.id.part, Part::Task(_))
        {
            return false;
        }
        match id.token.map_or(0, |token| token.tasks()) {
            0 => {
                let from_zero =
                    found.iter().zip(0..).all(|(job, index)| job.id.part == Part::Task(index));
                !from_zero && first.submit_time.is_some_and(|time| self.may_have_forgotten(time))
            }
            tasks => found.len() < tasks as usize,
        }
    }

    /// For each of `ids`, its jobs in `records`, those that only accounting remembers, and an
    /// unknown one if any may still be missing.
    pub(super) fn account_for(
        &self,
        ids: &[JobId],
        records: &Records,
        patience: &Patience,
    ) -> Vec<Vec<Job>> {
        let mut all: Vec<Vec<Job>> =
            ids.iter().map(|&id| records.matching(id).cloned().collect()).collect();
        let lacking: Vec<usize> =
            (0..ids.len()).filter(|&at| self.may_lack(ids[at], &all[at])).collect();
        let history = self.history(lacking.iter().map(|&at| ids[at]), patience);
        for at in lacking {
            let (id, jobs) = (ids[at], &mut all[at]);
            let remembered =
                history.as_ref().map(|history| recall(history, id, jobs)).unwrap_or_default();
            let complete =
                !remembered.is_empty() && id.token.is_none_or(|token| token.tasks() == 0);
            let have: HashSet<_> = jobs.iter().map(|job| job.id.part).collect();
            jobs.extend(
                remembered
                    .into_iter()
                    .filter(|job| job.state.is_final() && !have.contains(&job.id.part)),
            );
            jobs.sort_by_key(|job| job.id.part);
            if jobs.is_empty() || (!complete && self.may_lack(id, jobs)) {
                let what = if jobs.is_empty() { "it" } else { "some of its tasks" };
                let why = history.as_ref().err().map_or("", String::as_str);
                jobs.push(Job {
                    reason: format!("Slurm may have forgotten {what}{why}"),
                    ..Job::unknown(id)
                });
            }
        }
        all
    }

    /// Accounting's records of `ids`; or else the end of a sentence that says why there are none.
    pub(super) fn history(
        &self,
        ids: impl Iterator<Item = JobId>,
        patience: &Patience,
    ) -> Result<Records, String> {
        const AT_ONCE: usize = 1000;
        let mut numbers: Vec<_> = ids.map(|id| id.number).collect();
        numbers.sort_unstable();
        numbers.dedup();
        if !self.slurm.config.has_accounting {
            return Err(String::new());
        }
        let mut jobs = Vec::new();
        for numbers in numbers.chunks(AT_ONCE) {
            let found = self
                .slurm
                .call(None, patience.deadline, |abi| abi.history(self.cluster(), numbers));
            jobs.extend(found.map_err(|error| {
                tracing::debug!("accounting: {error}");
                ", and accounting does not answer"
            })?);
        }
        Ok(Records::new(jobs))
    }
}

/// The stored jobs that `id` means. `current` is what the controller still has of it.
pub(super) fn recall(history: &Records, id: JobId, current: &[Job]) -> Vec<Job> {
    // Only slurmlink's own tag reaches accounting. With none, the number means its latest job.
    let token = id.token.or(current.first().and_then(|job| job.id.token));
    let stored: Vec<_> = history.matching(id.with_token(None)).collect();
    let tag = match token.map(|token| token.tag()) {
        Some(tag) => Some(tag).filter(|&tag| is_own_tag(tag)),
        None => stored.iter().max_by_key(|job| job.submit_time).and_then(|job| job.tag()),
    };
    let same = stored.into_iter().filter(|job| job.tag() == tag);
    same.map(|job| Job { id: job.id.with_token(token.or(job.id.token)).canonical(), ..job.clone() })
        .collect()
}

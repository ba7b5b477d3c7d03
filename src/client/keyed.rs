//! Submitting with a key, so that any number of attempts run one job.
//!
//! Slurm cannot refuse a duplicate, so each attempt submits a held candidate and then looks at all
//! the key's jobs. The controller takes submissions one at a time, so a look after one's own sees
//! every earlier one, and all who look agree on the first. That is released and the rest are
//! cancelled. Any attempt can finish another's work.
//!
//! A look before submitting only saves a needless candidate, so the last call's look may stand in.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::time::{Duration, Instant};

use super::crew::lock;
use super::submit::outcome_unknown;
use super::{Client, Patience};
use crate::native::Selection;
use crate::spec::Request;
use crate::values::key::{Candidate, Key};
use crate::values::{Action, Error, ErrorKind, Job, JobId, JobState, JobUpdate, Result};

/// How long a look serves as the next submission's first.
const FRESH: Duration = Duration::from_secs(1);

/// The keys that a client's last look showed.
pub(super) struct RecentKeys {
    at: Instant,
    keys: HashSet<Key>,
}

/// What one look says about a key.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Election {
    /// The key's job, and what is needed to release it if nobody has yet.
    pub winner: Option<(u32, Option<Candidate>)>,
    pub losers: BTreeSet<u32>,
}

impl Election {
    /// One for each key among `jobs`.
    pub fn of_all(jobs: &[Job]) -> HashMap<Key, Self> {
        let mut by_key = HashMap::<Key, Vec<&Job>>::new();
        for job in jobs {
            job.key.inspect(|&key| by_key.entry(key).or_default().push(job));
        }
        by_key.into_iter().map(|(key, jobs)| (key, Self::among(&jobs))).collect()
    }

    fn among(jobs: &[&Job]) -> Self {
        // A candidate that was cancelled never ran, and does not count.
        let standing: Vec<&Job> = jobs
            .iter()
            .copied()
            .filter(|job| job.candidate.is_none() || job.state == JobState::Pending)
            .collect();
        // Numbers wrap round. Within one second, one far below the highest came after it.
        let highest = standing.iter().map(|job| job.id.number).max().unwrap_or(0);
        let order = |job: &&&Job| {
            (
                job.candidate.is_some(),
                job.submit_time,
                highest - job.id.number > 1 << 16,
                job.id.number,
            )
        };
        let Some(winner) = standing.iter().min_by_key(order) else { return Self::default() };
        let losers = standing
            .iter()
            .filter(|job| job.candidate.is_some() && job.id.number != winner.id.number);
        Self {
            winner: Some((winner.id.number, winner.candidate.as_deref().cloned())),
            losers: losers.map(|job| job.id.number).collect(),
        }
    }
}

impl Client {
    pub(super) fn submit_keyed(
        &self,
        request: &mut Request,
        text: &OsStr,
        patience: &mut Patience,
    ) -> Result<JobId> {
        let key = Key::new(text)?;
        request.stand_as_candidate(key);
        let mut maybe_made = Key::lost_tag(text).is_some();
        self.attempt(request, key, text, patience, &mut maybe_made).map_err(|error| {
            match error.is_retryable() {
                true if maybe_made => outcome_unknown(&error, text),
                _ => error,
            }
        })
    }

    fn attempt(
        &self,
        request: &Request,
        key: Key,
        text: &OsStr,
        patience: &mut Patience,
        maybe_made: &mut bool,
    ) -> Result<JobId> {
        let mut lost_tag = Key::lost_tag(text);
        let mut own = None;
        let send = |patience: &mut Patience, maybe_made: &mut bool| {
            let sent = self.send(request, patience);
            *maybe_made |=
                sent.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::NoReply);
            sent.map(|id| id.number)
        };
        if lost_tag.is_none() && self.seems_new(key) {
            // A refusal is no answer yet, since another process may have just submitted the key.
            own = send(&mut Patience::one_try(patience.deadline), maybe_made).ok();
        }
        loop {
            let began = Instant::now();
            let mut jobs = self.ask(patience, |abi| abi.jobs(Selection::User(request.user)))?;
            for job in jobs.iter_mut().filter(|job| job.tag() == Some(key.tag)) {
                // The unkeyed job that such a key stands for was never held, so it wins.
                job.key = job.key.or(Key::lost_tag(text).map(|_| key));
            }
            let mut elections = Election::of_all(&jobs);
            let keys = elections.keys().copied().collect();
            *lock(&self.recent_keys) = Some(RecentKeys { at: Instant::now(), keys });
            let election = elections.remove(&key).unwrap_or_default();
            // A request that was given up on can still leave a candidate behind, under any key.
            let strays = elections.values().flat_map(|other| &other.losers);
            let losers: Vec<_> =
                strays.chain(&election.losers).map(|&number| JobId::new(number)).collect();

            let outcome = match (election.winner, own) {
                (Some((number, candidate)), _) => {
                    *maybe_made = true;
                    // If the site has rewritten the address that marks a candidate, ours is still one.
                    let candidate = candidate.or(request
                        .candidate
                        .clone()
                        .filter(|_| own == Some(number) && is_held(&jobs, number)));
                    self.confirm(number, candidate, None, patience).map(|()| Some(number))
                }
                (None, Some(number))
                    if jobs.iter().any(|job| job.id.number == number && job.key.is_none()) =>
                {
                    let _ = self.cancel(JobId::new(number));
                    let what = "this site rewrites a job's standard input, which carries the key";
                    return Err(Error::new(ErrorKind::Unsupported, what));
                }
                (None, _) => match lost_tag.take() {
                    Some(_) => self.look_for_lost(request, patience).map(|_| None),
                    None => {
                        let sent = send(patience, maybe_made);
                        own = sent.as_ref().ok().copied();
                        sent.map(|_| None)
                    }
                },
            };
            match outcome {
                Ok(Some(number)) => {
                    self.dismiss(&losers);
                    return Ok(request.id(number));
                }
                Ok(None) => patience.heard(),
                Err(error) => patience.pause_after(error, began)?,
            }
        }
    }

    fn seems_new(&self, key: Key) -> bool {
        let recent = lock(&self.recent_keys);
        recent.as_ref().is_some_and(|it| it.at.elapsed() < FRESH && !it.keys.contains(&key))
    }

    /// Cancels losing candidates. One that is missed stays held, for the next attempt to cancel.
    pub(super) fn dismiss(&self, losers: &[JobId]) {
        let _ = self.cancel_many(losers).inspect_err(|error| tracing::debug!("{error}"));
    }

    /// Makes the winning candidate an ordinary job.
    pub(super) fn confirm(
        &self,
        number: u32,
        candidate: Option<Candidate>,
        dependency: Option<OsString>,
        patience: &mut Patience,
    ) -> Result<()> {
        let Some(Candidate { stays_held, priority, mail_user }) = candidate else { return Ok(()) };
        let priority = (!stays_held).then_some(priority.unwrap_or(u32::MAX));
        let update = Action::Update(JobUpdate {
            priority,
            dependency,
            mail_user: Some(mail_user.into()),
            ..JobUpdate::default()
        });
        let id = JobId::new(number);
        match self.act_with(&id.to_string(), &update, patience) {
            // Another attempt may have been quicker, and the job be running or over.
            Err(error) if !error.is_retryable() => {
                let jobs = self.ask(patience, |abi| abi.jobs(Selection::Number(number)))?;
                let waiting = |job: &Job| job.candidate.is_some() && job.state == JobState::Pending;
                if jobs.iter().any(waiting) {
                    Err(error.at(format_args!("job {id} is held")))
                } else {
                    Ok(())
                }
            }
            done => done,
        }
    }
}

fn is_held(jobs: &[Job], number: u32) -> bool {
    jobs.iter().any(|job| job.id.number == number && job.reason == "JobHeldUser")
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn job(number: u32, state: JobState, candidate: bool) -> Job {
        let candidate = candidate.then(|| {
            Box::new(Candidate { stays_held: false, priority: None, mail_user: String::new() })
        });
        Job { state, candidate, ..Job::unknown(JobId::new(number)) }
    }

    fn winner(jobs: &[Job]) -> Option<u32> {
        Election::among(&jobs.iter().collect::<Vec<_>>()).winner.map(|(number, _)| number)
    }

    #[test]
    fn a_released_job_wins_and_a_cancelled_candidate_never_does() {
        use JobState::*;
        assert_eq!(winner(&[job(1, Pending, true), job(2, Cancelled, false)]), Some(2));
        assert_eq!(winner(&[job(1, Cancelled, true), job(2, Pending, true)]), Some(2));
        assert_eq!(winner(&[job(1, Cancelled, true)]), None);
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn every_look_agrees_on_the_first_even_as_numbers_wrap(
            before_wrap in 0..5u32, gaps in prop::collection::vec(1..4u32, 1..6),
        ) {
            const LAST: u32 = 67_043_328;
            let mut number = LAST - before_wrap - 1;
            let mut next = |gap| {
                number = (number + gap - 1) % LAST + 1;
                job(number, JobState::Pending, true)
            };
            let jobs: Vec<_> = gaps.into_iter().map(&mut next).collect();
            for seen in 1..=jobs.len() {
                prop_assert_eq!(winner(&jobs[..seen]), Some(jobs[0].id.number));
            }
        }
    }
}

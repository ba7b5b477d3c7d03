//! Events, and working out which a job's record implies.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::values::{Job, JobState, seconds};

/// Something that happened to a job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// What happened.
    #[serde(rename = "event")]
    pub kind: EventKind,
    /// When, by Slurm's clock; where Slurm does not say, when it was noticed. For a gap, its start.
    #[serde(serialize_with = "seconds")]
    pub time: SystemTime,
    /// The job as it was when this was noticed, which may be in a later state. A gap has none.
    #[serde(flatten)]
    pub job: Option<Job>,
}

/// The kinds of [`Event`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum EventKind {
    /// The job entered the queue.
    Submitted,
    /// It started.
    Started,
    /// It was suspended.
    Suspended,
    /// It was resumed.
    Resumed,
    /// It went back to the queue. That is not an end.
    Requeued,
    /// Its dependency can never be met, so it stays pending until someone changes or cancels it.
    Stuck,
    /// It ended, or has been forgotten and is `UNKNOWN`.
    Ended,
    /// The watcher was away for longer than Slurm remembers jobs, so events may have been missed.
    Gap,
}

/// What has been reported about a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Told {
    pub last: Phase,
    pub restarts: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Pending,
    Stuck,
    Running,
    Suspended,
    Ended,
}

/// The next event that takes `told` towards `job`, and what has been told after it.
pub fn next(told: Option<Told>, job: &Job) -> Option<(EventKind, Option<SystemTime>, Told)> {
    use {EventKind as Kind, Phase::*};
    let step = |kind, time, last| {
        let restarts = told.map_or(0, |told| told.restarts).max(job.restarts);
        Some((kind, time, Told { last, restarts }))
    };
    let Some(Told { last, restarts }) = told else {
        return match job.state {
            JobState::Unknown => step(Kind::Ended, None, Ended),
            _ => step(Kind::Submitted, job.submit_time, Pending),
        };
    };
    let pending = job.state == JobState::Pending;
    // A requeue resets the submit time only once the last run has been cleared away.
    let run_ended = job.expected_end.filter(|&end| pending && end <= SystemTime::now());
    let requeued = job.submit_time.max(run_ended);
    match last {
        _ if job.restarts > restarts => step(Kind::Requeued, requeued, Pending),
        Running | Suspended | Ended if pending => step(Kind::Requeued, requeued, Pending),
        Ended => None,
        Pending if job.is_stuck() => step(Kind::Stuck, None, Stuck),
        Pending | Stuck if job.start_time.is_some() && job.state != JobState::Configuring => {
            step(Kind::Started, job.start_time, Running)
        }
        Running if job.state == JobState::Suspended => {
            step(Kind::Suspended, job.suspend_time, Suspended)
        }
        Suspended if job.state == JobState::Running => {
            step(Kind::Resumed, job.suspend_time, Running)
        }
        _ if job.state.is_final() => step(Kind::Ended, job.end_time, Ended),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::values::JobId;
    use EventKind::*;

    fn kinds(states: &[(JobState, u32)]) -> Vec<EventKind> {
        let (mut told, mut kinds) = (None, Vec::new());
        for &(state, restarts) in states {
            let start_time =
                (!matches!(state, JobState::Pending | JobState::Unknown)).then(SystemTime::now);
            let job = Job { state, restarts, start_time, ..Job::unknown(JobId::new(1)) };
            while let Some((kind, _, after)) = next(told, &job) {
                kinds.push(kind);
                told = Some(after);
            }
        }
        kinds
    }

    #[test]
    fn what_happened_between_two_looks_is_filled_in() {
        use JobState::{Completed, Completing, Pending, Running, Unknown};
        assert_eq!(kinds(&[(Completed, 0), (Completed, 0)]), [Submitted, Started, Ended]);
        assert_eq!(
            kinds(&[(Running, 0), (Completed, 1)]),
            [Submitted, Started, Requeued, Started, Ended]
        );
        assert_eq!(
            kinds(&[(Completing, 0), (Pending, 1), (Pending, 1)]),
            [Submitted, Started, Requeued]
        );
        assert_eq!(
            kinds(&[(JobState::Suspended, 0), (Running, 0)]),
            [Submitted, Started, Suspended, Resumed]
        );
        assert_eq!(kinds(&[(Pending, 0), (Unknown, 0)]), [Submitted, Ended]);
        assert_eq!(kinds(&[(Unknown, 0)]), [Ended]);
    }
}

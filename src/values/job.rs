//! What is known about a job.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::key::{Candidate, Key};
use super::{JobId, JobState, Part, TimeLimit};

/// One job, array task or heterogeneous component, as Slurm last reported it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Job {
    /// Its id.
    pub id: JobId,
    /// Its state. Only [`JobState::Completed`] is a success, whatever the exit code.
    pub state: JobState,
    /// What its script exited with, if it has ended by exiting.
    pub exit_code: Option<u8>,
    /// The signal that killed its script, if one did.
    pub signal: Option<u8>,
    /// Why it is pending or why it failed, in Slurm's words; empty if there is no reason.
    pub reason: String,
    /// Its name.
    pub name: String,
    /// Its comment.
    pub comment: String,
    /// Its owner.
    pub user_id: Option<u32>,
    /// Its partition; several, separated by commas, while a job that named several is pending.
    pub partition: String,
    /// Its nodes as a host list such as `n[1-3]`; empty until it starts.
    pub nodes: String,
    /// How many nodes it has or asks for.
    pub node_count: u32,
    /// Its time limit, unless it is yet to take the partition's.
    pub time_limit: Option<TimeLimit>,
    /// The directory that it starts in.
    pub directory: PathBuf,
    /// When it was submitted or last requeued.
    pub submit_time: Option<SystemTime>,
    /// When it started, if it has.
    pub start_time: Option<SystemTime>,
    /// When it ended, if it has.
    pub end_time: Option<SystemTime>,
    /// How many times it has been requeued.
    pub restarts: u32,
    /// What it still waits for, as Slurm shows it; empty if nothing.
    pub dependency: String,
    /// Its priority; 0 is a hold.
    pub priority: u32,
    /// When the scheduler expects it to start, if it is pending and the scheduler has an idea.
    pub expected_start: Option<SystemTime>,
    /// When its run ends or ended. For a running job that is its time limit, which a suspension puts off.
    pub(crate) expected_end: Option<SystemTime>,
    /// When it was last suspended or resumed.
    pub(crate) suspend_time: Option<SystemTime>,
    /// Whether it has been cancelled, even if it is still completing.
    pub(crate) cancelled: bool,
    pub(crate) key: Option<Key>,
    pub(crate) candidate: Option<Box<Candidate>>,
    /// The number that Slurm gave this very record; tasks and components each have their own.
    pub(crate) own_number: u32,
}

impl Job {
    pub(crate) const NEVER_SATISFIED: &str = "DependencyNeverSatisfied";

    /// A job about which nothing can be learned.
    pub(crate) fn unknown(id: JobId) -> Self {
        Self {
            id,
            state: JobState::Unknown,
            exit_code: None,
            signal: None,
            reason: String::new(),
            name: String::new(),
            comment: String::new(),
            user_id: None,
            partition: String::new(),
            nodes: String::new(),
            node_count: 0,
            time_limit: None,
            directory: PathBuf::new(),
            submit_time: None,
            start_time: None,
            end_time: None,
            restarts: 0,
            dependency: String::new(),
            priority: 0,
            expected_start: None,
            expected_end: None,
            suspend_time: None,
            cancelled: false,
            key: None,
            candidate: None,
            own_number: id.number,
        }
    }

    /// Whether the job ran and completed.
    pub fn succeeded(&self) -> bool {
        self.state == JobState::Completed
    }

    /// Whether it is pending on a dependency that can never be met, its own or one further back.
    pub fn is_stuck(&self) -> bool {
        self.state == JobState::Pending && self.reason == Self::NEVER_SATISFIED
    }

    /// The status that `sbatch --wait` would exit with, but never 0 unless the job completed.
    pub fn exit_status(&self) -> u8 {
        if self.succeeded() { 0 } else { self.exit_code.unwrap_or(1).max(1) }
    }

    /// How squeue names several tasks of one array, `12_[1-3,7]`; or one job's id.
    pub fn group_name(jobs: &[Job]) -> String {
        let index =
            |job: &Job| if let Part::Task(index) = job.id.part { Some(index) } else { None };
        match jobs {
            [] => String::new(),
            [only] => only.id.to_string(),
            [first, ..] => format!(
                "{}_[{}]",
                first.id.number,
                super::host_list::ranges(&jobs.iter().filter_map(index).collect::<Vec<_>>())
            ),
        }
    }

    /// Whether `id` means this job, or the array or heterogeneous job that it is part of.
    pub(crate) fn answers_to(&self, id: JobId) -> bool {
        let numbered = match id.part {
            Part::Whole => id.number == self.id.number || id.number == self.own_number,
            part => id.number == self.id.number && part == self.id.part,
        };
        numbered && id.token.is_none_or(|token| self.tag() == Some(token.tag()))
    }

    pub(crate) fn tag(&self) -> Option<u32> {
        self.id.token.map(|token| token.tag())
    }

    /// One record for all the parts of `id`: that of the part which decides its state. The whole
    /// runs while any part does, and has completed only if every part has.
    pub(crate) fn summary(id: JobId, parts: Vec<Job>) -> Job {
        let weight = |job: &Job| match job.state {
            JobState::Completed => 0,
            JobState::Unknown => 1,
            state if state.is_final() => 2,
            JobState::Completing => 4,
            JobState::Pending if job.is_stuck() => 3,
            JobState::Pending => 5,
            _ => 6,
        };
        let start_time = parts.iter().filter_map(|job| job.start_time).min();
        let end_time = parts.iter().filter_map(|job| job.end_time).max();
        let deciding = parts.into_iter().rev().max_by_key(|job| (weight(job), job.exit_status()));
        let mut job = deciding.unwrap_or_else(|| Job::unknown(id));
        job.id = id.with_token(id.token.or(job.id.token));
        job.start_time = start_time;
        job.end_time = end_time.filter(|_| job.state.is_final());
        job
    }
}

/// How a job's script ended.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Ending {
    pub exit_code: Option<u8>,
    pub signal: Option<u8>,
}

impl Ending {
    /// Reads the wait status that Slurm keeps. Where no script's status reached it, Slurm stores
    /// 0, 1 or a marker there, which must not pass for "exit 0" or "SIGHUP".
    pub fn from_status(status: u32, state: JobState, script_ran: bool) -> Self {
        const LAST_SIGNAL: u32 = 64;
        let (code, signal) = (status >> 8, status & 0x7f);
        let placeholder = match status {
            0 => state != JobState::Completed,
            1 => state != JobState::Failed,
            // When a launch fails it is one of Slurm's error numbers, which has bits in both bytes.
            _ => code > 0xff || signal > LAST_SIGNAL || (code != 0 && signal != 0),
        };
        if !script_ran || !state.is_final() || placeholder {
            Self::default()
        } else if signal != 0 {
            Self { exit_code: None, signal: Some(signal as u8) }
        } else {
            Self { exit_code: Some(code as u8), signal: None }
        }
    }
}

/// Seconds since 1970, which is how Slurm, the JSON output and the C ABI give times.
pub(crate) fn unix_seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs())
}

impl Serialize for Job {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut out = serializer.serialize_struct("Job", 20)?;
        out.serialize_field("id", &format_args!("{}", self.id))?;
        out.serialize_field("state", self.state.name())?;
        out.serialize_field("exit_code", &self.exit_code)?;
        out.serialize_field("signal", &self.signal)?;
        out.serialize_field("reason", &self.reason)?;
        out.serialize_field("name", &self.name)?;
        out.serialize_field("comment", &self.comment)?;
        out.serialize_field("user_id", &self.user_id)?;
        out.serialize_field("partition", &self.partition)?;
        out.serialize_field("nodes", &self.nodes)?;
        out.serialize_field("node_count", &self.node_count)?;
        out.serialize_field("time_limit_minutes", &self.time_limit.and_then(TimeLimit::minutes))?;
        out.serialize_field("directory", &self.directory.to_string_lossy())?;
        out.serialize_field("submit_time", &self.submit_time.map(unix_seconds))?;
        out.serialize_field("start_time", &self.start_time.map(unix_seconds))?;
        out.serialize_field("end_time", &self.end_time.map(unix_seconds))?;
        out.serialize_field("restarts", &self.restarts)?;
        out.serialize_field("dependency", &self.dependency)?;
        out.serialize_field("priority", &self.priority)?;
        out.serialize_field("expected_start", &self.expected_start.map(unix_seconds))?;
        out.end()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use JobState::*;

    #[test]
    fn placeholders_are_neither_codes_nor_signals() {
        let read = |status, state| {
            let Ending { exit_code, signal } = Ending::from_status(status, state, true);
            (exit_code, signal)
        };
        assert_eq!(read(0, Completed), (Some(0), None));
        assert_eq!(read(3 << 8, Failed), (Some(3), None));
        assert_eq!(read(0x80 | 11, Failed), (None, Some(11)));
        assert_eq!(read(15, Timeout), (None, Some(15)));
        for (status, state) in
            [(0, Cancelled), (1, NodeFail), (4021, Failed), (253, OutOfMemory), (!1, Cancelled)]
        {
            assert_eq!(read(status, state), (None, None), "{status} {state}");
        }
    }

    #[test]
    fn an_array_completes_only_if_every_task_does() {
        let id = JobId::new(7);
        let summary = |states: &[JobState]| {
            let parts = states.iter().map(|&state| Job { state, ..Job::unknown(id) });
            Job::summary(id, parts.collect()).state
        };
        assert_eq!(summary(&[Completed, Completed]), Completed);
        assert_eq!(summary(&[Completed, Unknown]), Unknown);
        assert_eq!(summary(&[Unknown, Failed, Completed]), Failed);
        assert_eq!(summary(&[Failed, Pending]), Pending);
        assert_eq!(summary(&[Pending, Running, Failed]), Running);
        assert_eq!(summary(&[]), Unknown);
    }
}

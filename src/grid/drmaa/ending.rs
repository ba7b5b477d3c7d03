//! A job's state and end, as DRMAA tells them.

use nix::sys::signal::Signal;

use crate::values::{Job, JobState, unix_seconds};

/// Only a job that ended by its own exit has exited: a cancelled one that then exits with 0 has not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(u8),
    Signalled(u8),
    /// It never ran, or nothing says how it ended.
    Aborted,
}

impl Ending {
    pub fn of(job: &Job) -> Self {
        match (job.state, job.exit_code, job.signal) {
            (JobState::Completed, ..) => Self::Exited(0),
            (JobState::Failed, Some(code @ 1..), _) => Self::Exited(code),
            (_, _, Some(signal)) => Self::Signalled(signal),
            (JobState::OutOfMemory, ..) => Self::Signalled(libc::SIGKILL as u8),
            (JobState::Cancelled | JobState::Timeout | JobState::Preempted, ..)
                if job.start_time.is_some() =>
            {
                Self::Signalled(libc::SIGTERM as u8)
            }
            _ => Self::Aborted,
        }
    }

    pub fn to_status(self) -> i32 {
        match self {
            Self::Exited(code) => i32::from(code) << 8,
            Self::Signalled(signal) => signal.into(),
            Self::Aborted => -1,
        }
    }

    pub fn from_status(status: i32) -> Self {
        match status.to_le_bytes() {
            [0, code, 0, 0] => Self::Exited(code),
            [signal, 0, 0, 0] => Self::Signalled(signal),
            _ => Self::Aborted,
        }
    }

    /// Some callers read this whatever the end was, so it is 0 only for a success.
    pub fn exit_status(self) -> i32 {
        match self {
            Self::Exited(code) => code.into(),
            Self::Signalled(signal) => 128 + i32::from(signal),
            Self::Aborted => 1,
        }
    }

    pub fn signal_name(self) -> String {
        let Self::Signalled(number) = self else { return String::new() };
        Signal::try_from(i32::from(number))
            .map_or(format!("SIG{number}"), |signal| signal.to_string())
    }
}

/// One of the `DRMAA_PS_` numbers.
pub fn program_state(job: &Job) -> i32 {
    match (job.state, &*job.reason) {
        (JobState::Pending, "JobHeldUser") => 0x12,
        (JobState::Pending, _) if job.priority == 0 => 0x11,
        (JobState::Pending | JobState::Configuring, _) => 0x10,
        (JobState::Running | JobState::Completing, _) => 0x20,
        (JobState::Suspended, _) => 0x22,
        (JobState::Completed, _) => 0x30,
        _ => 0x40,
    }
}

/// `name=value` for what the controller knows.
pub fn usage(job: &Job) -> Vec<String> {
    let [submitted, started, ended] =
        [job.submit_time, job.start_time, job.end_time].map(|time| time.map_or(0, unix_seconds));
    vec![
        format!("submission_time={submitted}"),
        format!("start_time={started}"),
        format!("end_time={ended}"),
        format!("walltime={}", job.start_time.map_or(0, |_| ended.saturating_sub(started))),
        format!("hosts={}", job.nodes),
        format!("queue={}", job.partition),
        format!("state={}", job.state),
    ]
}

//! What can be done to a job.

use std::ffi::{OsStr, OsString};
use std::str::FromStr;

use nix::sys::signal::Signal;

use super::{Error, Result, TimeLimit, digits};

/// Something to do to a job, a whole array or one task.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// End it. A job that has already ended is left as it is.
    Cancel,
    /// Send the signal with this number.
    Signal(u16, Reach),
    /// Keep it from starting.
    Hold,
    /// Undo a hold.
    Release,
    /// Stop its processes. Only an operator may.
    Suspend,
    /// Undo a suspension.
    Resume,
    /// End it if it is running, and put it back in the queue.
    Requeue {
        /// Whether to hold it there.
        hold: bool,
    },
    /// Change it.
    Update(JobUpdate),
}

/// Which of a job's processes get a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// The tasks of its steps, but not the batch script; what `scancel --signal` does.
    Steps,
    /// The shell that runs the batch script, and nothing else.
    BatchShell,
    /// The script, its children and the steps.
    Everything,
}

/// Changes to a job. What is `None` stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct JobUpdate {
    /// Only an operator may raise it.
    pub time_limit: Option<TimeLimit>,
    /// Only an operator may raise it; 0 is a hold.
    pub priority: Option<u32>,
    /// Only an operator may make it negative.
    pub nice: Option<i32>,
    /// Only while it is pending.
    pub partition: Option<OsString>,
    /// Its name.
    pub name: Option<OsString>,
    /// Its comment.
    pub comment: Option<OsString>,
    /// In Slurm's syntax; empty removes it. Only while it is pending.
    pub dependency: Option<OsString>,
    /// Empty is the job's owner.
    pub mail_user: Option<OsString>,
}

impl JobUpdate {
    /// Sets the change that `slurmlink update` calls `--{option}`.
    pub fn set(&mut self, option: &str, value: &OsStr) -> Result<()> {
        let text = value.to_string_lossy();
        let wrong = |_| Error::invalid(format!("{option}: {text:?} is not a whole number"));
        match option {
            "time" => self.time_limit = Some(text.parse()?),
            "priority" => self.priority = Some(text.parse().map_err(wrong)?),
            "nice" => self.nice = Some(text.parse().map_err(wrong)?),
            "partition" => self.partition = Some(value.into()),
            "job-name" => self.name = Some(value.into()),
            "comment" => self.comment = Some(value.into()),
            "dependency" => self.dependency = Some(value.into()),
            "mail-user" => self.mail_user = Some(value.into()),
            _ => {
                return Err(Error::invalid(format!(
                    "{option:?} is not something that can be changed, such as time"
                )));
            }
        }
        Ok(())
    }
}

impl Action {
    /// Whether doing it twice is the same as doing it once.
    pub(crate) fn can_repeat(&self) -> bool {
        matches!(self, Self::Cancel | Self::Hold | Self::Release | Self::Update(_))
    }
}

/// The number of the signal written as `USR1`, `SIGUSR1` or `10`.
pub fn signal_number(text: &str) -> Result<u16> {
    let name = text.to_ascii_uppercase();
    let named = Signal::from_str(&format!("SIG{}", name.trim_start_matches("SIG")));
    let number =
        named.map(|signal| signal as u16).ok().or(digits(text).filter(|&number| number > 0));
    number.ok_or_else(|| Error::invalid(format!("{text:?} is not a signal such as USR1 or 10")))
}

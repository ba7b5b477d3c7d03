//! Where a job is in its life.

use std::fmt;
use std::str::FromStr;

use super::Error;

macro_rules! states {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $short:literal;)*) => {
        /// A job's state, with Slurm's names.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum JobState {
            $($(#[$doc])* $variant,)*
        }

        impl JobState {
            /// Every state.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Slurm's name for it, such as `OUT_OF_MEMORY`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// squeue's abbreviation for it, such as `OOM`.
            pub fn short_name(self) -> &'static str {
                match self { $(Self::$variant => $short),* }
            }
        }
    };
}

states! {
    /// Slurm no longer knows the job, or never did. Its fate cannot be learned.
    #[default]
    Unknown = "UNKNOWN", "?";
    /// Waiting to start, for the first time or after a requeue.
    Pending = "PENDING", "PD";
    /// It has nodes, which are being made ready.
    Configuring = "CONFIGURING", "CF";
    /// Running.
    Running = "RUNNING", "R";
    /// Stopped, to be resumed.
    Suspended = "SUSPENDED", "S";
    /// Its processes are ending. Slurm may yet requeue it.
    Completing = "COMPLETING", "CG";
    /// Its script exited with 0.
    Completed = "COMPLETED", "CD";
    /// Its script exited with another code, was killed by a signal, or could not be started.
    Failed = "FAILED", "F";
    /// Someone cancelled it.
    Cancelled = "CANCELLED", "CA";
    /// It reached its time limit.
    Timeout = "TIMEOUT", "TO";
    /// It was killed for using too much memory.
    OutOfMemory = "OUT_OF_MEMORY", "OOM";
    /// One of its nodes failed.
    NodeFail = "NODE_FAIL", "NF";
    /// It was ended to make room for another job.
    Preempted = "PREEMPTED", "PR";
    /// One of its nodes did not boot.
    BootFail = "BOOT_FAIL", "BF";
    /// It could not end by its deadline.
    Deadline = "DEADLINE", "DL";
}

impl JobState {
    /// Whether there is nothing more to wait for. That includes [`Unknown`](Self::Unknown).
    pub fn is_final(self) -> bool {
        use JobState::*;
        !matches!(self, Pending | Configuring | Running | Suspended | Completing)
    }
}

impl fmt::Display for JobState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for JobState {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let named = |state: &&Self| {
            [state.name(), state.short_name()].iter().any(|name| name.eq_ignore_ascii_case(text))
        };
        Self::ALL.iter().find(named).copied().ok_or_else(|| {
            Error::invalid(format!("{text:?} is not a job state such as PENDING or RUNNING"))
        })
    }
}

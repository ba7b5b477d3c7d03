//! The library's one error type.

use std::ffi::OsStr;
use std::fmt::Display;

/// The result of anything in slurmlink that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in words and as a [kind](Error::kind).
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    slurm_code: Option<i32>,
    key: Option<Box<OsStr>>,
}

/// The classes of failure that a caller may want to treat differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option, script, id or other input is wrong.
    Invalid,
    /// The input is valid for Slurm, but slurmlink cannot honour it.
    Unsupported,
    /// No usable libslurm was found, or it has stopped working.
    Library,
    /// The configuration is missing or does not parse.
    Config,
    /// No credential could be made (munged is down), or the controller's was not accepted.
    Authentication,
    /// No controller took the connection. Nothing was sent.
    Unreachable,
    /// The controller is full, rate-limiting or in standby. It did nothing.
    Busy,
    /// The request was sent and no reply came.
    NoReply,
    /// The controller refused the request.
    Rejected,
    /// The caller may not do this.
    Denied,
    /// The controller does not know the job.
    NoSuchJob,
    /// A wait reached its timeout.
    TimedOut,
    /// A submission may or may not have made a job. Submitting again could make two.
    OutcomeUnknown,
    /// Ranks could not be started, or a node was lost.
    Launch,
    /// The operating system refused something.
    System,
}

impl Error {
    /// An error of `kind`.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), slurm_code: None, key: None }
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether making the same call again later is safe and may succeed.
    pub fn is_retryable(&self) -> bool {
        use ErrorKind::*;
        matches!(self.kind, Authentication | Unreachable | Busy | NoReply | TimedOut)
    }

    /// Slurm's own error number (see `slurm_errno.h`), when the failure came from Slurm.
    pub fn slurm_code(&self) -> Option<i32> {
        self.slurm_code
    }

    /// After a submission's [`ErrorKind::OutcomeUnknown`], the key that settles it.
    pub fn key(&self) -> Option<&OsStr> {
        self.key.as_deref()
    }

    /// The same error, saying first where it happened.
    pub fn at(mut self, place: impl Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn system(doing: impl Display, cause: impl Display) -> Self {
        Self::new(ErrorKind::System, format!("cannot {doing}: {cause}"))
    }

    pub(crate) fn with_key(mut self, key: &OsStr) -> Self {
        self.key = Some(key.into());
        self
    }

    pub(crate) fn with_slurm_code(mut self, code: i32) -> Self {
        self.slurm_code = Some(code);
        self
    }
}

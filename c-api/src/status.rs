//! Statuses, and the last error of each thread.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{self, AssertUnwindSafe};

use slurmlink::{Error, ErrorKind, Result};

use crate::pointers::c_string;

/// How a call went. Later versions may add values.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum slk_status {
    /// Success.
    SLK_OK = 0,
    /// An argument, option, script or id is wrong.
    SLK_INVALID = 1,
    /// The input is valid for Slurm, but slurmlink cannot honour it.
    SLK_UNSUPPORTED = 2,
    /// No usable libslurm was found, or it has stopped working.
    SLK_LIBRARY = 3,
    /// The configuration is missing or does not parse.
    SLK_CONFIG = 4,
    /// No credential could be made: munged is down.
    SLK_AUTHENTICATION = 5,
    /// No controller took the connection. Nothing was sent.
    SLK_UNREACHABLE = 6,
    /// The controller is full, rate-limiting or in standby. It did nothing.
    SLK_BUSY = 7,
    /// The request was sent and no reply came.
    SLK_NO_REPLY = 8,
    /// The controller refused the request.
    SLK_REJECTED = 9,
    /// The caller may not do this.
    SLK_DENIED = 10,
    /// The controller does not know the job.
    SLK_NO_SUCH_JOB = 11,
    /// A wait reached its timeout.
    SLK_TIMED_OUT = 12,
    /// A submission may or may not have made a job. Submitting again could make two.
    SLK_OUTCOME_UNKNOWN = 13,
    /// Ranks could not be started, or a node was lost.
    SLK_LAUNCH = 14,
    /// The operating system refused something.
    SLK_SYSTEM = 15,
    /// A fault in slurmlink itself.
    SLK_INTERNAL = 16,
}

impl From<ErrorKind> for slk_status {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::Invalid => Self::SLK_INVALID,
            ErrorKind::Unsupported => Self::SLK_UNSUPPORTED,
            ErrorKind::Library => Self::SLK_LIBRARY,
            ErrorKind::Config => Self::SLK_CONFIG,
            ErrorKind::Authentication => Self::SLK_AUTHENTICATION,
            ErrorKind::Unreachable => Self::SLK_UNREACHABLE,
            ErrorKind::Busy => Self::SLK_BUSY,
            ErrorKind::NoReply => Self::SLK_NO_REPLY,
            ErrorKind::Rejected => Self::SLK_REJECTED,
            ErrorKind::Denied => Self::SLK_DENIED,
            ErrorKind::NoSuchJob => Self::SLK_NO_SUCH_JOB,
            ErrorKind::TimedOut => Self::SLK_TIMED_OUT,
            ErrorKind::OutcomeUnknown => Self::SLK_OUTCOME_UNKNOWN,
            ErrorKind::Launch => Self::SLK_LAUNCH,
            ErrorKind::System => Self::SLK_SYSTEM,
            _ => Self::SLK_INTERNAL,
        }
    }
}

#[derive(Default)]
struct Failure {
    message: CString,
    retryable: bool,
    key: Option<CString>,
}

thread_local! {
    static LAST: RefCell<Failure> = RefCell::default();
}

/// Runs the body of a C function: an error or a panic becomes a status.
pub fn run(body: impl FnOnce() -> Result<()>) -> slk_status {
    let (status, error) = match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return slk_status::SLK_OK,
        Ok(Err(error)) => (error.kind().into(), error),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
            (
                slk_status::SLK_INTERNAL,
                Error::new(ErrorKind::System, format!("a fault in slurmlink: {text}")),
            )
        }
    };
    let key = error.key().map(|key| c_string(key.as_encoded_bytes()));
    let failure =
        Failure { message: c_string(error.to_string()), retryable: error.is_retryable(), key };
    let _ = LAST.try_with(|last| last.replace(failure));
    status
}

/// This thread's last failure in words, or "" if it has had none. Valid until its next failure.
#[unsafe(no_mangle)]
pub extern "C" fn slk_last_error() -> *const c_char {
    LAST.try_with(|last| last.borrow().message.as_ptr()).unwrap_or(c"".as_ptr())
}

/// Whether repeating this thread's last failed call later is safe and may succeed.
#[unsafe(no_mangle)]
pub extern "C" fn slk_last_error_is_retryable() -> bool {
    LAST.try_with(|last| last.borrow().retryable).unwrap_or(false)
}

/// After a submission's SLK_OUTCOME_UNKNOWN, the key that settles it: set it as the spec's "key"
/// and submit again, to get the job or else make it. Otherwise NULL. Valid as slk_last_error is.
#[unsafe(no_mangle)]
pub extern "C" fn slk_last_error_key() -> *const c_char {
    let key = LAST.try_with(|last| last.borrow().key.as_ref().map(|key| key.as_ptr()));
    key.ok().flatten().unwrap_or(std::ptr::null())
}

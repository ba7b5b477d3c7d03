//! What DRMAA 1.0 means in slurmlink's terms. `c-api/drmaa` is its C binding.

mod ending;
mod follower;
mod session;
mod template;
mod times;

pub use ending::{Ending, program_state, usage};
pub use session::{ALL, ANY, Control, Session};
pub use template::{ATTRIBUTES, Template, VECTOR_ATTRIBUTES};

use crate::values::{Error, ErrorKind};

/// DRMAA's error numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Internal = 1,
    Communication = 2,
    Authorization = 3,
    InvalidArgument = 4,
    NoActiveSession = 5,
    InvalidContact = 7,
    InitFailed = 10,
    AlreadyActiveSession = 11,
    InvalidFormat = 13,
    InvalidValue = 14,
    TryLater = 16,
    Denied = 17,
    InvalidJob = 18,
    ResumeInconsistent = 19,
    SuspendInconsistent = 20,
    HoldInconsistent = 21,
    ReleaseInconsistent = 22,
    Timeout = 23,
    NoMoreElements = 25,
}

/// An error number, and the cause in words.
#[derive(Debug)]
pub struct Failure(pub Code, pub String);

pub type Result<T> = std::result::Result<T, Failure>;

impl Code {
    pub fn because(self, why: impl ToString) -> Failure {
        Failure(self, why.to_string())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match error.kind() {
            ErrorKind::Invalid => Code::InvalidValue,
            ErrorKind::Unsupported | ErrorKind::Rejected => Code::Denied,
            ErrorKind::Authentication | ErrorKind::Denied => Code::Authorization,
            ErrorKind::Unreachable | ErrorKind::NoReply | ErrorKind::OutcomeUnknown => {
                Code::Communication
            }
            ErrorKind::Busy => Code::TryLater,
            ErrorKind::NoSuchJob => Code::InvalidJob,
            _ => Code::Internal,
        };
        code.because(error)
    }
}

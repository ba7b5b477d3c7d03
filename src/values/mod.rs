//! Plain values that every other layer uses. Nothing here knows libslurm.

mod action;
mod array;
mod cluster;
mod environment;
mod error;
mod features;
pub(crate) mod host_list;
mod job;
mod job_id;
pub(crate) mod key;
pub(crate) mod lines;
mod memory;
mod state;
pub(crate) mod stored;
pub(crate) mod text_file;
mod time_limit;

pub use action::{Action, JobUpdate, Reach, signal_number};
pub use array::ArraySpec;
pub(crate) use cluster::seconds;
pub use cluster::{Estimate, License, NodeInfo, Queue, QueueLoad, Reservation, Step};
pub(crate) use environment::Environment;
pub use error::{Error, ErrorKind, Result};
pub use features::{JobType, Need, Offer};
pub use job::Job;
pub(crate) use job::{Ending, unix_seconds};
pub use job_id::{JobId, Part, Token};
pub use lines::Lines;
pub use memory::Memory;
pub use state::JobState;
pub use time_limit::TimeLimit;

/// Reads decimal digits and nothing else; `str::parse` would also take a sign.
pub(crate) fn digits<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

/// Settings for property tests: a fixed seed, so that every run tries the same cases.
#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(2205),
        failure_persistence: None,
        ..Default::default()
    }
}

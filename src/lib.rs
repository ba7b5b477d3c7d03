//! Submit, control and watch Slurm jobs through libslurm, and launch MPI ranks in an allocation.
//!
//! ```no_run
//! use slurmlink::{Client, JobSpec};
//!
//! let client = Client::open()?;
//! let id = client.submit(&JobSpec::wrap("hostname").name("hello"))?;
//! let job = client.wait(id, None)?;
//! println!("job {id} is {} with exit code {:?}", job.state, job.exit_code);
//! # Ok::<(), slurmlink::Error>(())
//! ```
//!
//! The library never exits, prints, or changes the signal handling of the program that links it.
//! Diagnostics go through [`tracing`].

mod client;
pub mod diagnostics;
mod kernel;
#[cfg(feature = "launch")]
pub mod launch;
mod native;
#[cfg(feature = "commands")]
pub mod sandbox;
mod spec;
mod values;

pub use client::{Client, ClientOptions, JobFilter};
pub use slurm_sys::Release;
pub use spec::{After, JobSpec, Reporting, option_help};
pub use values::{
    ArraySpec, Error, ErrorKind, Job, JobId, JobState, Memory, Part, Result, TimeLimit, Token,
};

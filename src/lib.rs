//! Submit, control and watch Slurm jobs through libslurm, and launch MPI ranks in an allocation.
//!
//! ```no_run
#![doc = include_str!("../examples/hello.rs")]
//! ```
//!
//! The library never exits, prints, or changes the signal handling of the program that links it.
//! Diagnostics go through [`tracing`].

mod client;
pub mod diagnostics;
#[cfg(feature = "grid")]
pub mod grid;
mod kernel;
#[cfg(feature = "launch")]
pub mod launch;
mod native;
#[cfg(feature = "commands")]
pub mod sandbox;
mod spec;
mod values;

pub use client::{
    BulkOptions, Client, ClientOptions, Cursor, Event, EventKind, Finding, Health, JobFilter,
    Owners, Watcher, diagnose, user_id,
};
pub use slurm_sys::Release;
pub use spec::{After, Graph, JobSpec, Reporting, option_help, option_names};
pub use values::{
    Action, ArraySpec, Error, ErrorKind, Estimate, Job, JobId, JobState, JobType, JobUpdate,
    License, Lines, Memory, Need, NodeInfo, Offer, Part, Queue, QueueLoad, Reach, Reservation,
    Result, Step, TimeLimit, Token, signal_number,
};

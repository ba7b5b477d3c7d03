//! The C ABI: translation to and from the `slurmlink` crate, and nothing else.
//!
//! The doc comments become `include/slurmlink.h`, whose head states the safety contract of every
//! function: each pointer is NULL or valid for its type.
#![allow(unsafe_code, non_camel_case_types, clippy::missing_safety_doc)]

mod client;
mod cluster;
mod control;
mod inside;
mod job;
mod job_id;
mod log;
mod many;
mod plan;
mod pointers;
mod spec;
mod status;
mod table;
mod watcher;

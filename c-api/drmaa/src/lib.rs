//! The DRMAA 1.0 C binding: translation to and from `slurmlink::grid::drmaa`, and nothing else.
//!
//! `include/drmaa.h` describes each function. Every pointer is NULL or valid for its type, and each
//! buffer has the size that comes with it.
#![allow(unsafe_code, clippy::missing_safety_doc, clippy::too_many_arguments)]

mod jobs;
mod lists;
mod pointers;
mod session;
mod status;
mod template;

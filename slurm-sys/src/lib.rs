//! Raw bindings to libslurm.
//!
//! libslurm's structs change in every release, so there is one generated module for each release
//! that the build carries (`v22_05`, `v24_11`, ...). [`Library::open`] learns a library's release
//! without touching a struct, and refuses one that is not carried.
//!
//! Each module also has a macro for every known release, which keeps one of two branches:
//! `since_24_11! {{ newer code } else { older code }}`.

mod library;
mod release;
mod search;

pub use generated::*;
pub use libloading;
pub use library::{Library, OpenError};
pub use release::Release;
pub use search::candidates;

#[allow(warnings, unsafe_code, clippy::all, clippy::undocumented_unsafe_blocks)]
mod generated {
    use crate::Release;
    include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
}

#[doc(hidden)]
#[macro_export]
macro_rules! first_branch {
    ({ $($first:tt)* } $(else { $($second:tt)* })?) => { $($first)* };
}

#[doc(hidden)]
#[macro_export]
macro_rules! second_branch {
    ({ $($first:tt)* } $(else { $($second:tt)* })?) => { $($($second)*)? };
}

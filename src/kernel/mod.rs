//! What slurmlink needs of Linux and libc that the standard library does not offer.
#![allow(unsafe_code)]

#[cfg(feature = "launch")]
pub mod descendants;
#[cfg(feature = "launch")]
pub mod libpmix;
#[cfg(feature = "launch")]
pub mod process;
#[cfg(feature = "launch")]
pub mod spawn;

use std::ffi::{CStr, c_char};

/// Shows `visit` each `NAME=value` of the process. `std::env::vars_os` makes two allocations for
/// each, which is a measurable part of a submission.
pub fn each_variable(mut visit: impl FnMut(&[u8])) {
    unsafe extern "C" {
        static environ: *const *const c_char;
    }
    // SAFETY: `environ` is null or a null-terminated array of C strings. Whoever changes it must
    // keep other threads from reading it meanwhile, in Rust as in C.
    unsafe {
        let mut entry = environ;
        while !entry.is_null() && !(*entry).is_null() {
            visit(CStr::from_ptr(*entry).to_bytes());
            entry = entry.add(1);
        }
    }
}

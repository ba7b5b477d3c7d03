//! Reading a job's status, and naming errors.

use std::ffi::{CStr, c_char, c_int};

use slurmlink::grid::drmaa::{Ending, Result};

use crate::pointers::{Buffer, required};

fn tell(out: Option<&mut c_int>, status: c_int, question: fn(Ending) -> c_int) -> Result<()> {
    *required(out)? = question(Ending::from_status(status));
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_wifexited(
    out: Option<&mut c_int>,
    status: c_int,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || tell(out, status, |it| matches!(it, Ending::Exited(_)).into()))
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_wexitstatus(
    out: Option<&mut c_int>,
    status: c_int,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || tell(out, status, Ending::exit_status))
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_wifsignaled(
    out: Option<&mut c_int>,
    status: c_int,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || tell(out, status, |it| matches!(it, Ending::Signalled(_)).into()))
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_wifaborted(
    out: Option<&mut c_int>,
    status: c_int,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || tell(out, status, |it| (it == Ending::Aborted).into()))
}

/// 0 is also the standard's answer for "not known".
#[unsafe(no_mangle)]
pub extern "C" fn drmaa_wcoredump(
    out: Option<&mut c_int>,
    status: c_int,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || tell(out, status, |_| 0))
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_wtermsig(
    name: Buffer,
    size: usize,
    status: c_int,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || name.fill(size, Ending::from_status(status).signal_name()))
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_strerror(number: c_int) -> *const c_char {
    const MEANINGS: [&CStr; 26] = [
        c"success",
        c"an internal error",
        c"Slurm cannot be reached",
        c"not authorised",
        c"an argument is wrong",
        c"there is no session",
        c"out of memory",
        c"the contact is wrong",
        c"the default contact cannot be used",
        c"there is no default contact",
        c"Slurm cannot be used",
        c"there is a session already",
        c"the session cannot be ended",
        c"an attribute has the wrong form",
        c"an attribute has a wrong value",
        c"attributes conflict",
        c"try again later",
        c"Slurm refused the job",
        c"there is no such job",
        c"the job is not suspended",
        c"the job is not running",
        c"the job cannot be held",
        c"the job is not held",
        c"the wait timed out",
        c"the job's usage is not known",
        c"the list has no more",
    ];
    MEANINGS.get(number as usize).unwrap_or(&c"an unknown error").as_ptr()
}

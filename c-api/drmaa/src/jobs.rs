//! Submitting, controlling and waiting.

use std::ffi::{c_int, c_long};
use std::time::Duration;

use slurmlink::grid::drmaa::{Code, Control, Ending, Result, program_state, usage};

use crate::lists::{ListOut, give};
use crate::pointers::{Buffer, Text, Texts, required};
use crate::session::session;
use crate::template::{Shared, reading};

/// An id that was cut short would name another job, so the room is checked before anything is done.
const ID_LENGTH: usize = 10;

fn timeout(seconds: c_long) -> Result<Option<Duration>> {
    match seconds {
        -1 => Ok(None),
        0.. => Ok(Some(Duration::from_secs(seconds as u64))),
        _ => Err(Code::InvalidArgument.because("a timeout is -1, or seconds")),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_run_job(
    id: Buffer,
    size: usize,
    template: Option<&Shared>,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || {
        let session = session()?;
        id.check(size, ID_LENGTH)?;
        id.fill(size, reading(template, |it| session.run_job(it))?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_run_bulk_jobs(
    out: ListOut,
    template: Option<&Shared>,
    first: c_int,
    last: c_int,
    step: c_int,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || {
        give(out, || reading(template, |it| session()?.run_bulk_jobs(it, first, last, step)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_control(
    id: Text,
    action: c_int,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || {
        use Control::*;
        let control = [Suspend, Resume, Hold, Release, Terminate].into_iter().nth(action as usize);
        session()?.control(
            &id.string()?,
            control.ok_or_else(|| Code::InvalidArgument.because("there is no such action"))?,
        )
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_job_ps(
    id: Text,
    state: Option<&mut c_int>,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || {
        *required(state)? = program_state(&session()?.job(&id.string()?)?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_synchronize(
    ids: Texts,
    seconds: c_long,
    dispose: c_int,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || {
        let ids = ids.all()?;
        let names = ids.iter().map(Text::string).collect::<Result<Vec<_>>>()?;
        session()?.synchronize(
            &names.iter().map(|name| &**name).collect::<Vec<_>>(),
            timeout(seconds)?,
            dispose != 0,
        )
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_wait(
    id: Text,
    ended: Buffer,
    size: usize,
    status: Option<&mut c_int>,
    seconds: c_long,
    resources: ListOut,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || {
        let (name, job) = session()?.wait(&id.string()?, timeout(seconds)?)?;
        // Each output is optional.
        status.into_iter().for_each(|status| *status = Ending::of(&job).to_status());
        let _ = (ended.fill(size, name), give(resources, || Ok(usage(&job))));
        Ok(())
    })
}

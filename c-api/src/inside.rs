//! For a program that runs inside a job.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use slurmlink::launch::{Allocation, Invocation, Outcome, Pack};

use crate::client::{inner, slk_client};
use crate::pointers::{give, invalid, words};
use crate::status::{run, slk_status};
use crate::table::slk_table;

/// Gets the nodes of the job that this process is inside, in Slurm's order, with no request.
/// Columns: name, tasks, cpus. Outside a job it is SLK_INVALID.
#[unsafe(no_mangle)]
pub extern "C" fn slk_allocation(out: Option<&mut MaybeUninit<Box<slk_table>>>) -> slk_status {
    run(|| give(out, || Ok(slk_table::new(&Allocation::from_environment()?.nodes))))
}

/// Gets the seconds until the job that this process is inside reaches its time limit, or
/// SLK_FOREVER. Each call is one request, so call it from one rank. Outside a job it is SLK_INVALID.
#[unsafe(no_mangle)]
pub extern "C" fn slk_time_left(
    client: Option<&slk_client>,
    out: Option<&mut MaybeUninit<i64>>,
) -> slk_status {
    run(|| give(out, || Ok(inner(client)?.time_left()?.map_or(-1, |left| left.as_secs() as i64))))
}

fn status_of(outcome: Outcome) -> i32 {
    outcome.failure.inspect(|failure| tracing::error!("{failure}"));
    outcome.status.into()
}

/// Does what `slurmlink run` does with these `count` words, on this process's standard streams, and
/// gets its exit status. A rank's failure is not the call's: its cause goes to the log callback.
/// slurmlink-agent must be on PATH.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_run(
    arguments: *const *const c_char,
    count: usize,
    out: Option<&mut MaybeUninit<i32>>,
) -> slk_status {
    // SAFETY: the header's contract.
    let launch = || match Invocation::from_args(unsafe { words(arguments, count) }?, false)? {
        Invocation::Run(launch) => launch.run().map(status_of),
        _ => Err(invalid("these arguments ask for no launch")),
    };
    run(|| give(out, launch))
}

/// The same for `slurmlink pack`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_pack(
    arguments: *const *const c_char,
    count: usize,
    out: Option<&mut MaybeUninit<i32>>,
) -> slk_status {
    // SAFETY: the header's contract.
    let pack = || match Pack::from_args(unsafe { words(arguments, count) }?)? {
        Some((pack, commands)) => pack.run(commands, |_| {}).map(status_of),
        None => Err(invalid("these arguments ask for no pack")),
    };
    run(|| give(out, pack))
}

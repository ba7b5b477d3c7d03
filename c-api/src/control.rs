//! Acting on jobs, whole arrays or single tasks.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use slurmlink::{Action, JobUpdate, Reach, Result};

use crate::client::{inner, slk_client};
use crate::job_id::{self, slk_job_id};
use crate::many::slk_results;
use crate::pointers::{give, invalid, os_str, required, text};
use crate::status::{run, slk_status};

fn act(client: Option<&slk_client>, id: slk_job_id, action: Action) -> slk_status {
    run(|| inner(client)?.act(id.get()?, &action))
}

/// Keeps a pending job, a whole array or one task from starting.
#[unsafe(no_mangle)]
pub extern "C" fn slk_hold(client: Option<&slk_client>, id: slk_job_id) -> slk_status {
    act(client, id, Action::Hold)
}

/// Undoes a hold.
#[unsafe(no_mangle)]
pub extern "C" fn slk_release(client: Option<&slk_client>, id: slk_job_id) -> slk_status {
    act(client, id, Action::Release)
}

/// Puts a job back in the queue; held, if `hold` is not 0.
#[unsafe(no_mangle)]
pub extern "C" fn slk_requeue(
    client: Option<&slk_client>,
    id: slk_job_id,
    hold: i32,
) -> slk_status {
    act(client, id, Action::Requeue { hold: hold != 0 })
}

/// Sends a signal to a job's tasks; or to its script alone, if `to_script` is not 0.
#[unsafe(no_mangle)]
pub extern "C" fn slk_signal(
    client: Option<&slk_client>,
    id: slk_job_id,
    signal: i32,
    to_script: i32,
) -> slk_status {
    let reach = if to_script == 0 { Reach::Steps } else { Reach::BatchShell };
    match u16::try_from(signal) {
        Ok(signal @ 1..=64) => act(client, id, Action::Signal(signal, reach)),
        _ => run(|| Err(invalid("a signal's number is from 1 to 64"))),
    }
}

/// Stops a running job's processes. For any but an operator it is SLK_DENIED.
#[unsafe(no_mangle)]
pub extern "C" fn slk_suspend(client: Option<&slk_client>, id: slk_job_id) -> slk_status {
    act(client, id, Action::Suspend)
}

/// Undoes a suspension.
#[unsafe(no_mangle)]
pub extern "C" fn slk_resume(client: Option<&slk_client>, id: slk_job_id) -> slk_status {
    act(client, id, Action::Resume)
}

/// Changes a job's "time", "priority", "nice", "partition", "job-name", "comment", "dependency" or
/// "mail-user", to a value as sbatch takes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_update(
    client: Option<&slk_client>,
    id: slk_job_id,
    option: *const c_char,
    value: *const c_char,
) -> slk_status {
    // SAFETY: the header's contract.
    run(|| inner(client)?.act(id.get()?, &unsafe { update(option, value) }?))
}

/// Cancels each of `ids`. SLK_OK means that there is a result for each. If the controller fails,
/// so does the call, and some may have been cancelled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_cancel_many(
    client: Option<&slk_client>,
    ids: *const slk_job_id,
    count: usize,
    out: Option<&mut MaybeUninit<Box<slk_results>>>,
) -> slk_status {
    // SAFETY: the header's contract.
    run(|| give(out, || unsafe { act_on_many(client, ids, count, Action::Cancel) }))
}

/// Holds each of `ids`, with results as slk_cancel_many gives them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_hold_many(
    client: Option<&slk_client>,
    ids: *const slk_job_id,
    count: usize,
    out: Option<&mut MaybeUninit<Box<slk_results>>>,
) -> slk_status {
    // SAFETY: the header's contract.
    run(|| give(out, || unsafe { act_on_many(client, ids, count, Action::Hold) }))
}

/// Releases each of `ids`, with results as slk_cancel_many gives them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_release_many(
    client: Option<&slk_client>,
    ids: *const slk_job_id,
    count: usize,
    out: Option<&mut MaybeUninit<Box<slk_results>>>,
) -> slk_status {
    // SAFETY: the header's contract.
    run(|| give(out, || unsafe { act_on_many(client, ids, count, Action::Release) }))
}

/// Changes each of `ids` as slk_update does, with results as slk_cancel_many gives them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_update_many(
    client: Option<&slk_client>,
    ids: *const slk_job_id,
    count: usize,
    option: *const c_char,
    value: *const c_char,
    out: Option<&mut MaybeUninit<Box<slk_results>>>,
) -> slk_status {
    // SAFETY: the header's contract.
    run(|| give(out, || unsafe { act_on_many(client, ids, count, update(option, value)?) }))
}

/// # Safety
/// Each is NULL or a C string.
unsafe fn update(option: *const c_char, value: *const c_char) -> Result<Action> {
    let mut update = JobUpdate::default();
    // SAFETY: the caller's promise.
    unsafe { update.set(text(option, "option")?, required(os_str(value), "value")?) }?;
    Ok(Action::Update(update))
}

/// # Safety
/// `ids` is NULL or points to `count` ids.
unsafe fn act_on_many(
    client: Option<&slk_client>,
    ids: *const slk_job_id,
    count: usize,
    action: Action,
) -> Result<Box<slk_results>> {
    // SAFETY: the caller's promise.
    let ids = unsafe { job_id::ids(ids, count) }?;
    let results = inner(client)?.act_on_many(&ids, &action)?.into_iter().zip(ids);
    Ok(slk_results(results.map(|(result, id)| result.map(|()| id)).collect()).into())
}

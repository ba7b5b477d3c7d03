//! Acting on a job, a whole array or one task.

use std::ffi::c_char;

use slurmlink::{Action, JobUpdate, Reach};

use crate::client::{inner, slk_client};
use crate::job_id::slk_job_id;
use crate::pointers::{invalid, os_str, required, text};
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
    run(|| {
        let mut update = JobUpdate::default();
        // SAFETY: the header's contract.
        unsafe { update.set(text(option, "option")?, required(os_str(value), "value")?) }?;
        inner(client)?.act(id.get()?, &Action::Update(update))
    })
}

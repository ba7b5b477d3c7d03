//! Acting on jobs.

use std::ptr;

use super::sys::{self, Api};
use super::{descriptor, differences};
use crate::native::c_data::{Strings, items, status};
use crate::native::release::Fault;
use crate::native::shield::without_leak;
use crate::values::{Action, JobId, JobUpdate, Reach};

/// The signal and flags for an action that is one.
fn as_signal(action: &Action) -> Option<(u16, u16)> {
    match *action {
        Action::Cancel => Some((libc::SIGKILL as u16, 0)),
        Action::Signal(signal, Reach::Steps) => Some((signal, sys::K_KILL_STEPS_ONLY)),
        Action::Signal(signal, Reach::BatchShell) => Some((signal, sys::K_KILL_JOB_BATCH)),
        Action::Signal(signal, Reach::Everything) => Some((signal, sys::K_KILL_FULL_JOB)),
        _ => None,
    }
}

pub fn act_on_many(
    api: &Api,
    ids: &[JobId],
    action: &Action,
) -> Result<Option<Vec<(JobId, i32)>>, Fault> {
    as_signal(action)
        .map_or(Ok(None), |(signal, flags)| differences::signal_many(api, ids, signal, flags))
}

/// The error numbers of the array tasks for which it failed, and a 0 for those where it did not.
pub fn act(api: &Api, jobs: &str, action: &Action) -> Result<Vec<i32>, Fault> {
    let mut strings = Strings::default();
    let name = strings.add(Some(jobs));
    let mut job = descriptor::blank(api);
    job.job_id_str = name;
    match action {
        Action::Hold => job.priority = 0,
        Action::Release => job.priority = sys::K_INFINITE,
        Action::Update(update) => describe(update, &mut job, &mut strings),
        _ => {}
    }
    strings.check()?;

    let mut reply: *mut sys::job_array_resp_msg_t = ptr::null_mut();
    // SAFETY: the strings outlive the call, which leaves `reply` null or stores one that holds
    // `job_array_count` codes.
    unsafe {
        let mut request = |reply: &mut _| {
            status(match (action, as_signal(action)) {
                (_, Some((signal, flags))) => api.slurm_kill_job2(name, signal, flags, ptr::null()),
                (Action::Suspend, _) => api.slurm_suspend2(name, reply),
                (Action::Resume, _) => api.slurm_resume2(name, reply),
                (&Action::Requeue { hold }, _) => {
                    api.slurm_requeue2(name, if hold { sys::K_JOB_REQUEUE_HOLD } else { 0 }, reply)
                }
                _ => api.slurm_update_job2(&mut job, reply),
            })
        };
        let (done, reply) = without_leak(
            || (request(&mut reply), reply),
            |(done, reply)| match done {
                Ok(()) => reply.is_null().then_some(0),
                Err(fault) => fault.code(),
            },
        );
        done?;
        let Some(results) = reply.as_ref() else { return Ok(Vec::new()) };
        let codes = items(results.error_code, results.job_array_count)
            .iter()
            .map(|&code| code as i32)
            .collect();
        api.slurm_free_job_array_resp(reply);
        Ok(codes)
    }
}

fn describe(update: &JobUpdate, job: &mut sys::job_desc_msg_t, strings: &mut Strings) {
    job.time_limit = update.time_limit.map_or(job.time_limit, descriptor::minutes);
    job.priority = update.priority.unwrap_or(job.priority);
    job.nice = update.nice.map_or(job.nice, descriptor::nice);
    job.partition = strings.add(update.partition.as_ref());
    job.name = strings.add(update.name.as_ref());
    job.comment = strings.add(update.comment.as_ref());
    job.dependency = strings.add(update.dependency.as_ref());
    job.mail_user = strings.add(update.mail_user.as_ref());
}

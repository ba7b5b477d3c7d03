//! libslurm's job records as owned values.

use std::ffi::c_void;

use super::differences;
use super::sys::{self, Api};
use crate::native::c_data::{bytes, path, string, time};
use crate::values::key::{Candidate, Key};
use crate::values::{Ending, Job, JobId, JobState, Part, TimeLimit, Token};

/// Adds the jobs that `info` stands for: one, or each array task that has no record of its own.
///
/// # Safety
/// `info` must be part of a live reply from libslurm.
pub unsafe fn read(api: &Api, info: &sys::slurm_job_info_t, jobs: &mut Vec<Job>) {
    let own_number = differences::job_number!(info);
    let id = id(
        own_number,
        (info.array_job_id, info.array_task_id),
        (info.het_job_id, info.het_job_offset),
    );
    let state = state(info.job_state);
    let reason = differences::reason_code(info);
    // SAFETY: the record's strings are null or C strings, as is the name of a reason.
    let job = unsafe {
        let nodes = if state == JobState::Pending { String::new() } else { string(info.nodes) };
        // Slurm gives a pending job an expected start, and one cancelled then the time of that.
        let started = !nodes.is_empty();
        let detail = string(info.state_desc);
        let never_ran = !started || (reason == sys::FAIL_LAUNCH && !detail.is_empty());
        let ending = Ending::from_status(info.exit_code, state, !never_ran);
        Job {
            id: id.with_token(Token::new(info.alloc_sid, 0)),
            state,
            exit_code: ending.exit_code,
            signal: ending.signal,
            reason: match ending.signal {
                // Slurm 22.05 calls every death by a signal a failure to launch.
                Some(signal) if reason == sys::FAIL_LAUNCH => format!("RaisedSignal:{signal}"),
                // Later ones call a failure to launch a signal.
                None if state.is_final() && detail.starts_with("RaisedSignal") => {
                    "JobLaunchFailure".into()
                }
                _ if !detail.is_empty() || reason == sys::WAIT_NO_REASON => detail,
                _ => string(differences::reason_name(api, reason)),
            },
            name: string(info.name),
            comment: string(info.comment),
            user_id: Some(info.user_id),
            partition: string(info.partition),
            nodes,
            node_count: info.num_nodes,
            time_limit: time_limit(info.time_limit),
            directory: path(info.work_dir),
            submit_time: time(info.submit_time),
            start_time: time(info.start_time).filter(|_| started),
            end_time: time(info.end_time).filter(|_| state.is_final()),
            restarts: info.restart_cnt.into(),
            dependency: string(info.dependency),
            priority: info.priority,
            expected_start: time(info.start_time).filter(|_| state == JobState::Pending),
            expected_end: time(info.end_time),
            suspend_time: time(info.suspend_time),
            cancelled: info.job_state & sys::K_JOB_STATE_BASE == sys::JOB_CANCELLED,
            key: Key::read(info.alloc_sid, bytes(info.std_in)),
            candidate: Candidate::read(bytes(info.mail_user)).map(Box::new),
            own_number,
        }
    };
    if id.part == Part::Task(sys::K_NO_VAL) {
        // SAFETY: the record's bitmap is null or libslurm's.
        let tasks = unsafe { set_bits(api, info.array_bitmap.cast()) };
        jobs.extend(tasks.map(|task| Job { id: job.id.task(task), ..job.clone() }));
    } else {
        jobs.push(job);
    }
}

/// # Safety
/// `bitmap` must be null or a bitmap of libslurm's that outlives the iterator.
pub unsafe fn set_bits(api: &Api, bitmap: *const c_void) -> impl Iterator<Item = u32> {
    // SAFETY: the caller's promise.
    let size = if bitmap.is_null() { 0 } else { unsafe { api.slurm_bit_size(bitmap) } };
    // SAFETY: as above, and each bit is within the size.
    (0..size)
        .filter(move |&bit| unsafe { api.slurm_bit_test(bitmap, bit) } != 0)
        .map(|bit| bit as u32)
}

/// A record's id, from its own number and the job and index of the array or heterogeneous job
/// that it is part of, where that job is not 0.
pub fn id(own_number: u32, array: (u32, u32), heterogeneous: (u32, u32)) -> JobId {
    match (array, heterogeneous) {
        ((0, _), (0, _)) => JobId::new(own_number),
        ((0, _), (leader, offset)) => JobId::new(leader).with_part(Part::Component(offset)),
        ((array, task), _) => JobId::new(array).task(task),
    }
}

pub fn time_limit(minutes: u32) -> Option<TimeLimit> {
    match minutes {
        sys::K_NO_VAL => None,
        sys::K_INFINITE => Some(TimeLimit::Unlimited),
        minutes => Some(TimeLimit::Minutes(minutes)),
    }
}

pub fn state(bits: u32) -> JobState {
    let requeued = sys::K_JOB_REQUEUE | sys::K_JOB_REQUEUE_HOLD | sys::K_JOB_SPECIAL_EXIT;
    match bits & sys::K_JOB_STATE_BASE {
        sys::JOB_PENDING => JobState::Pending,
        sys::JOB_RUNNING if bits & sys::K_JOB_CONFIGURING != 0 => JobState::Configuring,
        sys::JOB_RUNNING => JobState::Running,
        sys::JOB_SUSPENDED => JobState::Suspended,
        // Until these flags clear, Slurm may still requeue the job or change its exit code.
        _ if bits & (sys::K_JOB_COMPLETING | sys::K_JOB_STAGE_OUT | requeued) != 0 => {
            JobState::Completing
        }
        sys::JOB_COMPLETE => JobState::Completed,
        sys::JOB_CANCELLED => JobState::Cancelled,
        sys::JOB_FAILED => JobState::Failed,
        sys::JOB_TIMEOUT => JobState::Timeout,
        sys::JOB_NODE_FAIL => JobState::NodeFail,
        sys::JOB_PREEMPTED => JobState::Preempted,
        sys::JOB_BOOT_FAIL => JobState::BootFail,
        sys::JOB_DEADLINE => JobState::Deadline,
        sys::JOB_OOM => JobState::OutOfMemory,
        _ => JobState::Unknown,
    }
}

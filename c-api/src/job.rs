//! Job records and lists of them. Given NULL, a getter returns what it does for "not known".

use std::ffi::{CString, c_char};
use std::os::unix::ffi::OsStrExt;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{SystemTime, UNIX_EPOCH};

use slurmlink::{Job, JobId, JobState};

use crate::job_id::slk_job_id;
use crate::pointers::c_string;

/// A job's state. Only SLK_COMPLETED is a success, whatever the exit code.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum slk_state {
    /// Slurm no longer knows the job, or never did.
    SLK_UNKNOWN = 0,
    /// Waiting to start, for the first time or after a requeue.
    SLK_PENDING = 1,
    /// It has nodes, which are being made ready.
    SLK_CONFIGURING = 2,
    /// Running.
    SLK_RUNNING = 3,
    /// Stopped, to be resumed.
    SLK_SUSPENDED = 4,
    /// Its processes are ending. Slurm may yet requeue it.
    SLK_COMPLETING = 5,
    /// Its script exited with 0.
    SLK_COMPLETED = 6,
    /// Its script exited with another code, was killed by a signal, or could not be started.
    SLK_FAILED = 7,
    /// Someone cancelled it.
    SLK_CANCELLED = 8,
    /// It reached its time limit.
    SLK_TIMEOUT = 9,
    /// It was killed for using too much memory.
    SLK_OUT_OF_MEMORY = 10,
    /// One of its nodes failed.
    SLK_NODE_FAIL = 11,
    /// It was ended to make room for another job.
    SLK_PREEMPTED = 12,
    /// One of its nodes did not boot.
    SLK_BOOT_FAIL = 13,
    /// It could not end by its deadline.
    SLK_DEADLINE = 14,
}

const STATES: [(slk_state, JobState); 15] = {
    use {JobState::*, slk_state::*};
    [
        (SLK_UNKNOWN, Unknown),
        (SLK_PENDING, Pending),
        (SLK_CONFIGURING, Configuring),
        (SLK_RUNNING, Running),
        (SLK_SUSPENDED, Suspended),
        (SLK_COMPLETING, Completing),
        (SLK_COMPLETED, Completed),
        (SLK_FAILED, Failed),
        (SLK_CANCELLED, Cancelled),
        (SLK_TIMEOUT, Timeout),
        (SLK_OUT_OF_MEMORY, OutOfMemory),
        (SLK_NODE_FAIL, NodeFail),
        (SLK_PREEMPTED, Preempted),
        (SLK_BOOT_FAIL, BootFail),
        (SLK_DEADLINE, Deadline),
    ]
};

/// One job, array task or heterogeneous component, as Slurm reported it at one moment.
pub struct slk_job {
    /// Its list, so that the jobs of a long one are not moved into a second.
    among: Arc<Vec<Job>>,
    index: usize,
    /// Made on first use, since most callers of a long list read only states.
    texts: OnceLock<Box<Texts>>,
}

struct Texts {
    name: CString,
    comment: CString,
    reason: CString,
    partition: CString,
    nodes: CString,
    directory: CString,
    dependency: CString,
}

/// A list of jobs.
pub struct slk_job_list(Vec<slk_job>);

impl slk_job {
    pub(crate) fn new(job: Job) -> Self {
        Self::at(vec![job].into(), 0)
    }

    fn at(among: Arc<Vec<Job>>, index: usize) -> Self {
        Self { among, index, texts: OnceLock::new() }
    }

    fn get(&self) -> &Job {
        &self.among[self.index]
    }
}

impl slk_job_list {
    pub(crate) fn new(jobs: Vec<Job>) -> Self {
        let jobs = Arc::new(jobs);
        Self((0..jobs.len()).map(|index| slk_job::at(jobs.clone(), index)).collect())
    }
}

fn text(job: Option<&slk_job>, pick: fn(&Texts) -> &CString) -> *const c_char {
    let Some(handle) = job else { return c"".as_ptr() };
    let texts = handle.texts.get_or_init(|| {
        let job = handle.get();
        Box::new(Texts {
            name: c_string(&*job.name),
            comment: c_string(&*job.comment),
            reason: c_string(&*job.reason),
            partition: c_string(&*job.partition),
            nodes: c_string(&*job.nodes),
            dependency: c_string(&*job.dependency),
            directory: c_string(job.directory.as_os_str().as_bytes()),
        })
    });
    pick(texts).as_ptr()
}

fn number<T: Into<i64>>(job: Option<&slk_job>, pick: fn(&Job) -> Option<T>) -> i64 {
    job.and_then(|job| pick(job.get())).map_or(-1, Into::into)
}

pub fn seconds(time: Option<SystemTime>) -> i64 {
    time.and_then(|time| time.duration_since(UNIX_EPOCH).ok())
        .map_or(0, |since| since.as_secs() as i64)
}

/// Slurm's name for an slk_state, such as "RUNNING"; "UNKNOWN" for any other number. Never freed.
#[unsafe(no_mangle)]
pub extern "C" fn slk_state_name(state: i32) -> *const c_char {
    static NAMES: LazyLock<[CString; 15]> =
        LazyLock::new(|| STATES.map(|(_, state)| c_string(state.name())));
    NAMES[STATES.iter().position(|&(code, _)| code as i32 == state).unwrap_or(0)].as_ptr()
}

/// The job's id.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_get_id(job: Option<&slk_job>) -> slk_job_id {
    job.map_or(JobId::new(0), |job| job.get().id).into()
}

/// Its state.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_state(job: Option<&slk_job>) -> slk_state {
    let known = STATES.iter().find(|(_, state)| job.is_some_and(|job| job.get().state == *state));
    known.map_or(slk_state::SLK_UNKNOWN, |&(code, _)| code)
}

/// Whether there is nothing more to wait for. That includes SLK_UNKNOWN.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_is_final(job: Option<&slk_job>) -> bool {
    job.is_none_or(|job| job.get().state.is_final())
}

/// Whether it is pending on a dependency that can never be met.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_is_stuck(job: Option<&slk_job>) -> bool {
    job.is_some_and(|job| job.get().is_stuck())
}

/// What its script exited with, or -1 if it has not ended by exiting.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_exit_code(job: Option<&slk_job>) -> i32 {
    number(job, |job| job.exit_code) as i32
}

/// The signal that killed its script, or 0.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_signal(job: Option<&slk_job>) -> i32 {
    number(job, |job| job.signal).max(0) as i32
}

/// Its owner's user id, or -1.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_user_id(job: Option<&slk_job>) -> i64 {
    number(job, |job| job.user_id)
}

/// How many nodes it has or asks for.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_node_count(job: Option<&slk_job>) -> u32 {
    job.map_or(0, |job| job.get().node_count)
}

/// How many times it has been requeued.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_restarts(job: Option<&slk_job>) -> u32 {
    job.map_or(0, |job| job.get().restarts)
}

/// Its time limit in minutes, or -1 if it has none.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_time_limit(job: Option<&slk_job>) -> i64 {
    number(job, |job| job.time_limit?.minutes())
}

/// When it was submitted or last requeued, or 0.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_submit_time(job: Option<&slk_job>) -> i64 {
    seconds(job.and_then(|job| job.get().submit_time))
}

/// When it started, or 0.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_start_time(job: Option<&slk_job>) -> i64 {
    seconds(job.and_then(|job| job.get().start_time))
}

/// When it ended, or 0.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_end_time(job: Option<&slk_job>) -> i64 {
    seconds(job.and_then(|job| job.get().end_time))
}

/// When the scheduler expects it to start, or 0.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_expected_start(job: Option<&slk_job>) -> i64 {
    seconds(job.and_then(|job| job.get().expected_start))
}

/// Its priority; 0 is a hold.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_priority(job: Option<&slk_job>) -> i64 {
    number(job, |job| Some(job.priority))
}

/// What it still waits for, as Slurm shows it, or "".
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_dependency(job: Option<&slk_job>) -> *const c_char {
    text(job, |texts| &texts.dependency)
}

/// Its name.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_name(job: Option<&slk_job>) -> *const c_char {
    text(job, |texts| &texts.name)
}

/// Its comment, or "".
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_comment(job: Option<&slk_job>) -> *const c_char {
    text(job, |texts| &texts.comment)
}

/// Why it is pending or why it failed, in Slurm's words, or "".
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_reason(job: Option<&slk_job>) -> *const c_char {
    text(job, |texts| &texts.reason)
}

/// Its partition.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_partition(job: Option<&slk_job>) -> *const c_char {
    text(job, |texts| &texts.partition)
}

/// Its nodes as a host list such as "n[1-3]", or "" until it starts.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_nodes(job: Option<&slk_job>) -> *const c_char {
    text(job, |texts| &texts.nodes)
}

/// The directory that it starts in.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_directory(job: Option<&slk_job>) -> *const c_char {
    text(job, |texts| &texts.directory)
}

/// Releases a job. One borrowed from a list goes with the list.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_free(job: Option<Box<slk_job>>) {
    drop(job);
}

/// How many jobs the list has.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_list_count(list: Option<&slk_job_list>) -> usize {
    list.map_or(0, |list| list.0.len())
}

/// The job at `index`, counting from 0, or NULL past the end.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_list_get(list: Option<&slk_job_list>, index: usize) -> Option<&slk_job> {
    list?.0.get(index)
}

/// Releases a list and its jobs.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_list_free(list: Option<Box<slk_job_list>>) {
    drop(list);
}

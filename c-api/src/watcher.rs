//! Watchers and their events.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd};

use slurmlink::{Error, ErrorKind, EventKind, Owners, Result, Watcher};

use crate::client::{inner, slk_client};
use crate::job::{seconds, slk_job, slk_job_list};
use crate::job_id::slk_job_id;
use crate::pointers::{c_string, give, invalid, os_str, required, timeout};
use crate::status::{run, slk_status};

/// For slk_watcher_new: follow only the jobs given to slk_watcher_follow.
pub const SLK_NOBODY: i64 = -1;
/// For slk_watcher_new: follow every job.
pub const SLK_EVERYBODY: i64 = -2;

/// Follows any number of jobs, in a number of requests that does not grow with them. It asks the
/// controller only inside its calls. Jobs that the process submits while one exists wake it when
/// they end. One thread at a time may use it.
pub struct slk_watcher {
    watcher: Watcher,
    cursor: std::ffi::CString,
}

/// What happened to a job.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum slk_event_kind {
    /// The watcher was away for longer than Slurm remembers jobs; events may have been missed.
    SLK_EVENT_GAP = 0,
    /// It entered the queue.
    SLK_EVENT_SUBMITTED = 1,
    /// It started.
    SLK_EVENT_STARTED = 2,
    /// It was suspended.
    SLK_EVENT_SUSPENDED = 3,
    /// It was resumed.
    SLK_EVENT_RESUMED = 4,
    /// It went back to the queue. That is not an end.
    SLK_EVENT_REQUEUED = 5,
    /// Its dependency can never be met.
    SLK_EVENT_STUCK = 6,
    /// It ended, or has been forgotten and is SLK_UNKNOWN.
    SLK_EVENT_ENDED = 7,
}

/// One event.
pub struct slk_event {
    kind: slk_event_kind,
    time: i64,
    job: Option<slk_job>,
}

fn handle(watcher: Watcher) -> Box<slk_watcher> {
    slk_watcher { watcher, cursor: Default::default() }.into()
}

fn watching(handle: Option<&mut slk_watcher>) -> Result<&mut Watcher> {
    Ok(&mut required(handle, "watcher")?.watcher)
}

fn nothing() -> Error {
    Error::new(
        ErrorKind::TimedOut,
        "nothing happened before the timeout, or nothing is left to follow",
    )
}

/// Makes a watcher of all the jobs of `user`: a user id, SLK_NOBODY or SLK_EVERYBODY. It may
/// outlive the client.
#[unsafe(no_mangle)]
pub extern "C" fn slk_watcher_new(
    client: Option<&slk_client>,
    user: i64,
    out: Option<&mut MaybeUninit<Box<slk_watcher>>>,
) -> slk_status {
    run(|| {
        let owners = match user {
            SLK_NOBODY => Owners::Nobody,
            SLK_EVERYBODY => Owners::Everybody,
            user => Owners::User(user.try_into().map_err(|_| invalid("`user` is not a user id"))?),
        };
        give(out, || inner(client)?.watch(owners).map(handle))
    })
}

/// Makes a watcher that goes on from what slk_watcher_cursor gave, with no event lost or repeated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_watcher_resume(
    client: Option<&slk_client>,
    cursor: *const c_char,
    out: Option<&mut MaybeUninit<Box<slk_watcher>>>,
) -> slk_status {
    // SAFETY: the header's contract.
    let cursor = unsafe { os_str(cursor) };
    run(|| {
        give(out, || {
            inner(client)?
                .resume(required(cursor, "cursor")?.to_string_lossy().parse()?)
                .map(handle)
        })
    })
}

/// Follows a job, or every part of an array or heterogeneous job, until it has ended.
#[unsafe(no_mangle)]
pub extern "C" fn slk_watcher_follow(
    watcher: Option<&mut slk_watcher>,
    id: slk_job_id,
) -> slk_status {
    run(|| watching(watcher)?.follow(id.get()?))
}

/// Gets the next event, or returns SLK_TIMED_OUT; at once, if slk_watcher_is_done. While the
/// controller does not answer it goes on waiting.
#[unsafe(no_mangle)]
pub extern "C" fn slk_watcher_next(
    watcher: Option<&mut slk_watcher>,
    timeout_ms: i64,
    out: Option<&mut MaybeUninit<Box<slk_event>>>,
) -> slk_status {
    use slk_event_kind::*;
    let next = || {
        let event = watching(watcher)?.next(timeout(timeout_ms))?.ok_or_else(nothing)?;
        let kind = match event.kind {
            EventKind::Submitted => SLK_EVENT_SUBMITTED,
            EventKind::Started => SLK_EVENT_STARTED,
            EventKind::Suspended => SLK_EVENT_SUSPENDED,
            EventKind::Resumed => SLK_EVENT_RESUMED,
            EventKind::Requeued => SLK_EVENT_REQUEUED,
            EventKind::Stuck => SLK_EVENT_STUCK,
            EventKind::Ended => SLK_EVENT_ENDED,
            _ => SLK_EVENT_GAP,
        };
        Ok(slk_event { kind, time: seconds(Some(event.time)), job: event.job.map(slk_job::new) }
            .into())
    };
    run(|| give(out, next))
}

/// Gets the next job to end or to get stuck, passing over other events; otherwise as slk_watcher_next.
#[unsafe(no_mangle)]
pub extern "C" fn slk_watcher_wait_any(
    watcher: Option<&mut slk_watcher>,
    timeout_ms: i64,
    out: Option<&mut MaybeUninit<Box<slk_job>>>,
) -> slk_status {
    run(|| {
        give(out, || {
            Ok(slk_job::new(watching(watcher)?.wait_any(timeout(timeout_ms))?.ok_or_else(nothing)?)
                .into())
        })
    })
}

/// Waits until slk_watcher_is_settled or the timeout, and gets the jobs that ended or got stuck
/// meanwhile.
#[unsafe(no_mangle)]
pub extern "C" fn slk_watcher_wait_all(
    watcher: Option<&mut slk_watcher>,
    timeout_ms: i64,
    out: Option<&mut MaybeUninit<Box<slk_job_list>>>,
) -> slk_status {
    run(|| {
        give(
            out,
            || Ok(slk_job_list::new(watching(watcher)?.wait_all(timeout(timeout_ms))?).into()),
        )
    })
}

/// Whether every event has been handed out and no job is left to follow.
#[unsafe(no_mangle)]
pub extern "C" fn slk_watcher_is_done(watcher: Option<&slk_watcher>) -> bool {
    watcher.is_none_or(|handle| handle.watcher.is_done())
}

/// Whether every job that it knows of has been reported as ended or stuck.
#[unsafe(no_mangle)]
pub extern "C" fn slk_watcher_is_settled(watcher: Option<&slk_watcher>) -> bool {
    watcher.is_none_or(|handle| handle.watcher.is_settled())
}

/// A descriptor for poll(), readable while slk_watcher_next has something to do; call that with a
/// timeout of 0 until it times out. Do not read or close the descriptor. -1 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn slk_watcher_descriptor(watcher: Option<&slk_watcher>) -> i32 {
    watcher.map_or(-1, |handle| handle.watcher.as_fd().as_raw_fd())
}

/// The watcher's place, just after the last event that it handed out, as text to store. Valid until
/// the next call of this function.
#[unsafe(no_mangle)]
pub extern "C" fn slk_watcher_cursor(watcher: Option<&mut slk_watcher>) -> *const c_char {
    let Some(handle) = watcher else { return c"".as_ptr() };
    handle.cursor = c_string(handle.watcher.cursor().to_string());
    handle.cursor.as_ptr()
}

/// Releases a watcher.
#[unsafe(no_mangle)]
pub extern "C" fn slk_watcher_free(watcher: Option<Box<slk_watcher>>) {
    drop(watcher);
}

/// What happened.
#[unsafe(no_mangle)]
pub extern "C" fn slk_event_get_kind(event: Option<&slk_event>) -> slk_event_kind {
    event.map_or(slk_event_kind::SLK_EVENT_GAP, |event| event.kind)
}

/// When, by Slurm's clock; where Slurm does not say, when it was noticed.
#[unsafe(no_mangle)]
pub extern "C" fn slk_event_time(event: Option<&slk_event>) -> i64 {
    event.map_or(0, |event| event.time)
}

/// The job as it was when the event was noticed, which may be in a later state; NULL for a gap.
#[unsafe(no_mangle)]
pub extern "C" fn slk_event_job(event: Option<&slk_event>) -> Option<&slk_job> {
    event?.job.as_ref()
}

/// Releases an event and its job.
#[unsafe(no_mangle)]
pub extern "C" fn slk_event_free(event: Option<Box<slk_event>>) {
    drop(event);
}

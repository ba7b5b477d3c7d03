//! The client and its requests.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use slurmlink::{Client, ClientOptions, JobFilter};

use crate::job::{slk_job, slk_job_list};
use crate::job_id::{self, slk_job_id};
use crate::pointers::{give, os_str, required, sized, text, timeout};
use crate::spec::slk_spec;
use crate::status::{run, slk_status};

/// A way to the Slurm controller. It holds no connection.
pub struct slk_client(pub(crate) Client);

/// How to open a client. Zero all of it, set `size`, then set what you need.
#[repr(C)]
pub struct slk_client_options {
    /// sizeof(slk_client_options), so that the struct can grow.
    pub size: usize,
    /// The slurm.conf to use. NULL is SLURM_CONF, or else wherever libslurm looks.
    pub config: *const c_char,
    /// The libslurm to load. NULL is SLURMLINK_LIBSLURM, or else the installed Slurm's.
    pub library: *const c_char,
    /// How long one call may take, retries included. With 0, a busy controller is tried for 60 s
    /// and one that cannot be reached for 3 s.
    pub deadline_ms: i64,
}

/// Which jobs to list. Zero all of it, set `size`, then set what you need. NULL allows any.
#[repr(C)]
pub struct slk_job_filter {
    /// sizeof(slk_job_filter), so that the struct can grow.
    pub size: usize,
    /// Names or numbers, with commas between.
    pub users: *const c_char,
    /// Such as "PENDING,RUNNING".
    pub states: *const c_char,
    /// With commas between.
    pub partitions: *const c_char,
    /// One job name.
    pub name: *const c_char,
}

pub fn inner(handle: Option<&slk_client>) -> slurmlink::Result<&Client> {
    Ok(&required(handle, "client")?.0)
}

/// Opens a client; `options` may be NULL. Nothing is sent yet. A process has one libslurm and one
/// configuration, so naming another than the first client's is SLK_CONFIG.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_client_open(
    options: *const slk_client_options,
    out: Option<&mut MaybeUninit<Box<slk_client>>>,
) -> slk_status {
    run(|| {
        let mut settings = ClientOptions::default();
        // SAFETY: the header's contract; zero is valid for every member.
        unsafe {
            let options = sized(options)?;
            settings.config = os_str(options.config).map(Into::into);
            settings.library = os_str(options.library).map(Into::into);
            settings.deadline = deadline(options.deadline_ms);
        }
        give(out, || Ok(slk_client(Client::open_with(&settings)?).into()))
    })
}

pub fn deadline(milliseconds: i64) -> Option<std::time::Duration> {
    (milliseconds != 0).then(|| timeout(milliseconds).unwrap_or(std::time::Duration::MAX))
}

/// Opens a client for another cluster that shares this one's accounting.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_client_for_cluster(
    client: Option<&slk_client>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<Box<slk_client>>>,
) -> slk_status {
    // SAFETY: the header's contract.
    let name = unsafe { text(name, "name") };
    run(|| give(out, || Ok(slk_client(inner(client)?.for_cluster(name?)?).into())))
}

/// The version of the library in use, such as "0.1.0". Never freed.
#[unsafe(no_mangle)]
pub extern "C" fn slk_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Releases a client, which no other thread may be using. Its jobs go on.
#[unsafe(no_mangle)]
pub extern "C" fn slk_client_free(client: Option<Box<slk_client>>) {
    drop(client);
}

/// Submits a batch job, with the process's present environment and working directory. It never
/// makes two: see SLK_OUTCOME_UNKNOWN and slk_last_error_key.
#[unsafe(no_mangle)]
pub extern "C" fn slk_submit(
    client: Option<&slk_client>,
    spec: Option<&slk_spec>,
    out: Option<&mut MaybeUninit<slk_job_id>>,
) -> slk_status {
    run(|| give(out, || Ok(inner(client)?.submit(&required(spec, "spec")?.0)?.into())))
}

/// Gets one job; for a whole array or heterogeneous job, a summary that has completed only if
/// every part has. A job that Slurm does not know is not an error: its state is SLK_UNKNOWN.
#[unsafe(no_mangle)]
pub extern "C" fn slk_query(
    client: Option<&slk_client>,
    id: slk_job_id,
    out: Option<&mut MaybeUninit<Box<slk_job>>>,
) -> slk_status {
    run(|| give(out, || Ok(slk_job::new(inner(client)?.job(id.get()?)?).into())))
}

/// Gets every job, array task and component that `ids` name, in their order, in a number of
/// requests that does not grow with `count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_query_many(
    client: Option<&slk_client>,
    ids: *const slk_job_id,
    count: usize,
    out: Option<&mut MaybeUninit<Box<slk_job_list>>>,
) -> slk_status {
    // SAFETY: the header's contract.
    let ids = unsafe { job_id::ids(ids, count) };
    run(|| give(out, || Ok(slk_job_list::new(inner(client)?.jobs(&ids?)?).into())))
}

/// Gets the jobs that the controller knows, in order of id. `filter` may be NULL, for all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_list_jobs(
    client: Option<&slk_client>,
    filter: *const slk_job_filter,
    out: Option<&mut MaybeUninit<Box<slk_job_list>>>,
) -> slk_status {
    let list = || {
        // SAFETY: the header's contract; zero is valid for every member.
        let given = unsafe { sized(filter) }?;
        // SAFETY: the header's contract.
        let [users, states, partitions, name] =
            [given.users, given.states, given.partitions, given.name]
                .map(|text| unsafe { os_str(text) }.unwrap_or_default().to_string_lossy());
        let mut filter = JobFilter::default();
        filter.users =
            users.split_terminator(',').map(slurmlink::user_id).collect::<Result<_, _>>()?;
        filter.states = states.split_terminator(',').map(str::parse).collect::<Result<_, _>>()?;
        filter.partitions = partitions.split_terminator(',').map(Into::into).collect();
        filter.names.extend((!name.is_empty()).then(|| name.into()));
        Ok(slk_job_list::new(inner(client)?.list_jobs(&filter)?).into())
    };
    run(|| give(out, list))
}

/// Cancels a job, a whole array or one task. A job that has already ended is left as it is.
#[unsafe(no_mangle)]
pub extern "C" fn slk_cancel(client: Option<&slk_client>, id: slk_job_id) -> slk_status {
    run(|| inner(client)?.cancel(id.get()?))
}

/// Waits until the job has ended or is stuck, and gets it as slk_query would; or returns
/// SLK_TIMED_OUT. SLK_OK means that the wait is over, not that the job succeeded: look at its state.
/// To learn of the end at once, set the spec's "wait" flag before submitting.
#[unsafe(no_mangle)]
pub extern "C" fn slk_wait(
    client: Option<&slk_client>,
    id: slk_job_id,
    timeout_ms: i64,
    out: Option<&mut MaybeUninit<Box<slk_job>>>,
) -> slk_status {
    run(|| {
        give(out, || Ok(slk_job::new(inner(client)?.wait(id.get()?, timeout(timeout_ms))?).into()))
    })
}

/// Like slk_wait, but returns as soon as the job has started.
#[unsafe(no_mangle)]
pub extern "C" fn slk_wait_started(
    client: Option<&slk_client>,
    id: slk_job_id,
    timeout_ms: i64,
    out: Option<&mut MaybeUninit<Box<slk_job>>>,
) -> slk_status {
    run(|| {
        give(out, || {
            Ok(slk_job::new(inner(client)?.wait_started(id.get()?, timeout(timeout_ms))?).into())
        })
    })
}

/// Waits until all of `ids` have ended, and gets them as slk_query_many would.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_wait_all(
    client: Option<&slk_client>,
    ids: *const slk_job_id,
    count: usize,
    timeout_ms: i64,
    out: Option<&mut MaybeUninit<Box<slk_job_list>>>,
) -> slk_status {
    // SAFETY: the header's contract.
    let ids = unsafe { job_id::ids(ids, count) };
    run(|| {
        give(out, || {
            Ok(slk_job_list::new(inner(client)?.wait_all(&ids?, timeout(timeout_ms))?).into())
        })
    })
}

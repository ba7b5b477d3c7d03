//! Everything in libslurm's interface that differs between releases.

use std::ffi::c_char;

use super::sys::{self, Api};
use crate::native::c_data::Strings;
use crate::native::release::Fault;
use crate::spec::Options;
use crate::values::JobId;

/// The job's number in a record or reply.
macro_rules! job_number {
    ($holder:expr) => {
        sys::since_25_11! {{ $holder.step_id.job_id } else { $holder.job_id }}
    };
}
pub(super) use job_number;

/// How calls such as `slurm_load_job` take a job.
pub fn job_argument(number: u32) -> JobArgument {
    sys::since_26_05! {{ whole_job(number) } else { number }}
}

type JobArgument = sys::since_26_05! {{ sys::slurm_step_id_t } else { u32 }};

/// Fills the members of a descriptor that not every release has.
pub fn describe_newer(job: &mut sys::job_desc_msg_t, options: &Options, _strings: &mut Strings) {
    sys::since_23_02! {{
        job.container_id = _strings.add(options.container_id.as_ref());
        job.job_size_str = _strings.add(options.nodes.as_ref().and_then(|nodes| nodes.list.as_ref()));
    }}
    sys::since_24_05! {{
        job.resv_port_cnt = options.reserved_ports.unwrap_or(sys::K_NO_VAL16);
        job.segment_size = options.segment.unwrap_or(job.segment_size);
    } else {
        job.power_flags = options.power;
    }}
    sys::since_24_11! {{ job.oom_kill_step = options.oom_kill_step.unwrap_or(sys::K_NO_VAL16); }}
    sys::since_26_05! {{
        job.container_type = _strings.add(options.container_type.as_ref());
        (job.mem_update_margin, job.mem_update_delay) = options.memory_update.unwrap_or_default();
    }}
}

/// `counts` is the number of nodes and a 0, and must outlive the request.
pub fn reserve_nodes(request: &mut sys::resv_desc_msg_t, counts: &mut [u32; 2]) {
    request.node_cnt = sys::since_23_11! {{ counts[0] } else { counts.as_mut_ptr() }};
}

/// # Safety
/// `name` must be what `slurm_create_reservation` gave, and not be used again.
pub unsafe fn free_reservation_name(_api: &Api, name: *mut std::ffi::c_char) {
    // SAFETY: this is the allocator that made it in each release.
    unsafe {
        sys::since_26_05! {{ _api.slurm_xfree(&mut name.cast()) } else { libc::free(name.cast()) }}
    }
}

/// # Safety
/// `node` must be part of a live reply.
pub unsafe fn cpus_in_use(_api: &Api, node: &sys::node_info_t) -> u16 {
    sys::since_25_05! {{ node.alloc_cpus } else {{
        let mut count = 0u16;
        let (what, state) = (sys::SELECT_NODEDATA_SUBCNT, sys::NODE_STATE_ALLOCATED);
        // SAFETY: this datum is a 16-bit count.
        unsafe { _api.slurm_get_select_nodeinfo(node.select_nodeinfo, what, state, (&raw mut count).cast()) };
        count
    }}}
}

/// # Safety
/// As for `slurm_get_job_steps`.
pub unsafe fn load_steps(
    api: &Api,
    job: u32,
    out: &mut *mut sys::job_step_info_response_msg_t,
    show: u16,
) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        sys::since_25_11! {{
            api.slurm_get_job_steps(&mut whole_job(job), out, show)
        } else {
            api.slurm_get_job_steps(0, job, sys::K_NO_VAL, out, show)
        }}
    }
}

pub fn complete(api: &Api, job: u32, status: u32) -> i32 {
    // SAFETY: the call takes any number and status.
    unsafe {
        sys::since_25_11! {{ api.slurm_complete_job(&mut whole_job(job), status) } else { api.slurm_complete_job(job, status) }}
    }
}

pub fn reason_code(job: &sys::slurm_job_info_t) -> u32 {
    sys::since_23_02! {{ job.state_reason } else { job.state_reason.into() }}
}

pub fn reason_name(api: &Api, code: u32) -> *const c_char {
    // SAFETY: the function takes any number, and returns a static string.
    unsafe {
        sys::since_24_05! {{ api.slurm_job_state_reason_string(code) } else { api.slurm_job_reason_string(code) }}
    }
}

/// Loads the authentication plugin where `slurm_init` has not, so that a library which does not
/// belong with the installed plugins fails now and not at the first request.
pub fn load_authentication(_api: &Api) -> bool {
    sys::since_23_02! {{ true } else {
        // SAFETY: null asks for the configured plugin.
        unsafe { _api.slurm_auth_init(std::ptr::null()) == 0 }
    }}
}

// Slurm 23.11 gained these two calls in maintenance updates, and then changed their struct without
// changing its soname. They are used from 24.05.
sys::since_24_05! {{
    use std::hash::{DefaultHasher, Hash, Hasher};

    use crate::native::c_data::{Reply, items};
    use crate::values::Part;

    /// Slurm's `SLURM_AUTH_NOBODY`, which no public header defines.
    const ANY_USER: u32 = 99;

    #[allow(clippy::needless_update, reason = "24.11 adds a member")]
    fn whole_job(job_id: u32) -> sys::slurm_step_id_t {
        let (step_id, step_het_comp) = (sys::K_NO_VAL, sys::K_NO_VAL);
        sys::slurm_step_id_t { job_id, step_id, step_het_comp, ..Default::default() }
    }

    pub fn state_digest(api: &Api, numbers: &[u32]) -> Result<Option<u64>, Fault> {
        let select = |&number| sys::slurm_selected_step_t {
            array_bitmap: std::ptr::null_mut(),
            array_task_id: sys::K_NO_VAL,
            het_job_offset: sys::K_NO_VAL,
            step_id: whole_job(number),
        };
        let mut jobs: Vec<_> = numbers.iter().map(select).collect();
        let mut digest = DefaultHasher::new();
        // SAFETY: the call reads that many ids, and stores a reply that holds `jobs_count` jobs.
        unsafe {
            let reply = Reply::from_call(api.slurm_free_job_state_response_msg, |out| {
                api.slurm_load_job_state(jobs.len() as i32, jobs.as_mut_ptr(), out)
            })?;
            for job in items(reply.jobs, reply.jobs_count) {
                let waiting = super::record::set_bits(api, job.array_task_id_bitmap.cast());
                (job.job_id, job.state, waiting.count()).hash(&mut digest);
            }
        }
        Ok(Some(digest.finish()))
    }

    pub fn signal_many(
        api: &Api,
        ids: &[JobId],
        signal: u16,
        flags: u16,
    ) -> Result<Option<Vec<(JobId, i32)>>, Fault> {
        let mut strings = Strings::default();
        let names = ids.iter().map(|id| strings.add(Some(id.to_string()))).collect();
        let (jobs_array, jobs_cnt) = strings.array(names);
        let mut request = sys::kill_jobs_msg_t {
            jobs_array,
            jobs_cnt,
            signal,
            flags,
            state: sys::JOB_END,
            user_id: ANY_USER,
            ..Default::default()
        };
        let mut failures = Vec::new();
        // SAFETY: the request's strings outlive the call, whose reply holds `jobs_cnt` results,
        // each with an id.
        unsafe {
            let free = api.slurm_free_kill_jobs_response_msg;
            let reply = Reply::from_call(free, |out| api.slurm_kill_jobs(&mut request, out))?;
            for result in items(reply.job_responses, reply.jobs_cnt) {
                let Some(id) = result.id.as_ref().filter(|_| result.error_code != 0) else { continue };
                let mut parts: Vec<_> =
                    super::record::set_bits(api, id.array_bitmap.cast()).map(Part::Task).collect();
                parts.extend(match (id.array_task_id, id.het_job_offset) {
                    _ if !parts.is_empty() => None,
                    (sys::K_NO_VAL, sys::K_NO_VAL) => Some(Part::Whole),
                    (sys::K_NO_VAL, offset) => Some(Part::Component(offset)),
                    (task, _) => Some(Part::Task(task)),
                });
                let job = JobId::new(id.step_id.job_id);
                failures.extend(parts.iter().map(|&part| (job.with_part(part), result.error_code as i32)));
            }
        }
        Ok(Some(failures))
    }
} else {
    pub fn state_digest(_: &Api, _: &[u32]) -> Result<Option<u64>, Fault> {
        Ok(None)
    }

    pub fn signal_many(_: &Api, _: &[JobId], _: u16, _: u16) -> Result<Option<Vec<(JobId, i32)>>, Fault> {
        Ok(None)
    }
}}

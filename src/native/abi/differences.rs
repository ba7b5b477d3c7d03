//! Everything in libslurm's interface that differs between releases.

use std::ffi::c_char;

use super::sys::{self, Api};

pub fn submitted_number(reply: &sys::submit_response_msg_t) -> u32 {
    sys::since_25_11! {{ reply.step_id.job_id } else { reply.job_id }}
}

pub fn own_number(job: &sys::slurm_job_info_t) -> u32 {
    sys::since_25_11! {{ job.step_id.job_id } else { job.job_id }}
}

sys::since_26_05! {{
    /// How calls such as `slurm_load_job` take a job.
    pub fn job_argument(job_id: u32) -> sys::slurm_step_id_t {
        sys::slurm_step_id_t { sluid: 0, job_id, step_het_comp: sys::K_NO_VAL, step_id: sys::K_NO_VAL }
    }
} else {
    /// How calls such as `slurm_load_job` take a job.
    pub fn job_argument(job_id: u32) -> u32 {
        job_id
    }
}}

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

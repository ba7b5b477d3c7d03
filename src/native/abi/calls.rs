//! The calls into libslurm.

use std::ffi::CStr;
use std::ptr;
use std::time::Duration;

use super::{accounting, control, descriptor, differences, record, sys};
use crate::native::c_data::{Reply, Strings, items, path, string};
use crate::native::failure::INVALID_JOB_ID;
use crate::native::release::{Abi, Accepted, Config, Fault, Selection};
use crate::native::shield::without_leak;
use crate::spec::{Request, Site};
use crate::values::{Action, Job, JobId};

/// Hidden partitions too; and this cluster only, which saves a request about federations.
const SHOW: u16 = sys::K_SHOW_ALL | sys::K_SHOW_LOCAL;

pub struct Calls(pub sys::Api);

// SAFETY: the one raw pointer is to libslurm's configuration, which is read only in `start`.
// libslurm's calls may be made from any thread.
unsafe impl Send for Calls {}
// SAFETY: as above.
unsafe impl Sync for Calls {}

impl Abi for Calls {
    fn address(&self) -> usize {
        self.0.slurm_init as usize
    }

    fn start(&self, file: Option<&CStr>) -> Option<Config> {
        // SAFETY: the argument is null or a C string. Once the call returns, the configuration is
        // filled in, and nothing changes it.
        unsafe {
            self.0.slurm_init(file.map_or(ptr::null(), CStr::as_ptr));
            let config = &*self.0.slurm_conf;
            let hosts = items(config.control_machine, config.control_cnt).iter();
            let hosts: Vec<_> = hosts.map(|&host| string(host)).collect();
            let config_file =
                Some(path(config.slurm_conf)).filter(|file| !file.starts_with("/proc"));
            differences::load_authentication(&self.0).then(|| Config {
                site: Site {
                    release: sys::RELEASE,
                    config_file,
                    propagated_limits: string(config.propagate_rlimits),
                    unpropagated_limits: string(config.propagate_rlimits_except),
                    mpi_parameters: string(config.mpi_params),
                },
                cluster: string(config.cluster_name),
                controller_address: items(config.control_addr, 1)
                    .first()
                    .map_or(String::new(), |&host| string(host)),
                message_timeout: Duration::from_secs(config.msg_timeout.into()),
                min_job_age: (config.min_job_age > 0)
                    .then(|| Duration::from_secs(config.min_job_age.into())),
                srun_ports: config
                    .srun_port_range
                    .cast::<[u16; 2]>()
                    .as_ref()
                    .map_or(0..=0, |&[first, last]| first..=last),
                has_accounting: string(config.accounting_storage_type).ends_with("slurmdbd"),
                auth_type: string(config.authtype),
                auth_info: string(config.authinfo),
                controller: format!("{}:{}", hosts.join(","), config.slurmctld_port),
            })
        }
    }

    fn describe(&self, code: i32) -> String {
        // SAFETY: the function takes any number, and returns a C string.
        unsafe { string(self.0.slurm_strerror(code)) }
    }

    fn submit(&self, request: &Request) -> Result<Accepted, Fault> {
        let api = &self.0;
        let mut strings = Strings::default();
        let mut job = descriptor::describe(api, request, &mut strings);
        strings.check()?;
        // SAFETY: what the descriptor points at outlives the call, and the reply is of the type
        // that this function frees.
        unsafe {
            let free = api.slurm_free_submit_response_response_msg;
            let submit = || Reply::from_call(free, |out| api.slurm_submit_batch_job(&mut job, out));
            let reply = without_leak(submit, |result| result.as_ref().err()?.code())?;
            let number = differences::submitted_number(&reply);
            Ok(Accepted { number, message: string(reply.job_submit_user_msg) })
        }
    }

    fn jobs(&self, selection: Selection) -> Result<Vec<Job>, Fault> {
        let api = &self.0;
        // SAFETY: each call stores a job_info_msg_t, which holds `record_count` records.
        unsafe {
            let reply = Reply::from_call(api.slurm_free_job_info_msg, |out| match selection {
                Selection::Number(job) => {
                    api.slurm_load_job(out, differences::job_argument(job), SHOW)
                }
                Selection::User(user) => api.slurm_load_job_user(out, user, SHOW),
                Selection::All => api.slurm_load_jobs(0, out, SHOW),
            });
            let reply = match reply {
                Err(Fault::Code(INVALID_JOB_ID)) => return Ok(Vec::new()),
                reply => reply?,
            };
            let mut jobs = Vec::with_capacity(reply.record_count as usize);
            for info in items(reply.job_array, reply.record_count) {
                record::read(api, info, &mut jobs);
            }
            Ok(jobs)
        }
    }

    fn state_digest(&self, numbers: &[u32]) -> Result<Option<u64>, Fault> {
        differences::state_digest(&self.0, numbers)
    }

    fn history(&self, cluster: &str, numbers: &[u32]) -> Result<Vec<Job>, Fault> {
        accounting::jobs(&self.0, cluster, numbers)
    }

    fn act(&self, id: JobId, action: &Action) -> Result<Vec<i32>, Fault> {
        control::act(&self.0, id, action)
    }

    fn act_on_many(
        &self,
        ids: &[JobId],
        action: &Action,
    ) -> Result<Option<Vec<(JobId, i32)>>, Fault> {
        control::act_on_many(&self.0, ids, action)
    }

    fn idle_nodes(&self) -> Result<usize, Fault> {
        let api = &self.0;
        let state_bits = sys::K_NODE_STATE_BASE | sys::K_NODE_STATE_NO_RESPOND;
        // SAFETY: the call stores a node_info_msg_t, which holds `record_count` records.
        unsafe {
            let free = api.slurm_free_node_info_msg;
            let reply = Reply::from_call(free, |out| api.slurm_load_node(0, out, SHOW))?;
            let nodes = items(reply.node_array, reply.record_count).iter();
            Ok(nodes.filter(|node| node.node_state & state_bits == sys::K_NODE_STATE_IDLE).count())
        }
    }
}

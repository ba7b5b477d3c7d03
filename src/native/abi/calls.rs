//! The calls into libslurm.

use std::ffi::CStr;
use std::ptr;
use std::time::Duration;

use super::{accounting, cluster, control, differences, record, submission, sys};
use crate::native::c_data::{Reply, items, path, status, string};
use crate::native::failure::INVALID_JOB_ID;
use crate::native::release::{Abi, Accepted, Config, Fault, Granted, Remote, Selection};
use crate::spec::{Request, Site};
use crate::values::{Action, Estimate, Job, JobId, License, NodeInfo, Queue, Reservation, Step};

/// Hidden partitions too; and this cluster only, which saves a request about federations.
pub const SHOW: u16 = sys::K_SHOW_ALL | sys::K_SHOW_LOCAL;

pub struct Calls(pub sys::Api);

// SAFETY: the raw pointers are to libslurm's configuration, which is read only in `start`, and to
// its choice of cluster, which `Slurm` guards.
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
                    scheduler_parameters: string(config.sched_params),
                    controller_parameters: string(config.slurmctld_params),
                    governors: config.cpu_freq_govs,
                    default_governor: config.cpu_freq_def,
                    array_size: config.max_array_sz,
                    appends_output: config.job_file_append != 0,
                    cli_filters: string(config.cli_filter_plugins),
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
                plug_stack: path(config.plugstack),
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
        if request.is_batch {
            submission::submit(&self.0, request)
        } else {
            submission::allocate(&self.0, request)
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

    fn act(&self, jobs: &str, action: &Action) -> Result<Vec<i32>, Fault> {
        control::act(&self.0, jobs, action)
    }

    fn act_on_many(
        &self,
        ids: &[JobId],
        action: &Action,
    ) -> Result<Option<Vec<(JobId, i32)>>, Fault> {
        control::act_on_many(&self.0, ids, action)
    }

    fn estimate(&self, request: &Request) -> Result<Estimate, Fault> {
        submission::estimate(&self.0, request)
    }

    fn granted(&self, number: u32) -> Result<Granted, Fault> {
        submission::granted(&self.0, number)
    }

    fn complete(&self, number: u32, ending: u32) -> Result<(), Fault> {
        status(differences::complete(&self.0, number, ending))
    }

    fn choose_cluster(&self, names: &str, request: Option<&Request>) -> Result<Remote, Fault> {
        submission::choose_cluster(&self.0, names, request)
    }

    fn nodes(&self) -> Result<Vec<NodeInfo>, Fault> {
        cluster::nodes(&self.0)
    }

    fn queues(&self) -> Result<Vec<Queue>, Fault> {
        cluster::queues(&self.0)
    }

    fn steps(&self, job: Option<u32>) -> Result<Vec<Step>, Fault> {
        cluster::steps(&self.0, job)
    }

    fn licenses(&self) -> Result<Vec<License>, Fault> {
        cluster::licenses(&self.0)
    }

    fn reservations(&self) -> Result<Vec<Reservation>, Fault> {
        cluster::reservations(&self.0)
    }

    fn create_reservation(&self, reservation: &Reservation) -> Result<String, Fault> {
        cluster::create_reservation(&self.0, reservation)
    }

    fn delete_reservation(&self, name: &str) -> Result<(), Fault> {
        cluster::delete_reservation(&self.0, name)
    }

    fn direct_to(&self, remote: Option<&Remote>) {
        // SAFETY: the record is null or libslurm's own, and `Slurm` lets no other call run meanwhile.
        unsafe { *self.0.working_cluster_rec = remote.map_or(0, |remote| remote.record) as *mut _ };
    }

    fn forget_cluster(&self, remote: Remote) {
        // SAFETY: the record is libslurm's own, and `remote` was its only owner.
        unsafe { self.0.slurmdb_destroy_cluster_rec(remote.record as *mut _) };
    }
}

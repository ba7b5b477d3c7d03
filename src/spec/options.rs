//! What the options of one job, or one component of a heterogeneous job, add up to.

use std::ffi::OsString;
use std::time::Duration;

use super::binding::{CpuFrequency, Distribution, MemoryBinding};
use super::forms::{NodeCounts, WarningSignal};
use crate::values::{ArraySpec, JobType, Memory, TimeLimit};

/// `None` and `false` are "not given".
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub account: Option<OsString>,
    pub accounting_frequency: Option<String>,
    pub array: Option<ArraySpec>,
    pub batch_features: Option<OsString>,
    /// In libslurm's syntax for moments.
    pub begin: Option<OsString>,
    pub burst_buffer: Option<OsString>,
    pub burst_buffer_file: Option<OsString>,
    pub cluster_constraint: Option<OsString>,
    pub clusters: Option<String>,
    pub comment: Option<OsString>,
    pub constraint: Option<OsString>,
    pub container: Option<OsString>,
    pub container_id: Option<OsString>,
    pub container_type: Option<OsString>,
    pub context: Option<OsString>,
    pub contiguous: bool,
    /// With Slurm's flag for threads, if it counts threads.
    pub core_spec: Option<u16>,
    pub cores_per_socket: Option<u16>,
    pub cpu_frequency: Option<CpuFrequency>,
    pub cpus_per_gpu: Option<u16>,
    pub cpus_per_task: Option<u16>,
    pub deadline: Option<OsString>,
    pub delay_boot: Option<u32>,
    pub dependency: Option<OsString>,
    pub directory: Option<OsString>,
    pub distribution: Option<Distribution>,
    pub error: Option<OsString>,
    pub exclude: Option<String>,
    pub export: Option<OsString>,
    pub export_file: Option<OsString>,
    pub extra: Option<OsString>,
    pub extra_node_info: bool,
    /// Slurm's job flags; see `forms::flag`.
    pub flags: u64,
    pub get_user_env: bool,
    pub gid: Option<u32>,
    pub gpu_bind: Option<String>,
    pub gpu_frequency: Option<String>,
    pub gpus: Option<String>,
    pub gpus_per_node: Option<String>,
    pub gpus_per_socket: Option<String>,
    pub gpus_per_task: Option<String>,
    pub gres: Option<String>,
    pub hint: Option<String>,
    pub hold: bool,
    pub ignore_pbs: bool,
    pub input: Option<OsString>,
    pub job_type: Option<JobType>,
    pub key: Option<OsString>,
    pub licenses: Option<String>,
    pub mail_type: u16,
    pub mail_user: Option<String>,
    pub mcs_label: Option<OsString>,
    pub memory: Option<Memory>,
    pub memory_binding: Option<MemoryBinding>,
    pub memory_per_cpu: Option<Memory>,
    pub memory_per_gpu: Option<Memory>,
    /// A margin in percent, and a delay in minutes.
    pub memory_update: Option<(u16, u16)>,
    pub least_cpus_per_node: Option<u16>,
    pub mpi: Option<String>,
    pub name: Option<OsString>,
    pub network: Option<OsString>,
    pub nice: Option<i32>,
    pub no_kill: bool,
    pub node_file: Option<String>,
    /// A host list, or a file of hosts if it has a `/`.
    pub node_list: Option<String>,
    pub nodes: Option<NodeCounts>,
    pub oom_kill_step: Option<u16>,
    pub open_mode: Option<u8>,
    pub output: Option<OsString>,
    pub overcommit: bool,
    pub partition: Option<OsString>,
    pub power: u8,
    pub prefer: Option<OsString>,
    pub priority: Option<u32>,
    pub profile: u32,
    pub propagate: Option<String>,
    pub qos: Option<OsString>,
    pub reboot: bool,
    pub reporting: Reporting,
    pub requeue: Option<bool>,
    pub reservation: Option<OsString>,
    pub reserved_ports: Option<u16>,
    pub resources: Option<String>,
    pub retry_for: Option<Duration>,
    pub segment: Option<u16>,
    /// Slurm's code for how nodes may be shared.
    pub shared: Option<u16>,
    pub signal: Option<WarningSignal>,
    pub skip_cli_filter: bool,
    pub sockets_per_node: Option<u16>,
    pub switch_wait: Option<u32>,
    pub switches: Option<u32>,
    pub tasks: Option<u32>,
    pub tasks_per_core: Option<u16>,
    pub tasks_per_gpu: Option<u16>,
    pub tasks_per_node: Option<u16>,
    pub tasks_per_socket: Option<u16>,
    pub tasks_per_tres: Option<u16>,
    pub threads_per_core: Option<u16>,
    pub time_limit: Option<TimeLimit>,
    pub time_min: Option<TimeLimit>,
    pub tmp: Option<Memory>,
    pub tres_bind: Option<String>,
    pub tres_per_task: Option<String>,
    pub uid: Option<u32>,
    pub umask: Option<u32>,
    pub wait_all_nodes: Option<u16>,
    pub wckey: Option<OsString>,
    pub wrap: Option<OsString>,
}

/// The options that say what a submitter does and prints, for a front end to act on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Reporting {
    /// `--help`: describe the options and submit nothing.
    pub help: bool,
    /// `--version`: print the version and submit nothing.
    pub version: bool,
    /// `--parsable`: print only the id.
    pub parsable: bool,
    /// `--quiet`: print nothing.
    pub quiet: bool,
    /// `--verbose`: print more.
    pub verbose: bool,
    /// `--test-only`: estimate the start and submit nothing.
    pub test_only: bool,
    /// `--wait`: return when the job has ended.
    pub wait: bool,
}

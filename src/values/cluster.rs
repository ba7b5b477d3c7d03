//! What a cluster has, besides jobs.

use std::time::SystemTime;

use serde::{Serialize, Serializer};

use super::{JobId, Offer, TimeLimit, unix_seconds};

fn moment<S: Serializer>(time: &Option<SystemTime>, serializer: S) -> Result<S::Ok, S::Error> {
    time.map(unix_seconds).serialize(serializer)
}

pub fn seconds<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(unix_seconds(*time))
}

fn minutes<S: Serializer>(limit: &Option<TimeLimit>, serializer: S) -> Result<S::Ok, S::Error> {
    limit.and_then(TimeLimit::minutes).serialize(serializer)
}

fn plain<S: Serializer>(id: &JobId, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(id)
}

/// A compute node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct NodeInfo {
    /// Its name.
    pub name: String,
    /// As sinfo names it, in capitals: `IDLE`, `MIXED`, `DRAINED`, and with `*` if it does not answer.
    pub state: String,
    /// Why it is down or drained.
    pub reason: String,
    /// How many CPUs it has.
    pub cpus: u32,
    /// How many of them jobs have.
    pub cpus_in_use: u32,
    /// How many sockets it has.
    pub sockets: u32,
    /// How many cores each socket has.
    pub cores_per_socket: u32,
    /// How many hardware threads each core has.
    pub threads_per_core: u32,
    /// Its memory.
    pub memory_mib: u64,
    /// What `--constraint` can ask for.
    pub features: Vec<String>,
    /// Its generic resources, such as `gpu:4`.
    pub gres: String,
    /// The partitions that it is in.
    pub partitions: Vec<String>,
}

/// A partition. A limit that is `None` does not apply.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Queue {
    /// Its name.
    pub name: String,
    /// Whether a job that names no partition goes here.
    pub is_default: bool,
    /// `UP`, `DOWN`, `DRAIN` or `INACTIVE`.
    pub state: &'static str,
    /// Its nodes, as a host list.
    pub nodes: String,
    /// How many they are.
    pub node_count: u32,
    /// How many CPUs they have.
    pub cpus: u32,
    /// The longest that a job may run.
    #[serde(rename = "max_time_minutes", serialize_with = "minutes")]
    pub max_time: Option<TimeLimit>,
    /// The limit of a job that sets none.
    #[serde(rename = "default_time_minutes", serialize_with = "minutes")]
    pub default_time: Option<TimeLimit>,
    /// The fewest nodes that a job may have.
    pub min_nodes: u32,
    /// The most nodes that a job may have.
    pub max_nodes: Option<u32>,
    /// The most CPUs that its jobs may have on a node.
    pub max_cpus_per_node: Option<u32>,
    /// The most memory that a job may have on a node.
    pub max_memory_per_node_mib: Option<u64>,
    /// The most memory that a job may have for each CPU.
    pub max_memory_per_cpu_mib: Option<u64>,
    /// What it takes, and from whom.
    #[serde(flatten)]
    pub offer: Offer,
}

/// A partition, and how busy it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct QueueLoad {
    /// The partition.
    #[serde(flatten)]
    pub queue: Queue,
    /// How many jobs and array tasks run in it.
    pub running_jobs: u32,
    /// How many wait for it.
    pub pending_jobs: u32,
    /// How many cores no job has, on those of its nodes that take jobs.
    pub free_cores: u32,
}

/// A running step of a job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// Its job.
    #[serde(serialize_with = "plain")]
    pub job: JobId,
    /// Its number, or `batch`, `extern` or `interactive`.
    pub step: String,
    /// Its name.
    pub name: String,
    /// Its nodes, as a host list.
    pub nodes: String,
    /// How many tasks it has.
    pub tasks: u32,
    /// When it started.
    #[serde(serialize_with = "moment")]
    pub start_time: Option<SystemTime>,
}

/// A pool of licences.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct License {
    /// Its name.
    pub name: String,
    /// How many there are.
    pub total: u32,
    /// How many jobs hold.
    pub in_use: u32,
    /// How many are free.
    pub free: u32,
}

/// Nodes that are set aside for some users or accounts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reservation {
    /// Its name. When creating one, empty lets Slurm choose.
    pub name: String,
    /// When it starts. When creating one, `None` is now.
    #[serde(serialize_with = "moment")]
    pub start_time: Option<SystemTime>,
    /// When it ends.
    #[serde(serialize_with = "moment")]
    pub end_time: Option<SystemTime>,
    /// Its nodes, as a host list. When creating one, give these or a count.
    pub nodes: String,
    /// How many nodes it has.
    pub node_count: u32,
    /// The partition that they come from.
    pub partition: String,
    /// Who may use it.
    pub users: Vec<String>,
    /// Which accounts may use it.
    pub accounts: Vec<String>,
}

/// When and where the scheduler expects that a job would start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// When.
    #[serde(serialize_with = "seconds")]
    pub start_time: SystemTime,
    /// On which nodes, as a host list.
    pub nodes: String,
    /// In which partition.
    pub partition: String,
    /// With how many CPUs.
    pub cpus: u32,
}

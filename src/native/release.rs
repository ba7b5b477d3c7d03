//! One interface over every carried release. The files in `abi/` are written once and compiled
//! for each, against that release's bindings.

use std::ffi::CStr;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use slurm_sys::{Library, libloading};

use crate::spec::{Request, Site};
use crate::values::{
    Action, Error, Estimate, Job, JobId, License, NodeInfo, Queue, Reservation, Step,
};

/// Why a call failed.
pub enum Fault {
    /// libslurm's error number.
    Code(i32),
    /// The arguments could not be turned into C's terms, and no call was made.
    Input(Error),
}

impl Fault {
    pub fn code(&self) -> Option<i32> {
        if let Self::Code(code) = *self { Some(code) } else { None }
    }
}

/// The parts of Slurm's configuration that slurmlink needs.
#[derive(Debug)]
pub struct Config {
    pub site: Site,
    pub cluster: String,
    /// Host names and port, for messages.
    pub controller: String,
    /// The primary controller's name or address on the network.
    pub controller_address: String,
    pub message_timeout: Duration,
    /// How long the controller keeps a job that has ended; `None` is for ever.
    pub min_job_age: Option<Duration>,
    pub srun_ports: RangeInclusive<u16>,
    pub has_accounting: bool,
    /// `PlugStackConfig`, if it is set.
    pub plug_stack: PathBuf,
    pub auth_type: String,
    pub auth_info: String,
}

/// The controller's answer to a submission that made a job.
pub struct Accepted {
    pub number: u32,
    /// What the site's job_submit plugin wants the user to read.
    pub message: String,
    /// Whether it asks for more than its partition now has or allows.
    pub is_outside_partition: bool,
}

/// What a running job has.
#[cfg_attr(not(feature = "launch"), allow(dead_code))]
pub struct Granted {
    /// A host list.
    pub nodes: String,
    /// On each of them.
    pub cpus: Vec<u32>,
}

/// Another cluster.
pub struct Remote {
    pub name: String,
    /// The address of libslurm's record of it.
    pub(super) record: usize,
}

/// Which jobs to load.
#[derive(Clone, Copy)]
pub enum Selection {
    /// One job, or every part of an array or heterogeneous job.
    Number(u32),
    User(u32),
    All,
}

/// libslurm's calls, in terms that are the same for every release. Use them only through
/// `Slurm::call`.
#[cfg_attr(not(feature = "launch"), allow(dead_code))]
pub trait Abi: Send + Sync {
    /// Some address inside the library.
    fn address(&self) -> usize;
    /// Reads the configuration and loads the authentication plugin. `None` if that failed.
    fn start(&self, config: Option<&CStr>) -> Option<Config>;
    /// Frees the record of a cluster.
    fn forget_cluster(&self, remote: Remote);
    /// What an error number means.
    fn describe(&self, code: i32) -> String;
    fn submit(&self, request: &Request) -> Result<Accepted, Fault>;
    /// One record for each job, task and component; none for a number that is unknown.
    fn jobs(&self, selection: Selection) -> Result<Vec<Job>, Fault>;
    /// A digest that changes when the state of any of these jobs does. `None` if the release has
    /// no way to tell that is cheaper than loading them.
    fn state_digest(&self, numbers: &[u32]) -> Result<Option<u64>, Fault>;
    /// What accounting has on these jobs.
    fn history(&self, cluster: &str, numbers: &[u32]) -> Result<Vec<Job>, Fault>;
    /// `jobs` is an id, or tasks such as `12_1-3,7`. For an array, the result may be a list of error numbers, with 0 for tasks that went well.
    fn act(&self, jobs: &str, action: &Action) -> Result<Vec<i32>, Fault>;
    /// Acts on all of `ids` in one request, and lists those that failed with their error numbers.
    /// `None` if the release cannot do that with this action.
    fn act_on_many(
        &self,
        ids: &[JobId],
        action: &Action,
    ) -> Result<Option<Vec<(JobId, i32)>>, Fault>;
    fn estimate(&self, request: &Request) -> Result<Estimate, Fault>;
    fn granted(&self, number: u32) -> Result<Granted, Fault>;
    /// Ends an allocation with this wait status.
    fn complete(&self, number: u32, status: u32) -> Result<(), Fault>;
    /// Of the clusters in the list `names`, the one where `request` would start first.
    fn choose_cluster(&self, names: &str, request: Option<&Request>) -> Result<Remote, Fault>;
    /// Directs the whole process's requests to `remote`, or to its own cluster.
    fn direct_to(&self, remote: Option<&Remote>);
    fn nodes(&self) -> Result<Vec<NodeInfo>, Fault>;
    fn queues(&self) -> Result<Vec<Queue>, Fault>;
    fn steps(&self, job: Option<u32>) -> Result<Vec<Step>, Fault>;
    fn licenses(&self) -> Result<Vec<License>, Fault>;
    fn reservations(&self) -> Result<Vec<Reservation>, Fault>;
    fn create_reservation(&self, reservation: &Reservation) -> Result<String, Fault>;
    fn delete_reservation(&self, name: &str) -> Result<(), Fault>;
}

macro_rules! compile_for {
    ($($release:ident)*) => {
        $(
            #[path = "abi"]
            #[allow(clippy::duplicate_mod)]
            mod $release {
                pub use slurm_sys::$release as sys;
                mod accounting;
                pub mod calls;
                mod cluster;
                mod control;
                mod descriptor;
                mod differences;
                mod list;
                mod record;
                mod submission;
            }
        )*

        /// Looks up the functions of `library` with the bindings of its release.
        pub fn bind(library: Library) -> Result<Box<dyn Abi>, libloading::Error> {
            $(if library.release == $release::sys::RELEASE {
                // SAFETY: the bindings were generated from the headers of this very release.
                let api = unsafe { $release::sys::Api::from_library(library.handle)? };
                return Ok(Box::new($release::calls::Calls(api)));
            })*
            unreachable!("a `Library` is always of a carried release")
        }
    };
}

slurm_sys::with_carried_releases!(compile_for);

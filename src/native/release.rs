//! One interface over every carried release. The files in `abi/` are written once and compiled
//! for each, against that release's bindings.

use std::ffi::CStr;

use slurm_sys::{Library, libloading};

use crate::spec::{Request, Site};
use crate::values::{Error, Job, JobId};

/// Why a call failed.
pub enum Fault {
    /// libslurm's error number.
    Code(i32),
    /// The arguments could not be turned into C's terms, and no call was made.
    Input(Error),
}

/// The parts of Slurm's configuration that slurmlink needs.
#[derive(Debug)]
pub struct Config {
    pub site: Site,
    pub cluster: String,
    /// Host names and port, for messages.
    pub controller: String,
    pub auth_type: String,
    pub auth_info: String,
}

/// The controller's answer to a submission that made a job.
pub struct Accepted {
    pub number: u32,
    /// What the site's job_submit plugin wants the user to read.
    pub message: String,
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
pub trait Abi: Send + Sync {
    /// Some address inside the library.
    fn address(&self) -> usize;
    /// Reads the configuration and loads the authentication plugin. `None` if that failed.
    fn start(&self, config: Option<&CStr>) -> Option<Config>;
    /// What an error number means.
    fn describe(&self, code: i32) -> String;
    fn submit(&self, request: &Request, tag: u32) -> Result<Accepted, Fault>;
    /// One record for each job, task and component; none for a number that is unknown.
    fn jobs(&self, selection: Selection) -> Result<Vec<Job>, Fault>;
    /// A digest that changes when the state of any of these jobs does. `None` if the release has
    /// no way to tell that is cheaper than loading them.
    fn state_digest(&self, numbers: &[u32]) -> Result<Option<u64>, Fault>;
    /// Cancels all of `ids` in one request, and lists those that failed with their error numbers.
    /// `None` if the release cannot.
    fn cancel_many(&self, ids: &[JobId]) -> Result<Option<Vec<(JobId, i32)>>, Fault>;
    /// Cancelling a job that has ended succeeds.
    fn cancel(&self, id: JobId) -> Result<(), Fault>;
    /// How many nodes are up and have no job.
    fn idle_nodes(&self) -> Result<usize, Fault>;
}

macro_rules! compile_for {
    ($($release:ident)*) => {
        $(
            #[path = "abi"]
            #[allow(clippy::duplicate_mod)]
            mod $release {
                pub use slurm_sys::$release as sys;
                pub mod calls;
                mod descriptor;
                mod differences;
                mod record;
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

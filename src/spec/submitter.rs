//! What a job inherits from the process that submits it.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use bstr::ByteSlice;
use nix::sys::resource::{Resource, getrlimit};

use super::JobSpec;
use super::request::Site;
use crate::values::{Environment, Error, Result};

const LIMITS: [(&str, Resource); 10] = [
    ("SLURM_RLIMIT_AS", Resource::RLIMIT_AS),
    ("SLURM_RLIMIT_CORE", Resource::RLIMIT_CORE),
    ("SLURM_RLIMIT_CPU", Resource::RLIMIT_CPU),
    ("SLURM_RLIMIT_DATA", Resource::RLIMIT_DATA),
    ("SLURM_RLIMIT_FSIZE", Resource::RLIMIT_FSIZE),
    ("SLURM_RLIMIT_MEMLOCK", Resource::RLIMIT_MEMLOCK),
    ("SLURM_RLIMIT_NOFILE", Resource::RLIMIT_NOFILE),
    ("SLURM_RLIMIT_NPROC", Resource::RLIMIT_NPROC),
    ("SLURM_RLIMIT_RSS", Resource::RLIMIT_RSS),
    ("SLURM_RLIMIT_STACK", Resource::RLIMIT_STACK),
];

/// The process as it was at one moment. Many jobs can be submitted from one.
pub struct Submitter {
    environment: Environment,
    directory: std::io::Result<PathBuf>,
    limits: [Option<String>; 10],
    nice: Option<String>,
    host: Option<OsString>,
    umask: Option<OsString>,
}

impl Submitter {
    pub fn now() -> Self {
        Self {
            environment: Environment::of_process(),
            directory: std::env::current_dir(),
            limits: LIMITS.map(|(_, resource)| Some(getrlimit(resource).ok()?.0.to_string())),
            nice: rustix::process::getpriority_process(None).ok().map(|nice| nice.to_string()),
            host: nix::unistd::gethostname().ok(),
            umask: umask(),
        }
    }

    /// The variables that `spec` is submitted with.
    pub fn environment<'a>(&'a self, spec: &'a JobSpec) -> &'a Environment {
        spec.environment.as_ref().unwrap_or(&self.environment)
    }

    /// The directory that `spec` is submitted from.
    pub fn directory(&self, spec: &JobSpec) -> Result<PathBuf> {
        match (&spec.submit_directory, &self.directory) {
            (Some(given), _) if given.is_absolute() => Ok(given.components().collect()),
            (given, Ok(here)) => {
                Ok(here.components().chain(given.iter().flat_map(|it| it.components())).collect())
            }
            (_, Err(error)) => Err(Error::system("find the working directory", error)),
        }
    }

    /// Adds the soft limits that `--propagate` asks for, or else those that the site passes on.
    pub fn add_limits(
        &self,
        environment: &mut Environment,
        asked: Option<&str>,
        site: &Site,
    ) -> Result<()> {
        let is = |word: &str, variable: &str| {
            word.trim_start_matches("RLIMIT_") == &variable["SLURM_RLIMIT_".len()..]
        };
        let names =
            |list: &str, variable| list.split(',').any(|word| word == "ALL" || is(word, variable));
        let unknown = |word: &&str| {
            !["ALL", "NONE"].contains(word)
                && !LIMITS.iter().any(|(variable, _)| is(word, variable))
        };
        if let Some(word) = asked.and_then(|list| list.split(',').find(unknown)) {
            return Err(Error::invalid(format!(
                "--propagate: {word:?} is not a limit such as STACK"
            )));
        }
        for ((variable, _), soft) in LIMITS.into_iter().zip(&self.limits) {
            let wanted = match (asked, &*site.unpropagated_limits) {
                (Some(list), _) => names(list, variable),
                (None, "") => names(&site.propagated_limits, variable),
                (None, exceptions) => !names(exceptions, variable),
            };
            if let (true, Some(soft)) = (wanted, soft) {
                // The node treats a limit that the user asked for as one that it must set.
                match asked {
                    Some(_) => environment.set(variable, format!("U{soft}")),
                    None => environment.set(variable, soft),
                }
            }
        }
        Ok(())
    }

    /// Adds where the job comes from, and the umask and priority for it to run with.
    pub fn add_identity(
        &self,
        environment: &mut Environment,
        directory: &Path,
        asked_umask: Option<u32>,
    ) {
        self.nice.iter().for_each(|nice| environment.set("SLURM_PRIO_PROCESS", nice));
        self.host.iter().for_each(|host| environment.set("SLURM_SUBMIT_HOST", host));
        if let Some(umask) =
            asked_umask.map(|mask| format!("{mask:04o}").into()).or(self.umask.clone())
        {
            environment.set_default("SLURM_UMASK", umask);
        }
        environment.set("SLURM_SUBMIT_DIR", directory);
    }
}

/// `umask(2)` can only be read by changing it, which would race with the host's other threads.
fn umask() -> Option<OsString> {
    /// Opening costs more than reading. The process id is there to notice a fork.
    static STATUS: Mutex<Option<(u32, Arc<File>)>> = Mutex::new(None);
    let process = std::process::id();
    let status = match &mut *STATUS.lock().ok()? {
        Some((opener, status)) if *opener == process => status.clone(),
        // A forked child may have closed the descriptor and reused its number, so it is not closed.
        stale => {
            let status = Arc::new(File::open("/proc/self/status").ok()?);
            std::mem::forget(stale.replace((process, status.clone())));
            status
        }
    };
    let mut start = [0; 128];
    let length = status.read_at(&mut start, 0).ok()?;
    let value = start[..length].lines().find_map(|line| line.strip_prefix(b"Umask:"))?;
    Some(OsStr::from_bytes(value.trim_ascii()).into())
}

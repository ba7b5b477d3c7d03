//! The environment that a job is submitted with.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use bstr::ByteSlice;
use nix::sys::resource::{Resource, getrlimit};
use slurm_sys::Release;

use super::counts::Counts;
use super::options::Options;
use super::request::Site;
use crate::values::Environment;

/// Adds what the node needs to give the job its submitter's limits, umask and priority.
pub fn add_submitter(environment: &mut Environment, directory: &Path, site: &Site) {
    const LIMITS: [(&str, Resource); 10] = [
        ("AS", Resource::RLIMIT_AS),
        ("CORE", Resource::RLIMIT_CORE),
        ("CPU", Resource::RLIMIT_CPU),
        ("DATA", Resource::RLIMIT_DATA),
        ("FSIZE", Resource::RLIMIT_FSIZE),
        ("MEMLOCK", Resource::RLIMIT_MEMLOCK),
        ("NOFILE", Resource::RLIMIT_NOFILE),
        ("NPROC", Resource::RLIMIT_NPROC),
        ("RSS", Resource::RLIMIT_RSS),
        ("STACK", Resource::RLIMIT_STACK),
    ];
    for (name, resource) in LIMITS.into_iter().filter(|(name, _)| site.propagates(name)) {
        if let Ok((soft, _)) = getrlimit(resource) {
            environment.set(format!("SLURM_RLIMIT_{name}"), soft.to_string());
        }
    }
    if let Ok(nice) = rustix::process::getpriority_process(None) {
        environment.set("SLURM_PRIO_PROCESS", nice.to_string());
    }
    if let Ok(host) = nix::unistd::gethostname() {
        environment.set("SLURM_SUBMIT_HOST", host);
    }
    if let Some(umask) = umask() {
        environment.set_default("SLURM_UMASK", umask);
    }
    if let Some(config) = &site.config_file {
        environment.set("SLURM_CONF", config);
    }
    environment.set("SLURM_SUBMIT_DIR", directory);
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

/// The job's environment: what `--export` lets through of the submitter's, and the variables that
/// tell srun and MPI about the options.
pub fn for_job(
    mut own: Environment,
    options: &Options,
    counts: &Counts,
    site: &Site,
) -> Environment {
    let release = site.release;
    if let (Some(name), true) = (&options.name, release < Release::V24_11) {
        own.set("SLURM_JOB_NAME", name);
    }
    if let Some(dependency) = &options.dependency {
        own.set("SLURM_JOB_DEPENDENCY", dependency);
    }
    let hydra_bootstraps = HYDRAS.map(|(name, _)| own.get(name).map(OsString::from));
    let mut job = exported(own, options.export.as_deref(), release);

    let numbers = [
        ("SLURM_NTASKS", counts.tasks),
        ("SLURM_NPROCS", counts.tasks),
        ("SLURM_NTASKS_PER_NODE", options.tasks_per_node.map(u32::from)),
        ("SLURM_CPUS_PER_TASK", options.cpus_per_task.map(u32::from)),
    ];
    for (name, number) in numbers {
        number.inspect(|number| job.set(name, number.to_string()));
    }
    if let Some(tres) = super::request::tres_per_task(options, release) {
        job.set("SLURM_TRES_PER_TASK", tres);
    }
    if release >= Release::V23_11 {
        add_launcher_hints(&mut job, hydra_bootstraps, site);
    }
    job
}

/// The variables that choose how MPICH's and Intel's mpiexec start their daemons, and with what.
const HYDRAS: [(&str, &str); 2] = [
    ("HYDRA_BOOTSTRAP", "HYDRA_LAUNCHER_EXTRA_ARGS"),
    ("I_MPI_HYDRA_BOOTSTRAP", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS"),
];

/// Without these, the step of an mpirun in the job would take the resources that its ranks need.
fn add_launcher_hints(job: &mut Environment, bootstraps: [Option<OsString>; 2], site: &Site) {
    const FLAG: &str = "--external-launcher";
    job.set_default("OMPI_MCA_plm_slurm_args", FLAG);
    job.set_default("PRTE_MCA_plm_slurm_args", FLAG);
    let by_default = !site.mpi_parameters.contains("disable_slurm_hydra_bootstrap");
    for ((name, arguments), chosen) in HYDRAS.into_iter().zip(bootstraps) {
        if chosen.map_or(by_default, |chosen| chosen == "slurm") {
            job.set_default(name, "slurm");
            job.set_default(arguments, FLAG);
        }
    }
}

fn exported(mut own: Environment, export: Option<&OsStr>, release: Release) -> Environment {
    let Some(export) = export else {
        if release >= Release::V26_05 {
            own.remove("SLURM_JWT");
        }
        return own;
    };
    let is = |word: &[u8], keyword: &str| word.eq_ignore_ascii_case(keyword.as_bytes());
    let list = export.as_bytes();
    if is(list, "ALL") {
        return own;
    }
    own.set_default("SLURM_EXPORT_ENV", export);

    let mut job = Environment::default();
    for item in items(list) {
        let name = OsStr::from_bytes(item);
        match item.split_once_str("=") {
            Some((name, value)) => job.set(OsStr::from_bytes(name), OsStr::from_bytes(value)),
            None if is(item, "ALL") => job.overlay(&own),
            None => own.get(name).into_iter().for_each(|value| job.set(name, value)),
        }
    }
    let nil = is(list, "NIL") && release >= Release::V23_02;
    let keyword = nil || is(list, "NONE");
    let always: &[&str] = match release {
        _ if release >= if keyword { Release::V23_11 } else { Release::V24_05 } => {
            &["SLURM", "_SLURM_SPANK_OPTION_"]
        }
        _ if keyword => &["SLURM"],
        _ => &["SLURM_"],
    };
    own.retain(|name| always.iter().any(|prefix| name.starts_with_str(prefix)));
    job.overlay(&own);
    if !nil {
        job.set("SLURM_GET_USER_ENV", "1");
    }
    job
}

/// Splits an `--export` list at the commas that are outside quotes. Quotes round a whole item go.
fn items(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    let (mut single, mut double) = (false, false);
    let separates = move |&byte: &u8| {
        single ^= byte == b'\'';
        double ^= byte == b'"';
        byte == b',' && !single && !double
    };
    list.split(separates).map(|item| match item {
        [b'\'', inner @ .., b'\''] | [b'"', inner @ .., b'"'] => inner,
        _ => item,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn a_list_passes_only_what_it_names(value in "[^'\"\\x00]*") {
            let mut own = Environment::default();
            ["KEPT", "DROPPED", "SLURM_X"].iter().for_each(|name| own.set(name, "1"));
            let list = OsString::from(format!("KEPT,'NEW={value}',ABSENT"));
            let job = exported(own, Some(&list), Release::V22_05);
            let names: Vec<_> = job.iter().map(|(name, _)| name).collect();
            prop_assert_eq!(names, ["KEPT", "NEW", "SLURM_X", "SLURM_EXPORT_ENV", "SLURM_GET_USER_ENV"]);
            prop_assert_eq!(job.get("NEW").unwrap(), &*value);
        }
    }
}

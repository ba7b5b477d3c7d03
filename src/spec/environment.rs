//! The environment that a job is submitted with.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;
use slurm_sys::Release;

use super::Submitter;
use super::forms::PROFILES;
use super::request::{Component, Site};
use crate::values::{Environment, Error, Result};

/// The job's environment: what `--export` lets through of the submitter's, and the variables that
/// tell the node, srun and MPI about the options. `own` is `None` if nothing may be taken from it.
pub fn for_job(
    own: Option<Environment>,
    components: &[Component],
    submitter: &Submitter,
    here: &Path,
    site: &Site,
) -> Result<Environment> {
    let (options, release) = (&components[0].options, site.release);
    let inherits = own.is_some();
    let mut own = own.unwrap_or_default();
    let hydra_bootstraps = HYDRAS.map(|(name, _)| own.get(name).map(OsString::from));
    let binds_by_variable = own.get("SBATCH_MEM_BIND").is_some();
    add_option_variables(&mut own, &components[0], site);
    if inherits && !options.get_user_env {
        submitter.add_limits(&mut own, options.propagate.as_deref(), site)?;
    }
    let mut job = Environment::default();
    if let Some(file) = &options.export_file {
        (job, own) = (read_file(file)?, Environment::default());
        if release >= Release::V26_05 && options.export.is_none() {
            tracing::warn!(
                "--export-file is ignored, as by this release's sbatch; add --export=ALL"
            );
            job = Environment::default();
        }
    }
    submitter.add_identity(&mut own, here, options.umask);
    let exported = exported(own, options.export.as_deref(), release);
    if options.export_file.is_some() {
        job.overlay(&exported)
    } else {
        job = exported
    }
    if options.get_user_env {
        job.set("SLURM_GET_USER_ENV", "1");
    }
    if options.distribution.as_ref().is_some_and(|distribution| distribution.is_arbitrary()) {
        job.set("SLURM_ARBITRARY_NODELIST", options.node_list.as_deref().unwrap_or_default());
    }

    for (index, component) in components.iter().enumerate() {
        for (name, value) in component_variables(component, binds_by_variable, release) {
            match components.len() {
                1 => job.set(name, value),
                _ => ["PACK", "HET"]
                    .iter()
                    .for_each(|group| job.set(format!("{name}_{group}_GROUP_{index}"), &value)),
            }
        }
    }
    if release >= Release::V23_11 {
        add_launcher_hints(&mut job, hydra_bootstraps, site);
    }
    job.retain_fitting(255, 256 << 10, |name| {
        tracing::warn!("the variable {name:.60} is too long for Slurm, and is left out")
    });
    Ok(job)
}

/// These go through `--export` like the submitter's own.
fn add_option_variables(own: &mut Environment, component: &Component, site: &Site) {
    let options = &component.options;
    own.remove("SLURM_STEPMGR");
    for (name, value) in [
        ("SLURM_CONTAINER", &options.container),
        ("SLURM_CONTAINER_ID", &options.container_id),
        ("SLURM_CONTAINER_TYPE", &options.container_type),
    ] {
        value.iter().for_each(|value| own.set_default(name, value));
    }
    site.config_file.iter().for_each(|file| own.set("SLURM_CONF", file));
    options.dependency.iter().for_each(|dependency| own.set("SLURM_JOB_DEPENDENCY", dependency));
    options.hint.iter().for_each(|hint| own.set("SLURM_HINT", hint));
    if site.release >= Release::V24_11 {
        return;
    }
    options.name.iter().for_each(|name| own.set("SLURM_JOB_NAME", name));
    options
        .open_mode
        .iter()
        .for_each(|&mode| own.set("SLURM_OPEN_MODE", if mode == 1 { "a" } else { "t" }));
    options
        .accounting_frequency
        .iter()
        .for_each(|frequency| own.set("SLURM_ACCTG_FREQ", frequency));
    if options.profile != 0 {
        let names: Vec<_> = PROFILES
            .iter()
            .filter(|(_, bit)| options.profile & bit != 0)
            .map(|(name, _)| *name)
            .collect();
        own.set("SLURM_PROFILE", if names.is_empty() { "None".into() } else { names.join(",") });
    }
    if let Some(frequency) = &options.cpu_frequency {
        let parts = frequency
            .0
            .iter()
            .zip(["", "-", ":"])
            .filter_map(|(part, before)| Some(format!("{before}{}", part.as_ref()?.1)));
        own.set("SLURM_CPU_FREQ_REQ", parts.collect::<String>().trim_start_matches(['-', ':']));
    }
}

fn component_variables(
    component: &Component,
    binds_by_variable: bool,
    release: Release,
) -> Vec<(&'static str, String)> {
    fn shown(value: Option<impl ToString>) -> Option<String> {
        value.map(|value| value.to_string())
    }
    let Component { options, tres, .. } = component;
    let (distribution, binding) = (options.distribution.as_ref(), options.memory_binding.as_ref());
    let older = |value: &Option<String>| value.clone().filter(|_| release < Release::V23_11);
    let newer = |value: &Option<String>| value.clone().filter(|_| release >= Release::V23_11);
    let variables = [
        ("SLURM_NTASKS", shown(options.tasks)),
        ("SLURM_NPROCS", shown(options.tasks)),
        ("SLURM_CPUS_PER_TASK", shown(options.cpus_per_task)),
        ("SLURM_NTASKS_PER_CORE", shown(options.tasks_per_core)),
        ("SLURM_NTASKS_PER_NODE", shown(options.tasks_per_node)),
        ("SLURM_NTASKS_PER_SOCKET", shown(options.tasks_per_socket)),
        ("SLURM_NTASKS_PER_TRES", shown(options.tasks_per_tres)),
        (
            "SLURM_NTASKS_PER_GPU",
            shown(options.tasks_per_gpu.filter(|_| options.tasks_per_tres.is_none())),
        ),
        ("SLURM_THREADS_PER_CORE", shown(options.threads_per_core)),
        ("SLURM_DISTRIBUTION", distribution.map(|distribution| distribution.name.clone())),
        (
            "SLURM_DIST_PLANESIZE",
            shown(distribution.and_then(|distribution| distribution.plane_size)),
        ),
        ("SLURM_MEM_BIND", binding.filter(|_| !binds_by_variable).map(|binding| binding.name())),
        (
            "SLURM_MEM_BIND_SORT",
            shown(binding.filter(|binding| binding.has("sort")).map(|_| "sort")),
        ),
        (
            "SLURM_MEM_BIND_VERBOSE",
            shown(binding.map(|binding| if binding.has("verbose") { "verbose" } else { "quiet" })),
        ),
        ("SLURM_CPUS_PER_GPU", shown(options.cpus_per_gpu)),
        ("SLURM_MEM_PER_GPU", shown(options.memory_per_gpu.map(|memory| memory.as_mib()))),
        ("SLURM_GPUS", options.gpus.clone()),
        ("SLURM_GPUS_PER_NODE", options.gpus_per_node.clone()),
        ("SLURM_GPUS_PER_SOCKET", options.gpus_per_socket.clone()),
        ("SLURM_GPU_FREQ", options.gpu_frequency.clone()),
        ("SLURM_GPUS_PER_TASK", older(&options.gpus_per_task)),
        ("SLURM_GPU_BIND", older(&options.gpu_bind)),
        ("SLURM_TRES_PER_TASK", newer(&tres.per_task).or(options.tres_per_task.clone())),
        ("SLURM_TRES_BIND", newer(&tres.bind)),
    ];
    variables.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// `--export-file`: a file, or an open descriptor's number, with a NUL after each variable.
fn read_file(name: &OsStr) -> Result<Environment> {
    let descriptor =
        name.to_str().and_then(crate::values::digits::<u16>).filter(|&number| number > 2);
    let bytes = descriptor
        .and_then(|number| fs::read(format!("/dev/fd/{number}")).ok())
        .map_or_else(|| fs::read(name), Ok);
    let bytes = bytes.map_err(|error| {
        Error::invalid(format!("--export-file: cannot read {}: {error}", name.display()))
    })?;
    let mut environment = Environment::default();
    for (name, value) in bytes
        .split(|&byte| byte == 0)
        .take_while(|entry| !entry.is_empty())
        .filter_map(|entry| entry.split_once_str("="))
    {
        if !matches!(name, b"DISPLAY" | b"ENVIRONMENT" | b"HOSTNAME") {
            environment.set(OsStr::from_bytes(name), OsStr::from_bytes(value));
        }
    }
    Ok(environment)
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

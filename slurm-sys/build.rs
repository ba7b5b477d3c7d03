//! Runs bindgen over the headers of each Slurm release that the build carries.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, process};

#[path = "src/release.rs"]
mod release;
use release::Release;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ALWAYS: Release = Release::V22_05;

/// The functions that slurmlink calls, and the first release in which it does. Each one that a
/// release's headers declare must be in its library, so a function that arrived in a maintenance
/// update is listed under the next release.
const FUNCTIONS: &[(Release, &str)] = &[
    (ALWAYS, "slurm_(init|auth_init|strerror)"),
    (ALWAYS, "slurm_(init_job_desc_msg|submit_batch_job)"),
    (ALWAYS, "slurm_free_submit_response_response_msg"),
    (ALWAYS, "slurm_(load_(job|jobs|job_user)|free_job_info_msg)"),
    (ALWAYS, "slurm_job_(state_)?reason_string"),
    (ALWAYS, "slurm_bit_(size|test)"),
    (ALWAYS, "slurm_((kill_job|update_job|suspend|resume|requeue)2|free_job_array_resp)"),
    (ALWAYS, "slurm_list_(create|destroy|append|iterator_create|next)"),
    (ALWAYS, "slurm_(addto_step_list|destroy_selected_step)"),
    (ALWAYS, "slurmdb_(connection_get|connection_close|jobs_get)"),
    (ALWAYS, "slurm_(load_(node|partitions|licenses|reservations)|get_job_steps)"),
    (ALWAYS, "slurm_free_((node|partition|license|reservation)_info|job_step_info_response)_msg"),
    (ALWAYS, "slurm_(node_state_string|populate_node_partitions|get_select_nodeinfo)"),
    (ALWAYS, "slurm_(init_resv_desc_msg|(create|delete)_reservation|parse_time|xfree)"),
    (ALWAYS, "slurm_hostlist_(create|uniq|ranged_string|destroy)"),
    (ALWAYS, "slurm_(submit_batch_het_job|job_will_run2|free_will_run_response_msg)"),
    (ALWAYS, "slurm_(allocate_resources|allocation_lookup|complete_job)"),
    (ALWAYS, "slurm_free_resource_allocation_response_msg"),
    (ALWAYS, "slurmdb_(get_first_(avail|het_job)_cluster|destroy_cluster_rec)"),
    (Release::V24_05, "slurm_(load_job_state|free_job_state_response_msg)"),
    (Release::V24_05, "slurm_(kill_jobs|free_kill_jobs_response_msg)"),
];

fn main() {
    if let Err(error) = generate() {
        eprintln!("error: {error}");
        process::exit(1);
    }
}

fn generate() -> Result<()> {
    println!("cargo::rerun-if-env-changed=SLURM_INCLUDE_DIRS");
    println!("cargo::rerun-if-changed=wrapper.h");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut carried = BTreeMap::new();
    for directory in include_dirs()? {
        let headers = directory.join("slurm");
        println!("cargo::rerun-if-changed={}", headers.display());
        carried.entry(release_of(&headers)?).or_insert(headers);
    }

    let mut code = String::new();
    let mut modules = String::new();
    for (&release, headers) in &carried {
        let module = format!("v{}", identifier(release));
        let bindings = bindings(release, headers, &out.join(&module))?;
        write!(code, "pub mod {module} {{ {bindings}")?;
        write!(code, "pub const RELEASE: crate::Release = crate::{release:?};")?;
        for &(other, _) in Release::KNOWN {
            let branch = if release >= other { "first" } else { "second" };
            let other = identifier(other);
            write!(code, "pub use crate::{branch}_branch as since_{other};")?;
        }
        writeln!(code, "}}")?;
        write!(modules, "{module} ")?;
    }
    let releases: Vec<_> = carried.keys().collect();
    write!(
        code,
        "/// The releases that this build carries, oldest first.
        pub const CARRIED: &[Release] = &{releases:?};
        /// Calls the named macro with the module name of every carried release.
        #[macro_export]
        macro_rules! with_carried_releases {{ ($call:ident) => {{ $call! {{ {modules} }} }} }}"
    )?;
    Ok(fs::write(out.join("bindings.rs"), code)?)
}

fn identifier(release: Release) -> String {
    release.to_string().replace('.', "_")
}

fn include_dirs() -> Result<Vec<PathBuf>> {
    if let Some(list) = env::var_os("SLURM_INCLUDE_DIRS").filter(|list| !list.is_empty()) {
        let named = env::split_paths(&list).filter(|dir| !dir.as_os_str().is_empty());
        return Ok(named.collect());
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let beside_sbatch = env::split_paths(&path)
        .filter_map(|dir| dir.join("sbatch").canonicalize().ok())
        .filter_map(|sbatch| Some(sbatch.parent()?.parent()?.join("include")));
    let installed = beside_sbatch
        .chain(["/usr/local/include", "/usr/include"].map(PathBuf::from))
        .find(|dir| dir.join("slurm/slurm.h").exists())
        .ok_or(
            "slurm/slurm.h was not found. Install Slurm's headers (libslurm-dev or slurm-devel), \
             or name their directory in SLURM_INCLUDE_DIRS",
        )?;
    Ok(vec![installed])
}

fn release_of(headers: &Path) -> Result<Release> {
    let file = headers.join("slurm_version.h");
    let shown = file.display();
    if !file.is_absolute() {
        return Err(format!("SLURM_INCLUDE_DIRS takes absolute paths, not {shown}").into());
    }
    let text = fs::read_to_string(&file).map_err(|error| {
        format!("{shown}: {error}. Each of SLURM_INCLUDE_DIRS must hold Slurm's slurm/ directory")
    })?;
    let version = text
        .lines()
        .find_map(|line| line.strip_prefix("#define SLURM_VERSION_NUMBER"))
        .and_then(|hex| u32::from_str_radix(hex.trim().strip_prefix("0x")?, 16).ok())
        .ok_or_else(|| format!("{shown} does not define SLURM_VERSION_NUMBER"))?;
    let name = format!("{}.{:02}", version >> 16, (version >> 8) & 0xff);
    match Release::KNOWN.iter().find(|(_, known)| *known == name) {
        Some(&(release, _)) => Ok(release),
        None => Err(format!(
            "{shown} belongs to Slurm {name}, which this slurmlink does not know; \
             docs/releases.md says how to add a release"
        )
        .into()),
    }
}

fn bindings(release: Release, headers: &Path, scratch: &Path) -> Result<String> {
    // Show clang only slurm/: its parent may hold another system's C library headers.
    let _ = fs::remove_dir_all(scratch);
    fs::create_dir_all(scratch)?;
    symlink(headers, scratch.join("slurm"))?;

    let mut builder = bindgen::builder()
        .header("wrapper.h")
        .clang_arg(format!("-I{}", scratch.display()))
        .allowlist_var("K_.*|slurm_conf|working_cluster_rec")
        .allowlist_type("job_states|job_state_reason|slurmdb_job_rec_t")
        .prepend_enum_name(false)
        .generate_comments(false)
        .derive_debug(false)
        .derive_default(true)
        .wrap_unsafe_ops(true)
        // A fatal error inside libslurm unwinds to its caller instead of ending the process.
        .override_abi(bindgen::Abi::CUnwind, ".*")
        .dynamic_library_name("Api")
        .dynamic_link_require_all(true)
        .formatter(bindgen::Formatter::None);
    for (_, pattern) in FUNCTIONS.iter().filter(|(since, _)| release >= *since) {
        builder = builder.allowlist_function(pattern);
    }
    Ok(builder.generate()?.to_string())
}

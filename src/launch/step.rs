//! The commands that start agents: one directly on this node, or one srun for all of them.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use super::{Node, launch_error};
use crate::values::Result;

const AGENT: &str = "slurmlink-agent";

/// Whether an agent is started with this variable. All others stay away from srun, which takes
/// options from dozens of them; ranks get the user's whole environment from the launcher.
pub fn is_passed(name: &OsStr) -> bool {
    const NAMES: [&str; 13] = [
        "HOME",
        "LD_LIBRARY_PATH",
        "LOGNAME",
        "PATH",
        "SLURM_CONF",
        "SLURM_CONF_SERVER",
        "SLURM_JWT",
        "SLURM_NETWORK",
        "SLURM_STEPMGR",
        "SLURM_UMASK",
        "SLURM_WORKING_CLUSTER",
        "TMPDIR",
        "USER",
    ];
    const PREFIXES: [&str; 3] = ["HWLOC_", "SLURM_SPANK", "_SLURM_SPANK"];
    NAMES.iter().any(|known| name == *known)
        || PREFIXES.iter().any(|prefix| name.as_bytes().starts_with(prefix.as_bytes()))
}

/// An agent for this node, whose standard input is to be its link.
pub fn local() -> Result<Command> {
    let mut command = prepared(agent()?);
    command.arg("--local");
    Ok(command)
}

/// One step with an agent on each of `nodes`. Its standard input is to carry the ticket.
pub fn srun(job: u32, nodes: &[Node], name: &OsStr) -> Result<Command> {
    let names: Vec<&str> = nodes.iter().map(|node| &*node.name).collect();
    let mut command = prepared("srun");
    command
        .env("SLURM_JOB_ID", job.to_string())
        .args([format!("--nodes={}", nodes.len()), format!("--ntasks={}", nodes.len())])
        .args(["--nodelist", &names.join(",")])
        .args([OsStr::new("--job-name"), name])
        // The step sees all that the job has on each node and reserves none of it.
        .args(["--ntasks-per-node=1", "--overlap", "--whole", "--cpu-bind=none", "--mpi=none"])
        // The launcher decides what a failure ends.
        .args(["--kill-on-bad-exit=0", "--wait=0"])
        .args(["--export=ALL", "--input=all", "--chdir=/", "--quiet"])
        .args([agent()?.as_os_str(), OsStr::new("--step")]);
    Ok(command)
}

fn prepared(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    // hwloc's plugins find I/O devices, and its x86 probe visits every CPU; both only cost time.
    command.env_clear().env("HWLOC_PLUGINS_PATH", "").env("HWLOC_COMPONENTS", "-x86");
    // In a group of its own, a terminal's Ctrl-C reaches it only through the launcher.
    command.envs(env::vars_os().filter(|(name, _)| is_passed(name))).process_group(0);
    command
}

fn agent() -> Result<PathBuf> {
    let beside = env::current_exe().ok().map(|own| own.with_file_name(AGENT));
    let path = env::var_os("PATH").unwrap_or_default();
    let mut files = beside.into_iter().chain(env::split_paths(&path).map(|dir| dir.join(AGENT)));
    files.find(|file| file.is_absolute() && file.is_file()).ok_or_else(|| {
        launch_error(format!(
            "{AGENT} is neither beside this program nor on PATH; install it with slurmlink"
        ))
    })
}

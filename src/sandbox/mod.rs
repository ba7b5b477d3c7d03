//! A private, real Slurm cluster for the length of one command.
//!
//! Two processes share the work. The caller runs the command. A keeper, forked from it, runs the
//! daemons and clears everything away when the caller lets go or dies, even by SIGKILL.

mod config;
mod keeper;

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader};
use std::net::Shutdown;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::signalfd::SignalFd;
use nix::unistd::Pid;

use crate::kernel::{descendants, process, spawn};
use crate::values::{Error, ErrorKind, Result};

/// The shape of a sandbox cluster.
#[derive(Clone, Debug)]
pub struct Sandbox {
    /// How many nodes, named `n1`, `n2`, ...
    pub nodes: u16,
    /// How many cores each claims, whatever the machine has.
    pub cores: u16,
    /// How many GPUs each claims, up to four.
    pub gpus: u8,
    /// Lines for `slurm.conf`. Each replaces the sandbox's own setting of the same name.
    pub settings: Vec<String>,
}

/// What the keeper says once: where the cluster is, or why there is none.
type Report = std::result::Result<PathBuf, String>;

impl Sandbox {
    /// Starts the cluster, runs `program` against it, and returns its status as a shell would.
    ///
    /// This takes over the process, which must have no other thread: it forks, holds signals back,
    /// and at the end kills every process below itself.
    pub fn run(&self, program: &OsStr, arguments: &[OsString]) -> Result<u8> {
        let failed = |error| Error::system("start the sandbox", error);
        descendants::adopt().map_err(failed)?;
        let (ours, theirs) = UnixStream::pair().map_err(failed)?;
        let mut ours = Some(ours);
        let keeper = process::fork(|| {
            ours.take();
            keeper::keep(self, theirs)
        });
        let (keeper, ours) = (keeper.map_err(failed)?, ours.expect("only the child takes it"));

        let status = await_cluster(&ours).and_then(|home| run_inside(&home, program, arguments));
        // What the command left running could write to the directory while that is being removed.
        descendants::kill_all_but(Some(keeper));
        let _ = ours.shutdown(Shutdown::Both);
        let _ = nix::sys::wait::waitpid(keeper, None);
        descendants::kill_all();
        status
    }
}

fn await_cluster(keeper: &UnixStream) -> Result<PathBuf> {
    let mut line = String::new();
    let _ = BufReader::new(keeper).read_line(&mut line);
    let report = serde_json::from_str::<Report>(&line).unwrap_or(Err("its keeper died".into()));
    report.map_err(|why| Error::new(ErrorKind::System, format!("the sandbox did not start: {why}")))
}

/// A command that can reach the cluster in `home` and no other.
fn command_for(home: &Path, program: impl AsRef<OsStr>) -> Command {
    const FOREIGN: [&str; 9] = [
        "SLURM_",
        "SLURMD_",
        "SBATCH_",
        "SRUN_",
        "SALLOC_",
        "SQUEUE_",
        "SCANCEL_",
        "SINFO_",
        "SLURMLINK_POOL",
    ];
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        if FOREIGN.iter().any(|prefix| name.as_bytes().starts_with(prefix.as_bytes())) {
            command.env_remove(name);
        }
    }
    command.env("SLURM_CONF", home.join("slurm.conf")).env("SLURMLINK_SANDBOX", home);
    command
}

fn run_inside(home: &Path, program: &OsStr, arguments: &[OsString]) -> Result<u8> {
    use Signal::*;
    let failed = |error| Error::system("watch for signals", error);
    let watched: SigSet = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().collect();
    watched.thread_block().map_err(failed)?;
    let signals = SignalFd::with_flags(&watched, nix::sys::signalfd::SfdFlags::SFD_CLOEXEC)
        .map_err(failed)?;

    let mut command = command_for(home, program);
    // Job scripts should find this slurmlink, even if it is not installed.
    if let Some(own) = env::current_exe().ok().as_deref().and_then(Path::parent) {
        let path = env::var_os("PATH").unwrap_or_default();
        command.env("PATH", [own.as_os_str(), &path].join(OsStr::new(":")));
    }
    let child = spawn::unblock_signals(command.args(arguments)).spawn();
    let child = child.map_err(|error| Error::system(format_args!("run {program:?}"), error))?;
    let child = Pid::from_raw(child.id() as i32);

    loop {
        let mut status = None;
        descendants::reap(|pid, ended| status = status.or((pid == child).then_some(ended)));
        if let Some(status) = status {
            return Ok(process::shell_status(status));
        }
        let Some(info) = signals.read_signal().map_err(failed)? else { continue };
        // A terminal's Ctrl-C comes from the kernel, and has reached the command already.
        match Signal::try_from(info.ssi_signo as i32) {
            Ok(SIGINT | SIGQUIT) if info.ssi_code == libc::SI_KERNEL => {}
            Ok(SIGCHLD) | Err(_) => {}
            Ok(signal) => drop(kill(child, signal)),
        }
    }
}

//! The processes that the launcher starts: an agent on this node, one srun for all the agents, and
//! janitors.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::task::JoinHandle;

use super::{Allocation, Node, launch_error};
use crate::kernel::in_background;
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
    const PREFIXES: [&str; 4] = ["HWLOC_", "PMIX_MCA_", "SLURM_SPANK", "_SLURM_SPANK"];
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
pub fn srun(allocation: &Allocation, nodes: &[Node], name: &OsStr) -> Result<Command> {
    let names: Vec<&str> = nodes.iter().map(|node| &*node.name).collect();
    // A step gets GPUs by its tasks, so it then has all of the job's, and the spare ones just leave.
    let tasks = match allocation.gpus_per_task {
        0 => vec![format!("--ntasks={}", nodes.len()), "--ntasks-per-node=1".into()],
        _ => vec![format!("--ntasks={}", nodes.iter().map(|node| node.tasks.max(1)).sum::<u32>())],
    };
    let mut command = prepared("srun");
    command
        .env("SLURM_JOB_ID", allocation.job.to_string())
        .args(tasks)
        .arg(format!("--nodes={}", nodes.len()))
        .args(["--nodelist", &names.join(",")])
        .args([OsStr::new("--job-name"), name])
        // The step sees all that the job has on each node and reserves none of it.
        .args(["--overlap", "--whole", "--cpu-bind=none", "--mpi=none"])
        // The launcher decides what a failure ends.
        .args(["--kill-on-bad-exit=0", "--wait=0"])
        .args(["--export=ALL", "--input=all", "--chdir=/", "--quiet"])
        .args([agent()?.as_os_str(), OsStr::new("--step")]);
    Ok(command)
}

fn prepared(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear();
    // hwloc's plugins find I/O devices, and its x86 probe visits every CPU; both only cost time. But
    // a list of components would make it ignore a topology that the user describes.
    if !env::vars_os().any(|(name, _)| name.as_bytes().starts_with(b"HWLOC_")) {
        command.env("HWLOC_PLUGINS_PATH", "").env("HWLOC_COMPONENTS", "-x86");
    }
    // Debian's libpmix would prefer munge, which other builds lack; and the other store leaves files.
    command.env("PMIX_MCA_psec", "native").env("PMIX_MCA_gds", "hash");
    // In a group of its own, a terminal's Ctrl-C reaches it only through the launcher.
    command.envs(env::vars_os().filter(|(name, _)| is_passed(name))).process_group(0);
    command
}

pub fn agent() -> Result<PathBuf> {
    crate::kernel::find_program(AGENT).ok_or_else(|| {
        launch_error(format!(
            "{AGENT} is neither beside this program nor on PATH; install it with slurmlink"
        ))
    })
}

/// The local agent, or srun. It is ended on drop.
pub struct Starter {
    child: Option<Child>,
    /// Ends when the process does, with its last words.
    complaints: Option<JoinHandle<String>>,
}

impl Starter {
    pub fn spawn(mut command: Command, input: impl Into<Stdio>) -> Result<Self> {
        let program = command.get_program().to_owned();
        let failed = |error| launch_error(format!("cannot run {}: {error}", program.display()));
        let (reader, writer) = std::io::pipe().map_err(failed)?;
        let child =
            command.stdin(input).stdout(Stdio::null()).stderr(writer).spawn().map_err(failed)?;
        let mut lines =
            BufReader::new(pipe::Receiver::from_owned_fd(reader.into()).map_err(failed)?)
                .split(b'\n');
        let complaints = tokio::task::spawn_local(async move {
            let mut last = String::new();
            while let Ok(Some(line)) = lines.next_segment().await {
                last = String::from_utf8_lossy(&line).into_owned();
                // srun also remarks on things that do not concern the user, and libpmix on a rank
                // that is killed as it connects.
                let is_remark = last.starts_with("srun: ") && !last.starts_with("srun: error");
                if is_remark || last.contains("PMIX ERROR: UNREACH") {
                    tracing::debug!("{last}");
                } else {
                    tracing::warn!("{last}");
                }
            }
            last
        });
        Ok(Self { child: Some(child), complaints: Some(complaints) })
    }

    /// Waits for the process's end, and gives its last words.
    pub async fn ended(&mut self) -> String {
        let Some(complaints) = &mut self.complaints else { return String::new() };
        let said = complaints.await.unwrap_or_default();
        self.complaints = None;
        self.child.take().map(|mut child| child.wait());
        said
    }

    /// Leaves the process to end by itself.
    pub fn detach(mut self) {
        self.child.take().map(|mut child| in_background(move || _ = child.wait()));
    }
}

impl Drop for Starter {
    fn drop(&mut self) {
        let Some(mut child) = self.child.take() else { return };
        // On TERM srun cancels its step; on KILL it would leave it behind.
        let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGTERM);
        for _ in 0..50 {
            if !matches!(child.try_wait(), Ok(None)) {
                return;
            }
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        let _ = child.kill().and_then(|()| child.wait());
    }
}

/// A process that runs a command when it is dropped, or when this process dies in any way.
pub struct Janitor(Child);

impl Janitor {
    pub fn start(command: &[&OsStr]) -> Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "trap '' HUP INT TERM; read -r _; exec \"$@\"", "janitor"]).args(command);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        shell
            .spawn()
            .map(Self)
            .map_err(|error| launch_error(format!("cannot run /bin/sh: {error}")))
    }

    /// Ends it without its command being run.
    pub fn dismiss(mut self) {
        let _ = self.0.kill();
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.0.wait();
    }
}

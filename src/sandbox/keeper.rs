//! The process that owns the sandbox's daemons and files.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{env, thread};

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::socket::{self, AddressFamily, SockFlag, SockType, SockaddrIn, sockopt};
use nix::unistd::{Pid, User, getuid};

use super::config::{Place, gres_conf, slurm_conf};
use super::{Report, Sandbox, command_for};
use crate::client::{Client, ClientOptions};
use crate::kernel::{descendants, spawn};

const START_WITHIN: Duration = Duration::from_secs(60);

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Runs the cluster until the other end of `owner` closes.
pub fn keep(sandbox: &Sandbox, mut owner: UnixStream) -> i32 {
    // Out of reach of the terminal, and of a signal meant for every process named slurmlink.
    let _ = nix::unistd::setsid();
    let _ = SigSet::from_iter([Signal::SIGHUP, Signal::SIGINT, Signal::SIGTERM]).thread_block();

    let mut cluster = Cluster::new(&owner);
    let started = cluster.as_mut().map_err(|error| error.to_string());
    let report: Report =
        started.and_then(|cluster| cluster.start(sandbox).map_err(|error| error.to_string()));
    let _ = writeln!(owner, "{}", serde_json::to_string(&report).unwrap_or_default());
    while report.is_ok() && !has_closed(&owner, 1000) {
        descendants::reap(|_, _| {});
    }
    descendants::kill_all();
    drop(cluster);
    0
}

fn has_closed(owner: &UnixStream, wait_ms: u16) -> bool {
    poll(&mut [PollFd::new(owner.as_fd(), PollFlags::POLLIN)], wait_ms) == Ok(1)
}

struct Cluster {
    home: tempfile::TempDir,
    owner: UnixStream,
    ports: Vec<OwnedFd>,
    daemons: Vec<(Pid, String, spawn::Lifeline)>,
}

impl Cluster {
    fn new(owner: &UnixStream) -> io::Result<Self> {
        descendants::adopt()?;
        let home = tempfile::Builder::new().prefix("slurmlink-").tempdir()?;
        // munged insists on it, and a sandbox that root starts serves other users too.
        fs::set_permissions(&home, Permissions::from_mode(0o755))?;
        Ok(Self { home, owner: owner.try_clone()?, ports: Vec::new(), daemons: Vec::new() })
    }

    fn start(&mut self, sandbox: &Sandbox) -> Result<PathBuf> {
        let home = self.home.path().to_owned();
        if home.to_str().is_none_or(|path| path.len() > 64 || path.contains([' ', '#', '%', ','])) {
            let home = home.display();
            return Err(
                format!("Slurm cannot work in {home}; set TMPDIR to a short, plain path").into()
            );
        }
        let mut addresses =
            nix::ifaddrs::getifaddrs()?.filter_map(|it| Some(it.address?.as_sockaddr_in()?.ip()));
        if addresses.all(|address| address == Ipv4Addr::LOCALHOST) {
            let cure = "`ip address add 127.0.0.2 dev lo` gives it one";
            return Err(format!(
                "Slurm needs the machine to have an address besides 127.0.0.1; {cure}"
            )
            .into());
        }
        let host = nix::unistd::gethostname()?.to_string_lossy().into_owned();
        let user = User::from_uid(getuid())?.ok_or("Slurm needs this user to have a name")?;
        let ports = (0..=sandbox.nodes).map(|_| self.reserve_port()).collect::<Result<Vec<_>>>()?;
        let place = Place {
            home: &home,
            host: host.split('.').next().unwrap_or(&host),
            user: &user.name,
            controller_port: ports[0],
            node_ports: &ports[1..],
        };
        fs::write(home.join("slurm.conf"), slurm_conf(sandbox, &place))?;
        fs::write(home.join("gres.conf"), gres_conf(sandbox))?;
        let config = Some(home.join("slurm.conf"));
        // With so short a deadline, a failed request is not repeated.
        let deadline = Some(Duration::from_millis(150));
        let client =
            Client::open_with(&ClientOptions { config, deadline, ..ClientOptions::default() })?;
        if client.release() >= slurm_sys::Release::V24_05 {
            fs::write(home.join("cgroup.conf"), "CgroupPlugin=disabled\n")?;
        }

        self.start_munged()?;
        fs::create_dir(home.join("state"))?;
        self.start_daemon("slurmctld", "slurmctld", &["-D".into()])?;
        // A slurmd that finds no controller waits a whole second before it tries again.
        self.wait_for("slurmctld", || client.queues().is_ok())?;
        for node in (1..=sandbox.nodes).map(|number| format!("n{number}")) {
            for directory in ["spool", "tmp"] {
                fs::create_dir_all(home.join(&node).join(directory))?;
            }
            fs::set_permissions(home.join(&node).join("tmp"), Permissions::from_mode(0o1777))?;
            self.start_daemon(
                "slurmd",
                &format!("{node}/slurmd"),
                &["-D".into(), "-N".into(), node],
            )?;
        }
        self.wait_for("the nodes", || {
            client.nodes().is_ok_and(|nodes| {
                nodes.iter().filter(|node| node.state == "IDLE").count()
                    >= usize::from(sandbox.nodes)
            })
        })?;
        Ok(home)
    }

    /// Finds a free port and keeps it bound but not listening. The kernel then gives it to nobody
    /// else, while a daemon that asks for it by number can listen on it.
    fn reserve_port(&mut self) -> Result<u16> {
        let holder =
            socket::socket(AddressFamily::Inet, SockType::Stream, SockFlag::SOCK_CLOEXEC, None)?;
        socket::bind(holder.as_raw_fd(), &SockaddrIn::new(0, 0, 0, 0, 0))?;
        socket::setsockopt(&holder, sockopt::ReuseAddr, &true)?;
        let port = socket::getsockname::<SockaddrIn>(holder.as_raw_fd())?.port();
        self.ports.push(holder);
        Ok(port)
    }

    fn start_munged(&mut self) -> Result<()> {
        let home = self.home.path().to_owned();
        let mut key = [0; 1024];
        getrandom::fill(&mut key)?;
        File::options()
            .write(true)
            .create_new(true)
            .mode(0o400)
            .open(home.join("munge.key"))?
            .write_all(&key)?;
        let files =
            [("key-file", "key"), ("socket", "socket"), ("pid-file", "pid"), ("seed-file", "seed")];
        let mut arguments = vec!["--foreground".into(), "--force".into()];
        arguments.extend(
            files.map(|(option, end)| format!("--{option}={}/munge.{end}", home.display())),
        );
        self.start_daemon("munged", "munged", &arguments)?;
        self.wait_for("munged", || {
            home.join("munge.pid").exists() && home.join("munge.socket").exists()
        })
    }

    /// What it prints goes to `{name}.out` in the sandbox's directory.
    fn start_daemon(&mut self, program: &str, name: &str, arguments: &[String]) -> Result<()> {
        let home = self.home.path();
        let output = File::create(home.join(format!("{name}.out")))?;
        let mut command = command_for(home, find_daemon(program)?);
        command.args(arguments).current_dir(home).stdin(Stdio::null());
        command.stdout(output.try_clone()?).stderr(output);
        let (child, lifeline) = spawn::tethered(command, &spawn::Extras::default())?;
        self.daemons.push((Pid::from_raw(child.id() as i32), name.into(), lifeline));
        Ok(())
    }

    fn wait_for(&self, what: &str, ready: impl Fn() -> bool) -> Result<()> {
        let deadline = Instant::now() + START_WITHIN;
        while !ready() {
            let mut dead = None;
            descendants::reap(|pid, _| {
                dead = dead.or(self.daemons.iter().find(|daemon| daemon.0 == pid))
            });
            if let Some((_, name, _)) = dead {
                return Err(format!("{name} ended:\n{}", self.last_words(name)).into());
            }
            if Instant::now() > deadline || has_closed(&self.owner, 0) {
                let (_, name, _) = self.daemons.last().expect("a daemon is being waited for");
                let words = self.last_words(name);
                return Err(format!("{what} did not come up; {name} said:\n{words}").into());
            }
            thread::sleep(Duration::from_millis(5));
        }
        Ok(())
    }

    fn last_words(&self, name: &str) -> String {
        let output =
            fs::read_to_string(self.home.path().join(format!("{name}.out"))).unwrap_or_default();
        let lines: Vec<_> = output.lines().collect();
        lines[lines.len().saturating_sub(8)..].join("\n")
    }
}

/// Daemons live in `sbin`, which a plain user's `PATH` often lacks.
fn find_daemon(program: &str) -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let directories = env::split_paths(&path).flat_map(|bin| [bin.with_file_name("sbin"), bin]);
    let mut files = directories.chain([Path::new("/usr/sbin").into()]).map(|dir| dir.join(program));
    let packages = "on Debian, the packages are slurmctld, slurmd and munge";
    Ok(files
        .find(|file| file.is_file())
        .ok_or(format!("{program} is not installed; {packages}"))?)
}

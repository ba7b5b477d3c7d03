//! Running a test inside its own cluster, and the helpers that tests share.

use std::ffi::OsStr;
use std::io::{Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, Uid};
use slurmlink::Client;

pub const SLURMLINK: &str = env!("CARGO_BIN_EXE_slurmlink");
/// Only a hang reaches this; nothing is timed against it.
pub const DEADLINE: Duration = Duration::from_secs(180);
pub const SOON: Option<Duration> = Some(DEADLINE);
/// `daemon`. The newest Slurm refuses to run as `nobody`.
pub const PLAIN_USER: u32 = 1;

/// Runs `test` in an empty directory, against a new cluster made with `options`.
///
/// A process has one Slurm configuration, so the test runs in a second copy of this executable,
/// under `slurmlink sandbox`.
pub fn in_cluster(options: &[&str], test: impl FnOnce()) {
    let name = thread::current().name().unwrap().to_owned();
    if let Some(proof) = env::var_os("SLURMLINK_TEST_PROOF") {
        assert_eq!(env::var_os("SLURM_CONF").unwrap(), home().join("slurm.conf"));
        let _logs = ShowLogsOnPanic;
        test();
        return fs::write(proof, name).unwrap();
    }
    let work = scratch();
    let proof = work.path().join(".passed");
    let mut command = Command::new(SLURMLINK);
    command.arg("sandbox").args(options).arg(env::current_exe().unwrap());
    command.args(["--exact", &name, "--nocapture", "--quiet"]).env("SLURMLINK_TEST_PROOF", &proof);
    command.current_dir(&work).env("XDG_CACHE_HOME", work.path().join(".cache"));
    // Newer Open MPIs find no TCP route between nodes that share one address.
    command.env("OMPI_MCA_reachable", "weighted");
    if is_newest_release() {
        command.envs([
            ("OMPI_MCA_pml", "ucx"),
            ("OMPI_MCA_opal_common_ucx_tls", "any"),
            ("OMPI_MCA_opal_common_ucx_devices", "any"),
        ]);
    }
    let ran = Running::start(&mut command).finish_within(DEADLINE * 5);
    assert!(ran.status == 0 && proof.exists(), "in the sandbox:\n{}{}", ran.out, ran.err);
}

pub fn is_newest_release() -> bool {
    env::var("SLURMLINK_TEST_RELEASE").is_ok_and(|release| release == "26.05")
}

struct ShowLogsOnPanic;

impl Drop for ShowLogsOnPanic {
    fn drop(&mut self) {
        if thread::panicking() {
            let show = "tail -n 5 $SLURMLINK_SANDBOX/slurmctld.log; date +%T
                timeout 5 squeue -o '%i %T %r %V %S %N' | head";
            eprintln!("{}", sh(show).out);
        }
    }
}

/// A directory that any user can work in.
pub fn scratch() -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    fs::set_permissions(&directory, fs::Permissions::from_mode(0o777)).unwrap();
    directory
}

/// The sandbox's directory. Outside one this fails, so no test can reach another controller.
pub fn home() -> PathBuf {
    env::var_os("SLURMLINK_SANDBOX").expect("tests talk only to a sandbox").into()
}

pub fn client() -> Client {
    let client = Client::open().unwrap();
    assert!(client.cluster() == "sandbox" && home().exists());
    client
}

/// A file that `./dev test` has built.
pub fn built(name: &str) -> PathBuf {
    let file = Path::new(SLURMLINK).with_file_name(name);
    assert!(file.exists(), "{} is missing: run ./dev test", file.display());
    file
}

pub fn program(name: &str) -> String {
    built(&format!("programs/{name}")).to_str().unwrap().into()
}

/// A program built for this system's own MPI, such as `mpi.mpich`.
pub fn mpi_program(name: &str) -> String {
    program(&format!("mpi{}/{name}", env::var("SLURMLINK_TEST_RELEASE").unwrap_or_default()))
}

/// How many requests of this type the controller has had, by sdiag's count.
pub fn requests(kind: &str) -> u64 {
    let report = sh("sdiag").ok();
    let line = report.lines().find(|line| line.split_whitespace().next() == Some(kind));
    let count = line.and_then(|line| line.split("count:").nth(1)?.split_whitespace().next());
    count.map_or(0, |count| count.parse().unwrap())
}

/// One of the sandbox's daemons: `slurmctld`, `munge` or `n1/slurmd`.
pub fn daemon(name: &str) -> Pid {
    let pid = || fs::read_to_string(home().join(format!("{name}.pid"))).ok()?.trim().parse().ok();
    Pid::from_raw(until("the daemon has written its id", pid))
}

pub fn end_daemon(name: &str, signal: Signal) {
    let pid = daemon(name);
    kill(pid, signal).unwrap();
    until_true("the daemon has ended", || {
        fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty()
    });
}

/// Starts slurmctld again after `end_daemon`. The sandbox ends it with everything else.
pub fn start_controller() {
    let _ = fs::remove_file(home().join("slurmctld.pid"));
    sh("PATH=$PATH:/usr/sbin setsid -f slurmctld -D &> /dev/null").ok();
    until_true("the controller answers", || sh("scontrol ping").out.contains("is UP"));
}

/// Restarts the controller with one more line in `slurm.conf`.
pub fn reconfigure(line: &str) {
    end_daemon("slurmctld", Signal::SIGTERM);
    let file = home().join("slurm.conf");
    fs::write(&file, read(&file) + line + "\n").unwrap();
    start_controller();
}

/// Spares a requeued job the two minutes that Slurm makes it wait.
pub fn start_again(id: slurmlink::JobId) {
    until_true("the job is back in the queue", || {
        sh(&format!("squeue -h -j {id} -o %T,%r")).out == "PENDING,BeginTime\n"
    });
    // A node refuses a launch from the very second in which the job's last run was ended.
    let second = || std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let ended_by = second();
    until_true("that second is over", || second() > ended_by);
    sh(&format!("scontrol update job={id} StartTime=now")).ok();
}

pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn read(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    String::from_utf8_lossy(&fs::read(path).unwrap_or_else(|error| panic!("{path:?}: {error}")))
        .into()
}

/// Returns what `probe` gives once it gives something.
#[track_caller]
pub fn until<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(began.elapsed() < DEADLINE, "gave up waiting until {what}");
        thread::sleep(
            (began.elapsed() / 10).clamp(Duration::from_millis(5), Duration::from_millis(200)),
        );
    }
}

#[track_caller]
pub fn until_true(what: &str, mut probe: impl FnMut() -> bool) {
    until(what, || probe().then_some(()));
}

/// What a command printed and how it ended; a signal is 128 and its number.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    /// Its output, which it must have given without a complaint.
    #[track_caller]
    pub fn ok(self) -> String {
        assert!(self.status == 0 && self.err.is_empty(), "{self:#?}");
        self.out.trim_end().into()
    }

    #[track_caller]
    pub fn sorted(self) -> Vec<String> {
        let mut lines: Vec<_> = self.ok().lines().map(String::from).collect();
        lines.sort();
        lines
    }

    #[track_caller]
    pub fn json(&self) -> Vec<serde_json::Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn fails(&self, status: i32, words: &str) {
        assert!(
            self.status == status && self.err.contains(words),
            "not {status} {words:?}: {self:#?}"
        );
    }
}

pub struct Running {
    child: Child,
    out: fs::File,
    err: fs::File,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let [out, err] = [(); 2].map(|()| {
            let file = tempfile::NamedTempFile::new().unwrap();
            fs::File::options().read(true).append(true).open(file.path()).unwrap()
        });
        command
            .stdin(Stdio::null())
            .stdout(out.try_clone().unwrap())
            .stderr(err.try_clone().unwrap());
        Self { child: command.spawn().unwrap(), out, err }
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).unwrap();
    }

    pub fn complaints(&self) -> String {
        contents(&self.err)
    }

    /// Its output, once that has this many lines.
    #[track_caller]
    pub fn lines(&self, count: usize) -> Vec<String> {
        until("a command prints its lines", || {
            let text = contents(&self.out);
            (text.matches('\n').count() >= count).then(|| text.lines().map(Into::into).collect())
        })
    }

    #[track_caller]
    pub fn finish(self) -> Ran {
        self.finish_within(DEADLINE)
    }

    #[track_caller]
    pub fn finish_within(mut self, limit: Duration) -> Ran {
        use std::os::unix::process::ExitStatusExt;
        let began = Instant::now();
        let status = loop {
            if let Some(status) = self.child.try_wait().unwrap() {
                break status.code().unwrap_or_else(|| 128 + status.signal().unwrap());
            }
            assert!(
                began.elapsed() < limit,
                "a command hangs:\n{}{}",
                contents(&self.out),
                contents(&self.err)
            );
            thread::sleep(Duration::from_millis(3));
        };
        Ran { status, out: contents(&self.out), err: contents(&self.err) }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn contents(mut file: &fs::File) -> String {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
    String::from_utf8_lossy(&bytes).into()
}

pub fn command(program: impl AsRef<OsStr>, arguments: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments);
    command
}

#[track_caller]
pub fn run(command: &mut Command) -> Ran {
    Running::start(command).finish()
}

/// Starts a line of bash in the sandbox, with `slurmlink` and Slurm's commands on `PATH`.
pub fn start_sh(line: &str) -> Running {
    home();
    Running::start(&mut command("bash", &["-c", line]))
}

#[track_caller]
pub fn sh(line: &str) -> Ran {
    start_sh(line).finish()
}

/// Makes `command` run as a user who is not root. It gets copies of the executables, since the
/// build may be where that user cannot reach.
pub fn as_plain_user<'a>(command: &'a mut Command, work: &Path) -> &'a mut Command {
    for name in
        ["slurmlink", "slurmlink-agent"].into_iter().filter(|name| !work.join(name).exists())
    {
        // Copied by another process: a descriptor open for writing here could leak into a child.
        run(Command::new("cp").arg(built(name)).arg(work)).ok();
    }
    command
        .current_dir(work)
        .env("HOME", work)
        .env("PATH", format!("{}:/usr/bin:/bin", work.display()));
    if Uid::current().is_root() { command.uid(PLAIN_USER).gid(PLAIN_USER) } else { command }
}

/// The processes whose command line or environment holds `marker`, other than this one.
pub fn processes_with(marker: &str) -> Vec<Pid> {
    let holds = |pid: &i32| {
        let read = |file| fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
        String::from_utf8_lossy(&[read("cmdline"), read("environ")].concat()).contains(marker)
    };
    let all = fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    all.filter(holds).map(Pid::from_raw).filter(|&pid| pid != Pid::this()).collect()
}

/// A running job, and the environment that its script has, for running commands "inside" it.
pub struct Allocation(Vec<(String, String)>);

impl Allocation {
    pub fn new(options: &str) -> Self {
        let id = sh(&format!(
            "slurmlink submit --parsable {options} --wrap 'env -0 > e$$; mv e$$ env.$SLURM_JOB_ID; exec sleep 600'"
        ))
        .ok();
        let text = until("the job starts", || fs::read_to_string(format!("env.{id}")).ok());
        let variables = text.split('\0').filter_map(|entry| entry.split_once('='));
        Self(variables.map(|(name, value)| (name.into(), value.into())).collect())
    }

    pub fn start_sh(&self, line: &str) -> Running {
        Running::start(command("bash", &["-c", line]).env_clear().envs(self.0.clone()))
    }

    #[track_caller]
    pub fn sh(&self, line: &str) -> Ran {
        self.start_sh(line).finish()
    }
}

/// What a line of bash leaves on a terminal, escape codes and all.
pub fn on_terminal(line: &str) -> String {
    let nix::pty::OpenptyResult { master, slave } = nix::pty::openpty(None, None).unwrap();
    let mut shell = command("bash", &["-c", line]);
    let mut child = shell.stdout(slave.try_clone().unwrap()).stderr(slave).spawn().unwrap();
    drop(shell);
    let mut shown = Vec::new();
    // A terminal that nobody holds any more reads as an error, not as an end.
    let _ = fs::File::from(master).read_to_end(&mut shown);
    assert!(child.wait().unwrap().success(), "{line}");
    String::from_utf8(shown).unwrap()
}

/// A line of bash that prints the most memory that `words` held, in KiB.
pub fn peak_memory(words: &str) -> String {
    format!("/usr/bin/time -f %M -o peak {words} > /dev/null && cat peak")
}

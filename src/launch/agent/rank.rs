//! One rank's process, from fork to the last of its output.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use nix::sys::signal::Signal;
use nix::unistd::Pid;
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::sync::{oneshot, watch};

use super::environment::Environment;
use super::reaper::End;
use super::task::Shared;
use crate::kernel::process::shell_status;
use crate::kernel::spawn::{self, Extras, Lifeline};
use crate::launch::message::{Failure, FailureKind, Report, Start, Stream};
use crate::launch::pmi::{self, Progress};

/// How long what a rank left running, such as a `tee`, gets to finish its output.
const LINGER: Duration = Duration::from_millis(500);

pub struct Rank {
    pub pid: Pid,
    /// Rank 0's standard input.
    pub input: Option<pipe::Sender>,
    number: u32,
    program_number: usize,
    lifeline: Lifeline,
    end: oneshot::Receiver<End>,
    pmi: UnixStream,
    output: pipe::Receiver,
    error: pipe::Receiver,
}

impl Rank {
    pub fn spawn(
        shared: &Shared,
        start: &Start,
        number: u32,
        environment: Environment,
        cpus: &[u32],
    ) -> io::Result<Self> {
        let agent = &shared.reporter.agent;
        let (program_number, _) = start.program_of(number);
        let program = &start.programs[program_number];
        let (pmi, theirs) = std::os::unix::net::UnixStream::pair()?;
        pmi.set_nonblocking(true)?;
        let mut command = Command::new(&program.command[0]);
        command
            .args(&program.command[1..])
            .current_dir(&program.directory)
            .env_clear()
            .envs(environment)
            .envs(start.protocol.pmi.then(|| ("PMI_FD", theirs.as_raw_fd().to_string())))
            .stdin(if number == 0 { Stdio::piped() } else { Stdio::null() })
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let extras = Extras {
            cpus,
            inherit: start.protocol.pmi.then(|| theirs.as_fd()),
            open_files: Some(agent.open_files),
        };
        let (child, lifeline) = spawn::tethered(command, &extras)?;
        let pid = Pid::from_raw(child.id() as i32);
        let reader =
            |pipe: Option<OwnedFd>| pipe::Receiver::from_owned_fd(pipe.expect("it is piped"));
        Ok(Self {
            pid,
            number,
            program_number,
            lifeline,
            end: agent.reaper.watch(pid),
            pmi: UnixStream::from_std(pmi)?,
            input: child.stdin.map(|pipe| pipe::Sender::from_owned_fd(pipe.into())).transpose()?,
            output: reader(child.stdout.map(Into::into))?,
            error: reader(child.stderr.map(Into::into))?,
        })
    }

    /// Serves the rank and reports how it ends. Afterwards nothing is left of its process group.
    pub async fn attend(self, shared: &Shared) {
        let Self { number: rank, program_number, lifeline, end, pmi, output, error, .. } = self;
        let progress = &shared.progress[&rank];
        let fail = |failure| shared.reporter.send(Report::Failed { rank, failure });
        let (killed, writers_killed) = watch::channel(false);
        let (drained, all_read) = oneshot::channel();

        let streams = async {
            tokio::join!(
                shared.output.carry(output, rank, Stream::Output, writers_killed.clone()),
                shared.output.carry(error, rank, Stream::Error, writers_killed.clone()),
            );
            drained.send(())
        };
        let serve = async {
            pmi::serve(pmi, rank, program_number, &shared.exchange, progress).await.map(fail);
            std::future::pending().await
        };
        let life = async {
            // An abort that the rank sent before it died is the better explanation, so it goes first.
            let status = tokio::select! { biased; never = serve => never, status = end => status };
            // Lets the launch take in what libpmix has queued about the rank.
            tokio::task::yield_now().await;
            let silent = progress.get() == Progress::Silent;
            match verdict(status.expect("the reaper outlives every launch"), progress.get()) {
                Some(failure) => fail(failure),
                None if shared.left[usize::from(silent)].replace(true) => {}
                None => shared.reporter.send(Report::Left { rank, silent }),
            }
            let _ = tokio::time::timeout(LINGER, all_read).await;
            drop(lifeline);
            killed.send_replace(true);
        };
        let _ = tokio::join!(streams, life);
    }
}

fn verdict(End { status, was_signalled }: End, progress: Progress) -> Option<Failure> {
    const CRASHES: [i32; 4] = [libc::SIGKILL, libc::SIGSEGV, libc::SIGFPE, libc::SIGILL];
    let crashed = status.signal().is_some_and(|signal| CRASHES.contains(&signal));
    let is_own = crashed || (status.success() && !was_signalled);
    let kind = if is_own { FailureKind::Own } else { FailureKind::Other };
    let what = match (status.code(), status.signal()) {
        (Some(0), _) if progress == Progress::Initialized => {
            "exited without calling MPI_Finalize".into()
        }
        (Some(0), _) => return None,
        (Some(code), _) => format!("exited with code {code}"),
        (None, number) => match Signal::try_from(number.unwrap_or(0)) {
            Ok(signal) => format!("was killed by {signal}"),
            Err(_) => format!("was killed by {status}"),
        },
    };
    Some(Failure { status: shell_status(status).max(1), what, kind })
}

//! One rank: its process, and its side of PMI.

use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use nix::sys::signal::Signal;
use tokio::net::UnixStream;
use tokio::sync::oneshot;

use super::environment::Environment;
use super::process::Process;
use super::reaper::End;
use super::task::Shared;
use crate::kernel::process::shell_status;
use crate::launch::message::{Failure, FailureKind, Report, Start};
use crate::launch::pmi::{self, Progress};

pub struct Rank {
    pub process: Process,
    number: u32,
    program_number: usize,
    pmi: UnixStream,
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
            .stdin(if number == 0 { Stdio::piped() } else { Stdio::null() });
        let process =
            Process::spawn(agent, command, cpus, start.protocol.pmi.then(|| theirs.as_fd()))?;
        Ok(Self { process, number, program_number, pmi: UnixStream::from_std(pmi)? })
    }

    /// Serves the rank and reports how it ends.
    pub async fn attend(self, shared: &Shared) {
        let Self { number: rank, program_number, pmi, process } = self;
        let progress = &shared.progress[&rank];
        let fail = |failure| shared.reporter.send(Report::Failed { rank, failure });
        let serve = async {
            pmi::serve(pmi, rank, program_number, &shared.exchange, progress).await.map(fail);
            std::future::pending().await
        };
        let life = async |end: oneshot::Receiver<End>| {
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
        };
        process.attend(&shared.output, rank, life).await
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

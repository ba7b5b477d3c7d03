//! One process that an agent starts, from fork to the last of its output.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::process::{Command, Stdio};
use std::time::Duration;

use nix::unistd::Pid;
use tokio::net::unix::pipe;
use tokio::sync::{oneshot, watch};

use super::Agent;
use super::output::Output;
use super::reaper::End;
use crate::kernel::spawn::{self, Extras, Lifeline};
use crate::launch::message::Stream;

/// How long what a process left running, such as a `tee`, gets to finish its output.
const LINGER: Duration = Duration::from_millis(500);

pub struct Process {
    pub pid: Pid,
    /// Its standard input, if that was to be piped.
    pub input: Option<pipe::Sender>,
    lifeline: Lifeline,
    end: oneshot::Receiver<End>,
    output: pipe::Receiver,
    error: pipe::Receiver,
}

impl Process {
    pub fn spawn(
        agent: &Agent,
        mut command: Command,
        cpus: &[u32],
        inherit: Option<BorrowedFd>,
    ) -> io::Result<Self> {
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let extras = Extras { cpus, inherit, open_files: Some(agent.open_files) };
        let (child, lifeline) = spawn::tethered(command, &extras)?;
        let pid = Pid::from_raw(child.id() as i32);
        let reader =
            |pipe: Option<OwnedFd>| pipe::Receiver::from_owned_fd(pipe.expect("it is piped"));
        Ok(Self {
            pid,
            lifeline,
            end: agent.reaper.watch(pid),
            input: child.stdin.map(|pipe| pipe::Sender::from_owned_fd(pipe.into())).transpose()?,
            output: reader(child.stdout.map(Into::into))?,
            error: reader(child.stderr.map(Into::into))?,
        })
    }

    /// Carries its output, with `label`, while `life` waits for its end. Afterwards nothing is
    /// left of its process group.
    pub async fn attend<T>(
        self,
        to: &Output,
        label: u32,
        life: impl AsyncFnOnce(oneshot::Receiver<End>) -> T,
    ) -> T {
        let Self { lifeline, end, output, error, .. } = self;
        let (killed, writers_killed) = watch::channel(false);
        let (drained, all_read) = oneshot::channel();
        let streams = async {
            tokio::join!(
                to.carry(output, label, Stream::Output, writers_killed.clone()),
                to.carry(error, label, Stream::Error, writers_killed.clone()),
            );
            drained.send(())
        };
        let life = async {
            let result = life(end).await;
            let _ = tokio::time::timeout(LINGER, all_read).await;
            drop(lifeline);
            killed.send_replace(true);
            result
        };
        tokio::join!(streams, life).1
    }
}

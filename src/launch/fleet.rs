//! The launcher's agents: starting them, and the links to them.

use std::ffi::OsStr;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::os::fd::OwnedFd;
use std::process::{Child, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, JoinSet, spawn_local};
use tokio::time::timeout;

use super::link::{self, Frame, Receiver, Secret, Sender};
use super::message::{Down, Hello, Order, Report, Ticket, Up, VERSION};
use super::{Allocation, Node, launch_error, step};
use crate::values::{Error, Result};

const START_WITHIN: Duration = Duration::from_secs(60);
const HANDSHAKE_WITHIN: Duration = Duration::from_secs(5);
const MOST_HANDSHAKES: usize = 256;
const END_WITHIN: Duration = Duration::from_secs(5);

pub struct Fleet {
    links: Vec<Sender>,
    reports: mpsc::UnboundedReceiver<Up>,
    starter: Starter,
}

/// The local agent, or srun.
struct Starter {
    child: Child,
    /// Ends when the process does, with its last words.
    complaints: JoinHandle<String>,
}

impl Fleet {
    /// Starts an agent on each of `nodes`; `name` is what Slurm shows for their step.
    pub async fn start(allocation: &Allocation, nodes: &[Node], name: &OsStr) -> Result<Self> {
        let (starter, agents) = match nodes {
            [only] if allocation.here.as_ref() == Some(&only.name) => start_here().await?,
            _ => start_step(allocation.job, nodes, name).await?,
        };
        let (report, reports) = mpsc::unbounded_channel();
        let mut links = Vec::new();
        for ((sender, mut receiver), node) in agents.into_iter().zip(0..) {
            links.push(sender);
            let report = report.clone();
            spawn_local(async move {
                while let Ok(up) = receiver.receive().await {
                    let _ = report.send(up);
                }
                let _ = report.send(Up { node, launch: 0, report: Report::Lost });
            });
        }
        Ok(Self { links, reports, starter })
    }

    /// Sends `order` to one node, or to all.
    pub fn send(&self, node: Option<u32>, order: Order) {
        let frame = Frame::new(&Down { launch: 0, order });
        match node {
            Some(node) => self.links[node as usize].send(frame),
            None => self.links.iter().for_each(|link| link.send(frame.clone())),
        }
    }

    pub async fn next(&mut self) -> Option<Up> {
        self.reports.recv().await
    }

    /// Lets the agents go, and waits until they have.
    pub async fn finish(mut self) {
        self.links.clear();
        if timeout(END_WITHIN, &mut self.starter.complaints).await.is_ok() {
            let _ = self.starter.child.wait();
        }
    }
}

impl Starter {
    fn spawn(mut command: std::process::Command, input: impl Into<Stdio>) -> Result<Self> {
        let program = command.get_program().to_owned();
        let failed = |error| launch_error(format!("cannot run {}: {error}", program.display()));
        let (reader, writer) = io::pipe().map_err(failed)?;
        let child =
            command.stdin(input).stdout(Stdio::null()).stderr(writer).spawn().map_err(failed)?;
        let mut lines =
            BufReader::new(pipe::Receiver::from_owned_fd(reader.into()).map_err(failed)?)
                .split(b'\n');
        let complaints = spawn_local(async move {
            let mut last = String::new();
            while let Ok(Some(line)) = lines.next_segment().await {
                last = String::from_utf8_lossy(&line).into_owned();
                // srun also remarks on things that do not concern the user.
                if last.starts_with("srun: ") && !last.starts_with("srun: error") {
                    tracing::debug!("{last}");
                } else {
                    tracing::warn!("{last}");
                }
            }
            last
        });
        Ok(Self { child, complaints })
    }
}

impl Drop for Starter {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            // On TERM srun cancels its step; on KILL it would leave it behind.
            let _ = killpg(Pid::from_raw(self.child.id() as i32), Signal::SIGTERM);
            let _ = killpg(Pid::from_raw(self.child.id() as i32), Signal::SIGCONT);
            for _ in 0..100 {
                if !matches!(self.child.try_wait(), Ok(None)) {
                    return;
                }
                std::thread::sleep(Duration::from_millis(10));
            }
            let _ = self.child.kill().and_then(|()| self.child.wait());
        }
    }
}

type Agents = Vec<(Sender, Receiver)>;

fn system(error: io::Error) -> Error {
    Error::system("start the agents", error)
}

async fn start_here() -> Result<(Starter, Agents)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair().map_err(system)?;
    let mut starter = Starter::spawn(step::local()?, OwnedFd::from(theirs))?;
    ours.set_nonblocking(true).map_err(system)?;
    let (sender, mut receiver) = link::private(UnixStream::from_std(ours).map_err(system)?);
    match receiver.receive().await {
        Ok(hello) => check_version(&hello).map(|()| (starter, vec![(sender, receiver)])),
        Err(_) => Err(launch_error(format!(
            "the agent did not start: {}",
            (&mut starter.complaints).await.unwrap_or_default()
        ))),
    }
}

async fn start_step(job: u32, nodes: &[Node], name: &OsStr) -> Result<(Starter, Agents)> {
    let listener = match TcpListener::bind((Ipv6Addr::UNSPECIFIED, 0)).await {
        Ok(both_families) => both_families,
        Err(_) => TcpListener::bind((Ipv4Addr::UNSPECIFIED, 0)).await.map_err(system)?,
    };
    let mut ticket = Ticket {
        secret: Secret::default(),
        port: listener.local_addr().map_err(system)?.port(),
        nodes: nodes.iter().map(|node| node.name.clone()).collect(),
    };
    getrandom::fill(&mut ticket.secret).map_err(|error| system(error.into()))?;
    let (reader, writer) = io::pipe().map_err(system)?;
    let mut starter = Starter::spawn(step::srun(job, nodes, name)?, reader)?;
    let mut input = pipe::Sender::from_owned_fd(writer.into()).map_err(system)?;
    let line = serde_json::to_string(&ticket).expect("a ticket is plain data") + "\n";
    spawn_local(async move { input.write_all(line.as_bytes()).await });

    let mut agents: Vec<Option<(Sender, Receiver)>> = nodes.iter().map(|_| None).collect();
    let why = tokio::select! {
        all = admit(&listener, ticket.secret, &mut agents) => {
            return all.map(|()| (starter, agents.into_iter().flatten().collect()));
        }
        said = &mut starter.complaints => format!("srun ended: {}", said.unwrap_or_default()),
        () = tokio::time::sleep(START_WITHIN) => format!(
            "none came within {START_WITHIN:?}; a firewall may block port {} of this node",
            ticket.port
        ),
    };
    let absent = nodes.iter().zip(&agents).filter(|(_, agent)| agent.is_none());
    let absent: Vec<_> = absent.map(|(node, _)| &*node.name).collect();
    Err(launch_error(format!("no agent on {}: {why}", absent.join(","))))
}

/// Fills every place in `agents` with a link that has proved itself.
async fn admit(
    listener: &TcpListener,
    secret: Secret,
    agents: &mut [Option<(Sender, Receiver)>],
) -> Result<()> {
    let mut handshakes = JoinSet::new();
    let mut missing = agents.len();
    while missing > 0 {
        tokio::select! {
            connection = listener.accept(), if handshakes.len() < MOST_HANDSHAKES => {
                let (stream, _) = connection.map_err(system)?;
                handshakes.spawn_local(timeout(HANDSHAKE_WITHIN, greet(stream, secret)));
            }
            Some(greeted) = handshakes.join_next() => {
                let Ok(Ok(Ok((hello, link)))) = greeted else {
                    tracing::debug!("dropped a connection that did not have the launch's secret");
                    continue;
                };
                check_version(&hello)?;
                if let Some(place @ None) = agents.get_mut(hello.node as usize) {
                    *place = Some(link);
                    missing -= 1;
                }
            }
        }
    }
    Ok(())
}

/// The hello shows that the other side has the session's keys, and is not replaying a handshake.
async fn greet(stream: TcpStream, secret: Secret) -> io::Result<(Hello, (Sender, Receiver))> {
    let (sender, mut receiver) = link::secure(stream, &secret, false).await?;
    Ok((receiver.receive().await?, (sender, receiver)))
}

fn check_version(hello: &Hello) -> Result<()> {
    if hello.version == VERSION {
        return Ok(());
    }
    Err(launch_error(format!(
        "slurmlink-agent is version {}, and the launcher is {VERSION}",
        hello.version
    )))
}

//! A launcher's agents: its own, or those of the pool that it is in.

use std::ffi::OsStr;
use std::io;
use std::ops::RangeInclusive;
use std::os::fd::OwnedFd;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio::task::spawn_local;
use tokio::time::timeout;

use super::link::{self, Frame, Receiver, Secret, Sender};
use super::message::{Down, Report, Ticket, Up};
use super::step::{self, Starter};
use super::tree::{self, Branches};
use super::{Allocation, Machine, Node, launch_error};
use crate::client::Client;
use crate::values::{Error, Result, digits};

const END_WITHIN: Duration = Duration::from_secs(1);

pub struct Fleet {
    /// Each agent's node; empty in a pool.
    pub machines: Vec<Machine>,
    pub reports: mpsc::UnboundedReceiver<Up>,
    way: Way,
}

enum Way {
    Own(Branches, Starter),
    Pool(Sender),
}

fn system(error: io::Error) -> Error {
    Error::system("start the agents", error)
}

impl Fleet {
    /// Starts an agent on each of `nodes`; `name` is what Slurm shows for their step.
    pub async fn start(allocation: &Allocation, nodes: &[Node], name: &OsStr) -> Result<Self> {
        let began = std::time::Instant::now();
        let (report, mut reports) = mpsc::unbounded_channel();
        let branches = Branches::new(move |up| drop(report.send(up)));
        let (announce, announcements) = mpsc::unbounded_channel();
        let mut gate = None;
        let mut starter = match nodes {
            [only] if allocation.here.as_ref() == Some(&only.name) => start_here(&branches).await?,
            _ => {
                let listener = tree::listen(ports_for_agents(allocation)).await.map_err(system)?;
                let (starter, secret) = start_step(
                    allocation,
                    nodes,
                    name,
                    listener.local_addr().map_err(system)?.port(),
                    announcements,
                )?;
                gate = Some(branches.admit(listener, secret, tree::children(None, nodes.len())));
                starter
            }
        };

        let mut machines: Vec<Option<Machine>> = vec![None; nodes.len()];
        let admit = async { if let Some(gate) = gate { gate.await } else { Ok(()) } };
        let gather = async {
            for _ in 0..nodes.len() {
                let Some(Up { agent, report: Report::Ready(machine, address), .. }) =
                    reports.recv().await
                else {
                    return Err(launch_error("an agent died"));
                };
                machines[agent as usize] = Some(machine);
                address.inspect(|address| _ = announce.send(format!("{agent} {address}\n")));
            }
            Ok(())
        };
        let patience = std::env::var("SLURMLINK_START_TIMEOUT")
            .ok()
            .and_then(|text| digits(&text))
            .unwrap_or(60);
        let why = tokio::select! {
            started = async { tokio::try_join!(admit, gather) } => started.err().map(|error| error.to_string()),
            said = starter.ended() => Some(format!("they could not be started: {said}")),
            () = tokio::time::sleep(Duration::from_secs(patience)) => {
                Some(format!("none came within {patience} s; the node may be stuck, or a firewall in the way"))
            }
        };
        if let Some(why) = why {
            let absent = nodes.iter().zip(&machines).filter(|(_, machine)| machine.is_none());
            return Err(launch_error(format!(
                "no agent on {}: {why}",
                absent.map(|(node, _)| &*node.name).collect::<Vec<_>>().join(",")
            )));
        }
        tracing::debug!("starting the agents took {:.1?}", began.elapsed());
        Ok(Self {
            machines: machines.into_iter().flatten().collect(),
            reports,
            way: Way::Own(branches, starter),
        })
    }

    /// The agents of the pool at the other end of a link.
    pub fn of_pool(sender: Sender, mut receiver: Receiver) -> Self {
        let (report, reports) = mpsc::unbounded_channel();
        spawn_local(async move {
            while let Ok(up) = receiver.receive().await {
                let _ = report.send(up);
            }
        });
        Self { machines: Vec::new(), reports, way: Way::Pool(sender) }
    }

    pub fn is_pool(&self) -> bool {
        matches!(self.way, Way::Pool(_))
    }

    pub fn send(&self, down: &Down) {
        match &self.way {
            Way::Own(branches, _) => branches.route(down),
            Way::Pool(link) => link.send(Frame::new(down)),
        }
    }

    /// Lets the agents go, and waits until they have. If all `went_well`, it does not also wait
    /// while Slurm takes their step down, which lasts about as long as all the rest.
    pub async fn finish(mut self, went_well: bool) {
        let Way::Own(branches, mut starter) = self.way else { return };
        let links = branches.cut();
        let closed = async {
            for _ in 0..links {
                self.reports.recv().await;
            }
        };
        if went_well && timeout(END_WITHIN, closed).await.is_ok() {
            starter.detach();
        } else {
            let _ = timeout(END_WITHIN, starter.ended()).await;
        }
    }
}

/// A login node's firewall commonly lets the nodes reach only the ports that srun may use.
fn ports_for_agents(allocation: &Allocation) -> RangeInclusive<u16> {
    let client = allocation.here.is_none().then(Client::open).and_then(Result::ok);
    client.map_or(0..=0, |client| client.srun_ports())
}

async fn start_here(branches: &Branches) -> Result<Starter> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair().map_err(system)?;
    let mut starter = Starter::spawn(step::local()?, OwnedFd::from(theirs))?;
    ours.set_nonblocking(true).map_err(system)?;
    let (sender, mut receiver) = link::private(UnixStream::from_std(ours).map_err(system)?);
    match receiver.receive().await {
        Ok(hello) => branches.attach(hello, (sender, receiver)).map(|()| starter),
        Err(_) => Err(launch_error(format!("the agent did not start: {}", starter.ended().await))),
    }
}

/// Starts srun, and writes it the ticket and then each of `announcements`.
fn start_step(
    allocation: &Allocation,
    nodes: &[Node],
    name: &OsStr,
    port: u16,
    mut announcements: mpsc::UnboundedReceiver<String>,
) -> Result<(Starter, Secret)> {
    let mut secret = Secret::default();
    getrandom::fill(&mut secret).map_err(|error| system(error.into()))?;
    let ticket =
        Ticket { secret, port, nodes: nodes.iter().map(|node| node.name.clone()).collect() };
    let (reader, writer) = io::pipe().map_err(system)?;
    let starter = Starter::spawn(step::srun(allocation, nodes, name)?, reader)?;
    let mut input = pipe::Sender::from_owned_fd(writer.into()).map_err(system)?;
    let mut next = Some(serde_json::to_string(&ticket).expect("a ticket is plain data") + "\n");
    spawn_local(async move {
        while let Some(line) = next {
            let _ = input.write_all(line.as_bytes()).await;
            next = announcements.recv().await;
        }
    });
    Ok((starter, secret))
}

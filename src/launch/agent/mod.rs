//! The agent: one process on each node that runs ranks for a launcher, until their link closes.

mod claims;
mod environment;
mod output;
mod rank;
mod reaper;
mod task;

use std::collections::HashMap;
use std::env;
use std::io::{self, BufRead};
use std::net::IpAddr;
use std::os::fd::AsFd;
use std::rc::Rc;
use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::net::{TcpStream, UnixStream};
use tokio::sync::mpsc;
use tokio::task::{JoinSet, spawn_local};

use super::link::{self, Frame, Receiver, Sender};
use super::message::{Down, Hello, Order, Report, Ticket, Up, VERSION};
use super::signals::Signals;
use super::{Machine, launch_error};
use crate::kernel::descendants;
use crate::values::{Error, Result};
use reaper::Reaper;

const CONNECT_WITHIN: Duration = Duration::from_secs(30);

/// How an agent reaches its launcher.
#[derive(Clone, Copy)]
pub enum Contact {
    /// Standard input is a socket to it.
    Local,
    /// srun has started the agent, and standard input holds a ticket.
    Step,
}

/// What all of an agent's launches share.
struct Agent {
    node: u32,
    machine: Machine,
    upstream: Sender,
    reaper: Reaper,
    /// The limits that the agent was started with, which its ranks get.
    open_files: (u64, u64),
}

/// Sends one launch's reports.
#[derive(Clone)]
struct Reporter {
    agent: Rc<Agent>,
    launch: u32,
}

impl Reporter {
    fn send(&self, report: Report) {
        self.agent.upstream.send(Frame::new(&Up {
            node: self.agent.node,
            launch: self.launch,
            report,
        }));
    }
}

/// Serves a launcher. This takes over the process: its signals, its children and its limits.
pub fn serve(contact: Contact, machine: Machine) -> Result<()> {
    let failed = |error| Error::system("set up the agent", error);
    descendants::adopt().map_err(failed)?;
    let open_files = getrlimit(Resource::RLIMIT_NOFILE).map_err(|errno| failed(errno.into()))?;
    let _ = setrlimit(Resource::RLIMIT_NOFILE, open_files.1, open_files.1);

    let served = super::on_runtime(async {
        let signals = Signals::catch(true)?;
        let (node, (upstream, orders)) = match contact {
            Contact::Local => (0, inherited_link().map_err(failed)?),
            Contact::Step => call_launcher().await?,
        };
        upstream.send(Frame::new(&Hello { version: VERSION.into(), node }));
        let reaper = Reaper::start().map_err(failed)?;
        obey(Rc::new(Agent { node, machine, upstream, reaper, open_files }), orders, signals).await;
        Ok(())
    });
    descendants::kill_all();
    served
}

fn inherited_link() -> io::Result<(Sender, Receiver)> {
    let socket = std::os::unix::net::UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.set_nonblocking(true)?;
    Ok(link::private(UnixStream::from_std(socket)?))
}

async fn call_launcher() -> Result<(u32, (Sender, Receiver))> {
    let mut line = String::new();
    let _ = io::stdin().lock().read_line(&mut line);
    let ticket: Ticket =
        serde_json::from_str(&line).map_err(|_| launch_error("srun passed on no ticket"))?;
    let name = env::var("SLURMD_NODENAME").unwrap_or_default();
    let node = ticket.nodes.iter().position(|node| *node == name);
    let node = node.ok_or_else(|| launch_error(format!("the launch has no node {name:?}")))?;
    // slurmd has just heard from srun at this address, so the launcher beside it can be reached.
    let address =
        env::var("SLURM_LAUNCH_NODE_IPADDR").ok().and_then(|text| text.parse::<IpAddr>().ok());
    let address =
        address.ok_or_else(|| launch_error("SLURM_LAUNCH_NODE_IPADDR is not an address"))?;

    let connect = async {
        link::secure(TcpStream::connect((address, ticket.port)).await?, &ticket.secret, true).await
    };
    let link =
        tokio::time::timeout(CONNECT_WITHIN, connect).await.unwrap_or_else(|late| Err(late.into()));
    let port = ticket.port;
    let unreachable = |error| {
        launch_error(format!("{name} cannot reach the launcher at {address} port {port}: {error}"))
    };
    Ok((node as u32, link.map_err(unreachable)?))
}

async fn obey(agent: Rc<Agent>, mut upstream: Receiver, mut signals: Signals) {
    let (arrived, mut orders) = mpsc::unbounded_channel::<Down>();
    spawn_local(async move {
        while let Ok(down) = upstream.receive().await {
            let _ = arrived.send(down);
        }
    });
    let mut launches = HashMap::<u32, mpsc::UnboundedSender<Order>>::new();
    let mut tasks = JoinSet::new();
    loop {
        tokio::select! {
            down = orders.recv() => match down {
                None => return,
                Some(Down { launch, order: Order::Start(start) }) => {
                    let (sender, orders) = mpsc::unbounded_channel();
                    launches.insert(launch, sender);
                    let reporter = Reporter { agent: agent.clone(), launch };
                    tasks.spawn_local(async move {
                        task::run(&reporter, *start, orders).await;
                        reporter.send(Report::Finished);
                        launch
                    });
                }
                Some(Down { launch, order }) => drop(launches.get(&launch).map(|task| task.send(order))),
            },
            Some(finished) = tasks.join_next() => match finished {
                Ok(launch) => drop(launches.remove(&launch)),
                Err(_) => return,
            },
            // Slurm signals a step's own tasks, which are the agents.
            signal = signals.next() => {
                launches.values().for_each(|task| drop(task.send(Order::Signal(signal as i32))));
            }
        }
    }
}

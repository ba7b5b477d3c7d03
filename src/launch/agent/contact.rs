//! An agent's way into the tree.

use std::env;
use std::io::{self, BufRead};
use std::net::{IpAddr, SocketAddr};
use std::os::fd::AsFd;
use std::time::Duration;

use tokio::net::{TcpStream, UnixStream};

use crate::launch::link::{self, Frame, Receiver, Sender};
use crate::launch::message::{Hello, Report, Ticket, Up, VERSION};
use crate::launch::tree::{self, Branches};
use crate::launch::{Machine, launch_error};
use crate::values::{Error, Result};

const CONNECT_WITHIN: Duration = Duration::from_secs(30);

/// How an agent reaches its launcher.
#[derive(Clone, Copy)]
pub enum Contact {
    /// Standard input is a socket to it.
    Local,
    /// srun has started the agent, and standard input holds a ticket.
    Step,
}

fn failed(error: io::Error) -> Error {
    Error::system("set up the agent's links", error)
}

impl Contact {
    /// The agent's index, its link upward, and its links downward, which fill as children come.
    pub(super) async fn join(
        self,
        machine: &Machine,
    ) -> Result<(u32, (Sender, Receiver), Branches)> {
        let (agent, link, ticket) = match self {
            Self::Local => (0, inherited_link().map_err(failed)?, None),
            Self::Step => call_parent()
                .await
                .map(|(agent, link, ticket, own)| (agent, link, Some((ticket, own))))?,
        };
        let upstream = link.0.clone();
        upstream.send(Frame::new(&Hello { version: VERSION.into(), agent }));
        let branches = Branches::new(move |up| upstream.send(Frame::new(&up)));

        let mut address = None;
        if let Some((ticket, own)) =
            ticket.filter(|(ticket, _)| !tree::children(Some(agent), ticket.nodes.len()).is_empty())
        {
            let listener = tree::listen(0..=0).await.map_err(failed)?;
            address = Some(SocketAddr::new(own, listener.local_addr().map_err(failed)?.port()));
            let (branches, children) =
                (branches.clone(), tree::children(Some(agent), ticket.nodes.len()));
            tokio::task::spawn_local(async move {
                branches.admit(listener, ticket.secret, children).await
            });
        }
        link.0.send(Frame::new(&Up {
            agent,
            launch: 0,
            report: Report::Ready(machine.clone(), address),
        }));
        Ok((agent, link, branches))
    }
}

fn inherited_link() -> io::Result<(Sender, Receiver)> {
    let socket = std::os::unix::net::UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.set_nonblocking(true)?;
    Ok(link::private(UnixStream::from_std(socket)?))
}

/// Also gives the address that the link comes from.
async fn call_parent() -> Result<(u32, (Sender, Receiver), Ticket, IpAddr)> {
    let mut lines = io::stdin().lock().lines().map_while(io::Result::ok);
    let ticket = lines.next().and_then(|line| serde_json::from_str::<Ticket>(&line).ok());
    let ticket = ticket.ok_or_else(|| launch_error("srun passed on no ticket"))?;
    let name = env::var("SLURMD_NODENAME").unwrap_or_default();
    let agent = ticket.nodes.iter().position(|node| *node == name);
    let agent =
        agent.ok_or_else(|| launch_error(format!("the launch has no node {name:?}")))? as u32;
    // slurmd has just heard from srun at this address, so the launcher beside it can be reached.
    let launcher =
        env::var("SLURM_LAUNCH_NODE_IPADDR").ok().and_then(|text| text.parse::<IpAddr>().ok());
    let launcher =
        launcher.ok_or_else(|| launch_error("SLURM_LAUNCH_NODE_IPADDR is not an address"))?;
    let mut address = match tree::parent(agent) {
        None => SocketAddr::new(launcher, ticket.port),
        Some(parent) => lines
            .find_map(|line| line.strip_prefix(&format!("{parent} "))?.parse().ok())
            .ok_or_else(|| launch_error("the launcher has gone"))?,
    };
    // A parent that knows itself only by that address is on the launcher's node.
    if address.ip().is_loopback() {
        address.set_ip(launcher);
    }

    let connect = async {
        let stream = TcpStream::connect(address).await?;
        Ok::<_, io::Error>((
            stream.local_addr()?.ip(),
            link::secure(stream, &ticket.secret, true).await?,
        ))
    };
    let link =
        tokio::time::timeout(CONNECT_WITHIN, connect).await.unwrap_or_else(|late| Err(late.into()));
    let (own, link) =
        link.map_err(|error| launch_error(format!("{name} cannot reach {address}: {error}")))?;
    Ok((agent, link, ticket, own))
}

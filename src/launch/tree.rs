//! The tree of links between the launcher and its agents.
//!
//! The launcher's children are agents 0 to 31, agent 0's are 32 to 63, and so on. So nobody has
//! more than 33 links, and three levels reach 33,000 nodes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ops::{Range, RangeInclusive};
use std::rc::Rc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinSet, spawn_local};
use tokio::time::timeout;

use super::launch_error;
use super::link::{self, Frame, Receiver, Secret, Sender};
use super::message::{Down, Hello, Report, Up, VERSION};
use crate::values::Result;

const FAN_OUT: u32 = 32;
const HANDSHAKE_WITHIN: Duration = Duration::from_secs(5);
const MOST_HANDSHAKES: usize = 256;

/// `None` is the launcher.
pub fn parent(agent: u32) -> Option<u32> {
    (agent / FAN_OUT).checked_sub(1)
}

pub fn children(of: Option<u32>, agents: usize) -> Range<u32> {
    let first = of.map_or(0, |agent| (agent + 1) * FAN_OUT);
    first..(first + FAN_OUT).min(agents as u32)
}

/// `agent`, its parent, and so on up.
pub fn lineage(agent: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(agent), |&agent| parent(agent))
}

/// The links to one's children.
#[derive(Clone)]
pub struct Branches {
    links: Rc<RefCell<BTreeMap<u32, Sender>>>,
    upward: Rc<dyn Fn(Up)>,
}

impl Branches {
    /// `upward` gets whatever comes from below.
    pub fn new(upward: impl Fn(Up) + 'static) -> Self {
        Self { links: Rc::default(), upward: Rc::new(upward) }
    }

    pub fn attach(&self, hello: Hello, (sender, mut receiver): (Sender, Receiver)) -> Result<()> {
        if hello.version != VERSION {
            return Err(launch_error(format!(
                "slurmlink-agent is version {}, and the launcher is {VERSION}",
                hello.version
            )));
        }
        self.links.borrow_mut().insert(hello.agent, sender);
        let upward = self.upward.clone();
        spawn_local(async move {
            while let Ok(up) = receiver.receive().await {
                upward(up);
            }
            upward(Up { agent: hello.agent, launch: 0, report: Report::Lost });
        });
        Ok(())
    }

    /// Sends `down` towards the agents that it is for.
    pub fn route(&self, down: &Down) {
        let links = self.links.borrow();
        let mut onward: Vec<&Sender> = match down.agent {
            None => links.values().collect(),
            Some(agent) => lineage(agent).filter_map(|agent| links.get(&agent)).collect(),
        };
        if let Some(last) = onward.pop() {
            let frame = Frame::new(down);
            onward.iter().for_each(|link| link.send(frame.clone()));
            last.send(frame);
        }
    }

    /// Closes the links, which ends the agents below. Returns how many there were.
    pub fn cut(&self) -> usize {
        self.links.take().len()
    }

    /// Attaches each of `expected` once it has proved itself.
    pub async fn admit(
        &self,
        listener: TcpListener,
        secret: Secret,
        expected: Range<u32>,
    ) -> Result<()> {
        let mut handshakes = JoinSet::new();
        while self.links.borrow().len() < expected.len() {
            tokio::select! {
                connection = listener.accept(), if handshakes.len() < MOST_HANDSHAKES => {
                    let (stream, _) = connection.map_err(|error| launch_error(format!("cannot accept an agent: {error}")))?;
                    handshakes.spawn_local(timeout(HANDSHAKE_WITHIN, greet(stream, secret)));
                }
                Some(greeted) = handshakes.join_next() => match greeted {
                    Ok(Ok(Ok((hello, link)))) if expected.contains(&hello.agent) => self.attach(hello, link)?,
                    _ => tracing::debug!("dropped a connection that did not have the launch's secret"),
                }
            }
        }
        Ok(())
    }
}

/// The hello shows that the other side has the session's keys, and is not replaying a handshake.
async fn greet(stream: TcpStream, secret: Secret) -> io::Result<(Hello, (Sender, Receiver))> {
    let (sender, mut receiver) = link::secure(stream, &secret, false).await?;
    Ok((receiver.receive().await?, (sender, receiver)))
}

/// Listens on any free one of `ports`. Port 0 leaves the choice to the system.
pub async fn listen(ports: RangeInclusive<u16>) -> io::Result<TcpListener> {
    let mut ports: Vec<_> = ports.collect();
    fastrand::shuffle(&mut ports);
    let at =
        |host: IpAddr| ports.iter().map(|&port| (host, port).into()).collect::<Vec<SocketAddr>>();
    match TcpListener::bind(&*at(Ipv6Addr::UNSPECIFIED.into())).await {
        Err(_) => TcpListener::bind(&*at(Ipv4Addr::UNSPECIFIED.into())).await,
        both_families => both_families,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_agent_is_the_child_of_its_parent_alone() {
        let parents = [None].into_iter().chain((0..2000).map(Some));
        let pairs: Vec<_> =
            parents.flat_map(|of| children(of, 2000).map(move |child| (of, child))).collect();
        assert_eq!(pairs, (0..2000).map(|agent| (parent(agent), agent)).collect::<Vec<_>>());
        assert_eq!(lineage(1999).count(), 3);
    }
}

//! A pool: agents that stay up while one command runs, for every launch below it.
//!
//! A launcher in a pool asks it for some of the allocation's tasks, and from then on the pool only
//! passes its messages to and from the agents.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::ffi::{OsStr, OsString};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::SocketAddr;
use std::process::Command;
use std::{env, io};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, geteuid};
use serde::{Deserialize, Serialize};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc;
use tokio::task::spawn_local;

use super::fleet::Fleet;
use super::layout::{Layout, Wish};
use super::link::{self, Frame, Receiver, Sender};
use super::message::{Down, Order, Report, Up};
use super::signals::Signals;
use super::{Allocation, launch_error, on_runtime, tree};
use crate::kernel::process::shell_status;
use crate::values::{Error, Result};

/// `JOB/NAME`, where NAME is that of an abstract socket: that leaves no file behind.
pub const VARIABLE: &str = "SLURMLINK_POOL";

#[derive(Serialize, Deserialize)]
enum Want {
    Any(usize),
    /// So many tasks on each node.
    Exactly(Vec<usize>),
}

/// Each task's node and slot; `None` if too many nodes have been lost.
type Grant = Option<Vec<(usize, u32)>>;

enum Event {
    Asked(u32, Want, Sender),
    Order(Down),
    Gone(u32),
}

struct Run {
    link: Sender,
    tasks: Vec<(usize, u32)>,
    running: BTreeSet<u32>,
    gone: bool,
}

struct Pool {
    fleet: Fleet,
    /// Each node's free slots, and how many it has in all; none, once it is lost.
    free: Vec<Slots>,
    waiting: VecDeque<(u32, Want, Sender)>,
    runs: HashMap<u32, Run>,
}

/// Keeps an agent up on every node of the allocation while `program` runs, and returns its status
/// as a shell would. Launches below it take turns on the allocation's tasks, and cost no Slurm step.
///
/// This process's TERM, HUP, USR1 and USR2 are passed to `program`; the handlers stay installed.
pub fn pool(program: &OsStr, arguments: &[OsString]) -> Result<u8> {
    let allocation = Allocation::from_environment()?;
    let failed = |error: io::Error| Error::system("set up the pool", error);
    on_runtime(async {
        let fleet = Fleet::start(&allocation, &allocation.nodes, OsStr::new("pool")).await?;
        let mut signals = Signals::catch(true)?;
        let name = format!("slurmlink/pool/{:016x}", fastrand::u64(..));
        let listener = SocketAddr::from_abstract_name(&name)
            .and_then(|name| std::os::unix::net::UnixListener::bind_addr(&name));
        let listener = listener
            .and_then(|it| it.set_nonblocking(true).and_then(|()| UnixListener::from_std(it)))
            .map_err(failed)?;
        let child = Command::new(program)
            .args(arguments)
            .env(VARIABLE, format!("{}/{name}", allocation.job))
            .spawn();
        let mut child =
            child.map_err(|error| Error::system(format_args!("run {program:?}"), error))?;
        let pid = Pid::from_raw(child.id() as i32);
        let mut ended = tokio::task::spawn_blocking(move || child.wait());

        let free = allocation
            .nodes
            .iter()
            .map(|node| ((0..node.tasks).collect(), node.tasks as usize))
            .collect();
        let mut pool = Pool { fleet, free, waiting: VecDeque::new(), runs: HashMap::new() };
        let (event, mut events) = mpsc::unbounded_channel();
        spawn_local(accept(listener, event));
        let status = loop {
            tokio::select! {
                status = &mut ended => break status.map_err(io::Error::from).flatten().map_err(failed)?,
                Some(event) = events.recv() => pool.on_event(event),
                Some(up) = pool.fleet.reports.recv() => pool.on_report(up),
                // A terminal sends the other two to the command as well.
                signal = signals.next() => if !matches!(signal, Signal::SIGINT | Signal::SIGQUIT) {
                    let _ = kill(pid, signal);
                }
            }
            pool.grant();
        };
        pool.fleet.finish(false).await;
        Ok(shell_status(status))
    })
}

/// Anyone can reach an abstract socket, so each side checks who the other is.
fn is_ours(stream: &UnixStream) -> bool {
    stream.peer_cred().is_ok_and(|peer| peer.uid() == geteuid().as_raw())
}

async fn accept(listener: UnixListener, events: mpsc::UnboundedSender<Event>) {
    for launch in 1.. {
        let stream = match listener.accept().await {
            Ok((stream, _)) if is_ours(&stream) => stream,
            Ok(_) => continue,
            // Out of descriptors: those who wait get their turn as others end.
            Err(_) => {
                tokio::time::sleep(std::time::Duration::from_millis(20)).await;
                continue;
            }
        };
        let (sender, mut receiver) = link::private(stream);
        let events = events.clone();
        spawn_local(async move {
            let _ = events.send(Event::Asked(launch, receiver.receive().await.ok()?, sender));
            while let Ok(down) = receiver.receive().await {
                let _ = events.send(Event::Order(Down { launch, ..down }));
            }
            events.send(Event::Gone(launch)).ok()
        });
    }
}

impl Pool {
    fn on_event(&mut self, event: Event) {
        match event {
            Event::Asked(launch, want, link) => self.waiting.push_back((launch, want, link)),
            Event::Order(mut down) => {
                let Some(run) = self.runs.get_mut(&down.launch) else { return };
                if let Order::Start(start) = &down.order {
                    run.running = start.members.iter().map(|member| member.agent).collect();
                }
                if down.agent.is_some() || run.running.len() * 2 > self.free.len() {
                    return self.fleet.send(&down);
                }
                for &agent in &run.running {
                    down.agent = Some(agent);
                    self.fleet.send(&down);
                }
            }
            Event::Gone(launch) => {
                self.waiting.retain(|(waiting, ..)| *waiting != launch);
                self.runs.entry(launch).and_modify(|run| run.gone = true);
                if self.runs.get(&launch).is_some_and(|run| !run.running.is_empty()) {
                    self.fleet.send(&Down { agent: None, launch, order: Order::Abandon });
                }
            }
        }
    }

    fn on_report(&mut self, up: Up) {
        if let Report::Lost = up.report {
            let is_lost = |agent: u32| tree::lineage(agent).any(|above| above == up.agent);
            (0..)
                .zip(&mut self.free)
                .filter(|(agent, _)| is_lost(*agent))
                .for_each(|(_, node)| *node = Default::default());
            for run in self.runs.values_mut() {
                run.running.retain(|&agent| !is_lost(agent));
                run.link.send(Frame::new(&up));
            }
        } else if let Some(run) = self.runs.get_mut(&up.launch) {
            if let Report::Finished = up.report {
                run.running.remove(&up.agent);
            }
            run.link.send(Frame::new(&up));
        }
    }

    /// Takes back the tasks of runs that are over, and serves those who wait, strictly in turn.
    fn grant(&mut self) {
        for (_, run) in self.runs.extract_if(|_, run| run.gone && run.running.is_empty()) {
            run.tasks.into_iter().for_each(|(node, slot)| {
                _ = self.free[node].1 > 0 && self.free[node].0.insert(slot)
            });
        }
        while let Some((_, want, _)) = self.waiting.front() {
            let fits = |have: fn(&Slots) -> usize| match want {
                Want::Any(count) => self.free.iter().map(have).sum::<usize>() >= *count,
                Want::Exactly(counts) => {
                    self.free.iter().zip(counts).all(|(node, &count)| have(node) >= count)
                }
            };
            let possible = fits(|node| node.1);
            if possible && !fits(|node| node.0.len()) {
                return;
            }
            let (launch, want, link) = self.waiting.pop_front().expect("it was just seen");
            let mut tasks = Vec::new();
            for (node, (free, _)) in self.free.iter_mut().enumerate().filter(|_| possible) {
                let count = match &want {
                    Want::Any(count) => count - tasks.len(),
                    Want::Exactly(counts) => counts.get(node).copied().unwrap_or(0),
                };
                tasks.extend((0..count).map_while(|_| free.pop_first()).map(|slot| (node, slot)));
            }
            link.send(Frame::new(&(possible.then(|| tasks.clone()) as Grant)));
            self.runs.insert(launch, Run { link, tasks, running: BTreeSet::new(), gone: false });
        }
    }
}

/// A node's free tasks, and how many it has in all.
type Slots = (BTreeSet<u32>, usize);

/// A launcher's link to the pool that it is in.
pub struct Guest(Sender, Receiver);

impl Guest {
    /// A job that was submitted from inside a pool inherits its variable, but is not in it.
    pub async fn find(job: u32) -> Result<Option<Self>> {
        let variable = env::var(VARIABLE).unwrap_or_default();
        let Some(name) = variable.strip_prefix(&format!("{job}/")) else { return Ok(None) };
        let connect = || {
            let stream = std::os::unix::net::UnixStream::connect_addr(
                &SocketAddr::from_abstract_name(name)?,
            )?;
            stream.set_nonblocking(true)?;
            Some(UnixStream::from_std(stream)?)
                .filter(is_ours)
                .ok_or(io::Error::other("it belongs to another user"))
        };
        let (sender, receiver) = link::private(
            connect().map_err(|error| launch_error(format!("cannot reach the pool: {error}")))?,
        );
        Ok(Some(Self(sender, receiver)))
    }

    /// Waits until the pool has tasks for `layout`, and moves that onto them.
    pub async fn reserve(
        self,
        layout: Layout,
        allocation: &Allocation,
        wish: &Wish,
    ) -> Result<(Fleet, Layout)> {
        let Self(sender, mut receiver) = self;
        let nodes: Vec<usize> =
            layout.node_of_rank.iter().map(|&index| layout.nodes[index as usize]).collect();
        let mut counts = vec![0; allocation.nodes.len()];
        let tasks_each =
            wish.cpus_per_rank.map_or(1, |cpus| cpus.div_ceil(allocation.cpus_per_task)) as usize;
        nodes.iter().for_each(|&node| {
            counts[node] = (counts[node] + tasks_each).min(allocation.nodes[node].tasks as usize)
        });
        let anywhere = wish.is_anywhere() && counts.iter().sum::<usize>() == nodes.len();
        sender.send(Frame::new(&if anywhere {
            Want::Any(nodes.len())
        } else {
            Want::Exactly(counts)
        }));
        let grant: Grant = receiver
            .receive()
            .await
            .map_err(|_| launch_error("the pool has ended, or is another user's"))?;
        let mut places =
            grant.ok_or_else(|| launch_error("the pool has lost nodes that this launch needs"))?;
        if !anywhere {
            let granted = |(&node, &slot): (&usize, &u32)| {
                let here = &places[places.partition_point(|place| place.0 < node)
                    ..places.partition_point(|place| place.0 <= node)];
                here.get(slot as usize).copied().unwrap_or((node, slot))
            };
            places = nodes.iter().zip(&layout.slot_of_rank).map(granted).collect();
        }
        Ok((Fleet::of_pool(sender, receiver), Layout::new(&places)))
    }
}

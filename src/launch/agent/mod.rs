//! The agent: one process on each node that runs ranks for a launcher, until their link closes.

mod chores;
mod claims;
mod contact;
mod environment;
mod output;
mod pmix;
mod process;
mod rank;
mod reaper;
mod scratch;
mod steering;
mod task;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::sync::mpsc;
use tokio::task::{JoinSet, spawn_local};

use super::Machine;
use super::link::{Frame, Receiver, Sender};
use super::message::{Down, Order, Report, Up};
use super::signals::Signals;
use super::tree::Branches;
use crate::kernel::descendants;
use crate::values::{Error, Result};
pub use contact::Contact;
use reaper::Reaper;

/// What all of an agent's launches share.
struct Agent {
    index: u32,
    machine: Machine,
    upstream: Sender,
    reaper: Reaper,
    pmix: pmix::Host,
    /// The CPUs of each launch that is running.
    seated: RefCell<HashMap<u32, Vec<u32>>>,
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
            agent: self.agent.index,
            launch: self.launch,
            report,
        }));
    }
}

/// Serves a launcher. This takes over the process: its signals, its children and its limits.
pub fn serve(contact: Contact, machine: Machine) -> Result<()> {
    let failed = |error| Error::system("set up the agent", error);
    let scratch = scratch::Scratch::name().map_err(failed)?;
    descendants::guard(|| scratch.remove()).and_then(|()| descendants::adopt()).map_err(failed)?;
    let open_files = getrlimit(Resource::RLIMIT_NOFILE).map_err(|errno| failed(errno.into()))?;
    let _ = setrlimit(Resource::RLIMIT_NOFILE, open_files.1, open_files.1);
    crate::kernel::process::keep_freed_memory();

    super::on_runtime(async {
        let signals = Signals::catch(true)?;
        let (index, (upstream, orders), branches) = contact.join(&machine).await?;
        let reaper = Reaper::start().map_err(failed)?;
        let agent = Rc::new(Agent {
            index,
            machine,
            upstream,
            reaper,
            pmix: pmix::Host::new(scratch.clone()),
            seated: Default::default(),
            open_files,
        });
        obey(&agent, orders, &branches, signals).await;
        // The launcher takes the closing of the link to mean that nothing is left.
        branches.cut();
        descendants::kill_all();
        scratch.remove();
        Ok(())
    })
}

async fn obey(
    agent: &Rc<Agent>,
    mut upstream: Receiver,
    branches: &Branches,
    mut signals: Signals,
) {
    let (arrived, mut orders) = mpsc::unbounded_channel::<Down>();
    let (branches, index) = (branches.clone(), agent.index);
    spawn_local(async move {
        while let Ok(down) = upstream.receive::<Down>().await {
            branches.route(&down);
            if down.agent.is_none_or(|agent| agent == index) {
                let _ = arrived.send(down);
            }
        }
    });
    let mut launches = HashMap::<u32, mpsc::UnboundedSender<Order>>::new();
    let mut tasks = JoinSet::new();
    loop {
        tokio::select! {
            down = orders.recv() => match down {
                None => return,
                Some(Down { launch, order: Order::Start(start), .. }) => {
                    let Some(node) = start.members.iter().position(|member| member.agent == index) else { continue };
                    let (sender, orders) = mpsc::unbounded_channel();
                    launches.insert(launch, sender);
                    let reporter = Reporter { agent: agent.clone(), launch };
                    tasks.spawn_local(async move {
                        task::run(&reporter, *start, node, orders).await;
                        reporter
                    });
                }
                Some(Down { launch, order, .. }) => drop(launches.get(&launch).map(|task| task.send(order))),
            },
            Some(finished) = tasks.join_next() => {
                let Ok(reporter) = finished else { return };
                launches.remove(&reporter.launch);
                agent.seated.borrow_mut().remove(&reporter.launch);
                if launches.is_empty() {
                    // What left its rank's process group can be told from a rank only now.
                    descendants::kill_all();
                }
                reporter.send(Report::Finished);
            }
            // Slurm signals a step's own tasks, which are the agents.
            signal = signals.next() => {
                launches.values().for_each(|task| drop(task.send(Order::Signal(signal as i32))));
            }
        }
    }
}

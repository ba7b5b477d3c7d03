//! Starting a program's ranks across a Slurm allocation.
//!
//! The launcher starts one agent on each node and sends it orders. Each agent forks its ranks,
//! binds them, serves them PMI, and reports their output and their ends.

#[doc(hidden)]
pub mod agent;
mod allocation;
mod driver;
mod fleet;
mod layout;
mod link;
mod message;
mod placement;
mod pmi;
mod signals;
mod stdio;
mod step;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::{env, future::Future};

pub use allocation::{Allocation, Node};
pub use placement::{Cpu, Level, Machine};

use crate::values::{Error, ErrorKind, Result};
use fleet::Fleet;
use message::{Program, Start};
use placement::Policy;

/// A program to run on every rank. Its standard streams are this process's.
///
/// ```no_run
/// let outcome = slurmlink::launch::Launch::new("./solver").args(["input.dat"]).run()?;
/// assert_eq!(outcome.status, 0);
/// # Ok::<(), slurmlink::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Launch {
    command: Vec<OsString>,
    ranks: Option<u32>,
    oversubscribe: bool,
    forward_signals: bool,
}

/// How a launch ended.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// 0, or the first failure's status as a shell would give it.
    pub status: u8,
    /// The first failure in words, with its rank and node.
    pub failure: Option<String>,
}

impl Launch {
    /// Runs `program` once for each task of the allocation.
    pub fn new(program: impl Into<OsString>) -> Self {
        Self {
            command: vec![program.into()],
            ranks: None,
            oversubscribe: false,
            forward_signals: false,
        }
    }

    /// Adds arguments for the program.
    #[must_use]
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.command.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Starts this many ranks in place of one for each task.
    #[must_use]
    pub fn ranks(mut self, count: Option<u32>) -> Self {
        self.ranks = count;
        self
    }

    /// Allows more ranks than the allocation has CPUs for.
    #[must_use]
    pub fn oversubscribe(mut self, allow: bool) -> Self {
        self.oversubscribe = allow;
        self
    }

    /// Catches this process's INT, TERM, HUP, QUIT, USR1 and USR2 and sends them to the ranks.
    /// The handlers stay installed afterwards.
    #[must_use]
    pub fn forward_signals(mut self, forward: bool) -> Self {
        self.forward_signals = forward;
        self
    }

    /// Runs the ranks in the allocation that this process is inside, until all have ended.
    /// The first to fail ends the others.
    pub fn run(&self) -> Result<Outcome> {
        let allocation = Allocation::from_environment()?;
        let layout = layout::spread(&allocation, self.ranks, self.oversubscribe)?;
        let used: Vec<Node> =
            layout.nodes.iter().map(|&node| allocation.nodes[node].clone()).collect();
        let directory: PathBuf = env::current_dir()
            .map_err(|error| Error::system("find the working directory", error))?;
        let start = Start {
            name: format!("slurmlink-{:016x}", fastrand::u64(..)),
            nodes: used.clone(),
            node_of_rank: layout.node_of_rank,
            cpus_per_rank: allocation.cpus_per_task,
            policy: Policy::default(),
            program: Program {
                command: self.command.clone(),
                environment: env::vars_os().collect(),
                directory: directory.into(),
            },
        };
        on_runtime(async {
            let mut signals = signals::Signals::catch(self.forward_signals)?;
            let mut fleet = tokio::select! {
                fleet = Fleet::start(&allocation, &used, step_name(&self.command[0])) => fleet?,
                signal = signals.next_ending() => return Ok(driver::interrupted(signal)),
            };
            let outcome = driver::drive(&mut fleet, start, &mut signals).await;
            fleet.finish().await;
            outcome
        })
    }
}

fn step_name(program: &OsStr) -> &OsStr {
    std::path::Path::new(program).file_name().unwrap_or(program)
}

/// Runs `work`, and the tasks that it spawns, on this thread.
fn on_runtime<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Error::system("start an event loop", error))?;
    tokio::task::LocalSet::new().block_on(&runtime, work)
}

fn launch_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Launch, message)
}

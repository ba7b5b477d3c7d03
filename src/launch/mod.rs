//! Starting a program's ranks across a Slurm allocation.
//!
//! The launcher starts one agent on each node and sends it orders. Each agent forks its ranks,
//! binds them, serves them PMI or PMIx, and reports their output and their ends.

#[doc(hidden)]
pub mod agent;
mod allocation;
mod arguments;
mod detect;
mod driver;
mod fleet;
mod interactive;
mod layout;
mod link;
mod message;
mod pack;
mod placement;
mod plan;
mod pmi;
mod pool;
mod signals;
mod stdio;
mod step;
mod tree;

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

pub use allocation::{Allocation, Node};
pub use arguments::{HELP, Invocation};
pub use detect::Mpi;
pub use pack::{PACK_HELP, Pack, Tally};
pub use placement::{Cpu, Level, Machine};
pub use plan::{Place, Plan, PlanFormat};
pub use pool::pool;

use crate::spec::JobSpec;
use crate::values::{Error, ErrorKind, Result};
use detect::Protocol;
use fleet::Fleet;
use layout::{Layout, Wish};
use message::{Member, Program, Start};
use placement::Policy;
use signals::Signals;

/// Programs to run as the ranks of one MPI job. Their standard streams are this process's.
///
/// ```no_run
/// let outcome = slurmlink::launch::Launch::new("./solver").args(["input.dat"]).run()?;
/// assert_eq!(outcome.status, 0);
/// # Ok::<(), slurmlink::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// There is at least one.
    apps: Vec<App>,
    variables: Vec<(OsString, OsString)>,
    wish: Wish,
    policy: Policy,
    mpi: Option<Mpi>,
    label: bool,
    keep_going: bool,
    timeout: Option<Duration>,
    /// What to ask Slurm for, if there is no allocation yet.
    resources: JobSpec,
    forward_signals: bool,
}

#[derive(Clone, Debug, Default)]
struct App {
    command: Vec<OsString>,
    ranks: Option<u32>,
    variables: Vec<(OsString, OsString)>,
    directory: Option<PathBuf>,
}

/// Agents that are ready, and what they are to start.
struct Session<'a> {
    fleet: &'a mut Fleet,
    job: u32,
    start: Start,
    signals: &'a mut Signals,
    limit: Option<Duration>,
    keep_going: bool,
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
    /// Runs `program` once for each task of the allocation. [`Invocation::from_args`] reaches every option.
    pub fn new(program: impl Into<OsString>) -> Self {
        Self {
            apps: vec![App { command: vec![program.into()], ..App::default() }],
            ..Self::default()
        }
    }

    /// Adds arguments for the program.
    #[must_use]
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.app().command.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Starts this many ranks in place of one for each task.
    #[must_use]
    pub fn ranks(mut self, count: u32) -> Self {
        self.app().ranks = Some(count);
        self
    }

    /// Puts consecutive ranks on consecutive parts of this kind.
    #[must_use]
    pub fn map_by(mut self, level: Level) -> Self {
        match level {
            Level::Node => self.wish.cyclic = true,
            level => self.policy.map_by = Some(level),
        }
        self
    }

    /// Binds each rank to the parts of this kind that hold its CPUs; `Level::Node` is no binding.
    #[must_use]
    pub fn bind_to(mut self, level: Level) -> Self {
        self.policy.bind_to = Some(level);
        self
    }

    /// Catches this process's INT, TERM, HUP, QUIT, USR1 and USR2 and sends them to the ranks.
    /// The handlers stay installed afterwards.
    #[must_use]
    pub fn forward_signals(mut self) -> Self {
        self.forward_signals = true;
        self
    }

    /// Runs the ranks until all have ended; the first to fail ends the others. Outside an
    /// allocation it gets one first, and gives it back afterwards.
    pub fn run(&self) -> Result<Outcome> {
        let protocol = detect::protocol(self.mpi, self.apps.iter().map(|app| &app.command[..]))?;
        self.with_agents(Some(protocol), driver::drive)
    }

    /// A pack has no `protocol`.
    fn with_agents(
        &self,
        protocol: Option<Protocol>,
        work: impl AsyncFnOnce(Session) -> Result<Outcome>,
    ) -> Result<Outcome> {
        on_runtime(async {
            let mut signals = Signals::catch(self.forward_signals)?;
            if Allocation::surrounds_us() {
                self.refuse_resources()?;
                return self
                    .run_in(&Allocation::from_environment()?, &mut signals, protocol, work)
                    .await;
            }
            let lease = match interactive::Lease::acquire(self, &mut signals).await? {
                Ok(lease) => lease,
                Err(signal) => return Ok(driver::interrupted(signal)),
            };
            let outcome = self.run_in(&lease.allocation, &mut signals, protocol, work).await;
            lease.give_back(outcome.as_ref().map_or(1, |outcome| outcome.status));
            outcome
        })
    }

    async fn run_in(
        &self,
        allocation: &Allocation,
        signals: &mut Signals,
        protocol: Option<Protocol>,
        work: impl AsyncFnOnce(Session) -> Result<Outcome>,
    ) -> Result<Outcome> {
        let layout = self.layout(allocation)?;
        let joined = async {
            match pool::Guest::find(allocation.job).await? {
                Some(guest) => guest.reserve(layout, allocation, &self.wish).await,
                None => Ok((
                    Fleet::start(allocation, &layout.nodes(allocation), self.name()).await?,
                    layout,
                )),
            }
        };
        let (mut fleet, layout) = tokio::select! {
            joined = joined => joined?,
            signal = signals.next_ending() => return Ok(driver::interrupted(signal)),
        };
        let (is_pack, protocol) = (protocol.is_none(), protocol.unwrap_or_default());
        let start =
            Start { protocol, is_pack, ..self.start(allocation, &layout, fleet.is_pool())? };
        let outcome = work(Session {
            fleet: &mut fleet,
            job: allocation.job,
            start,
            signals,
            limit: self.timeout,
            keep_going: self.keep_going,
        })
        .await;
        fleet.finish(outcome.as_ref().is_ok_and(|outcome| outcome.status == 0)).await;
        outcome
    }

    fn app(&mut self) -> &mut App {
        self.apps.last_mut().expect("there is a program")
    }

    /// What Slurm shows for the step.
    fn name(&self) -> &OsStr {
        let program = self.apps[0].command.first().map_or(OsStr::new("plan"), |program| program);
        std::path::Path::new(program).file_name().unwrap_or(program)
    }

    fn total_ranks(&self) -> Result<Option<u32>> {
        let total =
            self.apps.iter().try_fold(0, |total: u32, app| Some(total.saturating_add(app.ranks?)));
        if total.is_none() && self.apps.len() > 1 {
            return Err(Error::invalid("with several programs, each needs its own -n"));
        }
        Ok(total)
    }

    fn layout(&self, allocation: &Allocation) -> Result<Layout> {
        layout::spread(allocation, self.total_ranks()?, &self.wish)
    }

    fn refuse_resources(&self) -> Result<()> {
        self.resources.settings[0].first().map_or(Ok(()), |setting| {
            let name = setting.entry.name;
            Err(Error::invalid(format!(
                "--{name} is for getting an allocation, and this is inside one"
            )))
        })
    }

    /// A pool has an agent on every node of the allocation; otherwise only those with ranks have.
    fn start(&self, allocation: &Allocation, layout: &Layout, in_pool: bool) -> Result<Start> {
        let here = env::current_dir()
            .map_err(|error| Error::system("find the working directory", error))?;
        let member = |(&node, index): (&usize, u32)| Member {
            agent: if in_pool { node as u32 } else { index },
            node: allocation.nodes[node].clone(),
        };
        let program = |app: &App| Program {
            command: app.command.clone(),
            variables: app.variables.clone(),
            directory: app
                .directory
                .as_ref()
                .map_or(here.clone(), |directory| here.join(directory))
                .into(),
            ranks: app.ranks.unwrap_or(layout.node_of_rank.len() as u32),
        };
        Ok(Start {
            name: format!("slurmlink-{:016x}", fastrand::u64(..)),
            members: layout.nodes.iter().zip(0..).map(member).collect(),
            node_of_rank: layout.node_of_rank.clone(),
            slot_of_rank: layout.slot_of_rank.clone(),
            cpus_per_rank: self.wish.cpus_per_rank.unwrap_or(allocation.cpus_per_task),
            cpus_per_task: allocation.cpus_per_task,
            gpus_per_rank: allocation.gpus_per_task,
            policy: self.policy,
            protocol: Default::default(),
            label: self.label,
            is_pack: false,
            environment: env::vars_os().chain(self.variables.iter().cloned()).collect(),
            programs: self.apps.iter().map(program).collect(),
        })
    }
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

//! One launch, as the launcher sees it: from the order to start to the last node's end.

use std::collections::{BTreeSet, HashMap};
use std::mem;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use tokio::time::{sleep, sleep_until};

use super::fleet::Fleet;
use super::message::{Down, Failure, FailureKind, Order, Pair, Report, Up};
use super::stdio::{self, Event, Stdio};
use super::{Outcome, Session, tree};
use crate::client::{Client, ClientOptions};
use crate::values::{Error, JobId, Result};

/// How long a launch that has been told to end waits for a silent agent or an unread stream.
pub const LAST_WAIT: Duration = Duration::from_millis(1800);

/// How much later than its effect a crash may be heard of. The agents' own KILL comes later still.
const CRASH_LAG: Duration = Duration::from_millis(500);

/// How long ranks get to end by themselves after Ctrl-C or scancel.
const GRACE: Duration = Duration::from_secs(1);

struct Driver<'a> {
    fleet: &'a mut Fleet,
    stdio: Stdio,
    /// Each agent's node.
    names: HashMap<u32, String>,
    input_agent: u32,
    running: BTreeSet<u32>,
    outcome: Outcome,
    /// The first rank to end well, and its agent. No fence can complete after that.
    left: Option<(u32, u32)>,
    /// The first to do so without ever joining.
    left_silent: Option<(u32, u32)>,
    /// `Some(true)` if through PMIx.
    joined: Option<bool>,
    fence: Fence,
    interrupted: bool,
    had_ctrl_c: bool,
    grace_ends: Option<Instant>,
    /// Which rank called MPI_Abort and when, if that is the outcome so far.
    aborted: Option<(u32, Instant)>,
}

#[derive(Default)]
struct Fence {
    begun: Option<Instant>,
    nodes: usize,
    pairs: Vec<Pair>,
}

pub fn interrupted(signal: Signal) -> Outcome {
    Outcome { status: 128 + signal as u8, failure: Some(format!("interrupted by {signal}")) }
}

pub fn timed_out(limit: Option<Duration>) -> Outcome {
    Outcome {
        status: 124,
        failure: Some(format!("timed out after {:?}", limit.unwrap_or_default())),
    }
}

pub async fn drive(
    Session { fleet, job, start, signals, limit, keep_going }: Session<'_>,
) -> Result<Outcome> {
    let names: HashMap<_, _> =
        start.members.iter().map(|member| (member.agent, member.node.name.clone())).collect();
    let should_join = start.protocol.needed && start.node_of_rank.len() > 1;
    let mut driver = Driver {
        fleet,
        stdio: Stdio::new().map_err(|error| Error::system("pass on input and output", error))?,
        input_agent: start.members[start.node_of_rank[0] as usize].agent,
        running: names.keys().copied().collect(),
        names,
        outcome: Outcome::default(),
        left: None,
        left_silent: None,
        joined: None,
        fence: Fence::default(),
        interrupted: false,
        had_ctrl_c: false,
        grace_ends: None,
        aborted: None,
    };
    driver.send(None, Order::Start(start.into()));
    let mut tolerated = None;
    let mut overdue = std::pin::pin!(sleep(limit.unwrap_or(Duration::MAX)));
    while !driver.running.is_empty() || driver.stdio.unwritten > 0 {
        let failed = driver.outcome.status != 0;
        // Output is waited for unless someone wants an end, since it may say what went wrong.
        let impatient = failed && (driver.interrupted || driver.stdio.unwritten == 0);
        tokio::select! {
            up = driver.fleet.reports.recv(), if !driver.running.is_empty() => match up {
                Some(Up { agent, report: Report::Failed { rank, failure }, .. }) if keep_going && !driver.interrupted => {
                    let what = format!("rank {rank} on {} {}", driver.names[&agent], failure.what);
                    tolerated.get_or_insert(Outcome { status: failure.status, failure: Some(what) });
                }
                Some(up) => driver.on_report(up),
                None => {
                    driver.running.clear();
                    driver.fail(1, "lost the pool".into());
                }
            },
            Some(event) = driver.stdio.events.recv() => driver.on_stdio(event),
            signal = signals.next() => driver.on_signal(signal),
            () = &mut overdue, if !failed => {
                driver.interrupted = true;
                driver.end(timed_out(limit));
            }
            () = sleep_until(driver.grace_ends.unwrap_or_else(Instant::now).into()), if driver.grace_ends.is_some() => {
                driver.grace_ends = None;
                if driver.had_ctrl_c || is_cancelled(job) {
                    driver.send(None, Order::Signal(Signal::SIGKILL as i32));
                }
            }
            () = sleep(LAST_WAIT), if impatient => break,
        }
    }
    if should_join && driver.joined.is_none() && driver.outcome.status == 0 {
        tracing::warn!(
            "this is an MPI program, but none of its ranks connected; if each ran as rank 0 of 1, try the other --mpi"
        );
    }
    Ok(tolerated.unwrap_or(driver.outcome))
}

/// Any other TERM may be a warning, of the time limit or of preemption, on which the ranks save
/// their work for as long as Slurm lets them.
fn is_cancelled(job: u32) -> bool {
    let options = ClientOptions { deadline: Some(GRACE / 2), ..ClientOptions::default() };
    let job = Client::open_with(&options).and_then(|client| client.job(JobId::new(job)));
    job.is_ok_and(|job| job.cancelled)
}

impl Driver<'_> {
    fn start_grace(&mut self) {
        self.grace_ends.get_or_insert(Instant::now() + GRACE);
    }

    fn send(&self, agent: Option<u32>, order: Order) {
        self.fleet.send(&Down { agent, launch: 0, order });
    }

    fn on_report(&mut self, Up { agent, report, .. }: Up) {
        match report {
            Report::Output { stream, bytes } => self.stdio.write(agent, stream, bytes),
            Report::InputTaken => self.stdio.read_more(),
            Report::Joined { through_pmix } => self.joined = Some(through_pmix),
            Report::FenceBegun => _ = self.fence.begun.get_or_insert_with(Instant::now),
            Report::Fence(pairs) => self.on_fence(pairs),
            Report::Left { rank, silent } => {
                self.left.get_or_insert((rank, agent));
                self.left_silent = self.left_silent.or(silent.then_some((rank, agent)));
            }
            Report::Failed { rank, failure } => self.on_failure(rank, agent, failure),
            Report::Terminated => self.start_grace(),
            Report::Finished => _ = self.running.remove(&agent),
            Report::Lost => {
                let before = self.running.clone();
                self.running.retain(|&other| !tree::lineage(other).any(|above| above == agent));
                if let Some(lost) = before.difference(&self.running).next() {
                    self.fail(1, format!("lost the agent on {}", self.names[lost]));
                }
            }
            Report::Ready(..) | Report::ChoreEnded(_) => {}
        }
        // libpmix keeps a node's own fences to itself, but every rank that joins it goes on to one.
        let awaited = self
            .left
            .filter(|_| self.fence.begun.is_some())
            .or(self.left_silent.filter(|_| self.joined == Some(true)));
        if let Some((rank, agent)) = awaited {
            self.fail_rank(rank, agent, 1, "exited while other ranks were waiting for it");
        }
    }

    /// A rank's death can reach its peers, and make them abort, before it reaches its own agent.
    fn on_failure(&mut self, rank: u32, agent: u32, Failure { status, what, kind }: Failure) {
        if self.outcome == Outcome::default() && kind == FailureKind::Abort {
            self.aborted = Some((rank, Instant::now()));
        } else if kind == FailureKind::Own
            && self
                .aborted
                .take_if(|(first, at)| *first != rank && at.elapsed() < CRASH_LAG)
                .is_some()
        {
            self.outcome = Outcome::default();
        }
        self.fail_rank(rank, agent, status, &what);
    }

    fn on_fence(&mut self, pairs: Vec<Pair>) {
        self.fence.pairs.extend(pairs);
        self.fence.nodes += 1;
        if self.fence.nodes == self.names.len() {
            let Fence { begun, pairs, .. } = mem::take(&mut self.fence);
            tracing::debug!(
                "a fence with {} new keys took {:.1?}",
                pairs.len(),
                begun.map(|begun| begun.elapsed()).unwrap_or_default()
            );
            self.send(None, Order::FenceDone(pairs));
        }
    }

    fn on_stdio(&mut self, event: Event) {
        match event {
            Event::Input(bytes) => self.send(Some(self.input_agent), Order::Input(bytes)),
            Event::Written { node, length, result } => {
                self.stdio.unwritten -= 1;
                self.send(Some(node), Order::OutputTaken(length));
                result.err().into_iter().for_each(|errno| self.end(stdio::write_failure(errno)));
            }
        }
    }

    fn on_signal(&mut self, signal: Signal) {
        let again = signal == Signal::SIGINT && self.interrupted;
        self.interrupted |= !matches!(signal, Signal::SIGUSR1 | Signal::SIGUSR2);
        if signal == Signal::SIGINT {
            self.had_ctrl_c = true;
            self.start_grace();
        }
        if again {
            self.end(interrupted(signal));
        } else {
            self.send(None, Order::Signal(signal as i32));
        }
    }

    fn fail_rank(&mut self, rank: u32, agent: u32, status: u8, what: &str) {
        self.fail(status, format!("rank {rank} on {} {what}", self.names[&agent]));
    }

    fn fail(&mut self, status: u8, failure: String) {
        self.end(Outcome { status, failure: Some(failure) });
    }

    /// Only the first cause counts; what follows is its effect.
    fn end(&mut self, outcome: Outcome) {
        if self.outcome == Outcome::default() {
            self.outcome = outcome;
            self.send(None, Order::Abort);
        }
    }
}

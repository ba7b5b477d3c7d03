//! What the launcher and its agents say to each other.
//!
//! Every message names a launch, so one set of agents can serve many.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::detect::Protocol;
use super::link::Secret;
use super::placement::{Demand, Policy};
use super::{Machine, Node};

/// A launcher and an agent must come from the same build.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A PMI key and its value; or for PMIx, no key and one node's data.
pub type Pair = (ByteBuf, ByteBuf);

/// How an agent that srun starts finds its parent. It is the first line of its standard input;
/// each later line is an agent's index and where it listens for its children.
#[derive(Serialize, Deserialize)]
pub struct Ticket {
    pub secret: Secret,
    pub port: u16,
    /// An agent's index is its node's place in this list.
    pub nodes: Vec<String>,
}

/// An agent's first message.
#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub version: String,
    pub agent: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Down {
    /// `None` is every agent.
    pub agent: Option<u32>,
    pub launch: u32,
    pub order: Order,
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    Start(Box<Start>),
    /// For rank 0's standard input; empty at its end.
    Input(ByteBuf),
    /// This many bytes of the agent's output have been written.
    OutputTaken(u32),
    /// Every rank has reached the fence; these are the keys put since the last.
    FenceDone(Vec<Pair>),
    Signal(i32),
    Chore(Chore),
    NoMoreChores,
    /// End the ranks, by force if they linger.
    Abort,
    /// The same, for a launcher that has gone and will take no more output.
    Abandon,
}

#[derive(Serialize, Deserialize)]
pub struct Start {
    /// Unique to the launch: MPI libraries name shared memory after it.
    pub name: String,
    pub members: Vec<Member>,
    /// For each rank, an index into `members`.
    pub node_of_rank: Vec<u32>,
    pub slot_of_rank: Vec<u32>,
    /// The allocation's, which a launch may change for its ranks.
    pub cpus_per_task: u32,
    pub cpus_per_rank: u32,
    pub gpus_per_rank: u32,
    pub policy: Policy,
    pub protocol: Protocol,
    pub label: bool,
    /// Whether the ranks are only seats, for the commands of a pack.
    pub is_pack: bool,
    pub environment: Vec<(OsString, OsString)>,
    /// They take the ranks in turn.
    pub programs: Vec<Program>,
}

/// A node that has ranks of a launch.
#[derive(Serialize, Deserialize)]
pub struct Member {
    pub agent: u32,
    pub node: Node,
}

#[derive(Serialize, Deserialize)]
pub struct Program {
    pub command: Vec<OsString>,
    pub variables: Vec<(OsString, OsString)>,
    pub directory: OsString,
    pub ranks: u32,
}

impl Start {
    pub fn ranks_on(&self, node: usize) -> Vec<u32> {
        (0..)
            .zip(&self.node_of_rank)
            .filter(|&(_, &on)| on as usize == node)
            .map(|(rank, _)| rank)
            .collect()
    }

    pub fn demand(&self, node: usize, ranks: usize) -> Demand {
        let Node { tasks, cpus, .. } = self.members[node].node;
        let job_cpus = tasks.saturating_mul(self.cpus_per_task).min(cpus) as usize;
        Demand { ranks, cpus_per_rank: self.cpus_per_rank as usize, job_cpus, policy: self.policy }
    }

    /// The index of a rank's program, and the first rank of that program.
    pub fn program_of(&self, rank: u32) -> (usize, u32) {
        let firsts = self
            .programs
            .iter()
            .scan(0, |next, program| Some(std::mem::replace(next, *next + program.ranks)));
        firsts.take_while(|&first| first <= rank).enumerate().last().unwrap_or_default()
    }

    /// How much output each agent may send before the launcher has written any of it.
    pub fn output_window(&self) -> u32 {
        ((16 << 20) / self.members.len() as u32).clamp(16 << 10, 2 << 20)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Up {
    pub agent: u32,
    pub launch: u32,
    pub report: Report,
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    /// The agent is up, and if it has children, listens for them there.
    Ready(Machine, Option<SocketAddr>),
    Output {
        stream: Stream,
        bytes: ByteBuf,
    },
    /// The last input has been written, and more is welcome.
    InputTaken,
    /// The first of the node's ranks has initialised MPI.
    Joined {
        through_pmix: bool,
    },
    /// One of the node's ranks has reached the fence.
    FenceBegun,
    /// All of them have, with these new keys.
    Fence(Vec<Pair>),
    /// A rank has ended well, perhaps without ever joining. Only a node's first of each is reported.
    Left {
        rank: u32,
        silent: bool,
    },
    Failed {
        rank: u32,
        failure: Failure,
    },
    ChoreEnded(ChoreEnd),
    /// The node's ranks have been sent TERM.
    Terminated,
    /// All the node's ranks have ended, and their output has been sent.
    Finished,
    /// The link to the agent has broken, and with it those to the agents below it.
    Lost,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stream {
    Output,
    Error,
}

/// Why a rank ends its launch.
#[derive(Serialize, Deserialize)]
pub struct Failure {
    pub status: u8,
    /// Completes the sentence "rank 3 on n2 ...".
    pub what: String,
    pub kind: FailureKind,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    /// The rank asked for the end, which MPI also does when it finds that a peer has gone.
    Abort,
    /// It cannot be the effect of another rank's failure.
    Own,
    Other,
}

impl Failure {
    pub fn new(status: u8, what: impl Into<String>) -> Self {
        Self { status, what: what.into(), kind: FailureKind::Other }
    }

    pub fn abort(code: i64) -> Self {
        // A code such as 256 must not turn into success.
        let status = if code == 0 { 0 } else { (code as u8).max(1) };
        Self {
            status,
            what: format!("called MPI_Abort with code {code}"),
            kind: FailureKind::Abort,
        }
    }
}

/// One command of a pack.
#[derive(Serialize, Deserialize)]
pub struct Chore {
    /// The rank whose place it takes.
    pub seat: u32,
    pub line: u32,
    pub command: ByteBuf,
}

#[derive(Serialize, Deserialize)]
pub struct ChoreEnd {
    pub seat: u32,
    /// As `wait` gives it.
    pub status: i32,
    pub began: SystemTime,
    pub ended: SystemTime,
}

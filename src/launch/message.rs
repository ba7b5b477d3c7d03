//! What the launcher and its agents say to each other.
//!
//! Every message names a launch, so one set of agents can serve many.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::Node;
use super::link::Secret;
use super::placement::Policy;

/// A launcher and an agent must come from the same build.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// How much output an agent may send before the launcher has written any of it.
pub const OUTPUT_WINDOW: u32 = 2 << 20;

/// A PMI key and its value.
pub type Pair = (ByteBuf, ByteBuf);

/// How an agent that srun starts finds its launcher. It is the first line of its standard input.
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
    pub node: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Down {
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
    /// End the ranks, by force if they linger.
    Abort,
}

#[derive(Serialize, Deserialize)]
pub struct Start {
    /// Unique to the launch: MPI libraries name shared memory after it.
    pub name: String,
    pub nodes: Vec<Node>,
    /// For each rank, an index into `nodes`.
    pub node_of_rank: Vec<u32>,
    pub cpus_per_rank: u32,
    pub policy: Policy,
    pub program: Program,
}

#[derive(Serialize, Deserialize)]
pub struct Program {
    pub command: Vec<OsString>,
    pub environment: Vec<(OsString, OsString)>,
    pub directory: OsString,
}

#[derive(Serialize, Deserialize)]
pub struct Up {
    pub node: u32,
    pub launch: u32,
    pub report: Report,
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    Output {
        stream: Stream,
        bytes: ByteBuf,
    },
    /// The last input has been written, and more is welcome.
    InputTaken,
    /// One of the node's ranks has reached the fence.
    FenceBegun,
    /// All of them have, with these new keys.
    Fence(Vec<Pair>),
    /// A rank has ended well. Only a node's first is reported.
    Left {
        rank: u32,
    },
    /// `what` completes the sentence "rank 3 on n2 ...".
    Failed {
        rank: u32,
        status: u8,
        what: String,
    },
    /// All the node's ranks have ended, and their output has been sent.
    Finished,
    /// The link to the node has broken.
    Lost,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stream {
    Output,
    Error,
}

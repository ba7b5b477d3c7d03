//! One launch, as an agent sees it.

use std::cell::Cell;
use std::io::ErrorKind;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use nix::sys::signal::Signal;
use serde_bytes::ByteBuf;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::environment::{self, Environment};
use super::output::Output;
use super::rank::Rank;
use super::{Reporter, claims};
use crate::launch::message::{Order, Program, Report, Start};
use crate::launch::placement::Demand;
use crate::launch::pmi::Exchange;

/// Between the TERM and the KILL of an abort.
const GRACE: Duration = Duration::from_secs(1);

/// What a launch's ranks on this node share.
pub struct Shared {
    pub reporter: Reporter,
    pub environment: Environment,
    pub exchange: Exchange,
    pub output: Output,
    pub someone_left: Cell<bool>,
}

/// Returns when all of the node's ranks have ended.
pub async fn run(reporter: &Reporter, start: Start, mut orders: mpsc::UnboundedReceiver<Order>) {
    let agent = &reporter.agent;
    let node = agent.node as usize;
    let local: Vec<u32> = (0..)
        .zip(&start.node_of_rank)
        .filter(|&(_, &on)| on == agent.node)
        .map(|(rank, _)| rank)
        .collect();
    let demand = Demand {
        ranks: local.len(),
        cpus_per_rank: start.cpus_per_rank as usize,
        job_cpus: (start.nodes[node].tasks * start.cpus_per_rank) as usize,
        policy: start.policy,
    };
    let (seats, _claims) = claims::take_seats(&agent.machine, &demand);
    let pmi_reporter = reporter.clone();
    let shared = Rc::new(Shared {
        reporter: reporter.clone(),
        environment: environment::for_node(&start, node, local.len()),
        exchange: Exchange::new(&start, local.len(), move |report| pmi_reporter.send(report)),
        output: Output::new(reporter.clone(), start.node_of_rank.len()),
        someone_left: Cell::new(false),
    });

    let (mut ranks, mut feeder) = (JoinSet::new(), JoinSet::new());
    let (input, pieces) = mpsc::unbounded_channel();
    let (mut pids, mut pieces) = (Vec::new(), Some(pieces));
    for (local_number, (&number, seat)) in local.iter().zip(&seats).enumerate() {
        let mut rank = match Rank::spawn(&shared, &start.program, number, local_number, &seat.bound)
        {
            Ok(rank) => rank,
            Err(error) => {
                let (status, what) = cannot_start(&start.program, &error);
                reporter.send(Report::Failed { rank: number, status, what });
                break;
            }
        };
        if let Some(pipe) = rank.input.take() {
            feeder.spawn_local(feed(
                pipe,
                pieces.take().expect("there is one rank 0"),
                reporter.clone(),
            ));
        }
        pids.push(rank.pid);
        let shared = shared.clone();
        ranks.spawn_local(async move { rank.attend(&shared).await });
    }

    let signal_all = |signal| pids.iter().for_each(|&pid| agent.reaper.signal_group(pid, signal));
    let mut kill_at = None;
    loop {
        tokio::select! {
            ended = ranks.join_next() => match ended {
                Some(ended) => ended.expect("a rank's task does not panic"),
                None => return,
            },
            Some(order) = orders.recv() => match order {
                Order::Input(bytes) => drop(input.send(bytes)),
                Order::OutputTaken(length) => shared.output.taken(length),
                Order::FenceDone(pairs) => shared.exchange.finish_fence(pairs),
                Order::Signal(number) => Signal::try_from(number).into_iter().for_each(signal_all),
                Order::Abort => {
                    signal_all(Signal::SIGTERM);
                    kill_at = kill_at.or(Some(Instant::now() + GRACE));
                }
                Order::Start(_) => {}
            },
            () = sleep_until(kill_at.unwrap_or_else(Instant::now)), if kill_at.is_some() => {
                signal_all(Signal::SIGKILL);
                kill_at = None;
            }
        }
    }
}

async fn feed(
    mut pipe: pipe::Sender,
    mut pieces: mpsc::UnboundedReceiver<ByteBuf>,
    reporter: Reporter,
) {
    while let Some(bytes) = pieces.recv().await {
        if bytes.is_empty() || pipe.write_all(&bytes).await.is_err() {
            return;
        }
        reporter.send(Report::InputTaken);
    }
}

/// With the statuses that a shell uses.
fn cannot_start(program: &Program, error: &std::io::Error) -> (u8, String) {
    let (name, directory) = (Path::new(&program.command[0]), Path::new(&program.directory));
    if !directory.is_dir() {
        return (1, format!("cannot start in {}: {error}", directory.display()));
    }
    let hint = match directory.join(name).is_file() {
        true if error.kind() != ErrorKind::NotFound => String::new(),
        true if name.components().count() == 1 => format!("; did you mean ./{}?", name.display()),
        true => "; its interpreter is missing, or its first line ends in CR LF".into(),
        false => String::new(),
    };
    let status = if error.kind() == ErrorKind::NotFound { 127 } else { 126 };
    (status, format!("cannot run {}: {error}{hint}", name.display()))
}

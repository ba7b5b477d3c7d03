//! One launch, as an agent sees it.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::Path;
use std::rc::Rc;

use nix::sys::signal::Signal;
use nix::unistd::Pid;
use serde_bytes::ByteBuf;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::environment;
use super::output::Output;
use super::rank::Rank;
use super::steering::Steering;
use super::{Reporter, chores, claims, pmix};
use crate::kernel::libpmix::{Call, Release};
use crate::launch::message::{Failure, Order, Program, Report, Start};
use crate::launch::placement::Seat;
use crate::launch::pmi::{Exchange, Progress};

/// What a launch's ranks on this node share.
pub struct Shared {
    pub reporter: Reporter,
    pub exchange: Exchange,
    pub output: Output,
    pub progress: HashMap<u32, Cell<Progress>>,
    /// Whether a rank has left after joining, and whether one has without.
    pub left: [Cell<bool>; 2],
}

struct Task<'a> {
    shared: Rc<Shared>,
    pmix: Option<pmix::Job<'a>>,
    in_pmix_fence: Option<Release>,
    pids: Vec<Pid>,
    ranks: JoinSet<()>,
    input: Option<(mpsc::UnboundedSender<ByteBuf>, JoinSet<()>)>,
    steering: Steering,
}

/// Runs the ranks of `start`'s member `node`, and returns when all have ended.
pub async fn run(
    reporter: &Reporter,
    start: Start,
    node: usize,
    mut orders: mpsc::UnboundedReceiver<Order>,
) {
    let agent = &reporter.agent;
    let local = start.ranks_on(node);
    let in_use = agent.seated.borrow().values().flatten().copied().collect();
    let (seats, claims) =
        claims::take_seats(&agent.machine, &start.demand(node, local.len()), &in_use);
    agent
        .seated
        .borrow_mut()
        .insert(reporter.launch, seats.iter().flat_map(|seat| seat.own.clone()).collect());
    if start.is_pack {
        return chores::run(reporter, &start, node, &local, &seats, orders).await;
    }
    let pmi_reporter = reporter.clone();
    let shared = Rc::new(Shared {
        reporter: reporter.clone(),
        exchange: Exchange::new(&start, local.len(), move |report| pmi_reporter.send(report)),
        output: Output::new(reporter.clone(), &start),
        progress: local.iter().map(|&rank| (rank, Cell::default())).collect(),
        left: Default::default(),
    });
    let pmix = match start.protocol.pmix.then(|| agent.pmix.admit(&start, node, &local)).transpose()
    {
        Err(why) if !start.protocol.pmi => {
            let what = format!("needs PMIx, which cannot be served: {why}");
            return reporter
                .send(Report::Failed { rank: local[0], failure: Failure::new(1, what) });
        }
        job => job.ok().flatten(),
    };
    let mut task = Task {
        shared,
        pmix,
        in_pmix_fence: None,
        pids: Vec::new(),
        ranks: JoinSet::new(),
        input: None,
        steering: Steering::new(reporter.clone()),
    };
    task.spawn_all(&start, node, &local, &seats, claims.is_empty());

    loop {
        let pmix_call = async { task.pmix.as_mut()?.calls.recv().await };
        tokio::select! {
            // A rank's last call comes before its end, and must be heard before it.
            biased;
            Some((rank, call)) = pmix_call => task.on_pmix(rank, call),
            Some(order) = orders.recv() => task.on_order(order),
            ended = task.ranks.join_next() => match ended {
                Some(ended) => ended.expect("a rank's task does not panic"),
                None => return,
            },
            () = task.steering.grace_over() => agent.reaper.signal_groups(task.pids.iter().copied(), Signal::SIGKILL),
        }
    }
}

impl Task<'_> {
    /// `crowded` is whether ranks share CPUs, with each other or with another launch's.
    fn spawn_all(
        &mut self,
        start: &Start,
        node: usize,
        local: &[u32],
        seats: &[Seat],
        crowded: bool,
    ) {
        let reporter = &self.shared.reporter;
        let mut for_node = environment::for_node(start, node, local, self.pmix.is_some());
        self.pmix.iter().for_each(|job| job.advise(&mut for_node, crowded));
        for (local_number, (&number, seat)) in local.iter().zip(seats).enumerate() {
            let program = &start.programs[start.program_of(number).0];
            let mut environment =
                environment::for_rank(for_node.clone(), start, number, local_number);
            let added = self.pmix.iter().try_for_each(|job| job.add_rank(number, &mut environment));
            let spawned = added.map_err(|why| Failure::new(1, why)).and_then(|()| {
                Rank::spawn(&self.shared, start, number, environment, &seat.bound)
                    .map_err(|error| cannot_start(program, &error))
            });
            let mut rank = match spawned {
                Ok(rank) => rank,
                Err(failure) => return reporter.send(Report::Failed { rank: number, failure }),
            };
            if let Some(pipe) = rank.process.input.take() {
                let (input, pieces) = mpsc::unbounded_channel();
                self.input.insert((input, JoinSet::new())).1.spawn_local(feed(
                    pipe,
                    pieces,
                    reporter.clone(),
                ));
            }
            self.pids.push(rank.process.pid);
            let shared = self.shared.clone();
            self.ranks.spawn_local(async move { rank.attend(&shared).await });
        }
    }

    fn on_order(&mut self, order: Order) {
        match order {
            Order::Input(bytes) => drop(self.input.as_ref().map(|(input, _)| input.send(bytes))),
            Order::FenceDone(pairs) => match self.in_pmix_fence.take() {
                Some(release) => {
                    release.with(pairs.into_iter().flat_map(|(_, data)| data.into_vec()).collect())
                }
                None => self.shared.exchange.finish_fence(pairs),
            },
            order => self.steering.obey(&order, &self.shared.output, self.pids.iter().copied()),
        }
    }

    fn on_pmix(&mut self, rank: u32, call: Call) {
        let Shared { reporter, exchange, progress, .. } = &*self.shared;
        let advance = |to| progress.get(&rank).into_iter().for_each(|progress| progress.set(to));
        match call {
            Call::Connected => {
                advance(Progress::Initialized);
                exchange.join(true);
            }
            Call::Finalized => advance(Progress::Finalized),
            Call::Abort(code) => {
                reporter.send(Report::Failed { rank, failure: Failure::abort(code.into()) })
            }
            Call::Fence(data, release) => {
                self.in_pmix_fence = Some(release);
                reporter.send(Report::FenceBegun);
                reporter.send(Report::Fence(vec![(ByteBuf::new(), data.into())]));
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
fn cannot_start(program: &Program, error: &std::io::Error) -> Failure {
    let (name, directory) = (Path::new(&program.command[0]), Path::new(&program.directory));
    if !directory.is_dir() {
        return Failure::new(1, format!("cannot start in {}: {error}", directory.display()));
    }
    let hint = match directory.join(name).is_file() {
        true if error.kind() == ErrorKind::PermissionDenied => {
            "; `chmod +x` makes it a program".into()
        }
        true if error.kind() != ErrorKind::NotFound => String::new(),
        true if name.components().count() == 1 => format!("; did you mean ./{}?", name.display()),
        true => "; its interpreter is missing, or its first line ends in CR LF".into(),
        false if error.kind() != ErrorKind::NotFound => String::new(),
        false if name.components().count() == 1 => "; give its path, or add it to PATH".into(),
        false => format!("; it must be on every node, as seen from {}", directory.display()),
    };
    let status = if error.kind() == ErrorKind::NotFound { 127 } else { 126 };
    Failure::new(status, format!("cannot run {}: {error}{hint}", name.display()))
}

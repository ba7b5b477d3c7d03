//! One launch, as the launcher sees it: from the order to start to the last node's end.

use std::mem;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::Signal;

use super::Outcome;
use super::fleet::Fleet;
use super::message::{Order, Pair, Report, Start, Up};
use super::signals::Signals;
use super::stdio::{Event, Stdio};
use crate::values::{Error, Result};

struct Driver<'a> {
    fleet: &'a mut Fleet,
    stdio: Stdio,
    names: Vec<String>,
    input_node: u32,
    running: Vec<bool>,
    nodes_running: usize,
    outcome: Outcome,
    /// The first rank to end well, and its node. No fence can complete after that.
    left: Option<(u32, u32)>,
    fence: Fence,
    interrupted: bool,
}

#[derive(Default)]
struct Fence {
    begun: bool,
    nodes: usize,
    pairs: Vec<Pair>,
}

pub fn interrupted(signal: Signal) -> Outcome {
    Outcome { status: 128 + signal as u8, failure: Some(format!("interrupted by {signal}")) }
}

pub async fn drive(fleet: &mut Fleet, start: Start, signals: &mut Signals) -> Result<Outcome> {
    let names: Vec<_> = start.nodes.iter().map(|node| node.name.clone()).collect();
    let input_node = start.node_of_rank[0];
    fleet.send(None, Order::Start(start.into()));
    let mut driver = Driver {
        fleet,
        stdio: Stdio::new().map_err(|error| Error::system("read standard input", error))?,
        running: vec![true; names.len()],
        nodes_running: names.len(),
        names,
        input_node,
        outcome: Outcome::default(),
        left: None,
        fence: Fence::default(),
        interrupted: false,
    };
    while driver.nodes_running > 0 || driver.stdio.unwritten > 0 {
        let blocked = driver.interrupted && driver.stdio.unwritten > 0;
        tokio::select! {
            // Whoever asked for an end must get one, even if nobody reads the output.
            () = tokio::time::sleep(Duration::from_secs(1)), if blocked && driver.outcome.status != 0 => break,
            Some(up) = driver.fleet.next() => driver.on_report(up),
            Some(event) = driver.stdio.events.recv() => driver.on_stdio(event),
            signal = signals.next() => driver.on_signal(signal),
        }
    }
    Ok(driver.outcome)
}

impl Driver<'_> {
    fn on_report(&mut self, Up { node, report, .. }: Up) {
        match report {
            Report::Output { stream, bytes } => self.stdio.write(node, stream, bytes),
            Report::InputTaken => self.stdio.read_more(),
            Report::FenceBegun => self.fence.begun = true,
            Report::Fence(pairs) => {
                self.fence.pairs.extend(pairs);
                self.fence.nodes += 1;
                if self.fence.nodes == self.names.len() {
                    self.fleet.send(None, Order::FenceDone(mem::take(&mut self.fence).pairs));
                }
            }
            Report::Left { rank } => self.left = self.left.or(Some((rank, node))),
            Report::Failed { rank, status, what } => self.fail_rank(rank, node, status, &what),
            Report::Finished => drop(self.finish(node)),
            Report::Lost => {
                if self.finish(node) {
                    self.fail(1, format!("lost the agent on {}", self.names[node as usize]));
                }
            }
        }
        if let (Some((rank, node)), true) = (self.left, self.fence.begun) {
            self.fail_rank(rank, node, 1, "exited while other ranks were waiting for it");
        }
    }

    fn on_stdio(&mut self, event: Event) {
        match event {
            Event::Input(bytes) => self.fleet.send(Some(self.input_node), Order::Input(bytes)),
            Event::Written { node, length, result } => {
                self.stdio.unwritten -= 1;
                self.fleet.send(Some(node), Order::OutputTaken(length));
                match result {
                    Ok(()) => {}
                    // As quiet as any other program whose reader has gone.
                    Err(Errno::EPIPE) => {
                        self.end(Outcome { status: 128 + Signal::SIGPIPE as u8, failure: None })
                    }
                    Err(errno) => {
                        self.fail(1, format!("cannot write the ranks' output: {}", errno.desc()))
                    }
                }
            }
        }
    }

    fn on_signal(&mut self, signal: Signal) {
        let again = signal == Signal::SIGINT && self.interrupted;
        self.interrupted |= !matches!(signal, Signal::SIGUSR1 | Signal::SIGUSR2);
        if again {
            self.end(interrupted(signal));
        } else {
            self.fleet.send(None, Order::Signal(signal as i32));
        }
    }

    /// Whether the node was still running.
    fn finish(&mut self, node: u32) -> bool {
        let was_running = mem::take(&mut self.running[node as usize]);
        self.nodes_running -= usize::from(was_running);
        was_running
    }

    fn fail_rank(&mut self, rank: u32, node: u32, status: u8, what: &str) {
        self.fail(status, format!("rank {rank} on {} {what}", self.names[node as usize]));
    }

    fn fail(&mut self, status: u8, failure: String) {
        self.end(Outcome { status, failure: Some(failure) });
    }

    /// Only the first cause counts; what follows is its effect.
    fn end(&mut self, outcome: Outcome) {
        if self.outcome == Outcome::default() {
            self.outcome = outcome;
            self.fleet.send(None, Order::Abort);
        }
    }
}

//! The orders that mean the same to any launch: those for signals, ends and output.

use std::time::Duration;

use nix::sys::signal::Signal;
use nix::unistd::Pid;
use tokio::time::{Instant, sleep_until};

use super::Reporter;
use super::output::Output;
use crate::launch::message::{Order, Report};

/// Between the TERM and the KILL of an abort.
const GRACE: Duration = Duration::from_secs(1);

pub struct Steering {
    reporter: Reporter,
    kill_at: Option<Instant>,
}

impl Steering {
    pub fn new(reporter: Reporter) -> Self {
        Self { reporter, kill_at: None }
    }

    pub fn obey(&mut self, order: &Order, output: &Output, pids: impl Iterator<Item = Pid>) {
        let reaper = &self.reporter.agent.reaper;
        match *order {
            Order::OutputTaken(length) => output.taken(length),
            Order::Signal(number) => {
                let Ok(signal) = Signal::try_from(number) else { return };
                if signal == Signal::SIGTERM {
                    self.reporter.send(Report::Terminated);
                }
                reaper.signal_groups(pids, signal)
            }
            Order::Abort | Order::Abandon => {
                if matches!(order, Order::Abandon) {
                    output.discard();
                }
                reaper.signal_groups(pids, Signal::SIGTERM);
                self.kill_at.get_or_insert(Instant::now() + GRACE);
            }
            _ => {}
        }
    }

    /// Returns once, when what has outlasted an abort is to be killed.
    pub async fn grace_over(&mut self) {
        match self.kill_at {
            Some(moment) => sleep_until(moment).await,
            None => std::future::pending().await,
        }
        self.kill_at = None;
    }
}

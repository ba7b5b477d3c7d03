//! A pack, as the launcher sees it: each seat that comes free gets the next command.

use std::collections::{BTreeSet, VecDeque};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use nix::sys::signal::Signal;
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::Tally;
use super::feed::{Item, READ_AHEAD};
use super::log::{self, Log, Record, State};
use crate::launch::driver::{LAST_WAIT, interrupted, timed_out};
use crate::launch::fleet::Fleet;
use crate::launch::message::{Chore, ChoreEnd, Down, Order, Report, Up};
use crate::launch::stdio::{self, Event, Stdio};
use crate::launch::{Outcome, Session, tree};
use crate::values::{Error, Result};

struct Dealer<'a> {
    fleet: &'a mut Fleet,
    stdio: Stdio,
    log: Option<Log>,
    seats: Vec<Seat>,
    free: VecDeque<u32>,
    waiting: VecDeque<Item>,
    agents: BTreeSet<u32>,
    /// Whether more commands may be dealt.
    is_open: bool,
    /// Why the pack ends early.
    stopped: Option<Outcome>,
    tally: Tally,
    /// The lowest line that failed in this run.
    first_failure: Option<(u32, ExitStatus)>,
}

struct Seat {
    agent: u32,
    node: Arc<str>,
    /// Its command's line and text, and when it was sent.
    busy: Option<(u32, Vec<u8>, SystemTime)>,
}

pub async fn deal(
    Session { fleet, start, signals, limit, .. }: Session<'_>,
    mut commands: mpsc::Receiver<Item>,
    log: Option<Log>,
    mut progress: impl FnMut(&Tally),
) -> Result<Outcome> {
    let names: Vec<Arc<str>> =
        start.members.iter().map(|it| it.node.name.as_str().into()).collect();
    let seat = |&node: &u32| Seat {
        agent: start.members[node as usize].agent,
        node: names[node as usize].clone(),
        busy: None,
    };
    let mut free: Vec<u32> = (0..start.node_of_rank.len() as u32).collect();
    free.sort_by_key(|&seat| start.slot_of_rank[seat as usize]);
    let mut dealer = Dealer {
        fleet,
        stdio: Stdio::without_input().map_err(|error| Error::system("pass on output", error))?,
        log,
        seats: start.node_of_rank.iter().map(seat).collect(),
        free: free.into(),
        waiting: VecDeque::new(),
        agents: start.members.iter().map(|member| member.agent).collect(),
        is_open: true,
        stopped: None,
        tally: Tally::default(),
        first_failure: None,
    };
    dealer.send(None, Order::Start(start.into()));

    let mut overdue = std::pin::pin!(sleep(limit.unwrap_or(Duration::MAX)));
    let (mut lines, mut is_impatient) = (Vec::new(), false);
    while !dealer.agents.is_empty() || dealer.stdio.unwritten > 0 {
        if let Err(error) = dealer.fill_seats() {
            dealer.stop(failure(error));
        }
        progress(&dealer.tally);
        tokio::select! {
            up = dealer.fleet.reports.recv(), if !dealer.agents.is_empty() => match up {
                Some(Up { agent, report: Report::Output { stream, bytes }, .. }) => {
                    dealer.tally.has_output = true;
                    progress(&dealer.tally);
                    dealer.stdio.write(agent, stream, bytes)
                }
                Some(up) => dealer.on_report(up),
                None => dealer.lose(|_| true),
            },
            count = commands.recv_many(&mut lines, READ_AHEAD), if dealer.is_open && dealer.waiting.is_empty() => {
                dealer.waiting.extend(lines.drain(..));
                if count == 0 {
                    dealer.close();
                }
            }
            Some(Event::Written { node, length, result }) = dealer.stdio.events.recv() => {
                dealer.stdio.unwritten -= 1;
                dealer.send(Some(node), Order::OutputTaken(length));
                result.err().into_iter().for_each(|errno| dealer.abort(stdio::write_failure(errno)));
            }
            signal = signals.next() => {
                dealer.send(None, Order::Signal(signal as i32));
                match signal {
                    Signal::SIGUSR1 | Signal::SIGUSR2 => {}
                    Signal::SIGTERM => dealer.stop(interrupted(signal)),
                    _ => {
                        dealer.abort(interrupted(signal));
                        is_impatient = true;
                    }
                }
            }
            () = &mut overdue, if !is_impatient => {
                dealer.abort(timed_out(limit));
                is_impatient = true;
            }
            () = sleep(LAST_WAIT), if is_impatient => break,
        }
    }
    dealer.log.as_mut().map_or(Ok(()), Log::flush)?;
    progress(&dealer.tally);
    Ok(dealer.outcome())
}

fn failure(error: Error) -> Outcome {
    Outcome { status: 1, failure: Some(error.to_string()) }
}

impl Dealer<'_> {
    fn send(&self, agent: Option<u32>, order: Order) {
        self.fleet.send(&Down { agent, launch: 0, order });
    }

    fn fill_seats(&mut self) -> Result<()> {
        while let Some(&seat) = self.free.front().filter(|_| self.is_open) {
            let (line, command) = match self.waiting.pop_front() {
                None => break,
                Some(Item::Fault(error)) => return Err(error),
                Some(Item::Command(line, command)) => (line, command),
                Some(Item::Settled(state)) => {
                    self.count(state);
                    continue;
                }
            };
            self.free.pop_front();
            let chore = Chore { seat, line, command: command.clone().into() };
            self.send(Some(self.seats[seat as usize].agent), Order::Chore(chore));
            self.seats[seat as usize].busy = Some((line, command, SystemTime::now()));
        }
        let is_idle = self.fleet.reports.is_empty();
        self.log.as_mut().filter(|_| is_idle).map_or(Ok(()), Log::flush)
    }

    fn on_report(&mut self, Up { agent, report, .. }: Up) {
        match report {
            Report::ChoreEnded(ChoreEnd { seat, status, began, ended }) => {
                self.note(seat, Some((ExitStatus::from_raw(status), began, ended)));
                self.free.push_back(seat);
            }
            Report::Terminated => self.stop(interrupted(Signal::SIGTERM)),
            Report::Finished => _ = self.agents.remove(&agent),
            Report::Lost => self.lose(|other| tree::lineage(other).any(|above| above == agent)),
            _ => {}
        }
    }

    fn lose(&mut self, is_lost: impl Fn(u32) -> bool) {
        let lost: BTreeSet<u32> =
            self.agents.iter().copied().filter(|&agent| is_lost(agent)).collect();
        self.agents.retain(|agent| !lost.contains(agent));
        self.free.retain(|&seat| !lost.contains(&self.seats[seat as usize].agent));
        let mut nodes = BTreeSet::new();
        for seat in 0..self.seats.len() {
            if lost.contains(&self.seats[seat].agent) {
                nodes.insert(self.seats[seat].node.clone());
                self.note(seat as u32, None);
            }
        }
        nodes.iter().for_each(|node| tracing::warn!("lost the agent on {node}"));
        if self.agents.is_empty() && self.is_open {
            self.stop(Outcome { status: 1, failure: Some("no node is left".into()) });
        }
    }

    /// Notes the end of the seat's command, if it has one. Without an `end` it is lost.
    fn note(&mut self, seat: u32, end: Option<(ExitStatus, SystemTime, SystemTime)>) {
        let Some((line, command, sent)) = self.seats[seat as usize].busy.take() else { return };
        let status = end.map(|(status, ..)| status);
        let state = status.map_or(State::Lost, |status| judge(status, self.stopped.is_some()));
        self.count(state);
        if state == State::Failed && self.first_failure.is_none_or(|(first, _)| line < first) {
            self.first_failure = status.map(|status| (line, status));
        }
        let seconds = |time: SystemTime| {
            time.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as f64 / 1e6
        };
        let (began, ended) =
            end.map_or((sent, SystemTime::now()), |(_, began, ended)| (began, ended));
        let record = Record {
            version: log::VERSION,
            line,
            state,
            exit_code: status.and_then(|status| status.code()),
            signal: status.and_then(|status| status.signal()),
            node: (*self.seats[seat as usize].node).into(),
            start_time: seconds(began),
            end_time: seconds(ended),
            command: String::from_utf8_lossy(&command),
        };
        if let Some(Err(error)) = self.log.as_mut().map(|log| log.add(&record)) {
            self.stop(failure(error));
        }
    }

    fn count(&mut self, state: State) {
        *match state {
            State::Completed => &mut self.tally.completed,
            State::Failed => &mut self.tally.failed,
            State::Interrupted | State::Lost => &mut self.tally.unfinished,
        } += 1;
    }

    fn close(&mut self) {
        if std::mem::take(&mut self.is_open) {
            self.send(None, Order::NoMoreChores);
        }
    }

    /// Lets the running commands finish. Only the first cause counts.
    fn stop(&mut self, why: Outcome) {
        self.stopped.get_or_insert(why);
        self.close();
    }

    fn abort(&mut self, why: Outcome) {
        self.stop(why);
        self.send(None, Order::Abort);
    }

    fn outcome(self) -> Outcome {
        let Tally { completed, failed, unfinished, .. } = self.tally;
        let mut summary = format!("{completed} completed, {failed} failed");
        summary.extend(
            self.first_failure
                .map(|(line, status)| format!(" (the first is line {line}, {status})")),
        );
        summary.extend((unfinished > 0).then(|| format!(", {unfinished} did not finish")));
        if self.log.is_some() && (unfinished > 0 || self.stopped.is_some()) {
            summary += "; --resume goes on from here";
        }
        match self.stopped {
            Some(Outcome { status, failure }) => {
                Outcome { status, failure: failure.map(|why| format!("{why}. {summary}")) }
            }
            None if failed + unfinished > 0 => Outcome { status: 1, failure: Some(summary) },
            None => Outcome::default(),
        }
    }
}

/// At a job's end Slurm signals the commands itself, and that may be heard of before the cause.
fn judge(status: ExitStatus, is_stopping: bool) -> State {
    const ENDING: [i32; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGKILL, libc::SIGTERM];
    let signal = status.signal().or(status.code().map(|code| code - 128));
    match status.success() {
        true => State::Completed,
        false if is_stopping || signal.is_some_and(|signal| ENDING.contains(&signal)) => {
            State::Interrupted
        }
        false => State::Failed,
    }
}

//! A pack, as an agent sees it: commands come one by one, each for one of the node's seats.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::time::SystemTime;

use nix::sys::signal::Signal;
use nix::unistd::Pid;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::environment::{self, Environment};
use super::output::Output;
use super::process::Process;
use super::steering::Steering;
use super::{Agent, Reporter};
use crate::launch::message::{Chore, ChoreEnd, Order, Report, Start, Stream};
use crate::launch::placement::Seat;

/// Runs what comes in `orders`, and returns when it is told of no more and all have ended.
pub async fn run(
    reporter: &Reporter,
    start: &Start,
    node: usize,
    local: &[u32],
    seats: &[Seat],
    mut orders: mpsc::UnboundedReceiver<Order>,
) {
    let for_node = environment::for_node(start, node, local, false);
    let environment = |rank| environment::for_chore(for_node.clone(), start, rank);
    let seats: HashMap<u32, _> =
        local.iter().zip(seats).map(|(&rank, seat)| (rank, (seat, environment(rank)))).collect();
    let output = Rc::new(Output::new(reporter.clone(), start));
    let mut steering = Steering::new(reporter.clone());
    let (mut pids, mut running) = (HashMap::<u32, Pid>::new(), JoinSet::new());
    let mut is_open = true;
    while is_open || !running.is_empty() {
        tokio::select! {
            Some(order) = orders.recv() => match order {
                Order::Chore(chore) => {
                    let ((seat, environment), began) = (&seats[&chore.seat], SystemTime::now());
                    let spawned = spawn(&reporter.agent, start, &chore, environment, seat);
                    pids.extend(spawned.iter().map(|process| (chore.seat, process.pid)));
                    running.spawn_local(attend(spawned, chore, began, output.clone()));
                }
                order => {
                    is_open &= !matches!(order, Order::NoMoreChores | Order::Abort | Order::Abandon);
                    steering.obey(&order, &output, pids.values().copied());
                }
            },
            Some(ended) = running.join_next() => {
                let end = ended.expect("a chore's task does not panic");
                pids.remove(&end.seat);
                reporter.send(Report::ChoreEnded(end));
            }
            () = steering.grace_over() => reporter.agent.reaper.signal_groups(pids.values().copied(), Signal::SIGKILL),
        }
    }
}

async fn attend(
    spawned: io::Result<Process>,
    chore: Chore,
    began: SystemTime,
    output: Rc<Output>,
) -> ChoreEnd {
    let (status, ended) = match spawned {
        Ok(process) => {
            let life = async |end: tokio::sync::oneshot::Receiver<super::reaper::End>| {
                (
                    end.await.expect("the reaper outlives every launch").status.into_raw(),
                    SystemTime::now(),
                )
            };
            process.attend(&output, chore.line, life).await
        }
        Err(error) => {
            let message = format!("slurmlink: cannot start line {}: {error}\n", chore.line);
            output.send(chore.line, Stream::Error, message.into()).await;
            (126 << 8, began)
        }
    };
    ChoreEnd { seat: chore.seat, status, began, ended }
}

fn spawn(
    agent: &Agent,
    start: &Start,
    chore: &Chore,
    environment: &Environment,
    seat: &Seat,
) -> io::Result<Process> {
    let start_with = |words: &[&OsStr]| {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(&start.programs[0].directory).stdin(Stdio::null());
        command.env_clear().envs(environment).env("SLURMLINK_LINE", chore.line.to_string());
        Process::spawn(agent, command, &seat.bound, None)
    };
    let in_shell =
        || start_with(&["/bin/sh".as_ref(), "-c".as_ref(), OsStr::from_bytes(&chore.command)]);
    // What is no program may be a keyword or built in. If not, the shell says so in its usual way.
    plain_words(&chore.command).and_then(|words| start_with(&words).ok()).map_or_else(in_shell, Ok)
}

/// The words of a line that means the same with no shell.
fn plain_words(line: &[u8]) -> Option<Vec<&OsStr>> {
    /// There are programs of these names too, and they differ from the shell's own.
    const BUILT_IN: [&str; 7] = ["echo", "kill", "printf", "pwd", "test", "time", "wait"];
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b" \t_-+=./:,@%".contains(byte);
    let words = line.split(|byte| b" \t".contains(byte)).filter(|word| !word.is_empty());
    let words: Vec<_> =
        line.iter().all(is_plain).then(|| words.map(OsStr::from_bytes).collect())?;
    let first = *words.first()?;
    (!first.as_bytes().contains(&b'=') && !BUILT_IN.iter().any(|name| first == *name))
        .then_some(words)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..crate::values::seeded() })]

        #[test]
        fn plain_words_are_the_shells(arguments in "([-a=%@:,+./]{1,3}[ \t]{1,2}){0,3}[*~$;#a]?") {
            let line = format!("x {arguments}");
            if let Some(words) = plain_words(line.as_bytes()) {
                let shown = Command::new("/bin/sh").args(["-c", &format!("printf '%s|' {line}")]).output().unwrap();
                prop_assert_eq!(OsStr::from_bytes(shown.stdout.strip_suffix(b"|").unwrap()), words.join(OsStr::new("|")));
            } else {
                prop_assert!(line.ends_with(['*', '~', '$', ';', '#']));
            }
        }
    }
}

//! `slurmlink events`.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::SignalFd;
use slurmlink::{Client, Cursor, JobId, Owners};

use crate::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// How to print each event
    #[arg(long, value_parser = ["json"], default_value = "json")]
    format: String,
    /// Follow this user's jobs in place of your own
    #[arg(short, long, value_parser = crate::jobs::user_id, conflicts_with = "ids")]
    user: Option<u32>,
    /// Follow everybody's jobs
    #[arg(long, conflicts_with_all = ["user", "ids"])]
    all_users: bool,
    /// Go on from the place kept in FILE, and keep it there
    #[arg(long, value_name = "FILE")]
    cursor: Option<PathBuf>,
    /// Follow only these jobs, and stop when they have ended
    #[arg(value_name = "ID", value_delimiter = ',')]
    ids: Vec<JobId>,
}

pub fn run(arguments: Arguments) -> Status {
    let owners = match arguments.user {
        _ if !arguments.ids.is_empty() => Owners::Nobody,
        _ if arguments.all_users => Owners::Everybody,
        user => Owners::User(user.unwrap_or(nix::unistd::getuid().as_raw())),
    };
    let client = Client::open()?;
    let mut watcher = match arguments.cursor.as_deref().map(Cursor::load).transpose()?.flatten() {
        Some(cursor) if cursor.owners() != owners => {
            return Err("the cursor follows other jobs than these; name another file".into());
        }
        Some(cursor) => client.resume(cursor)?,
        None => client.watch(owners)?,
    };
    let unseen = arguments.ids.iter().filter(|&&id| !watcher.cursor().knows(id));
    unseen.copied().collect::<Vec<_>>().into_iter().try_for_each(|id| watcher.follow(id))?;

    // A signal ends this between events, once the cursor has been saved.
    let ending = SigSet::from_iter([Signal::SIGHUP, Signal::SIGINT, Signal::SIGTERM]);
    ending.thread_block()?;
    let signals = SignalFd::new(&ending)?;
    let mut saved = None;
    loop {
        let mut lines = Vec::new();
        while let Some(event) = watcher.next(Some(Duration::ZERO))? {
            serde_json::to_writer(&mut lines, &event)?;
            lines.push(b'\n');
        }
        io::stdout().write_all(&lines)?;
        if let Some(file) =
            arguments.cursor.as_ref().filter(|_| saved.as_ref() != Some(watcher.cursor()))
        {
            saved.insert(watcher.cursor().clone()).save(file)?;
        }
        let mut ready =
            [signals.as_fd(), watcher.as_fd()].map(|file| PollFd::new(file, PollFlags::POLLIN));
        if watcher.is_done()
            || (poll(&mut ready, PollTimeout::NONE).is_ok() && ready[0].any() == Some(true))
        {
            return Ok(0);
        }
    }
}

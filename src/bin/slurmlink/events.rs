//! `slurmlink events`.

use std::io;
use std::os::fd::AsFd;
use std::path::PathBuf;

use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::SignalFd;
use slurmlink::grid::{EventFormat, Feed, FeedOptions};
use slurmlink::{JobId, Owners};

use crate::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// json, seg (for GRAM's job manager) or pbs (a PBS server's log)
    #[arg(long, default_value = "json")]
    format: EventFormat,
    /// Write a file for each day in DIR, and keep the place there
    #[arg(long, conflicts_with = "cursor")]
    dir: Option<PathBuf>,
    /// Read slurmctld's log or the job completion file, and ask the controller nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = ["user", "ids"])]
    from_log: Option<PathBuf>,
    /// Follow this user's jobs [default: your own for json, and otherwise everybody's]
    #[arg(short, long, value_parser = slurmlink::user_id, conflicts_with = "ids")]
    user: Option<u32>,
    /// Follow everybody's jobs
    #[arg(long, conflicts_with_all = ["user", "ids"])]
    all_users: bool,
    /// Go on from the place kept in FILE, and keep it there
    #[arg(long, value_name = "FILE")]
    cursor: Option<PathBuf>,
    /// Stop after what has happened so far
    #[arg(long)]
    once: bool,
    /// Follow only these jobs, and stop when they have ended
    #[arg(value_name = "ID", value_delimiter = ',')]
    ids: Vec<JobId>,
}

pub fn run(
    Arguments { format, dir, from_log, user, all_users, cursor, once, ids }: Arguments,
) -> Status {
    let mut options = FeedOptions::default();
    (options.format, options.directory, options.log) = (format, dir, from_log);
    (options.cursor, options.once, options.ids) = (cursor, once, ids);
    options.owners = user.map(Owners::User).or(all_users.then_some(Owners::Everybody));
    let mut feed = Feed::open(options)?;
    // A signal ends this between events, once the place has been saved.
    let ending = SigSet::from_iter([Signal::SIGHUP, Signal::SIGINT, Signal::SIGTERM]);
    ending.thread_block()?;
    feed.run(io::stdout(), SignalFd::new(&ending)?.as_fd())??;
    Ok(0)
}

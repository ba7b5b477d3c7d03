//! The thread that learns how a session's jobs end, whether or not anyone is waiting yet.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::os::fd::AsFd;
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::eventfd::EventFd;

use crate::client::{Client, EventKind, Owners, Watcher, lock};
use crate::values::{Job, JobId, Result};

/// New jobs are followed this soon, or once someone waits; looking sooner would slow a burst of them.
const FOLLOW_WITHIN: Duration = Duration::from_secs(2);

/// What a session knows of its jobs that have not been reaped, by their names.
#[derive(Default)]
pub struct Ledger {
    pub running: HashMap<String, JobId>,
    pub ended: HashMap<String, Job>,
    /// The names of those that have ended, in that order. Some may have been reaped since.
    pub order: VecDeque<String>,
    pub unfollowed: Vec<JobId>,
    pub waiters: usize,
    /// How many calls are acting on jobs now.
    pub actors: usize,
    pub is_closed: bool,
    /// Why the ends can no longer be learned.
    pub fault: Option<crate::Error>,
}

pub struct Shared {
    pub ledger: Mutex<Ledger>,
    pub changed: Condvar,
    pub bell: EventFd,
}

/// slurm-drmaa's form: `12`, `12_3`, or `12.cluster`.
pub fn name_of(id: JobId) -> String {
    id.cluster.map_or_else(|| id.to_string(), |cluster| format!("{id}.{cluster}"))
}

/// `own` is a watcher of the client's own cluster.
pub fn follow(client: &Client, own: Watcher, shared: &Shared) {
    let mut watchers = HashMap::from([(None, own)]);
    let mut last_followed = Instant::now();
    let mut step = || -> Result<bool> {
        let mut ledger = lock(&shared.ledger);
        let is_due = ledger.waiters > 0 || last_followed.elapsed() >= FOLLOW_WITHIN;
        let (new, is_open) = (
            if is_due { std::mem::take(&mut ledger.unfollowed) } else { Vec::new() },
            !ledger.is_closed,
        );
        drop(ledger);
        last_followed = if is_due { Instant::now() } else { last_followed };
        for id in new {
            let watcher = match watchers.entry(id.cluster) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(
                    client.for_cluster(id.cluster.unwrap_or_default())?.watch(Owners::Nobody)?,
                ),
            };
            watcher.follow(id)?;
        }
        for (&cluster, watcher) in watchers.iter_mut().filter(|_| is_open) {
            while let Some(event) = watcher.next(Some(Duration::ZERO))? {
                if let Some(job) = event.job.filter(|_| event.kind == EventKind::Ended) {
                    shared.note_end(cluster, job);
                }
            }
        }
        // Cancelling many jobs brings a notice for each, and looking at each would slow it. Only
        // a waiter is worth that.
        let is_prompt =
            matches!(*lock(&shared.ledger), Ledger { actors: 0, .. } | Ledger { waiters: 1.., .. });
        let files = watchers.values().filter(|_| is_prompt).map(AsFd::as_fd);
        let files = files.chain([shared.bell.as_fd()]);
        let mut ready: Vec<_> = files.map(|file| PollFd::new(file, PollFlags::POLLIN)).collect();
        let _ = poll(&mut ready, if is_open { FOLLOW_WITHIN.as_millis() as u16 } else { 0 });
        let _ = shared.bell.read();
        Ok(is_open)
    };
    let fault = std::iter::repeat_with(&mut step).find(|result| !matches!(result, Ok(true)));
    lock(&shared.ledger).fault = fault.and_then(Result::err);
    shared.changed.notify_all();
}

impl Shared {
    fn note_end(&self, cluster: Option<&'static str>, job: Job) {
        let mut ledger = lock(&self.ledger);
        let name = name_of(JobId { cluster, ..job.id });
        if ledger.running.remove(&name).is_some() {
            ledger.order.push_back(name.clone());
            ledger.ended.insert(name, job);
            self.changed.notify_all();
        }
    }
}

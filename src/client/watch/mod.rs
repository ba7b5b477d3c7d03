//! Following jobs.

mod cursor;
mod event;
mod look;
mod pace;

use std::collections::{HashSet, VecDeque};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};
use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};

pub use cursor::{Cursor, Owners};
pub use event::{Event, EventKind};

use super::retry::from_now;
use super::{Client, Patience, notices};
use crate::values::{Error, ErrorKind, Job, JobId, JobState, Result, unix_seconds};
use event::{Phase, Told};
use pace::Pace;

/// The cheap question that some releases offer does not show a new reason, or a reused number.
const FULL_LOOK_EVERY: Duration = Duration::from_secs(5);

/// Follows any number of jobs, in a number of requests that does not grow with them.
///
/// It has no thread: it asks the controller inside [`next`](Self::next), less and less often while
/// nothing happens. Jobs that this process submits while a watcher exists wake it when they end.
/// Its [descriptor](AsFd) is readable whenever `next` has something to do.
pub struct Watcher {
    client: Client,
    /// As of the events that have been handed out.
    cursor: Cursor,
    new: HashSet<JobId>,
    queue: VecDeque<(Event, Option<Told>)>,
    /// What changes in the cursor once the queue is empty.
    after_queue: Option<(u64, Vec<JobId>, Vec<JobId>)>,
    pace: Pace,
    digest: Option<(u64, Instant)>,
    completing: usize,
    failing: bool,
    bell: Arc<EventFd>,
    timer: TimerFd,
    /// When the timer goes off, or went off. It stays readable until it is set again.
    armed: Option<Instant>,
    ready: Epoll,
}

impl Client {
    /// A watcher of all the jobs of `owners`, and of any that it is told to [follow](Watcher::follow).
    pub fn watch(&self, owners: Owners) -> Result<Watcher> {
        self.resume(Cursor::new(self.cluster(), owners))
    }

    /// A watcher that goes on from `cursor`, with no event lost or repeated.
    pub fn resume(&self, cursor: Cursor) -> Result<Watcher> {
        if cursor.cluster != self.cluster() {
            let (theirs, ours) = (&cursor.cluster, self.cluster());
            return Err(Error::invalid(format!(
                "the cursor is for the cluster {theirs}, not {ours}"
            )));
        }
        let descriptors = || -> nix::Result<_> {
            let bell = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)?;
            let timer = TimerFd::new(ClockId::CLOCK_MONOTONIC, TimerFlags::TFD_CLOEXEC)?;
            let ready = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
            ready.add(&bell, EpollEvent::new(EpollFlags::EPOLLIN, 0))?;
            ready.add(&timer, EpollEvent::new(EpollFlags::EPOLLIN, 0))?;
            Ok((Arc::new(bell), timer, ready))
        };
        let (bell, timer, ready) =
            descriptors().map_err(|error| Error::system("make a watcher", error))?;
        notices::subscribe(&bell);
        let mut watcher = Watcher {
            client: self.clone(),
            new: cursor.followed.iter().copied().filter(|&id| !cursor.has_told_of(id)).collect(),
            cursor,
            queue: VecDeque::new(),
            after_queue: None,
            pace: Pace::new(
                Duration::from_millis(self.site.poll_floor_ms.into()),
                self.slurm.config.min_job_age,
            ),
            digest: None,
            completing: 0,
            failing: false,
            bell,
            timer,
            armed: None,
            ready,
        };
        watcher.arm();
        Ok(watcher)
    }
}

impl Watcher {
    /// Follows a job, or every part of an array or heterogeneous job, until it has ended.
    pub fn follow(&mut self, id: JobId) -> Result<()> {
        if let Some(other) = id.cluster.filter(|&cluster| cluster != self.client.cluster()) {
            return Err(Error::invalid(format!(
                "job {id} is on {other}; watch it with that cluster's client"
            )));
        }
        if self.cursor.followed.insert(id.checked()?) {
            self.new.insert(id);
            self.digest = None;
            self.pace.follow();
            self.arm();
        }
        Ok(())
    }

    /// Whether every event has been handed out and no job is left to follow.
    pub fn is_done(&self) -> bool {
        self.cursor.owners == Owners::Nobody
            && self.cursor.followed.is_empty()
            && self.queue.is_empty()
    }

    /// Whether its last refresh went through, and all that it found has been handed out.
    #[cfg(feature = "grid")]
    pub(crate) fn is_caught_up(&self) -> bool {
        !self.failing && self.queue.is_empty()
    }

    /// Its place, just after the last event that it handed out.
    pub fn cursor(&self) -> &Cursor {
        &self.cursor
    }

    /// The next event; or `None` at the timeout, or at once if it [is done](Self::is_done).
    ///
    /// While the controller does not answer, no state changes and the watcher goes on waiting.
    pub fn next(&mut self, timeout: Option<Duration>) -> Result<Option<Event>> {
        let deadline = from_now(timeout.unwrap_or(Duration::MAX));
        let event = self.next_by(deadline);
        // A caller that gets no event goes back to sleep, and may wake only at a new edge.
        self.armed = self.armed.filter(|_| matches!(event, Ok(Some(_))));
        self.arm();
        event
    }

    /// The next job to end or to get [stuck](Job::is_stuck). Other events are passed over.
    pub fn wait_any(&mut self, timeout: Option<Duration>) -> Result<Option<Job>> {
        let deadline = from_now(timeout.unwrap_or(Duration::MAX));
        while let Some(event) =
            self.next(Some(deadline.saturating_duration_since(Instant::now())))?
        {
            if matches!(event.kind, EventKind::Ended | EventKind::Stuck) {
                return Ok(event.job);
            }
        }
        Ok(None)
    }

    /// Waits until every followed job has ended or is stuck, and returns those that did so during
    /// the call. At the timeout it returns them too; [`is_settled`](Self::is_settled) tells which.
    pub fn wait_all(&mut self, timeout: Option<Duration>) -> Result<Vec<Job>> {
        let deadline = from_now(timeout.unwrap_or(Duration::MAX));
        let mut jobs = std::collections::BTreeMap::new();
        while !self.is_settled() {
            let Some(event) =
                self.next(Some(deadline.saturating_duration_since(Instant::now())))?
            else {
                break;
            };
            match (event.kind, event.job) {
                (EventKind::Ended | EventKind::Stuck, Some(job)) => jobs.insert(job.id, job),
                (_, job) => job.and_then(|job| jobs.remove(&job.id)),
            };
        }
        Ok(jobs.into_values().collect())
    }

    /// Whether every job that it knows of has been reported as ended or stuck.
    pub fn is_settled(&self) -> bool {
        let looked = self.cursor.looked.is_some() || self.is_done();
        looked
            && self.queue.is_empty()
            && self.new.is_empty()
            && self
                .cursor
                .told
                .values()
                .all(|told| matches!(told.last, Phase::Ended | Phase::Stuck))
    }

    fn next_by(&mut self, deadline: Instant) -> Result<Option<Event>> {
        let mut looked = false;
        loop {
            if let Some((event, told)) = self.queue.pop_front() {
                self.cursor.told.extend(event.job.as_ref().map(|job| job.id).zip(told));
                if event.kind == EventKind::Gap {
                    self.cursor.looked = Some(unix_seconds(SystemTime::now()));
                }
                self.finish_look();
                return Ok(Some(event));
            }
            if self.bell.read().is_ok() {
                self.pace.notice();
            }
            let (due, now) = (self.pace.due(), Instant::now());
            if self.is_done() || (now >= deadline && (looked || due > now)) {
                return Ok(None);
            }
            if due <= now {
                self.refresh(deadline)?;
                looked = true;
            } else {
                let mut bell = [PollFd::new(self.bell.as_fd(), PollFlags::POLLIN)];
                let _ = ppoll(&mut bell, Some((due.min(deadline) - now).into()), None);
            }
        }
    }

    fn refresh(&mut self, deadline: Instant) -> Result<()> {
        /// Even a caller who cannot wait gives a request this long, or none could ever finish.
        const LEAST: Duration = Duration::from_secs(5);
        let began = Instant::now();
        let mut patience = Patience::one_try(deadline.max(began + LEAST));
        let was_completing = self.completing;
        match self.look(&mut patience) {
            Ok(()) => self.failing = false,
            Err(error) if error.is_retryable() || error.kind() == ErrorKind::Rejected => {
                if !std::mem::replace(&mut self.failing, true) {
                    tracing::warn!("still waiting: {error}");
                }
            }
            Err(error) => return Err(error),
        }
        self.pace.refreshed(began, !self.queue.is_empty(), self.completing > was_completing);
        Ok(())
    }

    fn look(&mut self, patience: &mut Patience) -> Result<()> {
        let now = SystemTime::now();
        let last = self.cursor.looked.map(|looked| UNIX_EPOCH + Duration::from_secs(looked));
        let mut digest = None;
        if self.cursor.owners == Owners::Nobody && self.new.is_empty() {
            let numbers: Vec<_> = self.cursor.followed.iter().map(|id| id.number).collect();
            digest = self.client.ask(patience, |abi| abi.state_digest(&numbers))?;
            if self
                .digest
                .is_some_and(|(old, at)| Some(old) == digest && at.elapsed() < FULL_LOOK_EVERY)
            {
                self.cursor.looked = Some(unix_seconds(now));
                return Ok(());
            }
        }
        let look = look::look(&self.client, &self.cursor, &self.new, patience)?;
        self.digest = digest.map(|digest| (digest, Instant::now()));
        self.new.clear();
        self.completing = look.jobs.iter().filter(|job| job.state == JobState::Completing).count();

        let mut events = Vec::new();
        for job in &look.jobs {
            if let Some(told) = self
                .cursor
                .told
                .get_mut(&job.id)
                .filter(|told| told.last == Phase::Stuck && !job.is_stuck())
            {
                told.last = Phase::Pending;
            }
            let mut told = self.cursor.told.get(&job.id).copied();
            // Sorting must keep a job's events in order, whatever its times say.
            let mut order = UNIX_EPOCH;
            while let Some((kind, time, after)) = event::next(told, job) {
                if kind == EventKind::Ended && job.start_time.is_some() {
                    notices::note_end(&self.client, job.id.number);
                }
                let time = time.unwrap_or(now);
                (told, order) = (Some(after), order.max(time));
                events.push((order, Event { kind, time, job: Some(job.clone()) }, told));
            }
        }
        events.sort_by_key(|(order, ..)| *order);
        // The cursor's time is cut to whole seconds, so the watcher may have been away for less.
        let gap =
            last.filter(|&last| self.client.may_have_forgotten(last + Duration::from_secs(1)));
        self.queue.extend(gap.map(|time| (Event { kind: EventKind::Gap, time, job: None }, None)));
        self.queue.extend(events.into_iter().map(|(_, event, told)| (event, told)));
        self.after_queue = Some((unix_seconds(now), look.finished, look.forgotten));
        self.finish_look();
        Ok(())
    }

    fn finish_look(&mut self) {
        let Some((looked, finished, forgotten)) =
            self.after_queue.take_if(|_| self.queue.is_empty())
        else {
            return;
        };
        self.cursor.looked = Some(looked);
        finished.iter().for_each(|id| _ = self.cursor.followed.remove(id));
        forgotten.iter().for_each(|id| _ = self.cursor.told.remove(id));
    }

    /// Makes the descriptor readable when `next` will have something to do.
    fn arm(&mut self) {
        if self.is_done() {
            self.armed = None;
            let _ = self.timer.unset();
            return;
        }
        let due = if self.queue.is_empty() { self.pace.due() } else { Instant::now() };
        let now = Instant::now();
        let due = due.max(now);
        // In a virtual machine, setting a timer costs more than all else that an event needs.
        if self.armed.replace(due).is_none_or(|armed| armed.max(now) != due) {
            // A timer set to zero is off.
            let left = (due - now).max(Duration::from_nanos(1));
            let _ = self.timer.set(Expiration::OneShot(left.into()), TimerSetTimeFlags::empty());
        }
    }
}

impl AsFd for Watcher {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.ready.0.as_fd()
    }
}

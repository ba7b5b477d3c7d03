//! Making many requests over a few connections, at the pace that the controller can take.

use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError, RwLock};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use super::Patience;
use crate::kernel::without_signals;
use crate::values::{Error, ErrorKind, Result};

/// The controller takes one change at a time. Enough to hide a slow network is all that helps.
const MOST: usize = 8;
const AT_FIRST: usize = 4;
/// How many requests go by between two judgements of the width.
const ROUND: u32 = 32;

pub struct Crew {
    width: Mutex<Width>,
    widened: Condvar,
    /// Why nothing more is sent.
    halted: OnceLock<Error>,
}

/// How many requests may be under way at once.
struct Width {
    now: usize,
    fastest: Duration,
    round: (u32, Duration),
    /// What a refusal cost last time, so that each request need not find that out again.
    pause: Duration,
}

impl Width {
    fn note(&mut self, took: Duration, backoff: Option<Duration>) {
        if let Some(pause) = backoff {
            (self.now, self.pause, self.round) =
                (self.now.div_ceil(2), pause / 2, Default::default());
            return;
        }
        self.fastest = self.fastest.min(took);
        self.round = (self.round.0 + 1, self.round.1 + took);
        if self.round.0 == ROUND {
            // What a request takes beyond the fastest, it spends behind our others.
            let busy = self.fastest.div_duration_f64(self.round.1 / ROUND);
            self.now = match self.now as f64 * (1.0 - busy) {
                ..2.9 => MOST.min(self.now + 1),
                4.5.. => self.now - 1,
                _ => self.now,
            };
            (self.pause, self.round) = Default::default();
        }
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One call of [`Crew::each`].
struct Shift<'a, I, A, W> {
    crew: &'a Crew,
    items: Mutex<I>,
    goes_alone: A,
    work: W,
    turn: RwLock<()>,
    over: OnceLock<()>,
    log: tracing::Dispatch,
}

impl Crew {
    pub fn new() -> Self {
        let width = Width {
            now: AT_FIRST,
            fastest: Duration::MAX,
            round: Default::default(),
            pause: Duration::ZERO,
        };
        Self { width: width.into(), widened: Condvar::new(), halted: OnceLock::new() }
    }

    /// Does `work` on each item, on this thread and a few more. An item that `goes_alone` comes
    /// after all earlier ones are done, and before any later one is begun.
    pub fn each<T>(
        &self,
        items: impl Iterator<Item = T> + Send,
        goes_alone: impl Fn(&T) -> bool + Sync,
        work: impl Fn(T) + Sync,
    ) {
        let (items, log) = (items.fuse().into(), tracing::dispatcher::get_default(Clone::clone));
        let shift = Shift {
            crew: self,
            items,
            goes_alone,
            work,
            turn: ().into(),
            over: OnceLock::new(),
            log,
        };
        thread::scope(|scope| shift.serve(scope, 0));
    }

    /// What `work` gives for each item, in their order.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let mut results: Vec<_> = items.iter().map(|_| None).collect();
        self.each(
            items.iter().zip(&mut results),
            |_| false,
            |(item, result)| *result = Some(work(item)),
        );
        results.into_iter().flatten().collect()
    }

    /// Makes one request and learns from it. Once one has run out of patience, the others would
    /// each wait as long in vain, so they fail at once.
    pub fn request<T>(
        &self,
        deadline: Option<Duration>,
        request: impl FnOnce(&mut Patience) -> Result<T>,
    ) -> Result<T> {
        self.halted().map_or(Ok(()), |cause| Err(cause.at("not sent")))?;
        let mut patience = Patience::new(deadline).pausing_at_least(lock(&self.width).pause);
        let began = Instant::now();
        let result = request(&mut patience);
        match &result {
            Ok(_) => {
                let mut width = lock(&self.width);
                let before = width.now;
                width.note(began.elapsed(), patience.last_pause());
                if width.now > before {
                    self.widened.notify_all();
                }
            }
            Err(error) if error.is_retryable() => self.halt(error.clone()),
            Err(error) if error.kind() == ErrorKind::OutcomeUnknown => {
                self.halt(Error::new(ErrorKind::NoReply, "an earlier request got no reply"))
            }
            Err(_) => {}
        }
        result
    }

    pub fn halt(&self, cause: Error) {
        let _ = self.halted.set(cause);
    }

    pub fn halted(&self) -> Option<Error> {
        self.halted.get().cloned()
    }
}

impl<T, I, A, W> Shift<'_, I, A, W>
where
    I: Iterator<Item = T> + Send,
    A: Fn(&T) -> bool + Sync,
    W: Fn(T) + Sync,
{
    /// Each worker starts the next once it sees that there is more to do.
    fn serve<'s>(&'s self, scope: &'s Scope<'s, '_>, number: usize) {
        let _wakes_the_others = Ending(self.crew, &self.over);
        let mut has_next = number + 1 == MOST;
        loop {
            let is_spare = |width: &mut Width| number >= width.now && self.over.get().is_none();
            drop(self.crew.widened.wait_while(lock(&self.crew.width), is_spare));
            let mut items = lock(&self.items);
            let Some(item) = items.next() else { return };
            let alone = (self.goes_alone)(&item);
            let _turn = (alone.then(|| self.turn.write()), (!alone).then(|| self.turn.read()));
            let is_last = items.size_hint().1 == Some(0);
            drop(items);
            if !is_last && !std::mem::replace(&mut has_next, true) {
                let serve = move || {
                    tracing::dispatcher::with_default(&self.log, || self.serve(scope, number + 1))
                };
                // With fewer threads the work only takes longer.
                let _ = without_signals(|| thread::Builder::new().spawn_scoped(scope, serve));
            }
            (self.work)(item);
        }
    }
}

/// Also after a panic, no worker may be left waiting for the width to grow.
struct Ending<'a>(&'a Crew, &'a OnceLock<()>);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        let _ = self.1.set(());
        drop(lock(&self.0.width));
        self.0.widened.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Where the width settles if the controller takes 1 ms for each request, one at a time.
    fn settled(network_ms: u64) -> usize {
        let crew = Crew::new();
        let mut width = lock(&crew.width);
        width.note(Duration::from_millis(network_ms + 1), None);
        for _ in 0..1000 {
            let took = Duration::from_millis((network_ms + 1).max(width.now as u64));
            width.note(took, None);
        }
        width.now
    }

    #[test]
    fn the_width_grows_only_while_that_hides_the_network() {
        assert_eq!([0, 2, 50].map(settled), [4, 6, MOST]);
    }

    #[test]
    fn refusals_narrow_it_to_one() {
        let crew = Crew::new();
        (0..3).for_each(|_| lock(&crew.width).note(Duration::ZERO, Some(Duration::from_secs(1))));
        assert_eq!(lock(&crew.width).now, 1);
        assert_eq!(crew.map(&[1, 2, 3], |number| number * 2), [2, 4, 6]);
    }
}

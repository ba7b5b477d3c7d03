//! When to try a request again.

use std::thread;
use std::time::{Duration, Instant};

use super::Client;
use crate::native::{Abi, Fault};
use crate::values::{Error, ErrorKind, Result};

const DEFAULT_DEADLINE: Duration = Duration::from_secs(60);
/// Long enough to ride out a restart, and short enough that a dead controller is a prompt error.
const DEFAULT_OUTAGE: Duration = Duration::from_secs(3);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// The least and the most that is kept of a call's time for the reply to its last try.
const LEAST_FOR_REPLY: Duration = Duration::from_millis(150);
const MOST_FOR_REPLY: Duration = Duration::from_secs(5);

/// How long one call of the caller's may go on, over all its requests.
pub struct Patience {
    pub deadline: Instant,
    /// A later try might get no reply in time, which would turn a clear refusal into a doubt.
    last_try: Instant,
    retries: bool,
    outage: Duration,
    outage_began: Option<Instant>,
    pause: Duration,
    last_pause: Option<Duration>,
}

/// `length` from now, or as good as never if that is more than a clock can hold.
pub fn from_now(length: Duration) -> Instant {
    const CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);
    Instant::now() + length.min(CENTURY)
}

impl Patience {
    pub fn new(deadline: Option<Duration>) -> Self {
        let length = deadline.unwrap_or(DEFAULT_DEADLINE);
        let for_reply = (length / 4).clamp(LEAST_FOR_REPLY, MOST_FOR_REPLY);
        Self {
            deadline: from_now(length),
            last_try: from_now(length.saturating_sub(for_reply)),
            retries: true,
            outage: deadline.unwrap_or(DEFAULT_OUTAGE),
            outage_began: None,
            pause: FIRST_PAUSE,
            last_pause: None,
        }
    }

    /// For a caller that will try again by itself.
    pub fn one_try(deadline: Instant) -> Self {
        Self { deadline, retries: false, ..Self::new(None) }
    }

    /// For a caller that knows the controller to be busy.
    pub fn pausing_at_least(self, pause: Duration) -> Self {
        Self { pause: self.pause.max(pause), ..self }
    }

    /// `None` if nothing has had to be tried again.
    pub fn last_pause(&self) -> Option<Duration> {
        self.last_pause
    }

    /// The controller has answered, so any outage is over.
    pub fn heard(&mut self) {
        self.outage_began = None;
    }

    /// Sleeps before another try after `error`, from a request made at `began`; or returns the
    /// error, if another try cannot help or there is no time for one.
    pub fn pause_after(&mut self, error: Error, began: Instant) -> Result<()> {
        let until = match error.kind() {
            _ if !self.retries => return Err(error),
            ErrorKind::Busy => self.last_try,
            ErrorKind::Unreachable | ErrorKind::NoReply => {
                let end = self.outage_began.get_or_insert(began).checked_add(self.outage);
                end.map_or(self.last_try, |end| end.min(self.last_try))
            }
            _ => return Err(error),
        };
        let left = until.saturating_duration_since(Instant::now());
        if left < FIRST_PAUSE {
            return Err(error);
        }
        tracing::debug!("trying again: {error}");
        // Clients that were refused together must not come back together.
        let jitter = 0.5 + fastrand::f64() / 2.0;
        thread::sleep(self.pause.mul_f64(jitter).min(left));
        self.last_pause = Some(self.pause);
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        Ok(())
    }
}

impl Client {
    /// Makes a request that is harmless to repeat.
    pub(crate) fn ask<T>(
        &self,
        patience: &mut Patience,
        request: impl Fn(&dyn Abi) -> Result<T, Fault>,
    ) -> Result<T> {
        self.ask_if(true, patience, request)
    }

    /// Makes a request again only while it is certain that the controller has not acted on it.
    pub(crate) fn ask_once<T>(
        &self,
        patience: &mut Patience,
        request: impl Fn(&dyn Abi) -> Result<T, Fault>,
    ) -> Result<T> {
        self.ask_if(false, patience, request)
    }

    pub(crate) fn ask_if<T>(
        &self,
        can_repeat: bool,
        patience: &mut Patience,
        request: impl Fn(&dyn Abi) -> Result<T, Fault>,
    ) -> Result<T> {
        loop {
            let began = Instant::now();
            match self.slurm.call(self.remote, patience.deadline, &request) {
                Ok(reply) => {
                    patience.heard();
                    return Ok(reply);
                }
                Err(error) if error.kind() == ErrorKind::NoReply && !can_repeat => {
                    return Err(error);
                }
                Err(error) => patience.pause_after(error, began)?,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_try_has_time_for_its_reply() {
        let tries_again_after = |seconds| {
            let mut patience = Patience::new(None);
            patience.deadline -= Duration::from_secs(seconds);
            patience.last_try -= Duration::from_secs(seconds);
            patience.pause_after(Error::new(ErrorKind::Busy, "full"), Instant::now()).is_ok()
        };
        assert!(tries_again_after(30) && !tries_again_after(56));
    }
}

//! When a watcher next asks the controller.

use std::time::{Duration, Instant};

/// A pause is this share of the time for which nothing has happened.
const BACKOFF: u32 = 4;
/// A watcher spends at most one part in this many of its time asking.
const DUTY: u32 = 3;
const LONGEST: Duration = Duration::from_secs(10);
/// How quiet a watcher counts as after a change that it found by itself.
const AFTER_CHANGE: Duration = Duration::from_secs(1);
const AFTER_FOLLOW: Duration = Duration::from_millis(100);

pub struct Pace {
    floor: Duration,
    ceiling: Duration,
    quiet_since: Instant,
    /// When the last refresh ended, and how long it took.
    last: Option<(Instant, Duration)>,
    /// Grows with every notice that turns out to mean nothing.
    distrust: Duration,
    noticed: bool,
}

impl Pace {
    /// `memory` is how long Slurm keeps a job that has ended.
    pub fn new(floor: Duration, memory: Option<Duration>) -> Self {
        let ceiling = memory.map_or(LONGEST, |memory| LONGEST.min(memory / 4));
        let mut pace = Self {
            floor,
            ceiling,
            quiet_since: Instant::now(),
            last: None,
            distrust: Duration::ZERO,
            noticed: false,
        };
        pace.quiet_since = ago(AFTER_FOLLOW);
        pace
    }

    pub fn due(&self) -> Instant {
        let Some((ended, took)) = self.last else { return Instant::now() };
        let backoff = if self.noticed {
            self.distrust
        } else {
            ended.saturating_duration_since(self.quiet_since) / BACKOFF
        };
        ended + backoff.max(took * (DUTY - 1)).min(self.ceiling).max(self.floor)
    }

    pub fn notice(&mut self) {
        self.noticed = true;
    }

    pub fn follow(&mut self) {
        self.quiet_since = self.quiet_since.max(ago(AFTER_FOLLOW));
    }

    /// `ending` is whether a job has just begun to complete, which takes only moments.
    pub fn refreshed(&mut self, began: Instant, changed: bool, ending: bool) {
        if ending {
            self.quiet_since = Instant::now();
        } else if changed {
            self.quiet_since = self.quiet_since.max(ago(AFTER_CHANGE));
        }
        if changed || ending {
            self.distrust = Duration::ZERO;
        } else if self.noticed {
            self.distrust =
                (self.distrust * 2).clamp(Duration::from_millis(5), Duration::from_secs(1));
        }
        self.noticed = false;
        self.last = Some((Instant::now(), began.elapsed()));
    }
}

fn ago(length: Duration) -> Instant {
    Instant::now().checked_sub(length).unwrap_or_else(Instant::now)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pause(pace: &Pace) -> Duration {
        pace.due() - pace.last.unwrap().0
    }

    #[test]
    fn pauses_back_off_between_the_floor_and_what_slurm_remembers() {
        let mut pace = Pace::new(Duration::from_secs(2), Some(Duration::from_secs(20)));
        pace.refreshed(Instant::now(), true, true);
        assert_eq!(pause(&pace), Duration::from_secs(2));
        pace.last = Some((pace.quiet_since + Duration::from_secs(12), Duration::ZERO));
        assert_eq!(pause(&pace), Duration::from_secs(3));
        pace.last = Some((pace.quiet_since + Duration::from_secs(600), Duration::ZERO));
        assert_eq!(pause(&pace), Duration::from_secs(5));
    }

    #[test]
    fn a_flood_of_empty_notices_is_slowed_to_one_look_a_second() {
        let mut pace = Pace::new(Duration::ZERO, None);
        for _ in 0..10 {
            pace.refreshed(Instant::now(), false, false);
            pace.notice();
        }
        assert!(pause(&pace) >= Duration::from_secs(1));
    }
}

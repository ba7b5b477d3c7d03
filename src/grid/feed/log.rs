//! Events from a log.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::log_lines::{self, Entry, Fact, Outcome};
use super::tail::Position;
use crate::client::{Event, EventKind};
use crate::values::{Ending, Error, Job, JobId, JobState, Part, Result, stored, unix_seconds};

const VERSION: u32 = 1;
/// Some ends are never logged, so the lowest-numbered jobs beyond this many are dropped.
const MOST_OPEN: usize = 200_000;

#[derive(Default, Serialize, Deserialize)]
struct Place {
    version: u32,
    position: Position,
    /// The jobs that have not ended: whether each is running, and when it was submitted.
    open: BTreeMap<JobId, (bool, u64)>,
    script: Option<(JobId, Outcome)>,
    /// Requests to cancel, with their times. One that has failed says so in a line soon after.
    kills: Vec<(JobId, u64)>,
}

pub struct LogReader {
    path: PathBuf,
    place: Place,
    events: Vec<Event>,
}

impl LogReader {
    pub fn open(path: &Path, place: Option<&str>) -> Result<Self> {
        let place = match place {
            Some(text) => stored::parse(text, "a place in a log", VERSION)?,
            None => {
                std::fs::File::open(path).map_err(|error| {
                    Error::invalid(format!("cannot read {}: {error}", path.display()))
                })?;
                Place { version: VERSION, ..Place::default() }
            }
        };
        Ok(Self { path: path.into(), place, events: Vec::new() })
    }

    pub fn place(&self) -> String {
        serde_json::to_string(&self.place).expect("it is plain data")
    }

    pub fn is_caught_up(&self) -> bool {
        self.place.kills.is_empty()
    }

    /// The events of up to `most` lines, and whether there may be more lines.
    pub fn read(&mut self, most: usize) -> Result<(Vec<Event>, bool)> {
        let name = self.path.display().to_string();
        let chunk = self
            .place
            .position
            .read(&self.path, most)
            .map_err(|error| Error::system(format_args!("read {name}"), error))?;
        self.events.extend(chunk.follows_a_gap.then(|| Event {
            kind: EventKind::Gap,
            time: SystemTime::now(),
            job: None,
        }));
        for line in &chunk.lines {
            let line = String::from_utf8_lossy(line);
            let entries = log_lines::read(&line).map_err(|stamp| {
                Error::invalid(format!(
                    "{name}: {stamp:?} has no full date; set LogTimeFormat to iso8601 or rfc5424"
                ))
            })?;
            entries.into_iter().for_each(|entry| self.take(entry));
        }
        if chunk.lines.is_empty() {
            self.confirm_kills(u64::MAX);
        }
        Ok((std::mem::take(&mut self.events), !chunk.lines.is_empty()))
    }

    fn take(&mut self, (time, id, own_number, fact): Entry) {
        let time = unix_seconds(time);
        if fact != Fact::KillFailed {
            self.confirm_kills(time);
        }
        let is_known = self.adopt(id, own_number);
        match fact {
            Fact::Submitted if !is_known => {
                self.tell(EventKind::Submitted, time, id, Outcome(JobState::Pending, None))
            }
            Fact::Submitted => {}
            Fact::Started => self.start(time, id),
            Fact::Requeued => {
                self.place.script = None;
                if self.place.open.get(&id).is_none_or(|&(is_running, _)| is_running) {
                    self.tell(EventKind::Requeued, time, id, Outcome(JobState::Pending, None));
                }
            }
            Fact::Script(outcome) => self.place.script = Some((id, outcome)),
            Fact::Done => {
                if let Some((_, outcome)) = self.place.script.take_if(|(ended, _)| *ended == id) {
                    self.end(time, id, outcome);
                }
            }
            Fact::Ended(outcome) => self.end(time, id, outcome),
            Fact::KillAsked => self.place.kills.push((id, time)),
            Fact::KillFailed => {
                _ = self
                    .place
                    .kills
                    .iter()
                    .rposition(|&(asked, _)| asked == id)
                    .map(|at| self.place.kills.remove(at))
            }
        }
    }

    /// Whether the job is known. An array or heterogeneous job is logged as one when it is submitted,
    /// and its parts get that time as each is heard of.
    fn adopt(&mut self, id: JobId, own_number: u32) -> bool {
        let whole = JobId::new(id.number);
        if let (false, Some(&(_, submitted))) =
            (self.place.open.contains_key(&id), self.place.open.get(&whole))
        {
            self.tell(EventKind::Submitted, submitted, id, Outcome(JobState::Pending, None));
            // An array's last task takes its number, and a heterogeneous job's first part.
            if own_number == id.number && matches!(id.part, Part::Task(_))
                || matches!(id.part, Part::Component(1..))
            {
                self.place.open.remove(&whole);
            }
        }
        self.place.open.contains_key(&id)
    }

    fn start(&mut self, time: u64, id: JobId) {
        match self.place.open.get(&id) {
            Some((true, _)) => return,
            Some(_) => {}
            None => self.tell(EventKind::Submitted, time, id, Outcome(JobState::Pending, None)),
        }
        self.tell(EventKind::Started, time, id, Outcome(JobState::Running, None));
    }

    fn end(&mut self, time: u64, id: JobId, outcome: Outcome) {
        // Not every start is logged.
        if self.place.open.contains_key(&id)
            && !matches!(outcome.0, JobState::Cancelled | JobState::Deadline)
        {
            self.start(time, id);
        }
        self.tell(EventKind::Ended, time, id, outcome);
    }

    fn confirm_kills(&mut self, now: u64) {
        let due = self.place.kills.partition_point(|&(_, asked)| asked + 1 < now);
        for (id, time) in self.place.kills.drain(..due).collect::<Vec<_>>() {
            let open = self.place.open.range(id..).map(|(&open, _)| open);
            let named = open.take_while(|open| {
                open.number == id.number && (id.part == Part::Whole || open.part == id.part)
            });
            named
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|id| self.end(time, id, Outcome(JobState::Cancelled, None)));
        }
    }

    fn tell(&mut self, kind: EventKind, time: u64, id: JobId, Outcome(state, status): Outcome) {
        match kind {
            EventKind::Ended => _ = self.place.open.remove(&id),
            _ => self.place.open.entry(id).or_insert((false, time)).0 = kind == EventKind::Started,
        }
        if self.place.open.len() > MOST_OPEN {
            self.place.open.pop_first();
        }
        let Ending { exit_code, signal } =
            Ending::from_status(status.unwrap_or(0), state, status.is_some());
        let job = Some(Job { state, exit_code, signal, ..Job::unknown(id) });
        self.events.push(Event { kind, time: UNIX_EPOCH + Duration::from_secs(time), job });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_opens_whole() {
        let stored = r#"{"version":1,"position":{"offset":9,"mark":77},"open":{"3_1":[true,1798876122]},"script":["4",["FAILED",768]],"kills":[["5",1798876123]]}"#;
        assert_eq!(LogReader::open(Path::new("log"), Some(stored)).unwrap().place(), stored);
    }
}

//! An event as a line for each kind of reader.

use std::str::FromStr;
use std::time::SystemTime;

use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};

use crate::client::{Event, EventKind};
use crate::grid::gram::{ACTIVE, DONE, FAILED, PENDING, failure_code};
use crate::values::{Error, Job, JobState, Result, unix_seconds};

/// How an event is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventFormat {
    /// One object on each line.
    #[default]
    Json,
    /// As Globus's scheduler event generator writes it for GRAM's job manager.
    Seg,
    /// As a PBS server logs it.
    Pbs,
}

impl FromStr for EventFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "json" => Ok(Self::Json),
            "seg" => Ok(Self::Seg),
            "pbs" => Ok(Self::Pbs),
            _ => Err(Error::invalid(format!("{text:?} is not json, seg or pbs"))),
        }
    }
}

impl EventFormat {
    /// `time` by the clock that the format's reader goes by.
    pub(super) fn zoned(self, time: SystemTime) -> Zoned {
        let zone = if self == Self::Pbs { TimeZone::system() } else { TimeZone::UTC };
        Timestamp::try_from(time).unwrap_or_default().to_zoned(zone)
    }

    /// `None` for an event that the reader has no use for.
    pub(super) fn line(self, event: &Event, time: SystemTime) -> Option<String> {
        if self == Self::Json {
            return Some(serde_json::to_string(event).ok()? + "\n");
        }
        let Some(job) = &event.job else {
            tracing::warn!(
                "events may have been missed, for longer than Slurm or its log remembers"
            );
            return None;
        };
        let (state, code, message) = match (event.kind, exit_code(job)) {
            (EventKind::Submitted | EventKind::Requeued, _) => (PENDING, 0, "Job Queued".into()),
            (EventKind::Started, _) => (ACTIVE, 0, "Job Run".into()),
            (EventKind::Ended, Some(code)) => (DONE, code, format!("Exit_status={code}")),
            (EventKind::Ended, None) => {
                (FAILED, failure_code(job.state), format!("Job deleted: {}", job.state))
            }
            _ => return None,
        };
        Some(match self {
            Self::Pbs => {
                let (time, class) = (
                    self.zoned(time).strftime("%m/%d/%Y %H:%M:%S"),
                    if state == DONE { 10 } else { 8 },
                );
                format!("{time};{class:04};PBS_Server;Job;{};{message}\n", job.id)
            }
            _ => format!("001;{};{};{state};{code}\n", unix_seconds(time), job.id),
        })
    }
}

/// To Globus a job is done if its program ended it by exiting, with whatever code.
fn exit_code(job: &Job) -> Option<u8> {
    match job.state {
        JobState::Completed => Some(0),
        JobState::Failed => job.exit_code.filter(|&code| code != 0),
        _ => None,
    }
}

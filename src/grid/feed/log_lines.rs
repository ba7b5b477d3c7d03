//! What one line of slurmctld's log, or of the job completion file, says about a job.

use std::time::SystemTime;

use jiff::tz::TimeZone;
use jiff::{Timestamp, civil::DateTime};
use serde::{Deserialize, Serialize};

use crate::values::{JobId, JobState, digits};

#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    Submitted,
    Started,
    Requeued,
    /// How the script ended. The job ends so only if `Done` follows.
    Script(Outcome),
    Done,
    Ended(Outcome),
    /// Someone has asked to cancel or signal it.
    KillAsked,
    KillFailed,
}

/// A state, and a wait status if there is one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome(#[serde(with = "by_name")] pub JobState, pub Option<u32>);

mod by_name {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    use crate::values::JobState;

    pub fn serialize<S: Serializer>(state: &JobState, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(state.name())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<JobState, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

/// A time, a job, the number of its own record, and what happened.
pub type Entry = (SystemTime, JobId, u32, Fact);

/// The error is a time that could not be read.
pub fn read(line: &str) -> Result<Vec<Entry>, &str> {
    let mut entries = entries(line)?;
    // An id that cannot be read back would spoil the saved place.
    entries.retain(|(_, id, ..)| id.checked().is_ok());
    Ok(entries)
}

fn entries(line: &str) -> Result<Vec<Entry>, &str> {
    let line = line.trim_start_matches('\u{feff}').trim_end();
    if line.starts_with("JobId=") {
        return Ok(completion(line).unwrap_or_default());
    }
    let Some((stamp, message)) = line.strip_prefix('[').and_then(|rest| rest.split_once("] "))
    else {
        return Ok(Vec::new());
    };
    let Some((before, after)) = message.split_once("JobId=") else { return Ok(Vec::new()) };
    let (name, after) = after.split_once(' ').unwrap_or((after, ""));
    let Some(fact) = fact(before.trim_end(), after) else { return Ok(Vec::new()) };
    let time = moment(stamp).ok_or(stamp)?;
    Ok(jobs(name).into_iter().map(|(id, own)| (time, id, own, fact.clone())).collect())
}

/// Users' text appears in other lines, so the words before the job must match whole.
fn fact(before: &str, after: &str) -> Option<Fact> {
    use JobState::*;
    let number = |prefix| after.strip_prefix(prefix).and_then(digits::<u8>).map(u32::from);
    let (function, words) = before
        .rsplit_once(": ")
        .or(before.strip_suffix(':').map(|it| (it, "")))
        .unwrap_or(("", before));
    let function = function.trim_start_matches("sched: ").trim_start_matches("sched/backfill: ");
    let ended = |state| Fact::Ended(Outcome(state, None));
    Some(match (function, words) {
        ("_slurm_rpc_submit_batch_job" | "_slurm_rpc_submit_batch_het_job", "") => Fact::Submitted,
        ("sched", "Allocate") | ("_start_job", "Started") => Fact::Started,
        ("sched", "_slurm_rpc_allocate_resources") if after.contains("NodeList=(null)") => {
            Fact::Submitted
        }
        ("sched", "_slurm_rpc_allocate_resources") => Fact::Started,
        ("", "Requeuing") | ("_job_complete", "requeue") => Fact::Requeued,
        ("_job_complete", "") => match after.rsplit(' ').next() {
            Some("done") => Fact::Done,
            _ => Fact::Script(match (number("WEXITSTATUS "), number("WTERMSIG ")) {
                (Some(0), _) => Outcome(Completed, Some(0)),
                (Some(code), _) => Outcome(Failed, Some(code << 8)),
                // A launch that fails leaves an error number here, whose low bits pass for this.
                (_, Some(53)) => Outcome(Failed, None),
                (_, Some(signal)) => Outcome(Failed, Some(signal)),
                _ if after.ends_with("OOM failure") => Outcome(OutOfMemory, None),
                _ if after.ends_with("by node failure") => Outcome(NodeFail, None),
                _ if after.ends_with("by interactive user") => Outcome(Cancelled, None),
                _ => return None,
            }),
        },
        ("_slurm_rpc_kill_job", "REQUEST_KILL_JOB") => Fact::KillAsked,
        ("_slurm_rpc_kill_job", words) if words.starts_with("job_str_signal()") => Fact::KillFailed,
        ("_kill_dependent", _) => ended(Cancelled),
        ("", "Time limit exhausted for") => ended(Timeout),
        ("", "Killing") if after.contains("on failed node") => ended(NodeFail),
        ("", "preempted") if after.contains("has been killed") => ended(Preempted),
        ("deadline_ok", "") => ended(Deadline),
        _ => return None,
    })
}

/// `12`, `12_3(15)`, `12+1(13)`, or as a user asked for them: `12_*`, `12_[1-3,7]`.
fn jobs(name: &str) -> Vec<(JobId, u32)> {
    let (name, own) =
        name.strip_suffix(')').and_then(|it| it.split_once('(')).unwrap_or((name, ""));
    let tasks = name.split_once('_').and_then(|(number, list)| {
        Some((JobId::new(digits(number)?), list.parse::<crate::values::ArraySpec>().ok()?))
    });
    match (name.trim_end_matches("_*").parse::<JobId>(), tasks) {
        (Ok(id), _) => vec![(id, digits(own).unwrap_or(0))],
        (_, Some((array, tasks))) => {
            tasks.indices().into_iter().map(|task| (array.task(task), 0)).collect()
        }
        _ => Vec::new(),
    }
}

fn moment(text: &str) -> Option<SystemTime> {
    let local = || {
        text.parse::<DateTime>().ok()?.to_zoned(TimeZone::system()).ok().map(|it| it.timestamp())
    };
    // The controller tells its clients whole seconds.
    let seconds = text.parse::<Timestamp>().ok().or_else(local)?.as_second();
    Timestamp::from_second(seconds).ok().map(Into::into)
}

/// The name and the directory may hold anything, so each field is looked for from the side on which
/// neither comes before it; the state and times between the two, from the first `JobState`.
fn completion(line: &str) -> Option<Vec<Entry>> {
    let word = |text: &'_ str| text.split(' ').next().map(String::from);
    let middle = &line[line
        .rmatch_indices(" JobState=")
        .map(|(at, _)| at)
        .find(|&at| line[at..].contains(" NodeCnt="))?..];
    let early = |key: &str| word(middle.split_once(&format!(" {key}="))?.1);
    let end = &line[line.rfind(" SubmitTime=")?..];
    let late = |key: &str| word(end.split_once(&format!(" {key}="))?.1);
    let own = digits(&word(line.strip_prefix("JobId=")?)?)?;
    let part = |whole, index, separator| {
        format!("{}{separator}{}", late(whole)?, late(index)?).parse().ok()
    };
    let id = part("ArrayJobId", "ArrayTaskId", '_')
        .or_else(|| part("HetJobId", "HetJobOffset", '+'))
        .unwrap_or(JobId::new(own));
    let status = late("ExitCode").and_then(|text| {
        let (code, signal) = text.split_once(':')?;
        Some(u32::from(digits::<u8>(code)?) << 8 | u32::from(digits::<u8>(signal)?))
    });
    let has_run = early("NodeList").is_some_and(|nodes| !["", "(null)", "None"].contains(&&*nodes));
    let last = match early("JobState")?.parse() {
        Ok(JobState::Pending) | Err(_) => Fact::Requeued,
        Ok(state) => Fact::Ended(Outcome(state, status.filter(|_| has_run))),
    };
    let times = [late("SubmitTime"), early("StartTime").filter(|_| has_run), early("EndTime")];
    let facts = times.into_iter().zip([Fact::Submitted, Fact::Started, last]);
    Some(facts.filter_map(|(time, fact)| Some((moment(&time?)?, id, own, fact))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn an_impossible_id_is_no_job() {
        assert_eq!(
            read("[2027-01-02T11:22:33] sched: Allocate JobId=0_1(5) NodeList=n1"),
            Ok(Vec::new())
        );
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn a_jobs_name_and_directory_change_nothing(name in "( ExitCode=0:0| EndTime=x| JobState=COMPLETED|é| ){0,4}", directory in "( ExitCode=0:0| JobState=COMPLETED| SubmitTime=x|/é ){0,4}") {
            let line = |name: &str, directory: &str| format!(
                "JobId=9 UserId=u(1) GroupId=g(1) Name={name} JobState=FAILED Partition=p TimeLimit=1 StartTime=2027-01-02T11:22:33 EndTime=2027-01-02T11:22:37 \
                 NodeList=n2 NodeCnt=1 ProcCnt=1 WorkDir={directory} ReservationName= SubmitTime=2027-01-02T11:22:30 ArrayJobId=7 ArrayTaskId=1 DerivedExitCode=0:0 ExitCode=3:0 \r\n"
            );
            let plain = read(&line("a", "/")).unwrap();
            prop_assert_eq!((plain.len(), plain[2].1, &plain[2].3), (3, JobId::new(7).task(1), &Fact::Ended(Outcome(JobState::Failed, Some(3 << 8)))));
            prop_assert_eq!(read(&line(&name, &directory)).unwrap(), plain);
        }

        #[test]
        fn a_message_that_only_quotes_an_event_is_none(start in "[a-z_ ]{1,9}:? ", quoted in "sched: Allocate|Time limit exhausted for|_job_complete:|Requeuing") {
            let line = |start: &str| format!("[2027-01-02T11:22:33.123] {start}{quoted} JobId=5 done");
            prop_assert_eq!(read(&line("")).unwrap().len(), 1);
            prop_assert_eq!(read(&line(&start)).unwrap(), []);
        }
    }
}

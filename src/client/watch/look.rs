//! One refresh: what the controller says now about the jobs that a cursor follows.

use std::collections::HashSet;
use std::time::{Duration, UNIX_EPOCH};

use super::cursor::{Cursor, Owners};
use super::event::Phase;
use crate::client::history::recall;
use crate::client::records::Records;
use crate::client::{Client, Patience};
use crate::native::Selection;
use crate::values::{Job, JobId, JobState, Part, Result};

pub struct Look {
    pub jobs: Vec<Job>,
    /// Followed ids of which every job has ended.
    pub finished: Vec<JobId>,
    /// Jobs that were reported as ended and that Slurm no longer shows.
    pub forgotten: Vec<JobId>,
}

/// `new` are the followed ids that no look has covered yet.
pub fn look(
    client: &Client,
    cursor: &Cursor,
    new: &HashSet<JobId>,
    patience: &mut Patience,
) -> Result<Look> {
    let followed: Vec<_> = cursor.followed.iter().copied().collect();
    let owned = match cursor.owners {
        Owners::Nobody => None,
        Owners::User(user) => Some(Selection::User(user)),
        Owners::Everybody => Some(Selection::All),
    };
    let records = client.load_with(owned, &followed, patience)?;
    let is_owned = |job: &&Job| match cursor.owners {
        Owners::User(user) => job.user_id == Some(user),
        owners => owners == Owners::Everybody,
    };
    let mut jobs: Vec<Job> = records.all().iter().filter(is_owned).cloned().collect();
    let (new, old): (Vec<_>, Vec<_>) = followed.iter().partition(|id| new.contains(id));
    jobs.extend(client.account_for(&new, &records, patience).into_iter().flatten());
    jobs.extend(old.iter().flat_map(|&id| records.matching(id)).cloned());
    let mut seen = HashSet::new();
    // Once a job has been seen, a later one with its number is not the one that is followed.
    let usurps = |job: &Job| {
        !is_owned(&job) && cursor.has_told_of(job.id) && !new.iter().any(|&id| job.answers_to(id))
    };
    jobs.retain(|job| seen.insert(job.id) && (cursor.told.contains_key(&job.id) || !usurps(job)));

    let gone = cursor.told.iter().filter(|(id, _)| !seen.contains(id));
    let (forgotten, vanished): (Vec<_>, Vec<_>) =
        gone.partition(|(_, told)| told.last == Phase::Ended);
    let history = client.history(vanished.iter().map(|&(&id, _)| id), patience);
    let recently = cursor
        .looked
        .is_some_and(|looked| !client.may_have_forgotten(UNIX_EPOCH + Duration::from_secs(looked)));
    for (&id, told) in vanished {
        let stored = history
            .iter()
            .flat_map(|history| recall(history, id, &[]))
            .find(|job| job.state.is_final());
        // Cancelling a task that has not started leaves no record. Had it run, there would be one.
        let dropped = || {
            let waiting = matches!(told.last, Phase::Pending | Phase::Stuck)
                && matches!(id.part, Part::Task(_));
            let sibling = records
                .matching(id.with_part(Part::Whole))
                .next()
                .filter(|_| waiting && recently)?;
            let (name, user_id, submit_time) =
                (sibling.name.clone(), sibling.user_id, sibling.submit_time);
            Some(Job { state: JobState::Cancelled, name, user_id, submit_time, ..Job::unknown(id) })
        };
        let unknown = || Job { reason: "Slurm has forgotten it".into(), ..Job::unknown(id) };
        jobs.push(Job { id, ..stored.or_else(dropped).unwrap_or_else(unknown) });
    }

    let jobs = Records::new(jobs);
    let finished = followed
        .into_iter()
        .filter(|&id| jobs.matching(id).all(|job| job.state.is_final()))
        .collect();
    Ok(Look {
        finished,
        forgotten: forgotten.into_iter().map(|(&id, _)| id).collect(),
        jobs: jobs.into_all(),
    })
}

//! Job records, indexed by id.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use crate::values::{Job, JobId, JobState, Part, digits};

pub struct Records {
    sorted: Vec<Job>,
    /// Where to find the tasks and components that also have a number of their own.
    by_own_number: HashMap<u32, usize>,
}

impl Records {
    /// Of several records of one job, the one submitted last is kept, and else the first given.
    pub fn new(mut sorted: Vec<Job>) -> Self {
        sorted.sort_by_key(|job| (job.id, Reverse(job.submit_time)));
        sorted.dedup_by_key(|job| job.id);
        let renumbered =
            sorted.iter().enumerate().filter(|(_, job)| job.own_number != job.id.number);
        let by_own_number = renumbered.map(|(index, job)| (job.own_number, index)).collect();
        let mut records = Self { sorted, by_own_number };
        records.spread_stuck();
        records
    }

    pub fn all(&self) -> &[Job] {
        &self.sorted
    }

    pub fn into_all(self) -> Vec<Job> {
        self.sorted
    }

    pub fn matching(&self, id: JobId) -> impl Iterator<Item = &Job> {
        let key = |id: JobId| (id.number, id.part);
        let first = self.sorted.partition_point(|job| key(job.id) < key(id));
        let in_range = move |job: &&Job| match id.part {
            Part::Whole => job.id.number == id.number,
            _ => key(job.id) == key(id),
        };
        let renumbered = self.by_own_number.get(&id.number).map(|&index| &self.sorted[index]);
        let candidates = self.sorted[first..].iter().take_while(in_range).chain(renumbered);
        candidates.filter(move |job| job.answers_to(id))
    }

    /// Slurm marks only the job whose own dependency failed. Those that wait for it, and those that
    /// wait for them, would look busy for ever.
    fn spread_stuck(&mut self) {
        let mut stuck = HashSet::new();
        // A job can only depend on an earlier one, so one pass in order finds whole chains.
        for job in self.sorted.iter_mut().filter(|job| job.state == JobState::Pending) {
            if !stuck.is_empty() && waits_for_ever(&job.dependency, &stuck) {
                job.reason = Job::NEVER_SATISFIED.into();
            }
            if job.is_stuck() {
                stuck.extend([job.id.plain(), JobId::new(job.id.number)]);
            }
        }
    }
}

/// `dependency` is as Slurm shows it: `afterok:12(unfulfilled),afterany:13_*(unfulfilled)`, with
/// `?` for the commas if any one will do.
fn waits_for_ever(dependency: &str, stuck: &HashSet<JobId>) -> bool {
    let never = |condition: &str| {
        let Some((kind, rest)) = condition.split_once(':') else { return false };
        let job = rest.split(['(', '+']).next().unwrap_or_default();
        let id = match job.strip_suffix("_*") {
            // Each task waits for its own counterpart, not for the whole array.
            Some(_) if kind == "aftercorr" => None,
            Some(array) => digits(array).map(JobId::new),
            None => job.parse().ok(),
        };
        rest.ends_with("(failed)") || id.is_some_and(|id| stuck.contains(&id))
    };
    if dependency.contains('?') {
        dependency.split('?').all(never)
    } else {
        dependency.split(',').any(never)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dependency_is_hopeless_only_if_no_way_is_left() {
        let stuck = [JobId::new(5), JobId::new(6).task(1), JobId::new(6)].into();
        for (dependency, hopeless) in [
            ("afterok:5(unfulfilled)", true),
            ("afterany:4(unfulfilled),after:5+10(unfulfilled)", true),
            ("afterok:4(unfulfilled)?afterok:5(unfulfilled)", false),
            ("afterok:4(failed)?afterok:6_*(unfulfilled)", true),
            ("afterok:6_2(unfulfilled)", false),
            ("singleton(unfulfilled)", false),
            ("", false),
        ] {
            assert_eq!(waits_for_ever(dependency, &stuck), hopeless, "{dependency}");
        }
    }
}

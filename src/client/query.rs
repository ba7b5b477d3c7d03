//! Asking about jobs.

use std::collections::{BTreeSet, HashMap};

use super::{Client, Patience};
use crate::native::Selection;
use crate::values::{Job, JobId, JobState, Part, Result};

/// Up to this many jobs are asked for one by one, which is cheaper than a whole list.
const FEW: usize = 3;

/// Which jobs [`Client::list_jobs`] returns. An empty field allows any.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct JobFilter {
    /// Owners' user ids.
    pub users: Vec<u32>,
    /// States. Slurm keeps a job that has ended for a few minutes.
    pub states: Vec<JobState>,
    /// Partitions.
    pub partitions: Vec<String>,
    /// Job names.
    pub names: Vec<String>,
}

impl JobFilter {
    /// Whether `job` passes.
    pub fn allows(&self, job: &Job) -> bool {
        fn any<T>(wanted: &[T], test: impl Fn(&T) -> bool) -> bool {
            wanted.is_empty() || wanted.iter().any(test)
        }
        any(&self.users, |&user| job.user_id == Some(user))
            && any(&self.states, |&state| job.state == state)
            && any(&self.partitions, |wanted| job.partition.split(',').any(|name| name == wanted))
            && any(&self.names, |name| job.name == *name)
    }
}

impl Client {
    /// The job `id`, or one summary of all its parts if it is an array or heterogeneous job: that
    /// runs while any part does, and has completed only if every part has.
    ///
    /// A job that Slurm does not know is not an error; its state is [`JobState::Unknown`].
    pub fn job(&self, id: JobId) -> Result<Job> {
        Ok(Job::summary(id, self.jobs(&[id])?))
    }

    /// Every job, array task and heterogeneous component that `ids` name, in their order. However
    /// many there are, this takes at most four requests.
    pub fn jobs(&self, ids: &[JobId]) -> Result<Vec<Job>> {
        let records = self.load(ids, &mut self.patience())?;
        Ok(ids.iter().flat_map(|&id| records.account_for(id)).collect())
    }

    /// The jobs that the controller knows and `filter` allows, in order of id.
    pub fn list_jobs(&self, filter: &JobFilter) -> Result<Vec<Job>> {
        let selection = match filter.users[..] {
            [user] => Selection::User(user),
            _ => Selection::All,
        };
        let mut jobs = self.ask(&mut self.patience(), |abi| abi.jobs(selection))?;
        jobs.retain(|job| filter.allows(job));
        jobs.sort_unstable_by_key(|job| job.id);
        Ok(jobs)
    }

    /// The controller's records of `ids`, and perhaps of other jobs.
    pub(super) fn load(&self, ids: &[JobId], patience: &mut Patience) -> Result<Records> {
        let mut load = |selection| self.ask(patience, |abi| abi.jobs(selection));
        let mut wanted = BTreeSet::new();
        for id in ids {
            wanted.insert(id.checked()?.number);
        }
        let mut jobs = Vec::new();
        if wanted.len() > FEW {
            // They are most likely the caller's own, and everyone's can be a very long list.
            jobs = load(Selection::User(nix::unistd::getuid().as_raw()))?;
            for job in &jobs {
                wanted.remove(&job.id.number);
                wanted.remove(&job.own_number);
            }
        }
        if wanted.len() > FEW {
            return load(Selection::All).map(Records::new);
        }
        for number in wanted {
            jobs.extend(load(Selection::Number(number))?);
        }
        Ok(Records::new(jobs))
    }

    #[cfg(feature = "commands")]
    pub(crate) fn idle_nodes(&self) -> Result<usize> {
        self.slurm.call(self.patience().deadline, |abi| abi.idle_nodes())
    }
}

/// Job records, indexed by id.
pub(super) struct Records {
    sorted: Vec<Job>,
    /// Where to find the tasks and components that also have a number of their own.
    by_own_number: HashMap<u32, usize>,
}

impl Records {
    pub fn new(mut sorted: Vec<Job>) -> Self {
        sorted.sort_by_key(|job| job.id);
        sorted.dedup_by_key(|job| job.id);
        let renumbered =
            sorted.iter().enumerate().filter(|(_, job)| job.own_number != job.id.number);
        let by_own_number = renumbered.map(|(index, job)| (job.own_number, index)).collect();
        Self { sorted, by_own_number }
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

    /// The records of `id`, and an unknown one if any or all of them are gone.
    pub fn account_for(&self, id: JobId) -> Vec<Job> {
        let mut jobs: Vec<Job> = self.matching(id).cloned().collect();
        let tasks = id.token.filter(|_| id.part == Part::Whole).map_or(0, |token| token.tasks());
        if jobs.len() < tasks.max(1) as usize {
            jobs.push(Job::unknown(id));
        }
        jobs
    }
}

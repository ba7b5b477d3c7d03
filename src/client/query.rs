//! Asking about jobs.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use super::records::Records;
use super::{Client, Patience};
use crate::native::Selection;
use crate::values::{Error, ErrorKind, Job, JobId, JobState, Result, digits};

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

/// The id of the user with this name or number.
pub fn user_id(name: &str) -> Result<u32> {
    let known = nix::unistd::User::from_name(name).ok().flatten().map(|user| user.uid.as_raw());
    known.or(digits(name)).ok_or_else(|| Error::invalid(format!("there is no user {name:?}")))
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
    /// many there are, this takes at most five requests of the controller. Those that it has
    /// forgotten are looked up in accounting.
    pub fn jobs(&self, ids: &[JobId]) -> Result<Vec<Job>> {
        let mut patience = self.patience();
        let client = self.route(ids)?;
        let records = client.load(ids, &mut patience)?;
        Ok(client.account_for(ids, &records, &patience).into_iter().flatten().collect())
    }

    /// The jobs that the controller knows and `filter` allows, in order of id.
    pub fn list_jobs(&self, filter: &JobFilter) -> Result<Vec<Job>> {
        let selection = match filter.users[..] {
            [user] => Selection::User(user),
            _ => Selection::All,
        };
        let mut jobs = Records::new(self.fetch(selection, &mut self.patience())?).into_all();
        jobs.retain(|job| filter.allows(job));
        Ok(jobs)
    }

    /// How long the job that this process is inside has until its time limit; `None` if it has none.
    pub fn time_left(&self) -> Result<Option<Duration>> {
        let number = std::env::var("SLURM_JOB_ID").ok().and_then(|text| digits(&text));
        let number = number
            .ok_or_else(|| Error::invalid("this is not inside a job: SLURM_JOB_ID is not set"))?;
        let jobs = self.fetch(Selection::Number(number), &mut self.patience())?;
        let job = jobs.iter().find(|job| job.own_number == number && job.start_time.is_some());
        let job = job.ok_or_else(|| {
            Error::new(ErrorKind::NoSuchJob, format!("job {number} is not running"))
        })?;
        let end = job
            .expected_end
            .filter(|_| job.time_limit.is_some_and(|limit| limit.minutes().is_some()));
        Ok(end.map(|end| end.duration_since(SystemTime::now()).unwrap_or_default()))
    }

    /// The controller's records of `ids`, and perhaps of other jobs.
    pub(super) fn load(&self, ids: &[JobId], patience: &mut Patience) -> Result<Records> {
        self.load_with(None, ids, patience)
    }

    /// The same, and all of `list`.
    pub(super) fn load_with(
        &self,
        list: Option<Selection>,
        ids: &[JobId],
        patience: &mut Patience,
    ) -> Result<Records> {
        let mut load = |selection| self.fetch(selection, patience);
        let mut wanted = BTreeSet::new();
        for id in ids {
            wanted.insert(id.checked()?.number);
        }
        // Many jobs are most likely the caller's own, and everyone's can be a very long list.
        let list =
            list.or((wanted.len() > FEW).then(|| Selection::User(nix::unistd::getuid().as_raw())));
        let mut jobs = list.map(&mut load).transpose()?.unwrap_or_default();
        for job in &jobs {
            wanted.remove(&job.id.number);
            wanted.remove(&job.own_number);
        }
        match list {
            Some(Selection::All) => {}
            _ if wanted.len() > FEW => jobs = load(Selection::All)?,
            _ => wanted.into_iter().try_for_each(|number| {
                load(Selection::Number(number)).map(|more| jobs.extend(more))
            })?,
        }
        // Whether a dependency can still be met shows only beside the jobs that it names.
        if let (None, Some(job)) = (list, jobs.iter().find(|job| job.reason == "Dependency")) {
            jobs.extend(load(job.user_id.map_or(Selection::All, Selection::User))?);
        }
        Ok(Records::new(jobs))
    }

    fn fetch(&self, selection: Selection, patience: &mut Patience) -> Result<Vec<Job>> {
        let mut jobs = self.ask(patience, |abi| abi.jobs(selection))?;
        self.remote
            .inspect(|remote| jobs.iter_mut().for_each(|job| job.id.cluster = Some(&remote.name)));
        Ok(jobs)
    }
}

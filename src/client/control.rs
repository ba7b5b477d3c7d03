//! Acting on jobs.

use std::collections::HashMap;

use super::crew::Crew;
use super::{Client, Patience};
use crate::native::{ALREADY_DONE, JOB_FINISHED};
use crate::values::host_list::ranges;
use crate::values::{Action, Error, ErrorKind, JobId, JobState, JobUpdate, Part, Result};

type Failures = HashMap<JobId, Error>;

impl Client {
    /// Cancels a job, a whole array or one task. A job that has already ended is left as it is.
    pub fn cancel(&self, id: JobId) -> Result<()> {
        self.act(id, &Action::Cancel)
    }

    /// Cancels each of `ids`, and says how it went for each.
    pub fn cancel_many(&self, ids: &[JobId]) -> Result<Vec<Result<()>>> {
        self.act_on_many(ids, &Action::Cancel)
    }

    /// Does `action` to a job, a whole array or one task.
    pub fn act(&self, id: JobId, action: &Action) -> Result<()> {
        self.act_on_many(&[id], action)?.into_iter().collect()
    }

    /// Does `action` to each of `ids`, and says how it went for each. It fails as a whole only
    /// when the controller does, and may by then have acted on some.
    pub fn act_on_many(&self, ids: &[JobId], action: &Action) -> Result<Vec<Result<()>>> {
        self.route(ids)?.act_here(ids, action)
    }

    fn act_here(&self, ids: &[JobId], action: &Action) -> Result<Vec<Result<()>>> {
        // Slurm acts by number alone, so first make sure that the number is still this job's.
        // Nor would it say which of several tasks, named together, does not exist.
        let joins_tasks = *action == Action::Cancel;
        let is_doubted =
            |id: &JobId| id.token.is_some() || (joins_tasks && matches!(id.part, Part::Task(_)));
        let doubted: Vec<_> = ids.iter().copied().filter(is_doubted).collect();
        let records = self.load(&doubted, &mut self.patience())?;
        let check = |id: &JobId| match is_doubted(id) && records.matching(*id).next().is_none() {
            true => Err(Error::new(ErrorKind::NoSuchJob, "Slurm no longer knows it, or never did")),
            false => id.checked(),
        };
        let checked: Vec<_> = ids.iter().map(check).collect();
        let valid: Vec<_> = checked.iter().flatten().map(|id| id.plain()).collect();
        if joins_tasks {
            // Tasks that wait share one record, and one that is cancelled would leave no trace of
            // its outcome. Any update gives it a record of its own.
            let shares = |id: &JobId| {
                let mut tasks = records.matching(*id).filter(|_| id.part != Part::Whole);
                tasks.any(|job| job.state == JobState::Pending && job.own_number == id.number)
            };
            self.act_in_parallel(
                valid.iter().copied().filter(shares).collect(),
                &Action::Update(JobUpdate::default()),
                true,
            )?;
        }
        let failures = match self.act_in_one_request(&valid, action)? {
            Some(failures) => failures,
            None => self.act_in_parallel(valid, action, joins_tasks)?,
        };
        let result = |(id, checked): (&JobId, Result<JobId>)| {
            let failure = checked.err().or_else(|| failures.get(&id.plain()).cloned());
            failure.map_or(Ok(()), |error| Err(error.at(format_args!("job {id}"))))
        };
        Ok(ids.iter().zip(checked).map(result).collect())
    }

    /// `None` if the release has no such request.
    fn act_in_one_request(&self, ids: &[JobId], action: &Action) -> Result<Option<Failures>> {
        if ids.len() < 2 {
            return Ok(None);
        }
        let listed = self.ask_if(action.can_repeat(), &mut self.patience(), |abi| {
            abi.act_on_many(ids, action)
        })?;
        // A failure of one task also counts for its whole array.
        let both = |(id, code): (JobId, i32)| {
            [id, JobId::new(id.number)].map(|id| (id, self.slurm.error(code)))
        };
        let real = |&(_, code): &(JobId, i32)| !is_harmless(action, code);
        Ok(listed.map(|listed| listed.into_iter().filter(real).flat_map(both).collect()))
    }

    fn act_in_parallel(
        &self,
        mut ids: Vec<JobId>,
        action: &Action,
        joins_tasks: bool,
    ) -> Result<Failures> {
        ids.sort();
        ids.dedup();
        let index = |id: &JobId| if let Part::Task(index) = id.part { Some(index) } else { None };
        let together = |a: &JobId, b: &JobId| {
            joins_tasks && a.number == b.number && index(a).and(index(b)).is_some()
        };
        let groups: Vec<_> = ids.chunk_by(together).collect();
        let crew = Crew::new();
        let results = crew.map(&groups, |group| {
            let name = match group {
                [only] => only.to_string(),
                _ => format!(
                    "{}_{}",
                    group[0].number,
                    ranges(&group.iter().filter_map(index).collect::<Vec<_>>())
                ),
            };
            crew.request(self.deadline, |patience| self.act_with(&name, action, patience))
        });
        // After an unknown outcome the caller must learn which that was, and not simply try again.
        let errors = || results.iter().filter_map(|result| result.as_ref().err());
        if let Some(cause) =
            crew.halted().filter(|_| errors().all(|it| it.kind() != ErrorKind::OutcomeUnknown))
        {
            return Err(cause);
        }
        let failed = groups
            .into_iter()
            .zip(results)
            .filter_map(|(group, result)| Some((group, result.err()?)));
        Ok(failed
            .flat_map(|(group, error)| group.iter().map(move |&id| (id, error.clone())))
            .collect())
    }

    pub(super) fn act_with(
        &self,
        jobs: &str,
        action: &Action,
        patience: &mut Patience,
    ) -> Result<()> {
        match self.ask_if(action.can_repeat(), patience, |abi| abi.act(jobs, action)) {
            Ok(codes) => {
                // An array is acted on through the tasks that have not ended, if it has any.
                let ended =
                    |code: i32| matches!(code, ALREADY_DONE | JOB_FINISHED) && codes.contains(&0);
                let failure = codes.iter().find(|&&code| code != 0 && !ended(code));
                failure.map_or(Ok(()), |&code| Err(self.slurm.error(code)))
            }
            Err(error) if error.slurm_code().is_some_and(|code| is_harmless(action, code)) => {
                Ok(())
            }
            Err(error) if error.kind() == ErrorKind::NoReply && !action.can_repeat() => {
                Err(Error::new(
                    ErrorKind::OutcomeUnknown,
                    format!("it may or may not have been done: {error}"),
                ))
            }
            Err(error) => Err(error),
        }
    }
}

fn is_harmless(action: &Action, code: i32) -> bool {
    *action == Action::Cancel && code == ALREADY_DONE
}

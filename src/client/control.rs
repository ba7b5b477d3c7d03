//! Acting on jobs.

use std::collections::HashMap;

use super::{Client, Patience};
use crate::native::{ALREADY_DONE, JOB_FINISHED};
use crate::values::{Action, Error, ErrorKind, JobId, Result};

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
        let with_token: Vec<_> = ids.iter().copied().filter(|id| id.token.is_some()).collect();
        let records = self.load(&with_token, &mut self.patience())?;
        let check = |id: &JobId| match id.token.is_some() && records.matching(*id).next().is_none()
        {
            true => Err(Error::new(ErrorKind::NoSuchJob, "Slurm no longer knows it")),
            false => id.checked(),
        };
        let checked: Vec<_> = ids.iter().map(check).collect();
        let valid: Vec<_> = checked.iter().flatten().copied().collect();

        let mut failures = None;
        if valid.len() > 1 {
            let listed = self.ask_if(action.can_repeat(), &mut self.patience(), |abi| {
                abi.act_on_many(&valid, action)
            })?;
            // A failure of one task also counts for its whole array.
            let both = |(id, code): (JobId, i32)| [(id, code), (JobId::new(id.number), code)];
            let real = |&(_, code): &(JobId, i32)| !is_harmless(action, code);
            failures = listed.map(|listed| {
                listed.into_iter().filter(real).flat_map(both).collect::<HashMap<_, _>>()
            });
        }
        let mut results = Vec::new();
        for (id, checked) in ids.iter().zip(checked) {
            let result = checked.and_then(|id| match &failures {
                Some(failures) => {
                    failures.get(&id.plain()).map_or(Ok(()), |&code| Err(self.slurm.error(code)))
                }
                None => self.act_with(id, action, &mut self.patience()),
            });
            match result {
                Err(error) if error.is_retryable() && failures.is_none() => return Err(error),
                result => results.push(result.map_err(|error| error.at(format_args!("job {id}")))),
            }
        }
        Ok(results)
    }

    pub(super) fn act_with(
        &self,
        id: JobId,
        action: &Action,
        patience: &mut Patience,
    ) -> Result<()> {
        match self.ask_if(action.can_repeat(), patience, |abi| abi.act(id, action)) {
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

//! Acting on jobs.

use std::collections::HashMap;

use super::Client;
use crate::values::{Error, ErrorKind, JobId, Result};

impl Client {
    /// Cancels a job, a whole array or one task. A job that has already ended is left as it is.
    pub fn cancel(&self, id: JobId) -> Result<()> {
        self.cancel_many(&[id])?.into_iter().collect()
    }

    /// Cancels each of `ids`, and says how it went for each.
    pub fn cancel_many(&self, ids: &[JobId]) -> Result<Vec<Result<()>>> {
        // Slurm cancels by number alone, so first make sure that the number is still this job's.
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
            let listed = self.ask(&mut self.patience(), |abi| abi.cancel_many(&valid))?;
            // A failure of one task also counts for its whole array.
            let both = |(id, code): (JobId, i32)| [(id, code), (JobId::new(id.number), code)];
            failures =
                listed.map(|listed| listed.into_iter().flat_map(both).collect::<HashMap<_, _>>());
        }
        let mut results = Vec::new();
        for (id, checked) in ids.iter().zip(checked) {
            let result = checked.and_then(|id| match &failures {
                Some(failures) => failures
                    .get(&id.with_token(None))
                    .map_or(Ok(()), |&code| Err(self.slurm.error(code))),
                None => self.ask(&mut self.patience(), |abi| abi.cancel(id)),
            });
            match result {
                Err(error) if error.is_retryable() && failures.is_none() => return Err(error),
                result => results.push(result.map_err(|error| error.at(format_args!("job {id}")))),
            }
        }
        Ok(results)
    }
}

//! Acting on jobs.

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
        let mut results = Vec::new();
        for &id in ids {
            let result = if id.token.is_some() && records.matching(id).next().is_none() {
                Err(Error::new(ErrorKind::NoSuchJob, "Slurm no longer knows it"))
            } else {
                id.checked().and_then(|id| self.ask(&mut self.patience(), |abi| abi.cancel(id)))
            };
            match result {
                Err(error) if error.is_retryable() => return Err(error),
                result => results.push(result.map_err(|error| error.at(format_args!("job {id}")))),
            }
        }
        Ok(results)
    }
}

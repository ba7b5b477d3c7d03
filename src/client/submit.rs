//! Submitting a job.

use std::time::Instant;

use super::Client;
use crate::spec::{JobSpec, Request};
use crate::values::{Error, ErrorKind, JobId, Result, Token};

impl Client {
    /// Submits a batch job, in one request.
    pub fn submit(&self, spec: &JobSpec) -> Result<JobId> {
        let request = Request::new(spec, &self.slurm.config.site)?;
        let tag = new_tag()?;
        let mut patience = self.patience();
        loop {
            let began = Instant::now();
            match self.slurm.call(patience.deadline, |abi| abi.submit(&request, tag)) {
                Ok(accepted) => {
                    accepted.message.lines().for_each(|line| tracing::warn!("{line}"));
                    let tasks = request.options.array.as_ref().map_or(0, |array| array.count());
                    return Ok(JobId::new(accepted.number).with_token(Token::new(tag, tasks)));
                }
                Err(error) if error.kind() == ErrorKind::NoReply => {
                    let message = format!("the job may or may not have been submitted: {error}");
                    return Err(Error::new(ErrorKind::OutcomeUnknown, message));
                }
                Err(error) => patience.pause_after(error, began)?,
            }
        }
    }
}

/// A number for Slurm to keep with the job in place of the submitter's session id. It is above
/// any real session id, and below what tools would print as negative.
fn new_tag() -> Result<u32> {
    const LOWEST: u32 = 1 << 23;
    let random = getrandom::u32().map_err(|error| Error::system("get a random number", error))?;
    Ok(LOWEST + random % (i32::MAX as u32 - LOWEST))
}

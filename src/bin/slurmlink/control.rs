//! The commands that act on jobs.

use slurmlink::{Client, JobId};

use crate::Status;

#[derive(clap::Args)]
pub struct Jobs {
    /// Jobs, such as 12, 12_3 (an array task) or 12+1 (a component)
    #[arg(required = true, value_name = "ID", value_delimiter = ',')]
    pub ids: Vec<JobId>,
}

pub fn cancel(jobs: Jobs) -> Status {
    let results = Client::open()?.cancel_many(&jobs.ids)?;
    let failures = results.iter().filter_map(|result| result.as_ref().err()).map(crate::complain);
    Ok((failures.count() > 0).into())
}

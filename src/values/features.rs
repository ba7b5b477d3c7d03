//! Which kinds of job a queue takes, and from whom.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Error, Result};

/// How a job's program is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobType {
    /// Once.
    Single,
    /// Once for each task, with no MPI.
    Multiple,
    /// As the ranks of an MPI job.
    Mpi,
}

impl JobType {
    /// Every type.
    pub const ALL: [Self; 3] = [Self::Single, Self::Multiple, Self::Mpi];

    /// As GRAM and the `job-type` option write it.
    pub fn name(self) -> &'static str {
        ["single", "multiple", "mpi"][self as usize]
    }
}

impl fmt::Display for JobType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for JobType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let known = Self::ALL.into_iter().find(|kind| kind.name() == text);
        known.ok_or_else(|| Error::invalid(format!("{text:?} is not single, multiple or mpi")))
    }
}

/// What a queue takes. If it names users or groups, it is for those alone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Offer {
    /// The types of job.
    pub features: Vec<JobType>,
    /// The MPIs that a job can name. The first is the default.
    pub mpi: Vec<String>,
    /// The users who may use it.
    pub allowed_users: Vec<String>,
    /// The groups whose members may.
    pub allowed_groups: Vec<String>,
    /// The accounts that its jobs must be charged to; any, if there are none.
    pub allowed_accounts: Vec<String>,
}

/// What a job asks of a queue. What is not given matches any.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Need {
    /// Its type.
    pub job_type: Option<JobType>,
    /// The MPI that it must have.
    pub mpi: Option<String>,
    /// How many tasks it has.
    pub tasks: Option<u32>,
    /// Its user's name.
    pub user: Option<String>,
    /// That user's groups.
    pub groups: Vec<String>,
    /// Its account.
    pub account: Option<String>,
}

impl Offer {
    /// Why the queue does not take the job, as the end of a sentence about the queue.
    pub fn refusal(&self, need: &Need) -> Option<String> {
        use JobType::*;
        let takes = |kind| self.features.contains(&kind);
        let lacking = match (need.job_type, need.tasks) {
            (Some(Multiple), Some(1)) if takes(Single) => None,
            (_, Some(1)) if !takes(Single) => Some("a job of one task".into()),
            (Some(kind), _) => (!takes(kind)).then(|| format!("a job of type {kind}")),
            (None, Some(2..)) if !takes(Multiple) && !takes(Mpi) => {
                Some("a job of several tasks".into())
            }
            (None, _) => None,
        };
        let is_listed = need.user.iter().any(|user| self.allowed_users.contains(user))
            || need.groups.iter().any(|group| self.allowed_groups.contains(group));
        let is_open = self.allowed_users.is_empty() && self.allowed_groups.is_empty();
        let absent = |wanted: &Option<String>, list: &[String]| {
            wanted.clone().filter(|name| !list.contains(name))
        };
        if let Some(job) = lacking {
            let names: Vec<_> = self.features.iter().map(|kind| kind.name()).collect();
            Some(format!("does not take {job}; its types are [{}]", names.join(", ")))
        } else if let Some(mpi) = absent(&need.mpi, &self.mpi) {
            Some(format!("has no MPI {mpi:?}; it has [{}]", self.mpi.join(", ")))
        } else if !is_open && !is_listed && (need.user.is_some() || !need.groups.is_empty()) {
            Some(format!(
                "is not open to {}",
                need.user.clone().unwrap_or_else(|| need.groups.join(", "))
            ))
        } else {
            let account = absent(&need.account, &self.allowed_accounts)
                .filter(|_| !self.allowed_accounts.is_empty());
            account.map(|account| format!("is not open to the account {account}"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use JobType::*;

    #[test]
    fn a_job_needs_its_type_and_one_of_a_single_task_needs_single() {
        for (features, job_type, tasks, is_taken) in [
            (&[Mpi][..], None, 1, false),
            (&[Mpi], Some(Mpi), 1, false),
            (&[Mpi], Some(Mpi), 2, true),
            (&[Mpi], None, 2, true),
            (&[Mpi], Some(Multiple), 2, false),
            (&[Single], Some(Multiple), 1, true),
            (&[Single], Some(Mpi), 1, false),
            (&[Single], None, 2, false),
        ] {
            let offer = Offer { features: features.into(), ..Offer::default() };
            let need = Need { job_type, tasks: Some(tasks), ..Need::default() };
            assert_eq!(offer.refusal(&need).is_none(), is_taken, "{offer:?} {need:?}");
        }
    }
}

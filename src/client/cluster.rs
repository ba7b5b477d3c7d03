//! What the cluster has, and other clusters.

use super::Client;
use crate::values::{Error, ErrorKind, JobId, License, NodeInfo, Reservation, Result, Step};

impl Client {
    /// Every node.
    pub fn nodes(&self) -> Result<Vec<NodeInfo>> {
        self.ask(&mut self.patience(), |abi| abi.nodes())
    }

    /// The running steps of one job, or of all.
    pub fn steps(&self, job: Option<JobId>) -> Result<Vec<Step>> {
        let client = self.route(job.as_slice())?;
        let mut steps =
            client.ask(&mut self.patience(), |abi| abi.steps(job.map(|id| id.number)))?;
        steps.retain(|step| {
            job.is_none_or(|id| {
                !matches!(id.part, crate::Part::Task(_)) || step.job.part == id.part
            })
        });
        Ok(steps)
    }

    /// Every pool of licences.
    pub fn licenses(&self) -> Result<Vec<License>> {
        self.ask(&mut self.patience(), |abi| abi.licenses())
    }

    /// Every reservation.
    pub fn reservations(&self) -> Result<Vec<Reservation>> {
        self.ask(&mut self.patience(), |abi| abi.reservations())
    }

    /// Makes a reservation and returns its name. Only an operator may.
    pub fn create_reservation(&self, reservation: &Reservation) -> Result<String> {
        self.ask_once(&mut self.patience(), |abi| abi.create_reservation(reservation)).map_err(
            |error| match error.kind() {
                ErrorKind::NoReply => Error::new(
                    ErrorKind::OutcomeUnknown,
                    format!("the reservation may or may not exist: {error}"),
                ),
                _ => error,
            },
        )
    }

    /// Deletes a reservation. Only an operator may.
    pub fn delete_reservation(&self, name: &str) -> Result<()> {
        self.ask(&mut self.patience(), |abi| abi.delete_reservation(name))
    }

    /// A client for another cluster that shares this one's accounting. libslurm can address only
    /// one cluster at a time, so while a request to another is under way, all others wait.
    pub fn for_cluster(&self, name: &str) -> Result<Self> {
        self.choose_cluster(name, None)
    }

    pub(super) fn choose_cluster(
        &self,
        names: &str,
        request: Option<&crate::spec::Request>,
    ) -> Result<Self> {
        if !self.slurm.config.has_accounting {
            return Err(Error::invalid(format!(
                "the cluster {names} can be found only through accounting, and this site has none"
            )));
        }
        let remote = self.slurm.remote(names, request, self.patience().deadline);
        let remote = remote.map_err(|error| {
            Error::new(ErrorKind::Rejected, format!("cannot use the cluster {names}: {error}"))
        })?;
        Ok(Self {
            remote: Some(remote).filter(|remote| remote.name != self.slurm.config.cluster),
            recent_queues: Default::default(),
            recent_keys: Default::default(),
            ..self.clone()
        })
    }

    /// The client for the cluster that `ids` are on.
    pub(super) fn route(&self, ids: &[JobId]) -> Result<Self> {
        let mut clusters = ids.iter().map(|id| id.cluster.unwrap_or(self.cluster()));
        match clusters.next().unwrap_or(self.cluster()) {
            first if clusters.any(|other| other != first) => {
                Err(Error::invalid("the jobs of one call must be on one cluster"))
            }
            only if only == self.cluster() => Ok(self.clone()),
            other => self.for_cluster(other),
        }
    }
}

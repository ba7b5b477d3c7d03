//! The only layer that touches Slurm's structs: requests become descriptors, and replies become
//! owned records.
#![allow(unsafe_code)]

mod c_data;
mod failure;
mod load;
mod release;
mod shield;

use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError, RwLock};
use std::time::Instant;

pub use failure::{ALREADY_DONE, JOB_FINISHED};
#[cfg(feature = "launch")]
pub use release::Granted;
pub use release::{Abi, Config, Fault, Remote, Selection};

use crate::spec::Request;
use crate::values::{Error, ErrorKind, Result};

/// The process's libslurm, started and shielded.
pub struct Slurm {
    abi: Box<dyn Abi>,
    pub library: PathBuf,
    pub config: Config,
    /// Why libslurm can no longer be used, once it has tried to end the process.
    stopped: OnceLock<Error>,
    /// libslurm has one choice of cluster for the process. A call that changes it holds this alone.
    direction: RwLock<()>,
    remotes: Mutex<Vec<&'static Remote>>,
}

impl Slurm {
    /// The error for a number that came in a reply.
    pub fn error(&self, code: i32) -> Error {
        failure::explain(self, code, None, &[])
    }

    /// Of the clusters in the list `names`, the one where `request` would start first.
    pub fn remote(
        &self,
        names: &str,
        request: Option<&Request>,
        deadline: Instant,
    ) -> Result<&'static Remote> {
        let mut remotes = self.remotes.lock().unwrap_or_else(PoisonError::into_inner);
        let known = |name: &str| remotes.iter().copied().find(|remote| remote.name == name);
        if let Some(remote) = known(names) {
            return Ok(remote);
        }
        let _alone = self.direction.write().unwrap_or_else(PoisonError::into_inner);
        let chosen = self.guarded(deadline, |abi| abi.choose_cluster(names, request))?;
        if let Some(remote) = known(&chosen.name) {
            self.abi.forget_cluster(chosen);
            return Ok(remote);
        }
        remotes.push(Box::leak(chosen.into()));
        Ok(remotes[remotes.len() - 1])
    }

    /// Makes one call into libslurm, whose network waits end by `deadline`. It is never repeated.
    pub fn call<T>(
        &self,
        remote: Option<&Remote>,
        deadline: Instant,
        call: impl FnOnce(&dyn Abi) -> Result<T, Fault>,
    ) -> Result<T> {
        if remote.is_none() {
            let _shared = self.direction.read().unwrap_or_else(PoisonError::into_inner);
            return self.guarded(deadline, call);
        }
        let _alone = self.direction.write().unwrap_or_else(PoisonError::into_inner);
        self.abi.direct_to(remote);
        let result = self.guarded(deadline, call);
        self.abi.direct_to(None);
        result
    }

    fn guarded<T>(
        &self,
        deadline: Instant,
        call: impl FnOnce(&dyn Abi) -> Result<T, Fault>,
    ) -> Result<T> {
        if let Some(error) = self.stopped.get() {
            return Err(error.clone());
        }
        let outcome = shield::guard(deadline, || call(&*self.abi));
        match outcome.value {
            Some(Ok(value)) => {
                outcome.log.iter().for_each(shield::Line::trace);
                Ok(value)
            }
            Some(Err(Fault::Input(error))) => Err(error),
            Some(Err(Fault::Code(code))) => {
                Err(failure::explain(self, code, outcome.gave_up, &outcome.log))
            }
            None => {
                let cause = failure::joined(&outcome.log);
                let message = format!("libslurm has stopped ({cause}); restart this program");
                Err(self.stopped.get_or_init(|| Error::new(ErrorKind::Library, message)).clone())
            }
        }
    }
}

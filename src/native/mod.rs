//! The only layer that touches Slurm's structs: requests become descriptors, and replies become
//! owned records.
#![allow(unsafe_code)]

mod c_data;
mod failure;
mod load;
mod release;
mod shield;

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Instant;

pub use failure::{ALREADY_DONE, JOB_FINISHED};
pub use release::{Abi, Config, Fault, Selection};

use crate::values::{Error, ErrorKind, Result};

/// The process's libslurm, started and shielded.
pub struct Slurm {
    abi: Box<dyn Abi>,
    pub library: PathBuf,
    pub config: Config,
    /// Why libslurm can no longer be used, once it has tried to end the process.
    stopped: OnceLock<Error>,
}

impl Slurm {
    /// The error for a number that came in a reply.
    pub fn error(&self, code: i32) -> Error {
        failure::explain(self, code, None, &[])
    }

    /// Makes one call into libslurm, whose network waits end by `deadline`. It is never repeated.
    pub fn call<T>(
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

//! Allocations with no script, for the launcher.

use std::ops::RangeInclusive;

use super::Client;
use crate::native::Granted;
use crate::spec::{JobSpec, Request, Submitter};
use crate::values::{Error, JobId, Result};

impl Client {
    /// Asks for nodes, and returns at once with the job and the request as it was resolved.
    pub(crate) fn allocate(&self, spec: &JobSpec) -> Result<(JobId, Request)> {
        let mut request =
            Request::without_script(spec, &self.slurm.config.site, &Submitter::now())?;
        let options = request.options();
        self.check_cli_filter(options.skip_cli_filter)?;
        let batch_only = [
            ("array", options.array.is_some()),
            ("wrap", options.wrap.is_some()),
            ("key", options.key.is_some()),
            ("clusters", options.clusters.is_some()),
            ("output", options.output.is_some()),
            ("error", options.error.is_some()),
            ("export", options.export.is_some()),
            ("job-type", options.job_type.is_some()),
            ("uid", options.uid.is_some()),
            ("test-only", options.reporting.test_only),
        ];
        if let Some((name, _)) = batch_only.iter().find(|(_, given)| *given) {
            return Err(Error::invalid(format!("--{name} is only for batch jobs")));
        }
        self.place(&mut request)?;
        let id = self.submit_once(&mut request, &mut self.patience())?;
        Ok((id, request))
    }

    /// `SrunPortRange`, or just 0 if it is not set.
    pub(crate) fn srun_ports(&self) -> RangeInclusive<u16> {
        self.slurm.config.srun_ports.clone()
    }

    pub(crate) fn granted(&self, id: JobId) -> Result<Granted> {
        self.ask(&mut self.patience(), |abi| abi.granted(id.number))
    }

    pub(crate) fn complete(&self, id: JobId, exit_code: u8) -> Result<()> {
        self.ask(&mut self.patience(), |abi| abi.complete(id.number, u32::from(exit_code) << 8))
    }
}

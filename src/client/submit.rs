//! Submitting a job, and finding out what became of a submission that got no reply.

use std::ffi::OsStr;
use std::thread;
use std::time::{Duration, Instant};

use super::{Client, Patience, notices};
use crate::native::Selection;
use crate::spec::{JobSpec, Request, Submitter};
use crate::values::key::{Key, tag_from};
use crate::values::{Error, ErrorKind, Estimate, Job, JobId, Result, Token};

impl Client {
    /// Submits a batch job, and never makes two.
    ///
    /// Without a [key](JobSpec::key) that is one request. If its reply is lost, the job is looked
    /// for; if it does not turn up, the error is [`ErrorKind::OutcomeUnknown`] and has a
    /// [key](Error::key). Submit the same spec with that key to get the job or else make it.
    pub fn submit(&self, spec: &JobSpec) -> Result<JobId> {
        let request = Request::new(spec, &self.slurm.config.site, &Submitter::now())?;
        let mut patience = Patience::new(request.options().retry_for.or(self.deadline));
        self.submit_request(request, &mut patience)
    }

    /// Checks that `request` may be sent, and returns the client for its cluster.
    pub(super) fn prepare(&self, request: &mut Request) -> Result<Self> {
        let options = request.options();
        if options.reporting.test_only {
            return Err(Error::invalid(
                "with --test-only nothing is submitted; ask for an estimate instead",
            ));
        }
        self.check_cli_filter(options.skip_cli_filter)?;
        let client = self.destination(request)?;
        client.place(request)?;
        if client.remote.is_none() {
            request.notify = notices::address(self, request.options().reporting.wait);
        }
        Ok(client)
    }

    pub(super) fn submit_request(
        &self,
        mut request: Request,
        patience: &mut Patience,
    ) -> Result<JobId> {
        let client = self.prepare(&mut request)?;
        let id = match request.options().key.clone() {
            Some(key) => client.submit_keyed(&mut request, &key, patience)?,
            None => client.submit_once(&mut request, patience)?,
        };
        if request.notify.is_some() {
            notices::expect(id.number);
        }
        if request.options().clusters.is_some() || client.remote.is_some() {
            id.on_cluster(client.cluster())
        } else {
            Ok(id)
        }
    }

    /// Checks a job as the controller would, and says when it would start. Nothing is submitted.
    pub fn estimate(&self, spec: &JobSpec) -> Result<Estimate> {
        let mut request = Request::new(spec, &self.slurm.config.site, &Submitter::now())?;
        self.check_cli_filter(request.options().skip_cli_filter)?;
        let client = self.destination(&request)?;
        client.place(&mut request)?;
        client.ask(&mut self.patience(), |abi| abi.estimate(&request))
    }

    pub(crate) fn check_cli_filter(&self, skip: bool) -> Result<()> {
        let plugins = &self.slurm.config.site.cli_filters;
        if plugins.is_empty() || plugins == "none" || skip || self.site.skip_cli_filter {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Unsupported,
            format!(
                "this site checks or changes jobs with a cli_filter ({plugins}), which runs only inside \
                 sbatch. To submit without it, use --skip-cli-filter, or have the site set \
                 skip_cli_filter = true in slurmlink.toml"
            ),
        ))
    }

    fn destination(&self, request: &Request) -> Result<Self> {
        match (&request.options().clusters, &request.options().key) {
            (None, _) => Ok(self.clone()),
            (Some(names), Some(_)) if names.contains(',') || names == "all" => {
                Err(Error::invalid("--key needs one cluster, or a repeat could choose another"))
            }
            (Some(names), _) => self.choose_cluster(names, Some(request)),
        }
    }

    pub(super) fn submit_once(
        &self,
        request: &mut Request,
        patience: &mut Patience,
    ) -> Result<JobId> {
        let random =
            getrandom::u64().map_err(|error| Error::system("get a random number", error))?;
        request.tag = tag_from(random as u32);
        match self.send(request, patience) {
            Err(error) if error.kind() == ErrorKind::NoReply => {
                let lost =
                    || outcome_unknown(&error, Key::text_for_lost(request.tag, random).as_ref());
                let found = self.look_for_lost(request, patience).ok().flatten();
                found.map(|job| request.id(job.id.number)).ok_or_else(lost)
            }
            sent => sent,
        }
    }

    /// Sends the request until the controller has had it once. After `NoReply` it may have.
    pub(super) fn send(&self, request: &Request, patience: &mut Patience) -> Result<JobId> {
        let accepted = self.ask_once(patience, |abi| abi.submit(request))?;
        accepted.message.lines().for_each(|line| tracing::warn!("{line}"));
        if accepted.is_outside_partition {
            tracing::warn!(
                "job {} asks for more than its partition has, and waits until that changes; \
                 `slurmlink queues` shows the limits",
                accepted.number
            );
        }
        Ok(request.id(accepted.number))
    }

    /// A request that is queued inside the controller can become a job after a look has missed it.
    /// So this looks until the controller has been answering for as long as a request may take.
    pub(super) fn look_for_lost(
        &self,
        request: &Request,
        patience: &Patience,
    ) -> Result<Option<Job>> {
        let mut answering_since = None;
        let mut pause = Duration::from_millis(50);
        loop {
            match self
                .slurm
                .call(self.remote, patience.deadline, |abi| abi.jobs(Selection::User(request.user)))
            {
                Ok(jobs) => {
                    let mut tagged = jobs
                        .into_iter()
                        .filter(|job| job.tag() == Some(request.tag) && job.key.is_none());
                    if let Some(job) = tagged.next_back() {
                        return Ok(Some(job));
                    }
                    if answering_since.get_or_insert_with(Instant::now).elapsed()
                        >= self.slurm.config.message_timeout
                    {
                        return Ok(None);
                    }
                }
                Err(error) if error.is_retryable() => answering_since = None,
                Err(error) => return Err(error),
            }
            if Instant::now() + pause >= patience.deadline {
                return Err(Error::new(
                    ErrorKind::NoReply,
                    "the deadline passed while looking for the job",
                ));
            }
            thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_secs(1));
        }
    }
}

impl Request {
    pub(super) fn id(&self, number: u32) -> JobId {
        let tasks = self.options().array.as_ref().map_or(0, |array| array.count());
        JobId::new(number).with_token(Token::new(self.tag, tasks))
    }
}

pub(super) fn outcome_unknown(cause: &Error, key: &OsStr) -> Error {
    let message = format!(
        "outcome unknown: the job may or may not have been submitted ({cause}). To get it, or \
         submit it if it was not, repeat this with --key={}",
        key.display(),
    );
    Error::new(ErrorKind::OutcomeUnknown, message).with_key(key)
}

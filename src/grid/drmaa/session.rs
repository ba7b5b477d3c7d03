//! A session: the jobs that a program has submitted, until it reaps them.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use nix::sys::eventfd::{EfdFlags, EventFd};

use super::follower::{Ledger, Shared, follow, name_of};
use super::{Code, Result, Template};
use crate::client::{Client, Owners, lock};
use crate::kernel::in_background;
use crate::spec::JobSpec;
use crate::values::{Action, ErrorKind, Job, JobId, JobState, Part};

pub const ANY: &str = "DRMAA_JOB_IDS_SESSION_ANY";
pub const ALL: &str = "DRMAA_JOB_IDS_SESSION_ALL";

/// A caller that asks after each of its jobs in turn gets all the answers from one look this old.
const FRESH: Duration = Duration::from_millis(500);
/// How many reaped jobs are remembered as such. Slurm forgets them soon anyway.
const MOST_REAPED: usize = 100_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Control {
    Suspend,
    Resume,
    Hold,
    Release,
    Terminate,
}

pub struct Session {
    client: Client,
    shared: Arc<Shared>,
    look: Mutex<Option<(Instant, HashMap<String, Job>)>>,
    reaped: Mutex<HashSet<String>>,
    /// The keys of submissions whose outcome is unknown, for when the caller tries them again.
    unsettled: Mutex<HashMap<Submission, OsString>>,
}

type Submission = (Template, Option<String>);

impl Session {
    pub fn open(contact: &str) -> Result<Self> {
        let failed = |error: &dyn ToString| Code::InitFailed.because(error.to_string());
        let client = Client::open().map_err(|error| failed(&error))?;
        if !["", client.cluster()].contains(&contact) {
            return Err(Code::InvalidContact
                .because(format_args!("the contact is {} or nothing", client.cluster())));
        }
        // While it exists, jobs ask for the controller's notice of their end.
        let watcher = client.watch(Owners::Nobody).map_err(|error| failed(&error))?;
        let bell = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)
            .map_err(|error| failed(&error))?;
        let shared = Arc::new(Shared { ledger: Mutex::default(), changed: Condvar::new(), bell });
        let theirs = (client.clone(), shared.clone());
        in_background(move || follow(&theirs.0, watcher, &theirs.1))
            .map_err(|error| failed(&error))?;
        Ok(Self {
            client,
            shared,
            look: Mutex::default(),
            reaped: Mutex::default(),
            unsettled: Mutex::default(),
        })
    }

    /// Those who wait get an error. The jobs go on.
    pub fn close(&self) {
        lock(&self.shared.ledger).is_closed = true;
        let _ = self.shared.bell.write(1);
        self.shared.changed.notify_all();
    }

    pub fn contact(&self) -> String {
        self.client.cluster().into()
    }

    pub fn release(&self) -> crate::Release {
        self.client.release()
    }

    pub fn run_job(&self, template: &Template) -> Result<String> {
        let spec = template.spec(&self.client, false)?;
        if spec.given("array").is_some() {
            return Err(Code::InvalidValue.because("for --array, use drmaa_run_bulk_jobs"));
        }
        let id = self.submit(template, None, spec)?;
        Ok(self.add([id]).remove(0))
    }

    pub fn run_bulk_jobs(
        &self,
        template: &Template,
        first: i32,
        last: i32,
        step: i32,
    ) -> Result<Vec<String>> {
        if first < 0 || last < first || step < 1 {
            return Err(Code::InvalidArgument
                .because(format_args!("{first} to {last} by {step} is not a range of indices")));
        }
        let (range, mut spec) =
            (format!("{first}-{last}:{step}"), template.spec(&self.client, true)?);
        spec.set("array", Some(&range))?;
        let array = self.submit(template, Some(range), spec)?.canonical();
        Ok(self.add((first..=last).step_by(step as usize).map(|index| array.task(index as u32))))
    }

    pub fn job(&self, name: &str) -> Result<Job> {
        let mut look = lock(&self.look);
        let ledger = lock(&self.shared.ledger);
        if let Some(job) = ledger.ended.get(name) {
            return Ok(job.clone());
        }
        let own = ledger.running.get(name).copied();
        let is_stale = look.as_ref().is_none_or(|(at, _)| at.elapsed() > FRESH);
        let others = ledger.running.values().filter(|id| id.cluster.is_none());
        let all: Option<Vec<_>> = (own.is_some() && is_stale).then(|| others.copied().collect());
        drop(ledger);
        if let Some(all) = all {
            let jobs = self.client.jobs(&all)?.into_iter().map(|job| (name_of(job.id), job));
            *look = Some((Instant::now(), jobs.collect()));
        }
        let seen =
            look.as_ref().and_then(|(_, jobs)| jobs.get(name)).filter(|_| own.is_some()).cloned();
        drop(look);
        let job = seen.map_or_else(
            || Ok::<_, super::Failure>(self.client.job(own.map_or_else(|| parse(name), Ok)?)?),
            Ok,
        )?;
        match job.state == JobState::Unknown && own.is_none() {
            true => Err(Code::InvalidJob.because(format_args!("Slurm does not know job {name}"))),
            false => Ok(job),
        }
    }

    pub fn control(&self, name: &str, control: Control) -> Result<()> {
        let (action, inconsistent) = match control {
            Control::Suspend => (Action::Suspend, Code::SuspendInconsistent),
            Control::Resume => (Action::Resume, Code::ResumeInconsistent),
            Control::Hold => (Action::Hold, Code::HoldInconsistent),
            Control::Release => (Action::Release, Code::ReleaseInconsistent),
            Control::Terminate => (Action::Cancel, Code::Denied),
        };
        let ids: Vec<_> = match (name, lock(&self.shared.ledger)) {
            (ALL, ledger) => ledger.running.values().copied().collect(),
            (_, ledger) if ledger.ended.contains_key(name) && action == Action::Cancel => {
                Vec::new()
            }
            (_, ledger) => vec![ledger.running.get(name).copied().map_or_else(|| parse(name), Ok)?],
        };
        let mut by_cluster = HashMap::<_, Vec<_>>::new();
        ids.into_iter().for_each(|id| by_cluster.entry(id.cluster).or_default().push(id));
        for mut ids in by_cluster.into_values() {
            // Slurm would take a hold of a running job, to apply if it is ever requeued.
            if matches!(control, Control::Hold | Control::Release) {
                let jobs = self.client.jobs(&ids)?;
                let waiting: HashSet<_> = jobs
                    .iter()
                    .filter(|job| job.state == JobState::Pending)
                    .flat_map(|job| [job.id.plain(), JobId::new(job.id.number)])
                    .collect();
                ids.retain(|id| waiting.contains(&id.plain()));
                // That look has checked their tokens, which would cost another.
                ids.iter_mut().for_each(|id| id.token = None);
                if ids.is_empty() && name != ALL {
                    let code = if jobs[0].state == JobState::Unknown {
                        Code::InvalidJob
                    } else {
                        inconsistent
                    };
                    return Err(code.because(format_args!("job {name} is {}", jobs[0].state)));
                }
            }
            lock(&self.shared.ledger).actors += 1;
            let results = self.client.act_on_many(&ids, &action);
            lock(&self.shared.ledger).actors -= 1;
            let _ = self.shared.bell.write(1);
            lock(&self.look).take();
            for error in results?.into_iter().filter_map(|result| result.err()) {
                match error.kind() {
                    ErrorKind::Rejected | ErrorKind::NoSuchJob if name == ALL => {}
                    ErrorKind::Rejected => return Err(inconsistent.because(error)),
                    _ => return Err(error.into()),
                }
            }
        }
        Ok(())
    }

    /// Waits for the job, or for any, and reaps it.
    pub fn wait(&self, name: &str, timeout: Option<Duration>) -> Result<(String, Job)> {
        self.adopt(&[name])?;
        let ended = self.until(timeout, |ledger| {
            let mut names =
                std::iter::from_fn(|| if name == ANY { ledger.order.pop_front() } else { None })
                    .chain([name.to_owned()]);
            if let Some(ended) = names.find_map(|name| ledger.ended.remove_entry(&name)) {
                return Some(Ok(ended));
            }
            let is_left = if name == ANY {
                !ledger.running.is_empty()
            } else {
                ledger.running.contains_key(name)
            };
            (!is_left).then(|| {
                Err(Code::InvalidJob
                    .because("there is no such job to wait for; it may have been reaped"))
            })
        })?;
        self.note_reaped([ended.0.clone()]);
        Ok(ended)
    }

    pub fn synchronize(
        &self,
        names: &[&str],
        timeout: Option<Duration>,
        dispose: bool,
    ) -> Result<()> {
        let reaped: HashSet<&str> =
            names.iter().copied().filter(|&name| lock(&self.reaped).contains(name)).collect();
        let names: Vec<&str> =
            names.iter().copied().filter(|name| !reaped.contains(name)).collect();
        self.adopt(&names)?;
        let mut all: Vec<String> =
            names.iter().filter(|&&name| name != ALL).map(|&name| name.into()).collect();
        if names.contains(&ALL) {
            let ledger = lock(&self.shared.ledger);
            all.extend(ledger.running.keys().chain(ledger.ended.keys()).cloned());
        }
        let mut left = &all[..];
        self.until(timeout, |ledger| {
            left = &left[left
                .iter()
                .position(|name| ledger.running.contains_key(name))
                .unwrap_or(left.len())..];
            left.is_empty().then(|| {
                all.iter().filter(|_| dispose).for_each(|name| _ = ledger.ended.remove(name));
                Ok(())
            })
        })?;
        self.note_reaped(all.into_iter().filter(|_| dispose));
        Ok(())
    }

    /// A caller that is told to try later does so with the same template, and must not get a twin.
    fn submit(
        &self,
        template: &Template,
        range: Option<String>,
        mut spec: JobSpec,
    ) -> Result<JobId> {
        let mut unsettled = lock(&self.unsettled);
        let earlier = (!unsettled.is_empty())
            .then(|| unsettled.remove(&(template.clone(), range.clone())))
            .flatten();
        drop(unsettled);
        if let Some(key) = &earlier {
            spec = spec.key(key);
        }
        let is_heterogeneous = spec.settings.len() > 1;
        let submitted = self.client.submit(&spec).map_err(|error| {
            match error.key().map(Into::into).or(earlier) {
                Some(key) => {
                    lock(&self.unsettled).insert((template.clone(), range), key);
                    Code::TryLater.because(format_args!(
                        "the job may exist; submitting the same template again is safe ({error})"
                    ))
                }
                None => error.into(),
            }
        })?;
        // The first component runs the command.
        Ok(if is_heterogeneous { submitted.with_part(Part::Component(0)) } else { submitted })
    }

    fn add(&self, ids: impl IntoIterator<Item = JobId>) -> Vec<String> {
        let mut ledger = lock(&self.shared.ledger);
        let ids: Vec<_> = ids.into_iter().collect();
        let names: Vec<_> = ids.iter().copied().map(name_of).collect();
        ledger.running.extend(names.iter().cloned().zip(ids.iter().copied()));
        ledger.unfollowed.extend(ids);
        if ledger.waiters > 0 {
            let _ = self.shared.bell.write(1);
        }
        names
    }

    /// Takes in the jobs of an earlier session, as a gateway needs after its restart.
    fn adopt(&self, names: &[&str]) -> Result<()> {
        let ledger = lock(&self.shared.ledger);
        let is_new = |name: &str| {
            ![ANY, ALL].contains(&name)
                && !ledger.running.contains_key(name)
                && !ledger.ended.contains_key(name)
        };
        let mut new: Vec<_> = names.iter().filter(|name| is_new(name)).collect();
        drop(ledger);
        new.retain(|name| !lock(&self.reaped).contains(**name));
        let ids = new.iter().map(|name| parse(name)).collect::<Result<Vec<_>>>()?;
        let jobs = self.client.jobs(&ids)?;
        let known: HashSet<_> = jobs
            .iter()
            .filter(|job| job.state != JobState::Unknown)
            .map(|job| job.id.plain())
            .collect();
        if let Some(id) = ids.iter().find(|id| !known.contains(&id.plain())) {
            return Err(Code::InvalidJob.because(format_args!("Slurm knows no single job {id}")));
        }
        self.add(ids);
        Ok(())
    }

    fn note_reaped(&self, names: impl IntoIterator<Item = String>) {
        let mut reaped = lock(&self.reaped);
        if reaped.len() > MOST_REAPED {
            reaped.clear();
        }
        reaped.extend(names);
        drop(reaped);
        let ledger = &mut *lock(&self.shared.ledger);
        if ledger.order.len() > 2 * ledger.ended.len() {
            ledger.order.retain(|name| ledger.ended.contains_key(name));
        }
        self.shared.changed.notify_all();
    }

    fn until<T>(
        &self,
        timeout: Option<Duration>,
        mut answer: impl FnMut(&mut Ledger) -> Option<Result<T>>,
    ) -> Result<T> {
        let (began, mut ledger) = (Instant::now(), lock(&self.shared.ledger));
        // Even a caller who does not wait gives a job that has never been looked at a moment.
        let least =
            if ledger.unfollowed.is_empty() { Duration::ZERO } else { Duration::from_millis(20) };
        let _ = self.shared.bell.write(1);
        ledger.waiters += 1;
        let result = loop {
            let left = timeout.map_or(Duration::from_secs(3600), |timeout| {
                timeout.max(least).saturating_sub(began.elapsed())
            });
            match (answer(&mut ledger), &ledger.fault) {
                (Some(result), _) => break result,
                _ if ledger.is_closed => {
                    break Err(Code::NoActiveSession.because("the session has ended"));
                }
                (_, Some(fault)) => break Err(fault.clone().into()),
                _ if left.is_zero() => break Err(Code::Timeout.because("the wait timed out")),
                _ => {
                    ledger = self
                        .shared
                        .changed
                        .wait_timeout(ledger, left)
                        .unwrap_or_else(PoisonError::into_inner)
                        .0
                }
            }
        };
        ledger.waiters -= 1;
        result
    }
}

fn parse(name: &str) -> Result<JobId> {
    name.replacen('.', ";", 1)
        .parse()
        .map_err(|error: crate::Error| Code::InvalidJob.because(error))
}

//! A spec resolved against its submitter and site: everything that goes to the controller.

use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nix::unistd::{Uid, User, getgid, getuid};
use slurm_sys::Release;

use super::forms::flag;
use super::options::Options;
use super::tres::Tres;
use super::{JobSpec, Submitter, counts, environment};
use crate::values::key::{Candidate, Key};
use crate::values::{Environment, Error, ErrorKind, JobType, Result};

/// What the installed Slurm and its configuration decide about a submission.
#[derive(Debug)]
pub struct Site {
    pub release: Release,
    /// `None` at a configless site.
    pub config_file: Option<PathBuf>,
    /// `PropagateResourceLimits`.
    pub propagated_limits: String,
    /// `PropagateResourceLimitsExcept`.
    pub unpropagated_limits: String,
    /// `MpiParams`.
    pub mpi_parameters: String,
    /// `SchedulerParameters`.
    pub scheduler_parameters: String,
    /// `SlurmctldParameters`.
    pub controller_parameters: String,
    /// `CpuFreqGovernors`.
    pub governors: u32,
    /// `CpuFreqDef`.
    pub default_governor: u32,
    /// `MaxArraySize`.
    pub array_size: u32,
    /// `JobFileAppend`.
    pub appends_output: bool,
    /// `CliFilterPlugins`.
    pub cli_filters: String,
}

impl Site {
    pub fn largest_script(&self) -> usize {
        self.scheduler_number("max_script_size=").unwrap_or(4 << 20)
    }

    /// How many tasks an array that starts at 0 may have.
    pub fn largest_array(&self) -> usize {
        self.scheduler_number("max_array_tasks=")
            .unwrap_or(usize::MAX)
            .min(self.array_size as usize)
    }

    fn scheduler_number(&self, prefix: &str) -> Option<usize> {
        self.scheduler_parameters
            .split(',')
            .find_map(|item| item.trim().strip_prefix(prefix)?.parse().ok())
    }
}

/// A plain job, or one component of a heterogeneous one.
pub struct Component {
    /// With the counts derived, the name filled in and the paths made absolute.
    pub options: Options,
    pub tres: Tres,
    pub least_cpus: u32,
}

pub struct Request {
    /// There is at least one.
    pub components: Vec<Component>,
    /// Otherwise it is for nodes alone, on which the caller starts the work.
    pub is_batch: bool,
    pub script: Option<Arc<CString>>,
    /// The script's path and its arguments.
    pub command: Vec<OsString>,
    pub environment: Environment,
    pub submit_line: Option<OsString>,
    pub user: u32,
    pub group: u32,
    /// What tells this submission from any other.
    pub tag: u32,
    /// If it is to be held until it is chosen among the jobs with its key.
    pub candidate: Option<Candidate>,
    /// The host and port for the controller's notice of the job's end.
    pub notify: Option<(String, u16)>,
}

impl Request {
    pub fn new(spec: &JobSpec, site: &Site, submitter: &Submitter) -> Result<Self> {
        let mut request = Self { is_batch: true, ..Self::without_script(spec, site, submitter)? };
        if request.options().flags & flag::EXTERNAL != 0 {
            if spec.script.is_some() || request.options().wrap.is_some() {
                return Err(Error::invalid("an --external job has no script"));
            }
            request.environment = Environment::default();
            return Ok(request);
        }
        let script = script_text(spec, request.options())?;
        let (size, largest) = (script.as_bytes().len(), site.largest_script());
        if size > largest {
            return Err(Error::invalid(format!(
                "the script has {size} bytes, and this site's max_script_size is {largest}"
            )));
        }
        request.script = Some(script);
        Ok(request)
    }

    pub fn without_script(spec: &JobSpec, site: &Site, submitter: &Submitter) -> Result<Self> {
        let (own, here) = (submitter.environment(spec), submitter.directory(spec)?);
        let path = spec.script.as_ref().and_then(|script| script.path.as_deref());
        let host_file = own.get("SLURM_HOSTFILE").map(|file| file.to_string_lossy().into_owned());
        let all = spec.options(own, site.release)?.into_iter();
        let components =
            all.map(|options| Component::new(options, spec, &here, host_file.clone(), site));
        let mut components = components.collect::<Result<Vec<_>>>()?;

        let options = &components[0].options;
        let stranger = stranger(options)?;
        // The submitter's variables may hold its secrets, so another user gets them only on request.
        let shares = stranger.is_none() || spec.environment.is_some() || options.export.is_some();
        let mut environment =
            environment::for_job(shares.then(|| own.clone()), &components, submitter, &here, site)?;
        if let Some(user) = stranger.as_ref().filter(|_| !shares) {
            ["USER", "LOGNAME"].iter().for_each(|name| environment.set(name, &user.name));
            environment.set("HOME", &user.dir);
            environment.set("SHELL", &user.shell);
            environment.set("PATH", "/usr/local/bin:/usr/bin:/bin");
        }
        for (name, value) in &spec.variables {
            environment.set(checked_name(name)?, value);
        }
        let group =
            options.gid.unwrap_or(stranger.as_ref().map_or(getgid(), |user| user.gid).as_raw());
        components
            .iter_mut()
            .for_each(|part| _ = part.options.name.get_or_insert_with(|| "sbatch".into()));

        // The node replaces the first word with its own copy of the script.
        let first =
            path.map(OsString::from).or((!spec.arguments.is_empty()).then(|| "script".into()));
        Ok(Self {
            components,
            is_batch: false,
            script: None,
            command: first.into_iter().chain(spec.arguments.iter().cloned()).collect(),
            environment,
            submit_line: spec.submit_line.clone(),
            user: stranger.map_or(getuid(), |user| user.uid).as_raw(),
            group,
            tag: 0,
            candidate: None,
            notify: None,
        })
    }

    /// The first component's, which speak for the whole job.
    pub fn options(&self) -> &Options {
        &self.components[0].options
    }

    /// Adds `conditions` to the job's own dependencies, and has Slurm cancel it if they fail.
    pub fn depend_on(&mut self, conditions: &str) -> Result<()> {
        const LONGEST: usize = 128 << 10;
        if conditions.is_empty() {
            return Ok(());
        }
        let mut list = OsString::from(conditions);
        match &self.options().dependency {
            Some(own) if own.as_bytes().contains(&b'?') => {
                return Err(Error::invalid(
                    "Slurm cannot join a --dependency that has `?` to others",
                ));
            }
            Some(own) if !own.is_empty() => list.extend([OsStr::new(","), own]),
            _ => {}
        }
        // It is also a variable, and the kernel takes none longer.
        if list.len() + 32 > LONGEST {
            return Err(Error::invalid(
                "it waits for more jobs than fit in Slurm's 128 KiB; put steps between",
            ));
        }
        self.environment.set("SLURM_JOB_DEPENDENCY", &list);
        for Component { options, .. } in &mut self.components {
            options.dependency = Some(list.clone());
            if options.flags & flag::KEEP_ON_INVALID_DEPENDENCY == 0 {
                options.flags |= flag::KILL_ON_INVALID_DEPENDENCY;
            }
        }
        Ok(())
    }

    pub fn stand_as_candidate(&mut self, key: Key) {
        let Options { hold, mail_user, priority, .. } = self.options();
        self.candidate = Some(Candidate {
            stays_held: *hold,
            priority: *priority,
            mail_user: mail_user.clone().unwrap_or_default(),
        });
        self.tag = key.tag;
        // Holding one component holds the job.
        let first = &mut self.components[0].options;
        first.input = first.input.as_ref().map(|input| key.spell(input));
        first.hold = true;
    }
}

impl Component {
    fn new(
        mut options: Options,
        spec: &JobSpec,
        here: &Path,
        host_file: Option<String>,
        site: &Site,
    ) -> Result<Self> {
        check(&options, site)?;
        if let Some(frequency) = &mut options.cpu_frequency {
            frequency.govern(site).map_err(|error| error.at("--cpu-freq"))?;
        }
        options.name = name(spec, &options).map(Into::into);
        let directory = options.directory.as_ref().map_or(here.into(), |dir| here.join(dir));
        options.input.get_or_insert_with(|| "/dev/null".into());
        for file in
            [&mut options.input, &mut options.output, &mut options.error].into_iter().flatten()
        {
            *file = directory.join(&file).into();
        }
        options.directory = Some(directory.into());
        let tres = Tres::derive(&mut options, site.release)?;
        let least_cpus = counts::derive(&mut options, host_file, site.release)?;
        Ok(Self { options, tres, least_cpus })
    }
}

/// A script from standard input gives none.
pub fn name<'a>(spec: &'a JobSpec, options: &'a Options) -> Option<&'a OsStr> {
    let given = options.name.as_deref().or(spec.default_name.as_deref());
    given.or_else(|| match &spec.script {
        _ if options.wrap.is_some() => Some(OsStr::new("wrap")),
        _ if options.flags & flag::EXTERNAL != 0 => Some(OsStr::new("external")),
        script => script.as_ref()?.path.as_ref()?.file_name(),
    })
}

/// What sbatch refuses by itself, and the controller would take.
fn check(options: &Options, site: &Site) -> Result<()> {
    let release = site.release;
    let manages_steps = options.flags & flag::STEP_MANAGER != 0
        || site.controller_parameters.contains("enable_stepmgr");
    let faults = [
        (
            options.mpi.is_some() && options.job_type != Some(JobType::Mpi),
            "--mpi-flavour needs --job-type=mpi",
        ),
        (options.reserved_ports.is_some() && !manages_steps, "--resv-ports needs --stepmgr"),
        (
            release >= Release::V23_02
                && options
                    .tasks_per_core
                    .zip(options.threads_per_core)
                    .is_some_and(|(tasks, threads)| tasks > threads),
            "--ntasks-per-core cannot be more than --threads-per-core",
        ),
        (
            options.flags & flag::ONE_TASK_PER_SHARING != 0
                && !options
                    .tres_per_task
                    .as_ref()
                    .is_some_and(|list| list.contains("shard") || list.contains("mps")),
            "--gres-flags=one-task-per-sharing needs a shared GRES in --tres-per-task",
        ),
    ];
    super::refuse_first(&faults)
}

/// The user that the job is for, if that is not the submitter.
fn stranger(options: &Options) -> Result<Option<User>> {
    if options.uid.or(options.gid).is_some() && !getuid().is_root() {
        return Err(Error::new(ErrorKind::Denied, "only root may use --uid and --gid"));
    }
    let other = options.uid.filter(|&uid| uid != getuid().as_raw());
    let known = |uid| {
        User::from_uid(Uid::from_raw(uid))
            .ok()
            .flatten()
            .ok_or_else(|| Error::invalid(format!("--uid: there is no user {uid}")))
    };
    other.map(known).transpose()
}

pub fn checked_name(name: &OsStr) -> Result<&OsStr> {
    let fits = !name.is_empty() && !name.as_bytes().contains(&b'=');
    fits.then_some(name)
        .ok_or_else(|| Error::invalid(format!("{name:?} cannot be a variable's name")))
}

pub fn script_text(spec: &JobSpec, options: &Options) -> Result<Arc<CString>> {
    let with_nul = |_| Error::invalid("a script cannot hold a NUL byte");
    let script = match (&spec.script, &options.wrap) {
        (Some(script), None) => script.text.clone(),
        (None, Some(command)) => {
            // The same bytes as sbatch stores, for tools that look at a job's script.
            let head = b"#!/bin/sh\n# This script was created by sbatch --wrap.\n\n";
            CString::new([head, command.as_bytes(), b"\n"].concat()).map_err(with_nul)?.into()
        }
        (Some(_), Some(_)) => return Err(Error::invalid("a job has a script or --wrap, not both")),
        (None, None) => {
            return Err(Error::invalid("the job has nothing to run: give a script or --wrap"));
        }
    };
    let Some(file) = &options.burst_buffer_file else { return Ok(script) };
    let directives = std::fs::read(file).map_err(|error| {
        Error::invalid(format!("--bbf: cannot read {}: {error}", file.display()))
    })?;
    let mut halves = script.as_bytes().splitn(2, |&byte| byte == b'\n');
    let pieces = [
        halves.next().unwrap_or_default(),
        directives.strip_suffix(b"\n").unwrap_or(&directives),
        halves.next().unwrap_or_default(),
    ];
    Ok(CString::new(pieces.join(&b'\n')).map_err(with_nul)?.into())
}

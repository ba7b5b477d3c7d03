//! A spec resolved against its submitter and site: everything that goes to the controller.

use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use slurm_sys::Release;

use super::JobSpec;
use super::counts::Counts;
use super::environment;
use super::options::{Options, on};
use crate::values::key::{Candidate, Key};
use crate::values::{Environment, Error, ErrorKind, Result};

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
}

impl Site {
    pub fn propagates(&self, limit: &str) -> bool {
        let names = |list: &str| {
            list.split(',').any(|name| name == "ALL" || name.trim_start_matches("RLIMIT_") == limit)
        };
        match &*self.unpropagated_limits {
            "" => names(&self.propagated_limits),
            exceptions => !names(exceptions),
        }
    }
}

pub struct Request {
    /// With the name filled in and the paths made absolute.
    pub options: Options,
    pub counts: Counts,
    pub tres_per_task: Option<String>,
    pub script: Arc<CString>,
    /// The script's path and its arguments.
    pub command: Vec<OsString>,
    pub environment: Environment,
    pub submit_line: Option<OsString>,
    pub input: OsString,
    /// What tells this submission from any other.
    pub tag: u32,
    /// If it is to be held until it is chosen among the jobs with its key.
    pub candidate: Option<Candidate>,
    /// The host and port for the controller's notice of the job's end.
    pub notify: Option<(String, u16)>,
}

impl Request {
    pub fn new(spec: &JobSpec, site: &Site) -> Result<Self> {
        let mut own = Environment::of_process();
        let mut options = spec.effective_options(&own)?;
        let here = std::env::current_dir()
            .map_err(|error| Error::system("find the working directory", error))?;
        let script = script_text(spec, &options)?;
        let path = spec.script.as_ref().and_then(|script| script.path.as_deref());

        let default_name = match path.and_then(Path::file_name) {
            _ if options.wrap.is_some() => Some(OsStr::new("wrap")),
            name => name,
        };
        options.name = options.name.or(default_name.map(Into::into));
        let directory = options.directory.as_ref().map_or(here.clone(), |dir| here.join(dir));
        for file in [&mut options.output, &mut options.error].into_iter().flatten() {
            *file = if file.eq_ignore_ascii_case("none") {
                "/dev/null".into()
            } else {
                directory.join(&file).into()
            };
        }
        options.directory = Some(directory.into());

        let counts = Counts::derive(&options, site.release)?;
        environment::add_submitter(&mut own, &here, site);
        let mut environment = environment::for_job(own, &options, &counts, site);
        for (name, value) in &spec.variables {
            if name.is_empty() || name.as_bytes().contains(&b'=') {
                return Err(Error::invalid(format!("{name:?} cannot be a variable's name")));
            }
            environment.set(name, value);
        }
        options.name.get_or_insert_with(|| "sbatch".into());

        // The node replaces the first word with its own copy of the script.
        let first =
            path.map(OsString::from).or((!spec.arguments.is_empty()).then(|| "script".into()));
        Ok(Self {
            tres_per_task: tres_per_task(&options, site.release),
            options,
            counts,
            script,
            command: first.into_iter().chain(spec.arguments.iter().cloned()).collect(),
            environment,
            submit_line: spec.submit_line.clone(),
            input: "/dev/null".into(),
            tag: 0,
            candidate: None,
            notify: None,
        })
    }

    pub fn stand_as_candidate(&mut self, key: Key) {
        self.tag = key.tag;
        self.input = key.spell(&self.input);
        self.candidate =
            Some(Candidate { stays_held: on(self.options.hold), mail_user: String::new() });
        self.options.hold = Some(true);
    }
}

pub fn tres_per_task(options: &Options, release: Release) -> Option<String> {
    let cpus = options.cpus_per_task.filter(|_| release >= Release::V23_11)?;
    Some(format!("cpu{}{cpus}", if release < Release::V24_05 { ':' } else { '=' }))
}

fn script_text(spec: &JobSpec, options: &Options) -> Result<Arc<CString>> {
    match (&spec.script, &options.wrap) {
        (Some(script), None) => match script.foreign_directive {
            Some(line) if !on(options.ignore_pbs) => Err(Error::new(
                ErrorKind::Unsupported,
                format!(
                    "line {line}: slurmlink does not support #PBS and #BSUB directives; \
                     --ignore-pbs submits the script without them"
                ),
            )),
            _ => Ok(script.text.clone()),
        },
        (None, Some(command)) => {
            // The same bytes as sbatch stores, for tools that look at a job's script.
            let head = b"#!/bin/sh\n# This script was created by sbatch --wrap.\n\n";
            let text = CString::new([head, command.as_bytes(), b"\n"].concat());
            Ok(text.map_err(|_| Error::invalid("--wrap cannot hold a NUL byte"))?.into())
        }
        (Some(_), Some(_)) => Err(Error::invalid("a job has a script or --wrap, not both")),
        (None, None) => Err(Error::invalid("the job has nothing to run: give a script or --wrap")),
    }
}

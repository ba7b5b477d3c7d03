//! Folding jobs that ask for the same resources into job arrays.

use std::collections::HashMap;
use std::ffi::{CString, OsStr, OsString};
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;

use super::dispatcher::{Dispatcher, Task};
use super::forms::flag;
use super::request::{self, Request, Site};
use super::{JobSpec, Options, Submitter};
use crate::values::{Environment, Result};

/// Sorts jobs into arrays. `T` is whatever the caller knows a job by.
pub struct Folder<'a, T> {
    site: &'a Site,
    submitter: &'a Submitter,
    /// Where in `arrays` the one that takes jobs of each kind is.
    open: HashMap<Kind, usize>,
    arrays: Vec<Array<T>>,
    bytes: usize,
}

/// What the jobs of one array must share: their resources, and the variables that Slurm acts on.
type Kind = (Options, Vec<u8>);

struct Array<T> {
    first: Request,
    variables: HashMap<OsString, OsString>,
    dispatcher: Dispatcher,
    has_one_name: bool,
    jobs: Vec<T>,
}

/// What a job need not share with the rest of its array.
struct Own {
    script: Arc<CString>,
    name: OsString,
    directory: OsString,
    streams: [Option<OsString>; 3],
    /// `None` if it is what any job with the same resources gets by default.
    environment: Option<Environment>,
}

impl<'a, T> Folder<'a, T> {
    pub fn new(site: &'a Site, submitter: &'a Submitter) -> Self {
        Self { site, submitter, open: HashMap::new(), arrays: Vec::new(), bytes: 0 }
    }

    /// About how much memory the jobs take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Adds a job, or gives it back if it cannot be folded. Submitting it singly tells of any fault.
    pub fn add(&mut self, spec: &JobSpec, job: T) -> Option<T> {
        let Ok(Some((kind, own))) = self.divide(spec) else { return Some(job) };
        let mut index = self.open.get(&kind).copied();
        if !index.is_some_and(|index| self.join(index, spec, &own)) {
            let Ok(first) = Request::new(spec, self.site, self.submitter) else { return Some(job) };
            self.arrays.push(Array::new(first, self.site));
            if !self.join(self.arrays.len() - 1, spec, &own) {
                self.arrays.pop();
                return Some(job);
            }
            self.bytes += 32 << 10;
            self.open.insert(kind, *index.insert(self.arrays.len() - 1));
        }
        self.arrays[index?].jobs.push(job);
        None
    }

    /// Each array's jobs and its request. One that has a single job is just that job.
    pub fn finish(self) -> impl Iterator<Item = (Vec<T>, Request)> + use<T> {
        self.arrays.into_iter().map(Array::finish)
    }

    fn join(&mut self, index: usize, spec: &JobSpec, own: &Own) -> bool {
        let array = &mut self.arrays[index];
        let mut task = Task {
            script: &own.script,
            arguments: &spec.arguments,
            name: &own.name,
            directory: &own.directory,
            streams: own.streams.each_ref().map(Option::as_deref),
            set: Vec::new(),
            unset: Vec::new(),
        };
        if let Some(environment) = &own.environment {
            let mut shared = 0;
            for (name, value) in environment.iter() {
                let usual = array.variables.get(name);
                shared += usize::from(usual.is_some());
                task.set.extend(usual.is_none_or(|usual| usual != value).then_some((name, value)));
            }
            let names = array.variables.keys().filter(|_| shared < array.variables.len());
            task.unset
                .extend(names.filter(|name| environment.get(name).is_none()).map(|name| &**name));
        }
        let before = array.dispatcher.size();
        let joined = array.jobs.len() < self.site.largest_array() && array.dispatcher.add(&task);
        array.has_one_name &= !joined || array.first.options().name.as_ref() == Some(&own.name);
        self.bytes += array.dispatcher.size() - before;
        joined
    }

    fn divide(&self, spec: &JobSpec) -> Result<Option<(Kind, Own)>> {
        let mut all = spec.options(self.submitter.environment(spec), self.site.release)?;
        let Some(mut options) = all.pop().filter(|options| all.is_empty() && can_fold(options))
        else {
            return Ok(None);
        };
        let is_usual = options.export.is_none()
            && options.export_file.is_none()
            && spec.variables.is_empty()
            && spec.environment.is_none()
            && spec.submit_directory.is_none();
        let environment = match is_usual {
            true => None,
            false => Some(Request::without_script(spec, self.site, self.submitter)?.environment),
        };
        let variables = environment.as_ref().map(|it| for_slurm(it, options.export.as_deref()));
        let mut directory = self.submitter.directory(spec)?;
        directory.extend(options.directory.take());
        let own = Own {
            script: request::script_text(spec, &options)?,
            name: request::name(spec, &options).unwrap_or(OsStr::new("sbatch")).into(),
            directory: directory.into(),
            streams: [options.input.take(), options.output.take(), options.error.take()],
            environment,
        };
        (options.name, options.wrap, options.export, options.export_file) = Default::default();
        Ok(Some(((options, variables.unwrap_or_default()), own)))
    }
}

/// Slurm treats an array as one job in mail and in some dependencies, and the rest either is no
/// plain job or would not run the dispatcher as it is.
fn can_fold(options: &Options) -> bool {
    let by_name_or_index = options.dependency.as_ref().is_some_and(|list| {
        ["singleton", "aftercorr"].iter().any(|kind| list.as_encoded_bytes().contains_str(kind))
    });
    !by_name_or_index
        && options.mail_type == 0
        && options.array.is_none()
        && options.key.is_none()
        && options.job_type.is_none()
        && options.clusters.is_none()
        && options.container.is_none()
        && options.burst_buffer.is_none()
        && options.flags & flag::EXTERNAL == 0
}

/// The part of `environment` that the node reads or replaces before the script starts.
fn for_slurm(environment: &Environment, export: Option<&OsStr>) -> Vec<u8> {
    const PREFIXES: &str =
        "SLURM _SLURM SPANK CUDA_VISIBLE ROCR_VISIBLE GPU_DEVICE ZE_AFFINITY HOSTNAME ENVIRONMENT";
    const OWN: [&str; 3] = ["SLURM_EXPORT_ENV", "SLURM_JOB_NAME", "SLURM_SUBMIT_DIR"];
    let prefixes: Vec<_> = PREFIXES.split(' ').collect();
    // What such a job does not name comes from a login shell, and cannot be put back by a task.
    let is_on_login = export.is_some_and(|list| {
        !list.as_encoded_bytes().split_str(",").any(|item| item.eq_ignore_ascii_case(b"ALL"))
    });
    let mut bytes = vec![0];
    for (name, value) in environment.iter().filter(|(name, _)| !OWN.iter().any(|own| name == own)) {
        let (name, value) = (name.as_encoded_bytes(), value.as_encoded_bytes());
        if prefixes.iter().any(|prefix| name.starts_with_str(prefix)) {
            [name, b"=", value, b"\0"].iter().for_each(|piece| bytes.extend(*piece));
        } else if is_on_login {
            bytes.extend(name.iter().chain(b"\0"));
        }
    }
    bytes
}

impl<T> Array<T> {
    fn new(first: Request, site: &Site) -> Self {
        let appends = first.options().open_mode.map_or(site.appends_output, |mode| mode == 1);
        let variables = first.environment.iter().map(|(name, value)| (name.into(), value.into()));
        Self {
            variables: variables.collect(),
            dispatcher: Dispatcher::new(
                first.options().directory.as_deref().unwrap_or_default(),
                appends,
                site.largest_script(),
            ),
            has_one_name: true,
            jobs: Vec::new(),
            first,
        }
    }

    fn finish(self) -> (Vec<T>, Request) {
        let Self { first: mut request, jobs, .. } = self;
        if jobs.len() > 1 {
            request.script = Some(self.dispatcher.finish().into());
            request.command.clear();
            request.submit_line = Some("slurmlink submit-many --fold".into());
            let options = &mut request.components[0].options;
            options.array = format!("0-{}", jobs.len() - 1).parse().ok();
            let nothing = || Some(Path::new("/dev/null").into());
            (options.input, options.output, options.error) = (nothing(), nothing(), None);
            if !self.has_one_name {
                options.name = Some("folded".into());
            }
        }
        (jobs, request)
    }
}

//! What a job asks for, and the readers that fill it in from text.

pub(crate) mod arguments;
mod binding;
mod builder;
mod command_line;
mod counts;
mod dispatcher;
mod environment;
mod fold;
mod foreign;
pub(crate) mod forms;
mod graph;
mod graph_file;
mod options;
mod request;
mod script;
pub(crate) mod setting;
mod submitter;
mod table;
mod tres;
mod typed;
pub(crate) mod words;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;

use slurm_sys::Release;

pub use builder::After;
pub(crate) use fold::Folder;
pub use graph::Graph;
pub(crate) use graph::GraphStep;
pub(crate) use options::Options;
pub use options::Reporting;
pub(crate) use request::{Component, Request, Site};
pub(crate) use submitter::Submitter;
pub use table::{option_help, option_names};
#[cfg(feature = "grid")]
pub(crate) use typed::literal;

use crate::values::key::Fingerprint;
use crate::values::{Environment, Error, Result};
use script::Script;
use setting::{Origin, Setting};
use table::Scope;

/// A batch job to submit: a script or a command, and sbatch's options for it.
///
/// As with sbatch, what is set here overrides `SBATCH_*` variables, which override the script's
/// directives. The environment and working directory are read when the job is submitted.
///
/// ```
/// use slurmlink::{JobSpec, Memory};
///
/// let mut spec = JobSpec::wrap("./solve --fast").name("solve").tasks(8).memory(Memory::gib(2));
/// spec.set("time", Some("1:30:00"))?;
/// # Ok::<(), slurmlink::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct JobSpec {
    script: Option<Arc<Script>>,
    arguments: Vec<OsString>,
    /// The caller's, for each component; there is at least one list.
    pub(crate) settings: Vec<Vec<Setting>>,
    variables: Vec<(OsString, OsString)>,
    environment: Option<Environment>,
    submit_directory: Option<PathBuf>,
    submit_line: Option<OsString>,
    default_name: Option<OsString>,
    /// Where it was read, if that was among others.
    pub(crate) origin: Origin,
}

impl Default for JobSpec {
    fn default() -> Self {
        Self {
            script: None,
            arguments: Vec::new(),
            settings: vec![Vec::new()],
            variables: Vec::new(),
            environment: None,
            submit_directory: None,
            submit_line: None,
            default_name: None,
            origin: Origin::Caller,
        }
    }
}

impl JobSpec {
    /// A spec with nothing set. It needs the `wrap` option before it can be submitted.
    pub fn new() -> Self {
        Self::default()
    }

    /// A job that runs `command` with `/bin/sh`, like `sbatch --wrap`.
    pub fn wrap(command: impl Into<OsString>) -> Self {
        Self::new().with("wrap", Some(command.into()))
    }

    /// A job that runs the script `text`, with its directives.
    pub fn from_script(text: impl AsRef<[u8]>) -> Result<Self> {
        Ok(Self { script: Some(Script::parse(text.as_ref(), None)?.into()), ..Self::default() })
    }

    /// A job that runs the script in the file `path`, which is read now.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        Ok(Self { script: Some(Script::read(&path)?.into()), ..Self::default() })
    }

    /// Sets the option that sbatch calls `--{option}`. A flag takes `None`.
    pub fn set(&mut self, option: &str, value: Option<impl AsRef<OsStr>>) -> Result<()> {
        let value = value.map(|value| value.as_ref().into());
        self.push(Setting::new(table::by_name(option)?.name, value, Origin::Caller).checked()?);
        Ok(())
    }

    /// Sets a flag, such as `hold`.
    pub fn set_flag(&mut self, option: &str) -> Result<()> {
        self.set(option, None::<&OsStr>)
    }

    /// Makes the job heterogeneous: options that are set from now on are for a further component,
    /// like those after a `:` among sbatch's arguments.
    pub fn add_component(&mut self) {
        self.settings.push(Vec::new());
    }

    /// Adds an argument for the script.
    pub fn add_argument(&mut self, argument: impl Into<OsString>) {
        self.arguments.push(argument.into());
    }

    /// Gives the job a variable, whatever `export` says. The value may hold commas and quotes.
    pub fn set_variable(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.variables.push((name.into(), value.into()));
    }

    /// Submits as if these were the process's variables, `SBATCH_*` ones included.
    pub fn set_environment<T: AsRef<OsStr>>(
        &mut self,
        variables: impl IntoIterator<Item = (T, T)>,
    ) -> Result<()> {
        let mut environment = Environment::default();
        for (name, value) in variables {
            environment.set(request::checked_name(name.as_ref())?, value);
        }
        self.environment = Some(environment);
        Ok(())
    }

    /// Submits as if this were the process's working directory.
    pub fn set_submit_directory(&mut self, directory: impl Into<PathBuf>) {
        self.submit_directory = Some(directory.into());
    }

    /// The options that concern the submitter and not the job.
    pub fn reporting(&self) -> Reporting {
        const NAMES: [&str; 8] =
            ["help", "usage", "version", "parsable", "quiet", "verbose", "test-only", "wait"];
        let variables = setting::from_variables(
            &self.environment.clone().unwrap_or_else(Environment::of_process),
            Release::V22_05,
        );
        let script = self.script.iter().flat_map(|script| script.components.iter().flatten());
        let all = script.chain(&variables).chain(self.settings.iter().flatten());
        let flags: Vec<_> = all.filter(|setting| NAMES.contains(&setting.entry.name)).collect();
        setting::in_any_release(|release| setting::add_up(&flags, release))
            .unwrap_or_default()
            .reporting
    }

    /// Tells this job from others that might take its place in a batch. A script that has a name
    /// is known by that, so mending it does not make every job a new one.
    pub(crate) fn fingerprint(&self) -> u64 {
        let mut all = Fingerprint::default();
        for setting in self.settings.iter().flatten() {
            let name = setting.abbreviation.as_deref().unwrap_or(setting.entry.name);
            all.add(name).add(setting.value.as_deref().unwrap_or_default().as_encoded_bytes());
        }
        match self.script.as_deref() {
            Some(Script { path: Some(path), .. }) => all.add(path.as_os_str().as_encoded_bytes()),
            script => all.add(script.map_or(&[][..], |script| script.text.as_bytes())),
        };
        let variables = self.variables.iter().flat_map(|(name, value)| [name, value]);
        self.arguments
            .iter()
            .chain(variables)
            .for_each(|word| _ = all.add(word.as_encoded_bytes()));
        all.finish()
    }

    /// Whether it waits for the jobs of its name that were submitted before it.
    pub(crate) fn minds_its_order(&self) -> bool {
        let scripted = self.script.iter().flat_map(|script| &script.components);
        let mut lists =
            scripted.chain(&self.settings).flatten().filter(|it| it.entry.name == "dependency");
        lists.any(|it| {
            it.value.as_ref().is_some_and(|list| list.as_encoded_bytes().contains_str("singleton"))
        })
    }

    pub(crate) fn script_size(&self) -> usize {
        self.script.as_ref().map_or(0, |script| script.text.as_bytes().len())
    }

    pub(crate) fn push(&mut self, setting: Setting) {
        let settings = self.settings.last_mut().expect("there is a component");
        // A spec that is reused with ever new values must not grow. Only these add to themselves.
        if !["mail-type", "mem-bind", "kill-on-invalid-dep"].contains(&setting.entry.name) {
            settings.retain(|earlier| {
                earlier.entry.name != setting.entry.name || earlier.abbreviation.is_some()
            });
        }
        settings.push(setting);
    }

    fn with(mut self, option: &str, value: Option<OsString>) -> Self {
        self.push(Setting::new(option, value, Origin::Caller));
        self
    }

    /// The options of each component.
    fn options(&self, environment: &Environment, release: Release) -> Result<Vec<Options>> {
        let variables = setting::from_variables(environment, release);
        let scripted = self.script.as_ref().map_or(&[][..], |script| &script.components);
        let mut translated = Vec::new();
        if let Some(foreign) = self.script.as_ref().and_then(|script| script.foreign.as_ref()) {
            let asked = scripted[0].iter().chain(&variables).chain(&self.settings[0]);
            if !setting::add_up(
                &asked.filter(|setting| setting.entry.name == "ignore-pbs").collect::<Vec<_>>(),
                release,
            )?
            .ignore_pbs
            {
                translated = foreign.translate(
                    &mut setting::add_up(&Vec::from_iter(&scripted[0]), release)?,
                    release,
                )?;
            }
        }
        let mut settings: Vec<&Setting> = Vec::new();
        let component = |index: usize| {
            settings.retain(|setting| setting.entry.scope != Scope::Part);
            settings.extend(
                scripted.get(index).into_iter().flatten().chain(&translated).chain(&variables),
            );
            // The caller's last options also serve the components that only the script has.
            settings.extend(&self.settings[index.min(self.settings.len() - 1)]);
            setting::add_up(&settings, release)
        };
        (0..scripted.len().max(self.settings.len())).map(component).collect()
    }
}

/// Each of `faults` is whether it is present, and the words for it.
fn refuse_first(faults: &[(bool, &str)]) -> Result<()> {
    faults.iter().find(|(found, _)| *found).map_or(Ok(()), |(_, what)| Err(Error::invalid(*what)))
}

//! What a job asks for, and the readers that fill it in from text.

mod arguments;
mod builder;
mod command_line;
mod counts;
mod environment;
mod options;
mod request;
mod script;
mod table;

use std::ffi::{OsStr, OsString};
use std::path::Path;

pub use builder::After;
pub use options::Reporting;
pub(crate) use request::{Request, Site};
pub use table::option_help;

use crate::values::{Environment, Result};
use options::Options;
use script::Script;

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
#[derive(Clone, Debug, Default)]
pub struct JobSpec {
    script: Option<Script>,
    arguments: Vec<OsString>,
    options: Options,
    variables: Vec<(OsString, OsString)>,
    submit_line: Option<OsString>,
}

impl JobSpec {
    /// A spec with nothing set. It needs the `wrap` option before it can be submitted.
    pub fn new() -> Self {
        Self::default()
    }

    /// A job that runs `command` with `/bin/sh`, like `sbatch --wrap`.
    pub fn wrap(command: impl Into<OsString>) -> Self {
        let options = Options { wrap: Some(command.into()), ..Options::default() };
        Self { options, ..Self::default() }
    }

    /// A job that runs the script `text`, with its directives.
    pub fn from_script(text: impl AsRef<[u8]>) -> Result<Self> {
        Ok(Self { script: Some(Script::parse(text.as_ref(), None)?), ..Self::default() })
    }

    /// A job that runs the script in the file `path`, which is read now.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        Ok(Self { script: Some(Script::read(&path)?), ..Self::default() })
    }

    /// Sets the option that sbatch calls `--{option}`. A flag takes `None`.
    pub fn set(&mut self, option: &str, value: Option<impl AsRef<OsStr>>) -> Result<()> {
        table::by_name(option)?.apply(&mut self.options, value.as_ref().map(AsRef::as_ref))
    }

    /// Sets a flag, such as `hold`.
    pub fn set_flag(&mut self, option: &str) -> Result<()> {
        self.set(option, None::<&OsStr>)
    }

    /// Adds an argument for the script.
    pub fn add_argument(&mut self, argument: impl Into<OsString>) {
        self.arguments.push(argument.into());
    }

    /// Gives the job a variable, whatever `export` says. The value may hold commas and quotes.
    pub fn set_variable(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.variables.push((name.into(), value.into()));
    }

    /// The options that concern the submitter and not the job.
    pub fn reporting(&self) -> Result<Reporting> {
        Ok(self.effective_options(&Environment::of_process())?.reporting())
    }

    fn effective_options(&self, environment: &Environment) -> Result<Options> {
        let unset = Options::default();
        let script = self.script.as_ref().map_or(&unset, |script| &script.options);
        Options::layered(&self.options, table::from_variables(environment)?, script)
    }
}

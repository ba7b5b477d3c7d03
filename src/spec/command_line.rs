//! Reading whole sbatch command lines.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;
use std::{env, io};

use super::script::Script;
use super::setting::{Origin, Setting};
use super::{JobSpec, arguments, words};
use crate::values::{Error, Lines, Result};

impl JobSpec {
    /// The job that `sbatch` would submit given these arguments: options, then a script and its
    /// arguments. With `-`, or with no script and no `--wrap`, the script is standard input.
    pub fn from_args(words: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Self> {
        let words: Vec<OsString> = words.into_iter().map(Into::into).collect();
        Self::from_words(&words, |name, spec| match name {
            Some(name) => Scripts::default().get(name, spec),
            None => Ok(Script::from_reader(io::stdin(), None)?.into()),
        })
    }

    /// One job for each line, which holds sbatch's arguments. They are quoted as for a shell, with
    /// `$'\n'` for a line break, and nothing in them is expanded.
    pub fn from_lines(lines: Lines) -> impl Iterator<Item = Result<Self>> + Send {
        let (file, mut scripts) = (lines.name(), Scripts::default());
        lines.map(move |line| {
            let (number, text) = line?;
            let origin = Origin::Line(file.clone(), number);
            let spec = words::split(&text).and_then(|words| {
                let nothing =
                    || Error::invalid("the job has nothing to run: give a script or --wrap");
                Self::from_words(&words, |name, spec| scripts.get(name.ok_or_else(nothing)?, spec))
            });
            match spec.and_then(Self::among_many) {
                Ok(spec) => Ok(Self { origin, ..spec }),
                Err(error) => Err(origin.blame(error)),
            }
        })
    }

    /// The options at the start of `words`, and the words that are left.
    pub(crate) fn from_options(mut words: &[OsString]) -> Result<(Self, &[OsString])> {
        let mut spec = Self::new();
        loop {
            let settings = spec.settings.last_mut().expect("there is a component");
            words = &words[arguments::read(words, |_| Origin::Caller, settings)?..];
            if words.first().is_none_or(|word| word != ":") {
                return Ok((spec, words));
            }
            words = &words[1..];
            spec.add_component();
        }
    }

    /// Refuses the options that make `submit` do something else than submit.
    pub(super) fn among_many(self) -> Result<Self> {
        match ["help", "usage", "version", "wait"].iter().find(|name| self.given(name).is_some()) {
            Some(name) => Err(Error::invalid(format!("--{name} is only for a single job"))),
            None => Ok(self),
        }
    }

    fn from_words(
        words: &[OsString],
        script: impl FnOnce(Option<&OsStr>, &Self) -> Result<Arc<Script>>,
    ) -> Result<Self> {
        let (mut spec, rest) = Self::from_options(words)?;
        let given = |option| spec.given(option).is_some();
        spec.script = match rest.first() {
            _ if ["help", "usage", "version"].into_iter().any(given) => None,
            None if given("wrap") || given("external") => None,
            Some(word) if given("wrap") => {
                return Err(Error::invalid(format!(
                    "--wrap takes the whole command as one value, but {word:?} follows it; \
                     put the command in quotes"
                )));
            }
            name => Some(script(name.map(|name| &**name).filter(|&name| name != "-"), &spec)?),
        };
        spec.arguments = rest.iter().skip(1).cloned().collect();
        let mut line = OsString::from("slurmlink submit");
        for (at, word) in words.iter().enumerate() {
            // Other users can read this, and a key is stored only as a hash.
            if !word.as_encoded_bytes().starts_with(b"--key")
                && (at == 0 || words[at - 1] != "--key")
            {
                line.extend([OsStr::new(" "), word]);
            }
        }
        spec.submit_line = Some(line);
        Ok(spec)
    }

    pub(crate) fn given(&self, option: &str) -> Option<&Setting> {
        self.settings.iter().flatten().rfind(|setting| setting.entry.name == option)
    }
}

/// The scripts that were named lately, since many jobs share one.
#[derive(Default)]
pub struct Scripts(HashMap<(OsString, Option<OsString>), Arc<Script>>);

impl Scripts {
    pub fn get(&mut self, name: &OsStr, spec: &JobSpec) -> Result<Arc<Script>> {
        const MOST: usize = 32;
        let key = (name.to_owned(), spec.given("chdir").and_then(|setting| setting.value.clone()));
        if let Some(script) = self.0.get(&key) {
            return Ok(script.clone());
        }
        let script = Arc::new(Script::read(&locate(name, key.1.as_deref()))?);
        if self.0.len() == MOST {
            self.0.clear();
        }
        self.0.insert(key, script.clone());
        Ok(script)
    }
}

/// A name that starts with neither `.` nor `/` is looked for in the job's directory, then on `PATH`.
fn locate(name: &OsStr, directory: Option<&OsStr>) -> PathBuf {
    if matches!(name.as_encoded_bytes(), [b'.' | b'/', ..]) {
        return name.into();
    }
    let mut first = env::current_dir().unwrap_or_default();
    first.extend(directory);
    let path = env::var_os("PATH").unwrap_or_default();
    let mut files = [first].into_iter().chain(env::split_paths(&path)).map(|dir| dir.join(name));
    files.find(|file| file.is_file()).unwrap_or_else(|| name.into())
}

//! Reading a whole sbatch command line.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::{env, io};

use super::script::Script;
use super::setting::Origin;
use super::{JobSpec, arguments};
use crate::values::{Error, Result};

impl JobSpec {
    /// The job that `sbatch` would submit given these arguments: options, then a script and its
    /// arguments. With `-`, or with no script and no `--wrap`, the script is standard input.
    pub fn from_args(words: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Self> {
        let words: Vec<OsString> = words.into_iter().map(Into::into).collect();
        let mut spec = Self::new();
        let mut used = 0;
        loop {
            let settings = spec.settings.last_mut().expect("there is a component");
            used += arguments::read(&words[used..], |_| Origin::Caller, settings)?;
            if words.get(used).is_none_or(|word| word != ":") {
                break;
            }
            used += 1;
            spec.add_component();
        }
        let given =
            |option| spec.settings.iter().flatten().rfind(|setting| setting.entry.name == option);
        let directory = given("chdir").and_then(|setting| setting.value.clone());
        let needs_no_script =
            ["help", "usage", "version"].into_iter().any(|option| given(option).is_some());
        let mut rest = words[used..].iter();
        spec.script = match (rest.next(), given("wrap")) {
            _ if needs_no_script => None,
            (None, _) if given("external").is_some() => None,
            (None, Some(_)) => None,
            (Some(word), Some(_)) => {
                return Err(Error::invalid(format!(
                    "--wrap takes the whole command as one value, but {word:?} follows it; \
                     put the command in quotes"
                )));
            }
            (Some(name), None) if name != "-" => {
                Some(Script::read(&locate(name, directory.as_deref()))?)
            }
            _ => Some(Script::from_reader(io::stdin(), None)?),
        };
        spec.arguments = rest.cloned().collect();
        let mut line = OsString::from("slurmlink submit ");
        // Other users can read this, and a key is stored only as a hash.
        let is_key = |at: usize| {
            words[at].as_encoded_bytes().starts_with(b"--key")
                || (at > 0 && words[at - 1] == "--key")
        };
        let shown: Vec<_> =
            (0..words.len()).filter(|&at| !is_key(at)).map(|at| &*words[at]).collect();
        line.push(shown.join(OsStr::new(" ")));
        spec.submit_line = Some(line);
        Ok(spec)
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

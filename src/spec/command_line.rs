//! Reading a whole sbatch command line.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::{env, io};

use super::options::on;
use super::script::Script;
use super::{JobSpec, arguments};
use crate::values::{Error, Result};

impl JobSpec {
    /// The job that `sbatch` would submit given these arguments: options, then a script and its
    /// arguments. With `-`, or with no script and no `--wrap`, the script is standard input.
    pub fn from_args(words: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Self> {
        let words: Vec<OsString> = words.into_iter().map(Into::into).collect();
        let mut spec = Self::new();
        let used = arguments::read(&words, &mut spec.options).map_err(|(_, error)| error)?;
        let mut rest = words[used..].iter();
        spec.script = match (rest.next(), &spec.options.wrap) {
            _ if on(spec.options.help) => None,
            (None, Some(_)) => None,
            (Some(word), Some(_)) => {
                return Err(Error::invalid(format!(
                    "--wrap takes the whole command as one value, but {word:?} follows it; \
                     put the command in quotes"
                )));
            }
            (Some(name), None) if name != "-" => {
                Some(Script::read(&locate(name, spec.options.directory.as_deref()))?)
            }
            _ => Some(Script::from_reader(io::stdin(), None)?),
        };
        spec.arguments = rest.cloned().collect();
        let mut line = OsString::from("slurmlink submit ");
        line.push(words.join(OsStr::new(" ")));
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

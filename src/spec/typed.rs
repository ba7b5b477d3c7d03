//! Running a job's program as its type says.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::request::Request;
use super::{JobSpec, dispatcher, script::Script};
use crate::values::{Error, JobType, Result};

const PROGRAM: &str = "#!/bin/sh\nexec \"$@\"\n";
/// The kernel's limit for one variable, less its name.
const LARGEST_COPIED: usize = (128 << 10) - 64;

impl JobSpec {
    /// A job that runs `program`, with no shell between its [arguments](Self::arg) and it.
    pub fn program(program: impl AsRef<OsStr>) -> Self {
        let script = Script::parse(PROGRAM.as_bytes(), None).expect("it is a script");
        Self {
            script: Some(script.into()),
            arguments: vec![program.as_ref().into()],
            default_name: Path::new(&program).file_name().map(Into::into),
            ..Self::default()
        }
    }
}

/// `path` in a form that Slurm takes as it is, and not as a pattern.
#[cfg(feature = "grid")]
pub fn literal(path: &[u8]) -> Vec<u8> {
    use bstr::ByteSlice;
    // One backslash turns all patterns off.
    if path.contains(&b'\\') { path.replace("\\", "\\\\") } else { path.replace("%", "%%") }
}

impl Request {
    /// `mpi` is the prefix of the MPI to use, and `command` where the nodes have slurmlink.
    pub fn run_as_typed(&mut self, mpi: Option<&Path>, command: Option<&Path>) -> Result<()> {
        let options: &[&str] = match self.options().job_type {
            None | Some(JobType::Single) => return Ok(()),
            Some(JobType::Multiple) => &["--mpi=none", "--keep-going"],
            Some(JobType::Mpi) => &[],
        };
        let script = self.script.take().filter(|_| self.components.len() == 1);
        let script = script
            .ok_or_else(|| Error::invalid("--job-type needs a script, and only one component"))?;
        let found = || crate::kernel::find_program("slurmlink").unwrap_or("slurmlink".into());
        let mut launch =
            vec!["script".into(), command.map_or_else(found, Into::into).into(), "run".into()];
        launch.extend(options.iter().chain(&["--"]).map(Into::into));
        if script.as_bytes() != PROGRAM.as_bytes() {
            let (interpreter, argument) =
                dispatcher::interpreter(script.as_bytes()).unwrap_or_default();
            if script.as_bytes().len() > LARGEST_COPIED {
                return Err(Error::invalid(
                    "with --job-type each task gets a copy of the script, which must be under 128 KiB",
                ));
            }
            self.environment.set("SLURMLINK_SCRIPT", OsStr::from_bytes(script.as_bytes()));
            let words = [
                &b"/bin/bash"[..],
                b"-pc",
                dispatcher::RUN_COPY.as_bytes(),
                b"bash",
                interpreter,
                argument,
            ];
            launch.extend(words.map(|word| OsStr::from_bytes(word).into()));
        }
        launch.extend(self.command.drain(..).skip(1));
        self.command = launch;
        self.script = Some(CString::new(PROGRAM).expect("it has no NUL").into());
        for (name, directory) in
            [("PATH", "bin"), ("LD_LIBRARY_PATH", "lib")].iter().take_while(|_| mpi.is_some())
        {
            let otherwise = (*name == "PATH").then(|| OsStr::new("/usr/bin:/bin"));
            let first = mpi.map(|prefix| prefix.join(directory).into_os_string());
            let list: Vec<_> = first
                .into_iter()
                .chain(self.environment.get(name).or(otherwise).map(Into::into))
                .collect();
            self.environment.set(name, list.join(OsStr::new(":")));
        }
        Ok(())
    }
}

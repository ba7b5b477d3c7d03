//! Many independent commands inside one allocation.

mod dealer;
mod feed;
mod log;

use std::ffi::OsString;
use std::path::PathBuf;

use super::{Invocation, Launch, Outcome};
use crate::values::{Error, Lines, Result};
use log::Log;

/// What `slurmlink pack --help` prints.
pub const PACK_HELP: &str = "\
Usage: slurmlink pack [OPTIONS] FILE

Runs each line of FILE, or with - of standard input, on the allocation's next free cores.

  --log FILE             where to note each command's end [default: FILE.log]
  --resume               skip the commands that the log has as finished
  --retry-failed         the same, but run those that failed again
  -n N                   how many commands at once [default: one for each task]
  -c, --cpus-per-task N  CPUs for each command
  -l, --label            put the line's number before each line of output

It also takes the other options of `slurmlink run`, and outside an allocation sbatch's.
";

/// Runs shell commands, each on the allocation's next free cores. Their output is this process's.
///
/// ```no_run
/// use slurmlink::{Lines, launch::Pack};
///
/// let outcome = Pack::new().log("cases.log").resume().run(Lines::open("cases")?, |_| {})?;
/// assert_eq!(outcome.status, 0);
/// # Ok::<(), slurmlink::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pack {
    launch: Launch,
    log: Option<PathBuf>,
    skips: Skips,
}

/// Which of the log's commands are not run again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Skips {
    None,
    Finished,
    Completed,
}

/// How far a pack has come. The counts include what earlier runs finished.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// Commands that exited with 0.
    pub completed: u64,
    /// Commands that failed by themselves.
    pub failed: u64,
    /// Commands that were cut short, or lost with their node.
    pub unfinished: u64,
    /// Whether any command has output to print, or has printed it.
    pub has_output: bool,
}

impl Default for Pack {
    fn default() -> Self {
        Self { launch: Launch::new("pack"), log: None, skips: Skips::None }
    }
}

impl Pack {
    /// One command at a time on each task of the allocation, with no log.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads the arguments of `slurmlink pack`, and opens their file. `None` asks for [`PACK_HELP`].
    pub fn from_args(
        words: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Result<Option<(Self, Lines)>> {
        let (mut pack, mut rest) = (Self::new(), Vec::new());
        let mut words = words.into_iter().map(Into::<OsString>::into);
        while let Some(word) = words.next() {
            match word.to_str().unwrap_or_default() {
                "--resume" if pack.skips == Skips::Completed => {}
                "--resume" => pack.skips = Skips::Finished,
                "--retry-failed" => pack.skips = Skips::Completed,
                "--log" => {
                    pack.log = Some(
                        words
                            .next()
                            .ok_or_else(|| Error::invalid("--log: it needs a value"))?
                            .into(),
                    )
                }
                text => match text.strip_prefix("--log=") {
                    Some(path) => pack.log = Some(path.into()),
                    None => rest.push(word),
                },
            }
        }
        let one_file =
            || Error::invalid("name one file of commands, after the options; --help lists them");
        pack.launch = match Invocation::from_args(
            Some(rest).filter(|it| !it.is_empty()).ok_or_else(one_file)?,
            false,
        )? {
            Invocation::Run(launch)
                if launch.apps.len() == 1 && launch.apps[0].command.len() == 1 =>
            {
                launch
            }
            Invocation::Help => return Ok(None),
            _ => return Err(one_file()),
        };
        let file = PathBuf::from(&pack.launch.apps[0].command[0]);
        if pack.log.is_none() && file.is_file() && !file.starts_with("/dev") {
            pack.log =
                Some([file.as_os_str(), ".log".as_ref()].into_iter().collect::<OsString>().into());
        }
        Ok(Some((pack, Lines::open(file)?)))
    }

    /// Notes each command's node, times and end in the file `path`, as a line of JSON.
    #[must_use]
    pub fn log(self, path: impl Into<PathBuf>) -> Self {
        Self { log: Some(path.into()), ..self }
    }

    /// Skips the commands that the log has as finished, whether they completed or failed.
    #[must_use]
    pub fn resume(self) -> Self {
        Self { skips: Skips::Finished, ..self }
    }

    /// Skips only the commands that the log has as completed.
    #[must_use]
    pub fn retry_failed(self) -> Self {
        Self { skips: Skips::Completed, ..self }
    }

    /// Gives each command this many CPUs, in place of the allocation's for each task.
    #[must_use]
    pub fn cpus_per_command(mut self, count: std::num::NonZeroU32) -> Self {
        self.launch.wish.cpus_per_rank = Some(count.get());
        self
    }

    /// As [`Launch::forward_signals`]. One that asks for an end also stops new commands.
    #[must_use]
    pub fn forward_signals(self) -> Self {
        Self { launch: self.launch.forward_signals(), ..self }
    }

    /// Runs every command; one that fails does not stop the others. The status is 0 only if all
    /// have completed, in this run or in those that it resumes.
    pub fn run(&self, commands: Lines, progress: impl FnMut(&Tally)) -> Result<Outcome> {
        let (log, earlier) = match (&self.log, self.skips) {
            (None, Skips::None) => Default::default(),
            (None, _) => {
                return Err(Error::invalid("there is no log to resume from; name one with --log"));
            }
            (Some(path), skips) => {
                Log::open(path, skips).map(|(log, earlier)| (Some(log), earlier))?
            }
        };
        let commands = feed::start(commands, earlier)?;
        self.launch
            .with_agents(None, async |session| dealer::deal(session, commands, log, progress).await)
    }
}

//! The launcher's command line, which is also mpiexec's.

use std::ffi::{OsStr, OsString};
use std::time::Duration;
use std::{env, fs};

use super::{App, Launch, Level, Mpi, PlanFormat};
use crate::spec::arguments::read_one;
use crate::spec::forms::choose;
use crate::spec::setting::Origin;
use crate::values::{Error, Result, digits, host_list};

/// What `slurmlink run --help` prints.
pub const HELP: &str = "\
Usage: slurmlink run [OPTIONS] PROGRAM [ARGS]... [: [OPTIONS] PROGRAM [ARGS]...]...

Long options take one dash or two. After --, even : is an argument of the program.

For one program:
  -n, -np N              how many ranks [default: one for each task of the allocation]
  -env NAME VALUE        set a variable
  -wdir DIRECTORY        start there

For all:
  -ppn N                 ranks on each node
  -N, --nodes N          use only this many nodes (called as mpirun, -N is -ppn)
  -c, --cpus-per-task N  CPUs for each rank
  -hosts a,b:2           use these nodes, in this order
  -f FILE                the same from a host file
  --oversubscribe        allow more ranks than the allocation has CPUs for
  -m block|cyclic        fill one node after another, or deal ranks round the nodes
  --map-by LEVEL         hwthread, core, l3, numa, socket or node
  --bind-to LEVEL        the same, or none [default: each rank's own CPUs]
  --mpi pmi|pmix|none    which protocol to serve [default: read from the program]
  -genv NAME VALUE, -x NAME[=VALUE], --mca NAME VALUE
                         set a variable
  -l, --label            put the rank before each line of output
  --keep-going           let the other ranks go on when one fails
  --timeout SECONDS      end the launch after this long [default: MPIEXEC_TIMEOUT]
  --dry-run[=FORMAT]     print the plan as a map, a Hydra `hostfile` or an Open MPI `rankfile`

Outside an allocation, sbatch's options say what to ask Slurm for.
";

/// What a launcher's command line asks for.
#[derive(Debug)]
#[non_exhaustive]
pub enum Invocation {
    /// Run it.
    Run(Launch),
    /// Print its plan.
    Plan(Launch, PlanFormat),
    /// Print [`HELP`].
    Help,
    /// Print the version.
    Version,
}

const LEVELS: [(&str, Level); 11] = [
    ("hwthread", Level::Thread),
    ("thread", Level::Thread),
    ("core", Level::Core),
    ("slot", Level::Core),
    ("l3", Level::L3),
    ("l3cache", Level::L3),
    ("numa", Level::Numa),
    ("socket", Level::Socket),
    ("package", Level::Socket),
    ("node", Level::Node),
    ("none", Level::Node),
];

/// One option, and the words after it.
struct Reader<'a> {
    option: &'a OsStr,
    joined: Option<&'a OsStr>,
    rest: &'a [OsString],
}

impl<'a> Reader<'a> {
    fn wrong(&self, what: impl std::fmt::Display) -> Error {
        Error::invalid(format!("{}: {what}", self.option.display()))
    }

    fn value(&mut self) -> Result<&'a OsStr> {
        let value = self.joined.take().or_else(|| self.rest.split_off_first().map(|word| &**word));
        value.ok_or_else(|| self.wrong("it needs a value"))
    }

    fn count(&mut self) -> Result<u32> {
        let value = self.value()?;
        value
            .to_str()
            .and_then(digits)
            .filter(|&count| count > 0)
            .ok_or_else(|| self.wrong(format!("{value:?} is not a count of 1 or more")))
    }

    fn choice<T: Copy>(&mut self, table: &[(&str, T)]) -> Result<T> {
        choose(table, &self.value()?.to_string_lossy()).map_err(|error| self.wrong(error))
    }

    /// `NAME=VALUE`, or else `NAME` and what `otherwise` gives.
    fn variable(
        &mut self,
        otherwise: impl FnOnce(&mut Self, &OsStr) -> Result<Option<OsString>>,
    ) -> Result<Option<(OsString, OsString)>> {
        let word = self.value()?;
        let (name, value) = split_at_equals(word);
        let value = value.map_or_else(|| otherwise(self, name), |value| Ok(Some(value.into())))?;
        Ok(value.map(|value| (name.into(), value)))
    }
}

fn split_at_equals(word: &OsStr) -> (&OsStr, Option<&OsStr>) {
    use std::os::unix::ffi::OsStrExt;
    let mut halves = word.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    (halves.next().unwrap_or_default(), halves.next())
}

impl Invocation {
    /// Reads the arguments of `slurmlink run`, or with `as_mpirun` those of a link of that name.
    pub fn from_args(
        words: impl IntoIterator<Item = impl Into<OsString>>,
        as_mpirun: bool,
    ) -> Result<Self> {
        let words: Vec<OsString> = words.into_iter().map(Into::into).collect();
        let timeout = env::var("MPIEXEC_TIMEOUT")
            .ok()
            .and_then(|seconds| digits(&seconds))
            .filter(|&seconds| seconds > 0);
        let mut launch = Launch { timeout: timeout.map(Duration::from_secs), ..Launch::default() };
        let mut plan = None;
        let mut next = Some(&words[..]);
        while let Some(mut rest) = next {
            let mut may_have_more = true;
            launch.apps.push(App::default());
            while let Some(word) =
                rest.first().filter(|word| word.len() > 1 && word.as_encoded_bytes()[0] == b'-')
            {
                let (option, joined) = split_at_equals(word);
                let mut reader = Reader { option, joined, rest: &rest[1..] };
                let text = word.to_string_lossy();
                let name = option.to_string_lossy();
                let mut name = name.trim_start_matches('-');
                // A count may be joined to its letter.
                if let Some((letter @ ("-n" | "-N" | "-c"), count)) =
                    text.split_at_checked(2).filter(|(_, count)| digits::<u32>(count).is_some())
                {
                    (name, reader.joined) = (
                        &letter[1..],
                        word.to_str().map(|word| OsStr::new(&word[word.len() - count.len()..])),
                    );
                }
                match name {
                    "" => {
                        (rest, may_have_more) = (reader.rest, false);
                        break;
                    }
                    "h" | "help" => return Ok(Self::Help),
                    "V" | "version" => return Ok(Self::Version),
                    "dry-run" if reader.joined.is_none() => plan = Some(PlanFormat::Map),
                    "dry-run" => {
                        plan = Some(reader.choice(&[
                            ("map", PlanFormat::Map),
                            ("hostfile", PlanFormat::HostFile),
                            ("rankfile", PlanFormat::RankFile),
                        ])?)
                    }
                    _ if launch.take(name, &mut reader, as_mpirun)? => {}
                    _ => {
                        reader.rest = &rest
                            [read_one(rest, &Origin::Caller, &mut launch.resources.settings[0])?..]
                    }
                }
                rest = reader.rest;
            }
            let end = rest.iter().position(|word| word == ":").filter(|_| may_have_more);
            (rest, next) = (&rest[..end.unwrap_or(rest.len())], end.map(|end| &rest[end + 1..]));
            if rest.is_empty() && plan.is_none() {
                return Err(Error::invalid("name a program to run; --help lists the options"));
            }
            launch.app().command = rest.into();
        }
        Ok(match plan {
            Some(format) => Self::Plan(launch, format),
            None => Self::Run(launch),
        })
    }
}

impl Launch {
    /// Whether `name` is one of the launcher's own options.
    fn take(&mut self, name: &str, reader: &mut Reader, as_mpirun: bool) -> Result<bool> {
        let next_word = |reader: &mut Reader, _: &OsStr| Ok(Some(reader.value()?.into()));
        match name {
            "n" | "np" | "ntasks" => self.app().ranks = Some(reader.count()?),
            "N" if as_mpirun => self.wish.per_node = Some(reader.count()?),
            "ppn" | "npernode" | "perhost" | "ntasks-per-node" => {
                self.wish.per_node = Some(reader.count()?)
            }
            "N" | "nodes" => self.wish.nodes = Some(reader.count()?),
            "c" | "cpus-per-task" => self.wish.cpus_per_rank = Some(reader.count()?),
            "H" | "host" | "hosts" => {
                let list = reader.value()?.to_string_lossy();
                self.wish.hosts.extend(hosts(&list).map_err(|error| reader.wrong(error))?);
            }
            "f" | "hostfile" | "machinefile" => self.wish.hosts.extend(host_file(reader.value()?)?),
            "keep-going" => self.keep_going = true,
            "oversubscribe" => self.wish.oversubscribe = true,
            "m" | "distribution" => {
                self.wish.cyclic = reader.choice(&[("block", false), ("cyclic", true)])?
            }
            "map-by" => {
                *self = std::mem::take(self).map_by(reader.choice(&LEVELS[..LEVELS.len() - 1])?)
            }
            "bind-to" => self.policy.bind_to = Some(reader.choice(&LEVELS)?),
            "mpi" => {
                self.mpi = Some(reader.choice(&[
                    ("pmi", Mpi::Pmi),
                    ("pmi1", Mpi::Pmi),
                    ("pmi2", Mpi::Pmi),
                    ("none", Mpi::None),
                    ("pmix", Mpi::Pmix),
                ])?)
            }
            "env" => self.app().variables.extend(reader.variable(next_word)?),
            "genv" => self.variables.extend(reader.variable(next_word)?),
            "x" => self.variables.extend(reader.variable(|_, name| Ok(env::var_os(name)))?),
            "mca" | "gmca" => {
                let mut name = OsString::from("OMPI_MCA_");
                name.push(reader.value()?);
                self.variables.push((name, reader.value()?.into()));
            }
            "wdir" | "wd" => self.app().directory = Some(reader.value()?.into()),
            "l" | "label" | "prepend-rank" | "tag-output" => self.label = true,
            "timeout" => self.timeout = Some(Duration::from_secs(reader.count()?.into())),
            // These ask for what is so anyway.
            "envall" | "genvall" | "allow-run-as-root" => {}
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// `a,b:2,n[1-4]`.
fn hosts(list: &str) -> Result<Vec<(String, Option<u32>)>> {
    let read = |item: String| match item.split_once(':') {
        None => Ok((item, None)),
        Some((host, count)) => match digits(count).filter(|&count| count > 0) {
            Some(count) => Ok((host.into(), Some(count))),
            None => {
                Err(Error::invalid(format!("{item:?} is not a host and a count, such as n1:4")))
            }
        },
    };
    host_list::expand(list)?.into_iter().map(read).collect()
}

/// Hydra's `host:4` or Open MPI's `host slots=4`, one on each line.
fn host_file(path: &OsStr) -> Result<Vec<(String, Option<u32>)>> {
    let name = path.display();
    let text = fs::read_to_string(path)
        .map_err(|error| Error::invalid(format!("cannot read {name}: {error}")))?;
    let mut all = Vec::new();
    for (line, number) in host_list::file_lines(&text) {
        let mut words = line.split_whitespace();
        let Some(host) = words.next() else { continue };
        let slots =
            words.find_map(|word| word.strip_prefix("slots=")).map(|count| format!(":{count}"));
        all.extend(
            hosts(&(host.to_owned() + &slots.unwrap_or_default()))
                .map_err(|error| error.at(format_args!("{name}, line {number}")))?,
        );
    }
    if all.is_empty() { Err(Error::invalid(format!("{name} names no host"))) } else { Ok(all) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn launch(words: &[&str]) -> Launch {
        let Invocation::Run(launch) = Invocation::from_args(words, false).unwrap() else {
            panic!()
        };
        launch
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn a_programs_arguments_are_never_options(count in 1..999u32, arguments in prop::collection::vec("[-nx=é ]{0,4}", 0..4)) {
            let (joined, equals, count_text) = (format!("-n{count}"), format!("--ntasks={count}"), count.to_string());
            for spelling in [&[&*joined][..], &[&equals], &["-np", &count_text]] {
                let words = [spelling, &["program"], &arguments.iter().map(String::as_str).collect::<Vec<_>>()].concat();
                let app = launch(&words).apps.remove(0);
                prop_assert_eq!(app.ranks, Some(count));
                prop_assert_eq!(&app.command[1..], &arguments.iter().map(OsString::from).collect::<Vec<_>>());
            }
        }

        #[test]
        fn a_host_file_reads_the_same_however_it_is_saved(
            entries in prop::collection::vec(("[a-z]{1,5}", 1..9u32), 1..5), form in ":| slots=", end in "\n|\r\n|\r|  # note\n\n",
        ) {
            let file = tempfile::NamedTempFile::new().unwrap();
            let lines = entries.iter().map(|(host, count)| format!("{host}{form}{count}{end}"));
            fs::write(&file, format!("\u{feff}{}", lines.collect::<String>())).unwrap();
            let expected: Vec<_> = entries.into_iter().map(|(host, count)| (host, Some(count))).collect();
            prop_assert_eq!(host_file(file.path().as_os_str()).unwrap(), expected);
        }
    }
}

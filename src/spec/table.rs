//! The one table of options, shared by scripts, arguments, variables and `JobSpec::set`.

use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::str::FromStr;

use super::options::Options;
use crate::values::{Environment, Error, ErrorKind, Result, digits};

/// Whether an option has a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Flag,
    Value,
    /// Only if it is joined on, as in `--nice=5`.
    Optional,
}

type Setter = fn(&mut Options, Option<&OsStr>) -> Result<()>;

pub struct Entry {
    pub name: &'static str,
    pub takes: Takes,
    letter: Option<char>,
    variables: &'static [&'static str],
    /// `None` for an option that sbatch has and slurmlink does not.
    set: Option<Setter>,
}

macro_rules! table {
    (@maybe) => { None };
    (@maybe $value:expr) => { Some($value) };
    ($($name:literal $($letter:literal)? $takes:ident $([$($variable:literal),*])?
        $(=> $field:ident: $read:ident)?;)*) => {
        static TABLE: &[Entry] = &[$(Entry {
            name: $name,
            takes: Takes::$takes,
            letter: table!(@maybe $($letter)?),
            variables: &[$($($variable),*)?],
            set: table!(@maybe $(|options, value| {
                options.$field = Some($read(value)?);
                Ok(())
            })?),
        }),*];
    };
}

table! {
    "account" 'A' Value ["SBATCH_ACCOUNT"];
    "acctg-freq" Value ["SBATCH_ACCTG_FREQ"];
    "array" 'a' Value ["SBATCH_ARRAY_INX"] => array: parsed;
    "autocomplete" Value;
    "batch" Value ["SBATCH_BATCH"];
    "bb" Value ["SBATCH_BURST_BUFFER"];
    "bbf" Value;
    "begin" 'b' Value;
    "chdir" 'D' Value => directory: text;
    "cluster" Value;
    "cluster-constraint" Value ["SBATCH_CLUSTER_CONSTRAINT"];
    "clusters" 'M' Value ["SBATCH_CLUSTERS", "SLURM_CLUSTERS"];
    "comment" Value => comment: text;
    "consolidate-segments" Flag ["SBATCH_CONSOLIDATE_SEGMENTS"];
    "constraint" 'C' Value ["SBATCH_CONSTRAINT"] => constraint: text;
    "container" Value ["SBATCH_CONTAINER"];
    "container-id" Value ["SBATCH_CONTAINER_ID"];
    "container-type" Value ["SBATCH_CONTAINER_TYPE"];
    "context" Value;
    "contiguous" Flag;
    "core-spec" 'S' Value ["SBATCH_CORE_SPEC"];
    "cores-per-socket" Value;
    "cpu-freq" Value ["SBATCH_CPU_FREQ_REQ"];
    "cpus-per-gpu" Value ["SBATCH_CPUS_PER_GPU"];
    "cpus-per-task" 'c' Value => cpus_per_task: count;
    "deadline" Value;
    "delay-boot" Value ["SBATCH_DELAY_BOOT"];
    "dependency" 'd' Value => dependency: text;
    "distribution" 'm' Value ["SBATCH_DISTRIBUTION"];
    "error" 'e' Value ["SBATCH_ERROR"] => error: text;
    "exclude" 'x' Value;
    "exclusive" Optional ["SBATCH_EXCLUSIVE"];
    "export" Value ["SBATCH_EXPORT"] => export: text;
    "export-file" Value;
    "external" Flag;
    "extra" Value;
    "extra-node-info" 'B' Value;
    "get-user-env" Optional ["SBATCH_GET_USER_ENV"];
    "gid" Value;
    "gpu-bind" Value ["SBATCH_GPU_BIND"];
    "gpu-freq" Value ["SBATCH_GPU_FREQ"];
    "gpus" 'G' Value ["SBATCH_GPUS"];
    "gpus-per-node" Value ["SBATCH_GPUS_PER_NODE"];
    "gpus-per-socket" Value ["SBATCH_GPUS_PER_SOCKET"];
    "gpus-per-task" Value ["SBATCH_GPUS_PER_TASK"];
    "gres" Value ["SBATCH_GRES"];
    "gres-flags" Value ["SBATCH_GRES_FLAGS"];
    "help" 'h' Flag => help: flag;
    "hint" Value ["SLURM_HINT", "SBATCH_HINT"];
    "hold" 'H' Flag => hold: flag;
    "ignore-pbs" Flag ["SBATCH_IGNORE_PBS"] => ignore_pbs: flag;
    "input" 'i' Value ["SBATCH_INPUT"];
    "job-name" 'J' Value ["SBATCH_JOB_NAME"] => name: text;
    "key" Value => key: text;
    "kill-on-invalid-dep" Value;
    "licenses" 'L' Value;
    "mail-type" Value;
    "mail-user" Value;
    "mcs-label" Value;
    "mem" Value ["SBATCH_MEM_PER_NODE"] => memory: parsed;
    "mem-bind" Value ["SBATCH_MEM_BIND"];
    "mem-per-cpu" Value ["SBATCH_MEM_PER_CPU"] => memory_per_cpu: parsed;
    "mem-per-gpu" Value ["SBATCH_MEM_PER_GPU"];
    "mem-update" Value;
    "mincpus" Value;
    "network" Value ["SBATCH_NETWORK"];
    "nice" Optional;
    "no-kill" 'k' Optional ["SBATCH_NO_KILL"];
    "no-requeue" Flag ["SBATCH_NO_REQUEUE"];
    "nodefile" 'F' Value;
    "nodelist" 'w' Value ["SLURM_HOSTFILE"];
    "nodes" 'N' Value => nodes: node_range;
    "ntasks" 'n' Value => tasks: count;
    "ntasks-per-core" Value;
    "ntasks-per-gpu" Value;
    "ntasks-per-node" Value => tasks_per_node: count;
    "ntasks-per-socket" Value;
    "ntasks-per-tres" Value;
    "oom-kill-step" Optional;
    "open-mode" Value ["SBATCH_OPEN_MODE"];
    "output" 'o' Value ["SBATCH_OUTPUT"] => output: text;
    "overcommit" 'O' Flag ["SBATCH_OVERCOMMIT"];
    "oversubscribe" 's' Flag;
    "parsable" Flag => parsable: flag;
    "partition" 'p' Value ["SBATCH_PARTITION"] => partition: text;
    "power" Value ["SBATCH_POWER"];
    "prefer" Value;
    "priority" Value;
    "profile" Value ["SBATCH_PROFILE"];
    "propagate" Optional;
    "qos" 'q' Value ["SBATCH_QOS"];
    "quiet" 'Q' Flag => quiet: flag;
    "reboot" Flag;
    "requeue" Flag ["SBATCH_REQUEUE"];
    "reservation" Value ["SBATCH_RESERVATION"];
    "resources" Value;
    "resv-ports" Optional;
    "retry-for" Value => retry_for: seconds;
    "segment" Value ["SBATCH_SEGMENT_SIZE"];
    "signal" Value ["SBATCH_SIGNAL"];
    "sockets-per-node" Value;
    "spread-job" Flag ["SBATCH_SPREAD_JOB"];
    "spread-segments" Flag ["SBATCH_SPREAD_SEGMENTS"];
    "stepmgr" Flag;
    "switches" Value ["SBATCH_REQ_SWITCH", "SBATCH_WAIT4SWITCH"];
    "tasks-per-node" Value => tasks_per_node: count;
    "test-only" Flag;
    "thread-spec" Value ["SBATCH_THREAD_SPEC"];
    "threads-per-core" Value ["SBATCH_THREADS_PER_CORE"];
    "time" 't' Value ["SBATCH_TIMELIMIT"] => time_limit: parsed;
    "time-min" Value;
    "tmp" Value;
    "tres-bind" Value ["SBATCH_TRES_BIND"];
    "tres-per-task" Value ["SBATCH_TRES_PER_TASK"];
    "uid" Value;
    "usage" Flag => help: flag;
    "use-min-nodes" Flag ["SBATCH_USE_MIN_NODES"];
    "verbose" 'v' Flag;
    "version" 'V' Flag;
    "wait" 'W' Flag ["SBATCH_WAIT"] => wait: flag;
    "wait-all-nodes" Value ["SBATCH_WAIT_ALL_NODES"];
    "wckey" Value ["SBATCH_WCKEY"];
    "wrap" Value => wrap: text;
}

/// The options that sbatch does not have.
const OWN: [&str; 2] = ["key", "retry-for"];

impl Entry {
    pub fn apply(&self, options: &mut Options, value: Option<&OsStr>) -> Result<()> {
        let name = self.name;
        let set = self.set.ok_or_else(|| {
            Error::new(ErrorKind::Unsupported, format!("slurmlink does not support --{name}"))
        })?;
        match (self.takes, value) {
            (Takes::Flag, Some(_)) => Err(Error::invalid(format!("--{name} takes no value"))),
            (Takes::Value, None) => Err(Error::invalid(format!("--{name} needs a value"))),
            _ => set(options, value).map_err(|error| error.at(format_args!("--{name}"))),
        }
    }
}

/// The option with exactly this long name.
pub fn by_name(name: &str) -> Result<&'static Entry> {
    TABLE.iter().find(|entry| entry.name == name).ok_or_else(|| {
        let likeness = |entry: &&Entry| strsim::damerau_levenshtein(entry.name, name);
        let near = TABLE.iter().min_by_key(likeness).filter(|entry| likeness(entry) <= 2);
        let hint = near.map(|entry| format!("; did you mean --{}?", entry.name));
        let name = name.escape_debug();
        Error::invalid(format!("there is no option --{name}{}", hint.unwrap_or_default()))
    })
}

/// The option with this long name, or the only one that starts with it.
pub fn by_prefix(prefix: &str) -> Result<&'static Entry> {
    // slurmlink's own options must not make any of sbatch's abbreviations ambiguous.
    let abbreviates =
        |name: &str| name == prefix || (name.starts_with(prefix) && !OWN.contains(&name));
    let matches: Vec<_> = TABLE.iter().filter(|entry| abbreviates(entry.name)).collect();
    match matches[..] {
        [only] => Ok(only),
        // The table is sorted, so an exact match comes first.
        [first, ..] if first.name != prefix => {
            let names: Vec<_> = matches.iter().map(|entry| entry.name).collect();
            Err(Error::invalid(format!("--{prefix} could be --{}", names.join(" or --"))))
        }
        _ => by_name(prefix),
    }
}

pub fn by_letter(letter: char) -> Result<&'static Entry> {
    let entry = TABLE.iter().find(|entry| entry.letter == Some(letter));
    entry.ok_or_else(|| Error::invalid(format!("there is no option -{}", letter.escape_debug())))
}

const VARIABLE_PREFIXES: [&str; 3] = ["SBATCH_", "SLURM_CLUSTERS", "SLURM_H"];

/// The options that `SBATCH_*` and a few other variables set.
pub fn from_variables(environment: &Environment) -> Result<Options> {
    let mut options = Options::default();
    let relevant = |name: &OsStr| {
        VARIABLE_PREFIXES
            .iter()
            .any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
    };
    let nearby: Vec<_> = environment.iter().filter(|(name, _)| relevant(name)).collect();
    if nearby.is_empty() {
        return Ok(options);
    }
    for entry in TABLE {
        for &variable in entry.variables {
            let Some(&(_, value)) = nearby.iter().find(|(name, _)| *name == variable) else {
                continue;
            };
            let value = match entry.takes {
                Takes::Flag if !switches_on(value) => continue,
                Takes::Flag => None,
                _ => Some(value),
            };
            entry.apply(&mut options, value).map_err(|error| error.at(variable))?;
        }
    }
    Ok(options)
}

fn switches_on(value: &OsStr) -> bool {
    let number = value.to_str().and_then(|text| text.parse::<i64>().ok());
    value.is_empty() || value.eq_ignore_ascii_case("yes") || number.is_some_and(|n| n != 0)
}

/// One line for each supported option, for a command's help.
pub fn option_help() -> String {
    let mut help = String::new();
    for entry in TABLE.iter().filter(|entry| entry.set.is_some()) {
        let letter = entry.letter.map(|letter| format!("-{letter},")).unwrap_or_default();
        let value = match entry.takes {
            Takes::Flag => "",
            Takes::Value => "=VALUE",
            Takes::Optional => "[=VALUE]",
        };
        let _ = writeln!(help, "  {letter:3} --{}{value}", entry.name);
    }
    help
}

fn flag(_: Option<&OsStr>) -> Result<bool> {
    Ok(true)
}

fn text(value: Option<&OsStr>) -> Result<OsString> {
    Ok(value.unwrap_or_default().into())
}

fn parsed<T: FromStr<Err = Error>>(value: Option<&OsStr>) -> Result<T> {
    value.unwrap_or_default().to_string_lossy().parse()
}

fn count<T: FromStr>(value: Option<&OsStr>) -> Result<T> {
    let text = value.unwrap_or_default().to_string_lossy();
    digits(&text).filter(|_| digits(&text) > Some(0)).ok_or_else(|| {
        Error::invalid(format!("{text:?} is not a count of 1 or more that Slurm can hold"))
    })
}

fn seconds(value: Option<&OsStr>) -> Result<std::time::Duration> {
    count(value).map(std::time::Duration::from_secs)
}

fn node_range(value: Option<&OsStr>) -> Result<(u32, u32)> {
    let text = value.unwrap_or_default().to_string_lossy();
    let (least, most) = text.split_once('-').unwrap_or((&text, &text));
    digits(least).zip(digits(most)).filter(|(least, most)| least <= most).ok_or_else(|| {
        Error::invalid(format!(
            "{text:?} is not a number of nodes such as 4, or a range such as 2-8"
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_sorted_and_letters_unique() {
        assert!(TABLE.windows(2).all(|pair| pair[0].name < pair[1].name));
        for entry in TABLE {
            assert!(
                entry
                    .variables
                    .iter()
                    .all(|name| VARIABLE_PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
            );
            assert!(
                entry.letter.is_none_or(|letter| by_letter(letter).unwrap().name == entry.name)
            );
        }
    }
}

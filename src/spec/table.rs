//! The one table of options, shared by scripts, arguments, variables and `JobSpec::set`.

use std::fmt::Write;
use std::time::Duration;

use slurm_sys::Release;

use super::forms::{Value, flag};
use super::options::Options;
use crate::values::{Error, Result};

/// Whether an option has a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    Flag,
    Value,
    /// Only if it is joined on, as in `--nice=5`.
    Optional,
}

/// Whom an option is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The whole job: later components of a heterogeneous job inherit it.
    Job,
    /// One component.
    Part,
    /// Like `Job`, but sbatch has no such option, so it cannot be abbreviated.
    Own,
    /// Only a variable or a `#PBS` line can set it.
    Hidden,
}

#[derive(Debug)]
pub struct Entry {
    pub name: &'static str,
    pub letter: Option<char>,
    pub takes: Takes,
    pub scope: Scope,
    pub variables: &'static [&'static str],
    since: Option<Release>,
    until: Option<Release>,
    pub set: fn(&mut Options, Value) -> Result<()>,
}

/// A row is the name, the letter, what it takes, whom it is for, the releases that have it, its
/// variables, and what it does to the options `o` given the value `v`.
macro_rules! table {
    (@maybe) => { None };
    (@maybe $value:expr) => { Some($value) };
    (|$o:ident, $v:ident| $($name:literal $($letter:literal)? $takes:ident $scope:ident
        $(($($since:ident)? .. $($until:ident)?))? $([$($variable:literal),*])? => $effect:expr;)*) => {
        pub static TABLE: &[Entry] = &[$(Entry {
            name: $name,
            letter: table!(@maybe $($letter)?),
            takes: Takes::$takes,
            scope: Scope::$scope,
            variables: &[$($($variable),*)?],
            since: table!(@maybe $($(Release::$since)?)?),
            until: table!(@maybe $($(Release::$until)?)?),
            #[allow(unused_variables)]
            set: |$o, $v| {
                $effect;
                Ok(())
            },
        }),*];
    };
}

table! { |o, v|
    "account" 'A' Value Job ["SBATCH_ACCOUNT"] => o.account = v.text();
    "acctg-freq" Value Job ["SBATCH_ACCTG_FREQ"] => o.accounting_frequency = v.accounting_frequency()?;
    "array" 'a' Value Job ["SBATCH_ARRAY_INX"] => o.array = v.parsed()?;
    "autocomplete" Value Job (V23_02..) => refuse("it serves sbatch's shell completion")?;
    "batch" Value Job ["SBATCH_BATCH"] => o.batch_features = v.text();
    "bb" Value Part ["SBATCH_BURST_BUFFER"] => o.burst_buffer = v.text();
    "bbf" Value Job => o.burst_buffer_file = v.text();
    "begin" 'b' Value Job => o.begin = v.text();
    "chdir" 'D' Value Job => o.directory = v.text();
    "cluster" Value Job => o.clusters = Some(v.string());
    "cluster-constraint" Value Job ["SBATCH_CLUSTER_CONSTRAINT"] => o.cluster_constraint = v.text();
    "clusters" 'M' Value Job ["SBATCH_CLUSTERS", "SLURM_CLUSTERS"] => o.clusters = Some(v.string());
    "comment" Value Job => o.comment = v.text();
    "consolidate-segments" Flag Part (V25_11..) ["SBATCH_CONSOLIDATE_SEGMENTS"] => o.flags |= flag::CONSOLIDATE_SEGMENTS;
    "constraint" 'C' Value Part ["SBATCH_CONSTRAINT"] => o.constraint = v.text();
    "container" Value Job ["SBATCH_CONTAINER"] => o.container = v.text();
    "container-id" Value Job (V23_02..) ["SBATCH_CONTAINER_ID"] => o.container_id = v.text();
    "container-type" Value Job (V26_05..) ["SBATCH_CONTAINER_TYPE"] => o.container_type = v.text();
    "context" Value Job => o.context = v.text();
    "contiguous" Flag Part => o.contiguous = true;
    "core-spec" 'S' Value Part ["SBATCH_CORE_SPEC"] => o.core_spec = v.number(0x7fff)?;
    "cores-per-socket" Value Part => o.cores_per_socket = v.lower_bound()?;
    "cpu-freq" Value Part ["SBATCH_CPU_FREQ_REQ"] => o.cpu_frequency = v.cpu_frequency()?;
    "cpus-per-gpu" Value Part ["SBATCH_CPUS_PER_GPU"] => o.cpus_per_gpu = v.count()?;
    "cpus-per-task" 'c' Value Part => o.cpus_per_task = v.count()?;
    "deadline" Value Job => o.deadline = v.text();
    "delay-boot" Value Job ["SBATCH_DELAY_BOOT"] => o.delay_boot = v.seconds()?;
    "dependency" 'd' Value Job => o.dependency = v.text();
    "distribution" 'm' Value Part ["SBATCH_DISTRIBUTION"] => o.distribution = v.distribution()?;
    "error" 'e' Value Job ["SBATCH_ERROR"] => o.error = v.file();
    "exclude" 'x' Value Job => o.exclude = Some(v.string());
    "exclusive" Optional Part ["SBATCH_EXCLUSIVE"] => o.shared = v.shared()?;
    "export" Value Job ["SBATCH_EXPORT"] => o.export = v.text();
    "export-file" Value Job => o.export_file = v.text();
    "external" Flag Part (V25_05..) => o.flags |= flag::EXTERNAL;
    "extra" Value Job (V23_02..) => o.extra = v.text();
    "extra-node-info" 'B' Value Part => (o.extra_node_info, [o.sockets_per_node, o.cores_per_socket, o.threads_per_core]) = (true, v.node_shape()?);
    "get-user-env" Optional Job ["SBATCH_GET_USER_ENV"] => o.get_user_env = true;
    "gid" Value Job => o.gid = v.group()?;
    "gpu-bind" Value Part ["SBATCH_GPU_BIND"] => (o.gpu_bind, o.tres_bind) = (v.gpu_binding()?, None);
    "gpu-freq" Value Part ["SBATCH_GPU_FREQ"] => o.gpu_frequency = v.gpu_frequency()?;
    "gpus" 'G' Value Part ["SBATCH_GPUS"] => o.gpus = Some(v.string());
    "gpus-per-node" Value Part ["SBATCH_GPUS_PER_NODE"] => o.gpus_per_node = Some(v.string());
    "gpus-per-socket" Value Part ["SBATCH_GPUS_PER_SOCKET"] => o.gpus_per_socket = Some(v.string());
    "gpus-per-task" Value Part ["SBATCH_GPUS_PER_TASK"] => o.gpus_per_task = Some(v.string());
    "gres" Value Part ["SBATCH_GRES"] => o.gres = Some(v.string());
    "gres-flags" Value Part ["SBATCH_GRES_FLAGS"] => o.flags = v.gres_flags(o.flags)?;
    "help" 'h' Flag Job => o.reporting.help = true;
    "hint" Value Part ["SLURM_HINT", "SBATCH_HINT"] => o.hint = Some(v.string());
    "hold" 'H' Flag Job => o.hold = true;
    "ignore-pbs" Flag Job ["SBATCH_IGNORE_PBS"] => o.ignore_pbs = true;
    "input" 'i' Value Job ["SBATCH_INPUT"] => o.input = v.file();
    "job-name" 'J' Value Job ["SBATCH_JOB_NAME"] => o.name = v.text();
    "job-type" Value Own => o.job_type = v.parsed()?;
    "key" Value Own => o.key = v.text();
    "kill-on-invalid-dep" Value Job => o.flags |= v.choice(&[("yes", flag::KILL_ON_INVALID_DEPENDENCY), ("no", flag::KEEP_ON_INVALID_DEPENDENCY)])?;
    "licenses" 'L' Value Part => o.licenses = Some(v.string());
    "mail-type" Value Part => o.mail_type = v.mail_type(o.mail_type)?;
    "mail-user" Value Part => o.mail_user = Some(v.string());
    "mcs-label" Value Job => o.mcs_label = v.text();
    "mem" Value Job ["SBATCH_MEM_PER_NODE"] => o.memory = v.parsed()?;
    "mem-bind" Value Part ["SBATCH_MEM_BIND"] => o.memory_binding = v.memory_binding(o.memory_binding.as_ref())?;
    "mem-per-cpu" Value Part ["SBATCH_MEM_PER_CPU"] => o.memory_per_cpu = v.parsed()?;
    "mem-per-gpu" Value Part ["SBATCH_MEM_PER_GPU"] => o.memory_per_gpu = v.parsed()?;
    "mem-update" Value Job (V26_05..) => o.memory_update = v.memory_update()?;
    "mincpus" Value Part => o.least_cpus_per_node = v.count()?;
    "mpi-flavour" Value Own => o.mpi = Some(v.string());
    "network" Value Part ["SBATCH_NETWORK"] => o.network = v.text();
    "nice" Optional Job => o.nice = v.nice()?;
    "no-kill" 'k' Optional Job ["SBATCH_NO_KILL"] => o.no_kill = v.choice(&[("", true), ("set", true), ("off", false), ("no", false)])?;
    "no-requeue" Flag Job ["SBATCH_NO_REQUEUE"] => o.requeue = Some(false);
    "nodefile" 'F' Value Part => o.node_file = Some(file_name(v.string()));
    "nodelist" 'w' Value Part => (o.node_list, o.node_file) = (Some(v.string()), None);
    "nodes" 'N' Value Part => o.nodes = v.node_counts()?;
    "ntasks" 'n' Value Part => o.tasks = v.count()?;
    "ntasks-per-core" Value Part => o.tasks_per_core = v.count()?;
    "ntasks-per-gpu" Value Part => o.tasks_per_gpu = v.count()?;
    "ntasks-per-node" Value Part => o.tasks_per_node = v.count()?;
    "ntasks-per-socket" Value Part => o.tasks_per_socket = v.count()?;
    "ntasks-per-tres" Value Part => o.tasks_per_tres = v.count()?;
    "oom-kill-step" Optional Job (V24_11..) => o.oom_kill_step = v.number_or(1, 1)?;
    "open-mode" Value Job ["SBATCH_OPEN_MODE"] => o.open_mode = v.open_mode()?;
    "output" 'o' Value Job ["SBATCH_OUTPUT"] => o.output = v.file();
    "overcommit" 'O' Flag Part ["SBATCH_OVERCOMMIT"] => o.overcommit = true;
    "oversubscribe" 's' Flag Part => o.shared = Some(1);
    "parsable" Flag Job => o.reporting.parsable = true;
    "partition" 'p' Value Part ["SBATCH_PARTITION"] => o.partition = v.text();
    "power" Value Part (..V24_05) ["SBATCH_POWER"] => o.power = v.choice(&[("level", 1)])?;
    "prefer" Value Job => o.prefer = v.text();
    "priority" Value Job => o.priority = v.priority()?;
    "profile" Value Job ["SBATCH_PROFILE"] => o.profile = v.profile()?;
    "propagate" Optional Job => o.propagate = Some(v.given.map_or("ALL".into(), |_| v.string()));
    "qos" 'q' Value Job ["SBATCH_QOS"] => o.qos = v.text();
    "quiet" 'Q' Flag Job => o.reporting.quiet = true;
    "reboot" Flag Job => o.reboot = true;
    "requeue" Optional Job ["SBATCH_REQUEUE"] => requeue(o, v)?;
    "reservation" Value Job ["SBATCH_RESERVATION"] => o.reservation = v.text();
    "resources" Value Part (V25_11..) => o.resources = Some(v.string());
    "resv-ports" Optional Part (V24_05..) => o.reserved_ports = v.number_or(0, 0xfff0)?;
    "retry-for" Value Own => o.retry_for = v.count()?.map(Duration::from_secs);
    "segment" Value Part (V24_05..) ["SBATCH_SEGMENT_SIZE"] => o.segment = v.number(0xfff0)?;
    "signal" Value Job ["SBATCH_SIGNAL"] => o.signal = v.warning_signal()?;
    "skip-cli-filter" Flag Own => o.skip_cli_filter = true;
    "sockets-per-node" Value Part => o.sockets_per_node = v.lower_bound()?;
    "spread-job" Flag Part ["SBATCH_SPREAD_JOB"] => o.flags |= flag::SPREAD_JOB;
    "spread-segments" Flag Part (V25_11..) ["SBATCH_SPREAD_SEGMENTS"] => o.flags |= flag::SPREAD_SEGMENTS;
    "stepmgr" Flag Job (V24_05..) => o.flags |= flag::STEP_MANAGER;
    "switch-count" Value Hidden ["SBATCH_REQ_SWITCH"] => o.switches = v.count()?;
    "switch-wait" Value Hidden ["SBATCH_WAIT4SWITCH"] => o.switch_wait = v.seconds()?;
    "switches" Value Part => (o.switches, o.switch_wait) = v.at_time().map(|(count, wait)| (count, wait.or(o.switch_wait)))?;
    "tasks-per-node" Value Part => o.tasks_per_node = v.count()?;
    "test-only" Flag Job => o.reporting.test_only = true;
    "thread-spec" Value Part ["SBATCH_THREAD_SPEC"] => o.core_spec = v.count::<i16>()?.map(|count| count as u16 | 0x8000);
    "threads-per-core" Value Part ["SBATCH_THREADS_PER_CORE"] => o.threads_per_core = v.count()?;
    "time" 't' Value Job ["SBATCH_TIMELIMIT"] => o.time_limit = v.parsed()?;
    "time-min" Value Job => o.time_min = v.parsed()?;
    "tmp" Value Part => o.tmp = v.parsed()?;
    "tres-bind" Value Part (V23_11..) ["SBATCH_TRES_BIND"] => (o.tres_bind, o.gpu_bind) = (v.tres_binding()?, None);
    "tres-per-task" Value Part (V23_02..) ["SBATCH_TRES_PER_TASK"] => o.tres_per_task = Some(v.string());
    "uid" Value Job => o.uid = v.user()?;
    "umask" Value Hidden => o.umask = v.umask()?;
    "usage" Flag Job => o.reporting.help = true;
    "use-min-nodes" Flag Part ["SBATCH_USE_MIN_NODES"] => o.flags |= flag::USE_MIN_NODES;
    "verbose" 'v' Flag Job => o.reporting.verbose = true;
    "version" 'V' Flag Job => o.reporting.version = true;
    "wait" 'W' Flag Job ["SBATCH_WAIT"] => o.reporting.wait = true;
    "wait-all-nodes" Value Job ["SBATCH_WAIT_ALL_NODES"] => o.wait_all_nodes = v.number(1)?;
    "wckey" Value Job ["SBATCH_WCKEY"] => o.wckey = v.text();
    "wrap" Value Job => o.wrap = v.text();
}

fn refuse(why: &str) -> Result<()> {
    Err(Error::new(
        crate::values::ErrorKind::Unsupported,
        format!("slurmlink does not support this: {why}"),
    ))
}

pub(super) fn file_name(name: String) -> String {
    if name.contains('/') { name } else { format!("./{name}") }
}

fn requeue(options: &mut Options, value: Value) -> Result<()> {
    let kinds = [("", 0), ("expedite", flag::EXPEDITED_REQUEUE)];
    options.flags |= match value.release {
        Release::V25_11 => value.choice(&kinds).unwrap_or(0),
        release => value.choice(&kinds[..1 + usize::from(release > Release::V25_11)])?,
    };
    options.requeue = Some(true);
    Ok(())
}

impl Entry {
    pub fn is_in(&self, release: Release) -> bool {
        self.since.is_none_or(|since| release >= since)
            && self.until.is_none_or(|until| release < until)
    }
}

/// The option with exactly this long name, hidden or not.
pub fn named(name: &str) -> Option<&'static Entry> {
    TABLE.binary_search_by_key(&name, |entry| entry.name).ok().map(|index| &TABLE[index])
}

fn public() -> impl Iterator<Item = &'static Entry> + Clone {
    TABLE.iter().filter(|entry| entry.scope != Scope::Hidden)
}

/// The option with exactly this long name.
pub fn by_name(name: &str) -> Result<&'static Entry> {
    named(name).filter(|entry| entry.scope != Scope::Hidden).ok_or_else(|| {
        let likeness = |entry: &&Entry| strsim::damerau_levenshtein(entry.name, name);
        let near = public().min_by_key(likeness).filter(|entry| likeness(entry) <= 2);
        let near = near.or_else(|| public().filter(|entry| name.starts_with(entry.name)).last());
        let hint = near.map(|entry| format!("; did you mean --{}?", entry.name));
        Error::invalid(format!(
            "there is no option --{}{}",
            name.escape_debug(),
            hint.unwrap_or_default()
        ))
    })
}

/// The option of `release` that has this long name, or the only one that starts with it.
pub fn by_prefix(prefix: &str, release: Release) -> Result<&'static Entry> {
    if let Some(entry) =
        named(prefix).filter(|entry| entry.is_in(release) && entry.scope != Scope::Hidden)
    {
        return Ok(entry);
    }
    let abbreviated = |entry: &&Entry| {
        entry.name.starts_with(prefix) && entry.scope != Scope::Own && entry.is_in(release)
    };
    match public().filter(abbreviated).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        [] => Err(by_name(prefix).err().unwrap_or_else(|| {
            Error::invalid(format!("Slurm {release} has no option --{prefix}"))
        })),
        ref several => {
            let names: Vec<_> = several.iter().map(|entry| entry.name).collect();
            Err(Error::invalid(format!("--{prefix} could be --{}", names.join(" or --"))))
        }
    }
}

pub fn by_letter(letter: char) -> Result<&'static Entry> {
    let entry = TABLE.iter().find(|entry| entry.letter == Some(letter));
    entry.ok_or_else(|| Error::invalid(format!("there is no option -{}", letter.escape_debug())))
}

/// The long name and the letter of every option.
pub fn option_names() -> impl Iterator<Item = (&'static str, Option<char>)> {
    public().map(|entry| (entry.name, entry.letter))
}

/// One line for each option, for a command's help.
pub fn option_help() -> String {
    let mut help = String::new();
    for entry in public() {
        let letter = entry.letter.map(|letter| format!("-{letter},")).unwrap_or_default();
        let value = match entry.takes {
            Takes::Flag => "",
            Takes::Value => "=VALUE",
            Takes::Optional => "[=VALUE]",
        };
        let note = match (entry.scope, entry.since, entry.until) {
            (Scope::Own, ..) => "  (slurmlink's own)".into(),
            (_, Some(since), _) => format!("  (from Slurm {since})"),
            (.., Some(until)) => format!("  (before Slurm {until})"),
            _ => String::new(),
        };
        let _ = writeln!(help, "  {letter:3} --{}{value}{note}", entry.name);
    }
    help
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_sorted_and_letters_unique() {
        assert!(TABLE.windows(2).all(|pair| pair[0].name < pair[1].name));
        for entry in TABLE {
            assert!(
                entry.letter.is_none_or(|letter| by_letter(letter).unwrap().name == entry.name)
            );
        }
    }

    #[test]
    fn each_release_has_as_many_options_as_its_sbatch() {
        let count = |release| {
            public().filter(|entry| entry.scope != Scope::Own && entry.is_in(release)).count()
        };
        assert_eq!([Release::V22_05, Release::V24_11, Release::V26_05].map(count), [106, 114, 120]);
    }

    #[test]
    fn an_abbreviation_means_what_it_does_to_that_releases_sbatch() {
        let name = |prefix, release| by_prefix(prefix, release).map(|entry| entry.name).ok();
        assert_eq!(name("extra", Release::V22_05), Some("extra-node-info"));
        assert_eq!(name("extra", Release::V24_11), Some("extra"));
        assert_eq!(
            (name("cons", Release::V24_11), name("cons", Release::V26_05)),
            (Some("constraint"), None)
        );
        assert_eq!(name("k", Release::V22_05), Some("kill-on-invalid-dep"));
    }
}

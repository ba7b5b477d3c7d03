//! Typed setters for the commonest options.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::JobSpec;
use super::setting::{Origin, Setting};
use crate::values::{ArraySpec, JobId, JobType, Memory, TimeLimit};

/// What another job must have done before this one starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum After {
    /// Started.
    Start,
    /// Completed.
    Success,
    /// Ended without completing.
    Failure,
    /// Ended in any way.
    End,
}

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($type:ty) = $option:literal, $text:expr;)*) => {$(
        #[doc = concat!("`--", $option, "`.")]
        $(#[$doc])*
        #[must_use]
        pub fn $name(self, $name: $type) -> Self {
            self.with($option, Some($text.into()))
        }
    )*};
}

/// Values are checked when the job is submitted.
impl JobSpec {
    setters! {
        name(impl Into<OsString>) = "job-name", name;
        comment(impl Into<OsString>) = "comment", comment;
        account(impl Into<OsString>) = "account", account;
        partition(impl Into<OsString>) = "partition", partition;
        nodes(u32) = "nodes", nodes.to_string();
        /// Any number in the range will do.
        node_range(RangeInclusive<u32>) = "nodes", format!("{}-{}", node_range.start(), node_range.end());
        tasks(u32) = "ntasks", tasks.to_string();
        tasks_per_node(u16) = "ntasks-per-node", tasks_per_node.to_string();
        cpus_per_task(u16) = "cpus-per-task", cpus_per_task.to_string();
        gpus(u32) = "gpus", gpus.to_string();
        /// Memory on each node.
        memory(Memory) = "mem", memory.as_mib().to_string();
        memory_per_cpu(Memory) = "mem-per-cpu", memory_per_cpu.as_mib().to_string();
        /// A `Duration` will do.
        time_limit(impl Into<TimeLimit>) = "time", time_limit.into().to_string();
        /// A file name with sbatch's `%` patterns.
        output(impl Into<OsString>) = "output", output;
        error(impl Into<OsString>) = "error", error;
        directory(impl Into<OsString>) = "chdir", directory;
        /// In Slurm's syntax. See also [`after`](Self::after).
        dependency(impl Into<OsString>) = "dependency", dependency;
        constraint(impl Into<OsString>) = "constraint", constraint;
        array(ArraySpec) = "array", array.to_string();
        /// `ALL`, `NONE` or a list. See also [`env`](Self::env).
        export(impl Into<OsString>) = "export", export;
        /// With `Multiple` or `Mpi` the launcher runs the script or program once for each task. A
        /// typed job that names no partition gets one that takes it.
        job_type(JobType) = "job-type", job_type.name();
        /// One of the site's MPIs, for a job of that type. Without it, any will do.
        mpi_flavour(impl Into<OsString>) = "mpi-flavour", mpi_flavour;
        /// Only root may submit for another user, who by default gets none of its variables.
        user(u32) = "uid", user.to_string();
        /// Repeating the submission, from any of the user's processes, gives the first job for as
        /// long as the controller remembers it, and only one copy ever runs.
        key(impl Into<OsString>) = "key", key;
        /// This spec's [deadline](crate::ClientOptions::deadline), in whole seconds.
        retry_for(Duration) = "retry-for", retry_for.as_secs().clamp(1, i32::MAX as u64).to_string();
    }

    /// `--hold`, or with `false` no hold even if the script has one.
    #[must_use]
    pub fn hold(mut self, hold: bool) -> Self {
        self.push(Setting::new("hold", None, if hold { Origin::Caller } else { Origin::Off }));
        self
    }

    /// `--wait`: says that this process is about to wait for the job, so that the controller is
    /// asked for a notice when it ends.
    #[must_use]
    pub fn will_wait(self) -> Self {
        self.with("wait", None)
    }

    /// Adds `job` to the jobs that this one depends on. It overrides the script's dependencies.
    #[must_use]
    pub fn after(self, condition: After, job: JobId) -> Self {
        let kind = condition.slurm_name();
        let earlier =
            self.settings.iter().flatten().rfind(|setting| setting.entry.name == "dependency");
        let mut list = earlier.and_then(|setting| setting.value.clone()).unwrap_or_default();
        list.push(format!("{}{kind}:{job}", if list.is_empty() { "" } else { "," }));
        self.dependency(list)
    }

    /// [`add_argument`](Self::add_argument), for chaining.
    #[must_use]
    pub fn arg(mut self, argument: impl Into<OsString>) -> Self {
        self.add_argument(argument);
        self
    }

    /// [`set_variable`](Self::set_variable), for chaining.
    #[must_use]
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.set_variable(name, value);
        self
    }
}

impl After {
    pub(crate) fn slurm_name(self) -> &'static str {
        match self {
            Self::Start => "after",
            Self::Success => "afterok",
            Self::Failure => "afternotok",
            Self::End => "afterany",
        }
    }
}

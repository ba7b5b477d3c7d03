//! Typed setters for the commonest options.

use std::ffi::OsString;
use std::ops::RangeInclusive;

use super::JobSpec;
use crate::values::{ArraySpec, JobId, Memory, TimeLimit};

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
    ($($(#[$doc:meta])* $name:ident($type:ty);)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(mut self, $name: $type) -> Self {
            self.options.$name = Some($name.into());
            self
        }
    )*};
}

impl JobSpec {
    setters! {
        /// `--job-name`.
        name(impl Into<OsString>);
        /// `--comment`.
        comment(impl Into<OsString>);
        /// `--ntasks`.
        tasks(u32);
        /// `--ntasks-per-node`.
        tasks_per_node(u16);
        /// `--cpus-per-task`.
        cpus_per_task(u16);
        /// `--mem`: memory on each node.
        memory(Memory);
        /// `--mem-per-cpu`.
        memory_per_cpu(Memory);
        /// `--time`; a `Duration` will do.
        time_limit(impl Into<TimeLimit>);
        /// `--partition`.
        partition(impl Into<OsString>);
        /// `--output`: a file name with sbatch's `%` patterns.
        output(impl Into<OsString>);
        /// `--error`.
        error(impl Into<OsString>);
        /// `--chdir`.
        directory(impl Into<OsString>);
        /// `--hold`.
        hold(bool);
        /// `--dependency`, in Slurm's syntax. See also [`after`](Self::after).
        dependency(impl Into<OsString>);
        /// `--constraint`.
        constraint(impl Into<OsString>);
        /// `--array`.
        array(ArraySpec);
        /// `--export`: `ALL`, `NONE` or a list. See also [`env`](Self::env).
        export(impl Into<OsString>);
        /// `--key`: repeating the submission, from any of the user's processes, gives the first job
        /// for as long as the controller remembers it, and only one copy ever runs.
        key(impl Into<OsString>);
        /// `--retry-for`: this spec's [deadline](crate::ClientOptions::deadline).
        retry_for(std::time::Duration);
    }

    /// `--wait`: says that this process is about to wait for the job, so that the controller is
    /// asked for a notice when it ends.
    #[must_use]
    pub fn will_wait(mut self) -> Self {
        self.options.wait = Some(true);
        self
    }

    /// `--nodes`: exactly this many.
    #[must_use]
    pub fn nodes(self, count: u32) -> Self {
        self.node_range(count..=count)
    }

    /// `--nodes`: any number in this range.
    #[must_use]
    pub fn node_range(mut self, range: RangeInclusive<u32>) -> Self {
        self.options.nodes = Some(range.into_inner());
        self
    }

    /// Adds `job` to the jobs that this one depends on.
    #[must_use]
    pub fn after(mut self, condition: After, job: JobId) -> Self {
        let kind = match condition {
            After::Start => "after",
            After::Success => "afterok",
            After::Failure => "afternotok",
            After::End => "afterany",
        };
        let list = self.options.dependency.get_or_insert_default();
        list.push(format!("{}{kind}:{job}", if list.is_empty() { "" } else { "," }));
        self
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

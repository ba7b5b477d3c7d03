//! The values of sbatch's options, from one source or from several laid over each other.

use std::ffi::OsString;
use std::time::Duration;

use crate::values::{ArraySpec, Error, Memory, Result, TimeLimit};

macro_rules! options {
    ($($field:ident: $type:ty,)*) => {
        /// `None` is "not given", so that a source with lower precedence can fill it in.
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Options {
            $(pub $field: Option<$type>,)*
        }

        impl Options {
            fn overlay(&mut self, upper: &Self) {
                $(if upper.$field.is_some() {
                    self.$field.clone_from(&upper.$field);
                })*
            }
        }
    };
}

options! {
    array: ArraySpec,
    comment: OsString,
    constraint: OsString,
    cpus_per_task: u16,
    dependency: OsString,
    directory: OsString,
    error: OsString,
    export: OsString,
    help: bool,
    hold: bool,
    ignore_pbs: bool,
    key: OsString,
    memory: Memory,
    memory_per_cpu: Memory,
    name: OsString,
    nodes: (u32, u32),
    output: OsString,
    parsable: bool,
    partition: OsString,
    quiet: bool,
    retry_for: Duration,
    tasks: u32,
    tasks_per_node: u16,
    time_limit: TimeLimit,
    wait: bool,
    wrap: OsString,
}

/// The options that say how a submitter reports, for a front end to act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reporting {
    /// `--help`: describe the options and submit nothing.
    pub help: bool,
    /// `--parsable`: print only the id.
    pub parsable: bool,
    /// `--quiet`: print nothing.
    pub quiet: bool,
    /// `--wait`: return when the job has ended.
    pub wait: bool,
}

/// Whether a flag was given and is on.
pub fn on(flag: Option<bool>) -> bool {
    flag == Some(true)
}

impl Options {
    /// The caller's options over the variables' over the script's.
    pub fn layered(caller: &Self, mut variables: Self, script: &Self) -> Result<Self> {
        // A way of asking for memory that was written down cancels the other way in a variable.
        if caller.memory.or(script.memory).is_some() {
            variables.memory_per_cpu = None;
        }
        if caller.memory_per_cpu.or(script.memory_per_cpu).is_some() {
            variables.memory = None;
        }
        let mut options = script.clone();
        options.overlay(&variables);
        options.overlay(caller);
        if options.memory.is_some() && options.memory_per_cpu.is_some() {
            return Err(Error::invalid("--mem and --mem-per-cpu cannot be used together"));
        }
        Ok(options)
    }

    pub fn reporting(&self) -> Reporting {
        Reporting {
            help: on(self.help),
            parsable: on(self.parsable),
            quiet: on(self.quiet),
            wait: on(self.wait),
        }
    }
}

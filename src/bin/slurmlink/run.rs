//! `slurmlink run`.

use std::ffi::OsString;

use slurmlink::diagnostics::printable;
use slurmlink::launch::Launch;

use crate::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// How many ranks [default: one for each task of the allocation]
    #[arg(short = 'n', long = "ntasks", value_name = "N")]
    ranks: Option<u32>,
    /// Allow more ranks than the allocation has CPUs for
    #[arg(long)]
    oversubscribe: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> Status {
    let outcome = Launch::new(&arguments.command[0])
        .args(&arguments.command[1..])
        .ranks(arguments.ranks)
        .oversubscribe(arguments.oversubscribe)
        .forward_signals(true)
        .run()?;
    if let Some(failure) = outcome.failure {
        crate::complain(printable(&failure));
    }
    Ok(outcome.status)
}

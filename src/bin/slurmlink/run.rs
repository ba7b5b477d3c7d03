//! `slurmlink run` and `slurmlink pool`.

use std::ffi::OsString;
use std::io::{self, Write};

use slurmlink::diagnostics::printable;
use slurmlink::launch::{self, Invocation};

use crate::Status;

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Arguments {
    /// Options, which --help lists, then the program and its arguments
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    pub words: Vec<OsString>,
    #[arg(skip)]
    pub as_mpirun: bool,
}

#[derive(clap::Args)]
pub struct Pool {
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> Status {
    let text = match Invocation::from_args(arguments.words, arguments.as_mpirun)? {
        Invocation::Run(launch) => {
            let outcome = launch.forward_signals().run()?;
            outcome.failure.iter().for_each(|failure| crate::complain(printable(failure)));
            return Ok(outcome.status);
        }
        Invocation::Plan(launch, format) => launch.plan()?.write(format),
        Invocation::Version => format!("slurmlink {}\n", env!("CARGO_PKG_VERSION")),
        _ => launch::HELP.into(),
    };
    io::stdout().write_all(text.as_bytes())?;
    Ok(0)
}

pub fn pool(Pool { command }: Pool) -> Status {
    Ok(launch::pool(&command[0], &command[1..])?)
}

//! `slurmlink run`, `pool` and `pack`.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};

use slurmlink::diagnostics::printable;
use slurmlink::launch::{self, Invocation, Outcome, Tally};

use crate::{Status, progress};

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

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Pack {
    /// Options, which --help lists, then the file of commands
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<OsString>,
}

fn conclude(outcome: Outcome) -> u8 {
    outcome.failure.iter().for_each(|failure| crate::complain(printable(failure)));
    outcome.status
}

pub fn run(arguments: Arguments) -> Status {
    let text = match Invocation::from_args(arguments.words, arguments.as_mpirun)? {
        Invocation::Run(launch) => return Ok(conclude(launch.forward_signals().run()?)),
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

pub fn pack(Pack { words }: Pack) -> Status {
    let Some((pack, commands)) = launch::Pack::from_args(words)? else {
        return Ok(io::stdout().write_all(launch::PACK_HELP.as_bytes()).map(|()| 0)?);
    };
    let shares_the_screen = io::stdout().is_terminal();
    let outcome =
        pack.forward_signals().run(commands, |Tally { completed, failed, has_output, .. }| {
            match *has_output && shares_the_screen {
                true => progress::aside(|| ()),
                false => progress::show(format_args!("{completed} completed, {failed} failed")),
            }
        });
    Ok(conclude(progress::aside(|| outcome)?))
}

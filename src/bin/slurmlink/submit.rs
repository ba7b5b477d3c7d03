//! `slurmlink submit`.

use std::ffi::OsString;
use std::io::{self, Write};

use slurmlink::{Client, JobSpec};

use crate::Status;

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Arguments {
    /// sbatch's options, then the script and its arguments
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<OsString>,
}

const USAGE: &str = "\
Usage: slurmlink submit [OPTIONS] SCRIPT [ARGS]...
       slurmlink submit [OPTIONS] --wrap COMMAND

With - or no SCRIPT, the script is standard input. The options mean what they do to sbatch:
";

pub fn run(arguments: Arguments) -> Status {
    let spec = JobSpec::from_args(arguments.words)?;
    let reporting = spec.reporting()?;
    let mut out = io::stdout();
    if reporting.help {
        write!(out, "{USAGE}{}", slurmlink::option_help())?;
        return Ok(0);
    }
    let client = Client::open()?;
    let id = client.submit(&spec)?;
    if !reporting.quiet {
        let words = if reporting.parsable { "" } else { "Submitted batch job " };
        writeln!(out, "{words}{id}")
            .map_err(|error| format!("job {id} was submitted, but: {error}"))?;
    }
    if !reporting.wait {
        return Ok(0);
    }
    let job = client.wait(id, None)?;
    if !job.succeeded() {
        crate::complain(format_args!("job {}", crate::wait::describe(&job)));
    }
    Ok(job.exit_status())
}

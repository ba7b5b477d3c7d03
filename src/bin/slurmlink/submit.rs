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
    pub words: Vec<OsString>,
}

const USAGE: &str = "\
Usage: slurmlink submit [OPTIONS] SCRIPT [ARGS]...
       slurmlink submit [OPTIONS] --wrap COMMAND

With - or no SCRIPT, the script is standard input. The options mean what they do to sbatch:
";

pub fn run(arguments: Arguments) -> Status {
    let spec = JobSpec::from_args(arguments.words)?;
    let reporting = spec.reporting();
    let mut out = io::stdout();
    if reporting.help {
        write!(out, "{USAGE}{}", slurmlink::option_help())?;
        return Ok(0);
    }
    let client = Client::open()?;
    if reporting.version {
        writeln!(out, "slurmlink {} with Slurm {}", env!("CARGO_PKG_VERSION"), client.release())?;
        return Ok(0);
    }
    if reporting.verbose {
        crate::complain(format_args!("submitting through {}", client.library().display()));
    }
    if reporting.test_only {
        let it = client.estimate(&spec)?;
        let start = crate::cluster::local_time(Some(it.start_time));
        crate::complain(format_args!(
            "Job to start at {start} using {} processors on nodes {} in partition {}",
            it.cpus, it.nodes, it.partition
        ));
        return Ok(0);
    }
    let id = client.submit(&spec)?;
    let line = match (reporting.parsable, id.cluster) {
        (true, None) => id.to_string(),
        (true, Some(cluster)) => format!("{id};{cluster}"),
        (false, None) => format!("Submitted batch job {id}"),
        (false, Some(cluster)) => format!("Submitted batch job {id} on cluster {cluster}"),
    };
    if !reporting.quiet {
        writeln!(out, "{line}").map_err(|error| format!("job {id} was submitted, but: {error}"))?;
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

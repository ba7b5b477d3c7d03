//! `slurmlink wait`.

use std::io::{self, Write};
use std::time::Duration;

use slurmlink::diagnostics::printable;
use slurmlink::{Client, Job};

use crate::Status;
use crate::control::Jobs;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON object for each job
    #[arg(long)]
    json: bool,
    /// Give up after this many seconds
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
    #[command(flatten)]
    jobs: Jobs,
}

pub fn run(arguments: Arguments) -> Status {
    let timeout = arguments.timeout.map(Duration::from_secs);
    let jobs = Client::open()?.wait_all(&arguments.jobs.ids()?, timeout)?;
    if arguments.json {
        crate::print_json(&jobs)?;
    } else {
        let mut out = io::BufWriter::new(io::stdout().lock());
        jobs.iter().try_for_each(|job| writeln!(out, "{}", describe(job)))?;
        out.flush()?;
    }
    Ok(jobs.iter().map(Job::exit_status).max().unwrap_or(0))
}

/// Such as `12 FAILED exit code 3 (NonZeroExitCode)`.
pub fn describe(job: &Job) -> String {
    let mut text = format!("{} {}", job.id, job.state);
    text.extend(job.exit_code.map(|code| format!(" exit code {code}")));
    text.extend(job.signal.map(|signal| format!(" signal {signal}")));
    if !job.reason.is_empty() {
        text += &format!(" ({})", printable(&job.reason));
    }
    if job.reason == "JobLaunchFailure" && job.exit_code.or(job.signal).is_none() {
        text += "; check that the node can write its output file";
    }
    text
}

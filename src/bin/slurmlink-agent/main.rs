//! The launcher's agent. It is its own executable because it alone links hwloc.

mod topology;

use std::process::ExitCode;

use slurmlink::launch::agent::{self, Contact};

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("slurmlink-agent: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<(), Box<dyn std::error::Error>> {
    let contact = match std::env::args().nth(1).as_deref() {
        Some("--local") => Contact::Local,
        Some("--step") if std::env::var("SLURM_LOCALID").is_ok_and(|id| id != "0") => return Ok(()),
        Some("--step") => Contact::Step,
        _ => return Err("this program is started by `slurmlink run`".into()),
    };
    Ok(agent::serve(contact, topology::discover()?)?)
}

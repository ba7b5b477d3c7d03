//! Submits a job and waits for it.

use std::time::Duration;

use slurmlink::{Client, JobSpec, Memory};

fn main() -> slurmlink::Result<()> {
    let client = Client::open()?;
    let spec = JobSpec::wrap("hostname").memory(Memory::gib(1)).time_limit(Duration::from_secs(60));
    let job = client.run(&spec)?;
    println!("job {} is {} with exit code {:?}", job.id, job.state, job.exit_code);
    Ok(())
}

//! Submits thousands of different commands in a few requests, and cancels them again.

use slurmlink::{BulkOptions, Client, JobSpec};

fn main() -> slurmlink::Result<()> {
    let client = Client::open()?;
    let specs = (0..5000).map(|seed| Ok(JobSpec::wrap(format!("./simulate {seed}")).hold(true)));
    let (mut options, mut ids) = (BulkOptions::default(), Vec::new());
    options.fold = true;
    client.submit_many(specs, &options, |result| match result {
        Ok(id) => ids.push(id),
        Err(error) => eprintln!("{error}"),
    })?;

    let cancelled = client.cancel_many(&ids)?.iter().flatten().count();
    println!("submitted {} jobs and cancelled {cancelled}", ids.len());
    Ok(())
}

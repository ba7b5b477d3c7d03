//! Submitting and querying.

use std::fs;

use slurmlink::{Client, JobId, JobSpec};

use crate::measure::*;

const SCRIPT: &str = "#!/bin/sh\n#SBATCH --hold\n#SBATCH --job-name=bench\ntrue\n";

/// Seconds for each call, as one of the C programs measures it.
fn in_c(program: &str, work: &str, threads: usize, count: usize, job: &str) -> f64 {
    let seconds =
        output(&mut command(&format!("through_{program} {work} {threads} {count} {job}")));
    seconds.parse::<f64>().unwrap() / count as f64
}

fn each_command(line: &str, threads: usize, count: usize) -> f64 {
    time_each(threads, count, || _ = time_command(&mut command(line)))
}

pub fn submit() {
    fs::write("job.sh", SCRIPT).unwrap();
    let client = Client::open().unwrap();
    let in_rust = || _ = client.submit(&JobSpec::from_script(SCRIPT).unwrap()).unwrap();
    for threads in [1, 4] {
        let times = medians(
            41,
            &[
                ("", &|| in_c("slurmlink", "submit", threads, 200, "")),
                ("", &|| in_c("libslurm", "submit", threads, 200, "")),
                ("", &|| time_each(threads, 200, in_rust)),
                ("", &|| each_command("slurmlink submit job.sh", threads, 24)),
                ("", &|| each_command("sbatch job.sh", threads, 24)),
            ],
        );
        let [c, bare, rust, ours, sbatch] = times[..] else { unreachable!() };
        let work = |through| format!("submit, {threads} at a time, {through}");
        row(&work("C"), c, "bare libslurm", bare, Some(0.95));
        row(&work("C"), c, "sbatch", sbatch, None);
        row(&work("Rust"), rust, "bare libslurm", bare, Some(0.95));
        row(&work("command"), ours, "sbatch", sbatch, Some(1.0));
    }
}

pub fn query() {
    let client = Client::open().unwrap();
    let ids: Vec<JobId> =
        (0..10).map(|_| client.submit(&JobSpec::from_script(SCRIPT).unwrap()).unwrap()).collect();
    let job = ids[5].to_string();
    let times = medians(
        15,
        &[
            ("", &|| in_c("slurmlink", "query", 1, 200, &job)),
            ("", &|| in_c("libslurm", "query", 1, 200, &job)),
            ("", &|| time_each(1, 200, || _ = client.job(ids[5]).unwrap())),
            ("", &|| each_command(&format!("slurmlink jobs {job}"), 1, 20)),
            ("", &|| each_command(&format!("squeue -j {job}"), 1, 20)),
        ],
    );
    let [c, bare, rust, ours, squeue] = times[..] else { unreachable!() };
    row("one job's state, C", c, "squeue -j", squeue, Some(4.0));
    row("one job's state, C", c, "bare libslurm", bare, None);
    row("one job's state, Rust", rust, "squeue -j", squeue, Some(4.0));
    row("one job's state, command", ours, "squeue -j", squeue, Some(1.0));
}

//! Submitting and querying.

use std::fs;

use slurmlink::{Client, JobFilter, JobId, JobSpec, JobState};

use crate::control::waiting_jobs;
use crate::interfaces::Work;
use crate::measure::*;

pub const SCRIPT: &str = "#!/bin/sh\n#SBATCH --hold\n#SBATCH --job-name=bench\ntrue\n";

const TYPICAL: &str = "#!/bin/bash
#SBATCH --job-name=relax --account=chem --partition=work
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=32
#SBATCH --mem-per-cpu=2G
#SBATCH --time=12:00:00
#SBATCH --output=%x-%j.out
#SBATCH --mail-type=END,FAIL
#SBATCH --gres=gpu:2

module load solver
mpirun solver input.dat
";

pub fn memory(work: &str, ours: &str, theirs: &str, target: &str) {
    let [ours_kib, their_kib] =
        [ours, theirs].map(|line| output(&mut command(&format!("peak {line}"))));
    let peer = first_word(theirs);
    println!("| {work}, peak memory | {ours_kib} KiB | {peer} {their_kib} KiB | | {target} |");
}

/// Seconds for each call, as one of the C programs measures it.
pub fn in_c(program: &str, work: &str, threads: usize, count: usize, job: &str) -> f64 {
    let seconds =
        output(&mut command(&format!("through_{program} {work} {threads} {count} {job}")));
    seconds.parse::<f64>().unwrap() / count as f64
}

fn each_command(line: &str, threads: usize, count: usize) -> f64 {
    time_each(threads, count, || _ = time_command(&mut command(line)))
}

/// The same call through C and Fortran.
fn beside_rust(work: &str, call: &str, count: usize, job: &str, in_rust: impl Fn() + Sync) {
    let through = |program| in_c(program, call, 1, count, job);
    let rust = || (in_rust(), time(|| (0..count).for_each(|_| in_rust())) / count as f64).1;
    let times = medians(15, &[&|| through("slurmlink"), &|| through("fortran"), &rust]);
    row(&format!("{work}, C"), times[0], "Rust", times[2], Some(0.95));
    row(&format!("{work}, Fortran"), times[1], "Rust", times[2], Some(0.95));
}

pub fn submit() {
    fs::write("job.sh", SCRIPT).unwrap();
    let client = Client::open().unwrap();
    let in_rust = || _ = client.submit(&JobSpec::from_script(SCRIPT).unwrap()).unwrap();
    for threads in [1, 4] {
        let times = medians(
            41,
            &[
                &|| in_c("slurmlink", "submit", threads, 200, ""),
                &|| in_c("libslurm", "submit", threads, 200, ""),
                &|| time_each(threads, 200, in_rust),
                &|| each_command("slurmlink submit job.sh", threads, 24),
                &|| each_command("sbatch job.sh", threads, 24),
            ],
        );
        let [c, bare, rust, ours, sbatch] = times[..] else { unreachable!() };
        let work = |through| format!("submit, {threads} at a time, {through}");
        row(&work("C"), c, "bare libslurm", bare, Some(0.95));
        row(&work("C"), c, "sbatch", sbatch, None);
        row(&work("Rust"), rust, "bare libslurm", bare, Some(0.95));
        row(&work("command"), ours, "sbatch", sbatch, Some(1.0));
        if threads == 1 {
            let reading = time_each(1, 10_000, || _ = JobSpec::from_script(TYPICAL).unwrap());
            row(
                "reading a script of 10 directives",
                reading,
                "2% of a submit",
                c * 0.02,
                Some(1.0),
            );
        }
    }
    beside_rust("submit", "submit", 200, "", in_rust);
    memory("submit", "slurmlink submit job.sh", "sbatch job.sh", "no more");
}

pub fn keyed() {
    // What people write for want of keys. Two of them at once may both submit.
    let script = r#"[ "$(squeue -h -t all -n "$1")" ] || sbatch -H -J "$1" --wrap true"#;
    fs::write("unless_queued", script).unwrap();
    let new_key = || fastrand::u64(..).to_string();
    let with_new_key = |line: &str| command(&line.replace("KEY", &new_key()));
    let client = Client::open().unwrap();
    let in_rust = || _ = client.submit(&JobSpec::wrap("true").hold(true).key(new_key())).unwrap();
    for (more, queue) in [(0, "a short queue"), (5000, "5,000 jobs")] {
        waiting_jobs(more);
        Work::new(
            &format!("submit with a key, {queue}"),
            "submit -H --key KEY --wrap true",
            "key KEY",
        )
        .prepared_by(&with_new_key)
        .race(11, "squeue and sbatch", "sh unless_queued KEY", None);
        let script = || time_command(&mut with_new_key("sh unless_queued KEY"));
        let times = medians(3, &[&|| time_each(1, 20, in_rust), &script]);
        let work = format!("submit with a key, {queue}, each of 20, Rust");
        row(&work, times[0], "squeue and sbatch", times[1], None);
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
            &|| in_c("slurmlink", "query", 1, 200, &job),
            &|| in_c("libslurm", "query", 1, 200, &job),
            &|| time_each(1, 200, || _ = client.job(ids[5]).unwrap()),
            &|| each_command(&format!("slurmlink jobs {job}"), 1, 20),
            &|| each_command(&format!("squeue -j {job}"), 1, 20),
        ],
    );
    let [c, bare, rust, ours, squeue] = times[..] else { unreachable!() };
    row("one job's state, C", c, "squeue -j", squeue, Some(4.0));
    row("one job's state, C", c, "bare libslurm", bare, None);
    row("one job's state, Rust", rust, "squeue -j", squeue, Some(4.0));
    row("one job's state, command", ours, "squeue -j", squeue, Some(1.0));
    memory("one job's state", &format!("slurmlink jobs {job}"), &format!("squeue -j {job}"), "");
    beside_rust("one job's state", "query", 200, &job, || _ = client.job(ids[5]).unwrap());
}

pub fn list() {
    let (client, spec) = (Client::open().unwrap(), JobSpec::from_script(SCRIPT).unwrap());
    for (more, count, each) in [(10, "10", 20), (49_990, "50,000", 1)] {
        time_each(2, more, || _ = client.submit(&spec).unwrap());
        let timed = |line| each_command(line, 1, each);
        let times = medians(7, &[&|| timed("slurmlink jobs"), &|| timed("squeue")]);
        let work = format!("list {count} jobs");
        row(&work, times[0], "squeue", times[1], Some(1.0));
        memory(&work, "slurmlink jobs", "squeue", "no more");
        beside_rust(&work, "list", each, "", || {
            let jobs = client.list_jobs(&JobFilter::default()).unwrap();
            assert!(jobs.iter().all(|job| job.state == JobState::Pending))
        });
        memory(
            &format!("{work}, C"),
            "through_slurmlink list 1 0",
            "through_libslurm list 1 0",
            "at most twice",
        );
    }
}

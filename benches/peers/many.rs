//! Many jobs in one call, graphs and packs.

use std::fs;

use slurmlink::{BulkOptions, Client, JobSpec};

use crate::measure::*;
use crate::requests::{SCRIPT, in_c};

fn write_lines(file: &str, count: usize, line: impl Fn(usize) -> String) {
    fs::write(file, (0..count).map(|number| line(number) + "\n").collect::<String>()).unwrap();
}

fn each_of(count: usize, line: &str) -> f64 {
    time_command(&mut command(line)) / count as f64
}

pub fn bulk() {
    fs::write("job.sh", SCRIPT).unwrap();
    let client = Client::open().unwrap();
    let in_rust = |count: usize, fold| {
        let mut options = BulkOptions::default();
        options.fold = fold;
        let specs = (0..count).map(|n| Ok(JobSpec::wrap(format!("./solve {n}")).hold(true)));
        time(|| client.submit_many(specs, &options, |id| _ = id.unwrap()).unwrap()) / count as f64
    };
    write_lines("separate", 1000, |n| format!("job.sh {n}"));
    write_lines("different", 10_000, |n| format!("-H -J case{n} -o {n}.out --wrap './solve {n}'"));
    let bare = || in_c("libslurm", "submit", 4, 1000, "");
    let times = medians(
        9,
        &[
            ("", &bare),
            ("", &|| each_of(1000, "slurmlink submit-many separate")),
            ("", &|| in_rust(1000, false)),
        ],
    );
    row(
        "submit-many, each of 1,000, command",
        times[1],
        "bare libslurm, 4 threads",
        times[0],
        Some(0.95),
    );
    row(
        "submit-many, each of 1,000, Rust",
        times[2],
        "bare libslurm, 4 threads",
        times[0],
        Some(0.95),
    );
    let times = medians(
        5,
        &[
            ("", &bare),
            ("", &|| each_of(10_000, "slurmlink submit-many --fold different")),
            ("", &|| in_rust(10_000, true)),
        ],
    );
    row(
        "--fold, each of 10,000, command",
        times[1],
        "bare libslurm, 4 threads",
        times[0],
        Some(20.0),
    );
    row("--fold, each of 10,000, Rust", times[2], "bare libslurm, 4 threads", times[0], Some(20.0));
}

pub fn graph() {
    const STEPS: usize = 1000;
    for (shape, stride) in [("a chain", 1), ("ten chains", 10)] {
        let earlier = |n: usize| n.checked_sub(stride);
        write_lines("graph.toml", STEPS, |n| match earlier(n) {
            Some(earlier) => format!("[steps.s{n}]\nwrap = 'true'\nafter = ['s{earlier}']"),
            None => format!("[steps.s{n}]\nwrap = 'true'\noptions = ['-H']"),
        });
        write_lines("graph.sh", STEPS, |n| {
            let options =
                earlier(n).map_or("-H".into(), |earlier| format!("-d afterok:$s{earlier}"));
            format!(
                "s{n}=$(sbatch --parsable -J s{n} --kill-on-invalid-dep=yes {options} --wrap true)"
            )
        });
        let then_clear = |line| (each_of(1, line), output(&mut command("scancel --me"))).0;
        let times = medians(
            3,
            &[
                ("", &|| then_clear("slurmlink graph graph.toml")),
                ("", &|| then_clear("sh -e graph.sh")),
            ],
        );
        row(
            &format!("graph, 1,000 steps in {shape}"),
            times[0],
            "a script of sbatch",
            times[1],
            Some(3.0),
        );
    }
}

pub fn cancel() {
    write_lines("held", 2000, |_| "-H --wrap true".into());
    let cancelling = |with: &str| {
        let ids = output(&mut command("slurmlink submit-many held"));
        each_of(2000, &format!("{with} {ids}"))
    };
    let times =
        medians(3, &[("", &|| cancelling("slurmlink cancel")), ("", &|| cancelling("scancel"))]);
    row("cancel, each of 2,000", times[0], "scancel", times[1], None);
    let ids = output(&mut command("slurmlink submit-many held"));
    output(&mut command(&format!("slurmlink cancel {ids}")));
    let waited = time(|| _ = command(&format!("slurmlink wait {ids}")).output().unwrap());
    let listed = each_of(1, &format!("squeue -t all -j {}", ids.replace('\n', ",")));
    row("wait, 2,000 that have ended", waited, "squeue -j", listed, None);
}

pub fn pack() {
    const TASKS: usize = 5000;
    write_lines("tasks", TASKS, |_| "true".into());
    write_lines("few", 200, |_| "true".into());
    let job = Allocation::new("-N2 -n8 --ntasks-per-node=4");
    let in_job = |count: usize, line: &str| time_command(&mut job.command(line)) / count as f64;
    let queued = || {
        let seconds = output(&mut command(&format!("through_hyperqueue 2 4 {TASKS}")));
        seconds.lines().last().unwrap().parse::<f64>().unwrap() / TASKS as f64
    };
    let times = medians(
        3,
        &[
            ("", &|| in_job(TASKS, "slurmlink pack tasks")),
            ("", &queued),
            ("", &|| in_job(200, "xargs -a few -P8 -n1 srun -N1 -n1 --exact")),
            ("", &|| in_job(TASKS, "xargs -a tasks -P8 -n1 true")),
        ],
    );
    for (&theirs, (peer, target)) in
        times[1..].iter().zip([("HyperQueue", 2.0), ("srun steps", 20.0), ("local xargs -P", 0.8)])
    {
        row("pack, each of 5,000 on 2 nodes", times[0], peer, theirs, Some(target));
    }
}

/// It takes ten minutes, so it runs only when it is named.
pub fn memory() {
    let job = Allocation::new("-N2 -n8 --ntasks-per-node=4");
    for count in [5000, 1_000_000] {
        write_lines("tasks", count, |_| "true".into());
        let peak = output(&mut job.command("peak slurmlink pack tasks"));
        println!("| pack, {count} tasks, peak memory | {peak} KiB | | | flat |");
    }
}

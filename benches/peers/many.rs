//! Many jobs in one call, graphs and packs.

use std::fs;

use slurmlink::{BulkOptions, Client, Graph, JobSpec};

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
    for (work, line, count, fold, target) in [
        ("submit-many, each of 1,000", "separate", 1000, false, 0.95),
        ("--fold, each of 10,000", "--fold different", 10_000, true, 20.0),
    ] {
        let once = |program| {
            each_of(count, &format!("{program} {} {count}", if fold { "fold" } else { "many" }))
        };
        let command = || each_of(count, &format!("slurmlink submit-many {line}"));
        let times = medians(
            10,
            &[
                &command,
                &|| once("once_c"),
                &|| once("once_fortran"),
                &|| in_rust(count, fold),
                &bare,
            ],
        );
        rows(work, &INTERFACES, &times, "bare libslurm, 4 threads", Some(target));
    }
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
        let then_clear = |seconds| (seconds, output(&mut command("scancel --me"))).0;
        let timed = |line| then_clear(each_of(1, line));
        let in_rust = || {
            let graph = Graph::from_file("graph.toml").unwrap();
            Client::open().unwrap().submit_graph(&graph, None, |_| {}).unwrap();
        };
        let times = medians(
            3,
            &[
                &|| timed("slurmlink graph graph.toml"),
                &|| timed("once_c graph graph.toml"),
                &|| timed("once_fortran graph graph.toml"),
                &|| then_clear(time(in_rust)),
                &|| timed("sh -e graph.sh"),
            ],
        );
        rows(
            &format!("graph, 1,000 steps in {shape}"),
            &INTERFACES,
            &times,
            "a script of sbatch",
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
    let times = medians(3, &[&|| cancelling("slurmlink cancel"), &|| cancelling("scancel")]);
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
            &|| in_job(TASKS, "slurmlink pack tasks"),
            &queued,
            &|| in_job(200, "xargs -a few -P8 -n1 srun -N1 -n1 --exact"),
            &|| in_job(TASKS, "xargs -a tasks -P8 -n1 true"),
            &|| in_job(TASKS, "once_c pack tasks"),
            &|| in_job(TASKS, "once_fortran pack tasks"),
        ],
    );
    for (&theirs, (peer, target)) in
        times[1..].iter().zip([("HyperQueue", 2.0), ("srun steps", 20.0), ("local xargs -P", 0.8)])
    {
        row("pack, each of 5,000 on 2 nodes", times[0], peer, theirs, Some(target));
    }
    let work = "pack, each of 5,000 on 2 nodes";
    rows(work, &INTERFACES[1..3], &[times[4], times[5], times[1]], "HyperQueue", Some(2.0));
    let peak = output(&mut job.command("peak slurmlink pack tasks"));
    println!("| pack, 5,000 tasks, peak memory | {peak} KiB | | | |");
}

/// It takes ten minutes, so it runs only when it is named.
pub fn memory() {
    let job = Allocation::new("-N2 -n8 --ntasks-per-node=4");
    write_lines("tasks", 1_000_000, |_| "true".into());
    let peak = output(&mut job.command("peak slurmlink pack tasks"));
    println!("| pack, 1,000,000 tasks, peak memory | {peak} KiB | | | flat |");
}

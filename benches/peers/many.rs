//! Many jobs in one call, graphs and packs.

use std::fs;

use crate::interfaces::Work;
use crate::measure::*;
use crate::requests::{SCRIPT, in_c};

fn write_lines(file: &str, count: usize, line: impl Fn(usize) -> String) {
    fs::write(file, (0..count).map(|number| line(number) + "\n").collect::<String>()).unwrap();
}

pub fn bulk() {
    fs::write("job.sh", SCRIPT).unwrap();
    write_lines("separate", 1000, |n| format!("job.sh {n}"));
    write_lines("different", 10_000, |n| format!("-H -J case{n} -o {n}.out --wrap './solve {n}'"));
    let bare = || in_c("libslurm", "submit", 4, 1000, "");
    for (name, arguments, call, count, target) in [
        ("submit-many, each of 1,000", "separate", "many", 1000, 0.95),
        ("--fold, each of 10,000", "--fold different", "fold", 10_000, 20.0),
    ] {
        let work = Work::new(name, &format!("submit-many {arguments}"), &format!("{call} {count}"))
            .each_of(count);
        work.print_times(&work.times(10, &[&bare]), "bare libslurm, 4 threads", Some(target));
        work.print_peaks(None);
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
        let in_empty_queue = |line: &str| (output(&mut command("scancel --me")), command(line)).1;
        Work::new(
            &format!("graph, 1,000 steps in {shape}"),
            "graph graph.toml",
            "graph graph.toml",
        )
        .prepared_by(&in_empty_queue)
        .race(3, "a script of sbatch", "sh -e graph.sh", Some(3.0));
    }
}

pub fn pack() {
    const TASKS: usize = 5000;
    write_lines("tasks", TASKS, |_| "true".into());
    write_lines("few", 200, |_| "true".into());
    let job = Allocation::new("-N2 -n8 --ntasks-per-node=4");
    let in_job = |line: &str| job.command(line);
    let name = "pack, each of 5,000 on 2 nodes";
    let work = Work::new(name, "pack tasks", "pack tasks").prepared_by(&in_job).each_of(TASKS);
    let steps = || time_command(&mut in_job("xargs -a few -P8 -n1 srun -N1 -n1 --exact")) / 200.0;
    let queued = || {
        let seconds = output(&mut command(&format!("through_hyperqueue 2 4 {TASKS}")));
        seconds.lines().last().unwrap().parse::<f64>().unwrap() / TASKS as f64
    };
    let times = work.times(3, &[&steps, &|| work.seconds("xargs -a tasks -P8 -n1 true"), &queued]);
    work.print_times(&times, "HyperQueue", Some(2.0));
    row(name, times[0], "srun steps", times[4], Some(20.0));
    row(name, times[0], "local xargs -P", times[5], Some(0.8));
    work.print_peaks(None);
}

/// It takes ten minutes, so it runs only when it is named.
pub fn memory() {
    let job = Allocation::new("-N2 -n8 --ntasks-per-node=4");
    write_lines("tasks", 1_000_000, |_| "true".into());
    let peak = output(&mut job.command("peak slurmlink pack tasks"));
    println!("| pack, 1,000,000 tasks, peak memory | {peak} KiB | | | flat |");
}

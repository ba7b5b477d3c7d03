//! Inputs far above the usual size.

use std::fs;

use crate::measure::*;
use crate::requests::{SCRIPT, memory};

/// Times two commands in turn, and prints their peak memory too.
fn compare(work: &str, ours: &str, theirs: &str, rounds: usize) {
    let timed = |line| time_command(&mut command(line));
    let times = medians(rounds, &[&|| timed(ours), &|| timed(theirs)]);
    let peer = theirs.split(' ').find(|word| word.starts_with('s')).unwrap();
    row(work, times[0], peer, times[1], Some(1.0));
    memory(work, ours, theirs, "");
}

pub fn large() {
    fs::write("job.sh", SCRIPT).unwrap();
    let variables: String =
        (0..300).map(|n| format!("V{n}=/opt/software/{n}/bin:/opt/software/{n}/lib ")).collect();
    let with_variables = |submit| format!("env {variables} {submit} job.sh");
    compare(
        "submit with 300 variables",
        &with_variables("slurmlink submit"),
        &with_variables("sbatch"),
        101,
    );
    let line = "./solve --input case.dat --output case.out # one more case of very many\n";
    fs::write("long.sh", SCRIPT.to_owned() + &line.repeat((1 << 20) / line.len())).unwrap();
    compare("submit a script of 1 MB", "slurmlink submit long.sh", "sbatch long.sh", 41);

    for nodes in [1, 2] {
        let job = Allocation::new(&format!("-N{nodes} -n2"));
        fs::write("print", format!("yes '{}' | head -c 500000000", line.trim_end())).unwrap();
        let timed = |launcher| time_command(&mut job.command(&format!("{launcher} sh print")));
        fs::write("count", "slurmlink run sh print | wc -c").unwrap();
        assert_eq!(output(&mut job.command("sh count")), "1000000000");
        let launchers = ["slurmlink run", "srun", "mpiexec.mpich"];
        let times = medians(
            3,
            &[&|| timed(launchers[0]), &|| timed(launchers[1]), &|| timed(launchers[2])],
        );
        let best = if times[1] < times[2] { 1 } else { 2 };
        row(
            &format!("2 ranks on {nodes} print 1 GB"),
            times[0],
            launchers[best],
            times[best],
            Some(1.0),
        );
    }

    output(&mut command("scancel --me"));
    fs::write("jobs", "job.sh\n".repeat(100_000)).unwrap();
    let peak = output(&mut command("peak slurmlink submit-many jobs"));
    println!("| submit-many, 100,000 jobs, peak memory | {peak} KiB | | | flat |");
    compare("list 100,000 jobs", "slurmlink jobs", "squeue", 3);
}

//! Inputs far above the usual size.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::interfaces::Work;
use crate::measure::*;
use crate::requests::SCRIPT;

const LINE: &str = "./solve --input case.dat --output case.out # one more case of very many";

pub fn large() {
    large_jobs();
    much_output();
    output(&mut command("scancel --me"));
    fs::write("jobs", "job.sh\n".repeat(100_000)).unwrap();
    let peak = output(&mut command("peak slurmlink submit-many jobs"));
    println!("| submit-many, 100,000 jobs, peak memory | {peak} KiB | | | flat |");
    Work::new("list 100,000 jobs", "jobs", "jobs all").race(3, "squeue", "squeue", Some(1.0));
}

fn large_jobs() {
    fs::write("job.sh", SCRIPT).unwrap();
    let variables: String =
        (0..300).map(|n| format!("V{n}=/opt/software/{n}/bin:/opt/software/{n}/lib ")).collect();
    Work::new("submit with 300 variables", "submit job.sh", "submit job.sh")
        .prepared_by(&|line| command(&format!("env {variables} {line}")))
        .race(101, "sbatch", "sbatch job.sh", Some(1.0));
    let lines = format!("{LINE}\n").repeat((1 << 20) / (LINE.len() + 1));
    fs::write("long.sh", SCRIPT.to_owned() + &lines).unwrap();
    let work = Work::new("submit a script of 1 MB", "submit long.sh", "submit long.sh");
    work.race(41, "sbatch", "sbatch long.sh", Some(1.0));
}

fn much_output() {
    fs::write("print", format!("#!/bin/sh\nyes '{LINE}' | head -c 500000000")).unwrap();
    fs::set_permissions("print", fs::Permissions::from_mode(0o755)).unwrap();
    fs::write("count", "slurmlink run ./print | wc -c").unwrap();
    for nodes in [1, 2] {
        let job = Allocation::new(&format!("-N{nodes} -n2"));
        assert_eq!(output(&mut job.command("sh count")), "1000000000");
        let in_job = |line: &str| job.command(line);
        let work =
            Work::new(&format!("2 ranks on {nodes} print 1 GB"), "run ./print", "run ./print")
                .prepared_by(&in_job);
        let (srun, hydra) = ("srun ./print", "mpiexec.mpich ./print");
        let times = work.times(3, &[&|| work.seconds(srun), &|| work.seconds(hydra)]);
        let (best, peer, line) =
            if times[4] < times[5] { (4, "srun", srun) } else { (5, "mpiexec.mpich", hydra) };
        work.print_times(&times[..=best], peer, Some(1.0));
        work.print_peaks(Some((peer, line)));
    }
}

//! From the start of a launcher to its exit.

use std::process::Command;

use crate::interfaces::Work;
use crate::measure::*;

const POOL: &str = "SLURMLINK_POOL";

pub fn launch() {
    for (nodes, ranks) in [(1, 2), (2, 2), (4, 4)] {
        let job = Allocation::in_pool(&format!(
            "-N{nodes} -n{ranks} --ntasks-per-node={}",
            ranks / nodes
        ));
        let alone = |line: &str| {
            let mut command = job.command(line);
            command.env_remove(POOL);
            command
        };
        if nodes == 1 {
            let work = Work::new("run `true`, 2 ranks on 1", "run true", "run true");
            work.prepared_by(&alone).race(15, "mpiexec.mpich", "mpiexec.mpich true", Some(2.0));
        }
        if nodes == 2 {
            through_each_interface(&job, &alone);
        }
        let open_mpi = "mpirun.openmpi --oversubscribe";
        let programs = [
            ("`true`", "true", &["srun", "mpiexec.mpich", open_mpi][..], 5.0),
            ("MPICH", "sums.mpich", &["mpiexec.mpich"], 1.5),
            ("Open MPI", "sums.openmpi", &["srun --mpi=pmix", open_mpi], 1.2),
        ];
        for (name, program, peers, in_pool) in &programs {
            let timed = |launcher: &str| time_command(&mut alone(&format!("{launcher} {program}")));
            let pooled = || time_command(&mut job.command(&format!("slurmlink run {program}")));
            // Daemons of mpirun that share a host name take each other's files.
            let peers =
                peers.iter().filter(|&&peer| nodes == 1 || *program == "true" || peer != open_mpi);
            let launchers: Vec<_> = ["slurmlink run"].into_iter().chain(peers.copied()).collect();
            let timers: Vec<_> = launchers.iter().map(|launcher| || timed(launcher)).collect();
            let mut contenders: Vec<Contender> = vec![&pooled];
            contenders.extend(timers.iter().map(|timer| timer as Contender));
            let times = medians(15, &contenders);
            let (&theirs, peer) =
                times[2..].iter().zip(&launchers[1..]).min_by(|a, b| a.0.total_cmp(b.0)).unwrap();
            let (work, peer) = (format!("run {name}, {ranks} ranks on {nodes}"), first_word(peer));
            let target = if nodes > 1 { Some(1.0) } else { (*program == "true").then_some(2.0) };
            row(&work, times[1], peer, theirs, target);
            row(&format!("{work}, in a pool"), times[0], peer, theirs, Some(*in_pool));
        }
    }
}

fn through_each_interface(pooled: &Allocation, alone: &dyn Fn(&str) -> Command) {
    for (program, peer) in [("sums.mpich", "mpiexec.mpich"), ("sums.openmpi", "srun --mpi=pmix")] {
        let (run, theirs) = (format!("run {program}"), format!("{peer} {program}"));
        let work = |place| Work::new(&format!("{run} on 2{place}"), &run, &run);
        work("").prepared_by(alone).race(5, first_word(peer), &theirs, None);
        let in_pool = |line: &str| pooled.command(line);
        work(", in a pool").prepared_by(&in_pool).race(5, first_word(peer), &theirs, None);
    }
    let plan =
        Work::new("plan, 2 ranks on 2", "run --dry-run --map-by=socket", "plan --map-by=socket");
    plan.prepared_by(alone).race(15, "srun", "srun --cpu-bind=verbose true", None);
}

pub fn scale() {
    for (nodes, each) in [(16, 1), (16, 64), (64, 1), (256, 1)] {
        let job = Allocation::new(&format!("-N{nodes} --ntasks-per-node={each}"));
        let timed = |line| time_command(&mut job.command(line));
        let work = format!("{} PMI clients on {nodes}", nodes * each);
        let times = medians(3, &[&|| timed("slurmlink run exchange last"), &|| timed("srun true")]);
        row(&work, times[0], "srun true", times[1], None);
        let log = job
            .command("peak slurmlink run exchange last")
            .env("SLURMLINK_LOG", "debug")
            .output()
            .unwrap();
        let (peak, log) =
            (String::from_utf8_lossy(&log.stdout), String::from_utf8_lossy(&log.stderr));
        let took = |what| {
            let line = log.lines().find(|line| line.contains(what)).expect("the launcher logs it");
            line.rsplit(' ').next().unwrap()
        };
        println!(
            "| {work}: start-up, fence, memory | {}, {}, {} KiB | | | |",
            took("agents took"),
            took("keys took"),
            peak.trim()
        );
    }
}

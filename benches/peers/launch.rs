//! From the start of a launcher to its exit.

use crate::measure::*;

pub fn launch() {
    for (nodes, ranks, target) in [(1, 2, 2.0), (2, 2, 1.0), (4, 8, 1.0)] {
        let job =
            Allocation::new(&format!("-N{nodes} -n{ranks} --ntasks-per-node={}", ranks / nodes));
        let timed = |launcher: &str| time_command(&mut job.command(&format!("{launcher} true")));
        compare(
            &format!("run `true`, {ranks} ranks, {nodes} nodes"),
            Some(target),
            15,
            &[
                ("", &|| timed("slurmlink run")),
                ("srun", &|| timed("srun")),
                ("Hydra", &|| timed("mpiexec.mpich")),
                ("mpirun", &|| timed("mpirun.openmpi --oversubscribe")),
            ],
        );
    }
}

//! How late a waiter learns that its job has ended.

use std::fs;
use std::time::UNIX_EPOCH;

use crate::measure::*;

/// It runs for long enough that polling has backed off.
pub const SCRIPT: &str = "sleep 3; exec date +%s.%N > ended";

fn through(line: &str) -> f64 {
    output(command(line).arg(SCRIPT));
    let now = UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    now - fs::read_to_string("ended").unwrap().trim().parse::<f64>().unwrap()
}

pub fn waiting() {
    let times = medians(
        5,
        &[
            &|| through("slurmlink submit --wait --wrap"),
            &|| through("once_c finish"),
            &|| through("once_fortran finish"),
            &|| through("once_rust finish"),
        ],
    );
    let work = "learning of a job's end";
    row(work, times[0], "sbatch --wait", through("sbatch --wait --wrap"), None);
    rows(work, &INTERFACES, &[times, vec![0.05]].concat(), "the limit set for it", Some(1.0));
}

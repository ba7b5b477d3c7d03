//! Asking about the cluster.

use std::fs;

use crate::interfaces::Work;
use crate::measure::*;
use crate::requests::memory;

pub const LICENSES: &str = "--set=Licenses=solver:10";

pub fn cluster() {
    let count = output(&mut command("sinfo --noheader --Node")).lines().count();
    fs::write("job.sh", "#!/bin/sh\ntrue\n").unwrap();
    let user = nix::unistd::getuid();
    output(&mut command(&format!("slurmlink reservations create --duration=9 -N1 --users={user}")));
    for (arguments, call, theirs) in [
        ("nodes", "nodes all", "sinfo --Node --long"),
        ("queues", "queues all", "sinfo --summarize"),
        ("licenses", "licenses all", "scontrol show licenses"),
        ("reservations", "reservations all", "scontrol show reservations"),
        ("submit --test-only job.sh", "estimate job.sh", "sbatch --test-only job.sh"),
    ] {
        let work = Work::new(&format!("{}, {count} nodes", first_word(call)), arguments, call);
        work.race(41, first_word(theirs), theirs, None);
    }
    let timed = |line| time_command(&mut command(line));
    let times = medians(
        41,
        &[&|| timed("slurmlink site-info"), &|| timed("once_rust site-info gateway"), &|| {
            timed("sinfo --summarize")
        }],
    );
    rows(&format!("site-info, {count} nodes"), &["command", "Rust"], &times, "sinfo", None);
    memory("site-info", "slurmlink site-info", "sinfo --summarize", "");
}

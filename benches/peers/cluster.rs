//! Asking about nodes and queues.

use crate::interfaces::Work;
use crate::measure::*;

pub fn cluster() {
    let count = output(&mut command("sinfo --noheader --Node")).lines().count();
    for (call, theirs) in [("nodes", "sinfo --Node --long"), ("queues", "sinfo --summarize")] {
        let work = Work::new(&format!("{call}, {count} nodes"), call, &format!("{call} all"));
        work.race(41, "sinfo", theirs, None);
    }
    let timed = |line| time_command(&mut command(line));
    let times = medians(41, &[&|| timed("slurmlink site-info"), &|| timed("sinfo --summarize")]);
    row(&format!("site-info, {count} nodes"), times[0], "sinfo", times[1], None);
}

//! Acting on jobs, and following them, by their ids.

use std::fs;
use std::process::Command;

use crate::interfaces::Work;
use crate::measure::*;

/// The ids of `count` new jobs that will not start, with commas between them.
pub fn waiting_jobs(count: usize) -> String {
    fs::write("waiting", "--begin=now+1day --wrap true\n".repeat(count)).unwrap();
    output(&mut command("slurmlink submit-many waiting")).replace('\n', ",")
}

pub fn control() {
    // `slurmlink wait` fails for a job that was cancelled.
    fs::write("fails", "\"$@\"; test $? = 1").unwrap();
    for (count, jobs, rounds) in [(1, "1 job", 41), (2000, "2,000 jobs", 3)] {
        let work = |name, call| Work::new(&format!("{name}, {jobs}"), call, call);
        let ids = waiting_jobs(count);
        let for_these = |line: &str| {
            let line = line.replace("slurmlink wait", "sh fails slurmlink wait");
            command(&line.replace("IDS", &ids))
        };
        let for_new = |line: &str| command(&line.replace("IDS", &waiting_jobs(count)));
        for (name, call) in [("hold", "hold IDS"), ("release", "release IDS")] {
            let act = work(name, call).prepared_by(&for_these);
            act.race(rounds, "scontrol", &format!("scontrol {call}"), None);
        }
        Work::new(&format!("update, {jobs}"), "update --comment=new IDS", "update IDS")
            .prepared_by(&for_these)
            .race(rounds, "scontrol", "scontrol update JobId=IDS Comment=new", None);
        output(&mut for_these("slurmlink cancel IDS"));
        for (name, call) in [("wait", "wait IDS"), ("events", "events IDS")] {
            let follow = work(name, call).prepared_by(&for_these);
            follow.race(rounds, "squeue -j", "squeue -t all -j IDS", None);
        }
        let cancel = work("cancel", "cancel IDS").prepared_by(&for_new);
        cancel.race(rounds, "scancel", "scancel IDS", None);
    }
}

pub fn running() {
    let job = Allocation::new("-n1");
    let for_it = |line: &str| command(&line.replace("ID", &job.id));
    let signal = Work::new("signal, 1 job", "signal --batch CONT ID", "signal ID");
    signal.prepared_by(&for_it).race(41, "scancel", "scancel --batch --signal=CONT ID", None);
    let steps = Work::new("steps, 1 job", "steps ID", "steps ID");
    steps.prepared_by(&for_it).race(41, "squeue", "squeue --steps --jobs=ID", None);

    let race = |action: &str, prepare: &dyn Fn(&str) -> Command| {
        let call = format!("{action} ID");
        let work = Work::new(&format!("{action}, 1 job"), &call, &call).prepared_by(prepare);
        work.race(7, "scontrol", &format!("scontrol {call}"), None);
    };
    race("requeue", &|line| {
        let ended = output(&mut command("slurmlink submit --parsable --wait --wrap true"));
        command(&line.replace("ID", &ended))
    });
    // The first resume has nothing to undo, and fails.
    let after = |undo, line: &str| (for_it(undo).output(), for_it(line)).1;
    race("suspend", &|line| after("scontrol resume ID", line));
    race("resume", &|line| after("scontrol suspend ID", line));
}

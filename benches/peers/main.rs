//! slurmlink beside its peers, as one table of ratios. Run it with `./dev bench`.
//!
//! Each group of rows gets a new sandbox, in which this executable runs again.

mod cluster;
mod control;
mod gateways;
mod interfaces;
mod large;
mod launch;
mod many;
mod measure;
mod once;
mod requests;
mod waiting;

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

/// A name, the sandbox's options, and what prints the rows.
type Group = (&'static str, &'static [&'static str], fn());

const GROUPS: &[Group] = &[
    ("submit", &[], requests::submit),
    ("key", &[], requests::keyed),
    ("query", &[], requests::query),
    ("list", &["--set=MaxJobCount=60000", "--set=SchedulerParameters=defer"], requests::list),
    ("wait", &[], waiting::waiting),
    ("bulk", &["--set=MaxJobCount=1000000"], many::bulk),
    ("graph", &[], many::graph),
    ("control", &["--set=MaxJobCount=100000"], control::control),
    ("running", &[], control::running),
    ("cluster", &[cluster::LICENSES], cluster::cluster),
    ("large cluster", &["--nodes=256", "--cores=64", cluster::LICENSES], cluster::cluster),
    ("pack", &[], many::pack),
    ("memory", &[], many::memory),
    ("events", &[], gateways::events),
    ("gram", &[], gateways::gram),
    ("drmaa", &["--set=MaxJobCount=1000000"], gateways::drmaa),
    ("rest", &[], gateways::rest),
    ("large", &["--set=SchedulerParameters=defer,bf_interval=1"], large::large),
    ("launch", &[], launch::launch),
    ("scale", &["--nodes=256", "--cores=64"], launch::scale),
];

fn main() {
    let words: Vec<_> = env::args().skip(1).filter(|word| word != "--bench").collect();
    if env::args().next().is_some_and(|name| name.ends_with(once::NAME)) {
        return once::once(&words[0], &words[1]).unwrap();
    }
    if let Ok(name) = env::var("SLURMLINK_BENCH_GROUP") {
        return GROUPS.iter().find(|group| group.0 == name).expect("a group's name").2();
    }
    let prefix = PathBuf::from(env::var_os("SLURMLINK_BENCH_PREFIX").expect("run ./dev bench"));
    fs::copy(env::current_exe().unwrap(), prefix.join("bin").join(once::NAME)).unwrap();
    measure::print_heading();
    for (name, options, _) in GROUPS {
        if (words.is_empty() && *name != "memory") || words.iter().any(|word| name.contains(word)) {
            let work = tempfile::tempdir().unwrap();
            let mut sandbox = Command::new(prefix.join("bin/slurmlink"));
            sandbox.arg("sandbox").args(*options).arg(env::current_exe().unwrap());
            // Cargo's own variables would make every job's environment unusually large.
            for (variable, _) in env::vars()
                .filter(|(name, _)| name.starts_with("CARGO") || name == "LD_LIBRARY_PATH")
            {
                sandbox.env_remove(variable);
            }
            sandbox.env("DRMAA_LIBRARY_PATH", prefix.join("lib/slurmlink/libdrmaa.so.1"));
            let status = sandbox.env("SLURMLINK_BENCH_GROUP", name).current_dir(&work).status();
            assert!(status.unwrap().success(), "the {name} benchmarks failed");
        }
    }
}

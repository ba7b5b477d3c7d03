//! `slurmlink sandbox` itself.

use std::os::unix::process::CommandExt;
use std::path::Path;

use nix::sys::signal::{Signal, killpg};

use crate::fixture::*;

/// A sandbox with a job that is running, and its directory.
fn busy_sandbox(work: &Path) -> (Running, String) {
    let script = "slurmlink submit -Q --wrap 'setsid sleep 600 & touch started; sleep 600'
                  until [ -e started ]; do sleep 0.02; done; echo $SLURMLINK_SANDBOX; exec sleep 600";
    let mut sandbox = command(SLURMLINK, &["sandbox", "-N2", "sh", "-c", script]);
    let sandbox = Running::start(sandbox.current_dir(work).process_group(0));
    let home = sandbox.lines(1).remove(0);
    assert!(processes_with(&home).len() >= 6);
    (sandbox, home)
}

fn is_gone(home: &str) -> bool {
    processes_with(home).is_empty() && !Path::new(home).exists()
}

#[test]
fn nothing_is_left_after_an_interrupt() {
    let work = scratch();
    let (sandbox, home) = busy_sandbox(work.path());
    killpg(sandbox.pid(), Signal::SIGINT).unwrap();
    assert_eq!(sandbox.finish().status, 130);
    assert!(is_gone(&home));
}

#[test]
fn nothing_is_left_after_a_kill() {
    let work = scratch();
    let (sandbox, home) = busy_sandbox(work.path());
    killpg(sandbox.pid(), Signal::SIGKILL).unwrap();
    until_true("the keeper has cleared up", || is_gone(&home));
}

#[test]
fn several_run_at_once_for_a_plain_user_on_every_release() {
    let work = scratch();
    let script = "slurmlink submit --parsable --wait -N2 -o $$.out --wrap 'slurmlink run id -u'
                  cat $$.out; env | grep -E '^(SLURM|SBATCH)_' | cut -d= -f1; echo $SLURMLINK_SANDBOX; exit 7";
    let start = |_| {
        let mut sandbox = command("slurmlink", &["sandbox", "--nodes", "2", "sh", "-c", script]);
        sandbox.envs([
            ("SBATCH_PARTITION", "elsewhere"),
            ("SLURM_JOB_ID", "9"),
            ("SLURM_CONF", "/none"),
        ]);
        Running::start(as_plain_user(&mut sandbox, work.path()))
    };
    for ran in [(); 3].map(start).map(Running::finish) {
        let lines: Vec<_> = ran.out.lines().collect();
        assert!(ran.status == 7 && lines.len() == 5, "{ran:?}");
        assert_eq!((lines[0], lines[3]), ("1", "SLURM_CONF"));
        assert!(lines[1] == lines[2] && lines[1] != "0" && is_gone(lines[4]));
    }
}

#[test]
fn a_cluster_that_cannot_start_says_why() {
    let ran = run(&mut command(SLURMLINK, &["sandbox", "--set", "NoSuchKey=1", "true"]));
    ran.fails(1, "NoSuchKey");
    let ran =
        run(&mut command(SLURMLINK, &["sandbox", "--set", "SchedulerType=sched/none", "true"]));
    ran.fails(1, "slurmctld ended");
}

#[test]
fn what_the_command_leaves_running_cannot_keep_the_directory() {
    let script = "(while :; do mkdir -p $SLURMLINK_SANDBOX/again; done) & echo $SLURMLINK_SANDBOX";
    assert!(is_gone(&run(&mut command(SLURMLINK, &["sandbox", "-N1", "sh", "-c", script])).ok()));
}

#[test]
fn a_machine_with_no_network_is_told_what_it_needs_as_root() {
    let script = r#"ip link set lo up; "$0" sandbox true; ip address add 127.0.0.2 dev lo; "$0" sandbox true"#;
    run(&mut command("unshare", &["--net", "sh", "-c", script, SLURMLINK]))
        .fails(0, "besides 127.0.0.1");
}

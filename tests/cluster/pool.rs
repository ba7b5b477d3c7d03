//! `slurmlink pool`, and what is left when a part of a launch is killed.

use std::path::Path;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::fixture::*;

#[test]
fn runs_in_a_pool_share_one_step_and_outlive_a_failure_on_every_release() {
    in_cluster(&[], || {
        let job = Allocation::new("-N2 -n4 --ntasks-per-node=2");
        let [mpich, openmpi] = ["mpi.mpich", "mpi.openmpi"].map(mpi_program);
        let runs = format!(
            "for mpi in {mpich} {openmpi}; do
                slurmlink run $mpi abort 1 &> /dev/null; echo $?
                slurmlink run -n2 $mpi > a & slurmlink run -n2 $mpi > b; wait
                slurmlink run $mpi | cat - a b | grep -c -e \"4 sum 6\" -e \"2 sum 1\"
            done; exit 9"
        );
        let ran = job.sh(&format!("slurmlink pool bash -c '{runs}'"));
        assert_eq!((ran.status, &*ran.out), (9, "42\n8\n42\n8\n"), "{ran:?}");
        assert_eq!(job.sh("srun -N1 -n1 printenv SLURM_STEP_ID 2>/dev/null").ok(), "1");
    });
}

#[test]
fn concurrent_runs_get_their_own_cores_or_wait() {
    in_cluster(&[], || {
        let rank = "grep Cpus_allowed_list /proc/self/status; until [ -e go ]; do sleep 0.02; done";
        let runs = format!(
            "for i in 1 2; do slurmlink run -n1 sh -c \"{rank}\" & done
            until [ -e third ]; do sleep 0.02; done
            slurmlink run -n1 ls go & sleep 0.3; touch go; wait"
        );
        let pool = Allocation::new("-n2").start_sh(&format!("slurmlink pool bash -c '{runs}'"));
        let cpus = pool.lines(2);
        assert_ne!(cpus[0], cpus[1]);
        sh("touch third").ok();
        assert!(pool.finish().ok().ends_with("\ngo"));
    });
}

#[test]
fn a_pool_serves_no_other_user_as_root() {
    in_cluster(&[], || {
        as_plain_user(&mut command("true", &[]), Path::new("."));
        let other =
            format!("setpriv --reuid={PLAIN_USER} --regid={PLAIN_USER} --clear-groups ./slurmlink");
        let runs = format!("{other} run -n1 touch theirs; echo $?; slurmlink run -n1 echo ours");
        let ran = Allocation::new("-n2").sh(&format!("slurmlink pool sh -c '{runs}'"));
        assert!(ran.out == "1\nours\n" && !Path::new("theirs").exists(), "{ran:?}");
    });
}

#[test]
fn whatever_is_killed_nothing_is_left_on_every_release() {
    in_cluster(&[], || {
        let marker = format!("LEFT_BY={}", std::process::id());
        let mpi = mpi_program("mpi.openmpi");
        for options in ["-n2", "-N2 -n2"] {
            for victim in ["agent", "launcher", "interrupt", "job"] {
                let job = Allocation::new(options);
                let rank = format!(
                    "setsid sleep 600 & echo $PPID $OMPI_MCA_btl_sm_backing_directory; exec {mpi} hang 1"
                );
                let launch = job.start_sh(&format!("{marker} exec slurmlink run sh -c '{rank}'"));
                let lines = launch.lines(3);
                let facts: Vec<_> = lines.iter().filter_map(|line| line.split_once(" /")).collect();
                let directory =
                    |fact: &(&str, &str)| Path::new("/").join(fact.1).parent().unwrap().to_owned();
                assert!(facts.len() == 2 && directory(&facts[0]).exists(), "{lines:?}");
                match victim {
                    "agent" => {
                        kill(Pid::from_raw(facts[0].0.parse().unwrap()), Signal::SIGKILL).unwrap()
                    }
                    "launcher" => launch.signal(Signal::SIGKILL),
                    "interrupt" => launch.signal(Signal::SIGINT),
                    // The launcher is outside the job here, so it gets Slurm's TERM from the test.
                    _ => {
                        job.sh("scancel $SLURM_JOB_ID").ok();
                        launch.signal(Signal::SIGTERM)
                    }
                }
                let ran = launch.finish();
                assert!(
                    ran.status != 0
                        && (victim != "agent" || ran.err.contains("lost the agent on n")),
                    "{ran:?}"
                );
                until_true(&format!("{victim} leaves nothing with {options}"), || {
                    processes_with(&marker).is_empty()
                        && !facts.iter().any(|fact| directory(fact).exists())
                });
                job.sh("scancel -Q $SLURM_JOB_ID");
            }
        }
    });
}

#[test]
fn the_next_launch_removes_what_a_wholly_killed_agent_left() {
    in_cluster(&[], || {
        let job = Allocation::new("-n1");
        let start = || {
            let rank = "echo $$ $PPID $(ps -o ppid= $PPID) $OMPI_MCA_btl_sm_backing_directory";
            let launch = job
                .start_sh(&format!("exec slurmlink run --mpi pmix sh -c '{rank}; exec sleep 600'"));
            let said = launch.lines(1).remove(0);
            let (processes, directory) = said.rsplit_once(' ').unwrap();
            (launch, processes.to_owned(), Path::new(directory).parent().unwrap().to_owned())
        };
        let ((_living, _, in_use), (killed, processes, left)) = (start(), start());
        sh(&format!("kill -STOP {processes}; kill -KILL {processes}")).ok();
        killed.finish();
        assert!(left.exists());
        sh(&format!("touch -d '-2 minutes' {} {}", in_use.display(), left.display())).ok();
        job.sh("slurmlink run --mpi pmix true").ok();
        assert!(in_use.exists() && !left.exists());
    });
}

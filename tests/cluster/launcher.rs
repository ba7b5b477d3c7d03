//! `slurmlink run`.

use nix::sys::signal::Signal;

use crate::fixture::*;

const SEVEN_ON_THREE: &str = "-N3 -n7 --ntasks-per-node=3";

/// How many of the allocation's tasks are on each node, as srun sees it.
fn tasks_per_node(job: &Allocation) -> Vec<usize> {
    let nodes = job.sh("srun printenv SLURMD_NODENAME 2>/dev/null").sorted();
    nodes.chunk_by(PartialEq::eq).map(<[_]>::len).collect()
}

#[test]
fn mpich_ranks_find_each_other_on_uneven_nodes() {
    in_cluster(&[], || {
        let job = Allocation::new("-N3 -n7");
        let local = tasks_per_node(&job).into_iter().flat_map(|count| vec![count; count]);
        let expected = crate::every_mpi::lines("mpich", &local.collect::<Vec<_>>());
        assert_eq!(
            job.sh(&format!("slurmlink run {}", mpi_program("mpi.mpich"))).sorted(),
            expected
        );
    });
}

#[test]
fn libpmi2_ranks_exchange_keys_in_one_step_on_every_release() {
    in_cluster(&["--cores", "3"], || {
        let job = Allocation::new(SEVEN_ON_THREE);
        let lines = job.sh(&format!("slurmlink run {}", program("pmi2"))).sorted();
        let (leaders, map) = match &*job.sh("echo $SLURM_TASKS_PER_NODE").ok() {
            "3,2(x2)" => ([0, 0, 0, 3, 3, 5, 5], "(vector,(0,1,3),(1,2,2))"),
            _ => ([0, 0, 0, 3, 3, 3, 6], "(vector,(0,2,3),(2,1,1))"),
        };
        let line = |(leader, rank)| format!("rank {rank} of 7 sum 21 leader {leader} map {map}");
        assert_eq!(lines, leaders.into_iter().zip(0..).map(line).collect::<Vec<_>>());
        assert_eq!(job.sh("srun -N1 -n1 printenv SLURM_STEP_ID 2>/dev/null").ok(), "1");
    });
}

#[test]
fn one_node_needs_no_step_and_ranks_get_their_own_cores() {
    in_cluster(&[], || {
        let job = Allocation::new("-n2");
        let line = format!(
            "PATH=/nonexistent {SLURMLINK} run /bin/sed -n 's/Cpus_allowed_list:.//p' /proc/self/status"
        );
        let cpus = job.sh(&line).sorted();
        let all = sh("sed -n 's/Cpus_allowed_list:.//p' /proc/self/status").ok();
        assert!(cpus.len() == 2 && cpus[0] != cpus[1] && !cpus.contains(&all), "{cpus:?} of {all}");
    });
}

#[test]
fn ranks_get_their_identity_and_the_users_text_on_every_release() {
    in_cluster(&[], || {
        let job = Allocation::new("-N2 -n4 --ntasks-per-node=2 -c2");
        let show = "echo $SLURM_PROCID $SLURM_LOCALID $SLURM_NTASKS $SLURMD_NODENAME $SLURM_CPUS_PER_TASK \"$V\" \"$0\" ${PWD##*/}";
        let line = format!(
            "mkdir sub; cd sub; V='$(a) b' SLURM_EXPORT_ENV=NONE SLURM_CPU_BIND=mask_cpu:0x100 slurmlink run sh -c '{show}' '`c`'"
        );
        let expected = ["0 0 4 n1", "1 1 4 n1", "2 0 4 n2", "3 1 4 n2"]
            .map(|rank| format!("{rank} 2 $(a) b `c` sub"));
        assert_eq!(job.sh(&line).sorted(), expected);
        assert_eq!(
            job.sh("slurmlink run -n3 printenv SLURMD_NODENAME").sorted(),
            ["n1", "n1", "n2"]
        );
        job.sh("slurmlink run -n5 true").fails(1, "5 ranks do not fit");
        assert_eq!(job.sh("slurmlink run -n5 --oversubscribe echo").out.len(), 5);
        job.sh("slurmlink run -t5 true").fails(1, "--time is for getting an allocation");
    });
}

#[test]
fn streams_pass_through() {
    in_cluster(&[], || {
        for job in ["-n2", "-N2 -n2"].map(Allocation::new) {
            job.sh("head -c 5000000 /dev/urandom > in; slurmlink run cat < in | cmp - in").ok();
            let ran = job.sh("slurmlink run sh -c 'echo out; echo err >&2'");
            assert_eq!((&*ran.out, &*ran.err), ("out\nout\n", "err\nerr\n"));
            assert_eq!(
                job.sh("slurmlink run yes | head -n1; echo ${PIPESTATUS[0]}").ok(),
                "y\n141"
            );

            let halves = "for i in $(seq 300); do printf $PMI_RANK; printf $PMI_RANK; echo; done";
            let mut lines = job.sh(&format!("slurmlink run sh -c '{halves}'")).sorted();
            assert_eq!(lines.len(), 600);
            lines.dedup();
            assert_eq!(lines, ["00", "11"]);
        }
    });
}

#[test]
fn signals_reach_every_rank_on_every_release() {
    in_cluster(&[], || {
        for job in ["-n2", "-N2 -n2"].map(Allocation::new) {
            let rank = "trap \"echo usr1\" USR1; echo up; while :; do sleep 1 & wait; done";
            let launch = job.start_sh(&format!("exec slurmlink run sh -c '{rank}'"));
            launch.lines(2);
            launch.signal(Signal::SIGUSR1);
            assert_eq!(launch.lines(4)[2..], ["usr1", "usr1"]);
            launch.signal(Signal::SIGTERM);
            launch.finish().fails(143, "was killed by SIGTERM");
        }
    });
}

#[test]
fn the_first_failure_ends_the_launch() {
    in_cluster(&[], || {
        let job = Allocation::new("-N2 -n4 --ntasks-per-node=2");
        let marker = format!("LEFT_BY={}", std::process::id());
        for (line, status, words) in [
            (
                "sh -c '[ $PMI_RANK = 3 ] && exit 5; trap \"\" TERM; sleep 600'",
                5,
                "rank 3 on n2 exited with code 5",
            ),
            ("bash -c 'echo nonsense >&$PMI_FD; sleep 600'", 1, "sent a bad PMI request"),
            ("./missing", 127, "cannot run ./missing"),
        ] {
            let ran = job.sh(&format!("{marker} slurmlink run {line}"));
            ran.fails(status, words);
            assert_eq!(ran.err.matches("slurmlink: ").count(), 1, "{ran:?}");
            assert_eq!(processes_with(&marker), []);
        }
    });
}

#[test]
fn a_node_that_never_answers_is_named() {
    in_cluster(&[], || {
        let job = Allocation::new("-N2 -n2");
        nix::sys::signal::kill(daemon("n2/slurmd"), Signal::SIGSTOP).unwrap();
        job.sh("SLURMLINK_START_TIMEOUT=1 slurmlink run true").fails(1, "n2: none came within 1 s");
    });
}

#[test]
fn a_connection_without_the_secret_gets_nothing() {
    use std::io::{Read, Write};
    in_cluster(&[], || {
        let job = Allocation::new("-N2 -n2");
        // The launcher listens only until every agent has come.
        nix::sys::signal::kill(daemon("n2/slurmd"), Signal::SIGSTOP).unwrap();
        let rank = "echo private; until [ -e go ]; do sleep 0.02; done";
        let launch = job.start_sh(&format!("exec slurmlink run sh -c '{rank}'"));
        let port = || {
            let list = format!("ss -Htlnp | awk '/pid={},/ {{ print $4 }}'", launch.pid());
            sh(&list).ok().rsplit(':').next()?.parse::<u16>().ok()
        };
        let mut stranger =
            std::net::TcpStream::connect(("127.0.0.1", until("it listens", port))).unwrap();
        stranger.write_all(&[7; 48]).unwrap();
        assert_eq!(stranger.read_to_end(&mut Vec::new()).unwrap(), 0);

        nix::sys::signal::kill(daemon("n2/slurmd"), Signal::SIGCONT).unwrap();
        launch.lines(2);
        assert_eq!(port(), None);
        sh("touch go").ok();
        assert_eq!(launch.finish().ok(), "private\nprivate");
    });
}

#[test]
fn ranks_that_ignore_ctrl_c_or_scancel_are_killed_and_those_that_are_warned_are_not_on_every_release()
 {
    // Slurm's own KILL would come after every deadline here.
    in_cluster(&["--set=KillWait=3600"], || {
        let deaf = "trap \"\" INT TERM; echo up; exec sleep 3600";
        let launch =
            Allocation::new("-N2 -n2").start_sh(&format!("exec slurmlink run sh -c '{deaf}'"));
        launch.lines(2);
        launch.signal(Signal::SIGINT);
        launch.finish().fails(137, "was killed by SIGKILL");

        let saver = "save() { trap \"\" TERM; sleep 2; echo saved; exit 0; }; trap save TERM; echo up; sleep 3600 & wait";
        for (options, rank, scancel, last_words) in [
            ("-n2", deaf, "scancel", "on n"),
            ("-N2", deaf, "scancel", "on n"),
            ("-n2", saver, "scancel --batch --signal=TERM", "saved\nsaved"),
        ] {
            std::fs::write("job.sh", format!("#!/bin/sh\nexec slurmlink run sh -c '{rank}'"))
                .unwrap();
            let id = sh(&format!("slurmlink submit --parsable {options} -o out.%j job.sh")).ok();
            let said = || sh(&format!("cat out.{id}")).out;
            until_true("both ranks are up", || said().matches("up\n").count() == 2);
            sh(&format!("{scancel} {id}")).ok();
            sh(&format!("slurmlink wait {id}"));
            assert!(said().contains(last_words), "{options} {scancel}: {}", said());
        }
    });
}

#[test]
fn a_reader_that_takes_nothing_stops_the_ranks() {
    in_cluster(&[], || {
        let job = Allocation::new("-N2 -n2");
        let launch = job.start_sh("slurmlink run sh -c 'echo $$ >> ranks; exec yes' | until [ -e go ]; do sleep 0.05; done");
        let written = || {
            let counts =
                sh("for rank in $(cat ranks); do sed -n 's/wchar: //p' /proc/$rank/io; done").out;
            let counts: Vec<u64> = counts.lines().map(|count| count.parse().unwrap()).collect();
            assert!(counts.iter().all(|&count| count < 32 << 20), "{counts:?}");
            counts
        };
        let mut seen = Vec::new();
        until_true("both ranks stand still", || {
            seen.push(written());
            seen.len() > 20
                && seen[seen.len() - 20..]
                    .iter()
                    .all(|now| now.len() == 2 && Some(now) == seen.last())
        });
        sh("touch go").ok();
        launch.finish().ok();
    });
}

#[test]
fn a_thousand_ranks_exchange_keys() {
    in_cluster(&[], || {
        let line = format!("slurmlink run -n1024 --oversubscribe {} last", program("pmi2"));
        let lines = Allocation::new("-N4 -n4").sh(&line).sorted();
        assert_eq!(lines.iter().filter(|line| line.contains("of 1024 sum 1023")).count(), 1024);
    });
}

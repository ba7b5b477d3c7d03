//! `submit-many`, with and without `--fold`, and acting on many jobs.

use std::fs;

use nix::sys::signal::{Signal, kill};
use slurmlink::{BulkOptions, JobId, JobSpec, JobState};

use crate::fixture::*;

const SUBMIT: &str = "REQUEST_SUBMIT_BATCH_JOB";

/// Writes the file `jobs`, with a line for each number below `count`.
fn write_jobs(count: usize, line: impl Fn(usize) -> String) {
    fs::write("jobs", (0..count).map(|number| line(number) + "\n").collect::<String>()).unwrap();
}

fn names_of(ids: &str) -> Vec<String> {
    let ids: Vec<JobId> = ids.lines().map(|id| id.parse().unwrap()).collect();
    client().jobs(&ids).unwrap().into_iter().map(|job| job.name).collect()
}

fn queued() -> usize {
    sh("squeue -h -r -o %i").ok().lines().count()
}

#[test]
fn results_keep_the_order_and_a_bad_job_stops_nothing_on_every_release() {
    in_cluster(&[], || {
        let bad = [
            "--mem=lots --wrap x",
            "-p nowhere --wrap x",
            "--wrap 'open",
            "missing.sh",
            "-H",
            "-W --wrap x",
        ];
        write_jobs(300, |n| {
            if n % 50 == 7 { bad[n / 50].into() } else { format!("-H -J j{n} --wrap true") }
        });
        for fold in ["", "--fold"] {
            let ran = sh(&format!("slurmlink submit-many {fold} jobs"));
            let empty: Vec<_> =
                (0..).zip(ran.out.lines()).filter(|(_, id)| id.is_empty()).map(|it| it.0).collect();
            assert_eq!(
                (ran.status, empty, ran.out.lines().count()),
                (1, vec![7, 57, 107, 157, 207, 257], 300)
            );
            let causes = [
                "8: --mem",
                "58: ",
                "108: the quote",
                "158: cannot read missing.sh",
                "208: the job has nothing",
                "258: --wait",
            ];
            for (complaint, cause) in ran.err.lines().zip(causes) {
                assert!(
                    complaint.starts_with(&format!("slurmlink: jobs, line {cause}")),
                    "{ran:?}"
                );
            }
            if fold.is_empty() {
                let expected: Vec<_> =
                    (0..300).filter(|n| n % 50 != 7).map(|n| format!("j{n}")).collect();
                assert_eq!(names_of(&ran.out.replace("\n\n", "\n")), expected);
            }
        }
    });
}

#[test]
fn each_line_is_answered_before_the_next_is_written_and_singletons_keep_their_turn() {
    in_cluster(&[], || {
        let talk = "coproc slurmlink submit-many -
            for i in 1 2; do echo '-H --wrap true' >&${COPROC[1]}; head -n1 <&${COPROC[0]}; done";
        assert_eq!(sh(talk).ok(), "1\n2");
        write_jobs(100, |_| "-H -d singleton --wrap true".into());
        assert_eq!(sh("slurmlink submit-many jobs").ok(), sh("seq 3 102").ok());
    });
}

#[test]
fn memory_does_not_grow_with_the_jobs_and_progress_shows_on_a_terminal() {
    in_cluster(&["--set=SchedulerParameters=defer"], || {
        let peak = |count, fold| {
            write_jobs(count, |n| format!("-H --wrap 'echo {n}'"));
            let kib = sh(&peak_memory(&format!("slurmlink submit-many {fold} jobs"))).ok();
            kib.parse::<u64>().unwrap()
        };
        let [few, many] = [500, 5000].map(|count| peak(count, ""));
        assert!(many < few + 1024, "{few} {many}");
        let shown = on_terminal("slurmlink submit-many jobs > /dev/null");
        assert!(shown.contains(" answered") && shown.ends_with("\r\x1b[K"), "{shown:?}");
        let [few, many] = [60_000, 120_000].map(|count| peak(count, "--fold"));
        assert!(many < few * 3 / 2, "{few} {many}");
    });
}

#[test]
fn a_rate_limit_slows_a_plain_user_and_loses_nothing_on_every_release_as_root() {
    let limit =
        "--set=SlurmctldParameters=rl_enable,rl_bucket_size=10,rl_refill_rate=10,rl_log_freq=0";
    in_cluster(&[limit], || {
        write_jobs(50, |n| format!("-H -J j{n} --wrap true"));
        let mut submit = command("slurmlink", &["submit-many", "jobs"]);
        let ran = run(as_plain_user(&mut submit, &std::env::current_dir().unwrap())
            .env("SLURMLINK_LOG", "debug"));
        assert_eq!(
            (ran.status, names_of(&ran.out)),
            (0, (0..50).map(|n| format!("j{n}")).collect())
        );
        let refusals = ran.err.matches("trying again").count();
        let has_limit = client().release() > slurmlink::Release::V22_05;
        assert!(
            queued() == 50 && (refusals > 0) == has_limit && refusals < 50,
            "{refusals} refusals"
        );
    });
}

#[test]
fn a_controller_that_stays_full_fails_the_rest_at_once() {
    in_cluster(&["--set=MaxJobCount=20", "--set=MaxArraySize=10"], || {
        write_jobs(2000, |_| "-H --wrap true".into());
        let ran = sh("slurmlink submit-many --retry-for=6 jobs");
        ran.fails(1, "line 2000: not sent: the controller");
        assert_eq!((ran.out.lines().count(), ran.out.split_whitespace().count()), (2000, queued()));
        assert!(requests(SUBMIT) < 100);
    });
}

#[test]
fn a_keyed_batch_runs_each_job_once_through_kills_and_rivals_on_every_release() {
    in_cluster(&["--cores=8"], || {
        write_jobs(60, |n| format!("-J j{n} -o /dev/null --wrap 'echo {n} >> ran'"));
        let killed =
            start_sh("exec slurmlink submit-many --key k - < <(head -n 25 jobs; sleep 600)");
        until_true("the first jobs are in", || queued() == 25);
        drop(killed);

        let ids = sh("sdiag --reset > /dev/null; slurmlink submit-many --key k jobs").ok();
        assert_eq!([SUBMIT, "REQUEST_JOB_USER_INFO"].map(requests), [35, 2]);
        assert_eq!(names_of(&ids), (0..60).map(|n| format!("j{n}")).collect::<Vec<_>>());
        assert_eq!(sh("sdiag --reset > /dev/null; slurmlink submit-many --key k jobs").ok(), ids);
        assert_eq!(
            [SUBMIT, "REQUEST_JOB_USER_INFO", "REQUEST_UPDATE_JOB"].map(requests),
            [0, 1, 0]
        );
        for other in [
            "sed s/j30/x/ jobs | slurmlink submit-many --key k -",
            "slurmlink submit-many --fold --key k jobs",
        ] {
            sh(other).fails(1, "came from other input");
        }

        for (key, fold) in [("a", ""), ("b", "--fold")] {
            kill(daemon("slurmctld"), Signal::SIGSTOP).unwrap();
            let line = format!("slurmlink submit-many {fold} --key {key} jobs");
            let rivals = [(); 3].map(|()| start_sh(&line));
            kill(daemon("slurmctld"), Signal::SIGCONT).unwrap();
            let answers = rivals.map(|rival| rival.finish().ok());
            assert!(answers.iter().all(|ids| *ids == answers[0]), "{answers:?}");
        }
        until_true("every job has ended", || queued() == 0);
        assert_eq!(sh("sort -n ran | uniq -c | grep -c ' 3 '; wc -l < ran").ok(), "60\n180");
    });
}

#[test]
fn a_folded_job_gets_what_it_would_have_got_alone_on_every_release() {
    in_cluster(&["--cores=8"], || {
        let show = "printf '[%s]' \"$@\" \"$V\" \"${OTHER-none}\" \"${PWD#$TOP}\" \"$SLURM_JOB_NAME\" $SLURM_ARRAY_TASK_ID; cat; module; echo err >&2";
        fs::write("show.sh", format!("#!/bin/bash -e\n#SBATCH -t5\n{show}\nexit $#\n")).unwrap();
        fs::write("show.py", "#!/usr/bin/env python3\n#SBATCH -t5\nimport sys; print(sys.argv[1:], open(sys.argv[0]).readline())\n").unwrap();
        let lines = r#"-o a ../show.sh "it's" '"q"' '$(touch pwned)' $'two\nlines\xff' '`x`' é ''
            -o 'b $(touch pwned) %x%%' -e $'b\nerr' -J 'na$me "x"' ../show.sh
            -D 'sub $(d)' -o c -i ../../show.py ../show.sh -x
            -o d ../show.py '*' '\'
            -t5 -o e --wrap $'echo "$0" | grep -c /\nkill -USR1 $$'
            -o f --export='ALL,V=$(touch pwned) ~' ../show.sh
            -o g --export=$'ALL,OTHER=\n;' ../show.sh
            -o h --export=ALL,V=3 ../show.sh"#;
        fs::write("jobs", lines).unwrap();
        let submit = |directory: &str, fold: &str| {
            let line = format!(
                "export TOP=$PWD/{directory}; module() {{ echo function; }}; export -f module; mkdir -p '{directory}/sub $(d)'; cd {directory}
                echo stale > a; slurmlink submit-many {fold} ../jobs > ../ids; slurmlink wait --json - < ../ids"
            );
            let outcomes = sh(&line).json();
            outcomes
                .iter()
                .map(|job| format!("{} {} {}", job["state"], job["exit_code"], job["signal"]))
                .collect::<Vec<_>>()
        };
        let alone = submit("alone", "");
        assert_eq!((submit("folded", "--fold"), alone.len()), (alone, 8));
        assert_eq!(
            sh("diff -r alone folded; find . -name pwned; cat alone/f").ok(),
            "[$(touch pwned) ~][none][][show.sh]function\nerr"
        );
        assert_eq!(sh("cut -d_ -f2 ids | xargs").ok(), "0 1 2 3 4 0 1 2");
    });
}

#[test]
fn arrays_are_split_at_the_sites_limits_and_some_jobs_go_singly() {
    in_cluster(
        &["--set=MaxArraySize=10", "--set=SchedulerParameters=max_script_size=8000"],
        || {
            let shape = || {
                sh("slurmlink submit-many --fold jobs | sed 's/[0-9]*_//; t; s/.*/single/' | xargs")
                    .ok()
            };
            write_jobs(21, |n| format!("-H --wrap 'echo {n}'"));
            assert_eq!(shape(), "0 1 2 3 4 5 6 7 8 9 0 1 2 3 4 5 6 7 8 9 single");
            write_jobs(5, |n| {
                format!("-H --wrap 'echo {}'", "x".repeat(if n == 4 { 7500 } else { 2500 }))
            });
            assert_eq!(shape(), "0 1 0 1 single");
            let kinds =
                ["-n1", "-n2", "-a1-2", "--mail-type=end", "-o %4j", "-d singleton", "-n1 : -n1"];
            write_jobs(14, |n| format!("-H --wrap true {}", kinds[n % 7]));
            assert_eq!(shape(), format!("0 0 {0} 1 1 {0}", ["single"; 5].join(" ")));
        },
    );
}

#[test]
fn a_folded_job_is_cancelled_and_waited_for_alone_on_every_release() {
    in_cluster(&[], || {
        let (client, mut ids, mut options) = (client(), Vec::new(), BulkOptions::default());
        options.fold = true;
        let spec = |n| {
            Ok(JobSpec::wrap(format!("echo \"$V\"; exit {n}"))
                .env("V", format!("'{n}\n"))
                .hold(true))
        };
        client.submit_many((0..4).map(spec), &options, |id| ids.push(id.unwrap())).unwrap();
        client.cancel(ids[1]).unwrap();
        assert_eq!(client.wait(ids[1], SOON).unwrap().state, JobState::Cancelled);
        sh(&format!("slurmlink release {}", ids[3])).ok();
        assert_eq!(client.wait(ids[3], SOON).unwrap().exit_code, Some(3));
        assert_eq!(read(format!("slurm-{}.out", ids[3])), "'3\n\n");
        assert_eq!(
            [ids[0], ids[2]].map(|id| client.job(id).unwrap().state),
            [JobState::Pending; 2]
        );
    });
}

#[test]
fn thousands_of_jobs_are_cancelled_and_waited_for_in_few_requests_on_every_release() {
    in_cluster(&[], || {
        write_jobs(5000, |n| format!("-H {} --wrap 'echo {n}'", if n < 200 { "-a0" } else { "" }));
        sh("slurmlink submit-many --fold jobs | sed 4001,\\$d > ids; sdiag --reset").ok();
        sh("slurmlink cancel - < ids").ok();
        let ended = sh("slurmlink wait - < ids");
        assert_eq!(
            (ended.status, ended.out.matches(" CANCELLED").count(), queued()),
            (1, 4000, 1000)
        );
        assert!(requests("REQUEST_KILL_JOB") <= 201 && requests("REQUEST_UPDATE_JOB") == 1);
    });
}

//! Event files and the GRAM adapter, under Globus's own programs.

use std::fs;

use nix::sys::signal::Signal;

use crate::fixture::*;

/// Brings about each kind of end. Job 7 has a time limit that is already over. `feeds` are the
/// directories that events are being written to.
fn run_jobs(feeds: [&str; 2]) {
    let jobs = [
        "true",
        "exit 3",
        "kill -SEGV $$",
        "true",
        "sleep 600",
        "[ -e again ] || sleep 600",
        "sleep 600",
    ];
    for (number, script) in (1..).zip(jobs) {
        let options = if number == 4 { "-H" } else { "" };
        sh(&format!("slurmlink submit -Q {options} -t1 --mem=1 -o /dev/null --wrap '{script}'"))
            .ok();
    }
    until_true("three are running", || sh("squeue -h -o %i -t R -S i | xargs").ok() == "5 6 7");
    // Slurm keeps nothing of a run once it is requeued.
    for feed in feeds {
        until_true("job 6's start is told", || {
            sh(&format!("grep -E ';6;(2;0|Job Run)' {feed}/2*")).status == 0
        });
    }
    sh("scontrol update job=7 EndTime=now+1; scancel 4; scancel 5; touch again; scontrol requeue 6").ok();
    start_again(slurmlink::JobId::new(6));
    sh("slurmlink wait 1 2 3 4 5 6 7");
}

/// Each job's states and codes, in order.
const LIVES: [&str; 7] = [
    "1;0 2;0 8;0",
    "1;0 2;0 8;3",
    "1;0 2;0 4;17",
    "1;0 4;8",
    "1;0 2;0 4;8",
    "1;0 2;0 1;0 2;0 8;0",
    "1;0 2;0 4;102",
];

fn lives(lines: &str) -> Vec<String> {
    let fields: Vec<Vec<_>> = lines.lines().map(|line| line.splitn(4, ';').collect()).collect();
    let life = |job: u32| {
        fields
            .iter()
            .filter(|it| it[2] == job.to_string())
            .map(|it| it[3])
            .collect::<Vec<_>>()
            .join(" ")
    };
    (1..=7).map(life).collect()
}

#[test]
fn the_controller_and_both_logs_give_the_same_events_on_every_release() {
    let completions = tempfile::NamedTempFile::new().unwrap();
    let setting = format!("--set=JobCompLoc={}", completions.path().display());
    // 26.05 does not log a start by backfill.
    in_cluster(
        &["--set=SchedulerType=sched/builtin", "--set=JobCompType=jobcomp/filetxt", &setting],
        || {
            let log = home().join("slurmctld.log").display().to_string();
            let feeds =
                ["--dir live".into(), format!("--dir log --from-log {log}")].map(|from: String| {
                    start_sh(&format!("exec slurmlink events --format seg {from}"))
                });
            run_jobs(["live", "log"]);
            for directory in ["live", "log"] {
                let told = || sh(&format!("cat {directory}/2*")).out;
                until_true("every end is written", || told().lines().count() >= 22);
                assert_eq!(lives(&told()), LIVES, "{directory}");
            }
            drop(feeds);
            let completed = sh("slurmlink events --format seg --once --from-log $(sed -n s/JobCompLoc=//p $SLURM_CONF)").ok();
            assert_eq!(lives(&completed), LIVES);
            let job = client().job(slurmlink::JobId::new(7)).unwrap();
            let times = [job.submit_time, job.start_time, job.end_time].map(|time| {
                time.unwrap().duration_since(std::time::UNIX_EPOCH).unwrap().as_secs().to_string()
            });
            assert_eq!(
                sh("grep -h ';7;[0-9]*;' live/2* | cut -d';' -f2 | xargs").ok(),
                times.join(" ")
            );
        },
    );
}

#[test]
fn a_log_is_followed_through_rotation_and_an_array_is_its_tasks() {
    in_cluster(&[], || {
        let feed =
            "slurmlink events --format seg --dir seg --from-log $SLURMLINK_SANDBOX/slurmctld.log";
        let rotate = |to: u32| {
            sh(&format!("cd $SLURMLINK_SANDBOX; mv slurmctld.log slurmctld.log.{to}; kill -USR2 $(cat slurmctld.pid)")).ok()
        };
        let submit =
            |options| sh(&format!("slurmlink submit -QW -o /dev/null {options} --wrap true")).ok();
        let ends = || sh("grep -h ';8;0' seg/2* | cut -d';' -f3 | sort | xargs").out;
        let running = start_sh(&format!("exec {feed}"));
        submit("");
        until_true("the first is told", || ends() == "1\n");
        rotate(3);
        submit("");
        until_true("the second is told", || ends() == "1 2\n");
        drop(running);
        for (to, options) in [(2, ""), (1, "-a1-2")] {
            rotate(to);
            submit(options);
        }
        sh(&format!("{feed} --once")).ok();
        assert_eq!(ends(), "1 2 3 4_1 4_2\n");
    });
}

#[test]
fn no_event_is_missing_or_repeated_after_kills() {
    in_cluster(&["--cores=16"], || {
        sh("yes -- '-o /dev/null --wrap true' | head -n 149 | slurmlink submit-many - > ids").ok();
        let waiter = start_sh("slurmlink wait - < ids");
        let mut random = fastrand::Rng::with_seed(9);
        // Each run dies at one of the calls with which it saves or appends.
        for _ in 0..25 {
            let call = ["write", "fdatasync", "?rename,?renameat,?renameat2"][random.usize(..3)];
            let inject = format!("-e inject={call}:signal=KILL:when={}", random.usize(1..4));
            sh(&format!(
                "strace -o /dev/null {inject} slurmlink events --once --format seg --dir seg"
            ));
        }
        waiter.finish().ok();
        let feed = start_sh("exec slurmlink events --format seg --dir seg");
        // Only this last run can tell of it, and so it is known to be up.
        sh("slurmlink submit -o /dev/null --wrap true").ok();
        until_true("all have ended", || sh("cat seg/2* | grep -c ';8;0$'").out == "150\n");
        sh("slurmlink events --format seg --dir seg").fails(1, "another slurmlink is writing");
        feed.signal(Signal::SIGTERM);
        feed.finish().ok();
        assert_eq!(
            sh("cat seg/2* | wc -l; cut -d';' -f3- seg/2* | sort -u | wc -l").ok(),
            "450\n450"
        );
    });
}

#[test]
fn globuss_readers_parse_both_kinds_of_file_on_the_host_as_root() {
    in_cluster(&[], || {
        let zone = "export TZ=XYZ-5:30; PATH=$PATH:/usr/sbin;";
        let _feeds = ["seg", "pbs"].map(|format| {
            start_sh(&format!("{zone} exec slurmlink events --format {format} --dir {format}"))
        });
        run_jobs(["seg", "pbs"]);
        until_true("every end is written", || sh("cat seg/2* pbs/2*").out.lines().count() == 44);
        fs::write(
            "pbs.conf",
            format!("log_path={}/pbs\n", std::env::current_dir().unwrap().display()),
        )
        .unwrap();
        let reader = "globus-scheduler-event-generator -t $(($(date +%s) - 600))";
        let parsed =
            |line: String| start_sh(&format!("{zone} {line} < <(sleep 600)")).lines(22).join("\n");
        let seg = parsed(format!(
            "JOB_MANAGER_SEG_LOG_PATH=$PWD/seg JOB_MANAGER_SEG_SCHEDULER=slurmlink exec {reader} -s job_manager"
        ));
        let pbs = parsed(format!(
            "exec unshare -m bash -c 'mount --bind pbs.conf /etc/globus/globus-pbs.conf; exec {reader} -s pbs'"
        ));
        assert_eq!(lives(&seg), LIVES);
        // PBS's log has no place for the reason.
        let timed = |text: &str| {
            text.lines()
                .filter(|line| line.contains(";7;"))
                .map(|line| line[..14].to_owned())
                .collect::<Vec<_>>()
        };
        let without_reason = |life: &str| {
            life.split_once(" 4;").map_or(life.into(), |(start, _)| format!("{start} 4;0"))
        };
        assert_eq!((lives(&pbs), timed(&pbs)), (LIVES.map(without_reason).into(), timed(&seg)));
    });
}

fn through_a_gatekeeper(mode: &str) {
    fs::copy(mpi_program("mpi.mpich"), "mpi").unwrap();
    let work = std::env::current_dir().unwrap().display().to_string();
    let script = format!(
        r#"run() {{ globusrun -r "$CONTACT" "&(stdout=$HOME/$1)(name=$1)(max_memory=10)$2" 2>&1 | grep -o 'STATE_[DF].*\|error code [0-9]*' > $1.end; }}
        await() {{ until [ "$(squeue -h -n $1 -o %T)" = RUNNING ]; do sleep 0.2; done; }}
        echo text > 'in%j'
        run single '(jobtype=single)(count=2)(executable=/bin/sh)(stdin="in%j")(environment=(V "$(a);`b`"))(arguments=-c "cat; echo ""$V"" ""$0""" "$(c) d")' &
        run multiple '(count=3)(host_count=2)(executable=/usr/bin/printenv)(arguments=SLURM_PROCID)' &
        run mpi '(jobtype=mpi)(count=4)(queue=work)(executable={work}/mpi)' &
        run late '(executable=/bin/sleep)(arguments=600)(max_wall_time=1)' &
        run refused '(executable=/bin/true)(queue=nowhere)' &
        await late; touch started
        job=$(globusrun -q -b -r "$CONTACT" '&(name=cancelled)(max_memory=10)(executable=/bin/sleep)(arguments=600)(project=p)(job_dependency=1)(email_on_abort=yes)(email_address=a@example.org)' | grep ^https)
        until [ "$(squeue -h -n cancelled -o %T)" ]; do sleep 0.2; done
        globusrun -q -kill "$job" > /dev/null; wait
        cat single; sort multiple | xargs; grep -c 'of 4 sum 6' mpi
        for name in single multiple mpi late refused; do xargs < $name.end; done"#
    );
    fs::write("user.sh", script).unwrap();
    let (dev, gatekeeper) = (source("dev"), source("tests/programs/gatekeeper.sh"));
    let install = format!(
        "SLURMLINK_NO_INSTALL=1 SLURMLINK_BUILT={} {} install prefix",
        built("").display(),
        dev.display()
    );
    let user = start_sh(&format!(
        "{install} && unshare -m {} {mode} bash {work}/user.sh",
        gatekeeper.display()
    ));
    until_true("the last job runs", || {
        assert_eq!(user.complaints(), "");
        fs::exists("home/started").unwrap()
    });
    sh("scontrol update job=$(squeue -h -n late -o %i) EndTime=now+1").ok();
    let said = user.finish().ok();
    // The job manager drops the code of a failure that it learns of from an event.
    let late = if mode == "poll" { "error code 102 STATE_FAILED" } else { "STATE_FAILED" };
    let ends = format!("{}{late}\nerror code 37 STATE_FAILED", "STATE_DONE\n".repeat(3));
    assert_eq!(said, format!("text\n$(a);`b` $(c) d\n0 1 2\n4\n{ends}"));
    until_true("the cancelled job has gone", || sh("squeue -h").ok().is_empty());
    assert_eq!(
        sh("squeue -h -t all -S j -o %T | xargs").ok(),
        "CANCELLED TIMEOUT COMPLETED COMPLETED COMPLETED"
    );
    let shown = sh("scontrol show job $(squeue -h -t all -n cancelled -o %i)").ok();
    assert!(
        ["Account=p", "MailType=FAIL", "a@example.org", "MinMemoryCPU=10M"]
            .iter()
            .all(|fact| shown.contains(fact)),
        "{shown}"
    );
}

#[test]
fn globusrun_runs_each_type_by_polling_on_the_host_as_root() {
    in_cluster(&[], || through_a_gatekeeper("poll"));
}

#[test]
fn globusrun_runs_each_type_with_the_event_generator_on_the_host_as_root() {
    in_cluster(&[], || through_a_gatekeeper("seg"));
}

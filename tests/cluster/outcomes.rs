//! Every way for a job to end is told apart, also after the controller has forgotten it.

use std::fs;
use std::path::Path;

use nix::sys::signal::Signal;
use slurmlink::JobState::{Deadline, Failed, NodeFail, OutOfMemory, Preempted, Timeout, Unknown};
use slurmlink::{Action, After, Job, JobId, JobSpec};

use crate::fixture::*;

fn sbatch(arguments: &str) -> JobId {
    sh(&format!("sbatch --parsable {arguments}")).ok().parse().unwrap()
}

/// A job that is running its script, and ends when the file `name.go` appears.
fn running(name: &str, options: &str) -> JobId {
    let id = sbatch(&format!(
        "{options} --wrap 'touch {name}; until [ -e {name}.go ]; do sleep 0.1; done'"
    ));
    until_true("the job runs", || Path::new(name).exists());
    id
}

fn now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

#[test]
fn each_end_has_its_own_state_on_every_release() {
    let settings = [
        "--set=PreemptType=preempt/partition_prio",
        "--set=PreemptMode=CANCEL",
        "--set=PartitionName=work Nodes=ALL Default=YES PriorityTier=1",
        "--set=PartitionName=urgent Nodes=ALL PriorityTier=2",
    ];
    in_cluster(&settings, || {
        let client = client();
        let [lost, preempted, starved, slow] =
            [("a", "-w n1 --no-requeue"), ("b", "-w n2"), ("c", "-w n3"), ("d", "-w n4")]
                .map(|(name, options)| running(name, options));
        let late = sbatch("--hold -t1 --deadline=now+63 --wrap true");
        sh(&format!("scontrol update job={slow} EndTime=now+2")).ok();
        let overdue = now() + 5;

        sh("scontrol update node=n1 state=down reason=test").ok();
        sbatch("-p urgent -w n2 --exclusive --wrap true");
        run(&mut command(mpi_program("report_oom"), &[&starved.to_string()])).ok();
        let unlaunched = sbatch("-w n4 -o /proc/no/such --wrap true");
        until_true("the limits have passed", || now() >= overdue);
        fs::write("d.go", "").unwrap();
        client.act(late, &Action::Release).unwrap();

        let jobs =
            client.wait_all(&[lost, preempted, starved, slow, late, unlaunched], SOON).unwrap();
        let states: Vec<_> = jobs.iter().map(|job| job.state).collect();
        assert_eq!(states, [NodeFail, Preempted, OutOfMemory, Timeout, Deadline, Failed]);
        for job in &jobs {
            assert!(job.exit_code.is_none() && job.exit_status() == 1, "{job:?}");
            assert!(job.signal.is_none() || matches!(job.state, NodeFail | Preempted), "{job:?}");
            assert_eq!(job.start_time.is_none(), job.state == Deadline);
        }
        assert_eq!((&*jobs[2].reason, &*jobs[3].reason), ("OutOfMemory", "TimeLimit"));
        let json = &sh(&format!("slurmlink wait --json {slow}")).json()[0];
        let shown =
            sh(&format!("SLURM_TIME_FORMAT=%s squeue -h -t all -j {slow} -o '%V %S %e'")).ok();
        assert_eq!(
            format!("{} {} {}", json["submit_time"], json["start_time"], json["end_time"]),
            shown
        );
    });
}

#[test]
fn a_requeue_is_not_an_end_on_every_release() {
    in_cluster(&["--set", "RequeueExit=75"], || {
        let client = client();
        let id =
            client.submit(&JobSpec::wrap("[ -n \"$SLURM_RESTART_COUNT\" ] || exit 75")).unwrap();
        let waiting = start_sh(&format!("slurmlink wait --json '{id:#}'"));
        start_again(id);
        let job = &waiting.finish().json()[0];
        assert_eq!((&job["state"], &job["restarts"]), (&"COMPLETED".into(), &1.into()));
    });
}

#[test]
fn a_dependency_that_can_never_be_met_is_reported_on_every_release() {
    in_cluster(&[], || {
        let client = client();
        let failing = client.submit(&JobSpec::wrap("false")).unwrap();
        let blocked = client.submit(&JobSpec::wrap("true").after(After::Success, failing)).unwrap();
        let behind = client.submit(&JobSpec::wrap("true").after(After::End, blocked)).unwrap();
        assert!(client.wait(behind, SOON).unwrap().is_stuck());
        let waited = sh(&format!("slurmlink wait {blocked}"));
        assert_eq!((waited.status, &*waited.out), (1, "2 PENDING (DependencyNeverSatisfied)\n"));
    });
}

#[test]
fn components_and_cancelled_tasks_have_their_own_outcomes_on_every_release() {
    in_cluster(&[], || {
        let client = client();
        let outcomes = |jobs: Vec<Job>| {
            jobs.iter().map(|job| format!("{} {}", job.id, job.state)).collect::<Vec<_>>()
        };
        fs::write("pair.sh", "#!/bin/sh\n#SBATCH -n1\n#SBATCH hetjob\n#SBATCH -n1\nuntil [ -e go ]; do sleep 0.1; done; exit 3\n")
            .unwrap();
        let pair = sbatch("pair.sh");
        client.wait_started(pair, SOON).unwrap();
        client.cancel(pair.with_part(slurmlink::Part::Component(1))).unwrap();
        fs::write("go", "").unwrap();
        assert_eq!(
            outcomes(client.wait_all(&[pair], SOON).unwrap()),
            ["1+0 FAILED", "1+1 CANCELLED"]
        );
        assert_eq!(
            outcomes(client.jobs(&["1+1".parse().unwrap(), JobId::new(2)]).unwrap()),
            ["1+1 CANCELLED"; 2]
        );

        let array =
            client.submit(&JobSpec::wrap("true").array("1-3".parse().unwrap()).hold(true)).unwrap();
        let mut watcher = client.watch(slurmlink::Owners::Nobody).unwrap();
        watcher.follow(array).unwrap();
        watcher.next(SOON).unwrap();
        client.cancel(array.task(2)).unwrap();
        client.act(array, &Action::Release).unwrap();
        assert_eq!(
            outcomes(watcher.wait_all(SOON).unwrap()),
            ["3_1 COMPLETED", "3_2 CANCELLED", "3_3 COMPLETED"]
        );
        assert!(!client.job(array).unwrap().succeeded());
    });
}

fn forgotten(id: JobId) {
    until_true("the controller has forgotten the job", || {
        !sh("squeue -h -r -t all -o ,%i,").out.contains(&format!(",{id},"))
    });
}

#[test]
fn without_accounting_what_is_forgotten_is_unknown_on_every_release() {
    in_cluster(&["--set", "MinJobAge=2"], || {
        let client = client();
        let script = "[ $SLURM_ARRAY_TASK_ID = 1 ] && exit 4; until [ -e go ]; do sleep 0.1; done";
        let array = client.submit(&JobSpec::wrap(script).array("1-2".parse().unwrap())).unwrap();
        let early = start_sh(&format!("slurmlink wait '{array:#}'"));
        let single = client.submit(&JobSpec::wrap("true")).unwrap();
        forgotten(single);
        forgotten(array.task(1));
        fs::write("go", "").unwrap();
        assert_eq!(client.wait(single, SOON).unwrap().state, Unknown);
        assert_eq!(client.wait(array, SOON).unwrap().state, Unknown);
        assert_eq!(client.job(JobId::new(array.number)).unwrap().state, Unknown);
        assert_eq!(early.finish().status, 4);
    });
}

/// Starts MariaDB and slurmdbd, and makes the controller use them.
fn start_accounting() -> (Running, Running) {
    let free = || std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let [database, slurmdbd] =
        [free(), free()].map(|listener| listener.local_addr().unwrap().port());
    let options = "--no-defaults --user=$(id -un) --datadir=$PWD/db --innodb-log-file-size=8M --innodb-flush-log-at-trx-commit=0";
    assert_eq!(sh(&format!("mariadb-install-db {options} --skip-test-db")).status, 0);
    let mariadb = start_sh(&format!(
        "PATH=$PATH:/usr/sbin exec mariadbd {options} --socket=$PWD/db.socket --bind-address=127.0.0.1 --port={database} --skip-grant-tables --loose-innodb-snapshot-isolation=OFF"
    ));
    let listens = |port| std::net::TcpStream::connect(("127.0.0.1", port)).is_ok();
    until_true("MariaDB listens", || listens(database));
    let (home, user) = (home().display().to_string(), sh("id -un").ok());
    let settings = format!(
        "AuthInfo=socket={home}/munge.socket DbdHost=localhost DbdPort={slurmdbd} SlurmUser={user} PidFile={home}/slurmdbd.pid \
         StorageType=accounting_storage/mysql StorageHost=127.0.0.1 StoragePort={database} StorageUser=slurm LogFile={home}/slurmdbd.log"
    );
    sh(&format!("umask 077; printf '%s\\n' {settings} > {home}/slurmdbd.conf")).ok();
    // The newer Debians' client library for MariaDB makes their own slurmdbd fail at start.
    let daemon = start_sh(&format!(
        "LD_LIBRARY_PATH={} PATH=$PATH:/usr/sbin exec slurmdbd -D",
        program("mariadb")
    ));
    until_true("slurmdbd listens", || {
        assert!(!daemon.complaints().contains("fatal:"), "{}", daemon.complaints());
        listens(slurmdbd)
    });
    end_daemon("slurmctld", Signal::SIGTERM);
    sh(&format!(
        "rm {home}/state/clustername; printf '%s\\n' AccountingStorageType=accounting_storage/slurmdbd AccountingStorageHost=127.0.0.1 \
         AccountingStoragePort={slurmdbd} AccountingStoragePass={home}/munge.socket >> $SLURM_CONF"
    ))
    .ok();
    start_controller();
    (mariadb, daemon)
}

#[test]
fn accounting_remembers_what_the_controller_forgot_on_every_release() {
    in_cluster(&["--set", "MinJobAge=2"], || {
        let (_mariadb, slurmdbd) = start_accounting();
        let client = client();
        let submit = |spec: JobSpec| client.submit(&spec).unwrap();
        let held = || JobSpec::wrap("true").hold(true);
        let ids = [
            submit(JobSpec::wrap("exit 3").name("three")),
            submit(JobSpec::wrap("kill -KILL $$")),
            submit(JobSpec::wrap("exit $SLURM_ARRAY_TASK_ID").array("0-1".parse().unwrap())),
            submit(held().array("3,9".parse().unwrap())),
            sbatch("--wrap true"),
        ];
        client.cancel(ids[3]).unwrap();
        let facts = |job: &Job| {
            (
                job.id.to_string(),
                job.state,
                job.exit_code,
                job.signal,
                job.name.clone(),
                job.submit_time,
                job.start_time,
                job.end_time,
            )
        };
        let live = client.wait_all(&ids, SOON).unwrap();
        live.iter().for_each(|job| forgotten(job.id));
        let live: Vec<_> = live.iter().map(facts).collect();
        for ids in [ids, ids.map(|id| id.with_token(None))] {
            assert_eq!(
                client.wait_all(&ids, SOON).unwrap().iter().map(facts).collect::<Vec<_>>(),
                live
            );
        }
        assert_eq!(client.job(ids[0].with_token(ids[1].token)).unwrap().state, Unknown);

        drop(slurmdbd);
        let job = client.wait(ids[0], SOON).unwrap();
        assert!(
            job.state == Unknown && job.reason.contains("accounting does not answer"),
            "{job:?}"
        );
    });
}

#[test]
fn a_job_is_submitted_to_another_cluster_and_followed_there_on_every_release() {
    in_cluster(&["--nodes", "1"], || {
        let _accounting = start_accounting();
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        // A second controller, whose one node never comes.
        let east = start_sh(&format!(
            "mkdir -p east/state; sed \"s/^ClusterName=.*/ClusterName=east/; s/^SlurmctldPort=.*/SlurmctldPort={port}/
                /^StateSave\\|^Slurmctld.*File/s|$SLURMLINK_SANDBOX|$PWD/east|; s/^NodeName=n1 .*/NodeName=e1 NodeAddr=127.0.0.1 Port=1/\" $SLURM_CONF > east/slurm.conf
            SLURM_CONF=$PWD/east/slurm.conf PATH=$PATH:/usr/sbin exec slurmctld -D"
        ));
        until_true("east is registered", || {
            sh("squeue -M east").status == 0 || east.complaints().contains("fatal:")
        });
        assert_eq!(sh("slurmlink submit -H --wrap true").ok(), "Submitted batch job 1");
        assert_eq!(
            sh("slurmlink submit -H -M east -J far --wrap true").ok(),
            "Submitted batch job 1 on cluster east"
        );
        let client = client();
        let far: JobId =
            sh("slurmlink submit -H -M east --parsable --key k --wrap true").ok().parse().unwrap();
        assert_eq!((far.cluster, client.job(far).unwrap().id.number), (Some("east"), 2));
        assert!(
            sh("slurmlink cancel '1;east'; slurmlink wait '1;east'").out.starts_with("1 CANCELLED")
        );
        assert_eq!(client.job(JobId::new(1)).unwrap().state, slurmlink::JobState::Pending);
        assert_eq!(client.for_cluster("east").unwrap().nodes().unwrap()[0].name, "e1");
        sh("slurmlink submit -M west --wrap true").fails(1, "cannot use the cluster west");
    });
}

//! The Rust library.

use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

use slurmlink::{
    After, Client, ClientOptions, ErrorKind, JobId, JobSpec, JobState, Memory, TimeLimit,
};

use crate::fixture::*;

#[test]
fn outcomes_keep_code_and_signal_apart_on_every_release() {
    in_cluster(&[], || {
        let client = client();
        let ids = ["true", "exit 3", "kill -KILL $$"]
            .map(|line| client.submit(&JobSpec::wrap(line)).unwrap());
        let jobs = client.wait_all(&ids, SOON).unwrap();
        let outcomes: Vec<_> =
            jobs.iter().map(|job| (job.id, job.state, job.exit_code, job.signal)).collect();
        assert_eq!(
            outcomes,
            [
                (ids[0], JobState::Completed, Some(0), None),
                (ids[1], JobState::Failed, Some(3), None),
                (ids[2], JobState::Failed, None, Some(9)),
            ]
        );

        let id = client.submit(&JobSpec::wrap("touch up; exec sleep 600")).unwrap();
        let job = client.wait_started(id, SOON).unwrap();
        assert!(
            job.state == JobState::Running && job.start_time.is_some() && job.end_time.is_none()
        );
        until_true("the script runs", || std::path::Path::new("up").exists());
        client.cancel(id).unwrap();
        let job = client.wait(id, SOON).unwrap();
        assert_eq!((job.state, job.exit_code), (JobState::Cancelled, None));
        client.cancel(id).unwrap();

        let job = client.wait(JobId::new(999), SOON).unwrap();
        assert_eq!((job.state, job.exit_code, job.exit_status()), (JobState::Unknown, None, 1));
        assert_eq!(client.cancel(JobId::new(999)).unwrap_err().kind(), ErrorKind::NoSuchJob);
    });
}

#[test]
fn the_builder_reaches_the_job_on_every_release() {
    in_cluster(&[], || {
        let client = client();
        std::fs::create_dir("sub").unwrap();
        let first = client.submit(&JobSpec::wrap("true").hold(true)).unwrap();
        let spec = JobSpec::from_script("#!/bin/sh\n#SBATCH -J lost\necho $SLURM_NTASKS $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE \"$1\" \"$V\"; echo e >&2")
            .unwrap()
            .name("año $(x)")
            .nodes(2)
            .tasks(4)
            .cpus_per_task(2)
            .memory(Memory::gib(1))
            .time_limit(Duration::from_secs(61))
            .constraint("even")
            .directory("sub")
            .output("out")
            .error("err")
            .after(After::Failure, first)
            .arg("`a` b")
            .env("V", "x,y='z'");
        let id = client.submit(&spec).unwrap();
        assert_eq!(client.wait(id, Some(Duration::ZERO)).unwrap_err().kind(), ErrorKind::TimedOut);
        client.cancel(first).unwrap();

        let job = client.wait(id, SOON).unwrap();
        assert_eq!((&*job.name, &*job.nodes, &*job.partition), ("año $(x)", "n[2,4]", "work"));
        assert_eq!(job.time_limit, Some(TimeLimit::Minutes(2)));
        assert_eq!(
            (read("sub/out"), read("sub/err")),
            ("4 2 1024 `a` b x,y='z'\n".into(), "e\n".into())
        );
    });
}

#[test]
fn every_array_task_is_accounted_for_on_every_release() {
    in_cluster(&[], || {
        let client = client();
        // Far longer as text than the 64 bytes to which Slurm cuts a list of tasks.
        let indices: Vec<u32> = (1..60).map(|n| n * n).collect();
        let list = indices.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        let held =
            client.submit(&JobSpec::wrap("true").array(list.parse().unwrap()).hold(true)).unwrap();
        let tasks: Vec<_> =
            client.jobs(&[held]).unwrap().iter().map(|job| job.id.to_string()).collect();
        assert_eq!(
            tasks,
            indices.iter().map(|&index| held.task(index).to_string()).collect::<Vec<_>>()
        );
        client.cancel(held).unwrap();
        assert_eq!(client.wait(held, SOON).unwrap().state, JobState::Cancelled);

        let id = client
            .submit(&JobSpec::wrap("exit $SLURM_ARRAY_TASK_ID").array("0-2%2".parse().unwrap()))
            .unwrap();
        let codes: Vec<_> =
            client.wait_all(&[id], SOON).unwrap().iter().map(|job| job.exit_code).collect();
        assert_eq!(codes, [Some(0), Some(1), Some(2)]);
        assert_eq!(client.job(id).unwrap().exit_status(), 2);
        assert!(client.job(id.task(0)).unwrap().succeeded());
        assert_eq!(client.job(id.task(7)).unwrap().state, JobState::Unknown);
    });
}

#[test]
fn one_client_serves_many_threads_on_every_release() {
    in_cluster(&[], || {
        let client = client();
        let submit = |thread: u32| {
            let spec = |n| JobSpec::wrap("true").hold(true).name(format!("{thread}-{n}"));
            (0..25)
                .map(|n| (client.submit(&spec(n)).unwrap(), format!("{thread}-{n}")))
                .collect::<Vec<_>>()
        };
        let (ids, names): (Vec<_>, Vec<_>) = thread::scope(|scope| {
            let threads: Vec<_> =
                (0..8).map(|thread| scope.spawn(move || submit(thread))).collect();
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).unzip()
        });
        assert_eq!(ids.iter().map(|id| id.number).collect::<BTreeSet<_>>().len(), 200);
        assert_eq!(
            client.jobs(&ids).unwrap().into_iter().map(|job| job.name).collect::<Vec<_>>(),
            names
        );
        assert!(client.cancel_many(&ids).unwrap().iter().all(Result::is_ok));
        assert!(client.jobs(&ids).unwrap().iter().all(|job| job.state == JobState::Cancelled));
    });
}

#[test]
fn errors_have_kinds_on_every_release() {
    in_cluster(&["--set", "MaxArraySize=10"], || {
        let open = |library: &str| {
            let mut options = ClientOptions::default();
            options.library = Some(library.into());
            Client::open_with(&options).unwrap_err()
        };
        for (library, words) in
            [("/no/libslurm.so", "/no/libslurm.so"), ("libm.so.6", "is not libslurm")]
        {
            let error = open(library);
            assert!(
                error.kind() == ErrorKind::Library && error.to_string().contains(words),
                "{error}"
            );
        }

        let client = client();
        let wrap = || JobSpec::wrap("true");
        for (spec, kind, words) in [
            (
                wrap().partition("nowhere"),
                ErrorKind::Rejected,
                "invalid partition specified: nowhere",
            ),
            (wrap().constraint("golden"), ErrorKind::Rejected, "feature"),
            (wrap().array("1-10".parse().unwrap()), ErrorKind::Rejected, "array"),
            (wrap().name("a\0b"), ErrorKind::Invalid, "NUL"),
            (wrap().env("A=B", ""), ErrorKind::Invalid, "A=B"),
        ] {
            let error = client.submit(&spec).unwrap_err();
            assert!(error.kind() == kind && !error.is_retryable(), "{error:?}");
            assert!(error.to_string().contains(words), "{error}");
        }
        assert_eq!(client.list_jobs(&Default::default()).unwrap(), []);
    });
}

//! Lost replies, keys and retries.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{fs, thread};

use nix::sys::signal::{Signal, kill};
use slurmlink::{Action, ErrorKind, JobId, JobSpec, JobState};

use crate::fixture::*;

const QUICK: &[&str] = &["--set", "MessageTimeout=2"];

fn queue() -> String {
    sh("squeue -h -t all -S i -o '%i %T'").ok()
}

/// Whether a client has sent the controller a request and closed the connection unanswered.
fn a_request_was_abandoned() -> bool {
    !sh("ss -Htn state close-wait sport = :$(sed -n s/SlurmctldPort=//p $SLURM_CONF)")
        .ok()
        .is_empty()
}

#[test]
fn a_lost_reply_gives_the_one_job_on_every_release() {
    in_cluster(QUICK, || {
        let client = client();
        kill(daemon("slurmctld"), Signal::SIGSTOP).unwrap();
        let submitter = thread::spawn(move || client.submit(&JobSpec::wrap("true").hold(true)));
        until_true("the submission has timed out", a_request_was_abandoned);
        kill(daemon("slurmctld"), Signal::SIGCONT).unwrap();
        match submitter.join().unwrap() {
            Ok(id) => assert_eq!(queue(), format!("{id} PENDING")),
            // The newer controllers may drop a request whose sender has gone.
            Err(error) => assert!(error.key().is_some() && queue().is_empty(), "{error}"),
        }
    });
}

#[test]
fn an_unknown_outcome_is_settled_by_its_key_on_every_release() {
    in_cluster(QUICK, || {
        let client = client();
        let spec = JobSpec::wrap("echo ran >> runs");
        // A stopped controller that is continued makes the job. One that is killed does not.
        for (signal, runs) in [(Signal::SIGCONT, "ran\n"), (Signal::SIGKILL, "ran\nran\n")] {
            kill(daemon("slurmctld"), Signal::SIGSTOP).unwrap();
            let error = client.submit(&spec.clone().retry_for(Duration::from_secs(1))).unwrap_err();
            assert!(
                error.kind() == ErrorKind::OutcomeUnknown && !error.is_retryable(),
                "{error:?}"
            );
            if signal == Signal::SIGKILL {
                end_daemon("slurmctld", signal);
                start_controller();
            }
            kill(daemon("slurmctld"), Signal::SIGCONT).unwrap();

            let again = spec.clone().key(error.key().unwrap());
            let id = client.submit(&again).unwrap();
            assert!(client.wait(id, SOON).unwrap().succeeded());
            assert_eq!(client.submit(&again).unwrap(), id);
            assert_eq!(read("runs"), runs);
            // SIGKILL must find the first job's end already saved.
            end_daemon("slurmctld", Signal::SIGTERM);
            start_controller();
        }
    });
}

#[test]
fn an_unkeyed_submission_is_one_request_on_every_release() {
    in_cluster(&[], || {
        sh("sdiag --reset; slurmlink submit --hold --wrap true").ok();
        let kinds =
            sh("sdiag | grep -o 'REQUEST_[A-Z_]*' | grep -v 'STATS\\|PING\\|REGISTRATION'").ok();
        assert_eq!(
            (&*kinds, requests("REQUEST_SUBMIT_BATCH_JOB")),
            ("REQUEST_SUBMIT_BATCH_JOB", 1)
        );
    });
}

#[test]
fn concurrent_repeats_of_a_key_run_one_job_on_every_release() {
    in_cluster(&[], || {
        let line = "slurmlink submit --parsable --key 'order 17' -J mine --comment 'my note' --wrap 'cat; echo ran >> runs'";
        let repeats: Vec<_> = (0..12).map(|_| start_sh(line)).collect();
        assert!(repeats.into_iter().all(|repeat| repeat.finish().ok() == "1"));
        sh("slurmlink wait 1").ok();
        assert_eq!((sh(line).ok(), read("runs")), ("1".into(), "ran\n".into()));
        assert_eq!(sh("squeue -h -t all -j1 -o '%j,%k'; squeue -h").ok(), "mine,my note");
        assert!(!sh("scontrol show job 1").ok().contains("order 17"));

        let other =
            sh("slurmlink submit --parsable --key other --array 1-2 --wait --wrap true").ok();
        assert_eq!(sh("slurmlink submit --parsable --key other --wrap false").ok(), other);
    });
}

#[test]
fn a_run_of_keys_lists_jobs_once_for_each_and_still_finds_repeats() {
    in_cluster(&["--set", "MaxJobCount=25", "--set", "MaxArraySize=2"], || {
        let client = client();
        let ours = |key: &str| {
            let spec = JobSpec::wrap("true").hold(true).key(key);
            client.submit(&spec).unwrap().to_string()
        };
        let theirs = |key| sh(&format!("slurmlink submit --parsable -H --key {key} --wrap true"));
        (0..20).for_each(|key| _ = ours(&key.to_string()));
        assert!(requests("REQUEST_JOB_USER_INFO") < 30);
        assert_eq!((ours("7"), requests("REQUEST_SUBMIT_BATCH_JOB")), ("8".into(), 20));

        // The client's last look is from before the other's job.
        assert_eq!(theirs("a").ok(), ours("a"));
        assert_eq!(sh("squeue -h | wc -l").ok(), "21");
        // The same, where a copy would be refused: the queue takes one less than MaxJobCount.
        let left = 23 - sh("squeue -h -t all | wc -l").ok().parse::<usize>().unwrap();
        (0..left).for_each(|key| _ = ours(&format!("filler {key}")));
        assert_eq!(theirs("last").ok(), ours("last"));
        assert_eq!(sh("squeue -h -t all | wc -l").ok(), "24");
    });
}

#[test]
fn a_key_matches_within_one_user_as_root() {
    in_cluster(&[], || {
        let arguments = ["submit", "--parsable", "--key=k", "--hold", "--wrap=true"];
        let here = std::env::current_dir().unwrap();
        let theirs = || run(as_plain_user(&mut command("slurmlink", &arguments), &here)).ok();
        let ours = || run(&mut command(SLURMLINK, &arguments)).ok();
        assert_eq!([ours(), theirs(), ours(), theirs()], ["1", "2", "1", "2"]);
        run(as_plain_user(&mut command("slurmlink", &["cancel", "1"]), &here))
            .fails(1, "job 1: Access");
    });
}

#[test]
fn a_repeat_finishes_a_crashed_attempt_and_keeps_holds_on_every_release() {
    in_cluster(&[], || {
        let client = client();
        // The third connection to the controller is the look after the submission.
        let port = sh("sed -n s/SlurmctldPort=//p $SLURM_CONF").ok();
        let crash = |options: &str| {
            let submit = |key| {
                format!("slurmlink submit --key {key} {options} -d singleton -J s --wrap true")
            };
            let third = sh(&format!("strace -e connect {} 2>&1 | grep ^connect | grep -n 'htons({port})' | sed -n '3s/:.*//p'", submit(format!("'dry{options}'")))).ok();
            let killed = sh(&format!(
                "strace -o /dev/null -e inject=connect:signal=KILL:when={third} {}",
                submit(format!("'key{options}'"))
            ));
            assert_eq!(killed.status, 137);
            JobId::new(sh("squeue -h -t all -S -i -o %i | head -n1").ok().parse().unwrap())
        };
        let repeat =
            |key: &str| client.submit(&JobSpec::wrap("true").key(key)).unwrap().with_token(None);
        let is_held = |id| client.job(id).unwrap().priority == 0;

        let blocker = client.submit(&JobSpec::wrap("sleep 600").name("s")).unwrap();
        let (plain, held) = (crash(""), crash("--hold"));
        assert!(is_held(plain) && is_held(held));
        assert_eq!((repeat("key"), repeat("key--hold")), (plain, held));
        assert!(!is_held(plain) && is_held(held));

        client.act(plain, &Action::Hold).unwrap();
        assert!(repeat("key") == plain && is_held(plain));
        client.cancel_many(&[held, blocker]).unwrap();
        assert_eq!(repeat("key--hold"), held);
    });
}

#[test]
fn a_full_queue_is_retried_until_the_deadline_on_every_release() {
    in_cluster(
        &["--set", "MaxJobCount=3", "--set", "MaxArraySize=2", "--set", "MinJobAge=2"],
        || {
            let client = client();
            let spec = JobSpec::wrap("true").hold(true);
            let first = client.submit(&spec).unwrap();
            let hasty = spec.clone().retry_for(Duration::from_secs(6));
            let error = (0..3).find_map(|_| client.submit(&hasty).err()).unwrap();
            assert!(error.kind() == ErrorKind::Busy && error.is_retryable(), "{error:?}");
            assert!((5..14).contains(&requests("REQUEST_SUBMIT_BATCH_JOB")));
            client.cancel(first).unwrap();
            client.submit(&spec.retry_for(DEADLINE)).unwrap();
        },
    );
}

#[test]
fn a_rate_limit_is_busy_and_not_an_endless_sleep_on_every_release_as_root() {
    in_cluster(
        &[
            "--set",
            "SlurmctldParameters=rl_enable,rl_bucket_size=2,rl_refill_rate=1,rl_refill_period=600",
        ],
        || {
            let here = std::env::current_dir().unwrap();
            let submit = || {
                run(as_plain_user(
                    &mut command("slurmlink", &["submit", "-H", "--retry-for=6", "--wrap=true"]),
                    &here,
                ))
            };
            let results = [submit(), submit(), submit()];
            if client().release() == slurmlink::Release::V22_05 {
                assert_eq!(queue().lines().count(), 3, "this release has no rate limit");
            } else {
                results[2].fails(1, "limiting this user's requests");
                assert_eq!(queue().lines().count(), 2);
            }
        },
    );
}

#[test]
fn a_reused_number_is_never_another_jobs_result_on_every_release() {
    in_cluster(&[], || {
        let client = client();
        let lost = client.submit(&JobSpec::wrap("true").hold(true)).unwrap();
        let mut watcher = client.watch(slurmlink::Owners::Nobody).unwrap();
        watcher.follow(JobId::new(lost.number)).unwrap();
        watcher.next(SOON).unwrap();
        end_daemon("slurmctld", Signal::SIGKILL);
        sh("rm -rf $SLURMLINK_SANDBOX/state/{job_state*,hash.*}").ok();
        start_controller();

        let namesake = client.submit(&JobSpec::wrap("true")).unwrap();
        assert_eq!(namesake.number, lost.number);
        assert_eq!(client.cancel(lost).unwrap_err().kind(), ErrorKind::NoSuchJob);
        assert!(client.wait(namesake, SOON).unwrap().succeeded());
        assert_eq!(client.wait(lost, SOON).unwrap().state, JobState::Unknown);
        let followed: Vec<_> =
            watcher.wait_all(SOON).unwrap().iter().map(|job| job.state).collect();
        assert_eq!(followed, [JobState::Unknown]);
    });
}

/// On SIGTERM the controller drops the launches that it has just decided on, and those jobs show as
/// running. Slurm requeues them when their node next registers, which takes minutes unless it is
/// asked to, and then holds them back for two more.
fn hasten_dropped_launches() {
    sh("for job in $(squeue -h -o '%i %r' | sed -n 's/ BeginTime//p'); do
            scontrol update job=$job StartTime=now
        done
        for job in $(squeue -h -o '%i %r' | sed -n 's/ launch failed.*//p'); do
            scontrol release $job
        done
        scontrol reconfigure");
}

#[test]
fn a_thousand_keyed_jobs_run_once_through_faults() {
    const JOBS: usize = 1000;
    in_cluster(
        &[
            "--cores",
            "16",
            "--set",
            "MessageTimeout=2",
            "--set",
            "MinJobAge=3600",
            "--set",
            "SlurmdTimeout=30",
        ],
        || {
            fs::create_dir("ran").unwrap();
            let (next, kills) = (AtomicUsize::new(0), AtomicUsize::new(0));
            let submit = |job: usize| {
                let script = format!("echo >> ran/{job}; exit {}", job % 3);
                let mut random = fastrand::Rng::with_seed(job as u64);
                until("a submission goes through", || {
                    let arguments = [
                        "submit",
                        "--parsable",
                        "-o/dev/null",
                        &format!("--key={job}"),
                        "--wrap",
                        &script,
                    ];
                    let submitter = Running::start(&mut command(SLURMLINK, &arguments));
                    if random.u32(..8) == 0 {
                        thread::sleep(Duration::from_millis(random.u64(..80)));
                        submitter.signal(Signal::SIGKILL);
                    }
                    let ran = submitter.finish();
                    kills.fetch_add((ran.status == 137).into(), SeqCst);
                    (ran.status == 0).then(|| (job, ran.out.trim().parse::<JobId>().unwrap()))
                })
            };
            let mut submitted: Vec<_> = thread::scope(|scope| {
                let take = || Some(next.fetch_add(1, SeqCst)).filter(|&job| job < JOBS);
                let submitters = [(); 4].map(|()| {
                    scope.spawn(move || std::iter::from_fn(take).map(submit).collect::<Vec<_>>())
                });
                for (fault, at) in (100..JOBS).step_by(200).enumerate() {
                    until_true("more jobs are in", || next.load(SeqCst) >= at);
                    if fault % 2 == 0 {
                        kill(daemon("slurmctld"), Signal::SIGSTOP).unwrap();
                        until_true("a request has timed out", a_request_was_abandoned);
                        kill(daemon("slurmctld"), Signal::SIGCONT).unwrap();
                    } else {
                        end_daemon("slurmctld", Signal::SIGTERM);
                        start_controller();
                    }
                }
                submitters.into_iter().flat_map(|submitter| submitter.join().unwrap()).collect()
            });
            submitted.sort();
            let ids: Vec<_> = submitted.iter().map(|&(_, id)| id).collect();
            assert!(!sh("squeue -h -o %r").ok().contains("JobHeld"), "every job is released");
            let jobs = until("every job has ended", || {
                let jobs = client().wait_all(&ids, Some(Duration::from_secs(15)));
                jobs.inspect_err(|_| hasten_dropped_launches()).ok()
            });
            assert!(jobs.len() == JOBS && kills.load(SeqCst) > 10);
            for (number, job) in jobs.iter().enumerate() {
                let state = if number % 3 == 0 { JobState::Completed } else { JobState::Failed };
                assert_eq!(
                    (job.state, job.exit_code),
                    (state, Some((number % 3) as u8)),
                    "{job:?}"
                );
                assert_eq!(read(format!("ran/{number}")), "\n", "{job:?}");
            }
            assert_eq!(sh("squeue -h").ok(), "", "no candidate is left behind");
        },
    );
}

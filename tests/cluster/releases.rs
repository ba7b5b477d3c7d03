//! Choosing a libslurm, the calls that only some releases have, and `doctor`.

use nix::sys::signal::Signal;
use slurmlink::{JobSpec, JobState, Release};

use crate::fixture::*;

#[test]
fn the_installed_slurms_library_is_used_on_every_release() {
    in_cluster(&[], || {
        let client = client();
        let release = client.release().to_string();
        assert!(sh("sbatch --version").ok().contains(&release));
        assert_eq!(std::env::var("SLURMLINK_TEST_RELEASE").unwrap_or(release.clone()), release);

        // In the newer roots this is the real library of 22.05, which the plugins do not fit.
        let stale = program("libslurm.so.host");
        sh(&format!(
            "mkdir -p old/bin old/lib; touch old/bin/sbatch; cp {stale} old/lib/libslurm.so.38
                     cp {} old/lib/libslurm.so.50",
            program("libslurm.so.50")
        ))
        .ok();
        let report = sh("PATH=$PWD/old/bin:$PATH slurmlink doctor");
        assert!(
            report.status == 0 && report.out.contains(&format!("release     Slurm {release}")),
            "{report:?}"
        );

        let named = format!("SLURMLINK_LIBSLURM={} slurmlink jobs", client.library().display());
        assert!(sh(&named).ok().starts_with("JOBID"));
    });
}

#[test]
fn a_release_that_is_not_carried_is_named_with_the_remedy() {
    in_cluster(&[], || {
        let with = |soname| sh(&format!("SLURMLINK_LIBSLURM={} slurmlink jobs", program(soname)));
        with("libslurm.so.40")
            .fails(1, "belongs to Slurm 23.11, and this build of slurmlink carries only 22.05");
        with("libslurm.so.40").fails(1, "SLURM_INCLUDE_DIRS");
        with("libslurm.so.50").fails(1, "Rebuild a newer slurmlink");
    });
}

#[test]
fn the_cheapest_calls_are_used_on_every_release() {
    in_cluster(&[], || {
        let client = client();
        let mut ids: Vec<_> =
            (0..20).map(|_| client.submit(&JobSpec::wrap("true").hold(true)).unwrap()).collect();
        let array =
            client.submit(&JobSpec::wrap("true").hold(true).array("1-3".parse().unwrap())).unwrap();
        ids.extend([array, slurmlink::JobId::new(999)]);
        client.wait_all(&ids, Some(std::time::Duration::from_millis(500))).unwrap_err();
        let results = client.cancel_many(&ids).unwrap();
        assert_eq!(results.iter().position(Result::is_err), Some(21));
        assert!(
            client.jobs(&ids[..21]).unwrap().iter().all(|job| job.state == JobState::Cancelled)
        );
        assert!(client.cancel_many(&ids[..21]).unwrap().iter().all(Result::is_ok));

        let newer = client.release() >= Release::V24_05;
        assert_eq!(requests("REQUEST_JOB_STATE") > 0, newer);
        assert_eq!(
            (requests("REQUEST_KILL_JOBS"), requests("REQUEST_KILL_JOB")),
            if newer { (2, 0) } else { (0, 43) }
        );
    });
}

#[test]
fn doctor_says_what_to_do_about_each_fault_on_every_release() {
    in_cluster(&[], || {
        let faults = |line: &str| {
            let ran = sh(line);
            assert_eq!(ran.status, i32::from(ran.out.contains("FAULT")), "{ran:?}");
            ran.out.find("FAULT").map_or(String::new(), |start| ran.out[start..].into())
        };
        let shows = |line: &str, words: &[&str]| {
            let report = faults(line);
            assert!(words.iter().all(|word| report.contains(word)), "{report}");
        };
        assert_eq!(faults("slurmlink doctor"), "");
        shows("SLURMLINK_LIBSLURM=/none slurmlink doctor", &["FAULT libslurm", "/none"]);
        shows("SLURM_CONF=/none slurmlink doctor", &["FAULT config", "/none", "SLURM_CONF"]);
        sh("sed 's/munge.socket/absent/' $SLURM_CONF > no-munge.conf").ok();
        shows("SLURM_CONF=no-munge.conf slurmlink doctor", &["FAULT munge", "Start munged"]);
        end_daemon("slurmctld", Signal::SIGTERM);
        shows("slurmlink doctor", &["FAULT controller", "Connection refused", "Start slurmctld"]);
    });
}

//! libslurm's habits must not reach the program that links slurmlink.

use std::fs;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use slurmlink::{Client, ClientOptions, ErrorKind, JobId, JobSpec};

use crate::fixture::*;

#[test]
fn a_bad_config_is_an_error_and_a_mended_one_then_works_on_every_release() {
    in_cluster(&[], || {
        sh("(cat $SLURM_CONF; echo NoSuchKey=1) > unparsable.conf
            (cat $SLURM_CONF; echo Include /no/such/part) > including.conf
            (cat $SLURM_CONF; echo PluginDir=$PWD) > pluginless.conf; cp $SLURM_CONF good.conf")
        .ok();
        for (bad, words) in [
            ("missing.conf", "No such file"),
            ("unparsable.conf", "NoSuchKey"),
            ("including.conf", "/no/such/part"),
            ("pluginless.conf", "auth/munge"),
        ] {
            let heard =
                run(command(program("guest"), &[bad, words, "good.conf"])
                    .env("ABORT_ON_FATAL", "1"))
                .ok();
            assert!(heard.contains("line 3: ignored"), "{bad}: {heard}");
        }
    });
}

#[test]
fn a_configless_site_works_on_every_release() {
    in_cluster(&["--set", "SlurmctldParameters=enable_configless"], || {
        // A client with no configuration yet looks for munged at the usual place.
        let line = "port=$(sed -n s/SlurmctldPort=//p $SLURM_CONF); unset SLURM_CONF
            unshare $( ((EUID)) && echo --user --map-current-user --keep-caps) --mount sh -ec \"
                mount -t tmpfs run /run; mkdir /run/munge; ln -s $SLURMLINK_SANDBOX/munge.socket /run/munge/munge.socket.2
                export SLURM_CONF_SERVER=127.0.0.1:$port
                slurmlink submit --wait --wrap true; slurmlink doctor\"";
        let said = sh(line).ok();
        assert!(
            said.starts_with("Submitted batch job 1")
                && said.contains("fetched from the controller"),
            "{said}"
        );

        end_daemon("slurmctld", Signal::SIGTERM);
        sh(line).fails(1, "cannot start");
    });
}

#[test]
fn a_hosts_handlers_and_timer_survive_on_every_release() {
    in_cluster(&[], || _ = run(&mut command(program("guest"), &["signals"])).ok());
}

#[test]
fn no_thread_of_a_launch_takes_the_hosts_signals() {
    in_cluster(&[], || {
        let job = Allocation::new("-n1");
        for launch in ["run sh -c 'echo up; sleep 600'", "pack --log=log -"] {
            // Its input stays open, so that the thread which reads it stays too.
            let host = job.start_sh(&format!(
                "exec slurmlink {launch} < <(echo 'echo up; sleep 600'; exec sleep 600 2>&-)"
            ));
            assert_eq!(host.lines(1), ["up"]);
            let threads = fs::read_dir(format!("/proc/{}/task", host.pid())).unwrap();
            let takes_signals: Vec<_> = threads
                .map(|thread| read(thread.unwrap().path().join("status")))
                .map(|status| status.contains("SigBlk:\t000000000000"))
                .collect();
            assert_eq!(takes_signals, [true, false, false], "{launch}");
        }
    });
}

#[test]
fn memory_threads_and_descriptors_stay_flat() {
    in_cluster(&["--nodes", "1"], || {
        Running::start(&mut command(program("guest"), &["flat"])).finish_within(DEADLINE * 4).ok();
    });
}

#[test]
fn the_c_tests_are_clean_under_valgrind() {
    in_cluster(&[], || {
        let flags = "-q --error-exitcode=9 --leak-check=full --show-leak-kinds=definite --errors-for-leak-kinds=definite";
        for name in ["c_wide", "c_api"] {
            assert_eq!(sh(&format!("valgrind {flags} {}", program(name))).ok(), "done");
        }
    });
}

#[test]
fn each_outage_is_named_on_every_release() {
    // With these, libslurm by itself would outlast the test's deadline.
    in_cluster(&["--nodes", "1", "--set", "MessageTimeout=400"], || {
        let mut options = ClientOptions::default();
        options.deadline = Some(Duration::from_secs(1));
        let (patient, hasty) = (client(), Client::open_with(&options).unwrap());
        let spec = JobSpec::wrap("true").hold(true);
        let is = |error: slurmlink::Error, kind, words| {
            assert!(
                error.kind() == kind && error.is_retryable() && error.to_string().contains(words),
                "{error:?}"
            );
        };
        kill(daemon("slurmctld"), Signal::SIGSTOP).unwrap();
        is(hasty.job(JobId::new(1)).unwrap_err(), ErrorKind::NoReply, "no reply from slurmctld");
        kill(daemon("slurmctld"), Signal::SIGCONT).unwrap();
        patient.submit(&spec).unwrap();

        let socket = home().join("munge.socket");
        fs::rename(&socket, home().join("away")).unwrap();
        is(patient.submit(&spec).unwrap_err(), ErrorKind::Authentication, "munged");
        fs::rename(home().join("away"), &socket).unwrap();

        end_daemon("slurmctld", Signal::SIGTERM);
        is(patient.submit(&spec).unwrap_err(), ErrorKind::Unreachable, "Connection refused");
        start_controller();
        assert_eq!(patient.submit(&spec).unwrap().number, 2);
    });
}

#[test]
fn a_sites_own_words_reach_the_user_on_every_release() {
    in_cluster(&["--nodes", "1"], || {
        let plugin = r#"function slurm_job_submit(job)
                if job.name == "bad" then slurm.log_user("ask for an account\nat the desk") return slurm.ERROR end
                slurm.log_user("welcome") return slurm.SUCCESS end
            function slurm_job_modify() return slurm.SUCCESS end"#;
        fs::write(home().join("job_submit.lua"), plugin).unwrap();
        reconfigure("JobSubmitPlugins=lua");
        let error = client().submit(&JobSpec::wrap("true").name("bad")).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Rejected
                && error.to_string().contains("ask for an account; at the desk"),
            "{error:?}"
        );
        sh("slurmlink submit -H --wrap true").fails(0, "welcome");
    });
}

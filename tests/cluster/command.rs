//! `submit`, `jobs`, `wait` and `cancel`.

use std::fs;

use serde_json::json;

use crate::fixture::*;

#[test]
fn the_commands_work_with_no_slurm_command_on_path_on_every_release() {
    in_cluster(&[], || {
        let slurmlink =
            |arguments: &[&str]| run(command(SLURMLINK, arguments).env("PATH", "/nonexistent"));
        assert_eq!(
            slurmlink(&["submit", "-H", "-J", "a\nb", "--wrap", "true"]).ok(),
            "Submitted batch job 1"
        );
        assert_eq!(slurmlink(&["submit", "--parsable", "--wrap", "exit 3"]).ok(), "2");

        let waited = slurmlink(&["wait", "--json", "2", "77"]);
        let outcome = |job: &serde_json::Value| {
            json!([job["id"], job["state"], job["exit_code"], job["signal"]])
        };
        let outcomes: Vec<_> = waited.json().iter().map(outcome).collect();
        assert_eq!(
            outcomes,
            [json!(["2", "FAILED", 3, null]), json!(["77", "UNKNOWN", null, null])]
        );
        assert_eq!(waited.status, 3);

        let table = slurmlink(&["jobs"]).ok();
        let rows: Vec<Vec<_>> =
            table.lines().map(|line| line.split_whitespace().collect()).collect();
        assert_eq!(rows.len(), 2, "{table}");
        assert_eq!(
            [rows[1][0], rows[1][2], rows[1][4], rows[1][7]],
            ["1", "a\\nb", "PENDING", "(JobHeldUser)"]
        );
        assert_eq!(slurmlink(&["jobs", "--json", "--all", "--me"]).json().len(), 2);

        slurmlink(&["cancel", "77", "1"]).fails(1, "job 77: Invalid job id");
        assert!(slurmlink(&["wait", "1"]).out.starts_with("1 CANCELLED"));
    });
}

#[test]
fn submit_wait_gives_the_jobs_status() {
    in_cluster(&[], || {
        assert_eq!(
            sh("echo '#!/bin/sh\necho $1' | slurmlink submit -W -o out - -x").ok(),
            "Submitted batch job 1"
        );
        assert_eq!(read("out"), "-x\n");
        sh("slurmlink submit --wait --wrap 'exit 9'").fails(9, "job 2 FAILED exit code 9");
        sh("slurmlink submit --wait --wrap 'kill $$'").fails(1, "signal 15");
        sh("slurmlink submit --wait -o /proc/no/such --wrap true").fails(1, "job 4 FAILED");
    });
}

#[test]
fn arguments_override_variables_which_override_the_script() {
    in_cluster(&[], || {
        fs::write("job.sh", "#!/bin/sh\n#SBATCH -H -J script -t 5\n").unwrap();
        sh("slurmlink submit job.sh; export SBATCH_JOB_NAME=variable; slurmlink submit job.sh
            slurmlink submit -J argument job.sh")
        .ok();
        assert_eq!(sh("squeue -h -S i -o %j,%l").ok(), "script,5:00\nvariable,5:00\nargument,5:00");
    });
}

#[test]
fn what_cannot_be_honoured_is_refused_and_nothing_is_submitted() {
    in_cluster(&[], || {
        fs::write("job.sh", "#!/bin/sh\n\n#SBATCH --tiem=5\n").unwrap();
        sh("slurmlink submit job.sh")
            .fails(1, "job.sh, line 3: there is no option --tiem; did you mean --time?");
        sh("slurmlink submit --autocomplete=x --wrap true")
            .fails(1, "--autocomplete: slurmlink does not support");
        sh("SBATCH_TIMELIMIT=soon slurmlink submit --wrap true")
            .fails(1, "SBATCH_TIMELIMIT: --time");
        sh("slurmlink submit --wrap echo hello").fails(1, "quotes");
        sh("slurmlink submit missing.sh").fails(1, "cannot read missing.sh");
        sh("slurmlink wait 1.batch").fails(1, "not a job id");
        assert_eq!(sh("squeue -h -t all").ok(), "");
    });
}

#[test]
fn the_likeliest_mistakes_say_what_to_do_on_every_release() {
    in_cluster(&[], || {
        for (line, status, advice) in [
            ("submit -p wrok --wrap true", 1, "wrok; `slurmlink queues`"),
            ("submit --mem=4T --wrap true", 1, "`slurmlink nodes`"),
            ("submit -C fast --wrap true", 1, "`slurmlink nodes`"),
            ("submit -W -o /proc/x --wrap true", 1, "can write its output file"),
            ("run solver", 127, "add it to PATH"),
            ("run /etc/passwd", 126, "chmod +x"),
        ] {
            sh(&format!("slurmlink {line}")).fails(status, advice);
        }
    });
}

/// Some later releases refuse such a job.
#[test]
fn a_job_that_outgrows_its_partition_gets_a_warning_on_the_host() {
    in_cluster(&[], || {
        sh("slurmlink submit -N9 --wrap true").fails(0, "more than its partition has");
        let waiting = start_sh("exec slurmlink run -n500 true");
        until_true("it says why it waits", || {
            waiting.complaints().contains("more than its partition has")
        });
    });
}

//! Acting on jobs, the rest of the controller's state, and what a site adds to submission.

use std::fs;
use std::path::Path;

use serde_json::json;
use slurmlink::{ErrorKind, JobId, JobSpec, JobState};

use crate::fixture::*;

fn shows(ids: &str, format: &str, expected: &str) {
    until_true(&format!("squeue shows {expected}"), || {
        // A released job gets its reason only at the scheduler's next pass.
        let tidy = "sort | cut -d/ -f2- | sed s/None/BeginTime/";
        sh(&format!("squeue -h -r -t all -j {ids} -o '%i/{format}' | {tidy}")).out.trim()
            == expected
    });
}

#[test]
fn jobs_arrays_and_tasks_are_controlled_on_every_release() {
    in_cluster(
        &["--set=PartitionName=work Nodes=ALL Default=YES", "--set=PartitionName=other Nodes=ALL"],
        || {
            sh("slurmlink submit -b now+1day --array 1-3 --wrap true; slurmlink submit -b now+1day --wrap true").ok();
            sh("slurmlink hold 1 2; slurmlink release 1_2").ok();
            shows(
                "1,2",
                "%i %r",
                "1_1 JobHeldAdmin\n1_2 BeginTime\n1_3 JobHeldAdmin\n2 JobHeldAdmin"
                    .replace(
                        "Admin",
                        if nix::unistd::getuid().is_root() { "Admin" } else { "User" },
                    )
                    .as_str(),
            );
            sh("slurmlink release 2; slurmlink update 2 -t 1:30:00 --nice 7 -p other -J 'new $name' -d afterok:1_2").ok();
            shows("2", "%l %y %P %j %E", "1:30:00 7 other new $name afterok:1_2(unfulfilled)");
            sh("slurmlink update 2 --priority 5 --dependency ''; slurmlink update 1_3 --time 9")
                .ok();
            shows("2", "%Q %E", "5 (null)");
            shows("1_3", "%l", "9:00");
            sh("slurmlink update 2 -p nowhere").fails(1, "job 2: Invalid partition");
            sh("slurmlink suspend 2").fails(1, "job 2: ");

            let running = sh("slurmlink submit --parsable --array 1-2 --wrap 'sleep 600'").ok();
            shows(&running, "%T", "RUNNING\nRUNNING");
            sh(&format!("slurmlink suspend {running}; slurmlink resume {running}_1")).ok();
            shows(&running, "%T", "RUNNING\nSUSPENDED");
            sh(&format!("slurmlink requeue --hold {running}_1; slurmlink cancel {running}_2")).ok();
            shows(
                &running,
                "%T %Q",
                &format!(
                    "PENDING 0\nCANCELLED {}",
                    sh(&format!("squeue -h -t all -j {running}_2 -o %Q")).ok()
                ),
            );
        },
    );
}

#[test]
fn a_signal_reaches_the_shell_or_the_tasks_on_every_release() {
    in_cluster(&[], || {
        let listen = |who| {
            format!(
                "trap \"echo {who} USR1 >> heard\" USR1; trap \"echo {who} USR2 >> heard\" USR2; touch {who}"
            )
        };
        let idle = "while :; do sleep 0.1 & wait $!; done";
        fs::write(
            "job.sh",
            format!(
                "#!/bin/bash\n{}\nsrun bash -c '{}; {idle}' &\n{idle}\n",
                listen("shell"),
                listen("task")
            ),
        )
        .unwrap();
        sh("slurmlink submit job.sh").ok();
        until_true("both listen", || Path::new("task").exists());
        let steps: Vec<_> = sh("slurmlink steps --json 1")
            .json()
            .iter()
            .map(|step| json!([step["step"], step["name"]]))
            .collect();
        assert!(
            steps.contains(&json!(["0", "bash"])) && steps.contains(&json!(["batch", "batch"])),
            "{steps:?}"
        );
        for (arguments, heard) in
            [("--batch USR1", "shell USR1\n"), ("sigusr2", "shell USR1\ntask USR2\n")]
        {
            sh(&format!("slurmlink signal {arguments} 1")).ok();
            until_true("the signal is heard", || {
                fs::read_to_string("heard").is_ok_and(|text| text == heard)
            });
        }
    });
}

#[test]
fn a_job_checkpoints_on_its_warning_and_restarts() {
    in_cluster(&[], || {
        sh(&format!("slurmlink submit {}", source("examples/checkpoint.sh").display())).ok();
        until_true("it is counting", || {
            Path::new("slurm-1.out").exists() && read("slurm-1.out").contains("from 0")
        });
        // The warning itself comes only at the controller's check of limits, every 30 s.
        sh("scontrol update job=1 EndTime=now+45").ok();
        shows("1", "%T", "PENDING");
        sh("scontrol update job=1 TimeLimit=10").ok();
        start_again(JobId::new(1));
        let job = client().wait(JobId::new(1), SOON).unwrap();
        assert_eq!((job.state, job.restarts), (JobState::Completed, 1));
        assert!(read("slurm-1.out").contains(&format!("from {}", read("checkpoint").trim())));
    });
}

#[test]
fn the_clusters_state_is_listed_on_every_release() {
    let site = [
        "--gpus=2",
        "--set=Licenses=solver:4",
        "--set=PartitionName=work Nodes=ALL Default=YES",
        "--set=PartitionName=short Nodes=n[1-2] MaxTime=30 DefaultTime=5 MaxNodes=1 MaxMemPerCPU=100 State=DOWN",
    ];
    in_cluster(&site, || {
        let _job = Allocation::new("-w n1 -n3 -L solver:1 -t 60");
        sh("scontrol update node=n4 state=drain reason=mending").ok();
        let pick = |line: &str, fields: &[&str]| -> Vec<_> {
            sh(line)
                .json()
                .iter()
                .map(|item| json!(fields.iter().map(|&field| &item[field]).collect::<Vec<_>>()))
                .collect()
        };
        let nodes = pick(
            "slurmlink nodes --json",
            &["name", "state", "cpus_in_use", "partitions", "features", "reason"],
        );
        assert_eq!(nodes[0], json!(["n1", "MIXED", 3, ["work", "short"], ["odd"], ""]));
        assert_eq!(nodes[3], json!(["n4", "DRAINED", 0, ["work"], ["even"], "mending"]));
        let limits = [
            "name",
            "is_default",
            "state",
            "max_time_minutes",
            "default_time_minutes",
            "max_nodes",
            "max_memory_per_cpu_mib",
            "cpus",
        ];
        assert_eq!(
            pick("slurmlink queues --json", &limits),
            [
                json!(["work", true, "UP", null, null, null, null, 16]),
                json!(["short", false, "DOWN", 30, 5, 1, 100, 8]),
            ]
        );
        assert_eq!(
            pick("slurmlink licenses --json", &["name", "total", "in_use"]),
            [json!(["solver", 4, 1])]
        );
        assert_eq!(
            sh("slurmlink queues").ok().lines().nth(2),
            Some("short      down   30:00      1-1       2      8     single,multiple,mpi  n[1-2]")
        );
        assert!(sh("slurmlink nodes").ok().contains("gpu:2"));

        sh("slurmlink submit -w n1 -N1 -n4 -t5 -J next --wrap true").ok();
        let pending = || sh("slurmlink jobs --json -t pd -n next -p work --me").json().remove(0);
        until_true("it is planned to start when the first job's hour is up", || {
            let job = pending();
            job["expected_start"].as_u64() > job["submit_time"].as_u64().map(|time| time + 3000)
                && job["reason"] == "Resources"
        });
        sh("slurmlink submit --test-only -w n2 -n2 --wrap true")
            .fails(0, "using 2 processors on nodes n2 in partition work");
        sh("slurmlink submit --test-only -N9 --wrap true").fails(1, "slurmlink: ");

        assert_eq!(
            sh("slurmlink reservations create demo --duration 1:00:00 --nodes 2 --users $(id -un)")
                .ok(),
            "demo"
        );
        let reserved =
            &pick("slurmlink reservations --json", &["name", "nodes", "start_time", "end_time"])[0];
        assert_eq!((&reserved[0], &reserved[1]), (&json!("demo"), &json!("n[2-3]")));
        assert_eq!(reserved[3].as_u64().unwrap() - reserved[2].as_u64().unwrap(), 3600);
        assert_eq!(
            sh("slurmlink reservations delete demo; slurmlink reservations --json").ok(),
            ""
        );

        sh("slurmlink submit -H -a 1-9000 --wrap true").ok();
        assert!(sh("slurmlink jobs").ok().contains("_[1-9000]"));
        assert_eq!(sh("slurmlink jobs --json | head -c1").ok(), "{");
    });
}

#[test]
fn a_gateway_gives_its_own_environment_or_submits_for_another_user_as_root() {
    in_cluster(&[], || {
        let client = client();
        let here = std::env::current_dir().unwrap();
        sh("mkdir -m 777 elsewhere").ok();
        let mut spec = JobSpec::wrap("pwd; env");
        spec.set_environment([("ONLY", "this"), ("SBATCH_OUTPUT", "given"), ("PATH", "/usr/bin")])
            .unwrap();
        spec.set_submit_directory(here.join("elsewhere"));
        assert!(client.run(&spec).unwrap().succeeded());
        let seen = read("elsewhere/given");
        assert!(
            seen.lines().next().unwrap().ends_with("/elsewhere")
                && seen.contains("ONLY=this")
                && !seen.contains("SLURMLINK_")
        );

        let theirs = JobSpec::wrap("id -u; id -g; env")
            .user(PLAIN_USER)
            .output("theirs")
            .env("GIVEN", "1")
            .key("k");
        let job = client.run(&theirs).unwrap();
        assert_eq!((job.user_id, client.submit(&theirs).unwrap()), (Some(PLAIN_USER), job.id));
        let seen = read("theirs");
        assert!(
            seen.starts_with("1\n1\n")
                && seen.contains("GIVEN=1")
                && !seen.contains("SLURMLINK_")
                && !seen.contains("/root"),
            "{seen}"
        );
    });
}

#[test]
fn a_sites_hooks_are_not_passed_over_in_silence() {
    in_cluster(&["--set=SchedulerParameters=max_script_size=100"], || {
        let error = client().submit(&JobSpec::wrap("#".repeat(100))).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Invalid
                && error.to_string().contains("max_script_size is 100")
        );
        sh("cd $SLURMLINK_SANDBOX; echo CliFilterPlugins=lua >> slurm.conf; mkdir more
            echo 'include more/*.conf' > plugstack.conf; echo 'optional /opt/x11.so a=b' > more/a.conf")
        .ok();
        let report = sh("slurmlink doctor").ok();
        assert!(
            report.contains("note  cli_filter") && report.contains("note  SPANK       /opt/x11.so"),
            "{report}"
        );
        sh("slurmlink submit -H --wrap true").fails(1, "cli_filter (lua)");
        assert_eq!(sh("slurmlink submit --parsable --skip-cli-filter -H --wrap true").ok(), "1");
        fs::write(home().join("slurmlink.toml"), "skip_cli_filter = true").unwrap();
        assert_eq!(sh("slurmlink submit --parsable -H --wrap true").ok(), "2");
    });
}

#[test]
fn what_sbatch_ignores_in_silence_is_warned_of_and_odd_files_give_the_clean_job() {
    in_cluster(&[], || {
        let clean =
            "#!/bin/sh\n#SBATCH -H -J año\n #SBATCH -t5\n#PBS -l vmem=1gb\ntrue\n#SBATCH -t6\n";
        fs::write("saved.sh", format!("\u{feff}{}", clean.replace('\n', "\r\n"))).unwrap();
        let ran = sh("slurmlink submit saved.sh");
        for warning in [
            "line 3: ignored",
            "line 4: ignored, as by sbatch: the resource vmem",
            "line 6: ignored",
        ] {
            ran.fails(0, warning);
        }
        assert_eq!(
            sh("squeue -h -o %j; scontrol write batch_script 1 -").ok(),
            format!("año\n{}", clean.trim_end())
        );
    });
}

#[test]
fn the_man_page_and_completions_cover_the_commands() {
    let manual = |arguments| run(&mut command(SLURMLINK, arguments)).ok();
    assert!(manual(&["manual"]).contains(".SH \"slurmlink requeue\""));
    let complete = "COMP_WORDS=(slurmlink submit --parti); COMP_CWORD=2; _slurmlink slurmlink --parti submit; echo ${COMPREPLY[@]}";
    let work = scratch();
    fs::write(work.path().join("completions"), manual(&["manual", "bash"])).unwrap();
    assert_eq!(
        run(command("bash", &["-c", &format!(". ./completions; {complete}")]).current_dir(&work))
            .ok(),
        "--partition"
    );
}

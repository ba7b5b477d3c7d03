//! `slurmlink graph`.

use std::collections::HashMap;
use std::fs;

use slurmlink::{After, Graph, JobSpec};

use crate::fixture::*;

/// A chain of steps that each note their number.
fn write_chain(steps: usize, last_options: &str) {
    let step = |n: usize| {
        let after = n.checked_sub(1).map(|earlier| format!("'s{earlier}'")).unwrap_or_default();
        let options = if n + 1 == steps { last_options } else { "" };
        format!(
            "[steps.s{n}]\nwrap = 'echo {n} >> ran'\nafter = [{after}]\noptions = ['-o/dev/null', {options}]\n"
        )
    };
    fs::write("graph.toml", (0..steps).map(step).collect::<String>()).unwrap();
}

fn reasons() -> String {
    sh("squeue -h -o %r | sort | uniq -c | xargs -r").ok()
}

#[test]
fn steps_run_in_order_and_those_that_cannot_are_cancelled_on_every_release() {
    in_cluster(&[], || {
        fs::write("step.sh", "#!/bin/sh\n#SBATCH -J own\necho \"$1\" >> ran\n").unwrap();
        let graph = r##"
            [steps.report]
            wrap = "echo report >> ran"
            after_any = ["never", "mend"]
            [steps."a $(b)"]
            script = "step.sh"
            args = ["$(first)"]
            options = ["--array=1-2"]
            [steps.fail]
            wrap = "echo fail >> ran; exit 3"
            after = ["a $(b)"]
            [steps.never]
            wrap = "echo never >> ran"
            after = ["fail"]
            [steps.nor]
            wrap = "echo nor >> ran"
            after = ["never"]
            [steps.mend]
            script = "#!/bin/sh\necho mend >> ran"
            after_failure = ["fail"]"##;
        fs::write("graph.toml", graph).unwrap();
        let dot = sh("slurmlink graph --dry-run graph.toml").ok();
        assert!(
            dot.contains("\"a $(b)\" -> \"fail\";") && requests("REQUEST_SUBMIT_BATCH_JOB") == 0,
            "{dot}"
        );

        let printed = sh("slurmlink graph graph.toml | tee ids").ok();
        let names: Vec<_> = printed.lines().map(|line| line.rsplit_once(' ').unwrap().0).collect();
        assert_eq!(names, ["report", "a $(b)", "fail", "never", "nor", "mend"]);
        let ended = sh("slurmlink wait --json - < ids");
        let states: HashMap<_, _> = ended
            .json()
            .into_iter()
            .map(|job| (job["name"].as_str().unwrap().to_owned(), job["state"].clone()))
            .collect();
        for (name, state) in [
            ("own", "COMPLETED"),
            ("fail", "FAILED"),
            ("never", "CANCELLED"),
            ("nor", "CANCELLED"),
            ("report", "COMPLETED"),
        ] {
            assert_eq!(states[name], state, "{ended:?}");
        }
        assert_eq!((ended.status, &*read("ran")), (3, "$(first)\n$(first)\nfail\nmend\nreport\n"));
    });
}

#[test]
fn a_fault_sends_nothing_and_a_refusal_leaves_nothing_on_every_release() {
    in_cluster(&[], || {
        write_chain(3, "");
        sh("sed \"s/= \\[\\]/= ['s2']/\" graph.toml | slurmlink graph -").fails(
            1,
            "step s0: there is a cycle: it waits for s2, which waits for s1, which waits for s0",
        );
        sh("sed \"s/'s1'/'gone'/\" graph.toml | slurmlink graph -")
            .fails(1, "line 9: step s2: there is no step \"gone\"");
        assert_eq!(requests("REQUEST_SUBMIT_BATCH_JOB"), 0);

        write_chain(20, "'-pnowhere'");
        sh("slurmlink graph graph.toml").fails(1, "graph.toml, line 77: step s19: ");
        assert_eq!(
            sh("squeue -h -t all -o %T | uniq -c | xargs; ls").ok(),
            "19 CANCELLED\ngraph.toml"
        );
    });
}

#[test]
fn a_killed_submitter_leaves_held_steps_that_its_key_resumes_on_every_release() {
    in_cluster(&[], || {
        write_chain(12, "");
        let line = "slurmlink graph --key k graph.toml";
        assert_eq!(
            sh(&format!("strace -o /dev/null -e inject=connect:signal=KILL:when=20 {line}")).status,
            137
        );
        let held: usize = reasons().strip_suffix(" JobHeldUser").unwrap().parse().unwrap();
        assert!((1..12).contains(&held), "{held}");

        let answers = [(); 3].map(|()| start_sh(line)).map(|rival| rival.finish().ok());
        assert!(
            answers.iter().all(|ids| *ids == answers[0] && ids.starts_with("s0 1\n")),
            "{answers:?}"
        );
        sh(&format!("{line} | slurmlink wait -")).ok();
        assert_eq!((read("ran"), reasons()), (sh("seq 0 11").out, String::new()));
        sh("sed s/echo/printf/ graph.toml | slurmlink graph --key k -")
            .fails(1, "came from other input");
    });
}

#[test]
fn ten_thousand_steps_go_in_as_a_chain_and_as_a_fan() {
    const STEPS: usize = 10_000;
    for_each_shape(|is_chain| {
        let mut graph = Graph::new();
        for step in 0..STEPS {
            graph
                .add(&step.to_string(), JobSpec::wrap("true").hold(step == 0).output("/dev/null"))
                .unwrap();
            let earlier = if step == STEPS - 1 && !is_chain {
                0..step
            } else if is_chain {
                step.saturating_sub(1)..step
            } else {
                0..step.min(1)
            };
            earlier.for_each(|earlier| {
                graph.depend(&step.to_string(), After::Success, &earlier.to_string()).unwrap()
            });
        }
        let ids = client().submit_graph(&graph, None, |_| {}).unwrap();
        let last = client().job(ids[STEPS - 1]).unwrap();
        assert_eq!(
            last.dependency.matches("afterok").count(),
            if is_chain { 1 } else { STEPS - 1 }
        );
        client().cancel(ids[0]).unwrap();
        let ended = client().wait_all(&ids, SOON).unwrap();
        assert_eq!(
            ended.iter().filter(|job| job.state == slurmlink::JobState::Cancelled).count(),
            STEPS
        );
    });
}

fn for_each_shape(test: impl Fn(bool)) {
    in_cluster(&["--set=SchedulerParameters=defer,bf_interval=1"], || {
        [true, false].into_iter().for_each(test)
    });
}

//! The DRMAA library, under the programs that use DRMAA.

use std::fs;

use crate::fixture::*;

/// Runs a line of bash with the build's Python packages and the library.
fn with_python(line: &str) -> Ran {
    let [python, library] =
        [built("../python/bin"), built("libdrmaa.so")].map(|it| it.display().to_string());
    sh(&format!("PATH={python}:$PATH; export DRMAA_LIBRARY_PATH={library}; {line}"))
}

fn check(name: &str) {
    assert_eq!(
        with_python(&format!(
            "python {} {name}",
            source("tests/programs/drmaa_client.py").display()
        ))
        .ok(),
        "done"
    );
}

#[test]
fn the_header_serves_a_c_program_on_every_release() {
    in_cluster(&[], || assert_eq!(sh(&program("drmaa_api")).ok(), "done"));
}

#[test]
fn the_header_declares_what_is_exported() {
    let header = read(source("include/drmaa.h"));
    let mut declared: Vec<_> = header
        .split(['*', ' '])
        .filter_map(|word| Some(word.split_once('(')?.0))
        .filter(|name| name.starts_with("drmaa_"))
        .collect();
    declared.sort();
    assert_eq!(
        run(command("nm", &["-D", "--defined-only", "-j"]).arg(built("libdrmaa.so"))).sorted(),
        declared
    );
    assert_eq!(declared.len(), 36);
}

#[test]
fn attributes_reach_the_job_as_text_on_the_host() {
    in_cluster(&[], || {
        fs::write(
            home().join("slurmlink.toml"),
            "[job_categories]\nsmall = '--nice=7 -J category'",
        )
        .unwrap();
        check("attributes")
    });
}

#[test]
fn each_end_and_each_control_is_told_truly_on_the_host() {
    in_cluster(&[], || check("endings"));
}

#[test]
fn threads_share_a_session_and_a_thousand_jobs_cost_few_requests_on_the_host() {
    in_cluster(&["--cores=16"], || check("threads"));
}

#[test]
fn a_retry_makes_no_twin_and_a_vanished_job_is_no_success_on_the_host() {
    in_cluster(&["--set=MessageTimeout=2"], || check("faults"));
}

#[test]
fn snakemake_runs_a_workflow_on_the_host() {
    in_cluster(&[], || {
        let rules = "rule all:\n    input: 'a.txt', 'b.txt'\n    output: 'both'\n    shell: 'cat {input} > {output}'\n\
                     rule part:\n    output: '{name}.txt'\n    shell: 'echo {wildcards.name} $SLURM_MEM_PER_NODE > {output}'\n";
        fs::write("Snakefile", rules).unwrap();
        let ran = with_python(
            "snakemake -j2 --executor drmaa --drmaa-args ' --mem=4G' --drmaa-log-dir logs --seconds-between-status-checks 1",
        );
        assert_eq!(ran.status, 0, "{ran:?}");
        assert_eq!((&*read("both"), requests("REQUEST_SUBMIT_BATCH_JOB")), ("a 4096\nb 4096\n", 3));
    });
}

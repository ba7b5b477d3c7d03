//! The C ABI, through programs that `tests/programs/Makefile` builds.

use std::fs;

use crate::fixture::*;

#[test]
fn a_c_program_needs_no_slurm_command_on_every_release() {
    in_cluster(&[], || {
        assert_eq!(run(command(program("c_api"), &[]).env("PATH", "/nonexistent")).ok(), "done");
    });
}

#[test]
fn the_library_starts_no_other_program() {
    in_cluster(&[], || {
        let line = format!(
            "strace -f -qq -e trace=execve,execveat,fork,vfork -o trace {}",
            program("c_api")
        );
        assert_eq!(sh(&line).ok(), "done");
        assert_eq!(read("trace").lines().count(), 1, "{}", read("trace"));
    });
}

#[test]
fn the_example_gateway_runs_ten_ranks_on_three_nodes() {
    in_cluster(&["--nodes", "3"], || {
        fs::copy(source("examples/flow.sh"), "flow.sh").unwrap();
        std::os::unix::fs::symlink(mpi_program("solver.mpich"), "solver").unwrap();
        let out = sh(&format!("{} flow.sh", program("gateway"))).ok();
        // The example counts nodes by shared memory, of which Debian's MPICH 5 has none.
        let nodes = if is_newest_release() { 10 } else { 3 };
        let end = &format!(
            "job 1 is COMPLETED n[1-3]\nexit code 0\npi is 3.141592654, from 10 ranks on {nodes} nodes"
        );
        assert!(out.ends_with(end), "{out}");
    });
}

#[test]
fn exactly_the_listed_symbols_are_exported() {
    let symbols = run(command("nm", &["-D", "--defined-only", "-j"]).arg(built("libslurmlink.so")));
    assert_eq!(
        symbols.sorted().join("\n") + "\n",
        read(source("c-api/symbols.txt")),
        "add to c-api/symbols.txt, and never take from it"
    );
}

#[test]
fn many_jobs_graphs_and_the_cluster_are_reached_from_c_on_every_release() {
    in_cluster(&[], || assert_eq!(sh(&program("c_wide")).ok(), "done"));
}

#[test]
fn every_call_takes_null_and_numbers_out_of_range() {
    let header = read(source("include/slurmlink.h"));
    let code: String =
        header.lines().filter(|line| !line.trim().starts_with(['#', '*', '/'])).collect();
    let functions = code.split_once("extern \"C\" {").unwrap().1.split(';');
    let mut calls = String::new();
    for (head, list) in functions.filter_map(|text| text.strip_suffix(')')?.split_once('(')) {
        // The client is real in one round, so that a call gets as far as its other arguments.
        for (client, number) in [("0", "0"), ("client", "-77")] {
            let argument = |parameter: &str| match parameter.trim() {
                "void" => "",
                "slk_client *client" if !head.ends_with("_free") => client,
                "slk_job_id id" => "(slk_job_id){0}",
                text if text.contains('*') || text.contains("callback") => "0",
                _ => number,
            };
            let (name, arguments) =
                (head.rsplit([' ', '*']).next().unwrap(), list.split(',').map(argument));
            let call = format!("{name}({})", arguments.collect::<Vec<_>>().join(", "));
            calls += &if head.contains("slk_status") {
                format!("CHECK({call} == SLK_INVALID);\n")
            } else {
                call + ";\n"
            };
        }
    }
    assert_eq!(calls.lines().count(), 2 * read(source("c-api/symbols.txt")).lines().count());
    in_cluster(&[], || {
        let text = format!(
            "#include <slurmlink.h>\n#include \"check.h\"\nint main(void) {{ slk_client *client; OK(slk_client_open(0, &client));\n{calls}}}"
        );
        fs::write("null.c", text).unwrap();
        let [include, check, lib] = [source("include"), source("tests/programs"), built("")]
            .map(|it| it.display().to_string());
        sh(&format!(
            "cc null.c -I{include} -I{check} -L{lib} -Wl,-rpath,{lib} -lslurmlink && ./a.out"
        ))
        .ok();
    });
}

#[test]
fn the_example_follower_goes_on_after_its_own_restart() {
    in_cluster(&[], || {
        fs::write("quick", "#!/bin/sh\nexit 1").unwrap();
        fs::write("slow", "#!/bin/sh\nuntil [ -e go ]; do sleep 0.02; done").unwrap();
        let line = format!("exec {} place quick slow", program("follower"));
        let first = start_sh(&line);
        first.lines(3);
        first.signal(nix::sys::signal::SIGTERM);
        assert_eq!(first.finish().sorted(), ["quick is FAILED", "quick started", "slow started"]);
        assert_eq!(sh(&format!("touch go; {line}")).ok(), "slow is COMPLETED");
        assert_eq!(sh(&format!("rm place; {line}")).sorted().len(), 4);
        assert_eq!(requests("REQUEST_SUBMIT_BATCH_JOB"), 2);
    });
}

#[test]
fn only_the_agent_links_hwloc_and_nothing_links_slurm_or_mpi() {
    let needs = |file| run(command("ldd", &[]).arg(built(file))).ok();
    let links = |file, library| needs(file).lines().any(|line| line.trim().starts_with(library));
    assert!(links("slurmlink-agent", "libhwloc"));
    for file in ["slurmlink", "libslurmlink.so"] {
        for library in ["libhwloc", "libslurm.", "libmpi", "libpmi"] {
            assert!(!links(file, library), "{file} links {library}");
        }
    }
}

#[test]
fn the_header_is_clean_c99_and_cpp17() {
    for (compiler, standard, language) in [("cc", "-std=c99", "c"), ("c++", "-std=c++17", "c++")] {
        let flags =
            [standard, "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-x", language];
        run(command(compiler, &flags).args(["include/slurmlink.h", "include/drmaa.h"].map(source)))
            .ok();
    }
}

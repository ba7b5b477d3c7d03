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
fn only_slk_symbols_are_exported() {
    let symbols =
        run(command("nm", &["-D", "--defined-only", "-j"]).arg(built("libslurmlink.so"))).ok();
    assert!(
        symbols.contains("slk_submit") && symbols.lines().all(|name| name.starts_with("slk_")),
        "{symbols}"
    );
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
        run(command(compiler, &flags).arg(source("include/slurmlink.h"))).ok();
    }
}

//! Each MPI under `slurmlink run`, with no flags.

use std::fs;

use crate::fixture::*;

const PROGRAMS: [&str; 2] = ["mpi.mpich", "mpi.openmpi"];

/// What `mpi.c` prints if these ranks share a node.
pub fn lines(program: &str, local: &[usize]) -> Vec<String> {
    // Debian's MPICH 5 has no shared memory of its own, so under any launcher each rank is alone.
    let most = if is_newest_release() && program.contains("mpich") { 1 } else { usize::MAX };
    let (size, sum) = (local.len(), (0..local.len()).sum::<usize>());
    let line = |(rank, local)| format!("rank {rank} of {size} sum {sum} local {local}");
    local.iter().map(|&local| local.min(most)).enumerate().map(line).collect()
}

#[test]
fn c_fortran_and_python_ranks_find_each_other_on_every_release() {
    in_cluster(&[], || {
        let python = "from mpi4py import MPI
world = MPI.COMM_WORLD
local = world.Split_type(MPI.COMM_TYPE_SHARED).size
print(f'rank {world.rank} of {world.size} sum {world.allreduce(world.rank)} local {local}')";
        fs::write("sums", python).unwrap();
        let (three, two) = (Allocation::new("-N2 -n3 -m block"), Allocation::new("-N1 -n2"));
        let mut commands = vec!["/usr/bin/python3 sums".to_owned()];
        for mpi in ["mpich", "openmpi"] {
            let [c, fortran] = ["mpi", "fortran"].map(|name| mpi_program(&format!("{name}.{mpi}")));
            sh(&format!("printf '#!/bin/sh\\n%s\\n' {c} > {mpi}.sh; chmod +x {mpi}.sh")).ok();
            commands.extend([c, fortran, format!("./{mpi}.sh")]);
        }
        for command in commands {
            let line = format!("slurmlink run {command}");
            assert_eq!(two.sh(&line).sorted(), lines(&command, &[2, 2]), "{command}");
            assert_eq!(three.sh(&line).sorted(), lines(&command, &[2, 2, 1]), "{command}");
        }
    });
}

#[test]
fn failures_are_named_and_leave_nothing_on_every_release() {
    in_cluster(&[], || {
        let job = Allocation::new("-N2 -n4 --ntasks-per-node=2");
        let marker = format!("LEFT_BY={}", std::process::id());
        for mpi in PROGRAMS.map(mpi_program) {
            for (line, status, words) in [
                (format!("{mpi} abort 2"), 42, "rank 2 on n2 called MPI_Abort with code 42"),
                (format!("{mpi} crash 1"), 137, "rank 1 on n1 was killed by SIGKILL"),
                (format!("{mpi} leave 3"), 1, "rank 3 on n2 exited without calling MPI_Finalize"),
                (
                    format!("sh -c '[ $SLURM_PROCID = 2 ] || exec {mpi}'"),
                    1,
                    "rank 2 on n2 exited while",
                ),
            ] {
                let ran = job.sh(&format!("{marker} slurmlink run {line}"));
                ran.fails(status, words);
                assert_eq!(ran.err.matches("slurmlink: ").count(), 1, "{ran:?}");
                assert_eq!(processes_with(&marker), []);
            }
            let spawn = job.sh(&format!("slurmlink run -n1 {mpi} spawn 0"));
            assert_eq!(
                spawn.out,
                format!("spawn is refused\n{}\n", lines(&mpi, &[1])[0]),
                "{spawn:?}"
            );
        }
    });
}

#[test]
fn the_wrong_protocol_is_never_silent_on_every_release() {
    in_cluster(&[], || {
        let job = Allocation::new("-n2");
        for (mpi, wrong) in PROGRAMS.map(mpi_program).iter().zip(["pmix", "pmi"]) {
            let ran = job.sh(&format!("slurmlink run --mpi {wrong} {mpi}"));
            match (ran.status, ran.out.contains("rank 1 of 2")) {
                (0, true) => assert!(wrong == "pmix", "only newer MPICHs speak both: {ran:?}"),
                (0, false) => assert!(ran.err.contains("none of its ranks connected"), "{ran:?}"),
                _ => assert!(ran.err.contains("slurmlink: rank "), "{ran:?}"),
            }
        }
        let outer = "PMIX_RANK=7 PMIX_NAMESPACE=outer PMI_RANK=7 PMI_FD=99";
        for mpi in PROGRAMS.map(mpi_program) {
            assert_eq!(
                job.sh(&format!("{outer} slurmlink run {mpi}")).sorted(),
                lines(&mpi, &[2, 2])
            );
        }
    });
}

#[test]
fn nodes_with_their_own_names_and_addresses_are_mapped_as_root_on_every_release() {
    let work = scratch();
    let [mpich, openmpi] = PROGRAMS.map(mpi_program);
    let job = format!(
        "slurmlink run -l hostname | sort
        slurmlink run -m cyclic {mpich} abruptly 2> /dev/null | sort
        slurmlink run -m cyclic {openmpi} | sort"
    );
    let mut private =
        command("unshare", &["--net", "--pid", "--kill-child", "--mount-proc", "sh", "-c"]);
    // Slurm resolves no address at all on a host whose only one is 127.0.0.1.
    private.args([
        "ip link set lo up; ip address add 10.9.1.1 dev lo; exec \"$@\"",
        "sh",
        SLURMLINK,
        "sandbox",
        "-N2",
    ]);
    private.arg(source("tests/programs/own_hosts.sh")).current_dir(&work);
    private.args([
        "slurmlink",
        "submit",
        "--retry-for=60",
        "-W",
        "-N2",
        "-n3",
        "-oout",
        "--wrap",
        &job,
    ]);
    let ran = run(private.env("OMPI_MCA_btl_tcp_if_include", "eth0"));
    assert_eq!(ran.status, 0, "{ran:?} {:?}", fs::read_to_string(work.path().join("out")));
    let hosts = ["[0] host1", "[1] host1", "[2] host2"].map(String::from).to_vec();
    let expected =
        [hosts, lines("mpich", &[2, 1, 2]), lines("openmpi", &[2, 1, 2])].concat().join("\n")
            + "\n";
    assert_eq!(read(work.path().join("out")), expected, "{ran:?}");
}

#[test]
fn an_old_script_runs_with_the_stock_mpirun_and_with_the_link() {
    in_cluster(&[], || {
        let allow = "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1";
        for (launcher, mpi) in [
            ("/usr/bin/mpirun.mpich", "mpi.mpich"),
            ("/usr/bin/mpirun.openmpi", "mpi.openmpi"),
            (SLURMLINK, "mpi.mpich"),
            (SLURMLINK, "mpi.openmpi"),
        ] {
            let script = format!("#!/bin/sh\n#SBATCH -n2 -o out\nmpirun {}\n", mpi_program(mpi));
            fs::write("old.sh", script).unwrap();
            let call = if launcher == SLURMLINK {
                format!("ln -sf {launcher} mpirun")
            } else {
                format!("echo 'exec {launcher} \"$@\"' > mpirun; chmod +x mpirun")
            };
            let line = format!(
                "{call}; {allow} PATH=$PWD:$PATH slurmlink submit -QW old.sh; rm mpirun; cat out"
            );
            assert_eq!(sh(&line).sorted(), lines(mpi, &[2, 2]), "{launcher}");
        }
    });
}

//! Where ranks go, and mpiexec's ways of saying it.

use std::fs;

use crate::fixture::*;

/// Two sockets of four cores with two threads each; a core's second thread is its first plus 8.
const TWO_SOCKETS: &str = "HWLOC_SYNTHETIC='pack:2 core:4 pu:2(indexes=2*8:1*2)'";

#[test]
fn the_plan_is_drawn_and_written_for_other_launchers() {
    in_cluster(&["--cores", "16"], || {
        let job = Allocation::new("-N2 -n4 --ntasks-per-node=2 -c8");
        let plan = |options| job.sh(&format!("{TWO_SOCKETS} slurmlink run {options}")).ok();
        assert_eq!(
            plan("--dry-run -N1 -n4 -c2 --map-by socket"),
            "n1\n  socket 0  [0] [2] [.] [.]\n  socket 1  [1] [3] [.] [.]"
        );
        assert_eq!(plan("--dry-run=hostfile -m cyclic -n3"), "n1:1\nn2:1\nn1:1");
        assert_eq!(plan("--dry-run=rankfile -n2"), "rank 0=n1 slot=0-3\nrank 1=n1 slot=4-7");
        let in_c = job.sh(&format!("{TWO_SOCKETS} {} -n 3", program("plan"))).ok();
        assert_eq!(in_c, "n1 0\nn1 4\nn2 0\nn1:2\nn2:1");

        let small = Allocation::new("-N1 -n2");
        let hydra = "slurmlink run --dry-run=hostfile > h; mpiexec.mpich -f h printenv PMI_SIZE";
        assert_eq!(small.sh(hydra).ok(), "2\n2");
        // The sandbox's node names are not host names, and mpirun must not look for others.
        let cpus = "sed -n 's/Cpus_allowed_list:.//p' /proc/self/status";
        let open_mpi = format!(
            "slurmlink run --dry-run=rankfile | sed 's/=n[0-9]*/=localhost/' > r
            env -i HOME=$PWD PATH=/usr/bin mpirun.openmpi --allow-run-as-root -n 2 --rankfile r {cpus} 2> /dev/null"
        );
        let cpus = small.sh(&open_mpi).sorted();
        assert!(cpus.len() == 2 && cpus[0] != cpus[1], "{cpus:?}");
    });
}

#[test]
fn mpiexecs_options_work_through_a_link() {
    in_cluster(&[], || {
        let job = Allocation::new("-N3 -n6 --ntasks-per-node=2");
        fs::write("hosts", "\u{feff}n3\r\nn1:2 # two\r\n\r\nn3\r\n").unwrap();
        sh(&format!("ln -s {SLURMLINK} mpiexec; mkdir sub")).ok();
        let ranks = |line: &str| job.sh(&format!("X=x ./mpiexec -l {line}")).sorted().join(" ");
        let node = "printenv SLURMD_NODENAME";
        assert_eq!(ranks(&format!("-f hosts {node}")), "[0] n3 [1] n1 [2] n1 [3] n3");
        assert_eq!(ranks(&format!("-np 3 -ppn 1 {node}")), "[0] n1 [1] n2 [2] n3");
        assert_eq!(ranks(&format!("-n 2 -hosts n2:1,n1:1 {node}")), "[0] n2 [1] n1");
        let show = "sh -c 'echo $A$B$X$OMP_NUM_THREADS$(basename $(pwd -P) | grep sub)'";
        assert_eq!(
            ranks(&format!("-genv B b -x X -n 1 -env A a -wdir sub {show} : -n 2 {show}")),
            "[0] abx1sub [1] bx1 [2] bx1"
        );
        let pair = format!("-n 1 {0} : -n 2 {0}", mpi_program("mpi.openmpi"));
        assert!(ranks(&pair).ends_with("[2] rank 2 of 3 sum 3 local 1"));
        job.sh("MPIEXEC_TIMEOUT=1 ./mpiexec sleep 600").fails(124, "timed out");
        job.sh("./mpiexec -hosts n4 true").fails(1, "n4");
    });
}

#[test]
fn each_rank_gets_its_share_of_the_gpus_on_every_release() {
    in_cluster(&["--gpus=4"], || {
        for (options, expected) in
            [("-N1 -n2", &["0,1", "2,3"][..]), ("-N2 -n3", &["0,1", "0,1", "2,3"])]
        {
            let line = format!(
                "slurmlink submit -QW -o out {options} --gpus-per-task=2 --wrap 'slurmlink run printenv CUDA_VISIBLE_DEVICES'; cat out"
            );
            assert_eq!(sh(&line).sorted(), expected);
        }
    });
}

#[test]
fn outside_an_allocation_one_is_got_and_given_back_on_every_release() {
    in_cluster(&[], || {
        let nodes = sh("slurmlink run -N2 -n2 -t5 printenv SLURMD_NODENAME").sorted();
        assert_eq!(nodes, ["n1", "n2"]);
        sh("slurmlink run -n1 sh -c 'exit 3'").fails(3, "rank 0 on n");
        let launch = start_sh("exec slurmlink run -n1 sh -c 'echo up; sleep 600'");
        launch.lines(1);
        drop(launch);
        until_true("no job is left", || sh("squeue -h").ok().is_empty());
    });
}

#[test]
fn a_launcher_on_a_login_node_is_reached_in_sruns_port_range() {
    in_cluster(&["--set", "SrunPortRange=61000-61999"], || {
        for outside in ["", "salloc -Q -N2"] {
            let run =
                format!("exec {outside} slurmlink run -N2 sh -c 'ss -Htnp | grep pid=$PPID,'");
            let links = sh(&run).sorted();
            let port =
                |link: &String| link.split_whitespace().nth(4)?.rsplit(':').next()?.parse().ok();
            let is_in_range = |link| port(link).is_some_and(|port| (61000..62000).contains(&port));
            assert!(links.len() == 2 && links.iter().all(is_in_range), "{links:?}");
        }
    });
}

#[test]
fn agents_form_a_tree_past_32_nodes() {
    in_cluster(&["--nodes=40", "--cores=1"], || {
        let job = Allocation::new("-N40");
        let launch = job.start_sh("exec slurmlink run sh -c 'echo; exec sleep 600'");
        launch.lines(40);
        assert_eq!(sh(&format!("ss -Htnp | grep -c pid={},", launch.pid())).ok(), "32");
        drop(launch);
        let lines = job.sh(&format!("slurmlink run {}", program("pmi2"))).sorted();
        assert!(
            lines.len() == 40 && lines.iter().all(|line| line.contains("of 40 sum 780")),
            "{lines:?}"
        );
    });
}

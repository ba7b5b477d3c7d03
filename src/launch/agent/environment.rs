//! The environment of a rank.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use crate::launch::message::Start;
use crate::launch::step;

pub type Environment = BTreeMap<OsString, OsString>;

fn has_prefix(name: &OsStr, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.as_bytes().starts_with(prefix.as_bytes()))
}

pub fn set(environment: &mut Environment, name: &str, value: impl ToString) {
    environment.insert(name.into(), value.to_string().into());
}

/// What all of a node's ranks get: the user's environment, what Slurm has set for this node, and
/// the shape of the launch.
pub fn for_node(start: &Start, node: usize, local_ranks: usize) -> Environment {
    // These describe the agents' step, with its one task on each node, and not the ranks.
    const OF_THE_AGENTS: [&str; 11] = [
        "PWD",
        "SLURM_CPUS_PER_TASK",
        "SLURM_CPU_BIND",
        "SLURM_DISTRIBUTION",
        "SLURM_JOB_NAME",
        "SLURM_JOB_NUM_NODES",
        "SLURM_MPI_TYPE",
        "SLURM_NTASKS_PER_NODE",
        "SLURM_SUBMIT_",
        "SLURM_TASK_PID",
        "SRUN_",
    ];
    let mut environment: Environment = start.program.environment.iter().cloned().collect();
    environment.extend(
        std::env::vars_os()
            .filter(|(name, _)| !step::is_passed(name) && !has_prefix(name, &OF_THE_AGENTS)),
    );
    // What an outer launcher left would send ranks to its server.
    environment.retain(|name, value| {
        let outer = has_prefix(name, &["PMI_", "PMIX_", "PRTE_LAUNCHED"])
            && !has_prefix(name, &["PMIX_MCA_"]);
        let slurms = name == "I_MPI_PMI_LIBRARY" && value.as_bytes().contains_str("/libpmi.so");
        !outer && !slurms
    });

    let size = start.node_of_rank.len();
    for name in ["PMI_SIZE", "SLURM_NTASKS", "SLURM_NPROCS", "SLURM_STEP_NUM_TASKS"] {
        set(&mut environment, name, size);
    }
    let mut counts = vec![0; start.nodes.len()];
    start.node_of_rank.iter().for_each(|&node| counts[node as usize] += 1);
    let counts = crate::values::host_list::compress_counts(&counts);
    for name in ["SLURM_TASKS_PER_NODE", "SLURM_STEP_TASKS_PER_NODE"] {
        set(&mut environment, name, &counts);
    }
    let here = start.node_of_rank.iter().enumerate().filter(|&(_, &on)| on as usize == node);
    let here: Vec<_> = here.map(|(rank, _)| rank.to_string()).collect();
    set(&mut environment, "SLURM_GTIDS", here.join(","));
    set(&mut environment, "SLURM_NNODES", start.nodes.len());
    set(&mut environment, "SLURM_STEP_NUM_NODES", start.nodes.len());
    set(&mut environment, "SLURM_NODEID", node);
    set(&mut environment, "SLURMD_NODENAME", &start.nodes[node].name);
    set(&mut environment, "MPI_LOCALNRANKS", local_ranks);
    set(&mut environment, "PMI_JOBID", &start.name);
    environment.entry("OMP_NUM_THREADS".into()).or_insert(start.cpus_per_rank.to_string().into());
    environment
}

/// What differs from rank to rank.
pub fn for_rank(rank: u32, local_rank: usize, pmi_socket: i32) -> [(&'static str, String); 5] {
    [
        ("PMI_FD", pmi_socket.to_string()),
        ("PMI_RANK", rank.to_string()),
        ("SLURM_PROCID", rank.to_string()),
        ("SLURM_LOCALID", local_rank.to_string()),
        ("MPI_LOCALRANKID", local_rank.to_string()),
    ]
}

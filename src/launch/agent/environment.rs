//! The environment of a rank.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use crate::launch::message::Start;
use crate::launch::{pool, step};

pub type Environment = BTreeMap<OsString, OsString>;

fn has_prefix(name: &OsStr, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.as_bytes().starts_with(prefix.as_bytes()))
}

pub fn set(environment: &mut Environment, name: &str, value: impl ToString) {
    environment.insert(name.into(), value.to_string().into());
}

/// What all of a node's ranks get: the user's environment, what Slurm has set for this node, and
/// the shape of the launch.
pub fn for_node(start: &Start, node: usize, local: &[u32], serves_pmix: bool) -> Environment {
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
    let mut environment: Environment = start.environment.iter().cloned().collect();
    environment.extend(
        std::env::vars_os()
            .filter(|(name, _)| !step::is_passed(name) && !has_prefix(name, &OF_THE_AGENTS)),
    );
    // What an outer launcher left would send ranks to its server.
    environment.retain(|name, value| {
        let outer = has_prefix(name, &["PMI_", "PMIX_", "PRTE_LAUNCHED", pool::VARIABLE])
            && !has_prefix(name, &["PMIX_MCA_"]);
        let slurms = name == "I_MPI_PMI_LIBRARY" && value.as_bytes().contains_str("/libpmi.so");
        !outer && !slurms
    });

    let size = start.node_of_rank.len();
    for name in ["SLURM_NTASKS", "SLURM_NPROCS", "SLURM_STEP_NUM_TASKS"] {
        set(&mut environment, name, size);
    }
    let mut counts = vec![0; start.members.len()];
    start.node_of_rank.iter().for_each(|&node| counts[node as usize] += 1);
    let counts = crate::values::host_list::compress_counts(&counts);
    for name in ["SLURM_TASKS_PER_NODE", "SLURM_STEP_TASKS_PER_NODE"] {
        set(&mut environment, name, &counts);
    }
    let here: Vec<_> = local.iter().map(u32::to_string).collect();
    set(&mut environment, "SLURM_GTIDS", here.join(","));
    set(&mut environment, "SLURM_NNODES", start.members.len());
    set(&mut environment, "SLURM_STEP_NUM_NODES", start.members.len());
    set(&mut environment, "SLURM_NODEID", node);
    set(&mut environment, "SLURMD_NODENAME", &start.members[node].node.name);
    set(&mut environment, "MPI_LOCALNRANKS", local.len());
    if start.protocol.pmi {
        set(&mut environment, "PMI_SIZE", size);
        set(&mut environment, "PMI_JOBID", &start.name);
    }
    // MPICH 5 aborts if it is offered both and has not been told which to take.
    if start.protocol.pmi && serves_pmix {
        environment.entry("MPIR_CVAR_PMI_VERSION".into()).or_insert("1".into());
    }
    environment.entry("OMP_NUM_THREADS".into()).or_insert(start.cpus_per_rank.to_string().into());
    environment
}

/// A command of a pack has a rank's CPUs and GPUs, but must not take itself for one of many.
pub fn for_chore(environment: Environment, start: &Start, seat: u32) -> Environment {
    let mut environment = for_rank(environment, start, seat, 0);
    environment.retain(|name, _| !has_prefix(name, &["MPI_LOCAL", "SLURM_STEP", "SLURM_GTIDS"]));
    for name in ["SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NNODES"] {
        set(&mut environment, name, 1);
    }
    ["SLURM_PROCID", "SLURM_NODEID"].iter().for_each(|name| set(&mut environment, name, 0));
    environment
}

/// Adds what differs from rank to rank.
pub fn for_rank(
    mut environment: Environment,
    start: &Start,
    rank: u32,
    local_rank: usize,
) -> Environment {
    const GPU_LISTS: [&str; 4] =
        ["CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"];
    if start.protocol.pmi {
        set(&mut environment, "PMI_RANK", rank);
    }
    set(&mut environment, "SLURM_PROCID", rank);
    set(&mut environment, "SLURM_LOCALID", local_rank);
    set(&mut environment, "MPI_LOCALRANKID", local_rank);
    let share = start.gpus_per_rank as usize;
    for name in GPU_LISTS.into_iter().filter(|_| share > 0) {
        let Some(list) =
            environment.get(OsStr::new(name)).map(|list| list.to_string_lossy().into_owned())
        else {
            continue;
        };
        let all: Vec<_> = list.split(',').collect();
        let own = all
            .iter()
            .copied()
            .cycle()
            .skip(start.slot_of_rank[rank as usize] as usize * share)
            .take(share.min(all.len()));
        set(&mut environment, name, own.collect::<Vec<_>>().join(","));
    }
    environment.extend(start.programs[start.program_of(rank).0].variables.iter().cloned());
    environment
}

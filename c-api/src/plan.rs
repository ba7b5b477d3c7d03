//! Where a launch's ranks would go.

use std::ffi::{CString, OsStr, c_char};
use std::mem::MaybeUninit;

use slurmlink::launch::{Invocation, Plan, PlanFormat};

use crate::pointers::{c_string, give, invalid, words};
use crate::status::{run, slk_status};

/// The node and CPUs of each rank of a launch in the allocation that the process is inside.
pub struct slk_plan {
    plan: Plan,
    names: Vec<CString>,
    texts: [CString; 3],
}

/// For slk_plan_text: nodes, sockets, cores and ranks, for people.
pub const SLK_PLAN_MAP: i32 = 0;
/// For slk_plan_text: a host file for MPICH's `mpiexec -f`.
pub const SLK_PLAN_HOST_FILE: i32 = 1;
/// For slk_plan_text: a rank file for Open MPI's `mpirun --rankfile`.
pub const SLK_PLAN_RANK_FILE: i32 = 2;

/// Plans a launch. `options` are `count` words as `slurmlink run` takes them, such as "--map-by",
/// "socket". It runs slurmlink-agent, which must be on PATH, on each node to learn its topology.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_plan_new(
    options: *const *const c_char,
    count: usize,
    out: Option<&mut MaybeUninit<Box<slk_plan>>>,
) -> slk_status {
    let make = || {
        // SAFETY: the header's contract.
        let words = [OsStr::new("--dry-run")].into_iter().chain(unsafe { words(options, count) }?);
        let Invocation::Plan(launch, _) = Invocation::from_args(words, false)? else {
            return Err(invalid("these options ask for no launch"));
        };
        let plan = launch.plan()?;
        let names = plan.nodes.iter().map(|(name, _)| c_string(&**name)).collect();
        let texts = [PlanFormat::Map, PlanFormat::HostFile, PlanFormat::RankFile]
            .map(|format| c_string(plan.write(format)));
        Ok(slk_plan { plan, names, texts }.into())
    };
    run(|| give(out, make))
}

/// How many ranks there are.
#[unsafe(no_mangle)]
pub extern "C" fn slk_plan_rank_count(plan: Option<&slk_plan>) -> usize {
    plan.map_or(0, |handle| handle.plan.ranks.len())
}

/// The name of a rank's node, or "" past the last rank.
#[unsafe(no_mangle)]
pub extern "C" fn slk_plan_node(plan: Option<&slk_plan>, rank: usize) -> *const c_char {
    plan.and_then(|handle| Some(&*handle.names[handle.plan.ranks.get(rank)?.node]))
        .unwrap_or_default()
        .as_ptr()
}

/// The system's number for the rank's CPU at `index`, counting from 0; -1 past its last.
#[unsafe(no_mangle)]
pub extern "C" fn slk_plan_cpu(plan: Option<&slk_plan>, rank: usize, index: usize) -> i32 {
    plan.and_then(|handle| handle.plan.ranks.get(rank)?.cpus.get(index))
        .map_or(-1, |&cpu| cpu as i32)
}

/// The plan as text in one of the SLK_PLAN_ formats, or "" for any other number.
#[unsafe(no_mangle)]
pub extern "C" fn slk_plan_text(plan: Option<&slk_plan>, format: i32) -> *const c_char {
    let index = [SLK_PLAN_MAP, SLK_PLAN_HOST_FILE, SLK_PLAN_RANK_FILE]
        .iter()
        .position(|&known| known == format);
    plan.zip(index).map(|(handle, index)| &*handle.texts[index]).unwrap_or_default().as_ptr()
}

/// Releases a plan.
#[unsafe(no_mangle)]
pub extern "C" fn slk_plan_free(plan: Option<Box<slk_plan>>) {
    drop(plan);
}

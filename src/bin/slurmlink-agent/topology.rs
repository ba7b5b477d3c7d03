//! hwloc's view of this node, as a plain value.

use std::error::Error;

use hwlocality::Topology;
use hwlocality::cpu::binding::CpuBindingFlags;
use hwlocality::object::TopologyObject;
use hwlocality::object::types::ObjectType;
use slurmlink::launch::{Cpu, Machine};

/// The hardware threads that both the job's cgroup and the agent's affinity allow.
pub fn discover() -> Result<Machine, Box<dyn Error>> {
    let topology = Topology::new()?;
    // A topology that is described to hwloc, and not found by it, has no binding.
    let bound = topology
        .is_this_system()
        .then(|| topology.cpu_binding(CpuBindingFlags::THREAD))
        .transpose()?;
    let mut cpus = Vec::new();
    for thread in topology.objects_with_type(ObjectType::PU) {
        let Some(number) = thread
            .os_index()
            .filter(|&number| bound.as_ref().is_none_or(|bound| bound.is_set(number)))
        else {
            continue;
        };
        let index = |part: &TopologyObject| part.logical_index() as u32;
        let within = |kind| thread.first_ancestor_with_type(kind).map(index);
        let socket = within(ObjectType::Package).unwrap_or(0);
        // NUMA nodes hang beside the tree of CPUs, not in it.
        let mut memories = topology.objects_with_type(ObjectType::NUMANode);
        let numa = memories.find(|node| node.cpuset().is_some_and(|cpus| cpus.is_set(number)));
        cpus.push(Cpu {
            number: number as u32,
            core: within(ObjectType::Core).unwrap_or(index(thread)),
            l3: within(ObjectType::L3Cache).unwrap_or(socket),
            numa: numa.map_or(socket, index),
            socket,
        });
    }
    Ok(Machine { cpus })
}

//! Where a launch's ranks would go, and that as text for people and for other launchers.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::fleet::Fleet;
use super::{Allocation, Launch, Machine, on_runtime};
use crate::values::{Result, host_list};

/// Where each rank would go on nodes that have no other launch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// The nodes that have ranks, and what the job may use of each.
    pub nodes: Vec<(String, Machine)>,
    /// One for each rank.
    pub ranks: Vec<Place>,
}

/// Where one rank goes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// An index into the plan's nodes.
    pub node: usize,
    /// The hardware threads that it is bound to, by the system's numbers, in ascending order.
    pub cpus: Vec<u32>,
}

/// The forms in which a [`Plan`] can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlanFormat {
    /// Nodes, sockets, cores and ranks, for people.
    Map,
    /// A host file for MPICH's `mpiexec -f`. It has no cores.
    HostFile,
    /// A rank file for Open MPI's `mpirun --rankfile`.
    RankFile,
}

impl Launch {
    /// Where the ranks would go in the allocation that this process is inside. It starts the
    /// agents to learn the nodes' topology, but no rank.
    pub fn plan(&self) -> Result<Plan> {
        let allocation = Allocation::from_environment()?;
        self.refuse_resources()?;
        let layout = self.layout(&allocation)?;
        let start = self.start(&allocation, &layout, false)?;
        let machines = on_runtime(async {
            let mut fleet =
                Fleet::start(&allocation, &layout.nodes(&allocation), self.name()).await?;
            let machines = std::mem::take(&mut fleet.machines);
            fleet.finish(true).await;
            Ok(machines)
        })?;
        let mut ranks = vec![Place::default(); start.node_of_rank.len()];
        for (node, machine) in machines.iter().enumerate() {
            let local = start.ranks_on(node);
            for (&rank, mut seat) in
                local.iter().zip(machine.place(&start.demand(node, local.len())))
            {
                seat.bound.sort_unstable();
                ranks[rank as usize] = Place { node, cpus: seat.bound };
            }
        }
        Ok(Plan {
            nodes: start.members.into_iter().map(|member| member.node.name).zip(machines).collect(),
            ranks,
        })
    }
}

impl Plan {
    /// The plan as text.
    pub fn write(&self, format: PlanFormat) -> String {
        let mut text = String::new();
        let name = |place: &Place| &self.nodes[place.node].0;
        match format {
            PlanFormat::HostFile => self
                .ranks
                .chunk_by(|a, b| a.node == b.node)
                .for_each(|run| _ = writeln!(text, "{}:{}", name(&run[0]), run.len())),
            PlanFormat::RankFile => (0..).zip(&self.ranks).for_each(|(rank, place)| {
                _ = writeln!(
                    text,
                    "rank {rank}={} slot={}",
                    name(place),
                    host_list::ranges(&self.cores(place))
                )
            }),
            PlanFormat::Map => self.draw(&mut text),
        }
        text
    }

    /// The cores that a rank is bound to, counted among those that the job may use.
    fn cores(&self, place: &Place) -> Vec<u32> {
        let cores = self.nodes[place.node].1.cpus.chunk_by(|a, b| a.core == b.core).zip(0..);
        cores
            .filter(|(threads, _)| threads.iter().any(|cpu| place.cpus.contains(&cpu.number)))
            .map(|(_, core)| core)
            .collect()
    }

    fn draw(&self, text: &mut String) {
        let mut on_node = vec![Vec::new(); self.nodes.len()];
        (0..).zip(&self.ranks).for_each(|(rank, place)| on_node[place.node].push((rank, place)));
        for ((name, machine), ranks) in self.nodes.iter().zip(on_node) {
            let _ = writeln!(text, "{name}");
            for socket in machine.cpus.chunk_by(|a, b| a.socket == b.socket) {
                let _ = write!(text, "  socket {} ", socket[0].socket);
                for core in socket.chunk_by(|a, b| a.core == b.core) {
                    let here = ranks.iter().filter(|(_, place)| {
                        core.iter().any(|cpu| place.cpus.contains(&cpu.number))
                    });
                    let here = host_list::ranges(&Vec::from_iter(
                        here.map(|&(rank, _)| rank).collect::<BTreeSet<u32>>(),
                    ));
                    let _ = write!(text, " [{}]", if here.is_empty() { "." } else { &here });
                }
                text.push('\n');
            }
        }
    }
}

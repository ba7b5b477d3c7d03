//! Which CPUs each of a node's ranks gets. A pure function of the node's topology.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

/// The hardware threads that a job may use on one node, in the topology's order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    /// Threads of one core are next to each other.
    pub cpus: Vec<Cpu>,
}

/// One hardware thread, and the parts of the machine that hold it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cpu {
    /// The operating system's number for it.
    pub number: u32,
    /// Its core.
    pub core: u32,
    /// Its last-level cache.
    pub l3: u32,
    /// Its NUMA node.
    pub numa: u32,
    /// Its socket.
    pub socket: u32,
}

/// A kind of part of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Level {
    /// A hardware thread.
    Thread,
    /// A core.
    Core,
    /// The cores that share an L3 cache.
    L3,
    /// A NUMA node.
    Numa,
    /// A socket.
    Socket,
    /// The whole node.
    Node,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    /// Consecutive ranks go to consecutive parts of this kind. By default they fill the node in order.
    pub map_by: Option<Level>,
    /// Each rank is bound to the whole of every such part that it has a CPU in. By default it is
    /// bound to its own CPUs.
    pub bind_to: Option<Level>,
}

/// What is to be placed on one node.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    pub ranks: usize,
    pub cpus_per_rank: usize,
    /// How many CPUs all the job's tasks on the node need, which may be more than these ranks do.
    pub job_cpus: usize,
    pub policy: Policy,
}

/// A rank's place, by the operating system's CPU numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seat {
    /// The CPUs that count as its own.
    pub own: Vec<u32>,
    /// The CPUs that it may run on.
    pub bound: Vec<u32>,
}

impl Cpu {
    fn part(&self, level: Level) -> u32 {
        match level {
            Level::Thread => self.number,
            Level::Core => self.core,
            Level::L3 => self.l3,
            Level::Numa => self.numa,
            Level::Socket => self.socket,
            Level::Node => 0,
        }
    }
}

impl Machine {
    /// What one of Slurm's CPUs is here: a whole core while there are enough, else a thread.
    fn units(&self, demand: &Demand) -> Vec<&[Cpu]> {
        let cores: Vec<_> = self.cpus.chunk_by(|a, b| a.core == b.core).collect();
        let needed = demand.job_cpus.max(demand.ranks * demand.cpus_per_rank);
        let by_thread = needed > cores.len() || demand.policy.map_by == Some(Level::Thread);
        if by_thread { self.cpus.chunks(1).collect() } else { cores }
    }

    /// Seats that share no CPU with each other or with `taken`, if there is room for that.
    pub(crate) fn place_apart(&self, demand: &Demand, taken: &BTreeSet<u32>) -> Option<Vec<Seat>> {
        let mut free = self.units(demand);
        free.retain(|unit| unit.iter().all(|cpu| !taken.contains(&cpu.number)));
        (free.len() >= demand.ranks * demand.cpus_per_rank).then(|| self.deal(demand, &free))
    }

    /// Seats on an idle machine. If it is too small, they go round it again.
    pub(crate) fn place(&self, demand: &Demand) -> Vec<Seat> {
        self.deal(demand, &self.units(demand))
    }

    fn deal(&self, demand: &Demand, units: &[&[Cpu]]) -> Vec<Seat> {
        let level =
            demand.policy.map_by.filter(|level| !matches!(level, Level::Thread | Level::Core));
        let part = |unit: &[Cpu]| unit[0].part(level.unwrap_or(Level::Node));
        let full: Vec<VecDeque<&[Cpu]>> = units
            .chunk_by(|a, b| part(a) == part(b))
            .map(|part| part.iter().copied().collect())
            .collect();
        let wanted = demand.cpus_per_rank.min(units.len());
        let mut parts = full.clone();
        let mut next = 0;
        let mut seat = || {
            if parts.iter().map(VecDeque::len).sum::<usize>() < wanted {
                (parts, next) = (full.clone(), 0);
            }
            let count = parts.len();
            let in_turn = |from: usize| (0..count).map(move |step| (from + step) % count);
            // A rank spans parts only if none has room for the whole of it.
            let first = in_turn(next).find(|&part| parts[part].len() >= wanted).unwrap_or(next);
            let mut chosen = Vec::new();
            for part in in_turn(first) {
                let take = parts[part].len().min(wanted - chosen.len());
                chosen.extend(parts[part].drain(..take));
                next = if take > 0 { part + 1 } else { next };
            }
            self.seat(&chosen.concat(), demand.policy.bind_to.unwrap_or(Level::Thread))
        };
        (0..demand.ranks).map(|_| seat()).collect()
    }

    fn seat(&self, own: &[Cpu], bind_to: Level) -> Seat {
        let parts: BTreeSet<u32> = own.iter().map(|cpu| cpu.part(bind_to)).collect();
        let bound = self.cpus.iter().filter(|cpu| parts.contains(&cpu.part(bind_to)));
        Seat {
            own: own.iter().map(|cpu| cpu.number).collect(),
            bound: bound.map(|cpu| cpu.number).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// Numbered as Linux does: the first threads of all cores, then the second.
    fn machine(sockets: u32, caches: u32, cores: u32, threads: u32) -> Machine {
        let all_cores = sockets * caches * cores;
        let cpu = |core: u32, thread: u32| {
            let socket = core / cores / caches;
            Cpu { number: thread * all_cores + core, core, l3: core / cores, numa: socket, socket }
        };
        Machine {
            cpus: (0..all_cores)
                .flat_map(|core| (0..threads).map(move |thread| cpu(core, thread)))
                .collect(),
        }
    }

    fn bound(
        machine: &Machine,
        ranks: usize,
        cpus_per_rank: usize,
        policy: Policy,
    ) -> Vec<Vec<u32>> {
        let seats = machine.place(&Demand { ranks, cpus_per_rank, job_cpus: 0, policy });
        seats.into_iter().map(|seat| seat.bound).collect()
    }

    #[test]
    fn two_sockets_with_smt() {
        let machine = machine(2, 1, 2, 2);
        let default = Policy::default();
        assert_eq!(bound(&machine, 3, 1, default), [[0, 4], [1, 5], [2, 6]]);
        assert_eq!(bound(&machine, 2, 2, default), [[0, 4, 1, 5], [2, 6, 3, 7]]);
        assert_eq!(bound(&machine, 4, 2, default), [[0, 4], [1, 5], [2, 6], [3, 7]]);
        assert_eq!(bound(&machine, 9, 1, default).concat(), [0, 4, 1, 5, 2, 6, 3, 7, 0]);
        let by_socket = Policy { map_by: Some(Level::Socket), bind_to: None };
        assert_eq!(bound(&machine, 3, 1, by_socket), [[0, 4], [2, 6], [1, 5]]);
    }

    #[test]
    fn chiplets() {
        let policy = Policy { map_by: Some(Level::L3), bind_to: Some(Level::L3) };
        assert_eq!(bound(&machine(1, 3, 2, 1), 4, 1, policy), [[0, 1], [2, 3], [4, 5], [0, 1]]);
    }

    #[test]
    fn a_cpuset_with_one_thread_of_some_cores() {
        let mut machine = machine(2, 1, 2, 2);
        machine.cpus.retain(|cpu| [4, 6, 3].contains(&cpu.number));
        let policy = Policy { map_by: None, bind_to: Some(Level::Core) };
        assert_eq!(bound(&machine, 3, 1, policy), [[4], [6], [3]]);
    }

    fn level() -> impl Strategy<Value = Option<Level>> {
        use Level::*;
        prop::option::of(prop::sample::select(&[Thread, Core, L3, Numa, Socket, Node][..]))
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn seats_are_allowed_whole_and_apart_while_there_is_room(
            shape in (1..3u32, 1..4u32, 1..5u32, 1..3u32), holes: u64, busy: u64,
            ranks in 1..12usize, cpus_per_rank in 1..4usize, map_by in level(), bind_to in level(),
        ) {
            let mut machine = machine(shape.0, shape.1, shape.2, shape.3);
            machine.cpus.retain(|cpu| cpu.number == 0 || holes >> cpu.number & 1 == 1);
            let allowed: BTreeSet<u32> = machine.cpus.iter().map(|cpu| cpu.number).collect();
            let demand = Demand { ranks, cpus_per_rank, job_cpus: 0, policy: Policy { map_by, bind_to } };

            let seats = machine.place(&demand);
            prop_assert_eq!(seats.len(), ranks);
            for seat in &seats {
                prop_assert!(seat.own.len() >= cpus_per_rank.min(allowed.len()));
                prop_assert!(seat.own.iter().all(|cpu| seat.bound.contains(cpu)));
                prop_assert!(seat.bound.iter().all(|cpu| allowed.contains(cpu)));
            }
            let owned: Vec<u32> = seats.iter().flat_map(|seat| seat.own.clone()).collect();
            let apart = owned.iter().collect::<BTreeSet<_>>().len() == owned.len();
            prop_assert!(apart || ranks * cpus_per_rank > allowed.len());

            let taken = allowed.iter().copied().filter(|cpu| busy >> cpu & 3 == 0).collect();
            for seat in machine.place_apart(&demand, &taken).unwrap_or_default() {
                prop_assert!(seat.own.iter().all(|cpu| !taken.contains(cpu)));
            }
        }
    }
}

//! Keeping launches that share a node off each other's cores.
//!
//! Steps that overlap reserve nothing, and a site without cgroups shows every job the whole node.
//! So an agent claims each CPU that it uses by binding an abstract socket named after it. A claim
//! works across users, needs no file, and ends with the agent.

use std::collections::{BTreeMap, BTreeSet};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use crate::launch::Machine;
use crate::launch::placement::{Demand, Seat};

/// Held for as long as the seats are in use.
pub type Claims = BTreeMap<u32, UnixDatagram>;

/// How many launches a CPU can be claimed for. Past that, balance is of little use.
const LAYERS: usize = 8;

/// Seats on CPUs that no other launch has, or else on those that the fewest have. If they can, they
/// keep off the CPUs that this agent has `in_use`.
pub fn take_seats(
    machine: &Machine,
    demand: &Demand,
    in_use: &BTreeSet<u32>,
) -> (Vec<Seat>, Claims) {
    take_seats_in("slurmlink/cpu", machine, demand, in_use)
}

fn take_seats_in(
    space: &str,
    machine: &Machine,
    demand: &Demand,
    in_use: &BTreeSet<u32>,
) -> (Vec<Seat>, Claims) {
    let keeping_off = |avoided: &BTreeSet<u32>| {
        (0..LAYERS)
            .find_map(|layer| claim(&format!("{space}/{layer}"), machine, demand, avoided.clone()))
            .or_else(|| Some((machine.place_apart(demand, avoided)?, Claims::new())))
    };
    keeping_off(in_use)
        .or_else(|| keeping_off(&BTreeSet::new()))
        .unwrap_or_else(|| (machine.place(demand), Claims::new()))
}

/// Seats on CPUs that are not `taken` and have no claim in `layer`.
fn claim(
    layer: &str,
    machine: &Machine,
    demand: &Demand,
    mut taken: BTreeSet<u32>,
) -> Option<(Vec<Seat>, Claims)> {
    let mut claims = Claims::new();
    loop {
        let seats = machine.place_apart(demand, &taken)?;
        let wanted: BTreeSet<u32> = seats.iter().flat_map(|seat| &seat.own).copied().collect();
        claims.retain(|cpu, _| wanted.contains(cpu));
        for &cpu in &wanted {
            if claims.contains_key(&cpu) {
                continue;
            }
            let name = SocketAddr::from_abstract_name(format!("{layer}/{cpu}"));
            match name.and_then(|name| UnixDatagram::bind_addr(&name)) {
                Ok(claim) => drop(claims.insert(cpu, claim)),
                Err(_) => drop(taken.insert(cpu)),
            }
        }
        if claims.len() == wanted.len() {
            return Some((seats, claims));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::launch::Cpu;

    #[test]
    fn launches_that_outnumber_the_cores_spread_evenly() {
        let cpu = |number| Cpu { number, core: number, l3: 0, numa: 0, socket: 0 };
        let machine = Machine { cpus: (0..4).map(cpu).collect() };
        let demand = Demand { ranks: 2, cpus_per_rank: 1, job_cpus: 2, policy: Default::default() };
        let space = format!("slurmlink/test/{}", fastrand::u64(..));
        let launches = [(); 6].map(|()| take_seats_in(&space, &machine, &demand, &BTreeSet::new()));
        let mut ranks_on = [0; 4];
        for seat in launches.iter().flat_map(|(seats, _)| seats) {
            seat.bound.iter().for_each(|&cpu| ranks_on[cpu as usize] += 1);
        }
        assert_eq!(ranks_on, [3; 4]);
    }
}

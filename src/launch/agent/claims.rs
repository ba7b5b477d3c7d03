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

/// Seats on CPUs that no other launch has. If there are too few of those, they at least keep off
/// the CPUs that this agent has `in_use`; or else they are on any.
pub fn take_seats(
    machine: &Machine,
    demand: &Demand,
    in_use: &BTreeSet<u32>,
) -> (Vec<Seat>, Claims) {
    let (mut claims, mut taken) = (Claims::new(), in_use.clone());
    while let Some(seats) = machine.place_apart(demand, &taken) {
        let wanted: BTreeSet<u32> = seats.iter().flat_map(|seat| &seat.own).copied().collect();
        claims.retain(|cpu, _| wanted.contains(cpu));
        for &cpu in &wanted {
            if claims.contains_key(&cpu) {
                continue;
            }
            let name = SocketAddr::from_abstract_name(format!("slurmlink/cpu/{cpu}"));
            match name.and_then(|name| UnixDatagram::bind_addr(&name)) {
                Ok(claim) => drop(claims.insert(cpu, claim)),
                Err(_) => drop(taken.insert(cpu)),
            }
        }
        if claims.len() == wanted.len() {
            return (seats, claims);
        }
    }
    (machine.place_apart(demand, in_use).unwrap_or_else(|| machine.place(demand)), Claims::new())
}

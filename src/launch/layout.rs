//! Which node each rank goes on. A pure function of the allocation.

use super::Allocation;
use crate::values::{Error, Result};

/// Above the largest runs that any machine makes.
const MOST_RANKS: u32 = 1 << 24;

#[derive(Debug, PartialEq, Eq)]
pub struct Layout {
    /// The allocation's nodes that have ranks, by index.
    pub nodes: Vec<usize>,
    /// For each rank, an index into `nodes`.
    pub node_of_rank: Vec<u32>,
}

/// Fills the nodes' tasks in order, then their spare CPUs, and then, if allowed, all of them
/// evenly. Each node's ranks are consecutive.
pub fn spread(allocation: &Allocation, ranks: Option<u32>, oversubscribe: bool) -> Result<Layout> {
    let tasks: Vec<u32> = allocation.nodes.iter().map(|node| node.tasks).collect();
    let room =
        allocation.nodes.iter().map(|node| node.tasks.max(node.cpus / allocation.cpus_per_task));
    let room: Vec<u32> = room.collect();
    let total =
        |counts: &[u32]| counts.iter().fold(0, |sum: u32, &count| sum.saturating_add(count));
    let ranks = ranks.unwrap_or(total(&tasks));
    if !(1..=MOST_RANKS).contains(&ranks) {
        return Err(Error::invalid(format!(
            "a launch has from 1 to {MOST_RANKS} ranks, not {ranks}"
        )));
    }
    if ranks > total(&room) && !oversubscribe {
        return Err(Error::invalid(format!(
            "{ranks} ranks do not fit: job {} has CPUs for {}. Ask Slurm for more tasks, or add \
             --oversubscribe",
            allocation.job,
            total(&room),
        )));
    }

    let mut counts = vec![0; tasks.len()];
    let mut left = ranks;
    for limits in [&tasks, &room] {
        for (count, limit) in counts.iter_mut().zip(limits) {
            let more = (limit - *count).min(left);
            *count += more;
            left -= more;
        }
    }
    for node in (0..counts.len()).cycle().take(left as usize) {
        counts[node] += 1;
    }
    let nodes: Vec<usize> = (0..counts.len()).filter(|&node| counts[node] > 0).collect();
    let node_of_rank = nodes
        .iter()
        .zip(0..)
        .flat_map(|(&node, index)| std::iter::repeat_n(index, counts[node] as usize));
    Ok(Layout { node_of_rank: node_of_rank.collect(), nodes })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::launch::Node;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn ranks_follow_the_allocation_and_stay_within_its_cpus(
            shape in prop::collection::vec((1..6u32, 0..4u32), 1..6), each in 1..4u32, ranks in 1..40u32,
        ) {
            let node = |&(tasks, spare): &(u32, u32)| Node { name: String::new(), tasks, cpus: tasks * each + spare };
            let allocation =
                Allocation { job: 1, nodes: shape.iter().map(node).collect(), cpus_per_task: each, here: None };
            let on = |layout: &Layout, node| {
                layout.node_of_rank.iter().filter(|&&index| layout.nodes[index as usize] == node).count() as u32
            };

            let whole = spread(&allocation, None, false).unwrap();
            prop_assert!(allocation.nodes.iter().enumerate().all(|(index, node)| on(&whole, index) == node.tasks));

            let room: u32 = allocation.nodes.iter().map(|node| node.cpus / each).sum();
            prop_assert_eq!(spread(&allocation, Some(ranks), false).is_ok(), ranks <= room);
            let layout = spread(&allocation, Some(ranks), true).unwrap();
            prop_assert_eq!(layout.node_of_rank.len() as u32, ranks);
            let fits = |(index, node): (usize, &Node)| on(&layout, index) * each <= node.cpus;
            prop_assert!(ranks > room || allocation.nodes.iter().enumerate().all(fits));
        }
    }
}

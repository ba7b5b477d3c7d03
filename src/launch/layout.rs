//! Which node each rank goes on. A pure function of the allocation.

use std::collections::{BTreeMap, HashMap};

use super::{Allocation, Node};
use crate::values::{Error, Result};

/// Above the largest runs that any machine makes.
const MOST_RANKS: u32 = 1 << 24;

/// What the user has asked of the layout.
#[derive(Clone, Debug, Default)]
pub struct Wish {
    pub nodes: Option<u32>,
    pub per_node: Option<u32>,
    pub cpus_per_rank: Option<u32>,
    /// In order and perhaps repeated, each with how many ranks it takes in one turn.
    pub hosts: Vec<(String, Option<u32>)>,
    pub cyclic: bool,
    pub oversubscribe: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Layout {
    /// The allocation's nodes that have ranks, by index.
    pub nodes: Vec<usize>,
    /// For each rank, an index into `nodes`.
    pub node_of_rank: Vec<u32>,
    /// For each rank, which of its node's tasks it stands for.
    pub slot_of_rank: Vec<u32>,
}

impl Wish {
    /// Whether any free tasks will do.
    pub fn is_anywhere(&self) -> bool {
        self.nodes.is_none()
            && self.per_node.is_none()
            && self.cpus_per_rank.is_none()
            && self.hosts.is_empty()
            && !self.cyclic
    }
}

impl Layout {
    /// From each rank's node in the allocation, and its slot there.
    pub fn new(places: &[(usize, u32)]) -> Self {
        let mut index: BTreeMap<usize, u32> = places.iter().map(|&(node, _)| (node, 0)).collect();
        index.values_mut().zip(0..).for_each(|(index, number)| *index = number);
        Self {
            node_of_rank: places.iter().map(|(node, _)| index[node]).collect(),
            slot_of_rank: places.iter().map(|&(_, slot)| slot).collect(),
            nodes: index.into_keys().collect(),
        }
    }

    pub fn nodes(&self, allocation: &Allocation) -> Vec<Node> {
        self.nodes.iter().map(|&node| allocation.nodes[node].clone()).collect()
    }
}

/// Without hosts or a count per node, ranks fill the nodes' tasks, then their spare CPUs, and then,
/// if allowed, all of them evenly.
pub fn spread(allocation: &Allocation, ranks: Option<u32>, wish: &Wish) -> Result<Layout> {
    let (job, all) = (allocation.job, allocation.nodes.len());
    let nodes = allocation.nodes.get(..wish.nodes.map_or(all, |count| count as usize));
    let nodes = nodes.ok_or_else(|| Error::invalid(format!("job {job} has only {all} nodes")))?;
    let each = wish.cpus_per_rank.unwrap_or(allocation.cpus_per_task);
    let room = |node: &Node| {
        (node.cpus / each).max(if wish.cpus_per_rank.is_none() { node.tasks } else { 0 })
    };
    let (tasks, room): (Vec<u32>, Vec<u32>) =
        nodes.iter().map(|node| (node.tasks.min(room(node)), room(node))).unzip();

    // The nodes take these turns, again and again.
    let by_name: HashMap<&str, usize> =
        nodes.iter().enumerate().map(|(index, node)| (&*node.name, index)).collect();
    let named = |(host, count): &(String, Option<u32>)| {
        let node = by_name.get(&**host).or(by_name.get(host.split('.').next().unwrap_or(host)));
        let node =
            node.ok_or_else(|| Error::invalid(format!("{host} is not a node of job {job}")))?;
        Ok((*node, wish.per_node.or(*count).unwrap_or(1)))
    };
    let turns: Option<Vec<(usize, u32)>> = match (&wish.hosts[..], wish.per_node) {
        ([], None) => None,
        ([], Some(count)) => Some((0..nodes.len()).map(|node| (node, count)).collect()),
        (hosts, _) => Some(hosts.iter().map(named).collect::<Result<_>>()?),
    };
    let total = |counts: &mut dyn Iterator<Item = u32>| counts.fold(0, u32::saturating_add);
    let in_one_round = turns.as_ref().map(|turns| total(&mut turns.iter().map(|turn| turn.1)));
    let ranks = ranks.or(in_one_round).unwrap_or(total(&mut tasks.iter().copied()).max(1));
    if !(1..=MOST_RANKS).contains(&ranks) {
        return Err(Error::invalid(format!(
            "a launch has from 1 to {MOST_RANKS} ranks, not {ranks}"
        )));
    }
    let mut order: Vec<usize> = match turns {
        Some(turns) => repeated(turns.iter().copied().cycle()).take(ranks as usize).collect(),
        None => fill(&tasks, &room, ranks, wish.cyclic),
    };

    let mut counts = vec![0; nodes.len()];
    let mut next_slot = |node: usize| (node, (counts[node], counts[node] += 1).0);
    let mut places: Vec<(usize, u32)> = order.drain(..).map(&mut next_slot).collect();
    if wish.cyclic {
        places.sort_by_key(|&(_, slot)| slot);
    }
    match (0..nodes.len()).find(|&node| counts[node] > room[node]).filter(|_| !wish.oversubscribe) {
        Some(node) => Err(Error::invalid(format!(
            "{ranks} ranks do not fit: {} would get {}, and job {job} has CPUs for {} there and {} in all. \
             Ask Slurm for more tasks, or add --oversubscribe",
            nodes[node].name,
            counts[node],
            room[node],
            total(&mut room.iter().copied()),
        ))),
        None => Ok(Layout::new(&places)),
    }
}

fn repeated(turns: impl Iterator<Item = (usize, u32)>) -> impl Iterator<Item = usize> {
    turns.flat_map(|(node, count)| std::iter::repeat_n(node, count as usize))
}

/// Each rank's node, with a node's ranks together.
fn fill(tasks: &[u32], room: &[u32], ranks: u32, evenly: bool) -> Vec<usize> {
    let (mut counts, mut left) = (vec![0; tasks.len()], ranks);
    for (limits, evenly) in [(tasks, evenly), (room, evenly), (&vec![u32::MAX; tasks.len()], true)]
    {
        let mut before = u32::MAX;
        while left < std::mem::replace(&mut before, left) {
            for (count, limit) in counts.iter_mut().zip(limits) {
                let more = (limit - *count).min(left).min(if evenly { 1 } else { u32::MAX });
                (*count, left) = (*count + more, left - more);
            }
        }
    }
    repeated(counts.into_iter().enumerate()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn allocation(shape: &[(u32, u32)], each: u32) -> Allocation {
        let node = |(&(tasks, spare), n)| Node {
            name: format!("n{n}"),
            tasks,
            cpus: tasks * each + spare,
        };
        Allocation {
            job: 1,
            nodes: shape.iter().zip(0..).map(node).collect(),
            cpus_per_task: each,
            gpus_per_task: 0,
            here: None,
        }
    }

    #[test]
    fn wishes_are_followed() {
        let allocation = allocation(&[(3, 0), (1, 1), (2, 0)], 1);
        let nodes = |ranks, wish| {
            let layout = spread(&allocation, ranks, &wish).unwrap();
            layout
                .node_of_rank
                .iter()
                .map(|&index| layout.nodes[index as usize])
                .collect::<Vec<_>>()
        };
        assert_eq!(nodes(None, Wish { cyclic: true, ..Wish::default() }), [0, 1, 2, 0, 2, 0]);
        assert_eq!(nodes(Some(3), Wish { cyclic: true, ..Wish::default() }), [0, 1, 2]);
        assert_eq!(nodes(Some(5), Wish { per_node: Some(2), ..Wish::default() }), [0, 0, 1, 1, 2]);
        assert_eq!(
            nodes(None, Wish { cpus_per_rank: Some(2), nodes: Some(2), ..Wish::default() }),
            [0, 1]
        );
        let hosts = vec![("n2.site".into(), None), ("n0".into(), Some(2)), ("n2".into(), None)];
        assert_eq!(nodes(None, Wish { hosts, ..Wish::default() }), [2, 0, 0, 2]);
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn ranks_follow_the_allocation_and_stay_within_its_cpus(
            shape in prop::collection::vec((1..6u32, 0..4u32), 1..6), each in 1..4u32, ranks in 1..40u32, cyclic: bool,
        ) {
            let allocation = allocation(&shape, each);
            let on = |layout: &Layout, node| {
                layout.node_of_rank.iter().filter(|&&index| layout.nodes[index as usize] == node).count() as u32
            };
            let wish = Wish { cyclic, ..Wish::default() };
            let whole = spread(&allocation, None, &wish).unwrap();
            prop_assert!(allocation.nodes.iter().enumerate().all(|(index, node)| on(&whole, index) == node.tasks));

            let room: u32 = allocation.nodes.iter().map(|node| node.cpus / each).sum();
            prop_assert_eq!(spread(&allocation, Some(ranks), &wish).is_ok(), ranks <= room);
            let layout = spread(&allocation, Some(ranks), &Wish { oversubscribe: true, ..wish }).unwrap();
            prop_assert_eq!(layout.node_of_rank.len() as u32, ranks);
            let fits = |(index, node): (usize, &Node)| on(&layout, index) * each <= node.cpus;
            prop_assert!(ranks > room || allocation.nodes.iter().enumerate().all(fits));
        }
    }
}

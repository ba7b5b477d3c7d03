//! `PMI_process_mapping`: which node each rank is on.

use std::fmt::Write;

/// What fits in MPICH 4.0's buffer.
const LONGEST: usize = 673;

/// Blocks of (first node, node count, ranks on each). `None` if that would be too long, in which
/// case MPICH compares host names.
pub fn describe(node_of_rank: &[u32]) -> Option<String> {
    let runs: Vec<(u32, usize)> =
        node_of_rank.chunk_by(PartialEq::eq).map(|run| (run[0], run.len())).collect();
    let mut text = String::from("(vector");
    for block in runs.chunk_by(|before, after| *after == (before.0 + 1, before.1)) {
        let _ = write!(text, ",({},{},{})", block[0].0, block.len(), block[0].1);
        if text.len() >= LONGEST {
            return None;
        }
    }
    Some(text + ")")
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn equal_nodes_share_a_block() {
        assert_eq!(describe(&[0, 0, 0, 0, 1, 1, 1, 1, 2, 2]).unwrap(), "(vector,(0,2,4),(2,1,2))");
        assert_eq!(describe(&(0..400).map(|rank| rank * 7 % 11).collect::<Vec<_>>()), None);
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn the_blocks_give_back_the_layout(nodes in prop::collection::vec(0..4u32, 1..40)) {
            let text = describe(&nodes).unwrap();
            let numbers: Vec<u32> = text.split(['(', ')', ',']).filter_map(|field| field.parse().ok()).collect();
            let mut read = Vec::new();
            for block in numbers.chunks(3) {
                (block[0]..block[0] + block[1]).for_each(|node| read.extend(vec![node; block[2] as usize]));
            }
            prop_assert_eq!(read, nodes);
        }
    }
}

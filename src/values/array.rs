//! Which tasks a job array has.

use std::fmt;
use std::str::FromStr;

use super::{Error, digits};

/// The highest index that any site's MaxArraySize allows.
const LAST_INDEX: u32 = 4_000_000;

/// The indices of a job array, as `--array` gives them: `1-100`, `0-15:4,99` or `1-1000%20`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArraySpec {
    text: String,
    count: u32,
}

impl ArraySpec {
    /// How many different tasks it names.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// The tasks that it names, in order.
    pub fn indices(&self) -> Vec<u32> {
        indices(&self.text).unwrap_or_default()
    }
}

impl fmt::Display for ArraySpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl FromStr for ArraySpec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let count = indices(text).map(|indices| indices.len() as u32).ok_or_else(|| {
            Error::invalid(format!(
                "{text:.80} is not a list of indices from 0 to {LAST_INDEX} such as 1-100, \
                 0-15:4,99 or 1-1000%20"
            ))
        })?;
        Ok(Self { text: text.into(), count })
    }
}

fn indices(text: &str) -> Option<Vec<u32>> {
    let (list, throttle) = text.split_once('%').unwrap_or((text, "0"));
    digits::<u32>(throttle)?;
    // Ranges may overlap, but not so that there is no end to the work.
    let (mut named, mut room) = (Vec::new(), 4 * LAST_INDEX as usize);
    for item in list.split(',').filter(|item| !item.is_empty()) {
        let item = item.trim_start().replace(['[', ']'], "");
        let (first, rest) = item.split_once('-').unwrap_or((&item, &item));
        let (last, step) = rest.split_once(':').unwrap_or((rest, "1"));
        let (first, last, step): (usize, usize, usize) =
            (digits(first)?, digits(last)?, digits(step)?);
        if first > last || last > LAST_INDEX as usize || step == 0 {
            return None;
        }
        room = room.checked_sub((last - first) / step)?;
        named.resize(named.len().max(last + 1), false);
        named[first..=last].iter_mut().step_by(step).for_each(|index| *index = true);
    }
    (!named.is_empty())
        .then(|| (0..).zip(named).filter_map(|(index, named)| named.then_some(index)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::collections::BTreeSet;

    #[test]
    fn malformed_lists_are_refused() {
        for text in ["", "%2", "3-1", "1-5:0", "1:2", "a", "1-5%x", "0-4000001"] {
            assert!(text.parse::<ArraySpec>().is_err(), "{text}");
        }
    }

    #[test]
    fn endless_overlaps_are_refused() {
        assert!("0-4000000,".repeat(100_000).parse::<ArraySpec>().is_err());
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn overlapping_ranges_count_each_task_once(
            ranges in prop::collection::vec((0..60u32, 0..40u32, 1..5usize), 1..6),
        ) {
            let items: Vec<_> =
                ranges.iter().map(|(first, more, step)| format!("{first}-{}:{step}", first + more)).collect();
            let tasks: BTreeSet<_> =
                ranges.iter().flat_map(|&(first, more, step)| (first..=first + more).step_by(step)).collect();
            let array: ArraySpec = format!("{}%3", items.join(",")).parse().unwrap();
            prop_assert_eq!(array.count() as usize, tasks.len());
            prop_assert_eq!(array.indices(), Vec::from_iter(tasks));
        }
    }
}

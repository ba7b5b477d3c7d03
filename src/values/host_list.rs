//! Slurm's compact lists: host names (`n[1-3,07]`) and counts (`4(x2),3`).

use super::{Error, Result, digits};

/// Far more nodes than any cluster has.
const MOST_HOSTS: usize = 1 << 20;
const LONGEST_NAME: usize = 255;

/// The host names in `list`, in order and with any repeats.
pub fn expand(list: &str) -> Result<Vec<String>> {
    let mut inside = false;
    let patterns = list.split(|character: char| {
        inside = character == '[' || (inside && character != ']');
        !inside && (character == ',' || character.is_whitespace())
    });
    let mut hosts = Vec::new();
    for pattern in patterns.filter(|pattern| !pattern.is_empty()) {
        hosts.extend(expand_pattern(pattern, MOST_HOSTS - hosts.len()).ok_or_else(|| {
            Error::invalid(format!(
                "{pattern:.80} is not a host list such as n[1-4,7], of at most {MOST_HOSTS} hosts \
                 with names of at most {LONGEST_NAME} bytes"
            ))
        })?);
    }
    Ok(hosts)
}

fn expand_pattern(mut pattern: &str, room: usize) -> Option<Vec<String>> {
    let mut stems = vec![String::new()];
    while let Some((literal, rest)) = pattern.split_once('[') {
        let (ranges, rest) = rest.split_once(']').filter(|_| !literal.contains(']'))?;
        let mut numbers = Vec::new();
        for range in ranges.split(',') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let width = first.len();
            let (first, last): (usize, usize) = (digits(first)?, digits(last)?);
            let total = last.checked_sub(first)?.checked_add(numbers.len() + 1)?;
            let length = stems[0].len() + literal.len() + width;
            if total.checked_mul(stems.len())? > room || length > LONGEST_NAME {
                return None;
            }
            numbers.extend((first..=last).map(|number| format!("{literal}{number:0width$}")));
        }
        stems = stems
            .iter()
            .flat_map(|stem| numbers.iter().map(move |number| format!("{stem}{number}")))
            .collect();
        pattern = rest;
    }
    let is_short = |stem: &String| stem.len() + pattern.len() <= LONGEST_NAME;
    let fits = !pattern.contains(']') && stems.len() <= room && stems.iter().all(is_short);
    fits.then(|| stems.into_iter().map(|stem| stem + pattern).collect())
}

/// Ascending `numbers` as ranges: `1-3,7`.
pub fn ranges(numbers: &[u32]) -> String {
    let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [only] => only.to_string(),
        _ => format!("{}-{}", run[0], run[run.len() - 1]),
    });
    runs.collect::<Vec<_>>().join(",")
}

/// A host file's lines without their comments, however it was saved, and each one's number.
pub fn file_lines(text: &str) -> impl Iterator<Item = (&str, u32)> {
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    lines.map(|line| line.split('#').next().unwrap_or_default()).zip(1..)
}

/// A name's stem, and the width and value of the number that it ends in.
pub fn split_number(host: &str) -> (&str, usize, Option<u32>) {
    let stem = host.trim_end_matches(|c: char| c.is_ascii_digit());
    (stem, host.len() - stem.len(), digits(&host[stem.len()..]))
}

/// The reverse of [`expand`], with the order and any repeats kept.
pub fn compress(hosts: &[String]) -> String {
    let parts: Vec<_> = hosts.iter().map(|host| (split_number(host), host)).collect();
    let groups =
        parts.chunk_by(|(a, _), (b, _)| a.0 == b.0 && a.2.and(b.2).is_some()).map(|group| {
            let [((stem, ..), _), _, ..] = group else { return group[0].1.clone() };
            let runs = group
                .chunk_by(|(a, _), (b, _)| a.1 == b.1 && a.2.and_then(|a| a.checked_add(1)) == b.2);
            let runs = runs.map(|run| {
                let ends = [&run[0].1[stem.len()..], &run[run.len() - 1].1[stem.len()..]];
                ends[..run.len().min(2)].join("-")
            });
            format!("{stem}[{}]", runs.collect::<Vec<_>>().join(","))
        });
    groups.collect::<Vec<_>>().join(",")
}

/// The numbers in a run-length list such as `4(x2),3`, one for each node.
#[cfg(feature = "launch")]
pub fn expand_counts(list: &str) -> Result<Vec<u32>> {
    let mut counts = Vec::new();
    for item in list.split(',') {
        let (count, times) =
            item.strip_suffix(')').and_then(|item| item.split_once("(x")).unwrap_or((item, "1"));
        match (digits::<u32>(count), digits::<usize>(times)) {
            (Some(count), Some(times)) if (1..=MOST_HOSTS - counts.len()).contains(&times) => {
                counts.resize(counts.len() + times, count);
            }
            _ => return Err(Error::invalid(format!("{list:?} is not a list such as 4(x2),3"))),
        }
    }
    Ok(counts)
}

/// The reverse of [`expand_counts`].
#[cfg(feature = "launch")]
pub fn compress_counts(counts: &[u32]) -> String {
    let runs = counts.chunk_by(PartialEq::eq).map(|run| match run {
        [count] => count.to_string(),
        _ => format!("{}(x{})", run[0], run.len()),
    });
    runs.collect::<Vec<_>>().join(",")
}

#[cfg(all(test, feature = "launch"))]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn padding_and_several_brackets() {
        let hosts = expand("n[09-10,7],login r[1-2]c[0-1]-ib").unwrap().join(" ");
        assert_eq!(hosts, "n09 n10 n7 login r1c0-ib r1c1-ib r2c0-ib r2c1-ib");
    }

    #[test]
    fn malformed_and_huge_lists_are_refused() {
        for list in ["n[", "n]", "n[]", "n[2-1]", "n[a]", "n[0-99999999999]", "[0-9999][0-9999]"] {
            assert!(expand(list).is_err(), "{list}");
        }
        for list in ["2(x0)", "", "4(x", "4(2)", "1(x99999999)"] {
            assert!(expand_counts(list).is_err(), "{list}");
        }
    }

    #[test]
    fn endless_names_are_refused() {
        let long = "0".repeat(70_000);
        for list in
            [format!("n[{long}1]"), format!("{long}[1-999999]"), format!("[1-999999]{long}")]
        {
            assert!(expand(&list).is_err());
        }
        assert!(expand(&format!("{}[9-10]", &long[..254])).is_err());
    }

    proptest! {
            #![proptest_config(crate::values::seeded())]

            #[test]
            fn ranges_keep_their_order_and_width(
                groups in prop::collection::vec(("[a-z]{1,4}", 0..200usize, 0..9usize, 1..5usize), 1..5),
            ) {
                let (mut patterns, mut hosts) = (Vec::new(), Vec::new());
                for (stem, first, more, width) in groups {
                    patterns.push(format!("{stem}[{first:0width$}-{:0width$}]", first + more));
                    hosts.extend((first..=first + more).map(|n| format!("{stem}{n:0width$}")));
                }
                prop_assert_eq!(&expand(&compress(&hosts)).unwrap(), &hosts);
    prop_assert_eq!(expand(&patterns.join(",")).unwrap(), hosts);
            }

            #[test]
            fn no_host_keeps_a_bracket(list in "[n0-2,\\[\\]-]{0,12}") {
                let hosts = expand(&list).unwrap_or_default();
                prop_assert!(hosts.iter().all(|host| !host.is_empty() && !host.contains(['[', ']', ','])));
            }

            #[test]
            fn runs_expand(runs in prop::collection::vec((0..500u32, 1..9usize), 1..6)) {
                let items: Vec<_> = runs.iter().map(|(count, times)| format!("{count}(x{times})")).collect();
                let counts: Vec<_> = runs.iter().flat_map(|&(count, times)| vec![count; times]).collect();
                prop_assert_eq!(&expand_counts(&compress_counts(&counts)).unwrap(), &counts);
                prop_assert_eq!(expand_counts(&items.join(",")).unwrap(), counts);
            }
        }
}

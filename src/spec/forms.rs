//! The forms that options' values take.
//!
//! The numbers here are Slurm's. They travel between releases, so they are the same in all.

use std::ffi::{OsStr, OsString};
use std::str::FromStr;

use slurm_sys::Release;

use crate::values::{ArraySpec, Error, Result, TimeLimit, digits, signal_number};

pub mod flag {
    pub const KILL_ON_INVALID_DEPENDENCY: u64 = 1;
    pub const KEEP_ON_INVALID_DEPENDENCY: u64 = 1 << 1;
    pub const ENFORCE_BINDING: u64 = 1 << 4;
    pub const SPREAD_JOB: u64 = 1 << 8;
    pub const USE_MIN_NODES: u64 = 1 << 9;
    pub const DISABLE_BINDING: u64 = 1 << 19;
    pub const EXTERNAL: u64 = 1 << 24;
    pub const ONE_TASK_PER_SHARING: u64 = 1 << 38;
    pub const MANY_TASKS_PER_SHARING: u64 = 1 << 39;
    pub const STEP_MANAGER: u64 = 1 << 41;
    pub const SPREAD_SEGMENTS: u64 = 1 << 43;
    pub const CONSOLIDATE_SEGMENTS: u64 = 1 << 44;
    pub const EXPEDITED_REQUEUE: u64 = 1 << 45;
}

/// An option's value, if it has one, and the release that is to take it.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub given: Option<&'a OsStr>,
    pub release: Release,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NodeCounts {
    pub least: u32,
    /// 0 is no limit.
    pub most: u32,
    /// If only some of the counts between them will do.
    pub list: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WarningSignal {
    pub signal: u16,
    pub seconds: u16,
    pub flags: u16,
}

pub const PROFILES: [(&str, u32); 4] = [("Energy", 2), ("Lustre", 8), ("Network", 16), ("Task", 4)];

pub(super) fn find<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|&(_, value)| value)
}

/// What `word` means in `table`, or an error that lists the words there are.
pub fn choose<T: Copy>(table: &[(&str, T)], word: &str) -> Result<T> {
    find(table, word).ok_or_else(|| {
        let names: Vec<_> =
            table.iter().map(|(name, _)| *name).filter(|name| !name.is_empty()).collect();
        Error::invalid(format!("{word:?} is not one of {}", names.join(", ")))
    })
}

/// `strtol`'s idea of a number that cannot be negative.
fn number<T: FromStr>(text: &str) -> Option<T> {
    let text = text.trim_start();
    digits(text.strip_prefix('+').unwrap_or(text))
}

/// A number with an optional `k` or `m`.
fn scaled(text: &str) -> Option<u32> {
    let (text, shift) = match text.trim_end().as_bytes().last()? {
        b'k' | b'K' => (&text[..text.trim_end().len() - 1], 10),
        b'm' | b'M' => (&text[..text.trim_end().len() - 1], 20),
        _ => (text.trim_end(), 0),
    };
    number::<u32>(text)?.checked_mul(1 << shift).filter(|&count| count <= i32::MAX as u32)
}

/// The first of `2` or `2-4`; `None` within for `*` or nothing, which mean any.
fn lower_bound(text: &str) -> Option<Option<u16>> {
    if text.is_empty() || text.starts_with('*') {
        return Some(None);
    }
    let (least, most) = text.split_once('-').unwrap_or((text, "1"));
    scaled(most).and(scaled(least)?.try_into().ok()).map(Some)
}

impl Value<'_> {
    pub fn text(self) -> Option<OsString> {
        Some(self.given.unwrap_or_default().into())
    }

    /// For values that slurmlink takes apart, which are ASCII in any working job.
    pub fn string(self) -> String {
        self.given.unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(super) fn read<T>(self, expected: &str, read: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let text = self.string();
        read(&text).ok_or_else(|| Error::invalid(format!("{text:?} is not {expected}")))
    }

    pub fn parsed<T: FromStr<Err = Error>>(self) -> Result<Option<T>> {
        self.string().parse().map(Some)
    }

    pub fn count<T: FromStr>(self) -> Result<Option<T>> {
        let positive =
            |text: &str| number::<i32>(text).filter(|&count| count > 0).and(number(text));
        self.read("a count of 1 or more that Slurm can hold", positive).map(Some)
    }

    pub fn number<T: FromStr + PartialOrd>(self, most: T) -> Result<Option<T>> {
        self.read("a whole number that this option can take", |text| {
            number(text).filter(|found| *found <= most)
        })
        .map(Some)
    }

    /// The number, or `default` if there is no value.
    pub fn number_or<T: FromStr + PartialOrd>(self, default: T, most: T) -> Result<Option<T>> {
        if self.given.is_none() { Ok(Some(default)) } else { self.number(most) }
    }

    pub fn choice<T: Copy>(self, table: &[(&str, T)]) -> Result<T> {
        choose(table, &self.string())
    }

    pub fn seconds(self) -> Result<Option<u32>> {
        Ok(Some(TimeLimit::parse_seconds(&self.string())?.unwrap_or(u32::MAX)))
    }

    pub fn file(self) -> Option<OsString> {
        if self.string().eq_ignore_ascii_case("none") {
            Some("/dev/null".into())
        } else {
            self.text()
        }
    }

    pub fn lower_bound(self) -> Result<Option<u16>> {
        self.read("a count such as 2", lower_bound)
    }

    /// `SOCKETS[:CORES[:THREADS]]`.
    pub fn node_shape(self) -> Result<[Option<u16>; 3]> {
        self.read("sockets, cores and threads, such as 2:8:*", |text| {
            let mut fields = text.split(':');
            let mut next = || lower_bound(fields.next().unwrap_or_default());
            Some([next()?, next()?, next()?])
        })
    }

    pub fn node_counts(self) -> Result<Option<NodeCounts>> {
        let counts = |text: &str| {
            if text.contains([',', ':']) && self.release >= Release::V23_02 {
                let mut sizes = text.parse::<ArraySpec>().ok()?.indices();
                // With a step, Slurm leaves out the range's own end.
                let end =
                    text.split_once(':').and_then(|(range, _)| digits(range.split_once('-')?.1));
                sizes.retain(|&size| Some(size) != end);
                let list = Some(crate::values::host_list::ranges(&sizes));
                return Some(NodeCounts { least: *sizes.first()?, most: *sizes.last()?, list });
            }
            let (least, most) = text.split_once('-').unwrap_or((text, text));
            let least = if least.is_empty() && !most.is_empty() { 1 } else { scaled(least)? };
            let most = if most.is_empty() { 0 } else { scaled(most)? };
            (most == 0 || least <= most).then_some(NodeCounts { least, most, list: None })
        };
        self.read("a number of nodes such as 4, or a range such as 2-8", counts).map(Some)
    }

    pub fn nice(self) -> Result<Option<i32>> {
        let nice = |text: &str| {
            text.trim().parse::<i32>().ok().filter(|nice| nice.unsigned_abs() < i32::MAX as u32 - 1)
        };
        if self.given.is_none() {
            Ok(Some(100))
        } else {
            self.read("a whole number", nice).map(Some)
        }
    }

    pub fn priority(self) -> Result<Option<u32>> {
        const TOP: u32 = u32::MAX - 2;
        if self.string().eq_ignore_ascii_case("top") { Ok(Some(TOP)) } else { self.number(TOP) }
    }

    /// `COUNT[@TIME]`.
    pub fn at_time(self) -> Result<(Option<u32>, Option<u32>)> {
        let text = self.string();
        let (count, time) =
            text.split_once('@').map_or((&*text, None), |(count, time)| (count, Some(time)));
        let part = |text| Value { given: Some(OsStr::new(text)), ..self };
        Ok((part(count).count()?, time.map(|time| part(time).seconds()).transpose()?.flatten()))
    }

    pub fn memory_update(self) -> Result<Option<(u16, u16)>> {
        let (margin, delay) = self.at_time()?;
        let both = |_: &str| {
            Some((
                margin?.try_into().ok()?,
                delay?.div_ceil(60).try_into().ok().filter(|&minutes| minutes > 0)?,
            ))
        };
        self.read("a margin and a delay, such as 20@10", both).map(Some)
    }

    pub fn open_mode(self) -> Result<Option<u8>> {
        self.read("append or truncate", |text| find(&[("a", 1), ("t", 2)], text.get(..1)?))
            .map(Some)
    }

    pub fn shared(self) -> Result<Option<u16>> {
        let kinds = [
            ("", 0),
            ("exclusive", 0),
            ("oversubscribe", 1),
            ("user", 2),
            ("mcs", 3),
            ("topo", 4),
            ("allocation", 0),
        ];
        let known = 5
            + usize::from(self.release >= Release::V24_05)
            + usize::from(self.release >= Release::V26_05);
        self.choice(&kinds[..known]).map(Some)
    }

    /// `flags` with these `--gres-flags` in place of any earlier ones.
    pub fn gres_flags(self, flags: u64) -> Result<u64> {
        use flag::*;
        let names = [
            ("disable-binding", DISABLE_BINDING),
            ("enforce-binding", ENFORCE_BINDING),
            ("multiple-tasks-per-sharing", MANY_TASKS_PER_SHARING),
            ("one-task-per-sharing", ONE_TASK_PER_SHARING),
        ];
        let given = self.read("flags such as enforce-binding", |text| {
            match self.release >= Release::V23_11 {
                true => text.split(',').try_fold(0, |all, word| Some(all | find(&names, word)?)),
                false => find(&names[..2], text),
            }
        })?;
        let opposed =
            [DISABLE_BINDING | ENFORCE_BINDING, MANY_TASKS_PER_SHARING | ONE_TASK_PER_SHARING];
        self.read("flags that can be used together", |_| {
            opposed.iter().all(|&pair| given & pair != pair).then_some(())
        })?;
        Ok(flags & !(DISABLE_BINDING | ENFORCE_BINDING | ONE_TASK_PER_SHARING) | given)
    }

    /// Until Slurm 25.05 the option adds to `earlier` ones.
    pub fn mail_type(self, earlier: u16) -> Result<u16> {
        let kinds = [
            ("BEGIN", 1),
            ("END", 2),
            ("FAIL", 4),
            ("REQUEUE", 8),
            ("TIME_LIMIT", 0x10),
            ("TIME_LIMIT_90", 0x20),
            ("TIME_LIMIT_80", 0x40),
            ("TIME_LIMIT_50", 0x80),
            ("STAGE_OUT", 0x100),
            ("ARRAY_TASKS", 0x200),
            ("INVALID_DEPEND", 0x400),
            ("ALL", 0x50f),
            ("NONE", 0),
        ];
        let given = self.read("a list of events such as END,FAIL", |text| {
            let (known, unknown): (Vec<_>, Vec<_>) =
                text.split(',').partition(|word| find(&kinds, word).is_some());
            let bits: Vec<u16> = known.iter().filter_map(|word| find(&kinds, word)).collect();
            let all = bits.iter().copied().reduce(|all, bit| all | bit)?;
            unknown
                .iter()
                .for_each(|word| tracing::warn!("--mail-type: {word:?} is ignored, as by sbatch"));
            Some(if bits.contains(&0) { 0 } else { all })
        })?;
        Ok(if self.release < Release::V25_05 { earlier | given } else { given })
    }

    pub fn profile(self) -> Result<u32> {
        let text = self.string().to_ascii_lowercase();
        let named = PROFILES
            .iter()
            .filter(|(name, _)| text.contains(&name.to_ascii_lowercase()))
            .map(|(_, bit)| bit)
            .sum();
        let profile = if text.contains("none") {
            1
        } else if text.contains("all") {
            u32::MAX
        } else {
            named
        };
        self.read("all, none, or a list of energy, task, lustre and network", |_| {
            (profile != 0).then_some(profile)
        })
    }

    pub fn accounting_frequency(self) -> Result<Option<String>> {
        let valid = |item: &str| {
            let (kind, seconds) = item.split_once('=').unwrap_or(("task", item));
            ["task", "energy", "network", "filesystem"].contains(&&*kind.to_ascii_lowercase())
                && digits::<u32>(seconds).is_some()
        };
        self.read("a list such as task=30,energy=60", |text| {
            text.split(',').all(valid).then(|| Some(text.into()))
        })
    }

    pub fn warning_signal(self) -> Result<Option<WarningSignal>> {
        self.read("a signal and its notice in seconds, such as B:USR1@60", |text| {
            let (to, rest) = text.split_once(':').unwrap_or(("", text));
            let flags = find(&[("", 0), ("B", 1), ("R", 0x100), ("BR", 0x101), ("RB", 0x101)], to)?;
            let (signal, seconds) = rest.split_once('@').unwrap_or((rest, "60"));
            Some(Some(WarningSignal {
                signal: signal_number(signal).ok()?,
                seconds: digits(seconds)?,
                flags,
            }))
        })
    }

    pub fn user(self) -> Result<Option<u32>> {
        let known = |name: &str| {
            nix::unistd::User::from_name(name).ok().flatten().map(|user| user.uid.as_raw())
        };
        self.read("a user", |text| known(text).or(digits(text))).map(Some)
    }

    pub fn group(self) -> Result<Option<u32>> {
        let known = |name: &str| {
            nix::unistd::Group::from_name(name).ok().flatten().map(|group| group.gid.as_raw())
        };
        self.read("a group", |text| known(text).or(digits(text))).map(Some)
    }

    pub fn umask(self) -> Result<Option<u32>> {
        let radix = |text: &str| if text.starts_with('0') { 8 } else { 10 };
        self.read("a umask such as 027", |text| {
            u32::from_str_radix(text, radix(text)).ok().filter(|&mask| mask <= 0o777)
        })
        .map(Some)
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use proptest::prelude::*;

    pub fn value(text: &str) -> Value<'_> {
        Value { given: Some(OsStr::new(text)), release: Release::V24_11 }
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn node_counts_are_in_order_or_refused(text in "[0-9k,: é-]{0,6}") {
            if let Ok(Some(NodeCounts { least, most, .. })) = value(&text).node_counts() {
                prop_assert!(most == 0 || least <= most);
            }
        }
    }
}

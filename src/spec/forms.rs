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

#[derive(Clone, Debug, PartialEq)]
pub struct NodeCounts {
    pub least: u32,
    /// 0 is no limit.
    pub most: u32,
    /// If only some of the counts between them will do.
    pub list: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Distribution {
    pub code: u32,
    pub plane_size: Option<u16>,
    /// As `SLURM_DISTRIBUTION` has it.
    pub name: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MemoryBinding {
    pub flags: u16,
    pub list: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WarningSignal {
    pub signal: u16,
    pub seconds: u16,
    pub flags: u16,
}

/// The least, the most and the governor: each Slurm's code and its name.
#[derive(Clone, Debug, PartialEq)]
pub struct CpuFrequency(pub [Option<(u32, String)>; 3]);

const MEMORY_BINDINGS: [(&str, u16); 8] = [
    ("verbose", 0x01),
    ("prefer", 0x80),
    ("sort", 0x40),
    ("none", 0x02),
    ("rank", 0x04),
    ("local", 0x20),
    ("map_mem", 0x08),
    ("mask_mem", 0x10),
];

pub const PROFILES: [(&str, u32); 4] = [("Energy", 2), ("Lustre", 8), ("Network", 16), ("Task", 4)];

impl Distribution {
    pub fn arbitrary() -> Self {
        Self { code: 3, plane_size: None, name: "arbitrary".into() }
    }

    pub fn is_arbitrary(&self) -> bool {
        self.code & 0xffff == 3
    }
}

impl MemoryBinding {
    pub fn has(&self, name: &str) -> bool {
        find(&MEMORY_BINDINGS, name).is_some_and(|bit| self.flags & bit != 0)
    }

    /// As `SLURM_MEM_BIND` has it.
    pub fn name(&self) -> String {
        let names: Vec<_> =
            MEMORY_BINDINGS.iter().map(|(name, _)| *name).filter(|name| self.has(name)).collect();
        names.join(",") + &self.list.as_ref().map(|list| format!(":{list}")).unwrap_or_default()
    }
}

fn find<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|&(_, value)| value)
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

    fn read<T>(self, expected: &str, read: impl FnOnce(&str) -> Option<T>) -> Result<T> {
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
        let names: Vec<_> =
            table.iter().map(|(name, _)| *name).filter(|name| !name.is_empty()).collect();
        self.read(&format!("one of {}", names.join(", ")), |text| find(table, text))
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

    pub fn distribution(self) -> Result<Option<Distribution>> {
        self.read("a distribution such as block, cyclic:fcyclic or plane=4", |text| {
            let text = text.to_ascii_lowercase();
            let (levels, packing) = text.split_once(',').unwrap_or((&text, ""));
            if let Some(size) = text.strip_prefix("plane=") {
                let plane_size = Some(digits(size).filter(|&size| size > 0)?);
                return Some(Some(Distribution { code: 4, plane_size, name: "plane".into() }));
            }
            let mut names: Vec<&str> = Vec::new();
            for (level, word) in levels.split(':').enumerate() {
                names.push(match word {
                    "*" => *["block", "cyclic", names.last().unwrap_or(&"")].get(level)?,
                    "hostfile" => "arbitrary",
                    _ => word,
                });
            }
            let (mut code, mut name) = match names[..] {
                ["arbitrary"] => (3, names.join("")),
                ["pack" | "nopack"] if packing.is_empty() => (0x2000, String::new()),
                [nodes, ..] if names.len() <= 3 && nodes != "fcyclic" => {
                    let kinds = names
                        .iter()
                        .map(|name| find(&[("cyclic", 1), ("block", 2), ("fcyclic", 3)], name));
                    (
                        kinds
                            .zip([0, 4, 8])
                            .map(|(kind, shift)| Some(kind? << shift))
                            .sum::<Option<u32>>()?,
                        names.join(":"),
                    )
                }
                _ => return None,
            };
            let packing = if name.is_empty() { names[0] } else { packing };
            if !packing.is_empty() {
                code |= find(&[("pack", 0x80_0000), ("nopack", 0x40_0000)], packing)?;
                name = [&name, packing].join(if name.is_empty() { "" } else { "," });
            }
            Some(Some(Distribution { code, plane_size: None, name }))
        })
    }

    /// `earlier` bindings keep the flags that this one does not replace.
    pub fn memory_binding(self, earlier: Option<&MemoryBinding>) -> Result<Option<MemoryBinding>> {
        const PLACES: u16 = 0x3e;
        self.read("a binding such as local, or map_mem:0,1", |text| {
            let (words, list) = text
                .split_once([':', '='])
                .map_or((text, None), |(words, list)| (words, Some(list)));
            let mut flags = earlier.map_or(0, |binding| binding.flags);
            for word in words.split(',') {
                if let Some(bit) = find(&[("q", 0x01), ("quiet", 0x01), ("nosort", 0x40)], word) {
                    flags &= !bit;
                    continue;
                }
                let short =
                    [("v", 0x01), ("p", 0x80), ("no", 0x02), ("mapmem", 0x08), ("maskmem", 0x10)];
                let bit = find(&MEMORY_BINDINGS, word).or(find(&short, word))?;
                flags = if bit & PLACES == 0 { flags | bit } else { flags & !PLACES | bit };
            }
            let repeated = |item: &str| {
                let (item, times) = item.split_once('*').unwrap_or((item, "1"));
                Some(vec![item; digits::<u16>(times)?.into()].join(","))
            };
            let list = match list {
                Some(list) => {
                    Some(list.split(',').map(repeated).collect::<Option<Vec<_>>>()?.join(","))
                }
                None => None,
            };
            let sorts = flags & 0x40 != 0 && self.release >= Release::V25_11;
            (list.is_some() == (flags & 0x18 != 0) && !sorts)
                .then_some(Some(MemoryBinding { flags, list }))
        })
    }

    /// `GOVERNOR`, `FREQUENCY` or `LEAST-MOST[:GOVERNOR]`.
    pub fn cpu_frequency(self) -> Result<Option<CpuFrequency>> {
        const SPEEDS: [(&str, u32, &str); 5] = [
            ("lo", 0x8000_0001, "Low"),
            ("him1", 0x8000_0004, "Highm1"),
            ("highm1", 0x8000_0004, "Highm1"),
            ("hi", 0x8000_0003, "High"),
            ("med", 0x8000_0002, "Medium"),
        ];
        const GOVERNORS: [(&str, u32, &str); 6] = [
            ("co", 0x8800_0000, "Conservative"),
            ("perf", 0x8200_0000, "Performance"),
            ("pow", 0x8100_0000, "PowerSave"),
            ("user", 0x8080_0000, "UserSpace"),
            ("onde", 0x8400_0000, "OnDemand"),
            ("sche", 0x8040_0000, "SchedUtil"),
        ];
        let named = |table: &[(&str, u32, &str)], word: &str| {
            let found =
                table.iter().find(|(start, ..)| word.to_ascii_lowercase().starts_with(start));
            found.map(|&(_, code, name)| (code, name.to_owned()))
        };
        let speed = |word: &str| {
            named(&SPEEDS, word)
                .or_else(|| Some((digits(word).filter(|&khz| khz > 0)?, word.into())))
        };
        self.read("a frequency such as high, 2400000 or low-high:ondemand", |text| {
            let (speeds, governor) = text
                .split_once(':')
                .map_or((text, None), |(speeds, governor)| (speeds, Some(governor)));
            let parts = match (speeds.split_once('-'), governor) {
                (None, None) => named(&GOVERNORS, text)
                    .map(|governor| [None, None, Some(governor)])
                    .or_else(|| Some([None, Some(speed(text)?), None]))?,
                (Some((least, most)), _) => {
                    let (least, most) =
                        speed(least).zip(speed(most)).filter(|(least, most)| least.0 <= most.0)?;
                    [
                        Some(least),
                        Some(most),
                        match governor {
                            Some(name) => Some(named(&GOVERNORS, name)?),
                            None => None,
                        },
                    ]
                }
                (None, Some(_)) => return None,
            };
            Some(Some(CpuFrequency(parts)))
        })
    }

    pub fn gpu_binding(self) -> Result<Option<String>> {
        self.read("a binding such as closest, single:1 or map_gpu:0,1", |text| {
            is_binding(text, self.release).then(|| Some(text.into()))
        })
    }

    pub fn tres_binding(self) -> Result<Option<String>> {
        let valid = |item: &str| {
            item.strip_prefix("gres/")
                .and_then(|rest| rest.split_once(':'))
                .is_some_and(|(_, how)| is_binding(how, self.release))
        };
        self.read("bindings such as gres/gpu:closest", |text| {
            text.split('+').all(valid).then(|| Some(text.into()))
        })
    }

    pub fn gpu_frequency(self) -> Result<Option<String>> {
        let valid = |item: &str| {
            let speed = item.strip_prefix("memory=").unwrap_or(item);
            item == "verbose"
                || ["low", "medium", "high", "highm1"].contains(&speed)
                || digits::<u64>(speed).is_some()
        };
        self.read("a frequency such as high or memory=low,1200", |text| {
            text.split(',').all(valid).then(|| Some(text.into()))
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

fn is_binding(text: &str, release: Release) -> bool {
    let text = text.strip_prefix("verbose,").unwrap_or(text);
    let list = |list: &str| {
        !list.is_empty() && list.chars().all(|c| c.is_ascii_hexdigit() || "xX,*".contains(c))
    };
    match text.split_once(':') {
        None => ["closest", "none"].iter().any(|word| text.eq_ignore_ascii_case(word)),
        Some(("map_gpu" | "mask_gpu", items)) => list(items),
        Some(("map" | "mask", items)) => release >= Release::V23_11 && list(items),
        Some(("per_task" | "single", count)) => digits::<u32>(count).is_some(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn value(text: &str) -> Value<'_> {
        Value { given: Some(OsStr::new(text)), release: Release::V24_11 }
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn a_distributions_name_reads_back_as_itself(text in r"(block|cyclic|\*)(:(block|cyclic|fcyclic|\*)){0,2}(,(no)?pack)?") {
            let distribution = value(&text).distribution().unwrap().unwrap();
            prop_assert_eq!(value(&distribution.name).distribution().unwrap().unwrap(), distribution);
        }

        #[test]
        fn a_memory_bindings_name_reads_back_as_itself(text in r"(v,)?(p,)?(local|rank|no|map_mem:[0-3](\*[1-3])?(,[0-3])*)") {
            let binding = value(&text).memory_binding(None).unwrap().unwrap();
            prop_assert_eq!(value(&binding.name()).memory_binding(None).unwrap().unwrap(), binding);
        }

        #[test]
        fn node_counts_are_in_order_or_refused(text in "[0-9k,: é-]{0,6}") {
            if let Ok(Some(NodeCounts { least, most, .. })) = value(&text).node_counts() {
                prop_assert!(most == 0 || least <= most);
            }
        }
    }
}

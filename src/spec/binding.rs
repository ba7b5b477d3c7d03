//! The forms of the options that place tasks on hardware and set its speed.

use slurm_sys::Release;

use super::forms::{Value, find};
use super::request::Site;
use crate::values::{Error, Result, digits};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Distribution {
    pub code: u32,
    pub plane_size: Option<u16>,
    /// As `SLURM_DISTRIBUTION` has it.
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MemoryBinding {
    pub flags: u16,
    pub list: Option<String>,
}

/// The least, the most and the governor: each Slurm's code and its name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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

const GOVERNORS: [(&str, u32, &str); 6] = [
    ("co", 0x8800_0000, "Conservative"),
    ("perf", 0x8200_0000, "Performance"),
    ("pow", 0x8100_0000, "PowerSave"),
    ("user", 0x8080_0000, "UserSpace"),
    ("onde", 0x8400_0000, "OnDemand"),
    ("sche", 0x8040_0000, "SchedUtil"),
];

impl CpuFrequency {
    /// From 23.11 a range needs a governor, which may be the site's `CpuFreqDef`.
    pub fn govern(&mut self, site: &Site) -> Result<()> {
        let Self([least, _, governor]) = self;
        if least.is_some() && site.release >= Release::V23_11 {
            let default = GOVERNORS.iter().find(|(_, code, _)| *code == site.default_governor);
            *governor = governor.take().or(default.map(|&(_, code, name)| (code, name.into())));
            if governor.as_ref().is_none_or(|(_, name)| name == "UserSpace") {
                return Err(Error::invalid(
                    "a range needs a governor other than userspace, as in low-high:ondemand",
                ));
            }
        }
        match governor {
            Some((code, _)) if *code & site.governors & !(1 << 31) == 0 => {
                Err(Error::invalid("this site's CpuFreqGovernors lacks that governor"))
            }
            _ => Ok(()),
        }
    }
}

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

impl Value<'_> {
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
            let for_one_speed =
                named(&GOVERNORS, "user").filter(|_| self.release >= Release::V23_11);
            let parts = match (speeds.split_once('-'), governor) {
                (None, None) => named(&GOVERNORS, text)
                    .map(|governor| [None, None, Some(governor)])
                    .or_else(|| Some([None, Some(speed(text)?), for_one_speed]))?,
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
                (None, Some(name)) => [
                    None,
                    Some(speed(speeds)?),
                    Some(
                        for_one_speed
                            .filter(|only| named(&GOVERNORS, name).as_ref() == Some(only))?,
                    ),
                ],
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
    use crate::spec::forms::tests::value;
    use proptest::prelude::*;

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
    }
}

//! Amounts of memory.

use std::str::FromStr;

use super::{Error, digits};

/// An amount of memory or disk, in whole mebibytes as Slurm counts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Memory(u64);

impl Memory {
    /// This many mebibytes.
    pub fn mib(count: u32) -> Self {
        Self(count.into())
    }

    /// This many gibibytes.
    pub fn gib(count: u32) -> Self {
        Self(u64::from(count) << 10)
    }

    /// The amount in mebibytes.
    pub fn as_mib(self) -> u64 {
        self.0
    }
}

/// Reads sbatch's forms: `500` (mebibytes), `4G`, `4GB`, and likewise `K`, `M` and `T`.
impl FromStr for Memory {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (count, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let mib = digits::<u64>(count).and_then(|count| match &*unit.to_ascii_uppercase() {
            "K" | "KB" => Some(count.div_ceil(1 << 10)),
            "" | "M" | "MB" => Some(count),
            "G" | "GB" => count.checked_mul(1 << 10),
            "T" | "TB" => count.checked_mul(1 << 20),
            _ => None,
        });
        // Slurm uses the top bit as a flag.
        mib.filter(|mib| mib >> 63 == 0).map(Self).ok_or_else(|| {
            Error::invalid(format!("{text:?} is not a whole amount such as 500M or 4G"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn fractions_signs_and_overflow_are_refused() {
        for text in ["", "G", "1.5G", "-1", "4GiB", "4 G", "9999999999999999T"] {
            assert!(text.parse::<Memory>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn units_scale_and_round_up(count: u32, unit in "[kKmMgGtT][bB]?") {
            let power = "KMGT".find(&unit[..1].to_uppercase()).unwrap();
            let kib = u64::from(count) << (10 * power);
            let memory: Memory = format!("{count}{unit}").parse().unwrap();
            prop_assert_eq!(memory.as_mib(), kib.div_ceil(1024));
        }
    }
}

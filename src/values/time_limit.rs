//! Lengths of time as Slurm writes them.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use super::{Error, digits};

/// How long a job may run. Slurm counts whole minutes, so seconds round up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TimeLimit {
    /// This many minutes.
    Minutes(u32),
    /// No limit.
    Unlimited,
}

impl TimeLimit {
    /// The limit in minutes, if there is one.
    pub fn minutes(self) -> Option<u32> {
        match self {
            Self::Minutes(minutes) => Some(minutes),
            Self::Unlimited => None,
        }
    }

    /// Writes `length` as squeue does: `5:07`, `1:05:07` or `2-01:05:07`.
    pub fn clock(length: Duration) -> String {
        let all = length.as_secs();
        match (all / 86_400, all / 3600 % 24, all / 60 % 60, all % 60) {
            (0, 0, m, s) => format!("{m}:{s:02}"),
            (0, h, m, s) => format!("{h}:{m:02}:{s:02}"),
            (d, h, m, s) => format!("{d}-{h:02}:{m:02}:{s:02}"),
        }
    }

    /// Reads `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S` as seconds; `None` is no limit.
    pub(crate) fn parse_seconds(text: &str) -> Result<Option<u32>, Error> {
        if ["-1", "infinite", "unlimited"].iter().any(|word| word.eq_ignore_ascii_case(text)) {
            return Ok(None);
        }
        seconds(text).map(Some).ok_or_else(|| {
            Error::invalid(format!(
                "{text:?} is not a time such as 90 (minutes), 1:30:00 or 2-12 (days-hours)"
            ))
        })
    }
}

fn seconds(text: &str) -> Option<u32> {
    let fields: Vec<u64> = text
        .split(['-', ':'])
        .map(|field| digits::<u32>(field).map(u64::from))
        .collect::<Option<_>>()?;
    let separators: String = text.matches(['-', ':']).collect();
    let units: &[u64] = match &*separators {
        "" | ":" => &[60, 1],
        "::" => &[3600, 60, 1],
        "-" | "-:" | "-::" => &[86_400, 3600, 60, 1],
        _ => return None,
    };
    let total: u64 = fields.iter().zip(units).map(|(count, unit)| count * unit).sum();
    i32::try_from(total).ok().map(i32::unsigned_abs)
}

/// Rounds up, to one minute at least.
impl From<Duration> for TimeLimit {
    fn from(length: Duration) -> Self {
        let minutes = length.as_nanos().div_ceil(60_000_000_000).max(1);
        i32::try_from(minutes).map_or(Self::Unlimited, |minutes| Self::Minutes(minutes as u32))
    }
}

/// Reads sbatch's `--time`, where zero means no limit.
impl FromStr for TimeLimit {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Ok(match Self::parse_seconds(text)? {
            None | Some(0) => Self::Unlimited,
            Some(seconds) => Self::Minutes(seconds.div_ceil(60)),
        })
    }
}

impl fmt::Display for TimeLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.minutes() {
            Some(minutes) => f.pad(&Self::clock(Duration::from_secs(u64::from(minutes) * 60))),
            None => f.pad("UNLIMITED"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn every_form_is_read() {
        let forms = [("90", 90), ("2:01", 3), ("1:00:00", 60), ("1-2", 1560), ("1-0:5:1", 1446)];
        for (text, minutes) in forms {
            assert_eq!(text.parse::<TimeLimit>().unwrap(), TimeLimit::Minutes(minutes));
        }
        for text in ["0", "-1", "Unlimited"] {
            assert_eq!(text.parse::<TimeLimit>().unwrap(), TimeLimit::Unlimited);
        }
        for text in ["", "1h", "1:2:3:4", "1:2-3", "-5", "1-", "99999999-0"] {
            assert!(text.parse::<TimeLimit>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn what_is_printed_is_read_back(seconds in 0..100_000_000u32) {
            let text = TimeLimit::clock(Duration::from_secs(seconds.into()));
            prop_assert_eq!(TimeLimit::parse_seconds(&text).unwrap(), Some(seconds));
        }
    }
}

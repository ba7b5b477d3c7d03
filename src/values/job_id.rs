//! Naming a job.

use std::fmt;
use std::num::NonZeroU64;
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};

use super::{Error, Lines, digits};

/// Names a job, a whole array or heterogeneous job, or one part of either.
///
/// `{}` prints it as Slurm does (`12`, `12_3`, `12+1`). `{:#}` adds the token and cluster (`12@5f3a9c01;east`);
/// store that form. Both parse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct JobId {
    /// Slurm's number for the job.
    pub number: u32,
    /// Which part of the job is meant.
    pub part: Part,
    /// Tells this job from a later one with the same number. Without one, the id means whichever
    /// job has the number now.
    pub token: Option<Token>,
    /// The cluster that it is on, if that may not be the client's own.
    pub cluster: Option<&'static str>,
}

/// Which part of a job an id means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    /// All of it.
    Whole,
    /// The array task with this index.
    Task(u32),
    /// The heterogeneous component at this offset.
    Component(u32),
}

/// Identifies one submission. It survives requeues and controller restarts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Token(NonZeroU64);

/// Slurm reserves the numbers from here up as markers.
const FIRST_MARKER: u32 = 0xffff_fff0;

impl JobId {
    /// The whole job that now has `number`.
    pub fn new(number: u32) -> Self {
        Self { number, part: Part::Whole, token: None, cluster: None }
    }

    /// The id at the end of each line, as `slurmlink submit-many` and `slurmlink graph` print them.
    pub fn from_lines(lines: Lines) -> Result<Vec<Self>, Error> {
        let name = lines.name();
        let read = |(number, line): (usize, Vec<u8>)| {
            let id = String::from_utf8_lossy(&line)
                .split_whitespace()
                .last()
                .unwrap_or_default()
                .parse();
            id.map_err(|error: Error| error.at(format_args!("{name}, line {number}")))
        };
        lines.map(|line| read(line?)).collect()
    }

    /// One task of this array.
    pub fn task(self, index: u32) -> Self {
        self.with_part(Part::Task(index))
    }

    /// Another part of the same job.
    pub fn with_part(self, part: Part) -> Self {
        Self { part, ..self }
    }

    /// The same number and part, with `token`.
    pub fn with_token(self, token: Option<Token>) -> Self {
        Self { token, ..self }
    }

    /// The same job on the cluster `name`.
    pub fn on_cluster(self, name: &str) -> Result<Self, Error> {
        // A process meets few clusters. Keeping each name for good lets an id be a plain value.
        static NAMES: Mutex<Vec<&str>> = Mutex::new(Vec::new());
        let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
        let known = names.iter().copied().find(|known| *known == name);
        let plausible = (1..64).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_graphic())
            && names.len() < 1024;
        let cluster = known.or_else(|| {
            plausible.then(|| &*String::leak(name.into())).inspect(|name| names.push(name))
        });
        Ok(Self {
            cluster: Some(
                cluster
                    .ok_or_else(|| Error::invalid(format!("{name:?} is not a cluster's name")))?,
            ),
            ..self
        })
    }

    /// As Slurm names it: with no token or cluster.
    pub(crate) fn plain(self) -> Self {
        Self::new(self.number).with_part(self.part)
    }

    /// As in a job's own record, whose token has no count of tasks.
    pub(crate) fn canonical(self) -> Self {
        self.with_token(self.token.and_then(|token| Token::new(token.tag(), 0)))
    }

    /// Checks that the numbers are ones that Slurm can give to a job.
    pub fn checked(self) -> Result<Self, Error> {
        let index = match self.part {
            Part::Whole => 0,
            Part::Task(index) | Part::Component(index) => index,
        };
        let possible = (1..FIRST_MARKER).contains(&self.number) && index < FIRST_MARKER;
        possible.then_some(self).ok_or_else(|| not_an_id(&self.to_string()))
    }
}

impl Token {
    /// The token with these bits; zero means none.
    pub fn from_bits(bits: u64) -> Option<Self> {
        NonZeroU64::new(bits).map(Self)
    }

    /// The token as a number, for storing.
    pub fn bits(self) -> u64 {
        self.0.get()
    }

    /// `tag` is what Slurm stores with the job. `tasks` is the size of the array, if it is one:
    /// Slurm forgets finished tasks one by one, and only the count shows that some are gone.
    pub(crate) fn new(tag: u32, tasks: u32) -> Option<Self> {
        Self::from_bits(u64::from(tasks) << 32 | u64::from(tag))
    }

    pub(crate) fn tag(self) -> u32 {
        self.bits() as u32
    }

    pub(crate) fn tasks(self) -> u32 {
        (self.bits() >> 32) as u32
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.number)?;
        match self.part {
            Part::Whole => {}
            Part::Task(index) => write!(f, "_{index}")?,
            Part::Component(offset) => write!(f, "+{offset}")?,
        }
        if f.alternate() {
            self.token.map_or(Ok(()), |token| write!(f, "@{:x}", token.bits()))?;
            self.cluster.map_or(Ok(()), |cluster| write!(f, ";{cluster}"))?;
        }
        Ok(())
    }
}

impl FromStr for JobId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut halves = text.trim().splitn(2, ';');
        let id = halves.next().and_then(parse).ok_or_else(|| not_an_id(text))?.checked()?;
        halves.next().map_or(Ok(id), |cluster| id.on_cluster(cluster))
    }
}

impl serde::Serialize for JobId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{self:#}"))
    }
}

impl<'de> serde::Deserialize<'de> for JobId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

fn parse(text: &str) -> Option<JobId> {
    let (text, token) = match text.split_once('@') {
        Some((text, hex)) => (text, Some(Token::from_bits(u64::from_str_radix(hex, 16).ok()?)?)),
        None => (text, None),
    };
    let (number, part) = match (text.split_once('_'), text.split_once('+')) {
        (Some((number, index)), _) => (number, Part::Task(digits(index)?)),
        (_, Some((number, offset))) => (number, Part::Component(digits(offset)?)),
        _ => (text, Part::Whole),
    };
    Some(JobId { number: digits(number)?, part, token, cluster: None })
}

fn not_an_id(text: &str) -> Error {
    Error::invalid(format!("{text:?} is not a job id such as 123, 123_4 or 123+1"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn malformed_ids_are_refused() {
        for text in ["", "0", "+1", "1_", "1_2_3", "1_2+3", "1.0", "1@", "1@0", "4294967294"] {
            assert!(text.parse::<JobId>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn the_stored_form_round_trips(
            number in 1..FIRST_MARKER, index in 0..FIRST_MARKER, kind in 0..3usize, bits: u64,
        ) {
            let part = [Part::Whole, Part::Task(index), Part::Component(index)][kind];
            let id = JobId { number, part, token: Token::from_bits(bits), cluster: (bits & 1 == 1).then_some("east") };
            prop_assert_eq!(format!("{id:#}").parse::<JobId>().unwrap(), id);
            prop_assert_eq!(id.to_string().parse::<JobId>().unwrap(), JobId::new(number).with_part(part));
        }
    }
}

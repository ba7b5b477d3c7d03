//! A watcher's place, in a form that outlives the process.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::event::Told;
use crate::values::{Error, JobId, Part, Result, stored};

const VERSION: u32 = 1;

/// What a [`Watcher`](super::Watcher) follows and what it has handed out. Its text form is for
/// storing, and every later version of slurmlink reads it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    version: u32,
    pub(super) cluster: String,
    /// Whose jobs are all followed.
    pub(super) owners: Owners,
    /// Ids that are followed and have not ended.
    pub(super) followed: BTreeSet<JobId>,
    pub(super) told: BTreeMap<JobId, Told>,
    /// Seconds since 1970 of the last look whose events have all been handed out.
    pub(super) looked: Option<u64>,
}

/// Whose jobs a watcher follows without being given their ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Owners {
    /// Nobody's.
    Nobody,
    /// This user's.
    User(u32),
    /// Everybody's.
    Everybody,
}

impl Cursor {
    pub(super) fn new(cluster: &str, owners: Owners) -> Self {
        Self {
            version: VERSION,
            cluster: cluster.into(),
            owners,
            followed: BTreeSet::new(),
            told: BTreeMap::new(),
            looked: None,
        }
    }

    /// Whose jobs the watcher follows without being given their ids.
    pub fn owners(&self) -> Owners {
        self.owners
    }

    /// Whether `id` is being followed, or has been to its end since the last look.
    pub fn knows(&self, id: JobId) -> bool {
        self.followed.contains(&id) || self.has_told_of(id)
    }

    /// Whether any event has been handed out for a job that has the number and part of `id`.
    pub(super) fn has_told_of(&self, id: JobId) -> bool {
        self.told.range(id.plain()..).next().is_some_and(|(told, _)| {
            told.number == id.number && (id.part == Part::Whole || id.part == told.part)
        })
    }

    /// The cursor in the file `path`, or `None` if there is no such file.
    pub fn load(path: &Path) -> Result<Option<Self>> {
        stored::load(path)?
            .map(|text| text.parse().map_err(|error: Error| error.at(path.display())))
            .transpose()
    }

    /// Replaces the file `path` in one step, so that a crash leaves the old cursor or the new.
    pub fn save(&self, path: &Path) -> Result<()> {
        stored::save(path, &self.to_string())
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        stored::parse(text, "a watcher's cursor", VERSION)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::client::watch::event::Phase;

    #[test]
    fn a_task_is_not_told_of_because_a_later_one_is() {
        let mut cursor = Cursor::new("c", Owners::Nobody);
        let (array, told) = (JobId::new(7), Told { last: Phase::Running, restarts: 0 });
        cursor.told.insert(array.task(2), told);
        let ids = [array, array.task(1), array.task(2), JobId::new(6)];
        assert_eq!(ids.map(|id| cursor.has_told_of(id)), [true, false, true, false]);
    }

    #[test]
    fn version_1_opens_whole() {
        let stored = r#"{"version":1,"cluster":"c","owners":{"user":7},"followed":["12@300a1b2c3"],"told":{"12_1@a1b2c3":{"last":"running","restarts":2},"13+1":{"last":"ended","restarts":0}},"looked":1798876122}"#;
        assert_eq!(stored.parse::<Cursor>().unwrap().to_string(), stored);
        assert!(
            stored
                .replace(":1,", ":2,")
                .parse::<Cursor>()
                .unwrap_err()
                .to_string()
                .contains("newer")
        );
    }
}

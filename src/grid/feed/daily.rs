//! A directory with a file of events for each day.
//!
//! Its reader follows the files as they grow, so nothing can be taken back. Each batch is first
//! saved, together with the source's place and each file's length, and then appended. A restart
//! appends whatever of the saved batch is missing.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::EventFormat;
use crate::client::Event;
use crate::values::{Error, Result, stored};

const VERSION: u32 = 1;
const DAY: &str = "%Y%m%d";

#[derive(Serialize, Deserialize)]
struct Saved {
    version: u32,
    place: String,
    /// For each file: its length before the last batch, and that batch's lines.
    batch: BTreeMap<String, (u64, String)>,
}

pub struct DailyFiles {
    directory: PathBuf,
    format: EventFormat,
    /// When the latest day that has a file began.
    newest: Option<SystemTime>,
    _lock: File,
}

impl DailyFiles {
    /// Also gives the source's place after the last event in the files.
    pub fn open(directory: &Path, format: EventFormat) -> Result<(Self, Option<String>)> {
        let failed = |error| Error::system(format_args!("use {}", directory.display()), error);
        fs::create_dir_all(directory).map_err(failed)?;
        let lock = File::create(directory.join(".slurmlink-lock")).map_err(failed)?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::invalid(format!(
                "another slurmlink is writing to {}",
                directory.display()
            )));
        }
        let mut files = Self { directory: directory.into(), format, newest: None, _lock: lock };
        let saved = stored::load(&files.state_file())?;
        let saved =
            saved.map(|text| stored::parse::<Saved>(&text, "an event directory's state", VERSION));
        let saved = saved.transpose().map_err(|error| error.at(files.state_file().display()))?;
        saved.iter().try_for_each(|saved| files.append(saved))?;
        let days = fs::read_dir(directory).map_err(failed)?.flatten();
        let days = days.filter_map(|entry| Date::strptime(DAY, entry.file_name().to_str()?).ok());
        let zone = format.zoned(SystemTime::now()).time_zone().clone();
        files.newest = days.max().and_then(|day| day.to_zoned(zone).ok()).map(Into::into);
        Ok((files, saved.map(|saved| saved.place)))
    }

    pub fn write(&mut self, events: &[Event], place: String) -> Result<()> {
        let mut saved = Saved { version: VERSION, place, batch: BTreeMap::new() };
        for event in events {
            // A reader never goes back to a day, and drops a line that is older than its file.
            let time = event.time.max(self.newest.unwrap_or(event.time));
            let Some(line) = self.format.line(event, time) else { continue };
            let zoned = self.format.zoned(time);
            self.newest = zoned.start_of_day().ok().map(Into::into);
            let length = |name: &String| {
                fs::metadata(self.directory.join(name)).map_or(0, |file| file.len())
            };
            saved
                .batch
                .entry(zoned.strftime(DAY).to_string())
                .or_insert_with_key(|name| (length(name), String::new()))
                .1 += &line;
        }
        stored::save(
            &self.state_file(),
            &serde_json::to_string(&saved).expect("it is plain data"),
        )?;
        self.append(&saved)
    }

    fn append(&self, saved: &Saved) -> Result<()> {
        for (name, (before, lines)) in &saved.batch {
            let path = self.directory.join(name);
            let append = || -> io::Result<()> {
                let mut file = File::options().append(true).create(true).open(&path)?;
                // A file that is shorter than it was has been cleared away since.
                let written = file.metadata()?.len().checked_sub(*before);
                file.write_all(
                    written.and_then(|at| lines.as_bytes().get(at as usize..)).unwrap_or_default(),
                )?;
                file.sync_data()
            };
            append()
                .map_err(|error| Error::system(format_args!("write {}", path.display()), error))?;
        }
        Ok(())
    }

    fn state_file(&self) -> PathBuf {
        self.directory.join(".slurmlink-state")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::client::EventKind;
    use crate::values::{Job, JobId};
    use std::time::{Duration, UNIX_EPOCH};

    #[test]
    fn version_1_finishes_a_batch_that_was_cut_anywhere() {
        const WHOLE: &str = "old\n001;86400;7;1;0\n";
        for length in 4..=WHOLE.len() {
            let directory = tempfile::tempdir().unwrap();
            let state =
                r#"{"version":1,"place":"here","batch":{"19700102":[4,"001;86400;7;1;0\n"]}}"#;
            fs::write(directory.path().join(".slurmlink-state"), state).unwrap();
            fs::write(directory.path().join("19700102"), &WHOLE[..length]).unwrap();
            let (_, place) = DailyFiles::open(directory.path(), EventFormat::Seg).unwrap();
            assert_eq!(fs::read_to_string(directory.path().join("19700102")).unwrap(), WHOLE);
            assert_eq!(place.unwrap(), "here");
        }
    }

    #[test]
    fn an_event_that_is_heard_of_after_midnight_goes_where_the_reader_is() {
        let directory = tempfile::tempdir().unwrap();
        for seconds in [86_398, 86_401, 86_399] {
            let (time, job) =
                (UNIX_EPOCH + Duration::from_secs(seconds), Some(Job::unknown(JobId::new(7))));
            let (mut files, _) = DailyFiles::open(directory.path(), EventFormat::Seg).unwrap();
            files.write(&[Event { kind: EventKind::Started, time, job }], String::new()).unwrap();
        }
        let days = ["19700101", "19700102"]
            .map(|day| fs::read_to_string(directory.path().join(day)).unwrap());
        assert_eq!(days, ["001;86398;7;2;0\n", "001;86401;7;2;0\n001;86400;7;2;0\n"]);
    }
}

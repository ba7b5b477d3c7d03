//! A pack's log: a line of JSON for each command that has ended. Every later version reads it.

use std::borrow::Cow;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Skips;
use crate::values::{Error, Result};

pub const VERSION: u32 = 1;
const START: &[u8] = br#"{"version":"#;
/// Resuming keeps five bytes for each line up to the last that has ended.
pub const MOST_LINES: u32 = 1 << 28;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Record<'a> {
    pub version: u32,
    pub line: u32,
    pub state: State,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub node: Cow<'a, str>,
    /// Seconds since 1970.
    pub start_time: f64,
    pub end_time: f64,
    pub command: Cow<'a, str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Completed,
    Failed,
    /// It was told to end.
    Interrupted,
    /// Its node's agent went away, so nobody knows.
    Lost,
}

pub struct Log {
    path: PathBuf,
    file: BufWriter<File>,
}

/// What a log has of earlier runs.
#[derive(Default)]
pub struct Earlier {
    /// By line: how the command ended and a hash of it, if it may be skipped.
    ends: Vec<Option<(State, [u8; 4])>>,
    log: PathBuf,
}

impl Earlier {
    /// Whether a later line may yet show that the file is not the one that was logged.
    pub fn goes_past(&self, line: u32) -> bool {
        self.ends.len() > line as usize + 1
    }

    /// How the command ended, if it is not to run again.
    pub fn settled(&self, line: u32, command: &[u8]) -> Result<Option<State>> {
        let Some(&Some((state, known))) = self.ends.get(line as usize) else { return Ok(None) };
        match state {
            _ if known == hash(&String::from_utf8_lossy(command)) => Ok(Some(state)),
            State::Completed => Err(Error::invalid(format!(
                "{} has another command for this line; only add lines at the end, or change those that failed",
                self.log.display()
            ))),
            _ => Ok(None),
        }
    }

    /// Returns how many bytes its whole lines take. A kill may have cut the last one short.
    fn read(&mut self, mut reader: impl BufRead, skips: Skips) -> io::Result<u64> {
        let (mut text, mut length) = (Vec::new(), 0);
        for number in (1..).take_while(|_| skips != Skips::None) {
            text.clear();
            reader.read_until(b'\n', &mut text)?;
            if !text.ends_with(b"\n") {
                break;
            }
            length += text.len() as u64;
            let record = serde_json::from_slice::<Record>(&text).ok();
            let Some(Record { line, state, command, .. }) =
                record.filter(|it| it.version == VERSION && it.line < MOST_LINES)
            else {
                return Err(io::Error::other(format!(
                    "line {number} is damaged, or from a newer slurmlink"
                )));
            };
            let is_skipped =
                state == State::Completed || (state == State::Failed && skips == Skips::Finished);
            self.ends.resize(self.ends.len().max(line as usize + 1), None);
            self.ends[line as usize] = is_skipped.then(|| (state, hash(&command)));
        }
        Ok(length)
    }
}

fn hash(command: &str) -> [u8; 4] {
    let mut hasher = DefaultHasher::new();
    command.hash(&mut hasher);
    (hasher.finish() as u32).to_ne_bytes()
}

impl Log {
    pub fn open(path: &Path, skips: Skips) -> Result<(Self, Earlier)> {
        let name = path.display();
        let failed = |error| Error::system(format_args!("use the log {name}"), error);
        let file =
            File::options().read(true).append(true).create(true).open(path).map_err(failed)?;
        let mut earlier = Earlier { ends: Vec::new(), log: path.into() };
        if file.metadata().map_err(failed)?.is_file() {
            // Some shared file systems have no locks, and that is no reason to stop.
            if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
                return Err(Error::invalid(format!("another pack is using the log {name}")));
            }
            let mut reader = BufReader::new(&file);
            if !reader
                .fill_buf()
                .map_err(failed)?
                .iter()
                .zip(START)
                .all(|(byte, wanted)| byte == wanted)
            {
                return Err(Error::invalid(format!(
                    "{name} is not a pack's log; name another with --log"
                )));
            }
            file.set_len(earlier.read(reader, skips).map_err(failed)?).map_err(failed)?;
        }
        Ok((Self { path: path.into(), file: BufWriter::new(file) }, earlier))
    }

    pub fn add(&mut self, record: &Record) -> Result<()> {
        let written = serde_json::to_writer(&mut self.file, record).map_err(io::Error::from);
        written.and_then(|()| self.file.write_all(b"\n")).map_err(|error| self.failed(error))
    }

    pub fn flush(&mut self) -> Result<()> {
        self.file.flush().map_err(|error| self.failed(error))
    }

    fn failed(&self, error: io::Error) -> Error {
        Error::system(format_args!("write {}", self.path.display()), error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const VERSION_1: &str = r#"{"version":1,"line":2,"state":"completed","exit_code":0,"signal":null,"node":"n1","start_time":1798876122.25,"end_time":1798876122.5,"command":"true"}
{"version":1,"line":3,"state":"failed","exit_code":null,"signal":11,"node":"n2","start_time":1.0,"end_time":2.0,"command":"./é"}
{"version":1,"line":5,"state":"lost","exit_code":null,"signal":null,"node":"n2","start_time":1.0,"end_time":2.0,"command":"x"}
{"version":1,"line":6,"state":"interrupted","exit_code":143,"signal":null,"node":"n2","start_time":1.0,"end_time":2.0,"command":"x"}
"#;

    fn resumed(text: &[u8]) -> (Vec<Option<State>>, u64) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let (_, log) = Log::open(file.path(), Skips::Finished).unwrap();
        let lines = [(2, "true"), (3, "./é"), (5, "x"), (6, "x")];
        let states = lines.map(|(line, command)| log.settled(line, command.as_bytes()).unwrap());
        (states.into(), file.as_file().metadata().unwrap().len())
    }

    #[test]
    fn version_1_opens_whole() {
        for line in VERSION_1.lines() {
            assert_eq!(
                serde_json::to_string(&serde_json::from_str::<Record>(line).unwrap()).unwrap(),
                line
            );
        }
        assert_eq!(
            resumed(VERSION_1.as_bytes()).0,
            [Some(State::Completed), Some(State::Failed), None, None]
        );
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn a_log_that_was_cut_anywhere_keeps_its_whole_lines(length in 0..VERSION_1.len()) {
            let cut = &VERSION_1.as_bytes()[..length];
            let whole = cut.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
            prop_assert_eq!(resumed(cut), (resumed(&cut[..whole]).0, whole as u64));
        }
    }
}

//! Following a log through rotations.
//!
//! A log that is shipped may get a new inode with every copy, and one that is rotated by copying
//! keeps its own. So a place is known by the bytes just before it.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::values::key::Fingerprint;

const MARK: u64 = 512;
const LONGEST_LINE: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    offset: u64,
    mark: u64,
}

#[derive(Default)]
pub struct Chunk {
    pub lines: Vec<Vec<u8>>,
    /// Whether the place was in no file, so that lines before these may be missing.
    pub follows_a_gap: bool,
}

impl Position {
    fn at(file: &File, offset: u64) -> io::Result<Self> {
        let mut before = vec![0; offset.min(MARK) as usize];
        file.read_exact_at(&mut before, offset - offset.min(MARK))?;
        Ok(Self { offset, mark: Fingerprint::default().add(before).finish() })
    }

    fn is_in(self, file: &File) -> bool {
        self.offset == 0 || Self::at(file, self.offset).is_ok_and(|there| there == self)
    }

    /// Up to `most` whole lines from here on.
    pub fn read(&mut self, path: &Path, most: usize) -> io::Result<Chunk> {
        let current = File::open(path).map(Some).or_else(|error| match error.kind() {
            io::ErrorKind::NotFound => Ok(None),
            _ => Err(error),
        })?;
        if let Some(file) = current.as_ref().filter(|file| self.is_in(file)) {
            return self.read_from(file, most);
        }
        // Until the new file has a line, the writer may still be adding to the old one.
        let current = current.filter(|file| file.metadata().is_ok_and(|it| it.len() > 0));
        let place = *self;
        let mut rotated = rotated(path)?
            .into_iter()
            .filter_map(|path| File::open(path).ok())
            .skip_while(move |file| !place.is_in(file));
        let old = rotated.next();
        let mut chunk =
            old.as_ref().map_or(Ok(Chunk::default()), |file| self.read_from(file, most))?;
        for file in rotated.chain(current) {
            if chunk.lines.is_empty() {
                let mut start = Self::default();
                chunk = Chunk { follows_a_gap: old.is_none(), ..start.read_from(&file, most)? };
                *self = if chunk.lines.is_empty() { *self } else { start };
            }
        }
        chunk.follows_a_gap &= !chunk.lines.is_empty();
        Ok(chunk)
    }

    fn read_from(&mut self, mut file: &File, most: usize) -> io::Result<Chunk> {
        let mut offset = file.seek(SeekFrom::Start(self.offset))?;
        let (mut reader, mut lines) = (BufReader::new(file), Vec::new());
        while lines.len() < most {
            let mut line = Vec::new();
            let length = reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? as u64;
            if !line.ends_with(b"\n") && length < LONGEST_LINE {
                break;
            }
            offset += length;
            lines.push(line);
        }
        *self = Self::at(file, offset)?;
        Ok(Chunk { lines, follows_a_gap: false })
    }
}

/// The uncompressed files whose names go on from `path`'s with a number or date, oldest first.
fn rotated(path: &Path) -> io::Result<Vec<PathBuf>> {
    let path = std::path::absolute(path)?;
    let is_rotated = |other: &PathBuf| {
        let rest =
            other.as_os_str().as_encoded_bytes().strip_prefix(path.as_os_str().as_encoded_bytes());
        rest.is_some_and(|rest| {
            !rest.is_empty() && rest.iter().all(|byte| b"0123456789.-_".contains(byte))
        })
    };
    let all = fs::read_dir(path.parent().unwrap_or(&path))?.flatten().map(|entry| entry.path());
    let mut files: Vec<_> = all.filter(is_rotated).collect();
    files.sort_by_cached_key(|file| {
        (fs::metadata(file).and_then(|it| it.modified()).ok(), std::cmp::Reverse(file.clone()))
    });
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::io::Write;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..crate::values::seeded() })]

        #[test]
        fn each_line_is_read_once_however_the_log_is_rotated(steps in prop::collection::vec(0..6u8, 0..24)) {
            let directory = tempfile::tempdir().unwrap();
            let (path, copy) = (directory.path().join("log"), directory.path().join("copy"));
            let (mut position, mut read, mut written, mut rotations) = (Position::default(), Vec::new(), Vec::new(), 99);
            for step in [0, 2].into_iter().chain(steps).chain([0]).chain([2; 30]) {
                let old = directory.path().join(format!("log.{rotations}"));
                match step {
                    0 | 1 => {
                        written.push(format!("line {}\n", written.len()).into_bytes());
                        File::options().append(true).create(true).open(&path).unwrap().write_all(written.last().unwrap()).unwrap();
                    }
                    2 => read.extend(position.read(&path, 2).unwrap().lines),
                    3 => _ = fs::rename(&path, old),
                    4 => _ = fs::copy(&path, old).and_then(|_| fs::write(&path, "")),
                    _ => _ = fs::copy(&path, &copy).and_then(|_| fs::rename(&copy, &path)),
                }
                rotations -= 1;
            }
            prop_assert_eq!(read, written);
        }
    }
}

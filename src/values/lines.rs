//! Reading a file that has one item on each line, however it was saved and however long it is.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use super::{Error, Result};

const LONGEST_LINE: usize = 16 << 20;

/// The lines of a file that are neither blank nor `#` comments, each with its number. They are read
/// as they are needed. An error is the last item.
pub struct Lines {
    name: Arc<str>,
    reader: Option<Box<dyn BufRead + Send>>,
    number: usize,
    end: u8,
}

impl Lines {
    /// Those of the file `path`, or with `-` those of standard input.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if path == Path::new("-") {
            return Ok(Self::new("standard input", io::stdin()));
        }
        let name = path.display().to_string();
        match File::open(path) {
            Ok(file) => Ok(Self::new(&name, file)),
            Err(error) => Err(Error::invalid(format!("cannot read {name}: {error}"))),
        }
    }

    /// Those of `reader`, which messages call `name`.
    pub fn new(name: &str, reader: impl Read + Send + 'static) -> Self {
        let reader = Box::new(BufReader::with_capacity(64 << 10, reader));
        Self { name: name.into(), reader: Some(reader), number: 0, end: b'\n' }
    }

    /// What messages call the file.
    pub fn name(&self) -> Arc<str> {
        self.name.clone()
    }

    fn read(&mut self) -> io::Result<Option<(usize, Vec<u8>)>> {
        let Some(reader) = &mut self.reader else { return Ok(None) };
        if self.number == 0 {
            let start = reader.fill_buf()?;
            if is_utf16(start) {
                return Err(io::Error::other("it is saved as UTF-16; save it as UTF-8"));
            }
            if start.contains(&b'\r') && !start.contains(&b'\n') {
                self.end = b'\r';
            }
        }
        let mut line = Vec::new();
        loop {
            self.number += 1;
            match reader.take(LONGEST_LINE as u64 + 1).read_until(self.end, &mut line)? {
                0 => return Ok(None),
                1..=LONGEST_LINE => {}
                _ => return Err(io::Error::other(format!("line {} is over 16 MiB", self.number))),
            }
            let text = without_mark(&line).trim_ascii_start();
            let text = text.strip_suffix(b"\n").unwrap_or(text);
            let text = text.strip_suffix(b"\r").unwrap_or(text);
            if text.first().is_some_and(|&first| first != b'#') {
                return Ok(Some((self.number, text.into())));
            }
            line.clear();
        }
    }
}

impl Iterator for Lines {
    type Item = Result<(usize, Vec<u8>)>;

    fn next(&mut self) -> Option<Self::Item> {
        let line = self.read().transpose();
        if !matches!(line, Some(Ok(_))) {
            self.reader = None;
        }
        let unreadable = |error| Error::invalid(format!("cannot read {}: {error}", self.name));
        Some(line?.map_err(unreadable))
    }
}

pub fn is_utf16(text: &[u8]) -> bool {
    text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff")
}

/// `text` without its byte order mark.
pub fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn an_endless_line_is_refused() {
        let all: Vec<_> = Lines::new("zeros", io::repeat(b'0')).collect();
        assert!(matches!(&all[..], [Err(error)] if error.to_string().contains("line 1 is over")));
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn items_and_their_numbers_survive_any_way_of_saving(
            lines in prop::collection::vec("| |# note|[aé][a# é]{0,5}", 0..6), mark in "\u{feff}?", end in "\n|\r\n|\r", closed: bool,
        ) {
            let text = mark + &lines.join(&end) + if closed { &end } else { "" };
            let read: Result<Vec<_>> = Lines::new("f", io::Cursor::new(text)).collect();
            let items = (1..).zip(lines).filter(|(_, line)| line.starts_with(char::is_alphabetic));
            prop_assert_eq!(read.unwrap(), items.map(|(at, line)| (at, line.into_bytes())).collect::<Vec<_>>());
        }
    }
}

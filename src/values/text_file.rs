//! Reading a whole file that people have written.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::de::DeserializeOwned;

use super::{Error, Result};

const LARGEST: u64 = 256 << 20;

/// What messages call the file `path`, and its text. `-` is standard input.
pub fn read(path: &Path) -> Result<(String, String)> {
    let is_input = path == Path::new("-");
    let name = if is_input { "standard input".into() } else { path.display().to_string() };
    let text = match is_input {
        true => io::read_to_string(io::stdin().take(LARGEST)),
        false => File::open(path).and_then(|file| io::read_to_string(file.take(LARGEST))),
    };
    match text {
        Ok(text) if (text.len() as u64) < LARGEST => Ok((name, text)),
        Ok(_) => Err(Error::invalid(format!("{name} is over 256 MiB"))),
        Err(error) => Err(Error::invalid(format!("cannot read {name}: {error}"))),
    }
}

pub fn parse_toml<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        Error::invalid(format!("{name}, line {line}: {}", error.message().trim_end()))
    })
}

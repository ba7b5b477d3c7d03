//! Small files of JSON with a version, which outlive the process that writes them.

use std::path::Path;
use std::{fs, io};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Error, Result};

/// `None` if there is no such file.
pub fn load(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::system(format_args!("read {}", path.display()), error)),
    }
}

/// Replaces the file in one step, so that a crash leaves the old text or the new.
pub fn save(path: &Path, text: &str) -> Result<()> {
    let write = || -> io::Result<()> {
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        io::Write::write_all(&mut file, text.as_bytes())?;
        fs::metadata(&path)
            .map_or(Ok(()), |old| file.as_file().set_permissions(old.permissions()))?;
        file.as_file().sync_data()?;
        Ok(file.persist(&path).map(drop)?)
    };
    write().map_err(|error| Error::system(format_args!("write {}", path.display()), error))
}

pub fn parse<T: DeserializeOwned>(text: &str, what: &str, version: u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let wrong = |error| Error::invalid(format!("this is not {what}: {error}"));
    match serde_json::from_str::<Versioned>(text).map_err(wrong)?.version {
        found if found == version => serde_json::from_str(text).map_err(wrong),
        newer => {
            Err(Error::invalid(format!("this is {what} of version {newer}; use a newer slurmlink")))
        }
    }
}

//! A set of environment variables, stored as C wants them.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;

/// Every submission copies the whole environment, so it lives in one buffer.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// `NAME=value` and a NUL for each entry. Those that were removed stay here, unlisted.
    bytes: Vec<u8>,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    start: usize,
    equals: usize,
    end: usize,
}

impl Environment {
    /// This process's.
    pub fn of_process() -> Self {
        let mut environment =
            Self { bytes: Vec::with_capacity(8 << 10), entries: Vec::with_capacity(128) };
        crate::kernel::each_variable(|entry| {
            if let Some(equals) = entry.iter().position(|&byte| byte == b'=').filter(|&at| at > 0) {
                environment.push(&entry[..equals], &entry[equals + 1..]);
            }
        });
        environment
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        let text = |from, to| OsStr::from_bytes(&self.bytes[from..to]);
        self.entries
            .iter()
            .map(move |entry| (text(entry.start, entry.equals), text(entry.equals + 1, entry.end)))
    }

    /// Each `NAME=value`, or `None` for one that holds a NUL.
    pub fn c_strings(&self) -> impl Iterator<Item = Option<&CStr>> {
        self.entries
            .iter()
            .map(|entry| CStr::from_bytes_with_nul(&self.bytes[entry.start..=entry.end]).ok())
    }

    pub fn get(&self, name: impl AsRef<OsStr>) -> Option<&OsStr> {
        self.iter().find(|(known, _)| *known == name.as_ref()).map(|(_, value)| value)
    }

    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.remove(&name);
        self.push(name.as_ref().as_bytes(), value.as_ref().as_bytes());
    }

    pub fn set_default(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        if self.get(&name).is_none() {
            self.push(name.as_ref().as_bytes(), value.as_ref().as_bytes());
        }
    }

    pub fn remove(&mut self, name: impl AsRef<OsStr>) {
        self.retain(|known| known != name.as_ref().as_bytes());
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&[u8]) -> bool) {
        self.entries.retain(|entry| keep(&self.bytes[entry.start..entry.equals]));
    }

    /// Removes the variables whose name or value is longer than these, and tells `removed` of each.
    pub fn retain_fitting(&mut self, name: usize, value: usize, removed: impl Fn(&str)) {
        self.entries.retain(|entry| {
            let fits = entry.equals - entry.start <= name && entry.end - entry.equals <= value;
            fits || {
                removed(&String::from_utf8_lossy(&self.bytes[entry.start..entry.equals]));
                false
            }
        });
    }

    /// Sets every variable that `upper` has.
    pub fn overlay(&mut self, upper: &Self) {
        let names: std::collections::HashSet<_> =
            upper.iter().map(|(name, _)| name.as_bytes()).collect();
        self.retain(|name| !names.contains(name));
        upper.iter().for_each(|(name, value)| self.push(name.as_bytes(), value.as_bytes()));
    }

    fn push(&mut self, name: &[u8], value: &[u8]) {
        let start = self.bytes.len();
        [name, b"=", value, b"\0"].iter().for_each(|piece| self.bytes.extend_from_slice(piece));
        self.entries.push(Entry { start, equals: start + name.len(), end: self.bytes.len() - 1 });
    }
}

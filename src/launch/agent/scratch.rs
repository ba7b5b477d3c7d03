//! An agent's directory in shared memory.
//!
//! If Slurm kills an agent and its parent at once, the directory stays and holds memory. So each is
//! locked while it is in use, and the user's next agent on the node removes those that are not.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::unistd::Uid;

const PREFIX: &str = "/dev/shm/slurmlink-agent-";
/// A younger directory may be about to be locked.
const SETTLED: Duration = Duration::from_secs(60);

/// The name of a directory that is made only if it is needed.
#[derive(Clone)]
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn name() -> io::Result<Self> {
        Ok(Self(format!("{PREFIX}{:016x}", getrandom::u64()?).into()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Makes the directory, and locks it for the rest of this process's life.
    pub fn create(&self) -> io::Result<()> {
        for other in glob::glob(&format!("{PREFIX}*")).into_iter().flatten().flatten() {
            let _ = remove_if_abandoned(&other);
        }
        DirBuilder::new().mode(0o700).create(&self.0)?;
        let lock = File::open(&self.0)?;
        lock.lock()?;
        std::mem::forget(lock);
        Ok(())
    }

    pub fn remove(&self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

fn remove_if_abandoned(directory: &Path) -> io::Result<()> {
    let facts = fs::symlink_metadata(directory)?;
    let is_ours = facts.is_dir() && facts.uid() == Uid::effective().as_raw();
    if is_ours && facts.modified()?.elapsed().is_ok_and(|age| age > SETTLED) {
        File::open(directory)?.try_lock()?;
        fs::remove_dir_all(directory)?;
    }
    Ok(())
}

//! Opening a libslurm and learning its release.
#![allow(unsafe_code)]

use std::ffi::c_long;
use std::path::{Path, PathBuf};

use libloading::os::unix::{self, RTLD_GLOBAL, RTLD_LAZY};

use crate::{CARRIED, Release};

/// An open libslurm of a carried release.
#[derive(Debug)]
pub struct Library {
    /// What the release's `Api::from_library` takes.
    pub handle: libloading::Library,
    /// The release that the library reported.
    pub release: Release,
}

/// Why a file cannot be used as libslurm.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// The system's loader could not find or load it.
    #[error("{0}")]
    Load(libloading::Error),
    /// It is some other library.
    #[error("{} is not libslurm: it has no slurm_api_version", .0.display())]
    NotSlurm(PathBuf),
    /// The build has no bindings for its release.
    #[error(
        "{} belongs to Slurm {found}, and this build of slurmlink carries only {}. Rebuild \
         {}slurmlink with the directory that holds that release's slurm/slurm.h in \
         SLURM_INCLUDE_DIRS; programs that link libslurmlink.so need only a restart",
        path.display(),
        Library::carried_names(),
        if found.name().is_some() { "" } else { "a newer " },
    )]
    NotCarried {
        /// The file.
        path: PathBuf,
        /// Its release.
        found: Release,
    },
}

impl Library {
    /// Opens `path`, which is a file or a soname for the system's loader to find.
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        // Slurm's plugins do not link libslurm, so they need its symbols global; and they name
        // symbols that only the daemons have, so binding must be lazy.
        // SAFETY: libslurm's initialisers only set up its own locks.
        let handle = unsafe { unix::Library::open(Some(path), RTLD_GLOBAL | RTLD_LAZY) }
            .map_err(OpenError::Load)?;
        // SAFETY: every release declares `long slurm_api_version(void)`, which needs no set-up.
        let version = unsafe {
            let function = handle.get::<extern "C" fn() -> c_long>(b"slurm_api_version\0");
            function.map_err(|_| OpenError::NotSlurm(path.into()))?()
        };
        let release = Release((version >> 16) as u32);
        if !CARRIED.contains(&release) {
            return Err(OpenError::NotCarried { path: path.into(), found: release });
        }
        Ok(Self { handle: handle.into(), release })
    }

    /// The carried releases, as a list for people.
    pub fn carried_names() -> String {
        let names: Vec<_> = CARRIED.iter().map(Release::to_string).collect();
        names.join(", ")
    }
}

//! Talking to the controller.

#[cfg(feature = "launch")]
mod allocate;
mod batch;
mod bulk;
mod cluster;
mod control;
mod crew;
mod doctor;
mod graph;
mod history;
mod keyed;
mod notices;
mod query;
mod queues;
mod records;
mod retry;
mod site;
mod submit;
mod wait;
mod watch;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use slurm_sys::Release;

pub use bulk::BulkOptions;
#[cfg(feature = "grid")]
pub(crate) use crew::lock;
pub use doctor::{Finding, Health, diagnose};
pub use query::{JobFilter, user_id};
pub(crate) use retry::Patience;
pub use watch::{Cursor, Event, EventKind, Owners, Watcher};

use crate::native::{Remote, Slurm};
use crate::values::{Queue, Result};
use site::SiteSettings;

/// How to open a [`Client`]. The defaults suit an installed Slurm.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ClientOptions {
    /// The `slurm.conf` to use. The default is `SLURM_CONF`, or else wherever libslurm looks.
    pub config: Option<PathBuf>,
    /// The libslurm to load. The default is `SLURMLINK_LIBSLURM`, or else the installed Slurm's.
    pub library: Option<PathBuf>,
    /// How long one call may take, retries included.
    ///
    /// By default a busy controller is tried for 60 s, and one that cannot be reached for 3 s.
    /// With a deadline, both are tried until it.
    pub deadline: Option<Duration>,
}

/// A way to the Slurm controller. It holds no connection, is cheap to clone, and can be shared
/// between threads.
#[derive(Clone)]
pub struct Client {
    slurm: &'static Slurm,
    remote: Option<&'static Remote>,
    site: Arc<SiteSettings>,
    deadline: Option<Duration>,
    recent_queues: Arc<Mutex<Option<RecentQueues>>>,
    recent_keys: Arc<Mutex<Option<keyed::RecentKeys>>>,
}

type RecentQueues = (Instant, Arc<[Queue]>);

impl Client {
    /// Opens a client for the installed Slurm. Nothing is sent until it is used.
    pub fn open() -> Result<Self> {
        Self::open_with(&ClientOptions::default())
    }

    /// Opens a client. A process has one libslurm and one configuration, so naming another than
    /// the first client's is an error.
    pub fn open_with(options: &ClientOptions) -> Result<Self> {
        let slurm = Slurm::get(options.library.as_deref(), options.config.as_deref())?;
        let site = SiteSettings::read(slurm.config.site.config_file.as_deref())?.into();
        Ok(Self {
            slurm,
            remote: None,
            site,
            deadline: options.deadline,
            recent_queues: Arc::default(),
            recent_keys: Arc::default(),
        })
    }

    /// The release of the libslurm in use.
    pub fn release(&self) -> Release {
        self.slurm.config.site.release
    }

    /// The file that libslurm was loaded from.
    pub fn library(&self) -> &Path {
        &self.slurm.library
    }

    /// The cluster's name.
    pub fn cluster(&self) -> &str {
        self.remote.map_or(&self.slurm.config.cluster, |remote| &remote.name)
    }

    /// The options that the site has for a DRMAA job category.
    #[cfg(feature = "grid")]
    pub(crate) fn job_category(&self, name: &str) -> Option<&str> {
        self.site.job_categories.get(name).map(String::as_str)
    }

    pub(crate) fn patience(&self) -> Patience {
        Patience::new(self.deadline)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Client({}, Slurm {})", self.cluster(), self.release())
    }
}

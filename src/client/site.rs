//! A site's settings for slurmlink: `slurmlink.toml`, beside `slurm.conf`.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::values::{Error, ErrorKind, JobType, Offer, Result, text_file};

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SiteSettings {
    /// Whether to submit although the site's cli_filter, which runs only inside sbatch, is left out.
    pub skip_cli_filter: bool,
    /// The least time between two refreshes of one watcher.
    pub poll_floor_ms: u32,
    /// Whether to ask the controller for a notice when a job ends.
    pub notices: bool,
    /// The first and last port to take notices on.
    pub notice_ports: Option<(u16, u16)>,
    /// This host as the controller reaches it, if not by the address that this host sends from.
    pub notice_host: Option<String>,
    /// Where the nodes have the command, if not where the submitter has it.
    pub command: Option<PathBuf>,
    pub queues: BTreeMap<String, QueueSettings>,
    pub mpi: BTreeMap<String, MpiSettings>,
    pub default_mpi: Option<String>,
    /// sbatch's options for each of DRMAA's job categories.
    pub job_categories: BTreeMap<String, String>,
}

/// What is not given is derived from the partition.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QueueSettings {
    features: Option<BTreeSet<JobType>>,
    mpi: Option<Vec<String>>,
    users: Option<Vec<String>>,
    groups: Option<Vec<String>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MpiSettings {
    /// Where its `bin` and `lib` are, unless it is the system's.
    pub prefix: Option<PathBuf>,
}

impl Default for SiteSettings {
    fn default() -> Self {
        Self {
            skip_cli_filter: false,
            poll_floor_ms: 5,
            notices: true,
            notice_ports: None,
            notice_host: None,
            command: None,
            queues: BTreeMap::new(),
            mpi: BTreeMap::new(),
            default_mpi: None,
            job_categories: BTreeMap::new(),
        }
    }
}

impl SiteSettings {
    pub fn read(slurm_conf: Option<&Path>) -> Result<Self> {
        let named =
            env::var_os("SLURMLINK_CONFIG").filter(|path| !path.is_empty()).map(PathBuf::from);
        let beside = || {
            slurm_conf
                .unwrap_or(Path::new("/etc/slurm/slurm.conf"))
                .with_file_name("slurmlink.toml")
        };
        let path = named.clone().unwrap_or_else(beside);
        if named.is_none() && !path.exists() {
            return Ok(Self::default());
        }
        let read = text_file::read(&path).and_then(|(name, text)| Self::parse(&name, &text));
        read.map_err(|error| Error::new(ErrorKind::Config, error.to_string()))
    }

    fn parse(name: &str, text: &str) -> Result<Self> {
        let site: Self = text_file::parse_toml(name, text)?;
        let mut used = site
            .queues
            .values()
            .flat_map(|queue| queue.mpi.iter().flatten())
            .chain(&site.default_mpi);
        match used.find(|mpi| !site.mpi.contains_key(*mpi)) {
            Some(mpi) => Err(Error::invalid(format!(
                "{name}: the MPI {mpi:?} is used, but there is no [mpi.{mpi}]"
            ))),
            None if site.mpi.len() > 1 && site.default_mpi.is_none() => {
                Err(Error::invalid(format!("{name}: with several MPIs, set default_mpi")))
            }
            None => Ok(site),
        }
    }

    /// Puts what the site says of a queue in place of what its partition implies.
    pub fn amend(&self, name: &str, offer: &mut Offer) {
        let mut mpi = self.mpi.keys().cloned().collect();
        if let Some(queue) = self.queues.get(name) {
            queue
                .features
                .iter()
                .for_each(|features| offer.features = features.iter().copied().collect());
            queue.mpi.iter().for_each(|names| mpi = names.clone());
            if queue.users.is_some() || queue.groups.is_some() {
                offer.allowed_users = queue.users.clone().unwrap_or_default();
                offer.allowed_groups = queue.groups.clone().unwrap_or_default();
            }
        }
        offer.mpi = if offer.features.contains(&JobType::Mpi) { mpi } else { Vec::new() };
        offer.mpi.sort_by_key(|name| Some(name) != self.default_mpi.as_ref());
    }
}

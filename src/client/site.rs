//! A site's settings for slurmlink: `slurmlink.toml`, beside `slurm.conf`.

use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;

use crate::values::{Error, ErrorKind, Result};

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
}

impl Default for SiteSettings {
    fn default() -> Self {
        Self {
            skip_cli_filter: false,
            poll_floor_ms: 5,
            notices: true,
            notice_ports: None,
            notice_host: None,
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
        let wrong = |why: String| {
            Error::new(ErrorKind::Config, format!("{}: {}", path.display(), why.trim_end()))
        };
        match fs::read_to_string(&path) {
            Ok(text) => toml::from_str(&text).map_err(|error| wrong(error.to_string())),
            Err(error) if error.kind() == NotFound && named.is_none() => Ok(Self::default()),
            Err(error) => Err(wrong(error.to_string())),
        }
    }
}

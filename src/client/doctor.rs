//! Finding out what is wrong with an installation.

use std::os::unix::net::UnixStream;
use std::path::Path;

use slurm_sys::Library;

use super::{Client, ClientOptions};
use crate::values::ErrorKind;

/// What [`diagnose`] found about one part of the installation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The part, such as `controller`.
    pub topic: &'static str,
    /// How it is.
    pub health: Health,
    /// What was found and, for a fault, what to do.
    pub detail: String,
}

/// How one part of the installation is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    /// It works.
    Good,
    /// It works, but there is something to know.
    Note,
    /// It stops slurmlink from working.
    Fault,
}

impl Finding {
    pub(crate) fn new(topic: &'static str, health: Health, detail: impl Into<String>) -> Self {
        Self { topic, health, detail: detail.into() }
    }
}

/// Checks libslurm, its configuration, munge and the controller, as far as each allows the next.
pub fn diagnose(options: &ClientOptions) -> Vec<Finding> {
    let carried =
        format!("slurmlink {} for Slurm {}", env!("CARGO_PKG_VERSION"), Library::carried_names());
    let mut findings = vec![Finding::new("build", Health::Good, carried)];
    match Client::open_with(options) {
        Ok(client) => findings.extend(client.findings()),
        Err(error) if error.kind() == ErrorKind::Config => {
            let detail = format!("{error}\nMend the file, or name the right one in SLURM_CONF.");
            findings.push(Finding::new("config", Health::Fault, detail));
        }
        Err(error) => findings.push(Finding::new("libslurm", Health::Fault, error.to_string())),
    }
    findings
}

impl Client {
    fn findings(&self) -> Vec<Finding> {
        let config = &self.slurm.config;
        let source = config.site.config_file.as_ref().map(|file| file.display().to_string());
        let source = source.unwrap_or("fetched from the controller".into());
        vec![
            Finding::new("libslurm", Health::Good, self.library().display().to_string()),
            Finding::new("release", Health::Good, format!("Slurm {}", self.release())),
            Finding::new("config", Health::Good, format!("{source} (cluster {})", self.cluster())),
            self.munge(),
            self.controller(),
            self.cli_filter(),
            self.spank(),
        ]
    }

    fn cli_filter(&self) -> Finding {
        match (&*self.slurm.config.site.cli_filters, self.check_cli_filter(false)) {
            ("", _) => Finding::new("cli_filter", Health::Good, "none"),
            (plugins, Ok(())) => Finding::new(
                "cli_filter",
                Health::Note,
                format!("{plugins}: the site lets slurmlink submit without it"),
            ),
            (_, Err(error)) => Finding::new("cli_filter", Health::Note, error.to_string()),
        }
    }

    fn spank(&self) -> Finding {
        let config = &self.slurm.config;
        let beside =
            config.site.config_file.as_ref().map(|file| file.with_file_name("plugstack.conf"));
        let file = Some(config.plug_stack.clone()).filter(|file| file.is_absolute()).or(beside);
        let plugins = file.map(|file| spank_plugins(&file, 0)).unwrap_or_default();
        if plugins.is_empty() {
            return Finding::new("SPANK", Health::Good, "no plugins were found");
        }
        let advice = "They run on the nodes as usual. Their options, and what they do inside sbatch, are left out.";
        Finding::new("SPANK", Health::Note, format!("{}\n{advice}", plugins.join(", ")))
    }

    fn munge(&self) -> Finding {
        let config = &self.slurm.config;
        if config.auth_type != "auth/munge" {
            return Finding::new(
                "munge",
                Health::Good,
                format!("not used; {} is", config.auth_type),
            );
        }
        let named = config.auth_info.split(',').find_map(|option| option.strip_prefix("socket="));
        let socket = named.unwrap_or("/var/run/munge/munge.socket.2");
        match UnixStream::connect(socket) {
            Ok(_) => Finding::new("munge", Health::Good, format!("munged answers at {socket}")),
            Err(error) => Finding::new(
                "munge",
                Health::Fault,
                format!("{socket}: {error}\nStart munged on this host, with the cluster's key."),
            ),
        }
    }

    fn controller(&self) -> Finding {
        let Err(error) = self.slurm.call(None, self.patience().deadline, |abi| abi.queues()) else {
            let detail = format!("slurmctld answers at {}", self.slurm.config.controller);
            return Finding::new("controller", Health::Good, detail);
        };
        let (health, advice) = match error.kind() {
            ErrorKind::Busy => (Health::Note, "Requests will be retried."),
            ErrorKind::Authentication => (Health::Fault, "It cannot be asked until munge works."),
            ErrorKind::Unreachable => (
                Health::Fault,
                "Start slurmctld, or check SlurmctldHost, SlurmctldPort and any firewall.",
            ),
            _ => (
                Health::Fault,
                "See slurmctld's log. It may be overloaded or older than this libslurm, or its \
                 munge key or clock may differ from this host's.",
            ),
        };
        Finding::new("controller", health, format!("{error}\n{advice}"))
    }
}

fn spank_plugins(file: &Path, depth: u8) -> Vec<String> {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let plugins =
        text.lines().flat_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["required" | "optional", plugin, ..] => vec![plugin.to_owned()],
            ["include", pattern, ..] if depth < 8 => {
                let files = glob::glob(&file.with_file_name("").join(pattern).to_string_lossy())
                    .into_iter()
                    .flatten()
                    .flatten();
                files.flat_map(|file| spank_plugins(&file, depth + 1)).collect()
            }
            _ => Vec::new(),
        });
    plugins.collect()
}

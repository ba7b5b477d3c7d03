//! Options as they were given, and what a list of them adds up to.
//!
//! What an option means, and even what an abbreviation stands for, depends on the release. So a
//! spec keeps the settings themselves until it is submitted.

use std::ffi::{OsStr, OsString};
use std::sync::Arc;

use slurm_sys::Release;

use super::forms::Value;
use super::options::Options;
use super::table::{self, Entry, TABLE, Takes};
use crate::values::{Environment, Error, Result};

#[derive(Clone, Debug)]
pub struct Setting {
    /// For an abbreviation, what it stands for in some release.
    pub entry: &'static Entry,
    pub abbreviation: Option<String>,
    pub value: Option<OsString>,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Origin {
    Caller,
    /// A script's name and a line of it.
    Line(Arc<str>, usize),
    Variable(&'static str),
    /// A variable that turns a flag off.
    Off,
}

impl Origin {
    pub fn blame(&self, error: Error) -> Error {
        match self {
            Self::Line(script, line) => error.at(format_args!("{script}, line {line}")),
            Self::Variable(name) => error.at(name),
            Self::Caller | Self::Off => error,
        }
    }
}

/// Newest first, so that an error is in the newest release's terms.
pub fn releases() -> impl Iterator<Item = Release> {
    Release::KNOWN.iter().rev().map(|&(release, _)| release)
}

/// What `attempt` gives for some release, or else its error for the newest.
pub fn in_any_release<T>(attempt: impl Fn(Release) -> Result<T>) -> Result<T> {
    let mut results = releases().map(attempt);
    let newest = results.next().expect("there are releases");
    if newest.is_ok() { newest } else { results.find(Result::is_ok).unwrap_or(newest) }
}

impl Setting {
    /// For an option that the table has. The value is checked when the job is submitted.
    pub fn new(name: &str, value: Option<OsString>, origin: Origin) -> Self {
        Self {
            entry: table::named(name).expect("it is in the table"),
            abbreviation: None,
            value,
            origin,
        }
    }

    /// Fails if no release would take it.
    pub fn checked(self) -> Result<Self> {
        let quietly = |release| {
            tracing::dispatcher::with_default(&tracing::Dispatch::none(), || {
                self.apply(&mut Options::default(), release)
            })
        };
        in_any_release(quietly).map(|()| self)
    }

    fn entry_in(&self, release: Release) -> Result<&'static Entry> {
        match &self.abbreviation {
            None if self.entry.is_in(release) => Ok(self.entry),
            None => {
                Err(Error::invalid(format!("Slurm {release} has no option --{}", self.entry.name)))
            }
            Some(prefix) => table::by_prefix(prefix, release),
        }
    }

    fn apply(&self, options: &mut Options, release: Release) -> Result<()> {
        let applied = self.entry_in(release).and_then(|entry| {
            let name = entry.name;
            match (entry.takes, &self.value) {
                (Takes::Flag, Some(_)) => Err(Error::invalid(format!("--{name} takes no value"))),
                (Takes::Value, None) => Err(Error::invalid(format!("--{name} needs a value"))),
                (_, value) => (entry.set)(options, Value { given: value.as_deref(), release })
                    .map_err(|error| error.at(format_args!("--{name}"))),
            }
        });
        applied.map_err(|error| self.origin.blame(error))
    }
}

/// The settings that `SBATCH_*` and a few other variables make.
pub fn from_variables(environment: &Environment, release: Release) -> Vec<Setting> {
    const PREFIXES: [&[u8]; 3] = [b"SBATCH_", b"SLURM_CLUSTERS", b"SLURM_HINT"];
    let relevant =
        |name: &OsStr| PREFIXES.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix));
    let nearby: Vec<_> = environment.iter().filter(|(name, _)| relevant(name)).collect();
    let mut settings = Vec::new();
    for entry in
        TABLE.iter().take_while(|_| !nearby.is_empty()).filter(|entry| entry.is_in(release))
    {
        for &variable in entry.variables {
            let Some(&(_, value)) = nearby.iter().find(|(name, _)| *name == variable) else {
                continue;
            };
            let is_flag = entry.takes == Takes::Flag
                || (entry.name == "requeue" && release < Release::V25_11);
            let origin = if is_flag && !switches_on(value) {
                Origin::Off
            } else {
                Origin::Variable(variable)
            };
            let has_value = !is_flag && (entry.takes == Takes::Value || !value.is_empty());
            settings.push(Setting {
                entry,
                abbreviation: None,
                value: has_value.then(|| value.into()),
                origin,
            });
        }
    }
    settings
}

fn switches_on(value: &OsStr) -> bool {
    let number = value.to_str().and_then(|text| text.parse::<i64>().ok());
    value.is_empty() || value.eq_ignore_ascii_case("yes") || number.is_some_and(|n| n != 0)
}

/// Options of which only one can be used, and from which release. One that was written down wins
/// over one from a variable.
const RIVALS: [(Release, &[&str]); 7] = [
    (Release::V22_05, &["mem", "mem-per-cpu", "mem-per-gpu"]),
    (Release::V22_05, &["core-spec", "thread-spec"]),
    (Release::V22_05, &["bb", "bbf"]),
    (Release::V22_05, &["quiet", "verbose"]),
    (Release::V23_02, &["exclusive", "oversubscribe"]),
    (Release::V23_11, &["cpus-per-gpu", "cpus-per-task"]),
    (Release::V23_11, &["ntasks-per-gpu", "tres-per-task"]),
];

/// Applies `settings` in order, so that a later one overrides an earlier.
pub fn add_up(settings: &[&Setting], release: Release) -> Result<Options> {
    let mut live: Vec<(&str, &Setting)> = Vec::with_capacity(settings.len());
    for &setting in settings {
        let name = setting.entry_in(release).map_err(|error| setting.origin.blame(error))?.name;
        match setting.origin {
            Origin::Off => live.retain(|&(other, _)| other != name),
            _ => live.push((name, setting)),
        }
    }
    // `Some(true)` if the option's last setting was written down, and not in a variable.
    let written = |live: &[(&str, &Setting)], wanted: &str| {
        live.iter()
            .rfind(|(name, _)| *name == wanted)
            .map(|(_, setting)| !matches!(setting.origin, Origin::Variable(_)))
    };
    for (_, rivals) in RIVALS.iter().filter(|(since, _)| release >= *since && settings.len() > 1) {
        let Some(best) = rivals.iter().filter_map(|name| written(&live, name)).max() else {
            continue;
        };
        let used: Vec<_> =
            rivals.iter().copied().filter(|name| written(&live, name) == Some(best)).collect();
        if used.len() > 1 {
            return Err(Error::invalid(format!(
                "--{} cannot be used together",
                used.join(" and --")
            )));
        }
        live.retain(|(name, _)| !rivals.contains(name) || *name == used[0]);
    }
    if let Some(hint) = written(&live, "hint") {
        let shapes = [
            "ntasks-per-core",
            "threads-per-core",
            "extra-node-info",
            "cores-per-socket",
            "sockets-per-node",
        ];
        let rivals = &shapes[..if release >= Release::V25_11 { 5 } else { 3 }];
        let hint_wins =
            rivals.iter().filter_map(|name| written(&live, name)).all(|shape| hint && !shape);
        let loses = |name| if hint_wins { hint && shapes.contains(&name) } else { name == "hint" };
        live.retain(|(name, _)| !loses(*name));
    }

    let mut options = Options::default();
    live.iter().try_for_each(|(_, setting)| setting.apply(&mut options, release))?;
    Ok(options)
}

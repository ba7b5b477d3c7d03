//! Where the installed Slurm's library may be.

use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::{CARRIED, Release};

/// Sonames to look for. The range is wider than the known releases so that an error can name a
/// release that is too old or too new instead of saying that there is none.
const SONAMES: RangeInclusive<u32> = 30..=Release::KNOWN[Release::KNOWN.len() - 1].0.0 + 8;

/// Files and sonames that may be the installed Slurm's libslurm, likeliest first: those beside the
/// `PluginDir` that `config` names, those in the prefix of the first `sbatch` on `search_path`,
/// then whatever the system's loader finds. In each place the carried releases come first, and
/// newer before older.
pub fn candidates(
    config: Option<&Path>,
    search_path: &OsStr,
) -> impl Iterator<Item = PathBuf> + use<> {
    let mut directories = config.map(beside_plugins).unwrap_or_default();
    let sbatch = env::split_paths(search_path)
        .map(|directory| directory.join("sbatch"))
        .find(|file| file.is_absolute() && file.exists())
        .and_then(|file| file.canonicalize().ok());
    let prefix = sbatch.as_deref().and_then(|file| file.parent()?.parent());
    // The loader knows the system's own directories.
    if let Some(prefix) = prefix.filter(|&prefix| prefix != Path::new("/usr")) {
        directories.extend([prefix.join("lib64"), prefix.join("lib")]);
    }
    let files = directories
        .into_iter()
        .flat_map(|directory| sonames().map(move |soname| directory.join(soname)))
        .filter(|file| file.exists());
    files.chain(sonames())
}

fn sonames() -> impl Iterator<Item = PathBuf> {
    let carried = CARRIED.iter().rev().map(|release| release.0);
    let others = SONAMES.rev().filter(|&number| !CARRIED.contains(&Release(number)));
    carried.chain(others).map(|number| format!("libslurm.so.{number}").into())
}

fn beside_plugins(config: &Path) -> Vec<PathBuf> {
    let text = fs::read(config).unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let plugin_dirs = text.lines().rev().find_map(|line| {
        let (key, value) = line.split('#').next()?.split_once('=')?;
        key.trim().eq_ignore_ascii_case("PluginDir").then_some(value)
    });
    env::split_paths(plugin_dirs.unwrap_or("").trim().trim_matches('"'))
        .filter(|directory| directory.is_absolute())
        .filter_map(|directory| Some(directory.parent()?.to_owned()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_configured_plugins_outrank_sbatch_which_outranks_the_loader() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        let expected = [
            "site/lib/libslurm.so.40",
            "module/lib64/libslurm.so.33",
            "module/lib64/libslurm.so.31",
        ];
        for file in expected.iter().chain(&["module/bin/sbatch"]) {
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            fs::write(root.join(file), "").unwrap();
        }
        let config = root.join("slurm.conf");
        let line = format!("plugindir = {}/site/lib/slurm # ours", root.display());
        fs::write(&config, format!("{line}\r\n#PluginDir=/old/lib/slurm\n")).unwrap();

        let found: Vec<_> =
            candidates(Some(&config), root.join("module/bin").as_os_str()).collect();
        assert_eq!(found[..3], expected.map(|file| root.join(file)));
        assert!(found[3..].iter().all(|soname| soname.is_relative()));
        assert!(found.contains(&"libslurm.so.38".into()));
    }
}

//! Choosing, loading and starting the process's one libslurm.

use std::ffi::CString;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{env, ptr};

use slurm_sys::{Library, OpenError};

use super::{Slurm, failure, release, shield};
use crate::values::{Error, ErrorKind, Result};

/// How long a configless site's controller gets to hand over the configuration.
const START_WITHIN: Duration = Duration::from_secs(10);

enum State {
    Unloaded,
    Ready(&'static Slurm),
    /// A libslurm failed half way through starting and could not be unloaded.
    Stuck(Error),
}

static STATE: Mutex<State> = Mutex::new(State::Unloaded);

impl Slurm {
    /// The process's libslurm. The first call that succeeds fixes the library and configuration.
    pub fn get(library: Option<&Path>, config: Option<&Path>) -> Result<&'static Self> {
        let named = |path: Option<&Path>, variable| {
            let from_variable = || env::var_os(variable).filter(|value| !value.is_empty());
            path.map(PathBuf::from).or_else(|| from_variable().map(PathBuf::from))
        };
        let library = named(library, "SLURMLINK_LIBSLURM");
        let config = named(config, "SLURM_CONF");
        let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
        match *state {
            State::Stuck(ref error) => Err(error.clone()),
            State::Ready(slurm) => {
                require_same("libslurm", library.as_deref(), Some(&slurm.library))?;
                require_same(
                    "Slurm configuration",
                    config.as_deref(),
                    slurm.config.site.config_file.as_deref(),
                )?;
                Ok(slurm)
            }
            State::Unloaded => {
                let slurm = Box::leak(Box::new(find(library, config.as_deref(), &mut state)?));
                *state = State::Ready(slurm);
                Ok(slurm)
            }
        }
    }
}

fn require_same(what: &str, asked: Option<&Path>, in_use: Option<&Path>) -> Result<()> {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    match asked {
        Some(asked) if Some(real(asked)) != in_use.map(real) => Err(Error::new(
            ErrorKind::Config,
            format!(
                "cannot use {}: a process has one {what}, and this one already uses {}",
                asked.display(),
                in_use.unwrap_or(Path::new("the controller's")).display(),
            ),
        )),
        _ => Ok(()),
    }
}

/// Starts the first candidate that works. One left behind by an upgrade does not: it refuses the
/// installed plugins.
fn find(library: Option<PathBuf>, config: Option<&Path>, state: &mut State) -> Result<Slurm> {
    if let Some(path) = config {
        File::open(path).map_err(|error| {
            let path = path.display();
            Error::new(
                ErrorKind::Config,
                format!("cannot read Slurm's configuration {path}: {error}"),
            )
        })?;
    }
    let searching = library.is_none();
    let search = || slurm_sys::candidates(config, &env::var_os("PATH").unwrap_or_default());
    let candidates = library.into_iter().chain(searching.then(search).into_iter().flatten());
    let mut failures: Vec<Error> = Vec::new();
    for path in candidates {
        match Library::open(&path) {
            Ok(library) => match start(library, config) {
                Ok(slurm) => return Ok(slurm),
                Err(error) if is_loaded(&path) => {
                    let error = error.at("restart this program once this is mended");
                    *state = State::Stuck(error.clone());
                    return Err(error);
                }
                Err(error) => failures.push(error),
            },
            Err(OpenError::Load(error))
                if searching
                    && error
                        .to_string()
                        .starts_with(&format!("{}: cannot open", path.display())) => {}
            Err(error) => failures.push(Error::new(ErrorKind::Library, error.to_string())),
        }
    }
    let mut reasons: Vec<_> = failures.iter().map(Error::to_string).collect();
    reasons.dedup();
    Err(match failures.first() {
        Some(first) => Error::new(first.kind(), reasons.join("\n")),
        None => Error::new(
            ErrorKind::Library,
            format!(
                "no libslurm.so.N was found beside Slurm's plugins, beside sbatch or on the \
                 loader's path. This build needs that of Slurm {}: install it, or name the file \
                 in SLURMLINK_LIBSLURM",
                Library::carried_names(),
            ),
        ),
    })
}

/// On failure the library is closed, so that a later attempt starts from a clean one.
fn start(library: Library, config: Option<&Path>) -> Result<Slurm> {
    let release = library.release;
    let unusable = |error: &dyn std::fmt::Display| {
        Error::new(ErrorKind::Library, format!("cannot use libslurm {release}: {error}"))
    };
    let abi = release::bind(library).map_err(|error| unusable(&error))?;
    shield::install(abi.address()).map_err(|error| unusable(&error))?;
    let file = file_holding(abi.address());

    let config = config.map(|path| std::path::absolute(path).unwrap_or_else(|_| path.into()));
    let argument = config.as_ref().and_then(|path| CString::new(path.as_os_str().as_bytes()).ok());
    let outcome = shield::guard(Instant::now() + START_WITHIN, || abi.start(argument.as_deref()));
    let Some(Some(config)) = outcome.value else {
        shield::forget_variables();
        let said = failure::joined(&outcome.log);
        let advice = if said.contains("configuration source") {
            ". Set SLURM_CONF or SLURM_CONF_SERVER, or try things out in `slurmlink sandbox`"
        } else {
            ""
        };
        let named = config.or(std::env::var_os("SLURM_CONF").map(Into::into));
        let with = named.map(|path| format!(" with {}", path.display())).unwrap_or_default();
        let message =
            format!("{} (Slurm {release}) cannot start{with}: {said}{advice}", file.display());
        return Err(Error::new(ErrorKind::Config, message));
    };
    outcome.log.iter().for_each(shield::Line::trace);
    Ok(Slurm {
        abi,
        library: file,
        config,
        stopped: OnceLock::new(),
        direction: Default::default(),
        remotes: Default::default(),
    })
}

fn is_loaded(path: &Path) -> bool {
    use slurm_sys::libloading::os::unix::{Library, RTLD_LAZY};
    // SAFETY: with RTLD_NOLOAD nothing is loaded, so no initialiser runs.
    unsafe { Library::open(Some(path), RTLD_LAZY | libc::RTLD_NOLOAD) }.is_ok()
}

fn file_holding(address: usize) -> PathBuf {
    let null = ptr::null_mut();
    let mut info = libc::Dl_info {
        dli_fname: c"".as_ptr(),
        dli_fbase: null,
        dli_sname: null.cast(),
        dli_saddr: null,
    };
    // SAFETY: dladdr leaves `info` alone or points `dli_fname` at the loader's C string.
    let name = unsafe {
        libc::dladdr(address as *const _, &mut info);
        std::ffi::CStr::from_ptr(info.dli_fname)
    };
    std::ffi::OsStr::from_bytes(name.to_bytes()).into()
}

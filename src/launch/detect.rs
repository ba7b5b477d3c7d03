//! Which protocol a program's MPI speaks, from its ELF dependencies. Nothing is run to find out.

use std::collections::{HashSet, VecDeque};
use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use elf::ElfStream;
use elf::abi::{DT_NEEDED, DT_RPATH, DT_RUNPATH};
use elf::endian::NativeEndian;
use serde::{Deserialize, Serialize};

use crate::values::{Error, ErrorKind, Result};

/// A family of protocols through which ranks find each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mpi {
    /// PMI-1 and PMI-2: MPICH, Intel MPI, MVAPICH.
    Pmi,
    /// PMIx: Open MPI.
    Pmix,
    /// Neither: the ranks are independent copies.
    None,
}

/// What the agents are to serve.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Protocol {
    pub pmi: bool,
    pub pmix: bool,
    /// Whether the ranks are known to need it, and not just might.
    pub needed: bool,
    /// The libpmix that the program itself would load.
    pub library: Option<OsString>,
}

/// What a program and its libraries show.
#[derive(Default)]
struct Evidence {
    mpich: bool,
    open_mpi: bool,
    /// It can run or load something that cannot be seen from here.
    opaque: bool,
    libpmix: Option<PathBuf>,
    needs_srun: Option<String>,
}

pub fn protocol<'a>(
    asked: Option<Mpi>,
    commands: impl Iterator<Item = &'a [OsString]>,
) -> Result<Protocol> {
    let (mut found, mut wrapped) = (Evidence::default(), Evidence::default());
    for command in commands {
        found.examine(find_program(Path::new(&command[0])));
        // A wrapper such as env or valgrind names the real program among its arguments.
        let named =
            command[1..].iter().map(PathBuf::from).filter(|_| found.opaque && !found.has_mpi());
        named.filter(|file| file.is_file()).take(8).for_each(|file| wrapped.examine(Some(file)));
    }
    // A wrapper may be there to choose another MPI library, so what it names is only a hint.
    let needed = found.has_mpi();
    let found = if !needed && wrapped.has_mpi() { wrapped } else { found };
    if let (None, Some(library)) = (asked, &found.needs_srun) {
        let message =
            format!("the program uses {library}, which only srun can serve; run it with srun");
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let (pmi, pmix) = match asked {
        Some(mpi) => (mpi == Mpi::Pmi, mpi == Mpi::Pmix),
        None if found.has_mpi() => (found.mpich, found.open_mpi || found.libpmix.is_some()),
        None => (true, found.opaque),
    };
    Ok(Protocol {
        pmi,
        pmix,
        needed: (needed && asked != Some(Mpi::None)) || asked == Some(Mpi::Pmix),
        library: found.libpmix.map(Into::into),
    })
}

fn find_program(name: &Path) -> Option<PathBuf> {
    if name.components().count() > 1 {
        return Some(name.into());
    }
    env::split_paths(&env::var_os("PATH")?)
        .map(|directory| directory.join(name))
        .find(|file| file.is_file())
}

impl Evidence {
    fn has_mpi(&self) -> bool {
        self.mpich || self.open_mpi
    }

    fn examine(&mut self, program: Option<PathBuf>) {
        let mut files = VecDeque::from([program]);
        let mut seen = HashSet::new();
        while let Some(file) = files.pop_front() {
            let Some(links) = file.as_deref().and_then(Links::read) else {
                self.opaque = true;
                continue;
            };
            self.opaque |= links.can_run_more;
            let had_mpi = self.has_mpi();
            for soname in links.needed.iter().filter(|soname| seen.insert(soname.to_string())) {
                let is = |starts: &[&str]| starts.iter().any(|start| soname.starts_with(start));
                if is(&["libpmi.so", "libmpi_cray", "libmpi_gnu", "libmpi_intel"]) && !self.open_mpi
                {
                    self.needs_srun = Some(soname.clone());
                } else if is(&["libpmix.so"]) {
                    self.libpmix = links.find(soname);
                } else if is(&["libmpich.so", "libmpi.so.12", "libpmi2.so"]) {
                    self.mpich = true;
                    files.push_front(links.find(soname));
                } else if is(&["libmpi.so", "libopen_mpi.so", "libopen-pal.so"]) {
                    self.open_mpi = true;
                    files.push_front(links.find(soname));
                } else if !is(&[
                    "libc.so",
                    "libm.so",
                    "ld-",
                    "libdl.so",
                    "libpthread.so",
                    "librt.so",
                    "libgcc_s.so",
                ]) {
                    files.push_back(links.find(soname));
                }
            }
            // The MPI library's own list has now been read, and nothing else can matter.
            if had_mpi {
                return;
            }
        }
    }
}

struct Links {
    needed: Vec<String>,
    search_path: Vec<PathBuf>,
    can_run_more: bool,
}

impl Links {
    /// `None` for a script, a static program or anything else without a list of libraries.
    fn read(file: &Path) -> Option<Self> {
        let mut elf = ElfStream::<NativeEndian, _>::open_stream(File::open(file).ok()?).ok()?;
        let entries: Vec<_> = elf
            .dynamic()
            .ok()??
            .iter()
            .map(|entry| (entry.d_tag, entry.d_val() as usize))
            .collect();
        let (symbols, names) = elf.dynamic_symbol_table().ok()??;
        let texts = |tag| {
            entries
                .iter()
                .filter(move |entry| entry.0 == tag)
                .filter_map(|entry| names.get(entry.1).ok())
        };
        let origin = file.canonicalize().ok()?.parent()?.to_string_lossy().into_owned();
        let paths = |tag| {
            let lists = texts(tag).flat_map(|list| list.split(':'));
            lists
                .map(|directory| {
                    PathBuf::from(
                        directory.replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin),
                    )
                })
                .collect()
        };
        let from_user =
            env::split_paths(&env::var_os("LD_LIBRARY_PATH").unwrap_or_default()).collect();
        let multiarch = format!("/usr/lib/{}-linux-gnu", env::consts::ARCH);
        let system =
            ["/usr/local/lib", &multiarch, "/usr/lib64", "/usr/lib"].map(PathBuf::from).into();
        let mut imports = symbols
            .iter()
            .filter(|symbol| symbol.is_undefined())
            .filter_map(|symbol| names.get(symbol.st_name as usize).ok());
        let needed: Vec<String> = texts(DT_NEEDED).map(Into::into).collect();
        Some(Self {
            can_run_more: needed.is_empty()
                || imports.any(|name| {
                    [
                        "exec",
                        "fexec",
                        "dlopen",
                        "dlmopen",
                        "system",
                        "popen",
                        "posix_spawn",
                        "syscall",
                    ]
                    .iter()
                    .any(|start| name.starts_with(start))
                }),
            needed,
            search_path: <[Vec<PathBuf>]>::concat(&[
                paths(DT_RPATH),
                from_user,
                paths(DT_RUNPATH),
                system,
            ]),
        })
    }

    fn find(&self, soname: &str) -> Option<PathBuf> {
        self.search_path.iter().map(|directory| directory.join(soname)).find(|file| file.is_file())
    }
}

//! What slurmlink needs of Linux and libc that the standard library does not offer.
#![allow(unsafe_code)]

#[cfg(feature = "launch")]
pub mod descendants;
#[cfg(feature = "launch")]
pub mod libpmix;
#[cfg(feature = "launch")]
pub mod process;
#[cfg(feature = "launch")]
pub mod spawn;

use std::ffi::{CStr, c_char};

/// Shows `visit` each `NAME=value` of the process. `std::env::vars_os` makes two allocations for
/// each, which is a measurable part of a submission.
pub fn each_variable(mut visit: impl FnMut(&[u8])) {
    unsafe extern "C" {
        static environ: *const *const c_char;
    }
    // SAFETY: `environ` is null or a null-terminated array of C strings. Whoever changes it must
    // keep other threads from reading it meanwhile, in Rust as in C.
    unsafe {
        let mut entry = environ;
        while !entry.is_null() && !(*entry).is_null() {
            visit(CStr::from_ptr(*entry).to_bytes());
            entry = entry.add(1);
        }
    }
}

/// Runs `spawn` so that the thread which it starts is born with every signal blocked. The host's
/// signals must not be delivered to a thread that it does not know of.
pub fn without_signals<T>(spawn: impl FnOnce() -> std::io::Result<T>) -> std::io::Result<T> {
    use nix::sys::signal::{SigSet, SigmaskHow};
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let spawned = spawn();
    let _ = mask.thread_set_mask();
    spawned
}

/// Starts a thread that takes no signal, and that nobody waits for.
pub fn in_background(work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    without_signals(|| std::thread::Builder::new().name("slurmlink".into()).spawn(work)).map(drop)
}

/// The program `name` that is beside this one, or else on `PATH`.
pub fn find_program(name: &str) -> Option<std::path::PathBuf> {
    let beside = std::env::current_exe().ok().map(|own| own.with_file_name(name));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut files =
        beside.into_iter().chain(std::env::split_paths(&path).map(|dir| dir.join(name)));
    files.find(|file| file.is_absolute() && file.is_file())
}

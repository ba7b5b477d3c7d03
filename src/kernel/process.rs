//! This process and its children's statuses.

use std::mem::MaybeUninit;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::ptr;

use nix::sys::signal::Signal;

/// Whether this process was told to ignore `signal`, as `nohup` does.
pub fn is_ignored(signal: Signal) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action the call only fills in the old one, and zeroes are valid anyway.
    unsafe {
        libc::sigaction(signal as i32, ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

/// A status as a shell reports it: the exit code, or 128 and the signal.
pub fn shell_status(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

/// Runs `child` in a copy of this process, which exits with what it returns. Fails if the process
/// has more than one thread, since the copy would inherit their locks.
#[cfg(feature = "commands")]
pub fn fork(child: impl FnOnce() -> i32) -> std::io::Result<nix::unistd::Pid> {
    if std::fs::read_dir("/proc/self/task")?.count() != 1 {
        return Err(std::io::Error::other("the process has other threads"));
    }
    // SAFETY: this is the only thread.
    match unsafe { nix::unistd::fork()? } {
        nix::unistd::ForkResult::Parent { child } => Ok(child),
        nix::unistd::ForkResult::Child => std::process::exit(child()),
    }
}

/// Has malloc keep a few MiB. It would give back each buffer of output, and fault it in again.
pub fn keep_freed_memory() {
    for limit in [libc::M_TRIM_THRESHOLD, libc::M_MMAP_THRESHOLD] {
        // SAFETY: any value of these settings is valid.
        unsafe { libc::mallopt(limit, 8 << 20) };
    }
}

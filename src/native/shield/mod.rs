//! Keeps libslurm from harming the program that links slurmlink.
//!
//! Left alone, libslurm exits on a bad configuration, prints to stderr, replaces signal handlers,
//! changes the environment and sleeps for as long as it likes. [`install`] redirects the libc
//! imports through which it does those things. The replacements act only on a thread that is
//! inside [`guard`]; on any other they call libc.

mod hooks;
mod imports;
mod leak;
mod log;

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;
use std::{io, ptr};

use nix::sys::signal::{SigSet, SigmaskHow, Signal};

pub use hooks::forget_variables;
pub use leak::without_leak;
pub use log::Line;

/// The call into libslurm that this thread is making.
#[derive(Clone, Copy)]
struct Call {
    /// libslurm forks to fetch a configuration, and its child must not return into the host.
    process: u32,
    deadline: Instant,
    gave_up: Option<i32>,
    /// A socket on which the kernel is holding back part of a request.
    unsent: Option<i32>,
}

thread_local! {
    static CALL: Cell<Option<Call>> = const { Cell::new(None) };
}

/// The payload that unwinds from libslurm's `exit` to [`guard`].
struct Exit;

/// What came of a guarded call.
pub struct Outcome<T> {
    /// `None` if libslurm tried to end the process. Its locks may then be held for good.
    pub value: Option<T>,
    /// The errno at the moment that libslurm wanted to sleep and try again, if it did.
    pub gave_up: Option<i32>,
    /// What libslurm logged.
    pub log: Vec<Line>,
}

/// Shields the host from the libslurm that holds the address `inside`.
pub fn install(inside: usize) -> io::Result<()> {
    let stderr = log::stream_variable()?;
    let replacement =
        |name: &[u8]| if name == b"stderr" { Some(stderr) } else { hooks::named(name) };
    // SAFETY: each hook has the signature of the libc function that it is named for, `stderr` is
    // a `FILE *` variable, and all are static: libslurmlink.so cannot be unloaded.
    unsafe { imports::redirect(inside, replacement) }
}

/// Runs `call`, which uses libslurm. Its waits on the network end by `deadline`.
pub fn guard<T>(deadline: Instant, call: impl FnOnce() -> T) -> Outcome<T> {
    // libslurm can no longer ignore SIGPIPE for the whole process, so hold it back on this thread.
    let pipe = SigSet::from(Signal::SIGPIPE);
    let mask = pipe.thread_swap_mask(SigmaskHow::SIG_BLOCK);

    CALL.set(Some(Call { process: std::process::id(), deadline, gave_up: None, unsent: None }));
    let result = panic::catch_unwind(AssertUnwindSafe(call));
    let gave_up = CALL.take().and_then(|call| call.gave_up);

    if mask.is_ok_and(|mask| !mask.contains(Signal::SIGPIPE)) {
        let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: both pointers are to live values, and the signal's details are not asked for.
        unsafe { libc::sigtimedwait(pipe.as_ref(), ptr::null_mut(), &at_once) };
        let _ = pipe.thread_unblock();
    }
    let log = log::take();
    match result {
        Err(payload) if !payload.is::<Exit>() => panic::resume_unwind(payload),
        result => Outcome { value: result.ok(), gave_up, log },
    }
}

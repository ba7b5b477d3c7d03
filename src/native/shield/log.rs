//! The stream that libslurm takes for stderr.
//!
//! The controller's reason for a rejection reaches a client only as a log line, so lines are kept
//! with the call that caused them.

use std::cell::RefCell;
use std::ffi::{c_char, c_int, c_void};
use std::fs::File;
use std::os::fd::IntoRawFd;
use std::sync::atomic::{AtomicI32, AtomicPtr, Ordering::SeqCst};
use std::{io, ptr, slice};

use super::CALL;

/// One line of libslurm's log, without the program's name or the level.
pub struct Line {
    pub is_error: bool,
    pub text: String,
}

impl Line {
    /// Hands the line to `tracing`.
    pub fn trace(&self) {
        if self.is_error {
            tracing::warn!(target: "libslurm", "{}", self.text);
        } else {
            tracing::info!(target: "libslurm", "{}", self.text);
        }
    }
}

static STREAM: AtomicPtr<libc::FILE> = AtomicPtr::new(ptr::null_mut());
static ALWAYS_WRITABLE: AtomicI32 = AtomicI32::new(-1);

thread_local! {
    static WRITTEN: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

#[repr(C)]
struct CookieFunctions {
    read: usize,
    write: unsafe extern "C" fn(*mut c_void, *const u8, usize) -> isize,
    seek: usize,
    close: usize,
}

unsafe extern "C" {
    fn fopencookie(
        cookie: *mut c_void,
        mode: *const c_char,
        with: CookieFunctions,
    ) -> *mut libc::FILE;
}

/// The address of a `FILE *` variable to stand in for libc's `stderr`.
pub fn stream_variable() -> io::Result<usize> {
    if STREAM.load(SeqCst).is_null() {
        ALWAYS_WRITABLE.store(File::options().write(true).open("/dev/null")?.into_raw_fd(), SeqCst);
        let functions = CookieFunctions { read: 0, write, seek: 0, close: 0 };
        // SAFETY: the struct is glibc's cookie_io_functions_t, whose other members may be null.
        let stream = unsafe { fopencookie(ptr::null_mut(), c"w".as_ptr(), functions) };
        if stream.is_null() {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the stream is open and unused. Without a buffer, text reaches `write` on the
        // thread that logged it.
        unsafe { libc::setvbuf(stream, ptr::null_mut(), libc::_IONBF, 0) };
        STREAM.store(stream, SeqCst);
    }
    Ok(STREAM.as_ptr() as usize)
}

/// libslurm logs only to a stream that has a writable descriptor.
pub unsafe extern "C" fn fileno(stream: *mut libc::FILE) -> c_int {
    if stream == STREAM.load(SeqCst) {
        return ALWAYS_WRITABLE.load(SeqCst);
    }
    // SAFETY: libslurm's argument is passed on.
    unsafe { libc::fileno(stream) }
}

unsafe extern "C" fn write(_: *mut c_void, bytes: *const u8, count: usize) -> isize {
    // SAFETY: stdio passes `count` bytes.
    let bytes = unsafe { slice::from_raw_parts(bytes, count) };
    let _ = WRITTEN.try_with(|written| written.borrow_mut().extend_from_slice(bytes));
    if CALL.get().is_none() && bytes.ends_with(b"\n") {
        take().iter().for_each(Line::trace);
    }
    count as isize
}

/// The lines that this thread has logged since it last asked.
pub fn take() -> Vec<Line> {
    let written = WRITTEN.try_with(RefCell::take).unwrap_or_default();
    String::from_utf8_lossy(&written).lines().filter_map(parse).collect()
}

fn parse(line: &str) -> Option<Line> {
    let line = line.split_once(": ").map_or(line, |(_program, rest)| rest);
    let error = ["error: ", "fatal: "].iter().find_map(|level| line.strip_prefix(level));
    let text = error.unwrap_or(line).trim();
    (!text.is_empty()).then(|| Line { is_error: error.is_some(), text: text.into() })
}

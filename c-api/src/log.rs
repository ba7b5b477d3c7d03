//! Handing diagnostics to the host.

use std::ffi::{c_char, c_void};
use std::sync::{Once, PoisonError, RwLock};

use tracing::Level;

use crate::pointers::c_string;

/// How much a log line matters.
#[repr(C)]
pub enum slk_log_level {
    /// Something failed.
    SLK_LOG_ERROR = 1,
    /// Something that the user should read, such as an ignored directive or a site's message.
    SLK_LOG_WARNING = 2,
    /// Something of note.
    SLK_LOG_INFO = 3,
    /// Retries and other details.
    SLK_LOG_DEBUG = 4,
}

/// Takes one line, which is valid only during the call. It may be called from any thread that uses
/// slurmlink, from several at once, and must not itself call slurmlink.
pub type slk_log_callback =
    Option<unsafe extern "C" fn(level: slk_log_level, line: *const c_char, context: *mut c_void)>;

/// The callback and its context.
static SINK: RwLock<(slk_log_callback, usize)> = RwLock::new((None, 0));

/// Sends the diagnostics of slurmlink and libslurm to `callback`, for the whole process. NULL, the
/// default, drops them. Once this returns, the previous callback is no longer running.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_set_log_callback(callback: slk_log_callback, context: *mut c_void) {
    static FORWARDING: Once = Once::new();
    *SINK.write().unwrap_or_else(PoisonError::into_inner) = (callback, context as usize);
    FORWARDING.call_once(|| _ = slurmlink::diagnostics::forward(Level::DEBUG, deliver));
}

fn deliver(level: Level, line: &str) {
    let level = match level {
        Level::ERROR => slk_log_level::SLK_LOG_ERROR,
        Level::WARN => slk_log_level::SLK_LOG_WARNING,
        Level::INFO => slk_log_level::SLK_LOG_INFO,
        _ => slk_log_level::SLK_LOG_DEBUG,
    };
    let sink = SINK.read().unwrap_or_else(PoisonError::into_inner);
    if let (Some(callback), context) = *sink {
        // SAFETY: the host gave this function and context together, and the line outlives the call.
        unsafe { callback(level, c_string(line).as_ptr(), context as *mut c_void) };
    }
}

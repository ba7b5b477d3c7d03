//! One line of progress, on standard error if that is a terminal.

use std::fmt::Arguments;
use std::io::{self, IsTerminal, Write};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

const EVERY: Duration = Duration::from_millis(100);

/// When the line was last drawn, and whether it is still there.
static LINE: LazyLock<Mutex<(Instant, bool)>> = LazyLock::new(|| (Instant::now(), false).into());

pub fn show(text: Arguments) {
    static IS_TERMINAL: LazyLock<bool> = LazyLock::new(|| io::stderr().is_terminal());
    if *IS_TERMINAL
        && let Ok(mut line) = LINE.lock()
        && line.0.elapsed() >= EVERY
    {
        *line = (Instant::now(), true);
        let _ = io::stderr().write_all(format!("\r\x1b[K{text}").as_bytes());
    }
}

/// Takes the line away, and keeps it away while `print` runs.
pub fn aside<T>(print: impl FnOnce() -> T) -> T {
    let mut line = LINE.lock();
    if line.as_mut().is_ok_and(|line| std::mem::take(&mut line.1)) {
        let _ = io::stderr().write_all(b"\r\x1b[K");
    }
    print()
}

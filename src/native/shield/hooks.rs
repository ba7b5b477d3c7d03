//! What libslurm gets in place of libc during a guarded call.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{mem, panic, ptr};

use nix::errno::Errno;

use super::{CALL, Call, Exit, leak, log};

/// The address of the hook for the libc function `name`.
pub fn named(name: &[u8]) -> Option<usize> {
    let hook = match name {
        b"exit" => exit as *const (),
        b"sigaction" => sigaction as _,
        b"sleep" => sleep as _,
        b"time" => time as _,
        b"connect" => connect as _,
        b"getaddrinfo" => getaddrinfo as _,
        b"send" => send as _,
        b"poll" => poll as _,
        b"getenv" => getenv as _,
        b"setenv" => setenv as _,
        b"unsetenv" => unsetenv as _,
        b"calloc" => leak::calloc as _,
        b"realloc" => leak::realloc as _,
        b"free" => leak::free as _,
        b"fileno" => log::fileno as _,
        _ => return None,
    };
    Some(hook as usize)
}

fn gave_up() -> bool {
    CALL.get().is_some_and(|call| call.gave_up.is_some())
}

unsafe extern "C-unwind" fn exit(status: c_int) -> ! {
    match CALL.get() {
        Some(call) if call.process == std::process::id() => panic::resume_unwind(Box::new(Exit)),
        // SAFETY: this is libslurm's own child, which must not run the host's exit handlers.
        Some(_) => unsafe { libc::_exit(status) },
        // SAFETY: the host is using libslurm itself, and gets what it would without slurmlink.
        None => unsafe { libc::exit(status) },
    }
}

unsafe extern "C" fn sigaction(
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: libslurm's arguments are passed on; `old` is null or its to be written.
    unsafe {
        if CALL.get().is_none() {
            return libc::sigaction(signal, new, old);
        }
        if !old.is_null() {
            old.write(mem::zeroed());
        }
    }
    0
}

/// libslurm sleeps only to try again: on a refused connection, a rate limit, a standby controller
/// or a missing file. When to retry is the caller's choice, so from here on the call is steered
/// to its end. Sleeps return at once, connections fail, and the clock is past any time limit.
extern "C" fn sleep(seconds: c_uint) -> c_uint {
    match CALL.get() {
        Some(call) => {
            CALL.set(Some(Call { gave_up: call.gave_up.or(Some(Errno::last_raw())), ..call }));
            0
        }
        // SAFETY: sleep has no preconditions.
        None => unsafe { libc::sleep(seconds) },
    }
}

unsafe extern "C" fn time(out: *mut libc::time_t) -> libc::time_t {
    const DAY: libc::time_t = 86_400;
    // SAFETY: `out` is null or libslurm's to be written.
    unsafe {
        let now = libc::time(ptr::null_mut()) + if gave_up() { DAY } else { 0 };
        if !out.is_null() {
            out.write(now);
        }
        now
    }
}

unsafe extern "C" fn connect(
    socket: c_int,
    to: *const libc::sockaddr,
    size: libc::socklen_t,
) -> c_int {
    if gave_up() {
        Errno::ECONNREFUSED.set();
        return -1;
    }
    // SAFETY: libslurm's arguments are passed on.
    unsafe { libc::connect(socket, to, size) }
}

/// libslurm looks the controller up for every request, and `AI_ADDRCONFIG` makes libc list the
/// machine's interfaces each time. An address that is already a number needs neither.
unsafe extern "C" fn getaddrinfo(
    host: *const c_char,
    service: *const c_char,
    hints: *const libc::addrinfo,
    found: *mut *mut libc::addrinfo,
) -> c_int {
    // SAFETY: libslurm's arguments are null or valid, and are passed on.
    unsafe {
        let text = (!host.is_null()).then(|| CStr::from_ptr(host).to_string_lossy());
        match hints.as_ref() {
            Some(&hints) if text.is_some_and(|text| text.parse::<IpAddr>().is_ok()) => {
                let ai_flags = hints.ai_flags & !libc::AI_ADDRCONFIG;
                libc::getaddrinfo(host, service, &libc::addrinfo { ai_flags, ..hints }, found)
            }
            _ => libc::getaddrinfo(host, service, hints, found),
        }
    }
}

/// Older releases send a request in four pieces, each a packet and a wake-up of the controller.
/// They are held until [`poll`] waits for the reply.
unsafe extern "C" fn send(
    socket: c_int,
    bytes: *const c_void,
    count: usize,
    mut flags: c_int,
) -> isize {
    if let Some(call) = CALL.get() {
        CALL.set(Some(Call { unsent: Some(socket), ..call }));
        flags |= libc::MSG_MORE;
    }
    // SAFETY: libslurm's arguments are passed on.
    unsafe { libc::send(socket, bytes, count, flags) }
}

/// Ends at the call's deadline, and hides the host's signals: libslurm restarts some interrupted
/// waits from the beginning, which a fast timer would keep up for ever.
unsafe extern "C" fn poll(files: *mut libc::pollfd, count: libc::nfds_t, timeout: c_int) -> c_int {
    // SAFETY: libslurm's array is passed on.
    let wait = |milliseconds| unsafe { libc::poll(files, count, milliseconds) };
    let Some(call) = CALL.get() else { return wait(timeout) };
    // SAFETY: libslurm's array has `count` entries.
    let reading = count > 0 && unsafe { (*files).events } & libc::POLLIN != 0;
    if reading {
        leak::before_waiting();
    }
    if let (Some(socket), true) = (call.unsent, reading) {
        CALL.set(Some(Call { unsent: None, ..call }));
        let on: c_int = 1;
        // SAFETY: the option's value is an int. Setting it sends whatever is held.
        unsafe {
            libc::setsockopt(
                socket,
                libc::IPPROTO_TCP,
                libc::TCP_NODELAY,
                (&raw const on).cast(),
                4,
            )
        };
    }
    let own_end = u64::try_from(timeout).ok().map(|ms| Instant::now() + Duration::from_millis(ms));
    let end = own_end.map_or(call.deadline, |end| end.min(call.deadline));
    let waited = loop {
        let left = end.saturating_duration_since(Instant::now()).as_micros().div_ceil(1000);
        match wait(left.try_into().unwrap_or(c_int::MAX)) {
            -1 if Errno::last() == Errno::EINTR => {}
            result => break result,
        }
    };
    if waited == 0 && count == 1 && timeout != 0 {
        // SAFETY: libslurm's array has one entry.
        drop_undelivered(unsafe { (*files).fd });
    }
    if waited == 0 && Some(end) != own_end {
        Errno::ETIMEDOUT.set();
        return -1;
    }
    waited
}

/// After a close the kernel goes on sending for minutes. A request that got through so late would
/// make a job long after it was looked for.
fn drop_undelivered(socket: c_int) {
    let mut undelivered: c_int = 0;
    let at_once = libc::linger { l_onoff: 1, l_linger: 0 };
    // SAFETY: each pointer is to a value of the type that its request takes.
    unsafe {
        if libc::ioctl(socket, libc::TIOCOUTQ, &mut undelivered) == 0 && undelivered > 0 {
            let size = size_of_val(&at_once) as libc::socklen_t;
            libc::setsockopt(
                socket,
                libc::SOL_SOCKET,
                libc::SO_LINGER,
                (&raw const at_once).cast(),
                size,
            );
        }
    }
}

/// Variables that libslurm has set or unset, which only it sees. The strings are never freed,
/// because `getenv` hands them out; libslurm sets a few, once.
type Variables = Vec<(CString, Option<&'static CStr>)>;

fn variables() -> MutexGuard<'static, Variables> {
    static VARIABLES: Mutex<Variables> = Mutex::new(Vec::new());
    VARIABLES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Drops what a libslurm that failed to start had set.
pub fn forget_variables() {
    variables().clear();
}

unsafe extern "C" fn getenv(name: *const c_char) -> *const c_char {
    if CALL.get().is_some() {
        // SAFETY: libslurm passes a C string.
        let name = unsafe { CStr::from_ptr(name) };
        if name == c"ABORT_ON_FATAL" {
            return ptr::null();
        }
        if let Some((_, value)) = variables().iter().find(|(known, _)| **known == *name) {
            return value.map_or(ptr::null(), CStr::as_ptr);
        }
    }
    // SAFETY: libslurm's argument is passed on.
    unsafe { libc::getenv(name) }
}

unsafe extern "C" fn setenv(name: *const c_char, value: *const c_char, replace: c_int) -> c_int {
    // SAFETY: libslurm passes C strings.
    unsafe {
        if CALL.get().is_none() {
            return libc::setenv(name, value, replace);
        }
        if replace != 0 || getenv(name).is_null() {
            remember(CStr::from_ptr(name), Some(Box::leak(CStr::from_ptr(value).into())));
        }
    }
    0
}

unsafe extern "C" fn unsetenv(name: *const c_char) -> c_int {
    // SAFETY: libslurm passes a C string.
    unsafe {
        if CALL.get().is_none() {
            return libc::unsetenv(name);
        }
        remember(CStr::from_ptr(name), None);
    }
    0
}

fn remember(name: &CStr, value: Option<&'static CStr>) {
    let mut variables = variables();
    variables.retain(|(known, _)| **known != *name);
    variables.push((name.into(), value));
}

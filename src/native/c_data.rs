//! Moving strings, arrays and times between Rust and libslurm.

use std::ffi::{CStr, CString, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{ptr, slice};

use super::release::Fault;
use crate::values::Error;

/// Owns the C strings and string arrays that a struct points at.
#[derive(Default)]
pub struct Strings {
    strings: Vec<CString>,
    arrays: Vec<Vec<*mut c_char>>,
    with_nul: bool,
}

impl Strings {
    /// A C string that lives as long as `self`, or null.
    pub fn add(&mut self, text: Option<impl AsRef<OsStr>>) -> *mut c_char {
        let Some(text) = text else { return ptr::null_mut() };
        let string = CString::new(text.as_ref().as_bytes()).ok();
        let pointer = self.borrow(string.as_deref());
        self.strings.extend(string);
        pointer
    }

    /// `string` as libslurm takes it, though it does not write to it. `None` is one with a NUL.
    pub fn borrow(&mut self, string: Option<&CStr>) -> *mut c_char {
        self.with_nul |= string.is_none();
        string.unwrap_or_default().as_ptr().cast_mut()
    }

    /// A null-terminated array of `items` and their count; null if there are none.
    pub fn array(&mut self, mut items: Vec<*mut c_char>) -> (*mut *mut c_char, u32) {
        let count = items.len() as u32;
        if count == 0 {
            return (ptr::null_mut(), 0);
        }
        items.push(ptr::null_mut());
        let pointer = items.as_mut_ptr();
        self.arrays.push(items);
        (pointer, count)
    }

    /// Fails if any string could not be passed whole.
    pub fn check(&self) -> Result<(), Fault> {
        let nul =
            || Fault::Input(Error::invalid("an option, argument or variable holds a NUL byte"));
        if self.with_nul { Err(nul()) } else { Ok(()) }
    }
}

/// # Safety
/// `text` must be null or a C string that outlives the result.
pub unsafe fn bytes<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

/// # Safety
/// `text` must be null or a C string.
pub unsafe fn string(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { bytes(text) }).into_owned()
}

/// # Safety
/// `text` must be null or a C string.
pub unsafe fn path(text: *const c_char) -> PathBuf {
    // SAFETY: the caller's promise.
    OsStr::from_bytes(unsafe { bytes(text) }).into()
}

/// # Safety
/// `first` must be null or point at `count` values that outlive the result.
pub unsafe fn items<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: the caller's promise.
    if first.is_null() { &[] } else { unsafe { slice::from_raw_parts(first, count as usize) } }
}

/// Slurm writes 0 for a time that it does not know.
pub fn time(seconds: i64) -> Option<SystemTime> {
    (seconds > 0).then(|| UNIX_EPOCH + Duration::from_secs(seconds as u64))
}

/// The result of a call that returns 0, or else an error number, or -1 (or 1) with the number in
/// errno. Call it before anything else can change errno.
pub fn status(returned: i32) -> Result<(), Fault> {
    match returned {
        0 => Ok(()),
        -1 | 1 => Err(Fault::Code(nix::errno::Errno::last_raw())),
        code => Err(Fault::Code(code)),
    }
}

/// A reply that libslurm allocated, freed on drop.
pub struct Reply<T> {
    pub pointer: *mut T,
    free: unsafe extern "C-unwind" fn(*mut T),
}

impl<T> Reply<T> {
    /// Makes `call`, which stores its reply through the pointer that it is given.
    ///
    /// # Safety
    /// What `call` stores must be null or a valid `T` for `free` to release.
    pub unsafe fn from_call(
        free: unsafe extern "C-unwind" fn(*mut T),
        call: impl FnOnce(&mut *mut T) -> i32,
    ) -> Result<Self, Fault> {
        const UNEXPECTED_MESSAGE: i32 = 1000;
        let mut pointer = ptr::null_mut();
        status(call(&mut pointer))?;
        if pointer.is_null() {
            Err(Fault::Code(UNEXPECTED_MESSAGE))
        } else {
            Ok(Self { pointer, free })
        }
    }
}

impl<T> AsMut<T> for Reply<T> {
    fn as_mut(&mut self) -> &mut T {
        // SAFETY: as for `deref`, and the reply has no other owner.
        unsafe { &mut *self.pointer }
    }
}

impl<T> std::ops::Deref for Reply<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: `from_call` checked for null, and its caller vouched for the rest.
        unsafe { &*self.pointer }
    }
}

impl<T> Drop for Reply<T> {
    fn drop(&mut self) {
        // SAFETY: `from_call`'s caller paired the reply with its free function.
        unsafe { (self.free)(self.pointer) }
    }
}

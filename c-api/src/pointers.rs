//! Every conversion of a C pointer.
//!
//! A handle or an output arrives as `Option<&T>`, `Option<&mut T>` or `Option<Box<T>>`, which have
//! the layout of a pointer that may be NULL. Only strings and arrays need `unsafe`.

use std::ffi::{CStr, CString, OsStr, c_char};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;
use std::{ptr, slice};

use slurmlink::{Error, ErrorKind, Result};

/// A timeout that never comes.
pub const SLK_FOREVER: i64 = -1;

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Invalid, message)
}

pub fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| invalid(format!("`{name}` is NULL")))
}

/// Stores what `make` gives. The output is checked first, so nothing is done in vain.
pub fn give<T>(out: Option<&mut MaybeUninit<T>>, make: impl FnOnce() -> Result<T>) -> Result<()> {
    required(out, "out")?.write(make()?);
    Ok(())
}

/// # Safety
/// `text` must be NULL or a C string that outlives the result.
pub unsafe fn os_str<'a>(text: *const c_char) -> Option<&'a OsStr> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| OsStr::from_bytes(unsafe { CStr::from_ptr(text) }.to_bytes()))
}

/// # Safety
/// As for `os_str`.
pub unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    required(unsafe { os_str(text) }, name)?
        .to_str()
        .ok_or_else(|| invalid(format!("`{name}` is not UTF-8")))
}

/// # Safety
/// `first` must be NULL or point at `count` pointers, each as for `os_str`.
pub unsafe fn words<'a>(first: *const *const c_char, count: usize) -> Result<Vec<&'a OsStr>> {
    // SAFETY: the caller's promise.
    unsafe {
        array(first, count, "words")?
            .iter()
            .map(|&word| required(os_str(word), "words[i]"))
            .collect()
    }
}

/// # Safety
/// `first` must be NULL or point at `count` values that outlive the result.
pub unsafe fn array<'a, T>(first: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    if count > isize::MAX as usize / size_of::<T>() {
        return Err(invalid(format!("`{name}` cannot have {count} items")));
    }
    // SAFETY: the caller's promise.
    required((!first.is_null()).then(|| unsafe { slice::from_raw_parts(first, count) }), name)
}

/// Reads a struct that starts with its own size, as the caller's header had it. Members that the
/// caller does not know are zero, as are all of them for NULL.
///
/// # Safety
/// `given` must be NULL or point at as many bytes as it says, and zero must be valid for all of `T`.
pub unsafe fn sized<T>(given: *const T) -> Result<T> {
    const LARGEST: usize = 4096;
    let mut value = MaybeUninit::<T>::zeroed();
    // SAFETY: the caller's promise; no more is copied than either side holds.
    unsafe {
        if !given.is_null() {
            let size = given.cast::<usize>().read();
            if !(size_of::<usize>()..=LARGEST).contains(&size) {
                return Err(invalid("set the options' `size` to their sizeof"));
            }
            let bytes = slice::from_raw_parts(given.cast::<u8>(), size);
            let (known, newer) = bytes.split_at(size.min(size_of::<T>()));
            if newer.iter().any(|&byte| byte != 0) {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    "an option needs a newer libslurmlink",
                ));
            }
            ptr::copy_nonoverlapping(known.as_ptr(), value.as_mut_ptr().cast(), known.len());
        }
        Ok(value.assume_init())
    }
}

/// Writes `text` and a NUL to `buffer`, or fails if they do not fit.
///
/// # Safety
/// `buffer` must be NULL or have room for `size` bytes.
pub unsafe fn fill(text: &str, buffer: *mut c_char, size: usize) -> Result<()> {
    required((!buffer.is_null()).then_some(()), "buffer")?;
    if text.len() >= size {
        return Err(invalid(format!("the buffer needs {} bytes", text.len() + 1)));
    }
    // SAFETY: there is room, as just checked.
    unsafe {
        ptr::copy_nonoverlapping(text.as_ptr(), buffer.cast(), text.len());
        buffer.add(text.len()).write(0);
    }
    Ok(())
}

pub fn c_string(text: impl Into<Vec<u8>>) -> CString {
    let mut bytes = text.into();
    bytes.retain(|&byte| byte != 0);
    CString::new(bytes).unwrap_or_default()
}

pub fn timeout(milliseconds: i64) -> Option<Duration> {
    (milliseconds > SLK_FOREVER).then(|| Duration::from_millis(milliseconds as u64))
}

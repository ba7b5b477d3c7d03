//! C's strings and buffers, and the way that every call fails.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int};
use std::panic::{self, AssertUnwindSafe};

use slurmlink::grid::drmaa::{Code, Failure, Result};

/// A string from C. It has the layout of the pointer, which the header says is NULL or valid.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Text(*const c_char);

/// Strings from C, and then NULL.
#[repr(transparent)]
pub struct Texts(*const Text);

/// Room for a string, of the size that the next argument gives.
#[repr(transparent)]
pub struct Buffer(*mut u8);

pub fn required<T>(argument: Option<T>) -> Result<T> {
    argument.ok_or_else(|| Code::InvalidArgument.because("an argument is NULL"))
}

impl Text {
    pub fn bytes(&self) -> Result<&[u8]> {
        // SAFETY: only C makes one of these, under the header's contract.
        required((!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes()))
    }

    pub fn string(&self) -> Result<Cow<'_, str>> {
        self.bytes().map(String::from_utf8_lossy)
    }
}

impl Texts {
    pub fn all(&self) -> Result<Vec<Text>> {
        // SAFETY: as for `Text`; reading stops at the NULL.
        let each =
            (0..).map(|index| unsafe { *self.0.add(index) }).take_while(|text| !text.0.is_null());
        required((!self.0.is_null()).then(|| each.collect()))
    }
}

impl Buffer {
    /// Fails unless `length` bytes and a NUL fit.
    pub fn check(&self, size: usize, length: usize) -> Result<()> {
        let small =
            || Code::InvalidArgument.because(format_args!("a buffer needs {} bytes", length + 1));
        (!self.0.is_null() && size > length).then_some(()).ok_or_else(small)
    }

    /// Writes as much of `text` as fits, as DRMAA prescribes.
    pub fn fill(&self, size: usize, text: impl AsRef<[u8]>) -> Result<()> {
        self.check(size, 0)?;
        let text = &text.as_ref()[..text.as_ref().len().min(size - 1)];
        // SAFETY: the buffer has `size` bytes, and `text` is shorter.
        unsafe {
            self.0.copy_from(text.as_ptr(), text.len());
            self.0.add(text.len()).write(0);
        }
        Ok(())
    }

    /// Runs the body of a C function: an error or a panic becomes a number, and words in the buffer.
    pub fn run(&self, size: usize, body: impl FnOnce() -> Result<()>) -> c_int {
        let result = panic::catch_unwind(AssertUnwindSafe(body));
        let Err(Failure(code, why)) =
            result.unwrap_or_else(|_| Err(Code::Internal.because("a fault in slurmlink")))
        else {
            return 0;
        };
        // Cut between characters, since callers decode it.
        let end = (0..size.min(why.len() + 1)).rfind(|&end| why.is_char_boundary(end));
        let _ = self.fill(size, &why[..end.unwrap_or(0)]);
        code as c_int
    }
}

//! Freeing the reply that libslurm forgets after a refused submission, an update or a requeue.
//!
//! Some releases copy the error number out of the reply and drop the pointer to it. That is only
//! a few bytes, but a gateway runs for months. So the blocks of that size that are made after the
//! reply arrives are noted, and one that outlives the call and holds the number is freed.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// libslurm puts two words in front of every block; the reply is one int.
const HEADER: usize = 2 * size_of::<usize>();
const SIZE: usize = HEADER + size_of::<i32>();

/// How many threads are noting, so that other calls need not even look at `NOTED`.
static NOTING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The latest such blocks that have not been freed, newest first.
    static NOTED: Cell<Option<[*mut c_void; 4]>> = const { Cell::new(None) };
}

/// Runs `call`, and then frees the reply that holds the error number which `code_of` finds.
pub fn without_leak<T>(call: impl FnOnce() -> T, code_of: impl FnOnce(&T) -> Option<i32>) -> T {
    NOTING.fetch_add(1, Relaxed);
    NOTED.set(Some([null_mut(); 4]));
    let result = call();
    let noted = NOTED.take().unwrap_or([null_mut(); 4]);
    NOTING.fetch_sub(1, Relaxed);
    if let Some(code) = code_of(&result) {
        // SAFETY: a noted block has SIZE bytes and has been neither freed nor moved. With the
        // error number in it, it is the reply, to which nothing points any more.
        unsafe {
            let is_reply = |block: &*mut c_void| {
                !block.is_null() && block.byte_add(HEADER).cast::<i32>().read() == code
            };
            libc::free(noted.into_iter().find(is_reply).unwrap_or(null_mut()));
        }
    }
    result
}

fn change(edit: impl FnOnce(&mut [*mut c_void; 4])) {
    if NOTING.load(Relaxed) > 0
        && let Some(mut noted) = NOTED.get()
    {
        edit(&mut noted);
        NOTED.set(Some(noted));
    }
}

/// The call is about to wait for input, so nothing noted so far is the reply.
pub fn before_waiting() {
    change(|noted| noted.fill(null_mut()));
}

fn forget(block: *mut c_void) {
    change(|noted| {
        noted.iter_mut().filter(|known| **known == block).for_each(|known| *known = null_mut())
    });
}

pub extern "C" fn calloc(count: usize, size: usize) -> *mut c_void {
    // SAFETY: calloc has no preconditions.
    let block = unsafe { libc::calloc(count, size) };
    if count.checked_mul(size) == Some(SIZE) {
        change(|noted| {
            let vacant = noted.iter().position(|known| known.is_null()).unwrap_or(noted.len() - 1);
            noted[..=vacant].rotate_right(1);
            noted[0] = block;
        });
    }
    block
}

pub unsafe extern "C" fn realloc(block: *mut c_void, size: usize) -> *mut c_void {
    forget(block);
    // SAFETY: libslurm's arguments are passed on.
    unsafe { libc::realloc(block, size) }
}

pub unsafe extern "C" fn free(block: *mut c_void) {
    forget(block);
    // SAFETY: libslurm's argument is passed on.
    unsafe { libc::free(block) }
}

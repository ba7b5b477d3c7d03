//! libslurm's lists.

use std::ffi::c_void;

use super::sys::{self, Api, any_list as RawList};

/// Owns a list, which owns its items if it was given a function to free them.
pub struct List<'a> {
    api: &'a Api,
    pub raw: RawList,
}

impl<'a> List<'a> {
    pub fn new(api: &'a Api, free: sys::ListDelF) -> Self {
        // SAFETY: any function for freeing, or none, will do.
        Self { api, raw: unsafe { api.slurm_list_create(free) } }
    }

    /// # Safety
    /// `raw` must be null or a list that is the caller's to destroy.
    pub unsafe fn adopt(api: &'a Api, raw: RawList) -> Option<Self> {
        (!raw.is_null()).then(|| Self { api, raw })
    }

    /// # Safety
    /// `item` must outlive the list, or be the list's to free.
    pub unsafe fn push(&self, item: *mut c_void) {
        // SAFETY: the list is live, and the caller vouches for the item.
        unsafe { self.api.slurm_list_append(self.raw, item) };
    }

    /// # Safety
    /// The items must be `T`s.
    pub unsafe fn items<T: 'a>(&self) -> impl Iterator<Item = &T> {
        // SAFETY: the list is live, and destroys its iterators with itself.
        let iterator = unsafe { self.api.slurm_list_iterator_create(self.raw) };
        // SAFETY: the next item is null at the end, and otherwise as the caller says.
        std::iter::from_fn(move || unsafe {
            self.api.slurm_list_next(iterator).cast::<T>().as_ref()
        })
    }
}

impl Drop for List<'_> {
    fn drop(&mut self) {
        // SAFETY: the list is live and ours.
        unsafe { self.api.slurm_list_destroy(self.raw) }
    }
}

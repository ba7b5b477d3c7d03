//! Lists of strings. DRMAA's three kinds differ only in name.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::mem::MaybeUninit;

use slurmlink::grid::drmaa::{Code, Failure, Result};

use crate::pointers::{Buffer, required};

pub struct List {
    left: VecDeque<Vec<u8>>,
    count: usize,
}

pub type ListOut<'a> = Option<&'a mut MaybeUninit<Box<List>>>;

/// Stores what `make` gives. The output is checked first, so nothing is done in vain.
pub fn give<T: Into<Vec<u8>>>(out: ListOut, make: impl FnOnce() -> Result<Vec<T>>) -> Result<()> {
    let (out, items) = (required(out)?, make()?);
    out.write(
        List { count: items.len(), left: items.into_iter().map(Into::into).collect() }.into(),
    );
    Ok(())
}

fn number(result: Result<()>) -> c_int {
    result.map_or_else(|Failure(code, _)| code as c_int, |()| 0)
}

fn next(list: Option<&mut List>, value: &Buffer, size: usize) -> Result<()> {
    value.check(size, 0)?;
    value.fill(size, required(list)?.left.pop_front().ok_or(Code::NoMoreElements.because(""))?)
}

fn count(list: Option<&List>, out: Option<&mut c_int>) -> Result<()> {
    *required(out)? = required(list)?.count as c_int;
    Ok(())
}

macro_rules! lists {
    ($($next:ident $count:ident $release:ident;)*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $next(list: Option<&mut List>, value: Buffer, size: usize) -> c_int {
            number(next(list, &value, size))
        }

        #[unsafe(no_mangle)]
        pub extern "C" fn $count(list: Option<&List>, out: Option<&mut c_int>) -> c_int {
            number(count(list, out))
        }

        #[unsafe(no_mangle)]
        pub extern "C" fn $release(list: Option<Box<List>>) {
            drop(list);
        }
    )*};
}

lists! {
    drmaa_get_next_attr_name drmaa_get_num_attr_names drmaa_release_attr_names;
    drmaa_get_next_attr_value drmaa_get_num_attr_values drmaa_release_attr_values;
    drmaa_get_next_job_id drmaa_get_num_job_ids drmaa_release_job_ids;
}

//! Job templates.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::sync::{PoisonError, RwLock};

use slurmlink::grid::drmaa::{ATTRIBUTES, Result, Template, VECTOR_ATTRIBUTES};

use crate::lists::{ListOut, give};
use crate::pointers::{Buffer, Text, Texts, required};
use crate::session::session;

/// DRMAA lets threads share one.
pub type Shared = RwLock<Template>;

pub fn reading<T>(
    template: Option<&Shared>,
    read: impl FnOnce(&Template) -> Result<T>,
) -> Result<T> {
    read(&required(template)?.read().unwrap_or_else(PoisonError::into_inner))
}

fn writing(
    template: Option<&Shared>,
    write: impl FnOnce(&mut Template) -> Result<()>,
) -> Result<()> {
    write(&mut required(template)?.write().unwrap_or_else(PoisonError::into_inner))
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_allocate_job_template(
    out: Option<&mut MaybeUninit<Box<Shared>>>,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || {
        session()?;
        required(out)?.write(Box::default());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_delete_job_template(
    template: Option<Box<Shared>>,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || required(template).map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_set_attribute(
    template: Option<&Shared>,
    name: Text,
    value: Text,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || writing(template, |it| it.set(&name.string()?, value.bytes()?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_get_attribute(
    template: Option<&Shared>,
    name: Text,
    value: Buffer,
    size: usize,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || reading(template, |it| value.fill(size, it.get(&name.string()?)?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_set_vector_attribute(
    template: Option<&Shared>,
    name: Text,
    values: Texts,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || {
        let values = values
            .all()?
            .iter()
            .map(|value| value.bytes().map(Vec::from))
            .collect::<Result<_>>()?;
        writing(template, |it| it.set_vector(&name.string()?, values))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_get_vector_attribute(
    template: Option<&Shared>,
    name: Text,
    out: ListOut,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || {
        give(out, || reading(template, |it| Ok(it.get_vector(&name.string()?)?.to_vec())))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_get_attribute_names(
    out: ListOut,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || give(out, || Ok(ATTRIBUTES.to_vec())))
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_get_vector_attribute_names(
    out: ListOut,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || give(out, || Ok(VECTOR_ATTRIBUTES.to_vec())))
}

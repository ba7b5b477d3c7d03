//! The process's one session, and what the library says of itself.

use std::ffi::{c_int, c_uint};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use slurmlink::grid::drmaa::{Code, Result, Session};

use crate::pointers::{Buffer, Text, required};

fn slot() -> MutexGuard<'static, Option<Arc<Session>>> {
    static SESSION: Mutex<Option<Arc<Session>>> = Mutex::new(None);
    SESSION.lock().unwrap_or_else(PoisonError::into_inner)
}

/// It stays usable while a call is under way, even if another thread ends it.
pub fn session() -> Result<Arc<Session>> {
    slot().clone().ok_or_else(|| Code::NoActiveSession.because("call drmaa_init first"))
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_init(contact: Text, error: Buffer, error_size: usize) -> c_int {
    error.run(error_size, || {
        let mut slot = slot();
        if slot.is_some() {
            return Err(Code::AlreadyActiveSession.because("there is a session already"));
        }
        *slot = Some(Session::open(&contact.string().unwrap_or_default())?.into());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_exit(error: Buffer, error_size: usize) -> c_int {
    error.run(error_size, || {
        session()?;
        slot().take().inspect(|session| session.close());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_get_contact(
    contact: Buffer,
    size: usize,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || {
        contact.fill(size, session().map(|it| it.contact()).unwrap_or_default())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_version(
    major: Option<&mut c_uint>,
    minor: Option<&mut c_uint>,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || {
        (*required(major)?, *required(minor)?) = (1, 0);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_get_DRM_system(
    system: Buffer,
    size: usize,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || {
        system.fill(size, session().map_or("SLURM".into(), |it| format!("SLURM {}", it.release())))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn drmaa_get_DRMAA_implementation(
    name: Buffer,
    size: usize,
    error: Buffer,
    error_size: usize,
) -> c_int {
    error.run(error_size, || name.fill(size, concat!("slurmlink ", env!("CARGO_PKG_VERSION"))))
}

//! Job ids as plain C values.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use slurmlink::{JobId, Part, Result, Token};

use crate::pointers::{array, fill, give, invalid, os_str, required};
use crate::status::{run, slk_status};

/// In `array_task` or `het_offset`: the id does not name such a part.
pub const SLK_WHOLE: u32 = 0xffffffff;

/// Enough bytes for the text form of any id.
#[allow(dead_code, reason = "it is for the header")]
pub const SLK_JOB_ID_TEXT_SIZE: usize = 128;

/// Names a job. It is a plain value: copy it and keep it. Make one with slk_job_id_from_number or
/// slk_job_id_parse, not by zeroing, because 0 is an array index.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct slk_job_id {
    /// Slurm's number for the job.
    pub number: u32,
    /// The index of one array task, or SLK_WHOLE.
    pub array_task: u32,
    /// The offset of one heterogeneous component, or SLK_WHOLE.
    pub het_offset: u32,
    /// Zero.
    pub flags: u32,
    /// Tells this job from a later one with the same number, and survives a requeue. With 0, the
    /// id means whichever job has the number now.
    pub token: u64,
    /// The job's cluster; "" for the client's own.
    pub cluster: [c_char; 64],
    /// Zero.
    pub reserved: [u64; 5],
}

impl From<JobId> for slk_job_id {
    fn from(id: JobId) -> Self {
        let (array_task, het_offset) = match id.part {
            Part::Whole => (SLK_WHOLE, SLK_WHOLE),
            Part::Task(index) => (index, SLK_WHOLE),
            Part::Component(offset) => (SLK_WHOLE, offset),
        };
        let token = id.token.map_or(0, Token::bits);
        let mut cluster = [0; 64];
        cluster
            .iter_mut()
            .zip(id.cluster.unwrap_or("").bytes())
            .for_each(|(place, byte)| *place = byte as c_char);
        Self {
            number: id.number,
            array_task,
            het_offset,
            flags: 0,
            token,
            cluster,
            reserved: [0; 5],
        }
    }
}

impl slk_job_id {
    pub(crate) fn get(&self) -> Result<JobId> {
        let part = match (self.array_task, self.het_offset) {
            (SLK_WHOLE, SLK_WHOLE) => Part::Whole,
            (index, SLK_WHOLE) => Part::Task(index),
            (SLK_WHOLE, offset) => Part::Component(offset),
            _ => return Err(invalid("an id's array_task or het_offset must be SLK_WHOLE")),
        };
        let id = JobId::new(self.number)
            .with_part(part)
            .with_token(Token::from_bits(self.token))
            .checked()?;
        let cluster: String = self
            .cluster
            .iter()
            .take_while(|&&byte| byte != 0)
            .map(|&byte| char::from(byte as u8))
            .collect();
        if cluster.is_empty() { Ok(id) } else { id.on_cluster(&cluster) }
    }
}

/// # Safety
/// `first` must be NULL or point at `count` ids.
pub unsafe fn ids(first: *const slk_job_id, count: usize) -> Result<Vec<JobId>> {
    // SAFETY: the caller's promise.
    unsafe { array(first, count, "ids") }?.iter().map(slk_job_id::get).collect()
}

/// The id of the whole job that now has `number`.
#[unsafe(no_mangle)]
pub extern "C" fn slk_job_id_from_number(number: u32) -> slk_job_id {
    JobId::new(number).into()
}

/// Reads an id as Slurm writes it ("12", "12_3", "12+1") or as slk_job_id_format does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_job_id_parse(
    text: *const c_char,
    out: Option<&mut MaybeUninit<slk_job_id>>,
) -> slk_status {
    // SAFETY: the header's contract.
    let text = unsafe { os_str(text) };
    run(|| give(out, || Ok(required(text, "text")?.to_string_lossy().parse::<JobId>()?.into())))
}

/// Writes the whole id, token included, as text to store: "12@5f3a9c01". With a token of 0 it is
/// Slurm's own form.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_job_id_format(
    id: slk_job_id,
    buffer: *mut c_char,
    size: usize,
) -> slk_status {
    // SAFETY: the header's contract.
    run(|| unsafe { fill(&format!("{:#}", id.get()?), buffer, size) })
}

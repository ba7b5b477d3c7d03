//! Asking slurmdbd about jobs that the controller has forgotten.

use std::ptr;

use nix::errno::Errno;

use super::list::List;
use super::record;
use super::sys::{self, Api};
use crate::native::c_data::{Strings, path, string, time};
use crate::native::release::Fault;
use crate::values::key::tag_in_submit_line;
use crate::values::{ArraySpec, Ending, Job, Part, Token};

/// Every record of these jobs on `cluster`: there is one for each time that a job was requeued or
/// its number reused.
pub fn jobs(api: &Api, cluster: &str, numbers: &[u32]) -> Result<Vec<Job>, Fault> {
    let mut strings = Strings::default();
    let numbers: Vec<_> = numbers.iter().map(u32::to_string).collect();
    let (steps, clusters) =
        (List::new(api, Some(api.slurm_destroy_selected_step)), List::new(api, None));
    let mut wanted = sys::slurmdb_job_cond_t {
        step_list: steps.raw,
        cluster_list: clusters.raw,
        flags: sys::K_JOB_SEARCH,
        db_flags: sys::K_SLURMDB_JOB_FLAG_NOTSET,
        ..Default::default()
    };
    // SAFETY: the strings and lists outlive the calls, and the result is a list of job records
    // that is ours to destroy.
    unsafe {
        // libslurm makes the items, because their struct changed within a release.
        api.slurm_addto_step_list(steps.raw, strings.add(Some(numbers.join(","))));
        clusters.push(strings.add(Some(cluster)).cast());
        Errno::clear();
        let mut connection = api.slurmdb_connection_get(ptr::null_mut());
        let found = match Errno::last_raw() {
            0 if !connection.is_null() => {
                List::adopt(api, api.slurmdb_jobs_get(connection, &mut wanted))
            }
            _ => None,
        };
        let code = Errno::last_raw();
        api.slurmdb_connection_close(&mut connection);
        let found = found.ok_or(Fault::Code(code))?;
        Ok(found.items().flat_map(|stored| read(stored)).collect())
    }
}

/// # Safety
/// `stored` must be a live record from libslurm.
unsafe fn read(stored: &sys::slurmdb_job_rec_t) -> Vec<Job> {
    let id = record::id(
        stored.jobid,
        (stored.array_job_id, stored.array_task_id),
        (stored.het_job_id, stored.het_job_offset),
    );
    let state = record::state(stored.state);
    // SAFETY: the record's strings are null or C strings.
    let (job, tasks) = unsafe {
        let nodes =
            Some(string(stored.nodes)).filter(|nodes| nodes != "None assigned").unwrap_or_default();
        let ending = Ending::from_status(stored.exitcode, state, !nodes.is_empty());
        let tag = tag_in_submit_line(&string(stored.submit_line));
        let job = Job {
            state,
            exit_code: ending.exit_code,
            signal: ending.signal,
            name: string(stored.jobname),
            comment: string(stored.derived_es),
            user_id: Some(stored.uid),
            partition: string(stored.partition),
            node_count: stored.alloc_nodes,
            time_limit: record::time_limit(stored.timelimit),
            directory: path(stored.work_dir),
            submit_time: time(stored.submit),
            start_time: time(stored.start).filter(|_| !nodes.is_empty()),
            end_time: time(stored.end),
            nodes,
            own_number: stored.jobid,
            ..Job::unknown(id.with_token(tag.and_then(|tag| Token::new(tag, 0))))
        };
        (job, string(stored.array_task_str))
    };
    if id.part != Part::Task(sys::K_NO_VAL) {
        return vec![job];
    }
    indices(&tasks).into_iter().map(|task| Job { id: job.id.task(task), ..job.clone() }).collect()
}

/// Tasks that never started share a record, which lists them as a mask or as ranges.
fn indices(tasks: &str) -> Vec<u32> {
    let Some(mask) = tasks.strip_prefix("0x") else {
        return tasks.parse::<ArraySpec>().map(|array| array.indices()).unwrap_or_default();
    };
    let nibbles =
        mask.chars().rev().map(|digit| digit.to_digit(16).unwrap_or(0)).zip((0..).step_by(4));
    nibbles
        .flat_map(|(nibble, first)| {
            (0..4).filter(move |bit| nibble >> bit & 1 == 1).map(move |bit| first + bit)
        })
        .collect()
}

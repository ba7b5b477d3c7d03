//! The calls that take job descriptors.

use std::ptr;
use std::time::UNIX_EPOCH;

use super::descriptor::describe;
use super::differences;
use super::list::List;
use super::sys::{self, Api};
use crate::native::c_data::{Reply, Strings, items, status, string, time};
use crate::native::failure::OUTSIDE_PARTITION;
use crate::native::release::{Accepted, Fault, Granted, Remote};
use crate::native::shield::without_leak;
use crate::spec::Request;
use crate::values::Estimate;

fn list<'a>(api: &'a Api, jobs: &'a mut [sys::job_desc_msg_t]) -> List<'a> {
    let list = List::new(api, None);
    // SAFETY: the descriptors are borrowed for as long as the list lives.
    jobs.iter_mut().for_each(|job| unsafe { list.push(ptr::from_mut(job).cast()) });
    list
}

pub fn submit(api: &Api, request: &Request) -> Result<Accepted, Fault> {
    let mut strings = Strings::default();
    let mut jobs = describe(api, request, &mut strings)?;
    // SAFETY: what the descriptors point at outlives the call, and the reply is of the type that
    // this function frees.
    unsafe {
        let send = |out: &mut _| match &mut jobs[..] {
            [job] => api.slurm_submit_batch_job(job, out),
            components => api.slurm_submit_batch_het_job(list(api, components).raw, out),
        };
        let submit = || Reply::from_call(api.slurm_free_submit_response_response_msg, send);
        let reply = without_leak(submit, |result| result.as_ref().err()?.code())?;
        Ok(Accepted {
            number: differences::job_number!(reply),
            message: string(reply.job_submit_user_msg),
            is_outside_partition: reply.error_code as i32 == OUTSIDE_PARTITION,
        })
    }
}

/// For a heterogeneous job, the estimate of the component that would start last.
pub fn estimate(api: &Api, request: &Request) -> Result<Estimate, Fault> {
    let mut strings = Strings::default();
    let mut estimates = Vec::new();
    for mut job in describe(api, request, &mut strings)? {
        // SAFETY: as for `submit`.
        unsafe {
            let free = api.slurm_free_will_run_response_msg;
            let ask = || Reply::from_call(free, |out| api.slurm_job_will_run2(&mut job, out));
            let reply = without_leak(ask, |result| result.as_ref().err()?.code())?;
            estimates.push(Estimate {
                start_time: time(reply.start_time).unwrap_or(UNIX_EPOCH),
                nodes: string(reply.node_list),
                partition: string(reply.part_name),
                cpus: reply.proc_cnt,
            });
        }
    }
    Ok(estimates
        .into_iter()
        .max_by_key(|estimate| estimate.start_time)
        .expect("there is a component"))
}

/// Of the clusters in the list `names`, the one where `request` would start first.
pub fn choose_cluster(api: &Api, names: &str, request: Option<&Request>) -> Result<Remote, Fault> {
    let mut strings = Strings::default();
    let mut jobs = request.map_or(Ok(vec![super::descriptor::blank(api)]), |request| {
        describe(api, request, &mut strings)
    })?;
    let (names, mut record) = (strings.add(Some(names)), ptr::null_mut());
    strings.check()?;
    // SAFETY: as for `submit`; on success the record is a cluster's, with its name.
    unsafe {
        status(match &mut jobs[..] {
            [job] => api.slurmdb_get_first_avail_cluster(job, names, &mut record),
            components => {
                api.slurmdb_get_first_het_job_cluster(list(api, components).raw, names, &mut record)
            }
        })?;
        Ok(Remote { name: string((*record).name), record: record as usize })
    }
}

/// Asks for nodes with no script to run on them, and returns at once with the job's number.
pub fn allocate(api: &Api, request: &Request) -> Result<Accepted, Fault> {
    let mut strings = Strings::default();
    let mut job = describe(api, request, &mut strings)?.swap_remove(0);
    (job.environment, job.env_size, job.std_in) = (ptr::null_mut(), 0, ptr::null_mut());
    // SAFETY: as for `submit`.
    unsafe {
        let free = api.slurm_free_resource_allocation_response_msg;
        let reply = Reply::from_call(free, |out| api.slurm_allocate_resources(&mut job, out))?;
        Ok(Accepted {
            number: differences::job_number!(reply),
            message: string(reply.job_submit_user_msg),
            is_outside_partition: reply.error_code as i32 == OUTSIDE_PARTITION,
        })
    }
}

pub fn granted(api: &Api, number: u32) -> Result<Granted, Fault> {
    // SAFETY: the call stores a reply whose two arrays have `num_cpu_groups` entries.
    unsafe {
        let free = api.slurm_free_resource_allocation_response_msg;
        let reply = Reply::from_call(free, |out| {
            api.slurm_allocation_lookup(differences::job_argument(number), out)
        })?;
        let groups = items(reply.cpus_per_node, reply.num_cpu_groups)
            .iter()
            .zip(items(reply.cpu_count_reps, reply.num_cpu_groups));
        let cpus =
            groups.flat_map(|(&cpus, &nodes)| std::iter::repeat_n(cpus.into(), nodes as usize));
        Ok(Granted { nodes: string(reply.node_list), cpus: cpus.collect() })
    }
}

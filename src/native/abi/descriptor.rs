//! A request as libslurm's job descriptor.

use nix::unistd::{getgid, getuid};

use super::sys::{self, Api};
use crate::native::c_data::Strings;
use crate::spec::Request;
use crate::values::{TimeLimit, key};

/// A descriptor with every field at Slurm's "not given".
pub fn blank(api: &Api) -> sys::job_desc_msg_t {
    let mut job = sys::job_desc_msg_t::default();
    // SAFETY: the function only writes the struct.
    unsafe { api.slurm_init_job_desc_msg(&mut job) };
    job
}

pub fn minutes(limit: TimeLimit) -> u32 {
    limit.minutes().unwrap_or(sys::K_INFINITE)
}

pub fn nice(nice: i32) -> u32 {
    sys::K_NICE_OFFSET.wrapping_add_signed(nice)
}

/// The result points into `request` and `strings`.
pub fn describe(api: &Api, request: &Request, strings: &mut Strings) -> sys::job_desc_msg_t {
    let Request { options, counts, .. } = request;
    let mut job = blank(api);
    job.user_id = getuid().as_raw();
    job.group_id = getgid().as_raw();
    job.contiguous = 0;
    job.mail_type = 0;
    job.mem_bind_type = 0;
    job.profile = 0;
    job.task_dist = sys::K_SLURM_DIST_UNKNOWN;

    job.script = request.script.as_ptr().cast_mut();
    let command = request.command.iter().map(|word| strings.add(Some(word))).collect();
    (job.argv, job.argc) = strings.array(command);
    let variables = request.environment.c_strings().map(|entry| strings.borrow(entry)).collect();
    (job.environment, job.env_size) = strings.array(variables);

    job.array_inx = strings.add(options.array.as_ref().map(ToString::to_string));
    job.comment = strings.add(options.comment.as_ref());
    job.dependency = strings.add(options.dependency.as_ref());
    job.features = strings.add(options.constraint.as_ref());
    job.name = strings.add(options.name.as_ref());
    job.partition = strings.add(options.partition.as_ref());
    job.std_err = strings.add(options.error.as_ref());
    job.std_in = strings.add(Some(&request.input));
    job.std_out = strings.add(options.output.as_ref());
    let mut submit_line = request.submit_line.clone().unwrap_or("libslurmlink".into());
    submit_line.push(key::submit_line_suffix(request.tag));
    job.submit_line = strings.add(Some(submit_line));
    job.alloc_sid = request.tag;
    job.mail_user = strings.add(request.candidate.as_ref().map(key::Candidate::write));
    if let Some((host, port)) = &request.notify {
        (job.resp_host, job.other_port) = (strings.add(Some(host)), *port);
    }
    job.tres_per_task = strings.add(request.tres_per_task.as_ref());
    job.work_dir = strings.add(options.directory.as_ref());

    job.min_cpus = counts.least_cpus;
    if let Some((least, most)) = counts.nodes {
        job.min_nodes = least;
        if most != 0 {
            job.max_nodes = most;
        }
    }
    if let Some(tasks) = counts.tasks {
        job.num_tasks = tasks;
        job.bitflags |= sys::K_JOB_NTASKS_SET;
    }
    if let Some(cpus) = options.cpus_per_task {
        job.cpus_per_task = cpus;
        job.pn_min_cpus = cpus;
        job.bitflags |= sys::K_JOB_CPUS_SET;
    }
    if let Some(tasks) = options.tasks_per_node {
        job.ntasks_per_node = tasks;
    }
    if let Some(memory) = options.memory {
        job.pn_min_memory = memory.as_mib();
    }
    if let Some(memory) = options.memory_per_cpu {
        job.pn_min_memory = memory.as_mib() | sys::K_MEM_PER_CPU;
    }
    if let Some(limit) = options.time_limit {
        job.time_limit = minutes(limit);
    }
    if options.hold == Some(true) {
        job.priority = 0;
    }
    super::differences::describe_newer(&mut job);
    job
}

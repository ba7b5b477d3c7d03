//! A request as libslurm's job descriptors.

use std::ffi::{OsStr, OsString, c_char};

use super::differences;
use super::sys::{self, Api};
use crate::native::c_data::{Strings, string};
use crate::native::release::Fault;
use crate::spec::{Component, Options, Request};
use crate::values::{Error, TimeLimit, key};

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

/// One descriptor for each component. They point into `request` and `strings`.
pub fn describe(
    api: &Api,
    request: &Request,
    strings: &mut Strings,
) -> Result<Vec<sys::job_desc_msg_t>, Fault> {
    let command = request.command.iter().map(|word| strings.add(Some(word))).collect();
    let command = strings.array(command);
    let variables = request.environment.c_strings().map(|entry| strings.borrow(entry)).collect();
    let variables = strings.array(variables);
    let mut submit_line = request.submit_line.clone().unwrap_or("libslurmlink".into());
    submit_line.push(key::submit_line_suffix(request.tag));
    let submit_line = strings.add(Some(submit_line));

    let mut jobs = Vec::new();
    for component in &request.components {
        let mut job = blank(api);
        (job.user_id, job.group_id) = (request.user, request.group);
        (job.argv, job.argc) = command;
        (job.environment, job.env_size) = variables;
        (job.alloc_sid, job.submit_line) = (request.tag, submit_line);
        if let Some((host, port)) = &request.notify {
            (job.resp_host, job.other_port) = (strings.add(Some(host)), *port);
        }
        fill_text(&mut job, component, strings);
        fill_numbers(&mut job, component);
        fill_by_libslurm(api, &mut job, &component.options, strings)?;
        differences::describe_newer(&mut job, &component.options, strings);
        jobs.push(job);
    }
    jobs[0].script =
        request.script.as_ref().map_or(std::ptr::null_mut(), |script| script.as_ptr().cast_mut());
    if let Some(candidate) = &request.candidate {
        jobs[0].mail_user = strings.add(Some(candidate.write()));
    }
    strings.check()?;
    Ok(jobs)
}

fn fill_text(
    job: &mut sys::job_desc_msg_t,
    Component { options, tres, .. }: &Component,
    strings: &mut Strings,
) {
    macro_rules! copy {
        ($($field:ident = $text:expr;)*) => { $(job.$field = strings.add($text.as_ref());)* };
    }
    let licenses: Vec<_> =
        [&options.licenses, &options.resources].into_iter().flatten().cloned().collect();
    copy! {
        account = options.account;
        acctg_freq = options.accounting_frequency;
        array_inx = options.array.as_ref().map(ToString::to_string);
        batch_features = options.batch_features;
        burst_buffer = options.burst_buffer;
        cluster_features = options.cluster_constraint;
        clusters = options.clusters;
        comment = options.comment;
        container = options.container;
        cpus_per_tres = tres.cpus_per;
        dependency = options.dependency;
        exc_nodes = options.exclude;
        extra = options.extra;
        features = options.constraint;
        licenses = (!licenses.is_empty()).then(|| licenses.join(","));
        mail_user = options.mail_user;
        mcs_label = options.mcs_label;
        mem_bind = options.memory_binding.as_ref().and_then(|binding| binding.list.as_ref());
        mem_per_tres = tres.memory_per;
        name = options.name;
        network = options.network;
        partition = options.partition;
        prefer = options.prefer;
        qos = options.qos;
        req_context = options.context;
        reservation = options.reservation;
        std_err = options.error;
        std_in = options.input;
        std_out = options.output;
        tres_bind = tres.bind;
        tres_freq = tres.frequency;
        tres_per_job = tres.per_job;
        tres_per_node = tres.per_node;
        tres_per_socket = tres.per_socket;
        tres_per_task = tres.per_task;
        wckey = options.wckey;
        work_dir = options.directory;
    }
}

fn fill_numbers(job: &mut sys::job_desc_msg_t, Component { options, least_cpus, .. }: &Component) {
    macro_rules! if_given {
        ($($field:ident = $value:expr;)*) => { $(job.$field = $value.unwrap_or(job.$field);)* };
    }
    let frequency = |part: usize| {
        options.cpu_frequency.as_ref().and_then(|frequency| Some(frequency.0[part].as_ref()?.0))
    };
    let per_cpu = options.memory_per_cpu.map(|memory| memory.as_mib() | sys::K_MEM_PER_CPU);
    let distribution = options.distribution.as_ref();
    if_given! {
        core_spec = options.core_spec;
        cores_per_socket = options.cores_per_socket;
        cpu_freq_min = frequency(0);
        cpu_freq_max = frequency(1);
        cpu_freq_gov = frequency(2);
        cpus_per_task = options.cpus_per_task;
        delay_boot = options.delay_boot;
        kill_on_node_fail = options.no_kill.then_some(0);
        max_nodes = options.nodes.as_ref().map(|nodes| nodes.most).filter(|&most| most != 0);
        min_nodes = options.nodes.as_ref().map(|nodes| nodes.least);
        nice = options.nice.map(nice);
        ntasks_per_core = options.tasks_per_core;
        ntasks_per_node = options.tasks_per_node;
        ntasks_per_socket = options.tasks_per_socket;
        ntasks_per_tres = options.tasks_per_tres.or(options.tasks_per_gpu);
        num_tasks = options.tasks;
        open_mode = options.open_mode;
        overcommit = options.overcommit.then_some(1);
        plane_size = distribution.and_then(|distribution| distribution.plane_size);
        pn_min_cpus = options.least_cpus_per_node;
        pn_min_memory = options.memory.map(|memory| memory.as_mib()).or(per_cpu);
        pn_min_tmp_disk = options.tmp.map(|disk| disk.as_mib().min(i32::MAX as u64) as u32);
        priority = options.hold.then_some(0).or(options.priority.filter(|&priority| priority != 0));
        reboot = options.reboot.then_some(1);
        req_switch = options.switches;
        requeue = options.requeue.map(u16::from);
        shared = options.shared;
        sockets_per_node = options.sockets_per_node;
        threads_per_core = options.threads_per_core;
        time_limit = options.time_limit.map(minutes);
        time_min = options.time_min.map(minutes);
        wait4switch = options.switch_wait;
        wait_all_nodes = options.wait_all_nodes;
        warn_flags = options.signal.map(|warning| warning.flags);
        warn_signal = options.signal.map(|warning| warning.signal);
        warn_time = options.signal.map(|warning| warning.seconds);
    }
    job.bitflags |= options.flags
        | options.tasks.map_or(0, |_| sys::K_JOB_NTASKS_SET)
        | options.cpus_per_task.map_or(0, |_| sys::K_JOB_CPUS_SET);
    job.contiguous = options.contiguous.into();
    job.mail_type = options.mail_type;
    job.mem_bind_type = options.memory_binding.as_ref().map_or(0, |binding| binding.flags);
    job.min_cpus = *least_cpus;
    job.profile = options.profile;
    job.task_dist =
        distribution.map_or(sys::K_SLURM_DIST_UNKNOWN, |distribution| distribution.code);
}

/// The fields whose syntax libslurm itself can read.
fn fill_by_libslurm(
    api: &Api,
    job: &mut sys::job_desc_msg_t,
    options: &Options,
    strings: &mut Strings,
) -> Result<(), Fault> {
    let mut given = |option, text: &Option<OsString>| {
        text.as_ref().map_or(Ok(0), |text| moment(api, option, text, strings))
    };
    (job.begin_time, job.deadline) =
        (given("--begin", &options.begin)?, given("--deadline", &options.deadline)?);
    if job.deadline != 0 && job.deadline < job.begin_time {
        return Err(Fault::Input(Error::invalid("--deadline is before --begin")));
    }
    if let Some(list) = &options.node_list {
        let in_order =
            options.distribution.as_ref().is_some_and(|distribution| distribution.is_arbitrary());
        let keeps_repeats = in_order && sys::RELEASE >= slurm_sys::Release::V23_11;
        let mut ranged = vec![0 as c_char; 2 * list.len() + 1024];
        // SAFETY: the list is a C string, the host list is checked, and the buffer has that size.
        let ranged = unsafe {
            let hosts = api.slurm_hostlist_create(strings.add(Some(list)));
            if hosts.is_null() {
                return Err(Fault::Input(Error::invalid(format!(
                    "--nodelist: {list:?} is not a host list"
                ))));
            }
            if !keeps_repeats {
                api.slurm_hostlist_uniq(hosts);
            }
            let length = api.slurm_hostlist_ranged_string(hosts, ranged.len(), ranged.as_mut_ptr());
            api.slurm_hostlist_destroy(hosts);
            if length < 0 { list.clone() } else { string(ranged.as_ptr()) }
        };
        job.req_nodes = strings.add(Some(ranged));
    }
    Ok(())
}

/// A moment in Slurm's syntax, such as `16:00`, `now+1hour` or `2027-01-20T12:00`.
pub fn moment(api: &Api, option: &str, text: &OsStr, strings: &mut Strings) -> Result<i64, Fault> {
    // SAFETY: the text is a C string.
    match unsafe { api.slurm_parse_time(strings.add(Some(text)), 0) } {
        0 => Err(Fault::Input(Error::invalid(format!(
            "{option}: {text:?} is not a moment such as 16:00, now+1hour or 2027-01-20T12:00"
        )))),
        seconds => Ok(seconds),
    }
}

//! Nodes, partitions, steps, licences and reservations.

use std::ffi::c_char;

use super::calls::SHOW;
use super::sys::{self, Api};
use super::{differences, record};
use crate::native::c_data::{Reply, Strings, items, status, string, time};
use crate::native::failure::INVALID_JOB_ID;
use crate::native::release::Fault;
use crate::values::{License, NodeInfo, Offer, Queue, Reservation, Step, TimeLimit, unix_seconds};

/// # Safety
/// `text` must be null or a C string.
unsafe fn list(text: *const c_char) -> Vec<String> {
    // SAFETY: the caller's promise.
    let text = unsafe { string(text) };
    text.split(',').filter(|item| !["", "ALL"].contains(item)).map(Into::into).collect()
}

pub fn nodes(api: &Api) -> Result<Vec<NodeInfo>, Fault> {
    // SAFETY: each call stores a reply that holds `record_count` records, with C strings in them.
    unsafe {
        let mut reply = Reply::from_call(api.slurm_free_node_info_msg, |out| {
            api.slurm_load_node(0, out, SHOW)
        })?;
        let partitions = Reply::from_call(api.slurm_free_partition_info_msg, |out| {
            api.slurm_load_partitions(0, out, SHOW)
        })?;
        api.slurm_populate_node_partitions(reply.as_mut(), partitions.pointer);
        let named =
            items(reply.node_array, reply.record_count).iter().filter(|node| !node.name.is_null());
        let read = |node: &sys::node_info_t| {
            let cpus_in_use = differences::cpus_in_use(api, node);
            let mixed = cpus_in_use > 0 && cpus_in_use < node.cpus_efctv;
            let state = if mixed {
                node.node_state & !sys::K_NODE_STATE_BASE | sys::K_NODE_STATE_MIXED
            } else {
                node.node_state
            };
            NodeInfo {
                name: string(node.name),
                state: string(api.slurm_node_state_string(state)),
                reason: string(node.reason),
                cpus: node.cpus.into(),
                cpus_in_use: cpus_in_use.into(),
                sockets: node.sockets.into(),
                cores_per_socket: node.cores.into(),
                threads_per_core: node.threads.into(),
                memory_mib: node.real_memory,
                features: list(node.features),
                gres: string(node.gres),
                partitions: list(node.partitions),
            }
        };
        Ok(named.map(read).collect())
    }
}

pub fn queues(api: &Api) -> Result<Vec<Queue>, Fault> {
    let limit = |count: u32| Some(count).filter(|&count| count < sys::K_NO_VAL);
    // SAFETY: the call stores a reply that holds `record_count` records, with C strings in them.
    unsafe {
        let reply = Reply::from_call(api.slurm_free_partition_info_msg, |out| {
            api.slurm_load_partitions(0, out, SHOW)
        })?;
        let read = |partition: &sys::partition_info_t| {
            let memory = Some(partition.max_mem_per_cpu & !sys::K_MEM_PER_CPU)
                .filter(|&mib| mib != 0 && mib < u32::MAX.into());
            let per_cpu = partition.max_mem_per_cpu & sys::K_MEM_PER_CPU != 0;
            Queue {
                name: string(partition.name),
                is_default: partition.flags & 1 != 0,
                state: ["INACTIVE", "DOWN", "DRAIN", "UP"][usize::from(partition.state_up & 3)],
                nodes: string(partition.nodes),
                node_count: partition.total_nodes,
                cpus: partition.total_cpus,
                max_time: limit(partition.max_time).map(TimeLimit::Minutes),
                default_time: limit(partition.default_time).map(TimeLimit::Minutes),
                min_nodes: partition.min_nodes,
                max_nodes: limit(partition.max_nodes),
                max_cpus_per_node: limit(partition.max_cpus_per_node),
                max_memory_per_node_mib: memory.filter(|_| !per_cpu),
                max_memory_per_cpu_mib: memory.filter(|_| per_cpu),
                offer: Offer {
                    allowed_groups: list(partition.allow_groups),
                    allowed_accounts: list(partition.allow_accounts),
                    ..Offer::default()
                },
            }
        };
        Ok(items(reply.partition_array, reply.record_count).iter().map(read).collect())
    }
}

pub fn steps(api: &Api, job: Option<u32>) -> Result<Vec<Step>, Fault> {
    // SAFETY: the call stores a reply that holds `job_step_count` records, with C strings in them.
    unsafe {
        let free = api.slurm_free_job_step_info_response_msg;
        let reply = match Reply::from_call(free, |out| {
            differences::load_steps(api, job.unwrap_or(sys::K_NO_VAL), out, SHOW)
        }) {
            Err(Fault::Code(INVALID_JOB_ID)) => return Ok(Vec::new()),
            reply => reply?,
        };
        let read = |step: &sys::job_step_info_t| Step {
            job: record::id(step.step_id.job_id, (step.array_job_id, step.array_task_id), (0, 0)),
            step: match step.step_id.step_id {
                sys::K_SLURM_BATCH_SCRIPT => "batch".into(),
                sys::K_SLURM_EXTERN_CONT => "extern".into(),
                sys::K_SLURM_INTERACTIVE_STEP => "interactive".into(),
                number => number.to_string(),
            },
            name: string(step.name),
            nodes: string(step.nodes),
            tasks: step.num_tasks,
            start_time: time(step.start_time),
        };
        Ok(items(reply.job_steps, reply.job_step_count).iter().map(read).collect())
    }
}

pub fn licenses(api: &Api) -> Result<Vec<License>, Fault> {
    // SAFETY: the call stores a reply that holds `num_lic` records, with C strings in them.
    unsafe {
        let reply = Reply::from_call(api.slurm_free_license_info_msg, |out| {
            api.slurm_load_licenses(0, out, SHOW)
        })?;
        let read = |pool: &sys::slurm_license_info_t| License {
            name: string(pool.name),
            total: pool.total,
            in_use: pool.in_use,
            free: pool.available,
        };
        Ok(items(reply.lic_array, reply.num_lic).iter().map(read).collect())
    }
}

pub fn reservations(api: &Api) -> Result<Vec<Reservation>, Fault> {
    // SAFETY: the call stores a reply that holds `record_count` records, with C strings in them.
    unsafe {
        let reply = Reply::from_call(api.slurm_free_reservation_info_msg, |out| {
            api.slurm_load_reservations(0, out)
        })?;
        let read = |found: &sys::reserve_info_t| Reservation {
            name: string(found.name),
            start_time: time(found.start_time),
            end_time: time(found.end_time),
            nodes: string(found.node_list),
            node_count: found.node_cnt,
            partition: string(found.partition),
            users: list(found.users),
            accounts: list(found.accounts),
        };
        Ok(items(reply.reservation_array, reply.record_count).iter().map(read).collect())
    }
}

pub fn create_reservation(api: &Api, wanted: &Reservation) -> Result<String, Fault> {
    let mut strings = Strings::default();
    let mut text = |text: &str| strings.add((!text.is_empty()).then_some(text));
    let mut request = sys::resv_desc_msg_t::default();
    // SAFETY: the function only writes the struct.
    unsafe { api.slurm_init_resv_desc_msg(&mut request) };
    request.name = text(&wanted.name);
    request.node_list = text(&wanted.nodes);
    request.partition = text(&wanted.partition);
    request.users = text(&wanted.users.join(","));
    request.accounts = text(&wanted.accounts.join(","));
    request.start_time =
        unix_seconds(wanted.start_time.unwrap_or_else(std::time::SystemTime::now)) as i64;
    request.end_time = wanted.end_time.map_or(request.end_time, |end| unix_seconds(end) as i64);
    let mut counts = [wanted.node_count, 0];
    if wanted.node_count > 0 {
        differences::reserve_nodes(&mut request, &mut counts);
    }
    strings.check()?;
    // SAFETY: what the request points at outlives the call, which returns null or a name to free.
    unsafe {
        let name = api.slurm_create_reservation(&mut request);
        status(if name.is_null() { -1 } else { 0 })?;
        let owned = string(name);
        differences::free_reservation_name(api, name);
        Ok(owned)
    }
}

pub fn delete_reservation(api: &Api, name: &str) -> Result<(), Fault> {
    let mut strings = Strings::default();
    let mut request = sys::reservation_name_msg_t { name: strings.add(Some(name)) };
    strings.check()?;
    // SAFETY: the name outlives the call.
    status(unsafe { api.slurm_delete_reservation(&mut request) })
}

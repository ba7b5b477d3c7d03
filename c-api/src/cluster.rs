//! What the cluster has.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::time::{Duration, UNIX_EPOCH};

use slurmlink::Reservation;

use crate::client::{inner, slk_client};
use crate::job_id::slk_job_id;
use crate::pointers::{give, os_str, required, sized, text};
use crate::spec::slk_spec;
use crate::status::{run, slk_status};
use crate::table::slk_table;

/// A reservation to make. Zero all of it, set `size`, then set what you need.
#[repr(C)]
pub struct slk_reservation_options {
    /// sizeof(slk_reservation_options), so that the struct can grow.
    pub size: usize,
    /// NULL lets Slurm choose.
    pub name: *const c_char,
    /// 0 is now.
    pub start_time: i64,
    /// When it ends.
    pub end_time: i64,
    /// A host list; or else give node_count.
    pub nodes: *const c_char,
    /// How many nodes.
    pub node_count: i64,
    /// The partition that they come from.
    pub partition: *const c_char,
    /// Who may use it, with commas between.
    pub users: *const c_char,
    /// Which accounts may use it.
    pub accounts: *const c_char,
}

/// Gets every node. Columns: name, state, reason, cpus, cpus_in_use, sockets, cores_per_socket,
/// threads_per_core, memory_mib, features, gres, partitions.
#[unsafe(no_mangle)]
pub extern "C" fn slk_nodes(
    client: Option<&slk_client>,
    out: Option<&mut MaybeUninit<Box<slk_table>>>,
) -> slk_status {
    run(|| give(out, || Ok(slk_table::new(&inner(client)?.nodes()?))))
}

/// Gets every partition. Columns: name, is_default, state, nodes, node_count, cpus,
/// max_time_minutes, default_time_minutes, min_nodes, max_nodes, max_cpus_per_node,
/// max_memory_per_node_mib, max_memory_per_cpu_mib, features, mpi, allowed_users, allowed_groups,
/// allowed_accounts.
#[unsafe(no_mangle)]
pub extern "C" fn slk_queues(
    client: Option<&slk_client>,
    out: Option<&mut MaybeUninit<Box<slk_table>>>,
) -> slk_status {
    run(|| give(out, || Ok(slk_table::new(&inner(client)?.queues()?))))
}

/// The same, with the columns running_jobs, pending_jobs and free_cores too. It lists every job to
/// count them.
#[unsafe(no_mangle)]
pub extern "C" fn slk_queue_loads(
    client: Option<&slk_client>,
    out: Option<&mut MaybeUninit<Box<slk_table>>>,
) -> slk_status {
    run(|| give(out, || Ok(slk_table::new(&inner(client)?.queue_loads()?))))
}

/// Gets the queues that would take the job, as slk_queues does, with the default one first.
#[unsafe(no_mangle)]
pub extern "C" fn slk_matching_queues(
    client: Option<&slk_client>,
    spec: Option<&slk_spec>,
    out: Option<&mut MaybeUninit<Box<slk_table>>>,
) -> slk_status {
    run(|| {
        give(out, || {
            Ok(slk_table::new(&inner(client)?.matching_queues(&required(spec, "spec")?.0)?))
        })
    })
}

/// Gets a job's running steps. Columns: job, step, name, nodes, tasks, start_time.
#[unsafe(no_mangle)]
pub extern "C" fn slk_steps(
    client: Option<&slk_client>,
    id: slk_job_id,
    out: Option<&mut MaybeUninit<Box<slk_table>>>,
) -> slk_status {
    run(|| give(out, || Ok(slk_table::new(&inner(client)?.steps(Some(id.get()?))?))))
}

/// Gets every pool of licences. Columns: name, total, in_use, free.
#[unsafe(no_mangle)]
pub extern "C" fn slk_licenses(
    client: Option<&slk_client>,
    out: Option<&mut MaybeUninit<Box<slk_table>>>,
) -> slk_status {
    run(|| give(out, || Ok(slk_table::new(&inner(client)?.licenses()?))))
}

/// Gets every reservation. Columns: name, start_time, end_time, nodes, node_count, partition, users,
/// accounts.
#[unsafe(no_mangle)]
pub extern "C" fn slk_reservations(
    client: Option<&slk_client>,
    out: Option<&mut MaybeUninit<Box<slk_table>>>,
) -> slk_status {
    run(|| give(out, || Ok(slk_table::new(&inner(client)?.reservations()?))))
}

/// Makes a reservation, and gets one row with the column name. For any but an operator it is
/// SLK_DENIED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_create_reservation(
    client: Option<&slk_client>,
    options: *const slk_reservation_options,
    out: Option<&mut MaybeUninit<Box<slk_table>>>,
) -> slk_status {
    let create = || {
        // SAFETY: the header's contract; zero is valid for every member.
        let options =
            unsafe { sized(required((!options.is_null()).then_some(options), "options")?) }?;
        // SAFETY: the header's contract.
        let string =
            |text| unsafe { os_str(text) }.unwrap_or_default().to_string_lossy().into_owned();
        let list = |text| string(text).split_terminator(',').map(Into::into).collect();
        let moment =
            |seconds: i64| (seconds > 0).then(|| UNIX_EPOCH + Duration::from_secs(seconds as u64));
        let mut it = Reservation::default();
        (it.name, it.nodes, it.partition) =
            (string(options.name), string(options.nodes), string(options.partition));
        (it.start_time, it.end_time) = (moment(options.start_time), moment(options.end_time));
        (it.users, it.accounts) = (list(options.users), list(options.accounts));
        it.node_count = options.node_count.clamp(0, i32::MAX.into()) as u32;
        let name = inner(client)?.create_reservation(&it)?;
        Ok(slk_table::new(&[serde_json::json!({ "name": name })]))
    };
    run(|| give(out, create))
}

/// Deletes a reservation. For any but an operator it is SLK_DENIED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_delete_reservation(
    client: Option<&slk_client>,
    name: *const c_char,
) -> slk_status {
    // SAFETY: the header's contract.
    run(|| inner(client)?.delete_reservation(unsafe { text(name, "name") }?))
}

/// Checks a job as the controller would, submits nothing, and gets one row that says how it would
/// start. Columns: start_time, nodes, partition, cpus.
#[unsafe(no_mangle)]
pub extern "C" fn slk_estimate(
    client: Option<&slk_client>,
    spec: Option<&slk_spec>,
    out: Option<&mut MaybeUninit<Box<slk_table>>>,
) -> slk_status {
    run(|| {
        give(out, || Ok(slk_table::new(&[inner(client)?.estimate(&required(spec, "spec")?.0)?])))
    })
}

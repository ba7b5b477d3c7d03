//! The node, task and CPU counts that sbatch derives from the options.

use std::collections::HashSet;
use std::fs;

use slurm_sys::Release;

use super::binding::Distribution;
use super::forms::NodeCounts;
use super::options::Options;
use crate::values::{Error, Result, digits, host_list};

/// Fills in the counts that `options` imply, and returns the least number of CPUs for the job.
pub fn derive(options: &mut Options, host_file: Option<String>, release: Release) -> Result<u32> {
    apply_hint(options)?;
    if let Some(file) = options.node_file.take() {
        options.node_list = Some(read_if_file(file, None, release < Release::V23_11)?);
    }
    if let (None, Some(file)) = (&options.node_list, host_file) {
        options.node_list = Some(super::table::file_name(file));
        options.distribution = Some(Distribution::arbitrary());
    }
    let arbitrary = options.distribution.as_ref().is_some_and(Distribution::is_arbitrary);
    if arbitrary
        && (options.node_list.is_none() || (options.nodes.is_some() && release >= Release::V23_11))
    {
        return Err(Error::invalid(
            "--distribution=arbitrary takes its nodes from --nodelist, and no --nodes",
        ));
    }
    let limit = options
        .tasks
        .or(options.nodes.as_ref().map(|nodes| nodes.most.max(nodes.least)))
        .filter(|_| arbitrary);
    options.exclude =
        options.exclude.take().map(|list| read_if_file(list, None, true)).transpose()?;
    options.node_list =
        options.node_list.take().map(|list| read_if_file(list, limit, true)).transpose()?;
    // Braces are for libslurm's functions, such as block{b1}.
    let listed = options.node_list.as_deref().filter(|list| !list.contains('{'));
    let mut hosts = listed
        .map(host_list::expand)
        .transpose()
        .map_err(|error| error.at("--nodelist"))?
        .unwrap_or_default();
    let distinct = hosts.iter().collect::<HashSet<_>>().len() as u32;
    if release < Release::V23_02 {
        hosts.sort_by(|a, b| host_list::split_number(a).cmp(&host_list::split_number(b)));
        hosts.dedup();
    }
    if arbitrary && listed.is_some() {
        options.node_list = Some(host_list::compress(&hosts));
    }
    match &mut options.nodes {
        None if distinct > 0 => {
            options.nodes = Some(NodeCounts { least: distinct, most: 0, list: None })
        }
        Some(nodes) if release < Release::V23_02 => nodes.least = nodes.least.max(distinct),
        _ => {}
    }
    let (least, most) = options.nodes.as_ref().map_or((1, 0), |nodes| (nodes.least, nodes.most));
    if most != 0 && least > most {
        return Err(Error::invalid(format!(
            "the job needs {least} nodes, but --nodes allows only {most}"
        )));
    }

    let size = options.nodes.as_ref().filter(|nodes| nodes.list.is_some()).map_or(least, |_| most);
    if let Some(segment) =
        options.segment.map(u32::from).filter(|&segment| segment > 0 && release >= Release::V26_05)
        && size > segment
        && !size.is_multiple_of(segment)
    {
        return Err(Error::invalid(format!(
            "--segment: {size} nodes are no multiple of {segment}"
        )));
    }

    let fixed = (most == 0 || least == most).then_some(u64::from(least));
    let by_node = fixed.zip(options.tasks_per_node).map(|(nodes, each)| nodes * u64::from(each));
    let mut tasks = options.tasks.map(u64::from).or(by_node.filter(|_| release < Release::V23_02));
    check_plane(options, tasks.unwrap_or(1), least)?;
    let mut expected = 1;
    if tasks.is_none() && by_node.is_none() && (options.nodes.is_some() || options.extra_node_info)
    {
        let shape = [options.sockets_per_node, options.cores_per_socket, options.threads_per_core];
        expected = fixed.map_or(1, |nodes| {
            shape.iter().flatten().fold(nodes.max(1), |all, &each| all.saturating_mul(each.into()))
        });
        tasks = (fixed.is_some() && shape.iter().any(Option::is_some)).then_some(expected);
    } else if let (Some(nodes), Some(tasks)) = (&mut options.nodes, options.tasks) {
        nodes.most = nodes.most.min(tasks);
        if tasks < nodes.least {
            tracing::warn!("{tasks} tasks cannot use {least} nodes; asking for {tasks}");
            (nodes.least, nodes.most) = (tasks, tasks);
            if release < Release::V23_02 && distinct > tasks {
                options.node_list = Some(hosts[..tasks as usize].join(","));
            }
        }
    }
    tasks = tasks.or(arbitrary.then_some(hosts.len() as u64));

    let least_cpus = match options.overcommit {
        true => options.nodes.as_ref().map_or(1, |nodes| nodes.least.max(1)).into(),
        false if least == 0 && options.cpus_per_task.is_none() => 0,
        false => tasks
            .or(by_node)
            .unwrap_or(expected)
            .saturating_mul(options.cpus_per_task.unwrap_or(1).into()),
    };
    if least_cpus.max(tasks.unwrap_or(0)) > i32::MAX as u64 {
        return Err(Error::invalid("the job asks for more CPUs than Slurm can count"));
    }
    if let (None, Some(tasks), Some(each)) = (&options.nodes, options.tasks, options.tasks_per_node)
        && release >= Release::V23_11
    {
        options.nodes =
            Some(NodeCounts { least: tasks.div_ceil(each.into()), most: 0, list: None });
    }
    options.tasks = tasks.map(|tasks| tasks as u32);
    options.least_cpus_per_node = options.least_cpus_per_node.max(options.cpus_per_task);
    Ok(least_cpus as u32)
}

fn apply_hint(options: &mut Options) -> Result<()> {
    for hint in options.hint.clone().iter().flat_map(|hints| hints.split(',')) {
        match &*hint.to_ascii_lowercase() {
            "compute_bound" => {
                (options.sockets_per_node, options.cores_per_socket, options.threads_per_core) =
                    (None, None, Some(1))
            }
            "memory_bound" => {
                (options.cores_per_socket, options.threads_per_core) = (Some(1), Some(1))
            }
            "multithread" => {
                (options.threads_per_core, options.tasks_per_core) = (None, Some(u16::MAX))
            }
            "nomultithread" => options.threads_per_core = Some(1),
            _ => {
                return Err(Error::invalid(format!(
                    "--hint: {hint:?} is not compute_bound, memory_bound, multithread or nomultithread"
                )));
            }
        }
    }
    Ok(())
}

fn check_plane(options: &Options, tasks: u64, nodes: u32) -> Result<()> {
    let size = options
        .distribution
        .as_ref()
        .and_then(|distribution| distribution.plane_size)
        .map_or(0, u64::from);
    if size > 0 && nodes > 1 && (u64::from(nodes) - 1) * size >= tasks {
        return Err(Error::invalid(format!(
            "{tasks} tasks are too few for planes of {size} on {nodes} nodes"
        )));
    }
    Ok(())
}

/// A list that has a `/` names a file of hosts, of which only the first `limit` are used.
fn read_if_file(list: String, limit: Option<u32>, takes_repeats: bool) -> Result<String> {
    const MOST_REPEATS: usize = 1 << 16;
    if !list.contains('/') {
        return Ok(list);
    }
    let text = fs::read_to_string(&list)
        .map_err(|error| Error::invalid(format!("cannot read the host file {list}: {error}")))?;
    let mut hosts = Vec::new();
    for (line, number) in host_list::file_lines(&text) {
        let at = |error: Error| error.at(format_args!("{list}, line {number}"));
        for item in host_list::expand(line).map_err(at)? {
            if item.contains('*') && !takes_repeats {
                let why = "this release's --nodefile takes no repeats";
                if hosts.is_empty() {
                    return Err(at(Error::invalid(format!(
                        "{item}: {why}; use --nodelist={list}"
                    ))));
                }
                tracing::warn!("{list}, line {number}: {item} is ignored, as by sbatch: {why}");
                continue;
            }
            let (host, times) = item.split_once('*').unwrap_or((&item, "1"));
            let times = digits(times)
                .filter(|&times| times <= MOST_REPEATS && host.starts_with(char::is_alphanumeric));
            hosts.extend(vec![
                host.to_owned();
                times.ok_or_else(|| at(Error::invalid(format!(
                    "{item:?} is not a host"
                ))))?
            ]);
        }
    }
    let wanted = limit.map_or(hosts.len().max(1), |limit| limit as usize);
    let hosts =
        hosts.get(..wanted).ok_or_else(|| Error::invalid(format!("{list} has too few hosts")))?;
    Ok(hosts.join(","))
}

//! GPUs and other trackable resources, in the strings that each release's controller reads.

use slurm_sys::Release;

use super::options::Options;
use crate::values::{Error, Result, digits};

#[derive(Debug, Default)]
pub struct Tres {
    pub per_job: Option<String>,
    pub per_node: Option<String>,
    pub per_socket: Option<String>,
    pub per_task: Option<String>,
    pub cpus_per: Option<String>,
    pub memory_per: Option<String>,
    pub bind: Option<String>,
    pub frequency: Option<String>,
}

fn joined(items: impl IntoIterator<Item = String>, separator: &str) -> Option<String> {
    Some(items.into_iter().collect::<Vec<_>>().join(separator)).filter(|list| !list.is_empty())
}

fn items(list: &Option<String>) -> impl Iterator<Item = &str> {
    list.iter().flat_map(|list| list.split(',')).filter(|item| !item.is_empty())
}

impl Tres {
    /// `--tres-per-task` can also give `options` their CPUs per task.
    pub fn derive(options: &mut Options, release: Release) -> Result<Self> {
        check(options, release)?;
        let gres = if release >= Release::V23_11 { "gres/" } else { "gres:" };
        let gpus =
            |list| items(list).map(move |item| format!("{gres}gpu:{item}")).collect::<Vec<_>>();
        let generic = items(&options.gres).filter(|item| !item.eq_ignore_ascii_case("none"));
        let generic =
            generic.map(|item| format!("{gres}{}", item.strip_prefix(gres).unwrap_or(item)));
        let gpu_bind = options
            .gpu_bind
            .as_ref()
            .map(|how| format!("{}gpu:{how}", if release >= Release::V23_11 { gres } else { "" }));
        let mut tres = Self {
            per_job: joined(gpus(&options.gpus), ","),
            per_node: joined(gpus(&options.gpus_per_node).into_iter().chain(generic), ","),
            per_socket: joined(gpus(&options.gpus_per_socket), ","),
            per_task: joined(
                items(&options.tres_per_task).map(String::from).chain(gpus(&options.gpus_per_task)),
                ",",
            ),
            cpus_per: options.cpus_per_gpu.map(|count| format!("{gres}gpu:{count}")),
            memory_per: options
                .memory_per_gpu
                .map(|memory| format!("{gres}gpu:{}", memory.as_mib())),
            bind: options.tres_bind.clone().or(gpu_bind),
            frequency: options.gpu_frequency.as_ref().map(|frequency| format!("gpu:{frequency}")),
        };
        if release >= Release::V23_11 {
            tres.merge_per_task(options, release)?;
        }
        Ok(tres)
    }

    /// From 23.11, CPUs and GPUs per task are one list, and each task is bound to its own GRES.
    fn merge_per_task(&mut self, options: &mut Options, release: Release) -> Result<()> {
        let equals = if release >= Release::V24_05 { '=' } else { ':' };
        let slashed =
            |item: &str| item.replacen("gres:", "gres/", 1).replacen("license:", "license/", 1);
        let mut list: Vec<String> = items(&options.tres_per_task).map(slashed).collect();
        let clash = |option| {
            Error::invalid(format!("--tres-per-task and --{option} cannot both give that count"))
        };
        for item in items(&options.gpus_per_task) {
            let (name, count) =
                item.rsplit_once([':', '=']).map_or(("gres/gpu".into(), item), |(kind, count)| {
                    (format!("gres/gpu:{kind}"), count)
                });
            if items(&options.tres_per_task).any(|item| slashed(item).contains(&name)) {
                return Err(clash("gpus-per-task"));
            }
            list.insert(0, format!("{name}{equals}{count}"));
        }
        let count =
            |item: &str| item.rsplit_once([':', '=']).and_then(|(_, count)| digits::<u16>(count));
        match (list.iter().find(|item| item.starts_with("cpu")), options.cpus_per_task) {
            (Some(_), Some(_)) => return Err(clash("cpus-per-task")),
            (Some(item), None) => options.cpus_per_task = count(item),
            (None, Some(cpus)) => list.insert(0, format!("cpu{equals}{cpus}")),
            (None, None) => {}
        }
        let (mut bindings, mut gpus): (Vec<String>, u32) = (self.bind.iter().cloned().collect(), 0);
        for item in list.iter().filter_map(|item| item.strip_prefix("gres/")) {
            let (name, count) =
                (item.split([':', '=']).next().unwrap_or(item), count(item).unwrap_or(1));
            match name {
                _ if bindings.iter().any(|binding| binding.contains(name)) => {}
                "gpu" => gpus += u32::from(count),
                _ => bindings.push(format!("gres/{name}:per_task:{count}")),
            }
        }
        bindings.extend((gpus > 0).then(|| format!("gres/gpu:per_task:{gpus}")));
        (self.per_task, self.bind) = (joined(list, ","), joined(bindings, "+"));
        Ok(())
    }
}

fn check(options: &Options, release: Release) -> Result<()> {
    let per_gpu = options.tasks_per_gpu.or(options.tasks_per_tres).is_some();
    let not_per_task = ["mem", "energy", "node", "billing", "fs", "vmem", "pages", "bb"];
    let faults = [
        (
            options
                .tasks_per_gpu
                .zip(options.tasks_per_tres)
                .is_some_and(|(gpu, tres)| gpu != tres),
            "--ntasks-per-gpu and --ntasks-per-tres differ",
        ),
        (
            per_gpu
                && (options.gpus_per_task.is_some()
                    || options.gpus_per_socket.is_some()
                    || options.tasks_per_node.is_some()),
            "--ntasks-per-gpu cannot be used with --gpus-per-task, --gpus-per-socket or --ntasks-per-node",
        ),
        (
            per_gpu
                && release >= Release::V24_11
                && options.tasks.is_none()
                && options.nodes.is_none()
                && [&options.gpus, &options.gpus_per_node, &options.gres]
                    .iter()
                    .all(|asked| asked.is_none()),
            "--ntasks-per-gpu needs a number of GPUs, tasks or nodes",
        ),
        (
            release >= Release::V26_05
                && options.gpus_per_node.is_some()
                && items(&options.gres).any(|item| item.contains("gpu")),
            "--gres and --gpus-per-node cannot both ask for GPUs",
        ),
        (
            items(&options.tres_per_task)
                .any(|item| not_per_task.iter().any(|name| item.starts_with(name))),
            "--tres-per-task takes only cpu, gres and license",
        ),
        (
            items(&options.gres).any(|item| ["help", "list"].contains(&item)),
            "--gres: `slurmlink nodes` lists what the nodes have",
        ),
    ];
    super::refuse_first(&faults)
}

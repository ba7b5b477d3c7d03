//! The allocation that this process is inside.

use std::env;

use serde::{Deserialize, Serialize};

use crate::values::{Error, Result, digits, host_list};

/// The nodes, tasks and CPUs of a running job.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allocation {
    /// The job's number.
    pub job: u32,
    /// Its nodes, in Slurm's order.
    pub nodes: Vec<Node>,
    /// How many CPUs each task has.
    pub cpus_per_task: u32,
    /// How many GPUs each task has, if they were asked for by the task; otherwise 0.
    pub gpus_per_task: u32,
    /// The node that this process runs on, unless it is outside them, as under salloc.
    pub here: Option<String>,
}

/// One node of an allocation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Node {
    /// Slurm's name for it.
    pub name: String,
    /// How many of the job's tasks belong on it.
    pub tasks: u32,
    /// How many CPUs the job has on it.
    pub cpus: u32,
}

impl Allocation {
    pub(super) fn surrounds_us() -> bool {
        env::var_os("SLURM_JOB_ID").is_some_and(|job| !job.is_empty())
    }

    /// Reads the variables that Slurm gives to a job.
    pub fn from_environment() -> Result<Self> {
        Self::from_variables(|name| env::var(name).ok().filter(|value| !value.is_empty()))
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let required = |name: &str| {
            variable(name).ok_or_else(|| {
                Error::invalid(format!(
                    "not inside a Slurm allocation ({name} is not set); run this from a job script \
                     or under salloc"
                ))
            })
        };
        let number = |name: &str, text: String| {
            let wrong = || Error::invalid(format!("{name}: {text:?} is not a count of 1 or more"));
            digits::<u32>(&text).filter(|&number| number > 0).ok_or_else(wrong)
        };
        let optional = |name: &str| variable(name).map(|text| number(name, text)).transpose();
        let counts =
            |name: &str| host_list::expand_counts(&required(name)?).map_err(|error| error.at(name));

        let job = number("SLURM_JOB_ID", required("SLURM_JOB_ID")?)?;
        let names = host_list::expand(&required("SLURM_JOB_NODELIST")?)?;
        let cpus = counts("SLURM_JOB_CPUS_PER_NODE")?;
        let mut tasks = counts("SLURM_TASKS_PER_NODE")?;
        if cpus.len() != names.len() || tasks.len() != names.len() {
            return Err(Error::invalid(format!(
                "SLURM_JOB_NODELIST names {} nodes, but SLURM_JOB_CPUS_PER_NODE describes {} and \
                 SLURM_TASKS_PER_NODE {}; start the launcher from the job script, not from srun",
                names.len(),
                cpus.len(),
                tasks.len(),
            )));
        }
        if let Some(total) = optional("SLURM_NTASKS")? {
            trim_to(&mut tasks, total);
        }
        let nodes = names.into_iter().zip(tasks).zip(cpus);
        Ok(Self {
            job,
            nodes: nodes.map(|((name, tasks), cpus)| Node { name, tasks, cpus }).collect(),
            cpus_per_task: optional("SLURM_CPUS_PER_TASK")?.unwrap_or(1),
            gpus_per_task: gpus_in(
                &variable("SLURM_GPUS_PER_TASK")
                    .map(|list| format!("gpu:{}", list.replace(',', ",gpu:")))
                    .or(variable("SLURM_TRES_PER_TASK"))
                    .unwrap_or_default(),
            ),
            here: variable("SLURMD_NODENAME"),
        })
    }
}

/// The GPUs in a list such as `cpu=2,gres/gpu:a100=1`.
pub(super) fn gpus_in(list: &str) -> u32 {
    let gpus = list.split(',').filter(|item| item.contains("gpu"));
    gpus.map(|item| item.rsplit([':', '=']).next().and_then(digits).unwrap_or(1))
        .fold(0, u32::saturating_add)
}

/// With `--ntasks=6 --ntasks-per-node=4`, some releases say that each of two nodes has 4 tasks.
fn trim_to(tasks: &mut [u32], total: u32) {
    let mut excess =
        tasks.iter().map(|&count| u64::from(count)).sum::<u64>().saturating_sub(total.into());
    for keep in [1, 0] {
        for count in tasks.iter_mut().rev() {
            let cut = u64::from(count.saturating_sub(keep)).min(excess);
            *count -= cut as u32;
            excess -= cut;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(tasks_per_node: &str, tasks: &str) -> Result<Vec<u32>> {
        let allocation = Allocation::from_variables(|name| match name {
            "SLURM_JOB_ID" => Some("7".into()),
            "SLURM_JOB_NODELIST" => Some("n[1-3]".into()),
            "SLURM_JOB_CPUS_PER_NODE" => Some("4(x3)".into()),
            "SLURM_TASKS_PER_NODE" => Some(tasks_per_node.into()),
            "SLURM_NTASKS" => Some(tasks.into()),
            _ => None,
        })?;
        Ok(allocation.nodes.iter().map(|node| node.tasks).collect())
    }

    #[test]
    fn the_task_count_outranks_tasks_per_node() {
        assert_eq!(read("3,2(x2)", "7").unwrap(), [3, 2, 2]);
        assert_eq!(read("4(x3)", "7").unwrap(), [4, 2, 1]);
        assert!(read("4(x2)", "8").unwrap_err().to_string().contains("names 3 nodes"));
    }
}

//! The node, task and CPU counts that sbatch derives from the options.

use slurm_sys::Release;

use super::options::Options;
use crate::values::{Error, Result};

#[derive(Debug, PartialEq, Eq)]
pub struct Counts {
    /// The least and the most; a most of 0 is "no limit".
    pub nodes: Option<(u32, u32)>,
    /// Only when given or implied: Slurm treats a set count differently from a default.
    pub tasks: Option<u32>,
    pub least_cpus: u32,
}

impl Counts {
    pub fn derive(options: &Options, release: Release) -> Result<Self> {
        let per_node = options.tasks_per_node.map(u64::from);
        let (least, most) = options.nodes.unwrap_or((1, 0));
        if most != 0 && least > most {
            return Err(Error::invalid(format!("--nodes: the range {least}-{most} is empty")));
        }
        let fixed_nodes = (most == 0 || least == most).then_some(u64::from(least));
        let implied = fixed_nodes.zip(per_node).map(|(nodes, each)| nodes * each);

        let mut tasks = options.tasks.map(u64::from);
        if release < Release::V23_02 {
            tasks = tasks.or(implied);
        }
        let nodes = match (options.nodes, options.tasks, options.tasks_per_node) {
            (Some(_), Some(tasks), _) => {
                if tasks < least {
                    tracing::warn!("{tasks} tasks cannot use {least} nodes; asking for {tasks}");
                    Some((tasks, tasks))
                } else {
                    Some((least, most.min(tasks)))
                }
            }
            (None, Some(tasks), Some(each)) if release >= Release::V23_11 => {
                Some((tasks.div_ceil(each.into()), 0))
            }
            (nodes, ..) => nodes,
        };

        let expected_tasks = tasks.or(implied).or(fixed_nodes).unwrap_or(1);
        let cpus = expected_tasks.saturating_mul(options.cpus_per_task.unwrap_or(1).into());
        if cpus > i32::MAX as u64 {
            return Err(Error::invalid(format!(
                "the job asks for {cpus} CPUs, more than Slurm counts"
            )));
        }
        Ok(Self { nodes, tasks: tasks.map(|tasks| tasks as u32), least_cpus: cpus as u32 })
    }
}

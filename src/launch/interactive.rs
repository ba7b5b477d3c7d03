//! Getting an allocation for a launch that is started outside one.

use std::ffi::OsStr;
use std::time::Duration;

use nix::sys::signal::Signal;

use super::signals::Signals;
use super::step::{self, Janitor};
use super::{Allocation, Launch, Node, launch_error};
use crate::client::{Client, EventKind, Owners};
use crate::values::{JobId, Result, host_list};

/// An allocation of our own. It is cancelled on drop, and if this process is killed.
pub struct Lease {
    pub allocation: Allocation,
    client: Client,
    id: JobId,
    /// `None` once the job has been completed.
    janitor: Option<Janitor>,
}

impl Lease {
    /// Waits for the nodes, or for a signal that asks for an end.
    pub async fn acquire(launch: &Launch, signals: &mut Signals) -> Result<Result<Self, Signal>> {
        let mut spec = launch.resources.clone();
        let wish = &launch.wish;
        for (option, count) in [
            ("ntasks", launch.total_ranks()?),
            ("nodes", wish.nodes),
            ("ntasks-per-node", wish.per_node),
            ("cpus-per-task", wish.cpus_per_rank),
        ] {
            count.map(|count| spec.set(option, Some(count.to_string()))).transpose()?;
        }
        if !spec.settings[0].iter().any(|setting| setting.entry.name == "job-name") {
            spec = spec.name(launch.name());
        }
        let command = step::agent()?.with_file_name("slurmlink");
        let client = Client::open()?;
        let (id, request) = client.allocate(&spec)?;
        let options = request.options();
        let allocation = Allocation {
            job: id.number,
            nodes: Vec::new(),
            cpus_per_task: options.cpus_per_task.unwrap_or(1).into(),
            gpus_per_task: 0,
            here: None,
        };
        let mut lease = Self { allocation, client, id, janitor: None };
        lease.janitor = Some(Janitor::start(&[
            command.as_os_str(),
            OsStr::new("cancel"),
            OsStr::new(&format!("{id:#}")),
        ])?);

        if let Some(signal) = lease.wait(signals).await? {
            return Ok(Err(signal));
        }
        let granted = lease.client.granted(id)?;
        let each = lease.allocation.cpus_per_task;
        let per_node = options.tasks_per_node.map(u32::from);
        let names = host_list::expand(&granted.nodes)?;
        // As Slurm does it: one task on every node, and the rest on the first that have room.
        let mut spare = options
            .tasks
            .unwrap_or(names.len() as u32 * per_node.unwrap_or(1))
            .saturating_sub(names.len() as u32);
        for (name, cpus) in names.into_iter().zip(granted.cpus) {
            let more = spare.min((cpus / each).min(per_node.unwrap_or(u32::MAX)).saturating_sub(1));
            spare -= more;
            lease.allocation.nodes.push(Node { name, tasks: 1 + more, cpus });
        }
        lease.allocation.gpus_per_task =
            request.components[0].tres.per_task.as_deref().map_or(0, super::allocation::gpus_in);
        Ok(Ok(lease))
    }

    async fn wait(&self, signals: &mut Signals) -> Result<Option<Signal>> {
        let mut watcher = self.client.watch(Owners::Nobody)?;
        watcher.follow(self.id)?;
        loop {
            while let Some(event) = watcher.next(Some(Duration::ZERO))? {
                match (event.kind, event.job) {
                    (EventKind::Started, Some(job)) if !job.state.is_final() => return Ok(None),
                    (EventKind::Submitted, Some(job)) if job.start_time.is_none() => {
                        tracing::warn!("job {} is waiting for resources", self.id)
                    }
                    (EventKind::Ended | EventKind::Stuck, Some(job)) => {
                        return Err(launch_error(format!(
                            "job {} is {} and will not run ({})",
                            self.id, job.state, job.reason
                        )));
                    }
                    _ => {}
                }
            }
            tokio::select! {
                signal = signals.next_ending() => return Ok(Some(signal)),
                () = tokio::time::sleep(Duration::from_millis(20)) => {}
            }
        }
    }

    pub fn give_back(mut self, exit_code: u8) {
        if self.client.complete(self.id, exit_code).is_ok() {
            self.janitor.take().into_iter().for_each(Janitor::dismiss);
        }
    }
}

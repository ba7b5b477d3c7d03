//! Queues with the site's features, and choosing one for a job.

use std::ffi::CString;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::unistd::{Gid, Group, Uid, User, getgrouplist};

use super::crew::lock;
use super::{Client, JobFilter};
use crate::spec::{JobSpec, Request, Submitter};
use crate::values::{
    Error, ErrorKind, JobState, JobType, Need, Queue, QueueLoad, Result, TimeLimit,
};

/// How long the partitions serve for placing jobs, so that many jobs cost one request.
const FRESH: Duration = Duration::from_secs(30);

impl Client {
    /// Every partition, with its limits and what it takes.
    pub fn queues(&self) -> Result<Vec<Queue>> {
        let mut queues = self.ask(&mut self.patience(), |abi| abi.queues())?;
        for queue in &mut queues {
            let has_room =
                queue.cpus > 1 && (queue.max_nodes, queue.max_cpus_per_node) != (Some(1), Some(1));
            let fits = |&kind: &JobType| {
                if kind == JobType::Single { queue.min_nodes <= 1 } else { has_room }
            };
            queue.offer.features = JobType::ALL.into_iter().filter(fits).collect();
            if self.remote.is_none() {
                self.site.amend(&queue.name, &mut queue.offer);
            }
        }
        Ok(queues)
    }

    /// The same, with how busy each is. That takes three requests, one of which lists every job.
    pub fn queue_loads(&self) -> Result<Vec<QueueLoad>> {
        let (nodes, jobs) = (self.nodes()?, self.list_jobs(&JobFilter::default())?);
        let load = |queue: Queue| {
            let here =
                jobs.iter().filter(|job| job.partition.split(',').any(|name| name == queue.name));
            let count = |state| here.clone().filter(|job| job.state == state).count() as u32;
            let usable = nodes.iter().filter(|node| {
                node.partitions.contains(&queue.name) && ["IDLE", "MIXED"].contains(&&*node.state)
            });
            let free = usable.map(|node| {
                node.cpus.saturating_sub(node.cpus_in_use) / node.threads_per_core.max(1)
            });
            let (running_jobs, pending_jobs) = (count(JobState::Running), count(JobState::Pending));
            QueueLoad { running_jobs, pending_jobs, free_cores: free.sum(), queue }
        };
        Ok(self.queues()?.into_iter().map(load).collect())
    }

    /// The queues that would take the job, whichever it names, with the default one first.
    pub fn matching_queues(&self, spec: &JobSpec) -> Result<Vec<Queue>> {
        let request = Request::without_script(spec, &self.slurm.config.site, &Submitter::now())?;
        let mut queues = self.queues()?;
        let need = need_of(&request, &queues);
        queues.retain(|queue| refusal(queue, &request, &need).is_none());
        queues.sort_by_key(|queue| !queue.is_default);
        Ok(queues)
    }

    /// Holds a job to the site's features, gives a typed job a queue if it names none, and its MPI.
    pub(super) fn place(&self, request: &mut Request) -> Result<()> {
        let job_type = request.options().job_type;
        if job_type.is_none() && (self.site.queues.is_empty() || self.remote.is_some()) {
            return Ok(());
        }
        let named =
            request.options().partition.as_ref().map(|list| list.to_string_lossy().into_owned());
        let all = self.recent_queues()?;
        let need = need_of(request, &all);
        let mut queues = Vec::from_iter(all.iter().filter(|queue| match &named {
            Some(list) => list.split(',').any(|name| name == queue.name),
            None => queue.is_default || job_type.is_some(),
        }));
        queues.sort_by_key(|queue| !queue.is_default);
        // Where the job names its queue, Slurm's own limits are Slurm's to judge.
        let is_chosen_here = named.is_none() && job_type.is_some();
        let judge = |queue: &Queue| {
            if is_chosen_here { refusal(queue, request, &need) } else { queue.offer.refusal(&need) }
        };
        let (taking, refusing): (Vec<&Queue>, Vec<&Queue>) =
            queues.iter().partition(|queue| judge(queue).is_none());
        let Some(first) = taking.first() else {
            let reasons =
                refusing.iter().filter_map(|it| Some(format!("queue {} {}", it.name, judge(it)?)));
            let reasons = reasons.collect::<Vec<_>>().join(". ");
            return if reasons.is_empty() {
                Ok(())
            } else {
                Err(Error::new(ErrorKind::Rejected, reasons))
            };
        };
        if is_chosen_here || !refusing.is_empty() {
            let names: Vec<_> = taking
                .iter()
                .take(if is_chosen_here { 1 } else { usize::MAX })
                .map(|it| &*it.name)
                .collect();
            request.components[0].options.partition = Some(names.join(",").into());
        }
        let mpi = need
            .mpi
            .as_ref()
            .or(first.offer.mpi.first())
            .filter(|_| job_type == Some(JobType::Mpi));
        request.run_as_typed(
            mpi.and_then(|name| self.site.mpi.get(name)?.prefix.as_deref()),
            self.site.command.as_deref(),
        )
    }

    fn recent_queues(&self) -> Result<Arc<[Queue]>> {
        let mut kept = lock(&self.recent_queues);
        if let Some((_, queues)) = kept.as_ref().filter(|(at, _)| at.elapsed() < FRESH) {
            return Ok(queues.clone());
        }
        Ok(kept.insert((Instant::now(), self.queues()?.into())).1.clone())
    }
}

fn need_of(request: &Request, queues: &[Queue]) -> Need {
    let (options, user) =
        (request.options(), User::from_uid(Uid::from_raw(request.user)).ok().flatten());
    // Groups often come from a directory server, at a request for each.
    let groups_matter = queues.iter().any(|queue| !queue.offer.allowed_groups.is_empty());
    let ids = user.as_ref().filter(|_| groups_matter).and_then(|user| {
        getgrouplist(&CString::new(&*user.name).ok()?, Gid::from_raw(request.group)).ok()
    });
    let groups = ids.into_iter().flatten().filter_map(|id| Some(Group::from_gid(id).ok()??.name));
    let nodes = options.nodes.as_ref().map_or(1, |nodes| nodes.least.max(1));
    Need {
        job_type: options.job_type,
        mpi: options.mpi.clone(),
        tasks: options
            .tasks
            .or(Some(nodes.saturating_mul(options.tasks_per_node.unwrap_or(1).into()))),
        groups: groups.collect(),
        user: Some(user.map_or(request.user.to_string(), |user| user.name)),
        account: options.account.as_ref().map(|account| account.to_string_lossy().into()),
    }
}

fn refusal(queue: &Queue, request: &Request, need: &Need) -> Option<String> {
    let (options, cpus) = (request.options(), request.components[0].least_cpus);
    let (least, most) = options.nodes.as_ref().map_or((1, 0), |nodes| (nodes.least, nodes.most));
    let over = |asked: Option<u64>, limit: Option<u64>| {
        asked.zip(limit).is_some_and(|(asked, limit)| asked > limit)
    };
    let most_nodes = queue.max_nodes.unwrap_or(u32::MAX).min(queue.node_count);
    let most_cpus =
        u64::from(queue.cpus) * u64::from(most_nodes) / u64::from(queue.node_count.max(1));
    let minutes =
        |limit: Option<TimeLimit>| limit.map(|limit| limit.minutes().unwrap_or(u32::MAX).into());
    let faults = [
        (queue.state != "UP", "is not up"),
        (over(minutes(options.time_limit), minutes(queue.max_time)), "allows less time"),
        (least > most_nodes || u64::from(cpus) > most_cpus, "has too few nodes or CPUs"),
        (most != 0 && most < queue.min_nodes, "is for jobs of more nodes"),
        (
            over(options.memory.map(|it| it.as_mib()), queue.max_memory_per_node_mib),
            "allows less memory",
        ),
    ];
    queue
        .offer
        .refusal(need)
        .or_else(|| faults.iter().find(|(found, _)| *found).map(|(_, what)| (*what).into()))
}

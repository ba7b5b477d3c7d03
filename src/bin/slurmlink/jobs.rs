//! `slurmlink jobs`.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use nix::unistd::{Uid, User};
use slurmlink::{Client, Job, JobFilter, JobId, JobState, Part, TimeLimit};

use crate::Status;
use crate::table::Table;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON object for each job
    #[arg(long)]
    json: bool,
    /// Include jobs that have ended in the last few minutes
    #[arg(short, long)]
    all: bool,
    /// Only your own jobs
    #[arg(long)]
    me: bool,
    /// Only these users' jobs
    #[arg(short, long, value_delimiter = ',', value_parser = slurmlink::user_id)]
    user: Vec<u32>,
    /// Only jobs in these states
    #[arg(short = 't', long, alias = "states", value_delimiter = ',')]
    state: Vec<JobState>,
    /// Only jobs in these partitions
    #[arg(short, long, value_delimiter = ',')]
    partition: Vec<String>,
    /// Only jobs with this name; may be repeated
    #[arg(short, long)]
    name: Vec<String>,
    /// Only these jobs, whatever their state
    #[arg(value_name = "ID", value_delimiter = ',')]
    ids: Vec<JobId>,
}

pub fn run(arguments: Arguments) -> Status {
    let mut filter = JobFilter::default();
    filter.users = arguments.user;
    filter.users.extend(arguments.me.then(|| Uid::current().as_raw()));
    filter.partitions = arguments.partition;
    filter.names = arguments.name;
    filter.states = arguments.state;
    if filter.states.is_empty() && arguments.ids.is_empty() && !arguments.all {
        filter.states.extend(JobState::ALL.iter().filter(|state| !state.is_final()));
    }

    let client = Client::open()?;
    let jobs = match &arguments.ids[..] {
        [] => client.list_jobs(&filter)?,
        ids => client.jobs(ids)?.into_iter().filter(|job| filter.allows(job)).collect(),
    };
    if arguments.json {
        crate::print_json(&jobs)?;
    } else {
        table(&jobs).print()?;
    }
    Ok(0)
}

fn table(jobs: &[Job]) -> Table {
    let mut table = Table::new(&[
        "JOBID",
        "PARTITION",
        "NAME",
        "USER",
        "STATE",
        "TIME",
        "NODES",
        "NODELIST(REASON)",
    ]);
    let mut users = HashMap::new();
    // Like squeue, one row for an array's tasks that wait for the same reason.
    let alike = |a: &Job, b: &Job| {
        a.id.number == b.id.number
            && [a, b]
                .iter()
                .all(|job| job.state == JobState::Pending && matches!(job.id.part, Part::Task(_)))
            && a.reason == b.reason
    };
    for group in jobs.chunk_by(alike) {
        let job = &group[0];
        let id = Job::group_name(group);
        let user = users
            .entry(job.user_id)
            .or_insert_with(|| job.user_id.map(user_name).unwrap_or_default());
        let end = job.end_time.unwrap_or_else(SystemTime::now);
        let elapsed = job.start_time.and_then(|start| end.duration_since(start).ok());
        let place = match (&*job.nodes, &*job.reason) {
            ("", reason) if !reason.is_empty() => match job.expected_start {
                Some(start) => {
                    format!("({reason}, starts by {})", crate::cluster::local_time(Some(start)))
                }
                None => format!("({reason})"),
            },
            (nodes, _) => nodes.into(),
        };
        let time = TimeLimit::clock(elapsed.unwrap_or(Duration::ZERO));
        table.row(&[
            &id,
            &job.partition,
            &job.name,
            user,
            &job.state,
            &time,
            &job.node_count,
            &place,
        ]);
    }
    table
}

fn user_name(id: u32) -> String {
    User::from_uid(id.into()).ok().flatten().map_or_else(|| id.to_string(), |user| user.name)
}

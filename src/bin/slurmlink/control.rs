//! The commands that act on jobs.

use std::ffi::OsString;

use slurmlink::{Action, Client, JobId, JobUpdate, Lines, Reach, TimeLimit};

use crate::Status;

#[derive(clap::Args)]
pub struct Jobs {
    /// Jobs, such as 12, 12_3 (an array task) or 12+1 (a component); - reads them from standard input
    #[arg(required = true, value_name = "ID", value_delimiter = ',')]
    ids: Vec<String>,
}

impl Jobs {
    pub fn ids(&self) -> slurmlink::Result<Vec<JobId>> {
        match &self.ids[..] {
            [only] if only == "-" => JobId::from_lines(Lines::open("-")?),
            ids => ids.iter().map(|id| id.parse()).collect(),
        }
    }
}

#[derive(clap::Args)]
pub struct Signal {
    /// Signal only the shell that runs the batch script [default: the steps' tasks]
    #[arg(short, long)]
    batch: bool,
    /// Signal the script, its children and the steps
    #[arg(short, long, conflicts_with = "batch")]
    full: bool,
    /// A name or number, such as USR1
    #[arg(value_parser = slurmlink::signal_number)]
    signal: u16,
    #[command(flatten)]
    jobs: Jobs,
}

#[derive(clap::Args)]
pub struct Requeue {
    /// Hold the jobs once they are back in the queue
    #[arg(long)]
    hold: bool,
    #[command(flatten)]
    jobs: Jobs,
}

#[derive(clap::Args)]
pub struct Update {
    #[command(flatten)]
    changes: Changes,
    #[command(flatten)]
    jobs: Jobs,
}

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
struct Changes {
    /// The time limit
    #[arg(short, long, alias = "time-limit")]
    time: Option<TimeLimit>,
    /// The priority
    #[arg(long)]
    priority: Option<u32>,
    /// The adjustment to the priority
    #[arg(long, allow_negative_numbers = true)]
    nice: Option<i32>,
    /// The partition
    #[arg(short, long)]
    partition: Option<OsString>,
    /// The name
    #[arg(short = 'J', long, alias = "name")]
    job_name: Option<OsString>,
    /// The comment
    #[arg(long)]
    comment: Option<OsString>,
    /// The dependency; an empty one removes it
    #[arg(short, long)]
    dependency: Option<OsString>,
}

pub fn act(jobs: Jobs, action: Action) -> Status {
    let results = Client::open()?.act_on_many(&jobs.ids()?, &action)?;
    let failures = results.iter().filter_map(|result| result.as_ref().err()).map(crate::complain);
    Ok((failures.count() > 0).into())
}

pub fn signal(Signal { batch, full, signal, jobs }: Signal) -> Status {
    let reach = match (batch, full) {
        (true, _) => Reach::BatchShell,
        (_, true) => Reach::Everything,
        _ => Reach::Steps,
    };
    act(jobs, Action::Signal(signal, reach))
}

pub fn requeue(Requeue { hold, jobs }: Requeue) -> Status {
    act(jobs, Action::Requeue { hold })
}

pub fn update(Update { changes, jobs }: Update) -> Status {
    let mut update = JobUpdate::default();
    (update.time_limit, update.priority, update.nice) =
        (changes.time, changes.priority, changes.nice);
    (update.partition, update.name) = (changes.partition, changes.job_name);
    (update.comment, update.dependency) = (changes.comment, changes.dependency);
    act(jobs, Action::Update(update))
}

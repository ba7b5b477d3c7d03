//! `slurmlink nodes`, `queues`, `steps`, `licenses` and `reservations`.

use std::time::{Duration, SystemTime};

use serde::Serialize;
use slurmlink::{Client, JobId, Reservation, TimeLimit};

use crate::Status;
use crate::table::Table;

#[derive(clap::Args)]
pub struct Format {
    /// Print one JSON object on each line
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Steps {
    #[command(flatten)]
    format: Format,
    /// Only this job's steps
    id: Option<JobId>,
}

#[derive(clap::Args)]
pub struct Reservations {
    #[command(flatten)]
    format: Format,
    #[command(subcommand)]
    change: Option<Change>,
}

#[derive(clap::Subcommand)]
enum Change {
    /// Make a reservation and print its name
    Create {
        /// Its name [default: Slurm chooses]
        name: Option<String>,
        /// When it starts, such as 2027-01-20T12:00 [default: now]
        #[arg(long)]
        start: Option<jiff::civil::DateTime>,
        /// How long it lasts, as for --time
        #[arg(long)]
        duration: TimeLimit,
        /// Its nodes, as a host list
        #[arg(short = 'w', long, required_unless_present = "nodes")]
        nodelist: Option<String>,
        /// How many nodes
        #[arg(short = 'N', long)]
        nodes: Option<u32>,
        /// The partition to take them from
        #[arg(short, long)]
        partition: Option<String>,
        /// Who may use it
        #[arg(long, value_delimiter = ',', required_unless_present = "accounts")]
        users: Vec<String>,
        /// Which accounts may use it
        #[arg(long, value_delimiter = ',')]
        accounts: Vec<String>,
    },
    /// Delete a reservation
    Delete {
        /// Its name
        name: String,
    },
}

impl Format {
    fn print<T: Serialize>(
        &self,
        items: &[T],
        headings: &[&str],
        row: impl Fn(&mut Table, &T),
    ) -> Status {
        if self.json {
            crate::print_json(items)?;
        } else {
            let mut table = Table::new(headings);
            items.iter().for_each(|item| row(&mut table, item));
            table.print()?;
        }
        Ok(0)
    }
}

pub fn local_time(time: Option<SystemTime>) -> String {
    let zoned = time.and_then(|time| jiff::Zoned::try_from(time).ok());
    zoned.map_or("N/A".into(), |time| time.strftime("%Y-%m-%dT%H:%M:%S").to_string())
}

pub fn nodes(format: Format) -> Status {
    let headings = [
        "NODE",
        "STATE",
        "CPUS(USED/ALL)",
        "S:C:T",
        "MEMORY",
        "PARTITIONS",
        "FEATURES",
        "GRES",
        "REASON",
    ];
    format.print(&Client::open()?.nodes()?, &headings, |table, node| {
        let cpus = format!("{}/{}", node.cpus_in_use, node.cpus);
        let shape = format!("{}:{}:{}", node.sockets, node.cores_per_socket, node.threads_per_core);
        let (partitions, features) = (node.partitions.join(","), node.features.join(","));
        table.row(&[
            &node.name,
            &node.state.to_lowercase(),
            &cpus,
            &shape,
            &node.memory_mib,
            &partitions,
            &features,
            &node.gres,
            &node.reason,
        ]);
    })
}

pub fn queues(format: Format) -> Status {
    let headings =
        ["PARTITION", "AVAIL", "TIMELIMIT", "JOB_SIZE", "NODES", "CPUS", "FEATURES", "NODELIST"];
    let client = Client::open()?;
    if format.json {
        return Ok(crate::print_json(client.queue_loads()?).map(|()| 0)?);
    }
    format.print(&client.queues()?, &headings, |table, queue| {
        let name = format!("{}{}", queue.name, if queue.is_default { "*" } else { "" });
        let size =
            format!("{}-{}", queue.min_nodes.max(1), queue.max_nodes.unwrap_or(queue.node_count));
        let limit = queue.max_time.unwrap_or(TimeLimit::Unlimited);
        table.row(&[
            &name,
            &queue.state.to_lowercase(),
            &limit,
            &size,
            &queue.node_count,
            &queue.cpus,
            &queue.offer.features.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(","),
            &queue.nodes,
        ]);
    })
}

pub fn steps(Steps { format, id }: Steps) -> Status {
    format.print(
        &Client::open()?.steps(id)?,
        &["STEPID", "NAME", "TASKS", "START", "NODELIST"],
        |table, step| {
            table.row(&[
                &format_args!("{}.{}", step.job, step.step),
                &step.name,
                &step.tasks,
                &local_time(step.start_time),
                &step.nodes,
            ]);
        },
    )
}

pub fn licenses(format: Format) -> Status {
    format.print(
        &Client::open()?.licenses()?,
        &["LICENSE", "TOTAL", "USED", "FREE"],
        |table, pool| {
            table.row(&[&pool.name, &pool.total, &pool.in_use, &pool.free]);
        },
    )
}

pub fn reservations(Reservations { format, change }: Reservations) -> Status {
    let client = Client::open()?;
    match change {
        None => format.print(
            &client.reservations()?,
            &["NAME", "START", "END", "USERS", "ACCOUNTS", "NODELIST"],
            |table, it| {
                table.row(&[
                    &it.name,
                    &local_time(it.start_time),
                    &local_time(it.end_time),
                    &it.users.join(","),
                    &it.accounts.join(","),
                    &it.nodes,
                ]);
            },
        ),
        Some(Change::Delete { name }) => Ok(client.delete_reservation(&name).map(|()| 0)?),
        Some(Change::Create {
            name,
            start,
            duration,
            nodelist,
            nodes,
            partition,
            users,
            accounts,
        }) => {
            let start =
                start.map(|start| start.to_zoned(jiff::tz::TimeZone::system())).transpose()?;
            let start = start.map_or_else(SystemTime::now, SystemTime::from);
            let minutes = duration.minutes().ok_or("a reservation needs a duration that ends")?;
            let mut wanted = Reservation::default();
            (wanted.start_time, wanted.end_time) =
                (Some(start), Some(start + Duration::from_secs(u64::from(minutes) * 60)));
            (wanted.name, wanted.partition) =
                (name.unwrap_or_default(), partition.unwrap_or_default());
            (wanted.nodes, wanted.node_count) = (nodelist.unwrap_or_default(), nodes.unwrap_or(0));
            (wanted.users, wanted.accounts) = (users, accounts);
            println!("{}", client.create_reservation(&wanted)?);
            Ok(0)
        }
    }
}

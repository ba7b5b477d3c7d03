//! `slurmlink site-info` and `slurmlink gram`.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use slurmlink::diagnostics::printable;
use slurmlink::grid::{GramRequest, SiteInfo, answer_gram, site_info_xml};
use slurmlink::{Client, JobType, Need};

use crate::Status;

#[derive(clap::Args)]
pub struct SiteInfoArguments {
    /// The gateway's name [default: this host's]
    #[arg(long)]
    host: Option<String>,
    /// Rewrite only the features in this file
    #[arg(long, value_name = "FILE")]
    update: Option<PathBuf>,
    /// Print the queues in these files that take the job; fails if none does
    #[arg(long = "match", value_name = "FILE", num_args = 1.., conflicts_with_all = ["host", "update"])]
    files: Vec<PathBuf>,
    #[command(flatten)]
    job: Job,
}

#[derive(clap::Args)]
#[group(requires = "files", multiple = true)]
#[command(next_help_heading = "The job to match")]
struct Job {
    /// single, multiple or mpi
    #[arg(long)]
    job_type: Option<JobType>,
    /// The MPI that it must have
    #[arg(long, value_name = "NAME")]
    mpi_flavour: Option<String>,
    /// How many tasks it has
    #[arg(short, long)]
    ntasks: Option<u32>,
    /// Its user
    #[arg(short, long)]
    user: Option<String>,
    /// That user's groups
    #[arg(long, value_delimiter = ',')]
    groups: Vec<String>,
    /// Its account
    #[arg(short = 'A', long)]
    account: Option<String>,
}

#[derive(clap::Args)]
pub struct Gram {
    #[arg(value_parser = ["submit", "poll", "cancel"])]
    request: String,
}

pub fn site_info(SiteInfoArguments { host, update, files, job }: SiteInfoArguments) -> Status {
    let text = match update {
        Some(file) => {
            return Ok(SiteInfo::read(&file)?
                .update(host.as_deref(), &Client::open()?.queues()?)
                .map(|()| 0)?);
        }
        None if files.is_empty() => {
            let own = nix::unistd::gethostname()?.to_string_lossy().into_owned();
            site_info_xml(&host.unwrap_or(own), &Client::open()?.queues()?)
        }
        None => {
            let mut need = Need::default();
            (need.job_type, need.mpi, need.tasks) = (job.job_type, job.mpi_flavour, job.ntasks);
            (need.user, need.groups, need.account) = (job.user, job.groups, job.account);
            let sites =
                files.iter().map(|file| SiteInfo::read(file)).collect::<Result<Vec<_>, _>>()?;
            sites
                .iter()
                .flat_map(|site| site.matching(&need))
                .map(|queue| format!("{}\n", printable(queue)))
                .collect()
        }
    };
    io::stdout().write_all(text.as_bytes())?;
    Ok(text.is_empty().into())
}

pub fn gram(Gram { request }: Gram) -> Status {
    let request = match &*request {
        "submit" => GramRequest::Submit,
        "poll" => GramRequest::Poll,
        _ => GramRequest::Cancel,
    };
    let mut description = Vec::new();
    io::stdin().read_to_end(&mut description)?;
    Ok(io::stdout().write_all(answer_gram(request, &description).as_bytes()).map(|()| 0)?)
}

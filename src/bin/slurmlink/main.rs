//! The `slurmlink` command: arguments in, library calls, text out.

mod cluster;
mod control;
mod doctor;
mod events;
mod grid;
mod jobs;
mod manual;
mod many;
mod progress;
mod run;
mod sandbox;
mod submit;
mod table;
mod wait;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use slurmlink::Action;
use tracing::Level;

/// Submit, control and watch Slurm jobs, and launch MPI ranks.
#[derive(Parser)]
#[command(version, after_help = "SLURMLINK_LOG=info or debug prints more of what is going on.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Submit a batch job; takes sbatch's options
    Submit(submit::Arguments),
    /// Submit a job for each line of sbatch's arguments, and print the ids
    SubmitMany(many::Many),
    /// Submit named steps that depend on each other, from a TOML file
    Graph(many::GraphArguments),
    /// List jobs
    Jobs(jobs::Arguments),
    /// Wait for jobs to end; fails unless all of them completed
    Wait(wait::Arguments),
    /// Cancel jobs
    Cancel(control::Jobs),
    /// Send jobs a signal
    Signal(control::Signal),
    /// Keep pending jobs from starting
    Hold(control::Jobs),
    /// Undo a hold
    Release(control::Jobs),
    /// Stop running jobs for a while; for operators
    Suspend(control::Jobs),
    /// Undo a suspension
    Resume(control::Jobs),
    /// Put jobs back in the queue
    Requeue(control::Requeue),
    /// Change jobs
    Update(control::Update),
    /// List nodes
    Nodes(cluster::Format),
    /// List partitions and their limits
    Queues(cluster::Format),
    /// List running steps
    Steps(cluster::Steps),
    /// List licences
    Licenses(cluster::Format),
    /// List, create or delete reservations
    Reservations(cluster::Reservations),
    /// Print jobs' changes as they happen
    Events(events::Arguments),
    /// Print the queues as site-info XML, update such a file, or match a job against some
    SiteInfo(grid::SiteInfoArguments),
    /// Answer GRAM's job adapter
    #[command(hide = true)]
    Gram(grid::Gram),
    /// Start a program's ranks on the allocation
    Run(run::Arguments),
    /// Keep agents up while a command runs, for every `run` below it
    Pool(run::Pool),
    /// Run each line of a file on the allocation's next free cores
    Pack(run::Pack),
    /// Run a command against a private, real Slurm cluster
    Sandbox(sandbox::Arguments),
    /// Show what slurmlink finds, and what is wrong
    Doctor,
    /// Print the man page, or completions for a shell
    Manual(manual::Arguments),
}

/// A command's exit status, or why it could not do its work.
type Status = Result<u8, Box<dyn std::error::Error>>;

/// Unlike other failures, this one must not be answered by simply trying again.
const OUTCOME_UNKNOWN: u8 = 125;

fn main() -> ExitCode {
    let level = std::env::var("SLURMLINK_LOG").ok().and_then(|level| level.parse().ok());
    slurmlink::diagnostics::forward(level.unwrap_or(Level::WARN), |_, line| complain(line));
    // These two read their own options, so they need not wait for clap.
    let mut words = std::env::args_os().peekable();
    let name = words.next().map(std::path::PathBuf::from).unwrap_or_default();
    let as_mpirun = name.file_name().is_some_and(|name| name == "mpirun" || name == "mpiexec");
    let command = match words.next_if(|_| !as_mpirun) {
        Some(first) if first == "submit" => {
            Command::Submit(submit::Arguments { words: words.collect() })
        }
        first if as_mpirun || first.as_ref().is_some_and(|first| first == "run") => {
            Command::Run(run::Arguments { words: words.collect(), as_mpirun })
        }
        _ => Arguments::parse().command,
    };
    let status = match command {
        Command::Submit(arguments) => submit::run(arguments),
        Command::SubmitMany(arguments) => many::submit_many(arguments),
        Command::Graph(arguments) => many::graph(arguments),
        Command::Pack(arguments) => run::pack(arguments),
        Command::Jobs(arguments) => jobs::run(arguments),
        Command::Wait(arguments) => wait::run(arguments),
        Command::Cancel(jobs) => control::act(jobs, Action::Cancel),
        Command::Signal(arguments) => control::signal(arguments),
        Command::Hold(jobs) => control::act(jobs, Action::Hold),
        Command::Release(jobs) => control::act(jobs, Action::Release),
        Command::Suspend(jobs) => control::act(jobs, Action::Suspend),
        Command::Resume(jobs) => control::act(jobs, Action::Resume),
        Command::Requeue(arguments) => control::requeue(arguments),
        Command::Update(arguments) => control::update(arguments),
        Command::Nodes(format) => cluster::nodes(format),
        Command::Queues(format) => cluster::queues(format),
        Command::Steps(arguments) => cluster::steps(arguments),
        Command::Licenses(format) => cluster::licenses(format),
        Command::Reservations(arguments) => cluster::reservations(arguments),
        Command::Manual(arguments) => manual::run(arguments),
        Command::Events(arguments) => events::run(arguments),
        Command::SiteInfo(arguments) => grid::site_info(arguments),
        Command::Gram(arguments) => grid::gram(arguments),
        Command::Run(arguments) => run::run(arguments),
        Command::Pool(arguments) => run::pool(arguments),
        Command::Sandbox(arguments) => sandbox::run(arguments),
        Command::Doctor => doctor::run(),
    };
    ExitCode::from(status.unwrap_or_else(|error| {
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        {
            return 128 + libc::SIGPIPE as u8;
        }
        let unknown = error.downcast_ref().is_some_and(|error: &slurmlink::Error| {
            error.kind() == slurmlink::ErrorKind::OutcomeUnknown
        });
        complain(error);
        if unknown { OUTCOME_UNKNOWN } else { 1 }
    }))
}

fn complain(message: impl std::fmt::Display) {
    let line = format!("slurmlink: {message}\n");
    let _ = progress::aside(|| io::stderr().write_all(line.as_bytes()));
}

/// Prints each item as one line of JSON.
fn print_json<T: serde::Serialize>(items: impl IntoIterator<Item = T>) -> io::Result<()> {
    let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    for item in items {
        serde_json::to_writer(&mut out, &item)?;
        out.write_all(b"\n")?;
    }
    out.flush()
}

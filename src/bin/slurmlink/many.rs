//! `slurmlink submit-many` and `slurmlink graph`.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use slurmlink::diagnostics::printable;
use slurmlink::{BulkOptions, Client, ClientOptions, ErrorKind, Graph, JobSpec, Lines};

use crate::{OUTCOME_UNKNOWN, Status, progress};

#[derive(clap::Args)]
pub struct Common {
    /// A repeat with this key and the same FILE submits only what is missing
    #[arg(long)]
    key: Option<OsString>,
    /// How long to try each job while the controller is busy or away
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    retry_for: Option<u64>,
    /// The file to read; - is standard input
    file: PathBuf,
}

#[derive(clap::Args)]
pub struct Many {
    /// Send jobs that ask for the same resources as job arrays
    #[arg(long)]
    fold: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct GraphArguments {
    /// Print the graph for Graphviz, and submit nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    common: Common,
}

impl Common {
    fn client(&self) -> slurmlink::Result<Client> {
        let mut options = ClientOptions::default();
        options.deadline = self.retry_for.map(Duration::from_secs);
        Client::open_with(&options)
    }
}

pub fn submit_many(Many { fold, common }: Many) -> Status {
    let (lines, client) = (Lines::open(&common.file)?, common.client()?);
    let mut options = BulkOptions::default();
    (options.fold, options.key) = (fold, common.key);
    let (read, answered, unwritable) = (AtomicU64::new(0), AtomicU64::new(0), OnceLock::new());
    let show = || {
        progress::show(format_args!(
            "{} read, {} answered",
            read.load(Relaxed),
            answered.load(Relaxed)
        ))
    };
    let (mut out, is_terminal) = (io::BufWriter::new(io::stdout()), io::stdout().is_terminal());
    let mut status = 0;

    let specs =
        JobSpec::from_lines(lines).take_while(|_| unwritable.get().is_none()).inspect(|_| {
            read.fetch_add(1, Relaxed);
            show()
        });
    let finished = client.submit_many(specs, &options, |result| {
        let is_last_known = answered.fetch_add(1, Relaxed) + 1 == read.load(Relaxed);
        let line = match result {
            Ok(id) => id.cluster.map_or(id.to_string(), |cluster| format!("{id};{cluster}")),
            Err(error) => {
                status = status.max(if error.kind() == ErrorKind::OutcomeUnknown {
                    OUTCOME_UNKNOWN
                } else {
                    1
                });
                crate::complain(printable(&error.to_string()));
                String::new()
            }
        };
        // An array's ids come all at once, and any other must not be lost if this is killed.
        let can_wait = line.contains('_') && !is_last_known && !is_terminal;
        let mut print =
            || writeln!(out, "{line}").and_then(|()| if can_wait { Ok(()) } else { out.flush() });
        if let Err(error) = if is_terminal { progress::aside(print) } else { print() } {
            let _ = unwritable.set(error);
        }
        show()
    });
    progress::aside(|| finished)?;
    match unwritable.into_inner() {
        Some(error) => Err(format!(
            "cannot print the ids: {error}; stopped after {} jobs",
            answered.into_inner()
        )
        .into()),
        None => Ok(status),
    }
}

pub fn graph(GraphArguments { dry_run, common }: GraphArguments) -> Status {
    let graph = Graph::from_file(&common.file)?;
    let mut out = io::BufWriter::new(io::stdout());
    if dry_run {
        out.write_all(graph.to_dot()?.as_bytes())?;
    } else {
        let show = |share: f64| {
            progress::show(format_args!("{:.0}% of {} steps", share * 100.0, graph.names().len()))
        };
        let ids = common.client()?.submit_graph(&graph, common.key.as_deref(), show);
        let ids = progress::aside(|| ids)?;
        graph.names().zip(ids).try_for_each(|(name, id)| writeln!(out, "{name} {id}"))?;
    }
    Ok(out.flush().map(|()| 0)?)
}

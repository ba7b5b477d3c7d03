//! `slurmlink sandbox`.

use std::env;
use std::ffi::OsString;

use clap::value_parser;
use slurmlink::sandbox::Sandbox;

use crate::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// How many nodes, named n1, n2, ...
    #[arg(short = 'N', long, default_value_t = 4, value_parser = value_parser!(u16).range(1..=512))]
    nodes: u16,
    /// How many cores each node claims
    #[arg(long, default_value_t = 4, value_parser = value_parser!(u16).range(1..=1024))]
    cores: u16,
    /// How many GPUs each node claims
    #[arg(long, default_value_t = 0, value_parser = value_parser!(u8).range(0..=4))]
    gpus: u8,
    /// A line for slurm.conf, such as MinJobAge=10; may be repeated
    #[arg(long = "set", value_name = "LINE")]
    settings: Vec<String>,
    /// The command and its arguments [default: your shell]
    #[arg(trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> Status {
    let Arguments { nodes, cores, gpus, settings, mut command } = arguments;
    if command.is_empty() {
        crate::complain(format_args!("a shell with a cluster of {nodes} nodes; exit ends both"));
        command.push(env::var_os("SHELL").unwrap_or("/bin/sh".into()));
    }
    Ok(Sandbox { nodes, cores, gpus, settings }.run(&command[0], &command[1..])?)
}

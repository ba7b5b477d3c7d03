//! Tests on real Slurm daemons. Each has a sandbox cluster of its own; see `fixture`.
//!
//! A test whose name has `_on_every_release` also runs on the newer Slurm releases, and one whose
//! name ends in `_as_root` needs root rights. One that has `_on_the_host` needs tools that the
//! newer roots lack, so not even `--all` runs it there.

mod bulk;
mod c_abi;
mod chart;
mod command;
mod control;
mod docs;
mod drmaa;
mod events;
mod every_mpi;
mod exactly_once;
mod fixture;
mod fortran;
mod globus;
mod graph;
mod guest;
mod install;
mod launcher;
mod library;
mod outcomes;
mod pack;
mod placement;
mod pool;
mod queues;
mod releases;
mod sandbox;
mod sbatch;

//! Tests on real Slurm daemons. Each has a sandbox cluster of its own; see `fixture`.
//!
//! A name that ends in `_as_root` needs root rights.

mod c_abi;
mod command;
mod fixture;
mod launcher;
mod library;
mod sandbox;
mod sbatch;

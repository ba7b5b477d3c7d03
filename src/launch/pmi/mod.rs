//! The PMI-1 and PMI-2 wire protocols, through which MPI ranks find each other.

mod exchange;
mod mapping;
mod server;
mod wire;

pub use exchange::Exchange;
pub use server::{Progress, serve};

//! Carrying ranks' output to the launcher, in whole lines and no faster than it is written.

use std::io::{self, ErrorKind};

use bstr::ByteSlice;
use tokio::net::unix::pipe;
use tokio::sync::{Semaphore, watch};

use super::Reporter;
use crate::launch::message::{Report, Start, Stream};

/// A longer line is sent in pieces, between which other ranks' lines may come.
const LONGEST_LINE: usize = 1 << 20;
const PIECE: usize = 64 << 10;

pub struct Output {
    reporter: Reporter,
    window: Semaphore,
    window_size: u32,
    label: bool,
    /// With one rank there is nothing to mix with, so a prompt shows before its line ends.
    whole_lines: bool,
}

impl Output {
    pub fn new(reporter: Reporter, start: &Start) -> Self {
        let (window_size, label) = (start.output_window(), start.label);
        let whole_lines = start.node_of_rank.len() > 1 || label;
        Self {
            reporter,
            window: Semaphore::new(window_size as usize),
            window_size,
            label,
            whole_lines,
        }
    }

    pub fn taken(&self, length: u32) {
        self.window.add_permits(length.min(self.window_size) as usize);
    }

    /// Drops all output from now on.
    pub fn discard(&self) {
        self.window.close();
    }

    /// Sends what comes from `pipe` until it ends, or is empty after `writers_killed`. A process
    /// that escaped the kill may hold it open for ever.
    pub async fn carry(
        &self,
        pipe: pipe::Receiver,
        rank: u32,
        stream: Stream,
        mut writers_killed: watch::Receiver<bool>,
    ) {
        let mut held = Vec::new();
        loop {
            let killed = *writers_killed.borrow();
            if !killed {
                tokio::select! {
                    _ = pipe.readable() => {}
                    _ = writers_killed.changed() => continue,
                }
            }
            held.reserve(PIECE);
            let before = held.len();
            match if killed { read_now(&pipe, &mut held) } else { pipe.try_read_buf(&mut held) } {
                Err(error) if error.kind() == ErrorKind::WouldBlock && !killed => continue,
                Ok(0) | Err(_) => return self.send(rank, stream, held).await,
                Ok(_) => {}
            }
            let ready = match held[before..].rfind_byte(b'\n') {
                _ if !self.whole_lines => held.len(),
                Some(newline) => before + newline + 1,
                None if held.len() >= LONGEST_LINE => held.len(),
                None => continue,
            };
            let rest = held.split_off(ready);
            self.send(rank, stream, std::mem::replace(&mut held, rest)).await;
        }
    }

    pub async fn send(&self, rank: u32, stream: Stream, mut bytes: Vec<u8>) {
        if self.label {
            let label = format!("[{rank}] ");
            bytes = bstr::concat(
                bytes.lines_with_terminator().flat_map(|line| [label.as_bytes(), line]),
            );
        }
        if !bytes.is_empty()
            && let Ok(room) =
                self.window.acquire_many((bytes.len() as u32).min(self.window_size)).await
        {
            room.forget();
            self.reporter.send(Report::Output { stream, bytes: bytes.into() });
        }
    }
}

/// Asks the kernel, since the event loop may not have heard yet that there is something to read.
fn read_now(pipe: &pipe::Receiver, held: &mut Vec<u8>) -> io::Result<usize> {
    Ok(rustix::io::read(pipe, rustix::buffer::spare_capacity(held))?)
}

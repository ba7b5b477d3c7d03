//! The launcher's own standard streams.
//!
//! They may be files or shared with other processes, so they stay blocking and get a thread each.

use std::io::{self, IsTerminal, PipeWriter};
use std::iter;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::mpsc as blocking;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd;
use serde_bytes::ByteBuf;
use tokio::sync::mpsc;

use super::Outcome;
use super::message::Stream;
use crate::kernel::in_background;

/// Each report of written output wakes the launcher and then an agent, so those of this long a time
/// go together.
const BATCH: Duration = Duration::from_micros(400);

/// A node's output.
type Piece = (u32, Stream, ByteBuf);

pub enum Event {
    /// Read from standard input; empty at its end.
    Input(ByteBuf),
    Written {
        node: u32,
        length: u32,
        result: nix::Result<()>,
    },
}

pub struct Stdio {
    pub events: mpsc::UnboundedReceiver<Event>,
    /// Pieces of output that are queued and not yet reported as written.
    pub unwritten: usize,
    report: mpsc::UnboundedSender<Event>,
    output: blocking::Sender<Piece>,
    /// Asks the input thread for more; and closing the pipe wakes it.
    input: Option<(blocking::Sender<()>, PipeWriter)>,
}

pub fn write_failure(errno: Errno) -> Outcome {
    match errno {
        // As quiet as any other program whose reader has gone.
        Errno::EPIPE => Outcome { status: 128 + libc::SIGPIPE as u8, failure: None },
        _ => Outcome {
            status: 1,
            failure: Some(format!("cannot write the output: {}", errno.desc())),
        },
    }
}

impl Stdio {
    pub fn without_input() -> io::Result<Self> {
        let (report, events) = mpsc::unbounded_channel();
        let ((output, queued), written) = (blocking::channel(), report.clone());
        // With SIGPIPE blocked, a closed pipe is the launch's business and cannot kill the host.
        in_background(move || write_output(&queued, &written))?;
        Ok(Self { events, unwritten: 0, report, output, input: None })
    }

    /// Starts by reading one piece of input.
    pub fn new() -> io::Result<Self> {
        let stdio = Self::without_input()?;
        let (more_input, wanted) = blocking::channel();
        let (closed, open) = io::pipe()?;
        let input = stdio.report.clone();
        in_background(move || {
            while let Some(bytes) = read_input(closed.as_fd()) {
                let at_end = bytes.is_empty();
                if input.send(Event::Input(bytes.into())).is_err()
                    || at_end
                    || wanted.recv().is_err()
                {
                    break;
                }
            }
        })?;
        Ok(Self { input: Some((more_input, open)), ..stdio })
    }

    pub fn read_more(&self) {
        let _ = self.input.as_ref().map(|(more, _)| more.send(()));
    }

    pub fn write(&mut self, node: u32, stream: Stream, bytes: ByteBuf) {
        self.unwritten += usize::from(self.output.send((node, stream, bytes)).is_ok());
    }
}

fn write_output(queued: &blocking::Receiver<Piece>, report: &mpsc::UnboundedSender<Event>) {
    // Once it has freed a block this large, glibc stops giving back the pages of every burst, only
    // to fault them in again for the next.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(4 << 20)));
    let write = |(node, stream, bytes): Piece| {
        let result = match stream {
            Stream::Output => write_all(io::stdout().as_fd(), &bytes),
            Stream::Error => write_all(io::stderr().as_fd(), &bytes),
        };
        Event::Written { node, length: bytes.len() as u32, result }
    };
    for first in queued {
        let began = Instant::now();
        let more = iter::from_fn(|| queued.recv_timeout(BATCH.checked_sub(began.elapsed())?).ok());
        let written: Vec<_> = iter::once(first).chain(more).map(write).collect();
        written.into_iter().for_each(|event| _ = report.send(event));
    }
}

/// `None` once `closed` is.
fn read_input(closed: BorrowedFd) -> Option<Vec<u8>> {
    let input = io::stdin();
    loop {
        let mut files = [closed, input.as_fd()].map(|file| PollFd::new(file, PollFlags::POLLIN));
        if poll(&mut files, PollTimeout::NONE).is_err() {
            continue;
        }
        if files[0].any() != Some(false) {
            return None;
        }
        // Reading a terminal from the background would stop the whole process.
        if input.is_terminal()
            && unistd::tcgetpgrp(&input).is_ok_and(|group| group != unistd::getpgrp())
        {
            let _ = poll(&mut files[..1], 200u16);
            continue;
        }
        let mut bytes = vec![0; 256 << 10];
        match unistd::read(&input, &mut bytes) {
            Err(Errno::EINTR | Errno::EAGAIN) => {}
            length => {
                bytes.truncate(length.unwrap_or(0));
                return Some(bytes);
            }
        }
    }
}

fn write_all(file: BorrowedFd, mut bytes: &[u8]) -> nix::Result<()> {
    while !bytes.is_empty() {
        match unistd::write(file, bytes) {
            Ok(length) => bytes = &bytes[length..],
            Err(Errno::EINTR | Errno::EAGAIN) => {
                let _ = poll(&mut [PollFd::new(file, PollFlags::POLLOUT)], PollTimeout::NONE);
            }
            Err(errno) => return Err(errno),
        }
    }
    Ok(())
}

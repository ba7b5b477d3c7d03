//! The signals that are passed on to ranks.

use std::future::poll_fn;
use std::task::Poll;

use nix::sys::signal::Signal;
use tokio::signal::unix::{self, SignalKind};

use crate::kernel::process;
use crate::values::{Error, Result};

pub struct Signals(Vec<(Signal, unix::Signal)>);

impl Signals {
    /// Installs handlers if `enabled`, except for signals that the process was told to ignore.
    pub fn catch(enabled: bool) -> Result<Self> {
        use Signal::*;
        let wanted = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2].into_iter();
        let caught = wanted
            .filter(|&signal| enabled && !process::is_ignored(signal))
            .map(|signal| Ok((signal, unix::signal(SignalKind::from_raw(signal as i32))?)));
        caught
            .collect::<std::io::Result<_>>()
            .map(Self)
            .map_err(|error| Error::system("catch signals", error))
    }

    pub async fn next(&mut self) -> Signal {
        poll_fn(|context| {
            let mut streams = self.0.iter_mut();
            let arrived = streams.find_map(|(signal, stream)| {
                stream.poll_recv(context).is_ready().then_some(*signal)
            });
            arrived.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    /// The next signal that asks a program to end.
    pub async fn next_ending(&mut self) -> Signal {
        loop {
            match self.next().await {
                Signal::SIGUSR1 | Signal::SIGUSR2 => {}
                signal => return signal,
            }
        }
    }
}

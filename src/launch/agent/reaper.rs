//! Learning that children have ended.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::process::ExitStatus;
use std::rc::Rc;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

use crate::kernel::descendants;

/// How a child ended.
pub struct End {
    pub status: ExitStatus,
    /// Whether this process had sent it a signal while it lived.
    pub was_signalled: bool,
}

/// Reaps every child of the process, adopted orphans included.
#[derive(Clone, Default)]
pub struct Reaper(Rc<RefCell<HashMap<Pid, Watched>>>);

struct Watched {
    end: oneshot::Sender<End>,
    was_signalled: bool,
}

impl Reaper {
    pub fn start() -> io::Result<Self> {
        let mut ends = signal(SignalKind::child())?;
        let reaper = Self::default();
        let collector = reaper.clone();
        tokio::task::spawn_local(async move {
            while ends.recv().await.is_some() {
                collector.collect();
            }
        });
        Ok(reaper)
    }

    /// Call it before the next `await` after starting the child.
    pub fn watch(&self, child: Pid) -> oneshot::Receiver<End> {
        let (end, receiver) = oneshot::channel();
        self.0.borrow_mut().insert(child, Watched { end, was_signalled: false });
        receiver
    }

    /// Signals the groups that `children` lead, unless one has ended and its id is free for reuse.
    pub fn signal_groups(&self, children: impl IntoIterator<Item = Pid>, signal: Signal) {
        self.collect();
        for child in children {
            if let Some(watched) = self.0.borrow_mut().get_mut(&child) {
                watched.was_signalled = true;
                let _ = killpg(child, signal);
            }
        }
    }

    fn collect(&self) {
        descendants::reap(|pid, status| {
            if let Some(Watched { end, was_signalled }) = self.0.borrow_mut().remove(&pid) {
                let _ = end.send(End { status, was_signalled });
            }
        });
    }
}

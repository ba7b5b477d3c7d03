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

/// Reaps every child of the process, adopted orphans included.
pub struct Reaper(Rc<RefCell<HashMap<Pid, oneshot::Sender<ExitStatus>>>>);

impl Reaper {
    pub fn start() -> io::Result<Self> {
        let mut ends = signal(SignalKind::child())?;
        let reaper = Self(Rc::default());
        let watched = reaper.0.clone();
        tokio::task::spawn_local(async move {
            while ends.recv().await.is_some() {
                descendants::reap(|pid, status| {
                    let _ = watched.borrow_mut().remove(&pid).map(|end| end.send(status));
                });
            }
        });
        Ok(reaper)
    }

    /// Call it before the next `await` after starting the child.
    pub fn watch(&self, child: Pid) -> oneshot::Receiver<ExitStatus> {
        let (sender, end) = oneshot::channel();
        self.0.borrow_mut().insert(child, sender);
        end
    }

    /// Signals the group that `child` leads, unless it has been reaped and its id is free for reuse.
    pub fn signal_group(&self, child: Pid, signal: Signal) {
        if self.0.borrow().contains_key(&child) {
            let _ = killpg(child, signal);
        }
    }
}

//! Reaping and ending everything below this process.

use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use nix::sys::signal::{SigSet, SigmaskHow, Signal, kill};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, fork, getpid};
use rustix::process::{WaitOptions, wait};

/// Makes orphans below this process its children, so that none can escape [`kill_all`].
pub fn adopt() -> io::Result<()> {
    Ok(nix::sys::prctl::set_child_subreaper(true)?)
}

/// Goes on in a child process. This one stays behind, deaf to signals, and however the child ends
/// it kills what is left below, calls `afterwards` and exits.
pub fn guard(afterwards: impl FnOnce()) -> io::Result<()> {
    if fs::read_dir("/proc/self/task")?.count() > 1 {
        return Err(io::Error::other("a process with threads cannot fork"));
    }
    adopt()?;
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    // SAFETY: there is no other thread, so the child finds no lock held.
    let ForkResult::Parent { child } = (unsafe { fork() })? else {
        return Ok(mask.thread_set_mask()?);
    };
    // Whoever is at the other end of standard input must see the child's closing of it.
    nix::unistd::dup2_stdin(fs::File::open("/dev/null")?)?;
    let status = waitpid(child, None);
    kill_all();
    afterwards();
    std::process::exit(if status == Ok(WaitStatus::Exited(child, 0)) { 0 } else { 1 })
}

/// Hands every child that has ended to `ended`, and says whether any child remains.
pub fn reap(mut ended: impl FnMut(Pid, ExitStatus)) -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) => {
                ended(Pid::from_raw(pid.as_raw_pid()), ExitStatus::from_raw(status.as_raw()));
            }
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// Kills and reaps every descendant. One that the kernel will not let go is given up on.
pub fn kill_all() {
    kill_all_but(None)
}

/// The same, but for the child `spared` and what is below that.
pub fn kill_all_but(spared: Option<Pid>) {
    let deadline = Instant::now() + Duration::from_secs(5);
    while reap(|_, _| {}) && Instant::now() < deadline {
        let mut children = children_by_parent();
        let mut doomed = children.remove(&getpid()).unwrap_or_default();
        doomed.retain(|&child| Some(child) != spared);
        if doomed.is_empty() && spared.is_some() {
            return;
        }
        while let Some(process) = doomed.pop() {
            let _ = kill(process, Signal::SIGKILL);
            doomed.extend(children.remove(&process).unwrap_or_default());
        }
        thread::sleep(Duration::from_millis(1));
    }
}

fn children_by_parent() -> HashMap<Pid, Vec<Pid>> {
    let family = |entry: fs::DirEntry| {
        let process = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // The name comes before the parent, in brackets, and may hold anything.
        let after_name =
            String::from_utf8_lossy(stat.rsplit(|&byte| byte == b')').next()?).into_owned();
        Some((after_name.split_whitespace().nth(1)?.parse().ok()?, process))
    };
    let mut children = HashMap::<_, Vec<_>>::new();
    for (parent, process) in
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(family)
    {
        children.entry(Pid::from_raw(parent)).or_default().push(Pid::from_raw(process));
    }
    children
}

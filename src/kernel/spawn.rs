//! Starting processes that cannot outlive this one.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use nix::errno::Errno;
use nix::sched::{CpuSet, sched_setaffinity};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::Pid;

/// Missing from the libc crate.
const F_SETSIG: i32 = 10;

/// Kills a whole process group when it is dropped, or when this process dies in any way.
///
/// It is one end of a pipe whose other end the group inherits. The kernel is asked to tell the
/// group of the pipe's closing with SIGKILL.
pub struct Lifeline {
    _writer: PipeWriter,
    /// Closed second, so that the signal is sent even if the group has closed its copies.
    _reader: PipeReader,
}

/// What a child gets besides what `Command` can give it.
#[derive(Default)]
pub struct Extras<'a> {
    /// The CPUs to bind it to, by the system's numbers; none leaves it unbound.
    pub cpus: &'a [u32],
    /// A descriptor to keep open in it.
    pub inherit: Option<BorrowedFd<'a>>,
    /// Its soft and hard limits on open files.
    pub open_files: Option<(u64, u64)>,
}

/// Starts `command` as the leader of a new process group. Call it from a thread that lives on.
pub fn tethered(mut command: Command, extras: &Extras) -> io::Result<(Child, Lifeline)> {
    let (reader, writer) = io::pipe()?;
    let line = reader.as_raw_fd();
    let inherit: Option<RawFd> = extras.inherit.map(|file| file.as_raw_fd());
    let open_files = extras.open_files;
    let mut mask = None;
    for &cpu in extras.cpus {
        mask.get_or_insert(CpuSet::new()).set(cpu as usize)?;
    }
    let prepare = move || {
        nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
        SigSet::empty().thread_set_mask()?;
        // SAFETY: these only set flags on descriptors that are open in the child.
        unsafe {
            Errno::result(libc::fcntl(line, libc::F_SETOWN, -libc::getpid()))?;
            Errno::result(libc::fcntl(line, F_SETSIG, libc::SIGKILL))?;
            Errno::result(libc::fcntl(line, libc::F_SETFL, libc::O_ASYNC))?;
            for file in [Some(line), inherit].into_iter().flatten() {
                Errno::result(libc::fcntl(file, libc::F_SETFD, 0))?;
            }
        }
        if let Some(mask) = &mask {
            sched_setaffinity(Pid::from_raw(0), mask)?;
        }
        if let Some((soft, hard)) = open_files {
            setrlimit(Resource::RLIMIT_NOFILE, soft, hard)?;
        }
        Ok(())
    };
    // SAFETY: between fork and exec, `prepare` makes only system calls and allocates nothing.
    unsafe { command.process_group(0).pre_exec(prepare) };
    Ok((command.spawn()?, Lifeline { _writer: writer, _reader: reader }))
}

/// Makes `command` start with no signal blocked, whatever this thread has blocked.
#[cfg(feature = "commands")]
pub fn unblock_signals(command: &mut Command) -> &mut Command {
    // SAFETY: the closure makes one system call.
    unsafe { command.pre_exec(|| Ok(SigSet::empty().thread_set_mask()?)) }
}

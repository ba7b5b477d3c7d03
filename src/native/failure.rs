//! Turning libslurm's error numbers and log lines into an error that says what happened.

use nix::errno::Errno;

use super::Slurm;
use super::shield::Line;
use crate::values::{Error, ErrorKind};

// These numbers are the same in every release.
const CANNOT_CONNECT: i32 = 1800;
const BACK_OFF: i32 = 1804;
const INVALID_PARTITION: i32 = 2000;
const ACCESS_DENIED: i32 = 2002;
const QUEUE_FULL: i32 = 2007;
const USER_ID_MISSING: i32 = 2010;
const NO_SUCH_NODES: i32 = 2014;
pub const OUTSIDE_PARTITION: i32 = 2015;
const NODES_BUSY: i32 = 2016;
pub const INVALID_JOB_ID: i32 = 2017;
const INVALID_NODE_NAME: i32 = 2018;
const IN_TRANSITION: i32 = 2020;
pub const ALREADY_DONE: i32 = 2021;
pub const JOB_FINISHED: i32 = 2084;
const IN_STANDBY: i32 = 2027;
const INVALID_FEATURE: i32 = 2029;
const PORTS_BUSY: i32 = 2059;
const INVALID_GRES: i32 = 2072;
const USE_BACKUP: i32 = 2131;

/// The distinct lines of `log`, as one phrase.
pub fn joined(log: &[Line]) -> String {
    let mut lines: Vec<&str> = Vec::new();
    for line in log {
        if !lines.contains(&&*line.text) {
            lines.push(&line.text);
        }
    }
    lines.join("; ")
}

/// `gave_up` is the errno with which libslurm went to sleep before a retry, if it did.
pub fn explain(slurm: &Slurm, code: i32, gave_up: Option<i32>, log: &[Line]) -> Error {
    let controller = &slurm.config.controller;
    let said = joined(log);
    let meaning = slurm.abi.describe(code);
    let with_log =
        |text: &str| if said.is_empty() { text.into() } else { format!("{text}: {said}") };

    let (kind, message) = match (code, gave_up.map(Errno::from_raw)) {
        // Only a credential that was never made proves that nothing was sent.
        _ if said.contains("encode failed") || said.contains("auth_g_create") => {
            (ErrorKind::Authentication, with_log("cannot authenticate; is munged running?"))
        }
        (CANNOT_CONNECT, Some(cause)) if !is_network_fault(cause) && log.is_empty() => (
            ErrorKind::Busy,
            format!(
                "the controller at {controller} is limiting this user's requests or is in standby"
            ),
        ),
        (CANNOT_CONNECT, cause) => {
            let cause = cause.filter(|&cause| is_network_fault(cause));
            let cause = cause.map(|cause| format!(" ({})", cause.desc())).unwrap_or_default();
            let text = format!("cannot connect to slurmctld at {controller}{cause}");
            (ErrorKind::Unreachable, with_log(&text))
        }
        (
            BACK_OFF | QUEUE_FULL | NODES_BUSY | IN_TRANSITION | IN_STANDBY | USE_BACKUP
            | PORTS_BUSY,
            _,
        ) => (ErrorKind::Busy, with_log(&format!("the controller is busy: {meaning}"))),
        (libc::EAGAIN, _) => (
            ErrorKind::Busy,
            with_log("the controller cannot take the request now; its queue may be full"),
        ),
        (ACCESS_DENIED | USER_ID_MISSING, _) => (ErrorKind::Denied, with_log(&meaning)),
        (INVALID_JOB_ID, _) => (ErrorKind::NoSuchJob, meaning),
        (INVALID_PARTITION | OUTSIDE_PARTITION, _) => {
            (ErrorKind::Rejected, with_log(&meaning) + "; `slurmlink queues` shows what there is")
        }
        (NO_SUCH_NODES | INVALID_NODE_NAME | INVALID_FEATURE | INVALID_GRES, _) => {
            (ErrorKind::Rejected, with_log(&meaning) + "; `slurmlink nodes` shows what there is")
        }
        // A site's job_submit plugin may refuse with any small number.
        (-1 | libc::EPERM | libc::EACCES | libc::EINVAL | 2000..3000 | 7000..9000, _)
            if !said.contains("decode failed") =>
        {
            (ErrorKind::Rejected, with_log(&meaning))
        }
        _ => {
            let text = format!("no reply from slurmctld at {controller} ({meaning})");
            (ErrorKind::NoReply, with_log(&text))
        }
    };
    Error::new(kind, message).with_slurm_code(code)
}

fn is_network_fault(errno: Errno) -> bool {
    use Errno::*;
    matches!(
        errno,
        ECONNREFUSED
            | ECONNRESET
            | ETIMEDOUT
            | EHOSTUNREACH
            | EHOSTDOWN
            | ENETUNREACH
            | ENETDOWN
            | EADDRNOTAVAIL
            | EAFNOSUPPORT
            | EMFILE
            | ENFILE
            | EACCES
            | EPERM
    )
}

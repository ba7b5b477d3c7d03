//! GRAM's job adapter. Its Perl only passes the job description here and prints the answer.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::client::{Client, ClientOptions};
use crate::diagnostics::printable;
use crate::spec::{JobSpec, literal};
use crate::values::{Error, ErrorKind, JobId, JobState, JobType, digits};

pub const PENDING: u8 = 1;
pub const ACTIVE: u8 = 2;
pub const FAILED: u8 = 4;
pub const DONE: u8 = 8;
const SUSPENDED: u8 = 16;

/// GRAM's error numbers.
mod code {
    pub const NO_RESOURCES: u8 = 3;
    pub const BAD_DIRECTORY: u8 = 4;
    pub const EXECUTABLE_NOT_FOUND: u8 = 5;
    pub const AUTHORIZATION: u8 = 7;
    pub const USER_CANCELLED: u8 = 8;
    pub const SYSTEM_CANCELLED: u8 = 9;
    pub const STDIN_NOT_FOUND: u8 = 11;
    pub const INVALID_COUNT: u8 = 14;
    pub const JOB_EXECUTION_FAILED: u8 = 17;
    pub const JOBTYPE_NOT_SUPPORTED: u8 = 26;
    pub const JOB_CANCEL_FAILED: u8 = 31;
    pub const INVALID_HOST_COUNT: u8 = 35;
    pub const INVALID_QUEUE: u8 = 37;
    pub const INVALID_PROJECT: u8 = 38;
    pub const BAD_RSL: u8 = 48;
    pub const EXECUTABLE_PERMISSIONS: u8 = 72;
    pub const INVALID_MAX_MEMORY: u8 = 87;
    pub const INVALID_MAX_WALL_TIME: u8 = 102;
    pub const TTL_EXPIRED: u8 = 125;
    pub const SUBMIT_UNKNOWN: u8 = 126;
    pub const JOB_CONTACT_NOT_FOUND: u8 = 156;
}

/// The nearest that GRAM has to each way of failing.
pub fn failure_code(state: JobState) -> u8 {
    match state {
        JobState::Cancelled => code::USER_CANCELLED,
        JobState::Preempted => code::SYSTEM_CANCELLED,
        JobState::Timeout => code::INVALID_MAX_WALL_TIME,
        JobState::Deadline => code::TTL_EXPIRED,
        JobState::OutOfMemory => code::INVALID_MAX_MEMORY,
        JobState::NodeFail | JobState::BootFail => code::NO_RESOURCES,
        JobState::Unknown => code::JOB_CONTACT_NOT_FOUND,
        _ => code::JOB_EXECUTION_FAILED,
    }
}

/// What GRAM asks of an adapter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GramRequest {
    /// Submit the job.
    Submit,
    /// Tell its state.
    Poll,
    /// Cancel it.
    Cancel,
}

/// An error number, and the cause in words.
type Refusal = (u8, String);

/// Each attribute's name and value in turn, with a NUL after each. A list repeats the name.
struct Description<'a>(Vec<&'a OsStr>);

impl<'a> Description<'a> {
    fn all(&self, name: &str) -> impl Iterator<Item = &'a OsStr> {
        self.0.chunks_exact(2).filter(move |pair| pair[0] == name).map(|pair| pair[1])
    }

    fn get(&self, name: &str) -> Option<&'a OsStr> {
        self.all(name).next().filter(|value| !value.is_empty())
    }

    /// GRAM gives 0 for some that are not set.
    fn number(&self, name: &str, code: u8) -> Result<Option<u32>, Refusal> {
        let read = |text: &OsStr| {
            text.to_str()
                .and_then(digits)
                .ok_or_else(|| (code, format!("{name}: {text:?} is not a number")))
        };
        Ok(self.get(name).map(read).transpose()?.filter(|&number| number > 0))
    }

    fn variables(&self) -> Vec<[&'a OsStr; 2]> {
        self.all("environment")
            .collect::<Vec<_>>()
            .chunks_exact(2)
            .map(|pair| [pair[0], pair[1]])
            .collect()
    }
}

/// The `GRAM_SCRIPT_` lines that answer `request` for the job that `description` holds: each
/// attribute's name and value in turn, with a NUL after each.
pub fn answer_gram(request: GramRequest, description: &[u8]) -> String {
    let description =
        Description(description.split(|&byte| byte == 0).map(OsStr::from_bytes).collect());
    // The job manager passes on few of its variables, so a site gives this through -extra-envvars.
    let config = description
        .variables()
        .into_iter()
        .find(|[name, _]| *name == "SLURM_CONF")
        .map(|[_, file]| file.into());
    let client = Client::open_with(&ClientOptions { config, ..ClientOptions::default() });
    let id = || description.get("jobid").unwrap_or_default().to_string_lossy().parse::<JobId>();
    let state = |state: u8| format!("GRAM_SCRIPT_JOB_STATE:{state}\n");
    let answer = match request {
        GramRequest::Submit => spec(&description)
            .and_then(|spec| client.and_then(|it| submit(&it, spec)).map_err(refusal))
            .map(|id| format!("GRAM_SCRIPT_JOB_ID:{id}\n{}", state(PENDING))),
        GramRequest::Cancel => match client.and_then(|client| client.cancel(id()?)) {
            Err(error) if error.kind() != ErrorKind::NoSuchJob => {
                Err((code::JOB_CANCEL_FAILED, error.to_string()))
            }
            _ => Ok(state(FAILED)),
        },
        GramRequest::Poll => match client.and_then(|client| client.job(id()?)) {
            // A failed poll changes no state.
            Err(error) => Ok(format!("GRAM_SCRIPT_LOG:msg={:?}\n", error.to_string())),
            Ok(job) => match job.state {
                JobState::Pending | JobState::Configuring => Ok(state(PENDING)),
                JobState::Running | JobState::Completing => Ok(state(ACTIVE)),
                JobState::Suspended => Ok(state(SUSPENDED)),
                JobState::Completed => Ok(state(DONE)),
                // A poll's answer has no place for an exit code, so only 0 can count as done.
                other => Err((failure_code(other), format!("job {} is {other}", job.id))),
            },
        },
    };
    answer.unwrap_or_else(|(code, why)| {
        let ended = if request == GramRequest::Poll { state(FAILED) } else { String::new() };
        format!(
            "GRAM_SCRIPT_GT3_FAILURE_MESSAGE:{}\nGRAM_SCRIPT_ERROR:{code}\n{ended}",
            printable(&why)
        )
    })
}

fn submit(client: &Client, spec: JobSpec) -> Result<JobId, Error> {
    client.submit(&spec).or_else(|error| match error.key() {
        Some(key) => client.submit(&spec.key(key)),
        None => Err(error),
    })
}

fn refusal(error: Error) -> Refusal {
    const INVALID_PARTITION: i32 = 2000;
    const INVALID_ACCOUNT: i32 = 2045;
    let code = match (error.kind(), error.slurm_code()) {
        (ErrorKind::OutcomeUnknown, _) => code::SUBMIT_UNKNOWN,
        (ErrorKind::Invalid, _) => code::BAD_RSL,
        (ErrorKind::Denied, _) => code::AUTHORIZATION,
        (ErrorKind::Rejected, None | Some(INVALID_PARTITION)) => code::INVALID_QUEUE,
        (_, Some(INVALID_ACCOUNT)) => code::INVALID_PROJECT,
        _ => code::JOB_EXECUTION_FAILED,
    };
    (code, error.to_string())
}

fn spec(description: &Description) -> Result<JobSpec, Refusal> {
    let existing = |name, code| {
        let path = Path::new(description.get(name).unwrap_or_default());
        path.metadata()
            .map(|file| (path, file))
            .map_err(|error| (code, format!("{name} {}: {error}", path.display())))
    };
    let (directory, _) = existing("directory", code::BAD_DIRECTORY)?;
    let (program, file) = existing("executable", code::EXECUTABLE_NOT_FOUND)?;
    if file.permissions().mode() & 0o111 == 0 {
        return Err((
            code::EXECUTABLE_PERMISSIONS,
            format!("{} is not executable", program.display()),
        ));
    }
    existing("stdin", code::STDIN_NOT_FOUND)?;
    let job_type =
        description.get("jobtype").unwrap_or_default().to_string_lossy().parse::<JobType>();
    let job_type = job_type.map_err(|error| (code::JOBTYPE_NOT_SUPPORTED, error.to_string()))?;
    let hosts = description.number("hostcount", code::INVALID_HOST_COUNT)?;
    let count = description.number("count", code::INVALID_COUNT)?.unwrap_or(1);
    if hosts > Some(count) && job_type != JobType::Single {
        return Err((
            code::INVALID_HOST_COUNT,
            "count is for all hosts together, and is less than host_count".into(),
        ));
    }

    let mut spec = JobSpec::program(program)
        .directory(directory)
        .job_type(job_type)
        .tasks(count.max(hosts.unwrap_or(1)));
    description.all("arguments").for_each(|argument| spec.add_argument(argument));
    description.variables().into_iter().for_each(|[name, value]| spec.set_variable(name, value));
    let number = |names: &[&str], code| {
        let first = names.iter().find_map(|name| description.number(name, code).transpose());
        first.transpose().map(|number| number.map(|number| OsString::from(number.to_string())))
    };
    let text = |name| description.get(name).map(OsString::from);
    let file = |name| {
        description.get(name).map(|path| OsStr::from_bytes(&literal(path.as_bytes())).into())
    };
    let occasions =
        [("emailonabort", "FAIL"), ("emailonexecution", "BEGIN"), ("emailontermination", "END")];
    let mail: Vec<_> = occasions
        .iter()
        .filter(|(name, _)| text(name).is_some_and(|it| it == "yes"))
        .map(|it| it.1)
        .collect();
    let earlier = description.get("jobdependency").map(|list| {
        let ids: Result<Vec<_>, _> = list
            .to_string_lossy()
            .split(':')
            .map(|id| id.parse::<JobId>().map(|id| id.to_string()))
            .collect();
        ids.map(|ids| format!("afterany:{}", ids.join(":")).into()).map_err(refusal)
    });
    let options = [
        ("nodes", hosts.map(|hosts| hosts.to_string().into())),
        ("time", number(&["maxwalltime", "walltime", "maxcputime"], code::INVALID_MAX_WALL_TIME)?),
        (
            if hosts.is_some() { "mem" } else { "mem-per-cpu" },
            number(&["maxmemory", "minmemory"], code::INVALID_MAX_MEMORY)?,
        ),
        ("partition", text("queue")),
        ("account", text("project")),
        ("job-name", text("name")),
        ("mpi-flavour", text("mpitype").filter(|_| job_type == JobType::Mpi)),
        ("input", file("stdin")),
        ("output", file("stdout")),
        ("error", file("stderr")),
        ("open-mode", Some("append".into())),
        ("mail-user", text("emailaddress")),
        ("mail-type", (!mail.is_empty()).then(|| mail.join(",").into())),
        ("dependency", earlier.transpose()?),
    ];
    for (option, value) in options.into_iter().filter(|(_, value)| value.is_some()) {
        spec.set(option, value).map_err(refusal)?;
    }
    Ok(spec)
}

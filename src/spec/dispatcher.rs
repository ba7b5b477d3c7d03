//! The script of a folded array, which makes each task one of the jobs that were folded.

use std::collections::HashMap;
use std::ffi::{CString, OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use bstr::ByteSlice;

use super::words::quote;

const FUNCTIONS: &str = concat!(include_str!("copy.bash"), include_str!("dispatcher.bash"));
/// For `bash -c`: runs the script in a variable, given its interpreter, that one's argument, and its own.
pub const RUN_COPY: &str = concat!(
    include_str!("copy.bash"),
    r#"script "$1" "$2" "$SLURMLINK_SCRIPT" && unset SLURMLINK_SCRIPT && exec "${slurmlink_command[@]}" "${@:3}""#
);
/// Enough for the numbers and the command that `finish` adds.
const START: usize = 128;

pub struct Task<'a> {
    pub script: &'a Arc<CString>,
    pub arguments: &'a [OsString],
    pub name: &'a OsStr,
    pub directory: &'a OsStr,
    /// Input, output and error, with sbatch's patterns.
    pub streams: [Option<&'a OsStr>; 3],
    /// How its variables differ from the array's.
    pub set: Vec<(&'a OsStr, &'a OsStr)>,
    pub unset: Vec<&'a OsStr>,
}

pub struct Dispatcher {
    directory: OsString,
    /// The start of the line that sets what all tasks share.
    settings: Vec<u8>,
    largest: usize,
    task_lines: Vec<u8>,
    tasks: usize,
    script_lines: Vec<u8>,
    /// Each script's number, by its address. Holding the script keeps the address its own.
    scripts: HashMap<usize, (usize, Arc<CString>)>,
}

impl Dispatcher {
    pub fn new(directory: &OsStr, appends: bool, largest: usize) -> Self {
        let mut settings =
            format!("slurmlink_appends={} slurmlink_directory=", u8::from(appends)).into_bytes();
        quote(directory.as_bytes(), &mut settings);
        let (task_lines, script_lines, scripts) = Default::default();
        Self {
            directory: directory.into(),
            settings,
            largest,
            task_lines,
            tasks: 0,
            script_lines,
            scripts,
        }
    }

    pub fn size(&self) -> usize {
        FUNCTIONS.len()
            + self.settings.len()
            + START
            + self.task_lines.len()
            + self.script_lines.len()
    }

    /// Whether the task could be written, and there was room for it.
    pub fn add(&mut self, task: &Task) -> bool {
        let before = (self.task_lines.len(), self.script_lines.len());
        let address = Arc::as_ptr(task.script) as usize;
        let known = self.scripts.get(&address).map(|&(number, _)| number);
        let number = known.unwrap_or(self.scripts.len());
        let written = known
            .map(drop)
            .or_else(|| write_script(task.script.as_bytes(), &mut self.script_lines));
        let written =
            written.and_then(|()| write_task(task, number, &self.directory, &mut self.task_lines));
        if written.is_none() || self.size() > self.largest {
            self.task_lines.truncate(before.0);
            self.script_lines.truncate(before.1);
            return false;
        }
        self.scripts.entry(address).or_insert_with(|| (number, task.script.clone()));
        self.tasks += 1;
        true
    }

    pub fn finish(self) -> CString {
        let (head, tasks) = (FUNCTIONS.lines().count() + 1, self.tasks);
        let start = format!(
            " slurmlink_head={head} slurmlink_tasks={tasks}; slurmlink_line \"$SLURM_ARRAY_TASK_ID\"; exit 1\n"
        );
        let text = [
            FUNCTIONS.as_bytes(),
            &self.settings,
            start.as_bytes(),
            &self.task_lines,
            &self.script_lines,
        ];
        CString::new(text.concat()).expect("quoting leaves no NUL")
    }
}

/// As the kernel reads a script's first line: a path, and all the rest as one argument.
pub fn interpreter(script: &[u8]) -> Option<(&[u8], &[u8])> {
    let first = script.lines().next()?.strip_prefix(b"#!")?.trim_ascii();
    let (path, argument) = first.split_at(first.find_byteset(b" \t").unwrap_or(first.len()));
    Some((path, argument.trim_ascii()))
}

fn write_script(script: &[u8], line: &mut Vec<u8>) -> Option<()> {
    // The controller reads a script's burst buffer directives, so they cannot be hidden from it.
    if script.lines().any(|line| line.starts_with(b"#BB") || line.starts_with(b"#DW")) {
        return None;
    }
    let (interpreter, argument) = interpreter(script)?;
    line.extend(b"script");
    word(Some(interpreter).filter(|path| path.starts_with(b"/") && !path.contains(&b'='))?, line)?;
    word(argument, line)?;
    word(script, line)?;
    line.push(b'\n');
    Some(())
}

fn write_task(
    task: &Task,
    script: usize,
    usual_directory: &OsStr,
    line: &mut Vec<u8>,
) -> Option<()> {
    // Slurm would expand patterns in the directory too, as part of each relative name.
    if task.directory.as_bytes().iter().any(|byte| b"%\\".contains(byte)) {
        return None;
    }
    write!(line, "task {script}").ok()?;
    word(if task.directory == usual_directory { b"" } else { task.directory.as_bytes() }, line)?;
    for stream in task.streams {
        write_file_name(stream.unwrap_or_default().as_bytes(), task.name.as_bytes(), line)?;
    }
    word(task.name.as_bytes(), line)?;
    write!(line, " {}", 2 * task.unset.len() + 1 + task.set.len()).ok()?;
    for name in &task.unset {
        line.extend(b" -u");
        word(name.as_bytes(), line)?;
    }
    line.extend(b" --");
    for (name, value) in &task.set {
        word(&[name.as_bytes(), value.as_bytes()].join(&b'='), line)?;
    }
    task.arguments.iter().try_for_each(|argument| word(argument.as_bytes(), line))?;
    line.push(b'\n');
    Some(())
}

fn word(text: &[u8], line: &mut Vec<u8>) -> Option<()> {
    line.push(b' ');
    (!text.contains(&0)).then(|| quote(text, line))
}

/// `None` for a pattern that only Slurm can fill in.
fn write_file_name(pattern: &[u8], job_name: &[u8], line: &mut Vec<u8>) -> Option<()> {
    // bash would open a connection for these names, and a backslash turns Slurm's patterns off.
    if pattern.contains(&b'\\')
        || pattern.starts_with(b"/dev/tcp")
        || pattern.starts_with(b"/dev/udp")
    {
        return None;
    }
    let mut rest = pattern;
    line.push(b' ');
    loop {
        let (plain, after) = rest.split_at(rest.find_byte(b'%').unwrap_or(rest.len()));
        (!plain.contains(&0)).then(|| quote(plain, line))?;
        match after {
            [] => return Some(()),
            [_, b'%', ..] => line.push(b'%'),
            [_, b'x', ..] if !job_name.contains(&b'/') => quote(job_name, line),
            [_, b'j' | b'J', ..] => line.extend(br#""$SLURM_ARRAY_JOB_ID"_"$SLURM_ARRAY_TASK_ID""#),
            [_, b'u', ..] => line.extend(br#""$SLURM_JOB_USER""#),
            [_, b'N', ..] => line.extend(br#""${HOSTNAME%%.*}""#),
            _ => return None,
        }
        rest = &after[2..];
    }
}

//! Timing commands in turn, and printing rows.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

/// Does its work once and says how many seconds one unit of it took.
pub type Contender<'a> = &'a dyn Fn() -> f64;

pub const INTERFACES: [&str; 4] = ["command", "C", "Fortran", "Rust"];

pub fn print_heading() {
    println!("| Work | slurmlink | Peer | Times as fast | Target |\n|---|---|---|---|---|");
}

/// The median time of each contender. They take turns, and the order turns round, so that a
/// growing queue or a noisy moment costs each the same.
pub fn medians(rounds: usize, contenders: &[Contender]) -> Vec<f64> {
    let mut times = vec![Vec::new(); contenders.len()];
    for round in 0..rounds {
        for turn in 0..contenders.len() {
            let index = (round + turn) % contenders.len();
            times[index].push(contenders[index]());
        }
    }
    times.into_iter().map(median).collect()
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

pub fn row(work: &str, ours: f64, peer: &str, theirs: f64, target: Option<f64>) {
    let ratio = theirs / ours;
    let verdict =
        target.map(|target| format!("{target}{}", if ratio < target { " MISSED" } else { "" }));
    let (ours, theirs, verdict) = (show(ours), show(theirs), verdict.unwrap_or_default());
    println!("| {work} | {ours} | {peer} {theirs} | {ratio:.2} | {verdict} |");
}

/// A row for each of `interfaces`, which have the first of `times`. The peer has the last.
pub fn rows(work: &str, interfaces: &[&str], times: &[f64], peer: &str, target: Option<f64>) {
    for (through, &ours) in interfaces.iter().zip(times) {
        row(&format!("{work}, {through}"), ours, peer, times[times.len() - 1], target);
    }
}

fn show(seconds: f64) -> String {
    match seconds {
        1.0.. => format!("{seconds:.2} s"),
        0.001.. => format!("{:.1} ms", seconds * 1e3),
        _ => format!("{:.0} µs", seconds * 1e6),
    }
}

/// A command given as words with spaces between them; no shell is involved.
pub fn command(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words).stdin(Stdio::null());
    command
}

pub fn first_word(line: &str) -> &str {
    line.split(' ').next().unwrap()
}

pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().into()
}

pub fn time(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64()
}

/// From starting `command` to its exit.
pub fn time_command(command: &mut Command) -> f64 {
    time(|| {
        assert!(
            command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success(),
            "{:?} {:?}",
            command.get_program(),
            command.get_args()
        )
    })
}

/// Seconds for each of `count` pieces of work, shared between `threads`.
pub fn time_each(threads: usize, count: usize, work: impl Fn() + Sync) -> f64 {
    let share = || (0..count / threads).for_each(|_| work());
    time(|| thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(share)))))
        / count as f64
}

/// A running job, and the environment that its script has. It is cancelled on drop.
pub struct Allocation {
    pub id: String,
    environment: Vec<(String, String)>,
}

impl Allocation {
    pub fn new(options: &str) -> Self {
        Self::under("", options)
    }

    pub fn in_pool(options: &str) -> Self {
        Self::under("slurmlink pool", options)
    }

    fn under(wrapper: &str, options: &str) -> Self {
        let script =
            format!("{wrapper} sh -c 'env -0 > e; mv e env.$SLURM_JOB_ID; exec sleep 3600'");
        let id = output(command(&format!("sbatch --parsable {options} --wrap")).arg(script));
        let began = Instant::now();
        let text = loop {
            match fs::read_to_string(format!("env.{id}")) {
                Ok(text) => break text,
                Err(_) => thread::sleep(Duration::from_millis(20)),
            }
            assert!(began.elapsed().as_secs() < 60, "the job did not start");
        };
        let variables = text.split('\0').filter_map(|entry| entry.split_once('='));
        Self {
            id,
            environment: variables.map(|(name, value)| (name.into(), value.into())).collect(),
        }
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = command(line);
        command.env_clear().envs(self.environment.clone());
        command.envs([("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")]);
        command
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        output(command("scancel").arg(&self.id));
    }
}

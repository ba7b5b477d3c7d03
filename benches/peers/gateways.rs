//! The event generator, the GRAM adapter, DRMAA, and Slurm's own REST server.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};

use crate::control::waiting_jobs;
use crate::measure::*;
use crate::requests::{SCRIPT, in_c, memory};

/// How many requests about jobs the controller gets while `work` runs.
fn requests_during(work: impl FnOnce()) -> f64 {
    output(&mut command("sdiag --reset"));
    work();
    let report = output(&mut command("sdiag"));
    let lines =
        report.lines().filter(|line| line.contains("REQUEST_JOB") || line.contains("REQUEST_FED"));
    lines
        .filter_map(|line| {
            line.split("count:").nth(1)?.split_whitespace().next()?.parse::<f64>().ok()
        })
        .sum()
}

pub fn events() {
    const JOBS: f64 = 10_000.0;
    /// GRAM's job manager polls each job this often.
    const POLL_SECONDS: f64 = 10.0;
    fs::write("jobs", "-H -o /dev/null --wrap true\n".repeat(JOBS as usize)).unwrap();
    output(&mut command("slurmlink submit-many jobs"));
    let stock =
        requests_during(|| _ = output(&mut command("scontrol show job 1"))) * JOBS / POLL_SECONDS;
    // Jobs that keep starting and ending keep it from backing off.
    let mut peak = String::new();
    let ours = requests_during(|| {
        let mut feed =
            command("peak timeout --preserve-status 20 slurmlink events --format seg --dir seg");
        let feed = feed.stdout(Stdio::piped()).spawn().unwrap();
        for job in 1..=100 {
            output(&mut command(&format!("slurmlink release {job}")));
            thread::sleep(Duration::from_millis(180));
        }
        peak = String::from_utf8(feed.wait_with_output().unwrap().stdout).unwrap();
    }) / 20.0;
    println!(
        "| following 10,000 jobs, requests a second | {ours:.1} | stock adapter {stock:.0} | {:.0} | 100 |",
        stock / ours
    );
    println!("| following 10,000 jobs, peak memory | {} KiB | | | under 100 MB |", peak.trim());
}

/// Beside the command that GRAM's stock adapter starts for the same request.
pub fn gram() {
    let _keeps_jobs_waiting = Allocation::new("-N4 --exclusive");
    for (request, peer, state) in
        [("submit", "sbatch --wrap", 1), ("poll", "scontrol show job", 1), ("cancel", "scancel", 4)]
    {
        let adapter = |wrapper| {
            let words = format!(
                "executable /bin/true directory /tmp stdin /dev/null jobtype single jobid {} ",
                waiting_jobs(1)
            );
            fs::write("description", words.replace(' ', "\0")).unwrap();
            let mut adapter = command(&format!("{wrapper} slurmlink gram {request}"));
            adapter.stdin(fs::File::open("description").unwrap());
            adapter
        };
        let ours = || {
            let mut adapter = adapter("");
            time(|| assert!(output(&mut adapter).ends_with(&format!("JOB_STATE:{state}"))))
        };
        let theirs = || time_command(command(peer).arg(waiting_jobs(1)));
        let times = medians(41, &[&ours, &theirs]);
        row(&format!("GRAM {request}"), times[0], first_word(peer), times[1], None);
        println!("| GRAM {request}, peak memory | {} KiB | | | |", output(&mut adapter("peak")));
    }
}

pub fn drmaa() {
    let through_python =
        || output(&mut command("through_drmaa submit 200")).parse::<f64>().unwrap() / 200.0;
    let times = medians(21, &[&through_python, &|| in_c("libslurm", "submit", 1, 200, "")]);
    row("submit, DRMAA from Python", times[0], "bare libslurm", times[1], Some(0.9));
    let reported = |line: &str| output(&mut command(line)).parse().unwrap();
    for (count, jobs, rounds) in [(1, "1 job", 21), (2000, "2,000 jobs", 3)] {
        for (work, peer) in
            [("state", "squeue -j"), ("hold", "scontrol hold"), ("cancel", "scancel")]
        {
            let line = format!("drmaa_many {work} {count}");
            let ours = || reported(&line);
            let theirs = || time_command(command(peer).arg(waiting_jobs(count)));
            let times = medians(rounds, &[&ours, &theirs]);
            let name = format!("{work}, {jobs}, DRMAA from C");
            row(&name, times[0], peer, times[1], None);
            memory(&name, &line, &format!("{peer} {}", waiting_jobs(count)), "");
        }
    }
    let times = medians(
        9,
        &[&|| reported("drmaa_many bulk 10000"), &|| reported("through_drmaa bulk 10000"), &|| {
            time_command(&mut command("sbatch -H -a1-10000 --wrap true"))
        }],
    );
    let work = "10,000 bulk jobs and their ids";
    rows(work, &["DRMAA from C", "DRMAA from Python"], &times, "sbatch --array", None);
    memory(work, "drmaa_many bulk 10000", "sbatch -H -a1-10000 --wrap true", "");
    let lateness = || {
        let number = |text: String| text.trim().parse::<f64>().unwrap();
        let returned = number(output(command("through_drmaa wait").arg(crate::waiting::SCRIPT)));
        returned - number(fs::read_to_string("ended").unwrap())
    };
    row(
        "learning of a job's end, DRMAA",
        medians(5, &[&lateness])[0],
        "the limit set for it",
        0.1,
        Some(1.0),
    );
}

pub fn rest() {
    let mut server =
        command("/usr/sbin/slurmrestd -a rest_auth/local -s openapi/v0.0.38 unix:rest.socket");
    // It is the sandbox's own server, on a socket in a private directory.
    server.env(
        "SLURMRESTD_SECURITY",
        "disable_user_check,disable_unshare_sysv,disable_unshare_files",
    );
    let mut server = server.stderr(Stdio::null()).spawn().unwrap();
    let environment: serde_json::Map<_, _> =
        std::env::vars().map(|(name, value)| (name, value.into())).collect();
    let job = serde_json::json!({"name": "bench", "hold": true, "current_working_directory": "/tmp", "environment": environment});
    let body = serde_json::json!({"script": SCRIPT, "job": job}).to_string();
    let request = format!(
        "POST /slurm/v0.0.38/job/submit HTTP/1.1\r\nHost: here\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    assert!((0..500).any(|_| {
        (thread::sleep(Duration::from_millis(20)), UnixStream::connect("rest.socket")).1.is_ok()
    }));
    let post = || {
        let (mut stream, mut reply) = (UnixStream::connect("rest.socket").unwrap(), String::new());
        stream
            .write_all(request.as_bytes())
            .and_then(|()| stream.read_to_string(&mut reply))
            .unwrap();
        assert!(reply.contains("\"job_id\""), "{reply}");
    };
    for threads in [1, 4] {
        let times = medians(
            11,
            &[&|| in_c("slurmlink", "submit", threads, 200, ""), &|| time_each(threads, 200, post)],
        );
        row(&format!("submit, {threads} at a time, C"), times[0], "slurmrestd", times[1], None);
    }
    server.kill().and_then(|()| server.wait()).unwrap();
}

//! `slurmlink pack`.

use std::collections::BTreeSet;
use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::fixture::*;

const TWO_BY_TWO: &str = "-N2 -n4 --ntasks-per-node=2";

/// One member of each of the log's records, in the order of their lines.
fn logged(member: &str) -> String {
    let mut records = sh("cat commands.log").json();
    records.sort_by_key(|record| record["line"].as_u64());
    records
        .iter()
        .map(|record| record[member].to_string().replace('"', ""))
        .collect::<Vec<_>>()
        .join(" ")
}

/// A command that notes its agent, and then waits for the file `go`.
const WAITING: &str = "echo $SLURMD_NODENAME $PPID; until [ -e go ]; do sleep 0.02; done; echo $SLURMLINK_LINE >> ran\n";

#[test]
fn every_command_runs_and_is_logged_on_every_release() {
    in_cluster(&[], || {
        let job = Allocation::new(TWO_BY_TWO);
        let lines = [
            "echo 'é $(x)' | cat",
            "",
            "# note",
            "exit 3",
            "kill -SEGV $$",
            "missing-program",
            "cd /",
            "printenv SLURM_NTASKS",
        ];
        fs::write("commands", format!("\u{feff}{}\r\n", lines.join("\r\n"))).unwrap();
        let ran = job.sh("slurmlink pack -l commands | sort; exit ${PIPESTATUS[0]}");
        ran.fails(1, "3 completed, 3 failed (the first is line 4, exit status: 3)");
        assert!(
            ran.out == "[1] é $(x)\n[8] 1\n" && ran.err.contains("missing-program: not found"),
            "{ran:?}"
        );
        assert_eq!(logged("line"), "1 4 5 6 7 8");
        assert_eq!(
            (logged("exit_code"), logged("signal")),
            ("0 3 null 127 0 0".into(), "null null 11 null null null".into())
        );
        assert_eq!(BTreeSet::from_iter(logged("node").split(' ')), ["n1", "n2"].into());

        job.sh("slurmlink pack --resume commands").fails(1, "3 completed, 3 failed");
        assert_eq!(
            job.sh(
                "sed -i '4,6s/.*/echo mended/' commands; slurmlink pack --retry-failed commands"
            )
            .ok(),
            "mended\nmended\nmended"
        );
        job.sh("sed -i 1d commands; slurmlink pack --resume commands")
            .fails(1, "commands, line 6: commands.log has another command");
        assert_eq!(logged("line"), "1 4 4 5 5 6 6 7 8");
        job.sh("slurmlink pack --log commands commands").fails(1, "is not a pack's log");
    });
}

#[test]
fn commands_get_the_next_free_cores_and_no_shell_unless_they_need_one() {
    in_cluster(&[], || {
        let job = Allocation::new("-n2");
        let (own, parent) =
            ("grep Cpus_allowed_list /proc/self/status", "grep ^PPid /proc/self/status");
        fs::write(
            "commands",
            format!(
                "{own}; until [ -e go ]; do sleep 0.02; done\n{}touch go\n",
                format!("{own}\n").repeat(20)
            ),
        )
        .unwrap();
        let cpus = job
            .sh("slurmlink pack commands | sort | uniq -c | awk '{ print $1 }' | sort -n | xargs")
            .ok();
        assert_eq!(cpus, "1 20");
        let parents = job
            .sh(&format!(
                "printf '%s\\n' '{}' 'echo PPid: $PPID' | slurmlink pack - | xargs -n2",
                parent.replace('^', "")
            ))
            .sorted();
        assert!(parents.len() == 2 && parents[0] == parents[1], "{parents:?}");
        let in_pool = "slurmlink pool sh -c 'for i in 1 2; do echo printenv OMP_NUM_THREADS | slurmlink pack -c2 -; done'";
        assert_eq!(job.sh(in_pool).ok(), "2\n2");
        assert_eq!(sh("echo printenv SLURMD_NODENAME | slurmlink pack -n1 -w n3 -").ok(), "n3");
    });
}

#[test]
fn a_pack_resumes_after_a_kill_an_interrupt_or_a_lost_node_on_every_release() {
    in_cluster(&[], || {
        let job = Allocation::new(TWO_BY_TWO);
        let marker = format!("LEFT_BY={}", std::process::id());
        fs::write("commands", "echo $SLURMLINK_LINE >> ran\n".repeat(6) + &WAITING.repeat(6))
            .unwrap();
        for fault in ["kill", "interrupt", "node"] {
            let pack =
                job.start_sh(&format!("rm -f go ran; {marker} exec slurmlink pack commands"));
            let agents = pack.lines(4);
            until_true("the first are logged", || read("commands.log").lines().count() == 6);
            match fault {
                "kill" => drop(pack),
                "interrupt" => {
                    pack.signal(Signal::SIGINT);
                    pack.finish().fails(130, "6 completed, 0 failed, 4 did not finish; --resume");
                }
                _ => {
                    let agent = agents.iter().find_map(|line| line.strip_prefix("n2 ")).unwrap();
                    kill(Pid::from_raw(agent.parse().unwrap()), Signal::SIGKILL).unwrap();
                    until_true("the loss is known", || {
                        pack.complaints().contains("lost the agent on n2")
                    });
                    sh("touch go").ok();
                    pack.finish().fails(1, "10 completed, 0 failed, 2 did not finish");
                    assert_eq!(sh("grep lost commands.log | grep -c n2").ok(), "2");
                }
            }
            until_true("nothing is left", || processes_with(&marker).is_empty());
            job.sh("touch go; slurmlink pack --resume commands").ok();
            assert_eq!(sh("sort -n ran").out, sh("seq 12").out, "{fault}");
        }
    });
}

#[test]
fn memory_does_not_grow_with_the_commands_and_progress_shows_on_a_terminal() {
    in_cluster(&[], || {
        let job = Allocation::new(TWO_BY_TWO);
        let line = |count| {
            format!(
                "yes true | head -n {count} > commands; {}",
                peak_memory("slurmlink pack commands")
            )
        };
        let [few, many] =
            [1000, 10_000].map(|count| job.sh(&line(count)).ok().parse::<u64>().unwrap());
        assert!(many < few + 512 && read("commands.log").lines().count() == 10_000, "{few} {many}");
        let shown = on_terminal("head -n 1000 commands | slurmlink pack -n2 -");
        assert!(shown.contains(" completed, 0 failed") && shown.ends_with("\r\x1b[K"), "{shown:?}");
    });
}

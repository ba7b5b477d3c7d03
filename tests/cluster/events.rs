//! The watcher, `slurmlink events`, and the controller's notices.

use std::fs;
use std::os::fd::AsFd;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};
use nix::sys::signal::Signal;
use slurmlink::{Action, EventKind::*, JobSpec, JobState, Owners};

use crate::fixture::*;

/// `1 started`, for each line of `slurmlink events`.
fn brief(lines: &[String]) -> Vec<String> {
    let text = |event: serde_json::Value| {
        format!("{} {}", event["id"].as_str().unwrap_or("-"), event["event"].as_str().unwrap())
    };
    lines.iter().map(|line| text(serde_json::from_str(line).unwrap())).collect()
}

#[test]
fn a_whole_life_is_told_through_the_descriptor_on_every_release() {
    in_cluster(&[], || {
        let client = client();
        let mut watcher = client.watch(Owners::Nobody).unwrap();
        let id = client.submit(&JobSpec::wrap("until [ -e go ]; do sleep 0.1; done")).unwrap();
        watcher.follow(id).unwrap();
        let mut next = || loop {
            assert_eq!(
                poll(&mut [PollFd::new(watcher.as_fd(), PollFlags::POLLIN)], 60_000u16),
                Ok(1)
            );
            if let Some(event) = watcher.next(Some(Duration::ZERO)).unwrap() {
                break event.kind;
            }
        };
        assert_eq!([next(), next()], [Submitted, Started]);
        for (action, kind) in [
            (Action::Suspend, Suspended),
            (Action::Resume, Resumed),
            (Action::Requeue { hold: false }, Requeued),
        ] {
            client.act(id, &action).unwrap();
            assert_eq!(next(), kind);
        }
        fs::write("go", "").unwrap();
        start_again(id);
        assert_eq!([next(), next()], [Started, Ended]);
        assert!(watcher.is_done() && watcher.next(None).unwrap().is_none());
    });
}

#[test]
fn an_edge_triggered_loop_gets_every_event_and_then_sleeps() {
    in_cluster(&[], || {
        let client = client();
        let mut watcher = client.watch(Owners::Nobody).unwrap();
        let edges = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC).unwrap();
        edges.add(&watcher, EpollEvent::new(EpollFlags::EPOLLIN | EpollFlags::EPOLLET, 0)).unwrap();
        // Another process submits them, so no notice comes and only the timer wakes the loop.
        let ids = sh("yes -- '-H --wrap true' | head -n 20 | slurmlink submit-many -").ok();
        let ids: Vec<_> = ids.lines().map(|id| id.parse().unwrap()).collect();
        ids.iter().for_each(|&id| watcher.follow(id).unwrap());
        let mut collect = |kind| {
            let mut kinds = Vec::new();
            while kinds.len() < ids.len() {
                assert_eq!(edges.wait(&mut [EpollEvent::empty()], 60_000u16), Ok(1));
                while let Some(event) = watcher.next(Some(Duration::ZERO)).unwrap() {
                    kinds.push(event.kind);
                }
            }
            assert_eq!(kinds, [kind; 20]);
        };
        collect(Submitted);
        client.cancel_many(&ids).unwrap();
        collect(Ended);
        assert_eq!(poll(&mut [PollFd::new(watcher.as_fd(), PollFlags::POLLIN)], 0u16), Ok(0));
    });
}

#[test]
fn requests_do_not_grow_with_the_jobs_watched_on_every_release() {
    in_cluster(&[], || {
        // With this floor, each `next` below makes exactly one refresh.
        fs::write(home().join("slurmlink.toml"), "\u{feff}poll_floor_ms = 1000\r\n").unwrap();
        let client = client();
        let all_requests = || {
            [
                "REQUEST_JOB_INFO",
                "REQUEST_JOB_INFO_SINGLE",
                "REQUEST_JOB_USER_INFO",
                "REQUEST_JOB_STATE",
            ]
            .map(requests)
            .iter()
            .sum::<u64>()
        };
        let cost = |jobs: usize| {
            let ids: Vec<_> = (0..jobs)
                .map(|_| client.submit(&JobSpec::wrap("true").hold(true).export("NIL")).unwrap())
                .collect();
            let mut watcher = client.watch(Owners::Nobody).unwrap();
            ids.iter().for_each(|&id| watcher.follow(id).unwrap());
            let before = all_requests();
            assert!((0..jobs).all(|_| watcher.next(SOON).unwrap().unwrap().kind == Submitted));
            client.cancel(ids[jobs / 2].with_token(None)).unwrap();
            assert_eq!(watcher.wait_any(SOON).unwrap().unwrap().id, ids[jobs / 2]);
            all_requests() - before
        };
        let (few, many) = (cost(10), cost(10_000));
        assert!(few == many && few <= 3, "{few} and {many}");
    });
}

#[test]
fn events_resume_from_a_cursor_and_ride_out_a_restart_on_every_release() {
    in_cluster(&[], || {
        let follow = || start_sh("exec slurmlink events --cursor place");
        sh("slurmlink submit --wrap 'until [ -e go ]; do sleep 0.1; done'").ok();
        let first = follow();
        assert_eq!(brief(&first.lines(2)), ["1 submitted", "1 started"]);
        first.signal(Signal::SIGTERM);
        assert_eq!(first.finish().status, 0);

        let unseen =
            sh("slurmlink submit -Q --wrap 'sleep 1'; slurmlink wait --json 2").json().remove(0);
        let second = follow();
        let lines = second.lines(3);
        assert_eq!(brief(&lines), ["2 submitted", "2 started", "2 ended"]);
        for (line, time) in lines.iter().zip(["submit_time", "start_time", "end_time"]) {
            assert_eq!(
                serde_json::from_str::<serde_json::Value>(line).unwrap()["time"],
                unseen[time]
            );
        }

        end_daemon("slurmctld", Signal::SIGTERM);
        until_true("the watcher has missed the controller", || {
            second.complaints().contains("still waiting")
        });
        start_controller();
        fs::write("go", "").unwrap();
        assert_eq!(brief(&second.lines(4))[3..], ["1 ended"]);
        assert!(second.lines(4)[3].contains("\"COMPLETED\""));
    });
}

#[test]
fn a_long_absence_is_a_gap_and_its_jobs_are_unknown() {
    in_cluster(&["--set", "MinJobAge=2"], || {
        let client = client();
        let id = client.submit(&JobSpec::wrap("true").hold(true)).unwrap();
        let mut watcher = client.watch(Owners::Everybody).unwrap();
        assert_eq!(watcher.next(SOON).unwrap().unwrap().kind, Submitted);
        let stored = watcher.cursor().to_string();
        client.act(id, &Action::Release).unwrap();
        until_true("the controller has forgotten the job", || {
            sh("squeue -h -t all").ok().is_empty()
        });

        let mut watcher = client.resume(stored.parse().unwrap()).unwrap();
        let [gap, end] = [(); 2].map(|()| watcher.next(SOON).unwrap().unwrap());
        assert_eq!((gap.kind, end.kind), (Gap, Ended));
        assert_eq!(end.job.map(|job| (job.id, job.state)), Some((id, JobState::Unknown)));
    });
}

/// The ports that the submission in `line` listens on.
fn notice_ports(line: &str) -> Vec<u16> {
    sh(&format!("strace -f -e bind -o binds {line}")).ok();
    let binds = read("binds");
    let ports =
        binds.split("htons(").skip(1).map(|rest| rest.split(')').next().unwrap().parse().unwrap());
    ports.filter(|&port| port != 0).collect()
}

#[test]
fn the_notice_wakes_a_waiter_and_is_asked_for_only_by_one_on_every_release() {
    in_cluster(&["--set", "SrunPortRange=20000-32767"], || {
        let client = client();
        let mut watcher = client.watch(Owners::Nobody).unwrap();
        let id = client.submit(&JobSpec::wrap("true").hold(true)).unwrap();
        // It follows nothing and so has no timer: only a notice can make it readable.
        client.act(id, &Action::Release).unwrap();
        assert_eq!(poll(&mut [PollFd::new(watcher.as_fd(), PollFlags::POLLIN)], 60_000u16), Ok(1));
        watcher.follow(id).unwrap();
        assert!(watcher.wait_any(SOON).unwrap().unwrap().succeeded());

        assert_eq!(notice_ports("slurmlink submit --wrap true"), [0; 0]);
        let ephemeral: Vec<u16> = read("/proc/sys/net/ipv4/ip_local_port_range")
            .split_whitespace()
            .flat_map(str::parse)
            .collect();
        let port = *notice_ports("slurmlink submit --wait --wrap true").last().unwrap();
        assert!(port > 32767 && !(ephemeral[0]..=ephemeral[1]).contains(&port), "{port}");
        assert!(!read(home().join("slurmctld.log")).contains("SRUN_JOB_COMPLETE"));
    });
}

#[test]
fn notices_stop_where_they_do_not_arrive_or_the_site_says_so() {
    in_cluster(&[], || {
        let line = "slurmlink submit --wait --wrap true";
        let settings = home().join("slurmlink.toml");
        fs::write(&settings, "notices = false").unwrap();
        assert!(notice_ports(line).is_empty());
        fs::write(&settings, "notice_host = '127.0.0.2'").unwrap();
        assert!(!notice_ports(line).is_empty());
        assert!(notice_ports(line).is_empty());
        fs::write(&settings, "\nnotice = false").unwrap();
        sh(line).fails(1, "slurmlink.toml, line 2: unknown field");
    });
}

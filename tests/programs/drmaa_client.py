"""Uses the DRMAA library as a gateway does. `drmaa_client.py NAME` runs the check of that name."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import drmaa
from drmaa import JobControlAction as Action
from drmaa import errors

session = drmaa.Session()
ANY, ALL = session.JOB_IDS_SESSION_ANY, session.JOB_IDS_SESSION_ALL
SOON = 150


def template(command: str, **attributes: object) -> Any:
    job = session.createJobTemplate()
    job.remoteCommand, job.args = "/bin/sh", ["-c", command]
    for name, value in attributes.items():
        setattr(job, name, value)
    return job


def run(command: str, **attributes: object) -> str:
    return str(session.runJob(template(command, **attributes)))


def shell(line: str) -> str:
    return subprocess.check_output(line, shell=True, text=True).strip()


def fails(kind: type[Exception], words: str, call: Callable[[], object]) -> None:
    try:
        call()
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__}")


def until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + SOON
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def ending(job: str) -> tuple[bool, int, str, bool]:
    info = session.wait(job, SOON)
    return info.hasExited, info.exitStatus, info.terminatedSignal, info.wasAborted


def attributes() -> None:
    here = Path.cwd()
    for name in ("w%j", "logs", "w1", "w3"):
        (here / name).mkdir()
    (here / "w%j/in").write_text("input")
    text = "$(touch pwned) 'é' \"\n;"
    job = template("", workingDirectory="w%j", jobEnvironment={"V": text}, jobName="a b")
    job.args = ["-c", 'cat; printf "[%s]" "$0" "$V" "${PWD##*/}"; echo err >&2', text]
    job.inputPath, job.outputPath, job.errorPath = ":in", "host:$drmaa_wd_ph$/o%x", f":{here}/logs"
    assert (job.jobName, job.jobEnvironment) == ("a b", {"V": text})
    info = session.wait(session.runJob(job), SOON)
    assert (here / "w%j/o%x").read_text() == f"input[{text}][{text}][w%j]"
    assert (here / f"logs/slurm-{info.jobId}.out").read_text() == "err\n"
    assert int(info.resourceUsage["start_time"]) > 0 and info.resourceUsage["queue"] == "work"

    bulk = template("echo ${PWD##*/}; echo err >&2", workingDirectory=f"{here}/w$drmaa_incr_ph$")
    bulk.outputPath, bulk.errorPath, bulk.joinFiles = ":o.$drmaa_incr_ph$", ":unused", True
    ids = session.runBulkJobs(bulk, 1, 4, 2)
    session.synchronize(ids, SOON, True)
    assert ids == ["2_1", "2_3"] and shell("cat w1/o.1 w3/o.3") == "w1\nerr\nw3\nerr"

    held = run(
        "true",
        nativeSpecification="--mem=4G --time=1:30 --share -N 1-2 --comment='a b' -J native",
        startTime="2031/02/03 04:05 +00:00",
        email=["someone@example.org"],
        jobCategory="small",
    )
    shown = shell(f"TZ=UTC scontrol show job {held}")
    for fact in ("Node=4G", "TimeLimit=01:30:00", "Comment=a b", "JobName=native", "Nice=7"):
        assert fact in shown, shown
    assert "EligibleTime=2031-02-03T04:05:00" in shown and "someone@" in shown
    limited = run("true", hardWallclockTimeLimit=b"1:00:01")
    assert shell(f"squeue -h -t all -o %l -j {limited}") == "1:01:00"

    at_home = run("pwd -P", workingDirectory="$drmaa_hd_ph$", outputPath=f":{here}/home")
    session.wait(at_home, SOON)
    assert (here / "home").read_text() == f"{Path.home().resolve()}\n"

    wrong = errors.InvalidAttributeValueException
    fails(wrong, "--mem", lambda: run("true", nativeSpecification="--mem=lots"))
    fails(wrong, "category", lambda: run("true", jobCategory="huge"))
    fails(errors.InvalidAttributeFormatException, "start", lambda: template("", startTime="soon"))
    denied = errors.DeniedByDrmException
    fails(denied, "partition", lambda: run("true", nativeSpecification="-p nowhere"))
    fails(denied, "array", lambda: session.runBulkJobs(template("true"), 1, 999_999, 1))
    fails(errors.AlreadyActiveSessionException, "", session.initialize)


def endings() -> None:
    codes = session.runBulkJobs(template("exit $SLURM_ARRAY_TASK_ID"), 0, 255, 17)
    assert [ending(job) for job in codes] == [(True, code, "", False) for code in range(0, 256, 17)]
    fails(errors.InvalidJobException, "reaped", lambda: ending(codes[0]))
    assert ending(run("kill -USR1 $$")) == (False, 138, "SIGUSR1", False)
    assert ending(run("true", inputPath=":/none/in")) == (False, 1, "", True)
    assert ending(run("true", outputPath=":/proc/none/out")) == (False, 1, "", True)
    failed = run("exit 1")
    assert ending(run("true", nativeSpecification=f"-d afterok:{failed}"))[3]
    assert session.jobStatus(failed) == "failed" and session.wait(ANY, SOON).jobId == failed
    fails(errors.InvalidJobException, "", lambda: ending(ANY))

    polite = run("trap 'exit 0' TERM; touch up; sleep 600 & wait")
    until(Path("up").exists)
    fails(errors.ExitTimeoutException, "", lambda: session.wait(polite, 0))
    fails(errors.HoldInconsistentStateException, "", lambda: session.control(polite, Action.HOLD))
    for action, state in ((Action.SUSPEND, "user_suspended"), (Action.RESUME, "running")):
        session.control(polite, action)
        assert session.jobStatus(polite) == state
    session.control(polite, Action.TERMINATE)
    cancelled = ending(polite)
    assert cancelled in [(False, 143, "SIGTERM", False), (False, 137, "SIGKILL", False)], cancelled
    fails(errors.InvalidJobException, "", lambda: session.jobStatus("999"))

    held = template("true", jobSubmissionState=drmaa.JobSubmissionState.HOLD_STATE)
    ids = [session.runJob(held), *session.runBulkJobs(held, 1, 3, 1)]
    assert {session.jobStatus(job) for job in ids} == {"user_on_hold"}
    session.control(ids[2], Action.TERMINATE)
    session.exit()
    session.initialize()
    for job in (ids[0], ids[1], ids[3]):
        session.control(job, Action.RELEASE)
    assert [ending(job)[0] for job in ids] == [True, True, False, True]


def threads() -> None:
    held = template("true", jobSubmissionState=drmaa.JobSubmissionState.HOLD_STATE)
    with ThreadPoolExecutor(8) as pool:
        ids = list(pool.map(lambda _: session.runJob(held), range(40)))
        fails(errors.ExitTimeoutException, "", lambda: session.synchronize([ALL], 0, False))
        waits = [pool.submit(session.wait, ANY, SOON) for _ in ids]
        session.control(ALL, Action.RELEASE)
        assert sorted(wait.result().jobId for wait in waits) == sorted(ids)

        ids = [session.runJob(held) for _ in range(1000)]
        shell("sdiag --reset")
        assert {session.jobStatus(job) for job in ids} == {"user_on_hold"}
        fails(errors.ExitTimeoutException, "", lambda: session.synchronize(ids, 1, False))
        counts = shell("sdiag | sed -n 's/.*REQUEST_JOB.*count:\\([0-9]*\\).*/\\1/p'")
        assert 0 < sum(map(int, counts.split())) < 60, counts

        waiting = threading.Event()
        waiter = pool.submit(lambda: waiting.set() or session.wait(ids[0]))  # type: ignore
        waiting.wait()
        session.exit()
        fails(errors.NoActiveSessionException, "", waiter.result)


def faults() -> None:
    controller = int(Path(os.environ["SLURMLINK_SANDBOX"], "slurmctld.pid").read_text())
    job = template("echo ran >> runs", nativeSpecification="--retry-for=1")
    os.kill(controller, signal.SIGSTOP)
    fails(errors.TryLaterException, "may exist", lambda: session.runJob(job))
    os.kill(controller, signal.SIGCONT)
    assert ending(session.runJob(job))[:2] == (True, 0)
    assert shell("squeue -h; cat runs") == "ran"

    lost = run("true", jobSubmissionState=drmaa.JobSubmissionState.HOLD_STATE)
    os.kill(controller, signal.SIGKILL)
    shell("cd $SLURMLINK_SANDBOX; rm -r state/job_state* slurmctld.pid")
    shell("setsid -f /usr/sbin/slurmctld -D > /dev/null 2>&1")
    info = session.wait(lost, SOON)
    assert info.wasAborted and info.exitStatus and info.resourceUsage["state"] == "UNKNOWN"


if __name__ == "__main__":
    session.initialize()
    globals()[sys.argv[1]]()
    print("done")

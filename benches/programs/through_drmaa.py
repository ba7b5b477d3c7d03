"""`submit COUNT` and `bulk COUNT` print the seconds that they take; `wait SCRIPT` when it returns."""

import sys
import time

import drmaa


def main(work: str, argument: str) -> None:
    with drmaa.Session() as session:
        job = session.createJobTemplate()
        job.remoteCommand, job.jobName = "/bin/sh", "bench"
        if work == "wait":
            job.args = ["-c", argument]
            session.wait(session.runJob(job))
            print(time.time())
            return
        job.jobSubmissionState = drmaa.JobSubmissionState.HOLD_STATE
        session.runJob(job)
        began = time.monotonic()
        if work == "bulk":
            session.runBulkJobs(job, 1, int(argument), 1)
        else:
            for _ in range(int(argument)):
                session.runJob(job)
        print(time.monotonic() - began)


if __name__ == "__main__":
    main(*sys.argv[1:])

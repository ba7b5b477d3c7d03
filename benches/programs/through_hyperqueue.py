"""`through_hyperqueue.py WORKERS CORES TASKS` prints the seconds that so many `true` take."""

import sys
import time

from hyperqueue import Job, LocalCluster
from hyperqueue.cluster import WorkerConfig


def main(workers: int, cores: int, tasks: int) -> None:
    with LocalCluster() as cluster:
        for _ in range(workers):
            cluster.start_worker(WorkerConfig(cores=cores))
        client = cluster.client()
        job = Job()
        for _ in range(tasks):
            job.program(["true"], stdout=None, stderr=None)
        began = time.monotonic()
        if not client.wait_for_jobs([client.submit(job)]):
            sys.exit("a task failed")
        print(time.monotonic() - began)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

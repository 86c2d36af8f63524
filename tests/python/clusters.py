"""A Dask scheduler and its workers as separate processes, on the loopback address."""

import os
import subprocess
import sys
import time

import distributed

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Cluster:
    def __init__(self, folder, workers):
        self.folder = folder
        self.processes = []
        self.start("dask_scheduler", "--port", "0")
        for _ in range(workers):
            self.start_worker()
        self.client = distributed.Client(scheduler_file=folder / "scheduler.json", timeout=300)
        self.client.wait_for_workers(workers, timeout=300)

    def start(self, program, *options):
        command = [sys.executable, "-m", f"distributed.cli.{program}", *LOOPBACK, *options]
        command += ["--scheduler-file", "scheduler.json"]
        # By default a worker spends 30 seconds on reaching one that was killed.
        env = os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "5s"}
        with (self.folder / "log").open("a") as log:
            self.processes.append(subprocess.Popen(command, cwd=self.folder, env=env, stderr=log))

    def start_worker(self):
        self.start("dask_worker", "--no-nanny", "--nthreads", "2", "--local-directory", ".")

    def add_worker(self, count=1):
        """Returns the address of one that is new."""
        before = set(self.client.nthreads())
        for _ in range(count):
            self.start_worker()
        wait_until(lambda: len(set(self.client.nthreads()) - before) == count)
        return (set(self.client.nthreads()) - before).pop()

    def fullest_worker(self):
        shards = self.shards_by_worker()
        return max(shards, key=lambda worker: len(shards[worker]))

    def shards_by_worker(self):
        return {
            worker: {key for key in keys if str(key).startswith("bitmill-shard-")}
            for worker, keys in self.client.has_what().items()
        }

    def close(self):
        self.client.close()
        for process in self.processes:
            process.kill()
            process.wait()

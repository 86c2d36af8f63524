"""Keeps each shard's searches on the worker that holds the shard, and waits for their results.

A shard is the result of an ordinary Dask task, so Dask moves it when its worker retires, and
rebuilds it when its worker is lost. By default, Dask would also copy it to any idle worker. So
every task on a shard is submitted with a restriction that no worker meets, and a plugin on the
scheduler replaces that restriction with the worker that holds the shard at that moment.
"""

import asyncio
import concurrent.futures
import time
from collections.abc import Sequence
from typing import Any

import dask
import distributed
from tornado.ioloop import PeriodicCallback

SHARD_PREFIX = "bitmill-shard-"
NO_WORKER = "tcp://127.0.0.1:0"  # only a name: nothing listens on port 0, and nothing connects

RETRY_MILLISECONDS = 250
DEFAULT_NO_WORKERS_TIMEOUT = "60s"


class Placement(distributed.SchedulerPlugin):
    """Places the tasks that are in Dask's state "no-worker", as they enter it and at intervals."""

    name = "bitmill"
    idempotent = True

    def start(self, scheduler: Any) -> None:
        self.scheduler = scheduler
        self.retries = PeriodicCallback(self.place_all, RETRY_MILLISECONDS)
        self.retries.start()

    async def close(self) -> None:
        self.retries.stop()

    def transition(self, key: Any, start: str, finish: str, *_: object, **__: object) -> None:
        if finish == "no-worker" and start != finish:
            # The scheduler is still processing its own transitions, so place the task afterwards.
            self.scheduler.loop.add_callback(self.place, key)

    def place_all(self) -> None:
        for task in sorted(self.scheduler.unrunnable, key=lambda task: task.priority):
            self.place(task.key)

    def place(self, key: Any) -> None:
        """Sends a task to the worker that holds its shard.

        Also retries a build whose preferred worker was lost, which Dask never does.
        """
        task = self.scheduler.tasks.get(key)
        if task is None or task.state != "no-worker":
            return
        shards = [each for each in task.dependencies if str(each.key).startswith(SHARD_PREFIX)]
        if shards:
            holders = {worker.address for worker in shards[0].who_has or ()}
            self.scheduler.set_restrictions({key: holders or {NO_WORKER}})
        if shards or task.loose_restrictions:
            self.scheduler.transitions({key: "processing"}, "bitmill-placement")


def submit_to_shard(
    client: Any, shard: Any, function: Any, *arguments: object, priority: int = 0
) -> Any:
    """Calls `function(shard, *arguments)` on the worker that holds the shard."""
    return client.submit(
        function, shard, *arguments, workers=[NO_WORKER], pure=False, priority=priority
    )


def gather(client: Any, futures: Sequence[Any]) -> list[Any]:
    """Like `client.gather`, but raises TimeoutError if the cluster stays without workers."""
    setting = "distributed.scheduler.no-workers-timeout"
    timeout = dask.utils.parse_timedelta(dask.config.get(setting) or DEFAULT_NO_WORKERS_TIMEOUT)
    gathering = asyncio.run_coroutine_threadsafe(
        client.gather(futures, asynchronous=True), client.loop.asyncio_loop
    )
    try:
        last_with_workers = time.monotonic()
        while not concurrent.futures.wait([gathering], timeout=1).done:
            if client.nthreads():
                last_with_workers = time.monotonic()
            elif time.monotonic() > last_with_workers + timeout:
                raise TimeoutError(
                    f"the cluster has had no worker for {timeout:g} seconds; start one and try "
                    f"again, or raise Dask's setting {setting}"
                )
        return list(gathering.result())
    except BaseException:
        gathering.cancel()
        # The client keeps a failed future's exception, whose traceback keeps the callers' frames
        # and so their shards. Only a release ends that cycle.
        for future in futures:
            future.release()
        raise

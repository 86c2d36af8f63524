"""What a worker has: a GPU of its own, and the shards that draw their searches to it."""

import asyncio
import fcntl
import functools
import itertools
import os
import tempfile
import threading
from pathlib import Path
from typing import Any

import distributed
from distributed.system import MEMORY_LIMIT

from .._devices import devices

SHARD_PREFIX = "bitmill-shard-"

# One search's work on the host then overlaps with another's on the device.
SEARCHES_AT_ONCE = 2


def usable_gpus() -> list[str]:
    """Those with a memory of their own, if there are any."""
    gpus = [device for device in devices() if device.type == "gpu" and not device.problem]
    discrete = [gpu for gpu in gpus if not gpu.unified_memory]
    return [gpu.index for gpu in discrete or gpus]


def try_to_lock(name: str) -> bool:
    """The lock lasts as long as the process."""
    path = Path(tempfile.gettempdir(), f"bitmill-{os.getuid()}-{name}.lock")
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return False
    return True


def claim_one_of(gpus: list[str]) -> str:
    """Takes the first that the fewest processes have."""
    seats = ((gpu, turn) for turn in itertools.count() for gpu in gpus)
    return next(gpu for gpu, turn in seats if try_to_lock(f"gpu-{gpu}-{turn}"))


@functools.cache
def claim_gpu() -> str | None:
    gpus = usable_gpus()
    return claim_one_of(gpus) if len(gpus) > 1 and not os.environ.get("BITMILL_DEVICE") else None


claiming = threading.Lock()


def own_device() -> str | None:
    """None for the default."""
    with claiming:
        return claim_gpu()


def memory_of(dask_worker: Any) -> int:
    return int(dask_worker.memory_manager.memory_limit or MEMORY_LIMIT)


def pin_here(shard_key: str) -> None:
    """Gives this task's worker a resource of the shard's name, which its searches ask for.

    Dask would otherwise move a shard to wherever a thread is idle. The resource goes with its
    worker, and turns up again wherever Dask rebuilds the shard.
    """
    worker = distributed.get_worker()
    announcement = worker.set_resources(**{shard_key: SEARCHES_AT_ONCE})
    asyncio.run_coroutine_threadsafe(announcement, worker.loop.asyncio_loop).result()


class PinArrivals(distributed.WorkerPlugin):
    """Does the same for a shard that a retiring worker hands over."""

    name = "bitmill"
    idempotent = True

    def setup(self, worker: Any) -> None:
        self.worker = worker

    def transition(self, key: object, start: str, finish: str, **_: object) -> None:
        if (start, finish) == ("flight", "memory") and str(key).startswith(SHARD_PREFIX):
            self.worker.loop.add_callback(self.worker.set_resources, **{str(key): SEARCHES_AT_ONCE})


def prepare_workers(client: Any) -> dict[str, int]:
    """Returns the memory of each, by its address."""
    # The call has had its present name since distributed 2023.9.
    register = getattr(client, "register_plugin", None) or client.register_worker_plugin
    register(PinArrivals())
    client.wait_for_workers(1)
    return dict(sorted(client.run(memory_of).items()))


def start_local_cluster() -> Any:
    """A worker for each GPU, or else one. Nothing in it listens beyond the loopback address."""
    return distributed.LocalCluster(
        n_workers=max(len(usable_gpus()), 1),
        threads_per_worker=max(os.cpu_count() or 1, SEARCHES_AT_ONCE),
        memory_limit=0,  # mapped files and a CPU's rows count as memory that Dask should not spill
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    )

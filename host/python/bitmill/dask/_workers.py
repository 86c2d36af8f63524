"""Assigns a GPU to each worker, reads the workers' memory, and starts a local cluster."""

import functools
import itertools
import os
import sys
import threading
import zlib
from typing import Any

import distributed
from distributed.system import MEMORY_LIMIT

from .._devices import devices
from .._system import try_to_lock

# With two, one search's work on the host overlaps with the other's on the device.
SEARCHES_AT_ONCE = 2


def usable_gpus() -> list[str]:
    """Returns the discrete GPUs, or else all GPUs. NVIDIA's come first, in CUDA's order."""
    gpus = [device for device in devices() if device.type == "gpu" and not device.problem]
    discrete = [gpu for gpu in gpus if not gpu.unified_memory]
    ordered = sorted(discrete or gpus, key=lambda gpu: "NVIDIA" not in gpu.vendor)
    return [gpu.index for gpu in ordered]


@functools.cache
def claim_gpu() -> str | None:
    """Takes the GPU that dask-cuda chose, or else the first GPU with the fewest workers.

    NVIDIA's driver numbers its GPUs as CUDA_VISIBLE_DEVICES lists them. dask-cuda rotates that list
    for each worker, which is to use the first. A number therefore names the same GPU only among
    processes with the same list, and only those share their locks.
    """
    gpus = usable_gpus()
    if len(gpus) < 2 or os.environ.get("BITMILL_DEVICE"):
        return None
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "")
    if visible and "dask_cuda" in sys.modules:
        return gpus[0]
    group = zlib.crc32(os.fsencode(visible))
    slots = ((gpu, turn) for turn in itertools.count() for gpu in gpus)
    return next(gpu for gpu, turn in slots if try_to_lock(f"gpu-{group:x}-{gpu}-{turn}"))


claiming = threading.Lock()


def own_device() -> str | None:
    """Returns this worker's GPU, or None for the default device."""
    with claiming:
        return claim_gpu()


def memory_of(dask_worker: Any) -> int:
    return int(dask_worker.memory_manager.memory_limit or MEMORY_LIMIT)


def worker_memories(client: Any) -> dict[str, int]:
    """The memory of each worker, by its address. Waits for the first worker."""
    client.wait_for_workers(1)
    return dict(sorted(client.run(memory_of).items()))


def start_local_cluster() -> Any:
    """Starts one worker per GPU, or a single worker. All listen only on the loopback address."""
    return distributed.LocalCluster(
        n_workers=max(len(usable_gpus()), 1),
        threads_per_worker=max(os.cpu_count() or 1, SEARCHES_AT_ONCE),
        memory_limit=0,  # mapped files and a CPU's rows count as memory that Dask should not spill
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    )
